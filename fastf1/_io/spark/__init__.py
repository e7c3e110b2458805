"""Spark: a native join, then a native group-by or a count of each partition's Arrow batches."""
