"""SpanCounts: whole entities."""
