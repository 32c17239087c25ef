"""The PCIe cards. None has been built with its vendor's tools, or run."""

from quadir_platforms.flows import Board
from quadir_platforms.links import PAPER_LINKS

_FROM_PAPER = "Guo and Luk, Table I"
_AXI = "shell simulated against AXI bus models; Tcl run under tclsh with stand-in commands"
_VITIS = f"{_AXI}; host link run on XRT's no-op device; no vendor compiler, no card"
_VIVADO_IP = f"{_AXI}; no host link, no vendor compiler, no card"
_INTEL = (
    "shell simulated with every kernel; calling kernel and host link run on Intel's emulator with "
    "a loopback; no vendor compiler, no card"
)


def _xilinx(luts: int, dsps: int, tiles: int, ultra_rams: int) -> dict[str, int]:
    counts = {"luts": luts, "flip_flops": 2 * luts, "dsps": dsps}
    return counts | {"block_rams": 2 * tiles, "ultra_rams": ultra_rams}


def _alveo(model: str, part: str, platform: str, bank: str, resources: dict[str, int]) -> Board:
    return Board(
        name=f"alveo_{model.lower()}",
        title=f"Alveo {model}",
        part=part,
        family="xcup",
        flow="vitis",
        resources=resources,
        link_rate=11.0e9,
        link_source="PCIe 3.0 x16, as reported for a U250 in XRT's issue tracker",
        clock_mhz=300,
        checked=_VITIS,
        platform=f"xilinx_{model.lower()}_gen3x16_xdma_{platform}",
        memory_bank=bank,
    )


def _intel(
    name: str, title: str, part: str, family: str, platform: str, *, alms: int, dsps: int, rams: int
) -> Board:
    in_paper = title in PAPER_LINKS
    return Board(
        name=name,
        title=title,
        part=part,
        family=family,
        flow="intel",
        resources={"luts": 2 * alms, "flip_flops": 4 * alms, "dsps": dsps, "block_rams": rams},
        link_rate=PAPER_LINKS[title if in_paper else "Arria 10 GX"],
        link_source=_FROM_PAPER if in_paper else "assumed: the Arria 10 kit's, also PCIe 3.0 x8",
        # The SDK sets the clock to whatever the design reaches. This is a guess, for planning.
        clock_mhz=240,
        checked=_INTEL,
        platform=platform,
    )


# Each bank holds at least 4 GiB, on which the host's default for kept data relies.
_U280_RESOURCES = _xilinx(1_303_680, 9024, 2016, 960)
_ALL = (
    _alveo(
        "U50", "xcu50-fsvh2104-2L-e", "5_202210_1", "HBM[0:15]", _xilinx(871_680, 5952, 1344, 640)
    ),
    _alveo("U55C", "xcu55c-fsvh2892-2L-e", "3_202210_1", "HBM[0:15]", _U280_RESOURCES),
    _alveo(
        "U250",
        "xcu250-figd2104-2L-e",
        "4_1_202210_1",
        "DDR[0]",
        _xilinx(1_728_000, 12_288, 2688, 1280),
    ),
    _alveo("U280", "xcu280-fsvh2892-2L-e", "1_202211_1", "DDR[0]", _U280_RESOURCES),
    Board(
        name="amazon_f1",
        title="Amazon F1",
        part="xcvu9p-flgb2104-2-i",
        family="xcup",
        flow="vitis",
        resources=_xilinx(1_182_240, 6840, 2160, 960),
        link_rate=PAPER_LINKS["Amazon F1"],
        link_source=_FROM_PAPER,
        clock_mhz=250,
        checked=f"{_VITIS}; Amazon has retired F1",
        platform="xilinx_aws-vu9p-f1_shell-v04261818_201920_3",
        memory_bank="DDR[0]",
    ),
    Board(
        name="alpha_data_7v3",
        title="Alpha Data 7V3",
        part="xc7vx690tffg1157-2",
        family="xc7",
        flow="vivado_ip",
        resources=_xilinx(433_200, 3600, 1470, 0),
        link_rate=PAPER_LINKS["Alpha Data 7V3"],
        link_source=_FROM_PAPER,
        clock_mhz=200,
        checked=_VIVADO_IP,
    ),
    _intel(
        *("arria10_gx", "Arria 10 GX", "10AX115S2F45I1SG", "arria10", "a10gx"),
        alms=427_200,
        dsps=1518,
        rams=2713,
    ),
    _intel(
        *("de5_net", "DE5-Net", "5SGXEA7N2F45C2", "stratixv", "de5net_a7"),
        alms=234_720,
        dsps=256,
        rams=2560,
    ),
    _intel(
        *("stratix10_gx", "Stratix 10 GX", "1SG280LU2F50E2VG", "stratix10", "s10gx"),
        alms=933_120,
        dsps=5760,
        rams=11_721,
    ),
)
CARDS = {board.name: board for board in _ALL}
