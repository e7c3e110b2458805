"""GroupedCounts: counts of any type, for each value of some key columns."""
