"""The sparse matrix-vector unit: its parameters, stream formats, cycle model and gateware."""
