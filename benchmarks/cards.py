"""The Vitis shell's simulated rate, and the most that the host can feed a card.

The host is timed on XRT's no-op device, which copies buffers but has no link and no kernel.
It uses the tests' benches, and what `python -m tests.vendor_runtimes` installs.
"""

import argparse
import json
import sys
import tempfile
import time
from collections import deque
from pathlib import Path
from typing import Any

from quadir.outputs import write_json
from quadir_hw.lookup.packets import PACKET_BYTES
from quadir_hw.packet import BLOCK_BYTES, status_block
from quadir_hw.shells.card import Summary
from quadir_hw.weighted_sum.params import WeightedSumParams
from quadir_sim import tools

PARAMS = WeightedSumParams(row_bytes=32)
HOST_MEBIBYTES = (64, 640)


def shell_rate(folder: Path) -> dict[str, float]:
    """One packet of the usual size, from start to done, at 100 clocks of memory latency."""
    from quadir_hw.shells.vitis.shell import VitisShell
    from tests.hw.shells.harness import Bench
    from tests.hw.shells.kernels import weighted_sum_exchanges

    bench = Bench(VitisShell(PARAMS), "tests.hw.shells.vitis_bench", folder)
    exchanges = weighted_sum_exchanges(PARAMS, PACKET_BYTES // PARAMS.row_bytes)
    bench.run("counts_clocks_at_high_latency", exchanges=exchanges)
    rate = json.loads((folder / "rate.json").read_text())
    return rate | {"beats_per_clock": rate["beats"] / rate["clocks"]}


def host_rates(folder: Path) -> list[dict[str, Any]]:
    """Codes per second through `device.score`, when the card answers at once with zeros."""
    import numpy as np
    import pyopencl as cl

    from quadir import FixedPointQuadir, open_device
    from quadir.devices.fpga.ring import CardRing, Packet
    from quadir.scoring import ScoreTables
    from tests.host.devices.fpga.binaries import write_xclbin

    launch = CardRing._launch
    writes: deque[cl.Event] = deque(maxlen=8)  # dropping an event waits for it

    def answer(ring: CardRing, queue: Any, source: Any, target: Any, packet: Packet) -> Any:
        event, limit = launch(ring, queue, source, target, packet), packet.request.reply_limit
        ending = status_block(PARAMS) + Summary(packet.ticket, limit).to_bytes()
        options = {"dst_offset": limit - BLOCK_BYTES, "is_blocking": False}
        writes.append(cl.enqueue_copy(queue, target, ending, **options))
        return event

    CardRing._launch = answer  # type: ignore[method-assign, assignment]
    rng, rates = np.random.default_rng(0), []
    codec = FixedPointQuadir(n_components=32, word_bits=8).fit(rng.standard_normal((300, 32)))
    tables = ScoreTables.from_codec(codec, rng.standard_normal(32))
    name = f"fpga:{write_xclbin(folder / 'stub.xclbin', PARAMS)}"
    for mebibytes in HOST_MEBIBYTES:
        codes = rng.integers(0, 2**63, mebibytes << 17).view(np.uint8).reshape(-1, 32)
        scores = np.ones((len(codes), 1))
        for keep_bytes, calls in ((0, ["warm-up", "not kept"]), (None, ["first", "later"])):
            with open_device(name, keep_bytes=keep_bytes) as device:
                for call in calls:
                    start = time.perf_counter()
                    device.score(tables, codes, scores)
                    rate = codes.nbytes / (time.perf_counter() - start)
                    row = {"mebibytes": mebibytes, "call": call, "bytes_per_second": rate}
                    rates.append(row | {"bytes_sent": device.last_run.bytes_in})
    return rates


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--only", choices=("shell", "host"))
    parser.add_argument("--under-xrt", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.under_xrt:
            write_json(arguments.out / "cards_host.json", host_rates(Path(scratch)))
            return
        if arguments.only != "shell":
            from tests.vendor_runtimes import xrt_environment

            command = [sys.executable, "-m", __spec__.name, "--under-xrt", "--out", arguments.out]
            tools.run(command, env=xrt_environment(Path(scratch)))
        if arguments.only != "host":
            write_json(arguments.out / "cards_shell.json", shell_rate(Path(scratch)))


if __name__ == "__main__":
    main()
