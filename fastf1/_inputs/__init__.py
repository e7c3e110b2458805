"""Turns any container into buffers that the kernels read, and says what is wrong with bad input."""
