"""Tables as input: in memory, in files, and on Dask and Spark."""
