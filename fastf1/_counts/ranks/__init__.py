"""RankCounts: ranked lists."""
