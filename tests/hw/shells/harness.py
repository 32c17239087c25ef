"""Runs a shell's cocotb bench on Icarus, and hands it packets with the replies that they get."""

import os
from unittest import mock

import numpy as np
from cocotb_tools.runner import get_results, get_runner

from quadir_hw.link import Request
from quadir_hw.verilog import component_verilog
from quadir_sim.tools import search_path

PACKETS_VARIABLE = "QUADIR_PACKETS"


class Bench:
    def __init__(self, shell, module, folder):
        self._module, self.folder = module, folder
        (folder / "top.v").write_text(component_verilog(shell, "top"))
        with self._tools():
            self._runner = get_runner("icarus")
            self._runner.build(
                sources=[folder / "top.v"],
                hdl_toplevel="top",
                build_dir=folder,
                timescale=("1ns", "1ps"),
            )

    def run(self, *tests, exchanges=()):
        """Run these cocotb tests, which read the pairs of request and reply with `packets`."""
        arrays = [part for request, reply in exchanges for part in (*request, reply)]
        np.savez(self.folder / "packets.npz", *arrays)
        with self._tools():
            results = self._runner.test(
                test_module=self._module,
                hdl_toplevel="top",
                test_filter=rf"\.({'|'.join(tests)})$",
                seed=1,
                extra_env={PACKETS_VARIABLE: str(self.folder / "packets.npz")},
            )
        assert get_results(results) == (len(tests), 0)

    def _tools(self):
        return mock.patch.dict(os.environ, PATH=search_path())


def packets():
    with np.load(os.environ[PACKETS_VARIABLE]) as file:
        arrays = iter([file[f"arr_{index}"] for index in range(len(file))])
    return [
        (Request(data, int(limit)), reply) for data, limit, reply in zip(*[arrays] * 3, strict=True)
    ]
