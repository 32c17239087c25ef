"""NumPy golden models: an integer job in, integers out. They share no logic with the gateware."""
