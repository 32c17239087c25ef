"""The weighted-sum kernel: one table lookup per window of a row, added up."""
