"""Compiled loops over typed buffers. They know nothing of containers, options or metrics."""
