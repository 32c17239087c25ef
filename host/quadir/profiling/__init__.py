"""Measured rates of a device, with the results checked. Reports are plain JSON-ready dicts."""
