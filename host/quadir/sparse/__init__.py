"""Sparse matrices: files to floats, floats to integer jobs, and results back."""
