import select
import time
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import Pipe

import pytest

from quadir_hw.cache import cached_folder
from quadir_sim import tools
from quadir_sim.links import open_link
from tests.sim.loopback import LoopbackParams, spell


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


@pytest.mark.usefixtures("empty_cache")
def test_racing_builders_build_once_and_see_a_whole_folder():
    builds = []

    def build(folder):
        builds.append(folder)
        time.sleep(0.2)
        (folder / "product").write_text("whole")

    def read(inputs):
        return (cached_folder("kind", inputs, build) / "product").read_text()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(read, [["a", "b"]] * 4)) == ["whole"] * 4
    assert len(builds) == 1
    read(["ab"])
    assert len(builds) == 2


@pytest.mark.usefixtures("empty_cache")
def test_an_interrupted_build_leaves_nothing():
    def build(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached_folder("kind", ["a"], build)
    assert list(cached_folder("kind", ["a"], lambda folder: None).iterdir()) == []


def test_a_cache_hit_neither_elaborates_nor_runs_a_program(monkeypatch):
    open_link("verilator", LoopbackParams()).close()
    monkeypatch.setattr(LoopbackParams, "gateware", None)
    monkeypatch.setattr("quadir_hw.verilog.component_verilog", None)
    monkeypatch.setattr(tools, "started", None)
    with open_link("verilator", LoopbackParams()) as link:
        link.check([spell(5)], [spell(5).data])


def test_a_program_that_overruns_is_ended_with_its_children():
    ours, theirs = Pipe()
    with theirs, pytest.raises(tools.ToolError, match="sh did not finish"):
        tools.run(["sh", "-c", "sleep 60 & wait"], timeout=0.2, pass_fds=[theirs.fileno()])
    assert select.select([ours], [], [], 30)[0], "a child still holds the pipe open"
