"""A kernel as files for someone else's design: Verilog, a manifest and a FuseSoC core."""

import hashlib
import json

from quadir_hw.generated import generated_verilog
from quadir_hw.kernel import KernelParams
from quadir_hw.packet import FORMAT_VERSION

MANIFEST_VERSION = 1

# The name has been checked to be an identifier; quotes keep YAML from reading `no` as false.
_FUSESOC_CORE = """\
CAPI=2:
name: "::{name}:0"
description: "Quadir {kernel} kernel with {port_bits}-bit AXI4-Stream ports"

filesets:
  rtl:
    files: ["{name}.v"]
    file_type: verilogSource-2005

targets:
  default:
    filesets: [rtl]
    toplevel: "{name}"
"""


def export_files(params: KernelParams, name: str) -> dict[str, str]:
    """The text of `name.v`, `name.json` and `name.core`. Equal arguments give equal text."""
    description = params.describe()
    settings = ", ".join(f"{key}={value}" for key, value in description["parameters"].items())
    verilog = (
        f"// Quadir {params.kernel} kernel: {settings}\n"
        f"// Generated; {name}.json describes it.\n\n{generated_verilog(params, name)}"
    )
    manifest = {
        "manifest_version": MANIFEST_VERSION,
        "packet_format": FORMAT_VERSION,
        "top": name,
        **description,
        "interface": {
            "clock": "aclk",
            "reset": "aresetn",
            "requests": "s_axis",
            "replies": "m_axis",
            "signals": ["tdata", "tvalid", "tready", "tlast"],
        },
        "verilog_sha256": hashlib.sha256(verilog.encode()).hexdigest(),
    }
    return {
        f"{name}.v": verilog,
        f"{name}.json": json.dumps(manifest, indent=2) + "\n",
        f"{name}.core": _FUSESOC_CORE.format(
            name=name, kernel=params.kernel, port_bits=params.port_bits
        ),
    }
