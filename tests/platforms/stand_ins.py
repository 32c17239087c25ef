"""Runs a project's own command, with stand-ins that record how the vendors' tools were called.

`vivado` runs its script under a real tclsh. There, only the commands in `VIVADO_COMMANDS` exist.
"""

import os
import shlex
import subprocess

from tests.vendor_runtimes import tclsh

VIVADO_COMMANDS = """
    add_files close_project create_project current_fileset opt_design package_xo place_design
    read_verilog report_timing_summary report_utilization route_design set_property synth_design
    update_compile_order create_clock get_ports ipx::add_address_block ipx::add_memory_map
    ipx::add_register ipx::add_register_parameter ipx::associate_bus_interfaces
    ipx::check_integrity ipx::create_xgui_files ipx::current_core ipx::edit_ip_in_project
    ipx::get_bus_interfaces ipx::package_project ipx::save_core ipx::unload_core
    ipx::update_checksums
"""
# Each command returns its name and first word, so that a log shows what a later call was given.
_PRELUDE = """
namespace eval ipx {}
set log [open calls.log a]
proc record {name args} {
    puts $::log [join [list $name {*}$args] \\t]
    if {$name in {add_files read_verilog}} {file size [lindex $args end]}
    return "$name:[lindex $args 0]"
}
foreach name {%s} {interp alias {} $name {} record $name}
proc read_xdc {args} {source [lindex $args end]}
source [lindex $argv [expr {[lsearch $argv -source] + 1}]]
"""
_RECORDER = """#!/bin/sh
(IFS='\t'; echo "${0##*/}\t$*") >> calls.log
test "${0##*/}" != "${FAILING_TOOL:-}" || exit 1
"""


def run_project(project, folder, *arguments, failing=""):
    """The exit status, and the words of each call to a tool or to a Vivado command."""
    tools, work = folder / "tools", folder / "my project"
    tools.mkdir()
    work.mkdir()
    for name, text in project.files.items():
        (work / name).write_text(text)
    program, variables = tclsh()
    (tools / "prelude.tcl").write_text(_PRELUDE % VIVADO_COMMANDS)
    for tool in (*project.tools, "emconfigutil"):
        run_tcl = shlex.join([str(program), str(tools / "prelude.tcl")]) + ' "$@"\n'
        (tools / tool).write_text(_RECORDER + run_tcl * (tool == "vivado"))
        (tools / tool).chmod(0o755)
    variables |= {"PATH": f"{tools}{os.pathsep}{os.defpath}", "FAILING_TOOL": failing}
    status = subprocess.run([*project.command, *arguments], cwd=work, env=variables).returncode
    return status, [line.split("\t") for line in (work / "calls.log").read_text().splitlines()]


def option(call, name):
    return call[call.index(name) + 1]


def calls_of(calls, name):
    return [call for call in calls if call[0] == name]
