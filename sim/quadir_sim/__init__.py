"""Golden models, the cocotb bench and simulator links."""
