"""MultilabelCounts: several labels a sample."""
