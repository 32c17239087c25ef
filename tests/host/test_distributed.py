import os
import signal

import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster

import quadir
from quadir.cli import main
from quadir.readers import lazy


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **options) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture(scope="module")
def codec(spectra):
    return quadir.Quadir(bits=16).fit(spectra)


def test_dask_arrays_give_the_local_results_lazily(client, codec, spectra):
    rows = da.from_array(spectra, chunks=(70, 10))
    assert quadir.Quadir(bits=16).fit(rows).fingerprint == codec.fingerprint
    local = codec.encode(spectra)
    codes, weights = codec.encode(rows), np.arange(24.0)
    with quadir.open_device("numpy") as device:
        pairs = [
            (codes, local),
            (codec.decode(codes), codec.decode(local)),
            (codec.transform(rows), codec.transform(spectra)),
            (
                device.weighted_sum(codec, codes, weights),
                device.weighted_sum(codec, local, weights),
            ),
        ]
    for remote, expected in pairs:
        assert isinstance(remote, da.Array)
        assert remote.shape == expected.shape
        np.testing.assert_allclose(remote.compute(), expected, rtol=1e-12)


def test_commands_share_their_work_through_a_scheduler(
    client, codec, spectra, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(lazy, "BLOCK_BYTES", 10_000)
    codec.save("c")
    np.save("x.npy", spectra)
    np.save("w.npy", np.ones(24))
    for name, extra in (("here", []), ("there", ["--scheduler", client.scheduler.address])):
        before = client.cluster.scheduler.transition_counter
        for line in (
            f"encode x.npy --codec c --out {name}",
            f"decode {name} --out {name}-rows.npy",
            f"score {name} --weights w.npy --out {name}-scores.npy",
        ):
            assert main(line.split() + extra) == 0
    assert client.cluster.scheduler.transition_counter > before + 50
    for suffix in ("", "-rows.npy", "-scores.npy"):
        here, there = (tmp_path / f"{name}{suffix}" for name in ("here", "there"))
        assert here.read_bytes() == there.read_bytes()


def test_codes_are_the_same_when_a_worker_is_lost_half_way(
    client, codec, spectra, tmp_path, monkeypatch
):
    victims = [min(client.run(os.getpid).values())]

    class Fatal(np.ndarray):
        def __getitem__(self, rows):
            if rows.start >= 300 and victims:
                os.kill(victims.pop(), signal.SIGKILL)
            return np.asarray(self)[rows]

    monkeypatch.setattr(lazy, "BLOCK_BYTES", 5_000)
    address = client.scheduler.address
    quadir.encode_to_file(
        codec, spectra.view(Fatal), tmp_path / "out", codec_path="c", scheduler=address
    )
    assert not victims
    _, codes = quadir.read_codes(tmp_path / "out", codec)
    np.testing.assert_array_equal(codes, codec.encode(spectra))
