"""The codec file."""

import os
from dataclasses import fields
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np

from quadir import archive
from quadir.codecs.decoder import Decoder
from quadir.codecs.form import AdditiveForm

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
    archive.write(path, header, arrays)


def load(path: str | os.PathLike[str]) -> "Codec":
    """Read a codec that `save` wrote."""
    with archive.opened(path, {FORMAT: VERSION}, "codec") as (header, arrays):
        return restore_codec(header, arrays)


def restore_codec(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> "Codec":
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
    with archive.opened(path, {FORMAT: VERSION}, "codec") as (header, arrays):
        decoder.algorithm = header["algorithm"]
        _restore(decoder, header, arrays)
    return decoder


def _restore(decoder: Decoder, header: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    decoder.form_ = AdditiveForm(*(arrays[name] for name in _FORM_ARRAYS))
    decoder.emphasis_ = arrays.get("emphasis_")
    decoder.headings_ = header["headings"]
    vars(decoder).update({name: header[name] for name in _FIGURES})
    vars(decoder).update({name: arrays[name] for name in _SKETCHES})
    if decoder.fingerprint != header["fingerprint"]:
        raise ValueError("its arrays do not match its fingerprint")
