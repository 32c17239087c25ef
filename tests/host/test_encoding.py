import numpy as np
import pytest
from filelock import FileLock

from quadir import Quadir, encode_to_file, read_codes
from quadir.readers import lazy


@pytest.fixture(scope="module")
def codec(spectra):
    return Quadir(bits=16).fit(spectra)


@pytest.fixture
def encode(codec, tmp_path, monkeypatch):
    monkeypatch.setattr(lazy, "BLOCK_BYTES", 100 * 24 * 8)
    codec.save(tmp_path / "codec")
    return lambda rows: encode_to_file(codec, rows, tmp_path / "out", codec_path=tmp_path / "codec")


class Interrupted(np.ndarray):
    def __getitem__(self, rows):
        if rows.start >= 500:
            raise KeyboardInterrupt
        return np.asarray(self)[rows]


@pytest.mark.parametrize("change", ["none", "torn block", "damaged codes", "other rows"])
def test_an_interrupted_encode_resumes_only_from_work_that_still_holds(
    codec, encode, spectra, tmp_path, change
):
    with pytest.raises(KeyboardInterrupt):
        encode(spectra.view(Interrupted))
    assert not (tmp_path / "out").exists()
    unfinished = tmp_path / "out.partial"
    with pytest.raises(ValueError, match="unfinished"):
        read_codes(unfinished)

    rows, saved = spectra.copy(), unfinished.read_bytes()
    if change == "torn block":
        unfinished.write_bytes(saved + bytes(5000))
    elif change == "damaged codes":
        unfinished.write_bytes(saved[:-1] + bytes([saved[-1] ^ 1]))
    elif change == "other rows":
        rows[150] += 20
    encoded = encode(rows)
    assert encoded.resumed_rows == (300 if change in ("none", "torn block") else 0)
    codes = codec.encode(rows)
    np.testing.assert_array_equal(read_codes(tmp_path / "out")[1], codes)
    assert encoded.energies.snr_db == pytest.approx(codec.energies(rows, codes).snr_db)
    assert {path.name for path in tmp_path.iterdir()} == {"codec", "out"}


def test_a_bad_row_is_named_and_the_earlier_codes_are_kept(encode, spectra, tmp_path):
    encode(spectra)
    before = (tmp_path / "out").read_bytes()
    with pytest.raises(ValueError, match="row 432"):
        encode(np.where(np.eye(600, 24, -432), np.nan, spectra))
    assert (tmp_path / "out").read_bytes() == before


def test_two_encodes_do_not_share_a_file(encode, spectra, tmp_path):
    with FileLock(tmp_path / ".out.lock"), pytest.raises(RuntimeError, match="another process"):
        encode(spectra)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[:-1], "truncated"),
        (lambda data: data[:40], "truncated"),
        (lambda data: data[:-1] + bytes([data[-1] ^ 4]), "checksum"),
        (lambda data: data.replace(b'"version": 1', b'"version": 2'), "version 2"),
        (lambda data: data.replace(b'"rows": 600', b'"rows": "6"'), "damaged"),
        (lambda data: data.replace(b'"codec"', b'"moved"'), "no longer there"),
    ],
)
def test_damaged_codes_are_refused(encode, spectra, tmp_path, damage, cause):
    encode(spectra)
    (tmp_path / "out").write_bytes(damage((tmp_path / "out").read_bytes()))
    with pytest.raises(ValueError, match=cause):
        read_codes(tmp_path / "out")


def test_the_codec_is_saved_where_the_codes_say_and_no_other_is_replaced(codec, spectra, tmp_path):
    encode_to_file(codec, spectra, tmp_path / "out", codec_path=tmp_path / "new")
    assert read_codes(tmp_path / "out")[0].fingerprint == codec.fingerprint
    with pytest.raises(ValueError, match="holds another codec"):
        encode_to_file(Quadir(8).fit(spectra), spectra, tmp_path / "b", codec_path=tmp_path / "new")
