"""What every device shares, on the two that need no simulator."""

from concurrent.futures import ThreadPoolExecutor

import dask.array as da
import numpy as np
import pytest

from quadir import open_device
from quadir.codecs import FixedPointQuadir, Quadir
from quadir.devices import base
from quadir.reconstruction import RowTables
from quadir.scoring import ScoreTables
from tests.host.devices.cases import random_codec, random_codes, rms

CODEC = random_codec()
CODES = random_codes(300, 4)
WEIGHTS = np.random.default_rng(1).normal(size=(11, 3))
SCORES = open_device("numpy").weighted_sum(CODEC, CODES, WEIGHTS)
ROWS = open_device("numpy").reconstruct(CODEC, CODES)


@pytest.fixture(params=["numpy", "opencl"])
def device(request):
    with open_device(request.param) as opened:
        yield opened


@pytest.mark.parametrize("codec", [Quadir(bits=32), FixedPointQuadir(5, 6)], ids=["ours", "paper"])
def test_fitted_codecs_lose_almost_nothing_more_on_a_device(codec):
    rng = np.random.default_rng(0)
    data = rng.normal(size=(400, 11)) * np.geomspace(100, 0.01, 11) + 1000
    data[:, 4] = 7
    codes = codec.fit(data).encode(data)
    decoded = codec.decode(codes)
    with open_device("opencl") as device:
        scores = device.weighted_sum(codec, codes, WEIGHTS)
        rows = device.reconstruct(codec, codes)
    assert (rms(scores - decoded @ WEIGHTS, 0) < 0.1 * rms((decoded - data) @ WEIGHTS, 0)).all()
    assert rms(rows - decoded) < 0.1 * rms(decoded - data)


def test_floats_are_identical_on_each_device(device):
    np.testing.assert_array_equal(device.weighted_sum(CODEC, CODES, WEIGHTS), SCORES)
    np.testing.assert_array_equal(device.reconstruct(CODEC, CODES), ROWS)


def test_one_vector_gives_one_dimension(device):
    scores = device.weighted_sum(CODEC, CODES, WEIGHTS[:, 0].tolist())
    assert scores.shape == (300,)
    np.testing.assert_allclose(scores, SCORES[:, 0], rtol=1e-12)
    assert device.weighted_sum(CODEC, CODES, WEIGHTS[:, :1]).shape == (300, 1)


def test_last_run_describes_the_latest_call(device):
    device.weighted_sum(CODEC, CODES, WEIGHTS)
    device.weighted_sum(CODEC, CODES[:100], WEIGHTS)
    run = device.last_run
    assert (run.rows, run.bytes_in, run.bytes_out, run.cycles) == (100, 400, 2400, None)
    assert run.seconds > 0


def test_blocks_of_a_memory_map_come_in_order(device, tmp_path, monkeypatch):
    monkeypatch.setattr(base, "BLOCK_BYTES", 70 * 24)
    np.save(tmp_path / "codes.npy", CODES)
    mapped = np.load(tmp_path / "codes.npy", mmap_mode="r")
    blocks = list(device.score_blocks(ScoreTables.from_codec(CODEC, WEIGHTS), mapped))
    assert [len(block) for block in blocks] == [70, 70, 70, 70, 20]
    assert (device.last_run.rows, device.last_run.bytes_in) == (300, 1200)
    np.testing.assert_array_equal(np.vstack(blocks), SCORES)
    np.testing.assert_array_equal(device.weighted_sum(CODEC, mapped, WEIGHTS), SCORES)
    rows = device.decode_blocks(RowTables.from_codec(CODEC), mapped)
    np.testing.assert_array_equal(np.vstack(list(rows)), ROWS)


def test_results_can_go_straight_to_a_file(device, tmp_path):
    tables = ScoreTables.from_codec(CODEC, WEIGHTS)
    out = np.lib.format.open_memmap(tmp_path / "out.npy", "w+", np.float64, (300, 3))
    device.score(tables, CODES, out).flush()
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), SCORES)
    for bad in (np.empty((299, 3)), np.empty((3, 300)).T, np.empty((300, 3), np.float32)):
        with pytest.raises(ValueError, match=r"contiguous float64 array of shape \(300, 3\)"):
            device.score(tables, CODES, bad)


def test_codes_may_have_any_strides(device):
    for codes, scores in [(CODES[::-2], SCORES[::-2]), (np.asfortranarray(CODES), SCORES)]:
        np.testing.assert_array_equal(device.weighted_sum(CODEC, codes, WEIGHTS), scores)


def test_dask_arrays_give_lazy_results(device):
    codes = da.from_array(CODES, chunks=((100, 0, 200), 2))
    scores = device.weighted_sum(CODEC, codes, WEIGHTS)
    assert isinstance(scores, da.Array)
    np.testing.assert_array_equal(scores.compute(), SCORES)
    np.testing.assert_array_equal(device.reconstruct(CODEC, codes).compute(), ROWS)
    with pytest.raises(ValueError, match=r"shape \(rows, 4\)"):
        device.weighted_sum(CODEC, codes[:, :3], WEIGHTS)


def test_threads_can_share_a_device(device):
    def scaled(factor):
        return device.weighted_sum(CODEC, CODES, WEIGHTS * factor) / factor

    with ThreadPoolExecutor(4) as pool:
        for scores in pool.map(scaled, 2.0 ** np.arange(16)):
            np.testing.assert_array_equal(scores, SCORES)


@pytest.mark.parametrize(
    ("codes", "weights", "message"),
    [
        (CODES[:, :3], WEIGHTS, r"shape \(rows, 4\), got \(300, 3\)"),
        (CODES[0], WEIGHTS, r"shape \(rows, 4\), got \(4,\)"),
        (CODES[:0], WEIGHTS, "codes are empty"),
        (CODES.astype(float), WEIGHTS, "must be uint8"),
        (CODES, WEIGHTS.T, r"\(11, k\).*got \(3, 11\)"),
        (CODES, WEIGHTS * np.nan, "NaN"),
    ],
)
def test_bad_input_is_refused(codes, weights, message):
    with pytest.raises(ValueError, match=message):
        open_device("numpy").weighted_sum(CODEC, codes, weights)


def test_a_closed_device_says_so(device):
    device.close()
    with pytest.raises(ValueError, match="device is closed"):
        device.weighted_sum(CODEC, CODES, WEIGHTS)
