# Packages @KERNEL@.v as an IP core in ./ip, and returns the core, open for further changes.
proc open_core {args} {
    create_project -force packaging ./packaging {*}$args
    add_files -norecurse @KERNEL@.v
    set_property top @KERNEL@ [current_fileset]
    update_compile_order -fileset sources_1
    file delete -force ./ip
    ipx::package_project -root_dir ./ip -vendor @VENDOR@ -library @LIBRARY@ \
        -taxonomy /KernelIP -import_files -set_current false
    ipx::unload_core ./ip/component.xml
    ipx::edit_ip_in_project -upgrade true -name editing -directory ./ip ./ip/component.xml

    set core [ipx::current_core]
    foreach bus {@CONTROL_BUS@ @MEMORY_BUS@} {
        ipx::associate_bus_interfaces -busif $bus -clock ap_clk $core
    }
    set map [ipx::add_memory_map -quiet @CONTROL_BUS@ $core]
    set block [ipx::add_address_block -quiet reg0 $map]
    foreach {name offset bits is_pointer} {
        @REGISTERS@
    } {
        set register [ipx::add_register $name $block]
        set_property address_offset $offset $register
        set_property size $bits $register
        if {$is_pointer} {
            set_property value @MEMORY_BUS@ [ipx::add_register_parameter ASSOCIATED_BUSIF $register]
        }
    }
    set_property slave_memory_map_ref @CONTROL_BUS@ \
        [ipx::get_bus_interfaces -of_objects $core @CONTROL_BUS@]
    return $core
}

# Further arguments go to the integrity check.
proc save_core {core args} {
    ipx::create_xgui_files $core
    ipx::update_checksums $core
    ipx::check_integrity {*}$args $core
    ipx::save_core $core
    close_project -delete
}
