"""The codec file: a NumPy .npz archive of plain arrays with a JSON header. It holds no pickle."""

import json
import math
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np

from quadir.codecs.decoder import Decoder
from quadir.codecs.form import AdditiveForm
from quadir.outputs import atomic_path

if TYPE_CHECKING:
    from quadir.codecs.base import Codec

FORMAT = "quadir-codec"
VERSION = 1
# A file can name only these classes, so loading one never imports anything else.
CLASSES = {
    "Quadir": "quadir.codecs.windowed",
    "FixedPointQuadir": "quadir.codecs.fixed_point",
    "LevelQuantizer": "quadir.codecs.levels",
}
_FORM_ARRAYS = tuple(field.name for field in fields(AdditiveForm))
_FIGURES = ("snr_db_", "row_snr_db_", "target_snr_db_")
_SKETCHES = ("error_sketch_", "spread_sketch_")


def save(codec: "Codec", path: str | os.PathLike[str]) -> None:
    header = {
        "format": FORMAT,
        "version": VERSION,
        "class": next(kind.__name__ for kind in type(codec).__mro__ if kind.__name__ in CLASSES),
        "algorithm": codec.algorithm,
        "fingerprint": codec.fingerprint,
        "parameters": codec.get_params(deep=False),
        "column_names": getattr(codec, "feature_names_in_", None),
        "headings": codec.headings_,
        **{name: getattr(codec, name) for name in _FIGURES},
    }
    arrays = {name: getattr(codec.form_, name) for name in _FORM_ARRAYS}
    arrays |= {name: getattr(codec, name) for name in (*_SKETCHES, *codec._stored)}
    if codec.emphasis_ is not None:
        arrays["emphasis_"] = codec.emphasis_
    write(path, header, arrays)


def write(path: str | os.PathLike[str], header: dict[str, Any], arrays: dict[str, Any]) -> None:
    text = json.dumps(header, default=_plain)
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        np.savez(file, header=np.frombuffer(text.encode(), np.uint8), **arrays)


def load(path: str | os.PathLike[str]) -> "Codec":
    """Read a codec that `save` wrote."""
    with opened(path, {FORMAT: VERSION}) as (header, arrays):
        kind = getattr(import_module(CLASSES[header["class"]]), header["class"])
        codec = kind(**header["parameters"])
        _restore(codec, header, arrays)
        for name in kind._stored:
            setattr(codec, name, arrays[name])
        codec.n_features_in_ = codec.form_.columns
        if header["column_names"] is not None:
            codec.feature_names_in_ = np.array(header["column_names"], object)
        codec._prepare()
        codec._encode_centred(np.zeros((1, codec.form_.columns)))  # its arrays must fit together
    return codec


def load_decoder(path: str | os.PathLike[str]) -> Decoder:
    """Read all that decoding and scoring need, without importing scikit-learn or Numba."""
    decoder = Decoder()
    with opened(path, {FORMAT: VERSION}) as (header, arrays):
        decoder.algorithm = header["algorithm"]
        _restore(decoder, header, arrays)
    return decoder


def _plain(value: Any) -> Any:
    """Arrays and NumPy numbers for JSON. A random generator has been used up, and becomes null."""
    return np.asarray(value).tolist() if hasattr(value, "__array__") else None


def _restore(decoder: Decoder, header: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    decoder.form_ = AdditiveForm(*(arrays[name] for name in _FORM_ARRAYS))
    decoder.emphasis_ = arrays.get("emphasis_")
    decoder.headings_ = header["headings"]
    vars(decoder).update({name: header[name] for name in _FIGURES})
    vars(decoder).update({name: arrays[name] for name in _SKETCHES})
    if decoder.fingerprint != header["fingerprint"]:
        raise ValueError("its arrays do not match its fingerprint")


@contextmanager
def opened(
    path: str | os.PathLike[str], versions: dict[str, int]
) -> Iterator[tuple[dict[str, Any], dict[str, np.ndarray]]]:
    """Yield the header and arrays; whatever is wrong with them becomes one kind of error."""
    with open(path, "rb") as file:  # noqa: PTH123
        size = os.fstat(file.fileno()).st_size
        try:
            with zipfile.ZipFile(file) as archive:
                header = json.loads(_read_array(archive, "header.npy", size).tobytes())
                if (header["format"], header["version"]) not in versions.items():
                    known = " or ".join(f"{name} version {n}" for name, n in versions.items())
                    raise ValueError(
                        f"it is {header['format']} version {header['version']}, "
                        f"and this release reads {known}"
                    )
                names = [name.removesuffix(".npy") for name in archive.namelist()]
                yield header, {name: _read_array(archive, f"{name}.npy", size) for name in names}
        except (zipfile.BadZipFile, EOFError, OSError, RuntimeError) as error:
            raise ValueError(f"{path} is truncated, damaged or not a codec file") from error
        except KeyError as error:
            raise ValueError(f"{path} is not a codec file that can be read: {error}") from error
        except (ValueError, TypeError, IndexError) as error:
            raise ValueError(f"cannot read the codec file {path}: {error}") from error


def _read_array(archive: zipfile.ZipFile, name: str, file_size: int) -> np.ndarray:
    with archive.open(name) as member:
        np.lib.format.read_magic(member)
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        if math.prod(shape) * dtype.itemsize > file_size:
            raise ValueError(f"{name} claims shape {shape}, which is more than the file holds")
        member.seek(0)
        return np.lib.format.read_array(member, allow_pickle=False)
