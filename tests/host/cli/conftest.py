import json
import shutil

import numpy as np
import pytest

from quadir import Quadir, encode_to_file
from quadir.cli import main


class CommandLine:
    """The command, run in this process and in a scratch folder."""

    def __init__(self, capsys):
        self._capsys = capsys

    def text(self, line, status=0):
        assert main(line.split()) == status
        return self._capsys.readouterr().out

    def report(self, line, status=0):
        return json.loads(self.text(f"{line} --json", status))

    def error(self, line):
        assert main(line.split()) == 1
        return self._capsys.readouterr().err.splitlines()[-1]


@pytest.fixture(scope="session")
def stored(tmp_path_factory, spectra):
    folder = tmp_path_factory.mktemp("stored")
    np.save(folder / "data.npy", spectra)
    np.save(folder / "w.npy", np.random.default_rng(1).standard_normal((24, 3)))
    codec = Quadir(bits=32).fit(spectra)
    codec.save(folder / "codec.quadir")
    encode_to_file(codec, spectra, folder / "rows.codes", codec_path=folder / "codec.quadir")
    return folder


@pytest.fixture
def cli(stored, tmp_path, monkeypatch, capsys):
    """Starts beside data.npy, w.npy, codec.quadir and rows.codes."""
    shutil.copytree(stored, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return CommandLine(capsys)
