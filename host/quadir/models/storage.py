"""The lookup model file."""

import os
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import numpy as np

from quadir import archive
from quadir.codecs import storage as codec_storage
from quadir.codes_file import is_codes_file

if TYPE_CHECKING:
    from quadir.codecs.base import Codec
    from quadir.models.lookup import LookupModel

FORMAT = "quadir-lookup-model"
VERSION = 1
_TABLE_ARRAYS = ("tables", "scale", "offset")


def save(model: "LookupModel", path: str | os.PathLike[str]) -> None:
    header = {
        "format": FORMAT,
        "version": VERSION,
        "parameters": model.get_params(deep=False),
        "column_names": getattr(model, "feature_names_in_", None),
        "table_bits": model.tables_.table_bits,
    }
    if hasattr(model, "classes_"):
        header |= {"classes": model.classes_, "class_type": model.classes_.dtype.str}
    else:
        header["output_shape"] = model.output_shape_
    arrays = {field.name: getattr(model.windows_, field.name) for field in fields(model.windows_)}
    arrays |= {name: getattr(model.tables_, name) for name in _TABLE_ARRAYS}
    archive.write(path, header, arrays)


def load(path: str | os.PathLike[str]) -> "Codec | LookupModel":
    """Read the codec or lookup model that `save` wrote."""
    if is_codes_file(path):
        raise ValueError(f"{path} holds codes, not a codec; quadir.read_codes reads it")
    formats = {codec_storage.FORMAT: codec_storage.VERSION, FORMAT: VERSION}
    with archive.opened(path, formats, "codec") as (header, arrays):
        if header["format"] == FORMAT:
            return _restore(header, arrays)
        return codec_storage.restore_codec(header, arrays)


def _restore(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> "LookupModel":
    # Loading a codec comes through this module too, and needs none of these.
    from quadir.models.lookup import LookupClassifier, LookupRegressor
    from quadir.models.windows import Windows
    from quadir.scoring import ScoreTables

    model = (LookupClassifier if "classes" in header else LookupRegressor)(**header["parameters"])
    if "classes" in header:
        model.classes_ = np.array(header["classes"], header["class_type"])
        scores = 1 if len(model.classes_) == 2 else len(model.classes_)
    else:
        model.output_shape_ = tuple(header["output_shape"])
        (scores,) = model.output_shape_ or (1,)
    tables, scale, offset = (arrays[name] for name in _TABLE_ARRAYS)
    width, windows, cells = tables.shape
    if not (scale.shape == offset.shape == (width,) == (scores,) and cells in (16, 256)):
        raise ValueError(f"its tables of shape {tables.shape} do not give {scores} score(s)")
    model.windows_ = Windows(*(arrays[field.name] for field in fields(Windows)))
    model.windows_.check(windows, cells)
    model.tables_ = ScoreTables(tables, scale, offset, header["table_bits"])
    model.n_features_in_ = len(model.windows_.centre)
    if header["column_names"] is not None:
        model.feature_names_in_ = np.array(header["column_names"], object)
    return model
