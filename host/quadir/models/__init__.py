"""Models that run on the weighted-sum kernel: lookup tables, and users' own linear models."""
