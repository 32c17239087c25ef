"""Kernel parameters, gateware, packets and cycle models."""
