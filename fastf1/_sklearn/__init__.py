"""The functions of sklearn.metrics, with its signatures and results. Its oddities live here alone."""
