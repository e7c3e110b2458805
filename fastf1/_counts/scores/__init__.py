"""A score for each class or label."""
