"""The Vitis RTL kernel: AXI4-Lite control, and a bursting AXI4 master around any kernel."""
