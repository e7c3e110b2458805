"""The formulas, the averages, and the one table of metrics."""
