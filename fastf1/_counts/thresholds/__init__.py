"""ThresholdCounts: one score a sample."""
