"""Runs the kernels over columns: chooses the kernel, cuts the rows, starts threads and merges results."""
