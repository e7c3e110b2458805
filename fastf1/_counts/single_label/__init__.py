"""Counts: one label a sample."""
