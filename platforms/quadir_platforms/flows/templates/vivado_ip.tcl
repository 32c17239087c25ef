# Run: vivado -mode batch -source build.tcl
# It routes the kernel alone, for timing.rpt and use.rpt, and packages it as IP in ./ip.
# Add that folder to a project's IP repositories, beside a PCIe DMA core and a memory controller.
source core.tcl
set part @PART@

create_project -in_memory -part $part
read_verilog @KERNEL@.v
read_xdc -mode out_of_context clock.xdc
synth_design -top @KERNEL@ -part $part -mode out_of_context
opt_design
place_design
route_design
report_timing_summary -file timing.rpt
report_utilization -file use.rpt
close_project

save_core [open_core -part $part]
