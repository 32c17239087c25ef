"""Test vectors that drive a kernel's RTL with no Python: the files of `quadir pack`."""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from quadir_hw.kernel import KernelParams
from quadir_hw.link import Request
from quadir_sim.design import require_verilog_name
from quadir_sim.links.rules import PATIENCE_CLOCKS

FORMAT_VERSION = 1
BEATS_PER_WRITE = 1 << 14

_BENCH = Path(__file__).with_name("vectors_bench.v")


def write_vectors(
    folder: Path,
    params: KernelParams,
    requests: Iterable[Request],
    replies: Iterable[NDArray[np.uint8]],
    *,
    top: str,
    constants: Mapping[str, ArrayLike] | None = None,
) -> dict[str, Any]:
    """Write the packets, the expected replies and a Verilog bench for the module `top`.

    NAME.bin holds the packets end to end. NAME.hex holds a beat on each line, for `$readmemh`:
    one digit for `last`, then the data. Each of `constants`, such as the scores' scales, is
    written in both ways as IEEE doubles, for `$bitstoreal`. Returns the index, vectors.json.
    """
    require_verilog_name(top)
    index: dict[str, Any] = {"version": FORMAT_VERSION, "top": top, **params.describe()}
    for name, packets in (("requests", (r.data for r in requests)), ("replies", replies)):
        sizes = _write_packets(folder / f"{name}.bin", folder / f"{name}.hex", packets, params)
        index[name] = {"beats": sum(sizes) // params.port_bytes, "packet_bytes": sizes}
    counts = [len(index[name]["packet_bytes"]) for name in ("requests", "replies")]
    if not counts[0] == counts[1] > 0:
        raise ValueError(f"each request needs one reply, got {counts[0]} and {counts[1]}")

    index["constants"] = {}
    for name, values in (constants or {}).items():
        doubles = np.asarray(values, "<f8").ravel()
        index["constants"][name] = doubles.tolist()
        (folder / f"{name}.bin").write_bytes(doubles.tobytes())
        (folder / f"{name}.hex").write_text("".join(f"{n:016x}\n" for n in doubles.view("<u8")))

    settings = {
        "TOP": top,
        "PORT_BITS": params.port_bits,
        "REQUEST_BEATS": index["requests"]["beats"],
        "REPLY_BEATS": index["replies"]["beats"],
        "PATIENCE": PATIENCE_CLOCKS + 4 * params.latency,
    }
    (folder / "bench.v").write_text(
        re.sub(r"@(\w+)@", lambda m: str(settings[m[1]]), _BENCH.read_text())
    )
    (folder / "vectors.json").write_text(json.dumps(index, indent=2) + "\n")
    return index


def _write_packets(
    binary_path: Path, hex_path: Path, packets: Iterable[NDArray[np.uint8]], params: KernelParams
) -> list[int]:
    sizes = []
    with binary_path.open("wb") as binary, hex_path.open("wb") as text:
        for packet in packets:
            sizes.append(packet.size)
            beats = packet.reshape(-1, params.port_bytes)
            for start in range(0, len(beats), BEATS_PER_WRITE):
                end = start + BEATS_PER_WRITE
                binary.write(beats[start:end].tobytes())
                text.write(_hex_lines(beats[start:end], ends_packet=end >= len(beats)))
    return sizes


def _hex_lines(beats: NDArray[np.uint8], ends_packet: bool) -> bytes:
    high_byte_first = beats[:, ::-1].tobytes()
    lines = high_byte_first.hex("\n", beats.shape[1]).split("\n")
    lasts = ["0"] * (len(lines) - 1) + [f"{ends_packet:d}"]
    return "".join(f"{last}{line}\n" for last, line in zip(lasts, lines, strict=True)).encode()
