"""Set-up on make-believe machines, whose PATH holds only the stand-ins that a test puts there."""

import io
import os
import shutil
import sys

import pytest

from quadir_sim import setup, tools
from quadir_sim.links import open_link
from tests.sim.loopback import LoopbackParams, spell

STAND_IN = """#!{python}
import pathlib, subprocess, sys
name, *arguments = pathlib.Path(sys.argv[0]).name, *sys.argv[1:]
with open({log!r}, "a") as log:
    print(name, *arguments, file=log)
if name == "sudo":
    sys.exit(subprocess.call(arguments))
if {fails}:
    sys.exit("error: no network")
if "iverilog" in arguments:
    folder = pathlib.Path(sys.argv[0]).parent
    if "--prefix" in arguments:
        folder = pathlib.Path(arguments[arguments.index("--prefix") + 1], "bin")
        folder.mkdir(parents=True, exist_ok=True)
        (folder.parent / "conda-meta").mkdir(exist_ok=True)
        (folder.parent / "conda-meta/history").touch()
    for program in ("iverilog", "vvp"):
        (folder / program).unlink(missing_ok=True)
        (folder / program).symlink_to({true!r})
"""
TRUE, FALSE = shutil.which("true"), shutil.which("false")


class Machine:
    def __init__(self, root):
        self.bin, self.log = root / "bin", root / "log"
        self.bin.mkdir()
        self.log.touch()
        self.has("verilator", "c++")

    def has(self, *programs, like=TRUE):
        for program in programs:
            (self.bin / program).symlink_to(like)

    def has_installer(self, *names, fails=False):
        for name in names:
            text = STAND_IN.format(python=sys.executable, log=str(self.log), fails=fails, true=TRUE)
            (self.bin / name).write_text(text)
            (self.bin / name).chmod(0o755)

    def calls(self):
        return self.log.read_text().splitlines()


@pytest.fixture
def machine(tmp_path, monkeypatch):
    machine = Machine(tmp_path)
    monkeypatch.setenv("PATH", str(machine.bin))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "my cache"))
    for variable in setup.CONDA_VARIABLES:
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setattr("sysconfig.get_path", lambda name: str(machine.bin))
    monkeypatch.setattr(tools, "TOOLS", (tools.ICARUS, tools.COMPILER, tools.VERILATOR))
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    return machine


def never_asked(question):
    pytest.fail(f"asked: {question}")


def test_this_machine_has_every_tool_working():
    assert [tool.name for tool in tools.TOOLS if not setup.works(tool)] == []


def test_what_works_is_kept(machine):
    machine.has("iverilog", "vvp")
    machine.has_installer("micromamba", "apt-get", "sudo")
    assert set(setup.setup(confirm=never_asked).values()) == {"kept"}
    assert machine.calls() == []


@pytest.mark.parametrize("conda", setup.CONDA_PROGRAMS)
def test_only_the_broken_tool_comes_from_conda_forge(machine, conda):
    machine.has("iverilog", "vvp", like=FALSE)
    machine.has_installer(conda, "apt-get", "sudo")
    sources = setup.setup(confirm=never_asked)
    assert list(sources.values()) == ["conda-forge", "kept", "kept"]
    assert machine.calls() == [
        f"{conda} create --yes --quiet --prefix {tools.tools_dir()} "
        "--override-channels --channel conda-forge iverilog"
    ]
    assert tools.find("iverilog") == str(tools.tools_dir() / "bin/iverilog")

    (tools.tools_dir() / "bin/vvp").unlink()
    assert setup.setup(confirm=never_asked) == sources
    assert machine.calls()[1].startswith(f"{conda} install --force-reinstall")


def test_apt_follows_a_failed_conda_and_sudo_needs_a_yes(machine):
    machine.has_installer("conda", fails=True)
    machine.has_installer("apt-get", "sudo")
    said, asked = [], []
    with pytest.raises(tools.ToolError, match="sudo apt-get install iverilog`"):
        setup.setup(confirm=asked.append, say=said.append)
    assert "no network" in said[-1]
    assert "sudo apt-get install" in asked[0]
    assert [call.split()[0] for call in machine.calls()] == ["conda"]

    assert setup.setup(confirm=lambda question: True)["Icarus Verilog"] == "apt"
    assert "sudo apt-get install --yes --no-install-recommends iverilog" in machine.calls()


def test_root_needs_no_sudo(machine, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    machine.has_installer("apt-get")
    assert setup.setup(confirm=never_asked)["Icarus Verilog"] == "apt"


def test_with_no_installer_it_says_what_to_install(machine):
    with pytest.raises(tools.ToolError, match=r"Icarus Verilog\..*install iverilog.*micromamba"):
        setup.setup(confirm=never_asked)


def test_with_no_terminal_the_answer_is_no(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("y\n"))
    assert not setup.ask_on_terminal("Use sudo?")


def test_pip_alone_names_what_is_missing_and_still_simulates(machine):
    assert tools.missing_tools() == [tools.ICARUS]
    assert tools.missing_tools("verilator") == tools.missing_tools("numpy") == []
    with pytest.raises(tools.ToolError, match="needs Icarus Verilog; run `quadir setup`"):
        open_link("cocotb", LoopbackParams())
    with open_link("amaranth", LoopbackParams()) as link:
        link.check([spell(3)], [spell(3).data])


def list_drivers(folder, *names):
    folder.mkdir(parents=True, exist_ok=True)
    for number, name in enumerate(names):
        (folder / f"pocl{number}.icd").write_text(f"{name}\n")
    (folder / "dangling.icd").symlink_to("absent")
    return folder


@pytest.mark.parametrize(
    ("system", "named", "loaded"),
    [
        (["gpu.so"], "theirs.so", ["theirs.so", "/our/libpocl.so", "gpu.so"]),
        (["libpocl.so.2", "gpu.so"], "", ["gpu.so", "/our/libpocl.so"]),
        (["gpu.so"], "/their/libpocl.so", ["/their/libpocl.so", "gpu.so"]),
    ],
)
def test_our_pocl_joins_the_users_drivers_once_and_never_another_pocl(
    machine, monkeypatch, tmp_path, system, named, loaded
):
    list_drivers(tools.tools_dir() / "etc/OpenCL/vendors", "/our/libpocl.so")
    monkeypatch.setattr(tools, "SYSTEM_OPENCL_VENDORS", list_drivers(tmp_path / "etc", *system))
    monkeypatch.setenv("OCL_ICD_FILENAMES", named)
    monkeypatch.setenv("OCL_ICD_VENDORS", "")
    tools.prepare_opencl()
    tools.prepare_opencl()
    listed = [] if os.environ["OCL_ICD_VENDORS"] else system
    assert [*os.environ["OCL_ICD_FILENAMES"].split(":"), *listed] == loaded


def test_our_broken_pocl_does_not_hide_the_one_from_apt(machine, monkeypatch):
    ours = list_drivers(tools.our_opencl_vendors(), "/our/libpocl.so") / "pocl0.icd"
    (tools.tools_dir() / "conda-meta").mkdir()
    (tools.tools_dir() / "conda-meta/history").touch()
    machine.has_installer("conda", "apt-get", "sudo")
    monkeypatch.setattr(tools, "TOOLS", (tools.OPENCL,))
    monkeypatch.setattr(setup, "works", lambda tool: not ours.exists())
    assert setup.setup(confirm=lambda question: True) == {tools.OPENCL.name: "apt"}


def test_a_pocl_in_a_folder_that_the_user_chose_replaces_ours(machine, monkeypatch, tmp_path):
    list_drivers(tools.tools_dir() / "etc/OpenCL/vendors", "/our/libpocl.so")
    chosen = str(list_drivers(tmp_path / "chosen", "libpocl.so.2"))
    monkeypatch.setenv("OCL_ICD_FILENAMES", "")
    monkeypatch.setenv("OCL_ICD_VENDORS", chosen)
    tools.prepare_opencl()
    assert (os.environ["OCL_ICD_FILENAMES"], os.environ["OCL_ICD_VENDORS"]) == ("", chosen)
