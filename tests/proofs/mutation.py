"""Grades the battery by Yosys's `mutate`. One build holds every mutation, and a plusarg picks."""

import json
import re
import shlex
from collections import defaultdict
from dataclasses import replace

from benchmarks.synthesis import run_yosys
from quadir_hw.link import LinkError
from quadir_sim.design import design_of
from tests.proofs.battery import Battery

# Logic that nothing uses is removed first. Clock pins are left alone: simulation without delays
# cannot judge them.
_LIST = """
read_verilog design.v
prep -flatten -nomem -top {top}
opt -full -nodffe -nosdff
wreduce
opt_clean
memory_nordff
write_rtlil design.il
write_json design.json
mutate -list {count} -seed {seed} -o mutations.ys
"""
_APPLY = """
read_rtlil design.il
{mutations}
write_verilog -noattr -noparallelcase mutants.v
"""
_CHOOSER = """
  reg [15:0] mutant;
  initial if (!$value$plusargs("mutant=%d", mutant)) mutant = 0;
"""


def grade(params, count, seed=1):
    """Each of `count` mutations, with what caught it, or `None` if it survived."""
    design, mutations = mutants(params, count, seed)
    battery = Battery(params)
    battery.run(design)  # with no mutation chosen, it must pass
    for number, mutation in enumerate(mutations, 1):
        try:
            battery.run(design, plusargs=(f"+mutant={number}",))
        except LinkError as error:
            yield mutation | {"caught_by": str(error)}
        else:
            yield mutation | {"caught_by": None}


def mutants(params, count, seed):
    design = design_of(params)
    script = _LIST.format(top=design.top, count=2 * count, seed=seed)
    files = run_yosys(script, {"design.v": design.verilog})
    lines = [line for line in files["mutations.ys"].splitlines() if "CLK " not in line][:count]
    chosen = "\n".join(f"{line} -ctrl mutant 16 {n}" for n, line in enumerate(lines, 1))
    verilog = run_yosys(_APPLY.format(mutations=chosen), {"design.il": files["design.il"]})
    verilog = verilog["mutants.v"].replace(", mutant);", ");", 1)
    verilog = re.sub(r"input \[15:0\] mutant;\s+wire \[15:0\] mutant;", _CHOOSER, verilog)
    netlist = Netlist(json.loads(files["design.json"])["modules"][design.top])
    return replace(design, verilog=verilog), [netlist.describe(line) for line in lines]


class Netlist:
    """Names a mutation by the signals around it, since cells have only generated names."""

    def __init__(self, module):
        self._cells = module["cells"]
        self._names, self._readers = {}, defaultdict(list)
        for name, net in sorted(module["netnames"].items(), key=lambda item: item[0].count(".")):
            if not net["hide_name"] and not re.search(r"(^|\.)_\d+_$", name):
                self._names |= {bit: f"{name}[{k}]" for k, bit in enumerate(net["bits"])}
        for cell in self._cells.values():
            for bit in self._bits(cell, "input"):
                self._readers[bit].append(cell)

    def describe(self, line):
        words = shlex.split(line.replace("\\", "\\\\"))[1:]
        options = dict(zip(words[::2], words[1::2], strict=True))
        cell, port, bit = self._cells[options["-cell"]], options["-port"], int(options["-portbit"])
        wire = cell["connections"][port][bit]
        control = f" by bit {options['-ctrlbit']}" if "-ctrlbit" in options else ""
        return {
            "mode": options["-mode"] + control,
            "pin": f"{cell['type']}.{port}[{bit}]",
            "on": f"constant {wire}" if isinstance(wire, str) else self._names.get(wire),
            "feeds": self._first_named_output(cell),
        }

    def _first_named_output(self, cell):
        cells = [cell]
        for each in cells:
            for bit in self._bits(each, "output"):
                if bit in self._names:
                    return self._names[bit].split("[")[0]
                cells += self._readers[bit]
        return cell["parameters"].get("MEMID")

    @staticmethod
    def _bits(cell, direction):
        ports = [port for port, way in cell["port_directions"].items() if way == direction]
        return [bit for port in ports for bit in cell["connections"][port]]
