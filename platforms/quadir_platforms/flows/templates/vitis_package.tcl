# Makes @KERNEL@.xo. build.sh runs it under Vivado.
source core.tcl

set core [open_core]
set_property sdx_kernel true $core
set_property sdx_kernel_type rtl $core
set_property supported_families { } $core
set_property auto_family_support_level level_2 $core
save_core $core -kernel

package_xo -force -xo_path @KERNEL@.xo -kernel_name @KERNEL@ -ip_directory ./ip -kernel_xml kernel.xml
