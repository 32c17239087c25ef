"""The real command, in a process of its own, when the machine lets it down."""

import io
import os
import resource
import signal
import subprocess
import sys
import time
import zipfile
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import pytest

pytestmark = pytest.mark.usefixtures("cli")


def start(line, limit=None, size=0):
    return subprocess.Popen(
        [sys.executable, "-m", "quadir", *line.split()],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        # Each thread of a BLAS reserves address space.
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        preexec_fn=partial(prepare, limit, size),
    )


def prepare(limit, size):
    for ending in (signal.SIGINT, signal.SIGHUP):
        signal.signal(ending, signal.SIG_DFL)  # a test run in the background ignores them
    if limit is not None:
        resource.setrlimit(limit, (size, size))


def last_words(process, status):
    _, errors = process.communicate(timeout=120)
    assert (process.returncode, "Traceback" in errors) == (status, False), errors
    return errors.splitlines()[-1]


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def simulator_of(process):
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
    while process.poll() is None:
        for child in children.read_text().split():
            # Once it has loaded Python, the command is past starting it, and waits for it.
            found = subprocess.getoutput(f"cat /proc/{child}/comm /proc/{child}/maps")
            if found.startswith("vvp\n") and "libpython" in found:
                time.sleep(0.1)
                return int(child)
        time.sleep(0.02)
    raise AssertionError(process.stderr.read())


@pytest.mark.parametrize(
    ("victim", "ending", "status", "message"),
    [
        ("command", signal.SIGINT, 130, "interrupted"),
        ("command", signal.SIGHUP, 130, "interrupted"),
        ("simulator", signal.SIGKILL, 1, "killed by signal 9"),
    ],
)
def test_a_stopped_run_leaves_no_file_and_no_process(victim, ending, status, message):
    before = files()
    process = start("run data.npy --codec codec.quadir --port-bits 32 --device numpy --out out")
    simulator = simulator_of(process)
    os.kill(process.pid if victim == "command" else simulator, ending)
    assert message in last_words(process, status)
    assert not Path(f"/proc/{simulator}").exists()
    assert files() == before


@pytest.mark.parametrize(
    "line", ["decode rows.codes --out w.npy", "generate --out .", "fit data.npy --bits 8"]
)
def test_a_full_disk_keeps_what_was_there(line, cli):
    cli.text(line)  # fills the caches
    before = files()
    assert "File too large" in last_words(start(line, resource.RLIMIT_FSIZE, 4000), 1)
    assert files() == before


def absurd_npy():
    stream, header = io.BytesIO(), {"descr": "<f8", "fortran_order": False, "shape": (10**9, 999)}
    np.lib.format.write_array_header_1_0(stream, header)
    return stream.getvalue() + bytes(999)


def absurd_npz(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("X.npy", absurd_npy())


def absurd_hdf5(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("X", (10**9, 999), "f8", chunks=(9, 999))


ABSURD = {
    "fit a.npy": lambda path: path.write_bytes(absurd_npy()),
    "fit a.npz": absurd_npz,
    "fit a.h5": absurd_hdf5,
    "fit a.fvecs": lambda path: path.write_bytes(np.full(99, 2**31 - 1, "<i4").tobytes()),
    "spmv a.mtx": lambda path: path.write_text(
        "%%MatrixMarket matrix coordinate real general\n9 9 1000000000\n1 1 1\n"
    ),
}


@pytest.mark.parametrize("line", ABSURD)
def test_an_absurd_header_is_refused_within_two_gigabytes(line):
    name = line.split()[1]
    ABSURD[line](Path(name))
    message = last_words(start(line, resource.RLIMIT_AS, 2 << 30), 1)
    assert message.startswith(f"quadir: error: {name}")
