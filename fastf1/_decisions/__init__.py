"""From a score to a decision: which model, which threshold, which offsets."""
