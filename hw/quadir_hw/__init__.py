"""Kernel parameters, gateware, packets and cycle models."""

import time

IMPORTED_AT = time.time()
