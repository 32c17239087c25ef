"""Table lookups and their sums: the front end that both dense kernels share."""
