"""Binaries that the vendors' runtimes accept, made without the vendors' compilers."""

import struct
import uuid
import warnings
from xml.etree import ElementTree

import pyopencl as cl

from quadir_platforms.flows.intel import opencl_files
from quadir_platforms.flows.vitis import kernel_xml

_METADATA, _BANKS, _CONNECTIONS, _INSTANCES = 2, 6, 7, 8


def write_xclbin(path, params, name="quadir"):
    """The generated kernel.xml in an xclbin with no bitstream. The kernel is on the second bank."""
    described = ElementTree.fromstring(kernel_xml(params)).find("kernel")
    kernel = ElementTree.Element("kernel", described.attrib | {"name": name})
    kernel.extend([*described.find("ports"), *described.find("args")])
    instance = ElementTree.SubElement(kernel, "instance", name=f"{name}_1")
    ElementTree.SubElement(instance, "addrRemap", base="0x10000", port="s_axi_control")
    metadata = (
        '<project name="stub"><platform><device name="fpga0"><core name="r" target="bitstream">'
        f"{ElementTree.tostring(kernel, 'unicode')}</core></device></platform></project>"
    )
    pointers = [int(a.get("id")) for a in kernel.iter("arg") if a.get("addressQualifier") == "1"]
    banks = [struct.pack("<BB6xQQ16s", 1, 1, 1 << 24, n << 34, b"DDR[%d]" % n) for n in range(2)]
    sections = {
        _METADATA: metadata.encode(),
        _BANKS: struct.pack("<i4x", len(banks)) + b"".join(banks),
        _CONNECTIONS: struct.pack("<i", len(pointers))
        + b"".join(struct.pack("<iii", index, 0, 1) for index in pointers),
        _INSTANCES: struct.pack("<i4xIIQ64s", 1, 1, 1, 0x10000, f"{name}:{name}_1".encode()),
    }
    table, body, start = b"", b"", 456 + 40 * len(sections)
    for kind, content in sections.items():
        table += struct.pack("<I20xQQ", kind, start + len(body), len(content))
        body += content + bytes(-len(content) % 8)
    identity = uuid.uuid5(uuid.NAMESPACE_OID, metadata).bytes
    header = struct.pack("<8si292xQ", b"xclbin2", -1, start + len(body))
    header += struct.pack("<16xHBB4x80x16s16xI4x", 0, 2, 1, identity, len(sections))
    path.write_bytes(header + table + body)
    return path


def write_aocx(path, port_bits, model=None):
    """The generated calling kernel, compiled by Intel's emulator with a model of the gateware.

    The default is the generated one. Another may keep state, which needs OpenCL C 2.0.
    """
    files = opencl_files(port_bits)
    source = files["quadir.cl"] + (model or files["quadir_step_model.cl"])
    (platform,) = [p for p in cl.get_platforms() if "FPGA Emulation" in p.name]
    with warnings.catch_warnings(action="ignore", category=cl.CompilerWarning):
        program = cl.Program(cl.Context(platform.get_devices()), source)
        program.build(["-Werror", f"-cl-std=CL{'2.0' if model else '1.2'}"], cache_dir=False)
    path.write_bytes(program.binaries[0])
    return path
