"""Reports, baselines, gates and their formats."""
