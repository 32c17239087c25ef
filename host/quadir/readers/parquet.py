"""Parquet tables, a batch of rows at a time. A column of lists counts as one column per element."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from quadir.readers.columns import column_label, holds_ids, numeric_columns
from quadir.readers.lazy import BLOCK_BYTES, Spill, Stored
from quadir.readers.options import ReadOptions

_SAMPLE_ROWS = 200


def _is_list(kind: pa.DataType) -> bool:
    return (
        pa.types.is_list(kind)
        or pa.types.is_large_list(kind)
        or (pa.types.is_fixed_size_list(kind))
    )


def _number_type(kind: pa.DataType) -> np.dtype[Any] | None:
    kind = kind.value_type if _is_list(kind) else kind
    if pa.types.is_decimal(kind):
        return np.dtype(np.float64)
    numeric = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)
    return pa.array([], kind).to_numpy(zero_copy_only=False).dtype if numeric else None


class _Table:
    def __init__(self, path: Path, options: ReadOptions) -> None:
        self._file = pq.ParquetFile(path, pre_buffer=False, buffer_size=1 << 16)
        self._allow_empty = options.missing is not None
        schema = self._file.schema_arrow
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        self._names = [name for name in schema.names if name not in index]
        sample = next(self._file.iter_batches(_SAMPLE_ROWS, columns=self._names), None)
        if sample is None or not self._names:
            raise ValueError("is empty")
        self._sample = sample
        types = [_number_type(kind) for kind in sample.schema.types]
        self._selected = numeric_columns(
            len(self._names), self._names, options, lambda n: types[n] is None, self._is_id
        )
        self.headings = [self._names[column] for column in self._selected]
        self._lengths = [self._length(sample[column]) for column in self._selected]
        floats = [np.float32] if self._allow_empty else []
        self.dtype = np.result_type(*{types[column] for column in self._selected}, *floats)
        self.shape = (self._file.metadata.num_rows, sum(self._lengths))

    def _is_id(self, column: int) -> bool:
        values = self._sample[column]
        whole = pa.types.is_integer(values.type)
        return holds_ids(column, self._names, lambda: values.drop_null() if whole else [])

    @staticmethod
    def _length(values: pa.Array) -> int:
        return (pc.max(pc.list_value_length(values)).as_py() or 1) if _is_list(values.type) else 1

    def blocks(self) -> Iterator[NDArray[Any]]:
        first = 0
        size = max(1, BLOCK_BYTES // (self.dtype.itemsize * self.shape[1]))
        for batch in self._file.iter_batches(size, columns=list(dict.fromkeys(self.headings))):
            parts = zip(self._selected, self._lengths, strict=True)
            yield np.vstack([self._values(batch, first, *part).T for part in parts]).T
            first += batch.num_rows

    def _values(self, batch: pa.RecordBatch, first: int, column: int, length: int) -> NDArray[Any]:
        values = batch[self._names[column]]

        def refuse(faulty: pa.Array, fault: str) -> None:
            if (row := pc.index(faulty, True).as_py()) >= 0:
                row = first + row * batch.num_rows // len(faulty) + 1
                raise ValueError(f"row {row}, {column_label(column, self._names)}: {fault}")

        if _is_list(values.type):
            lengths = pc.list_value_length(values)
            refuse(pc.not_equal(lengths, length), f"its list does not have {length} values")
            nothing = pa.scalar([None] * length, values.type)
            values = (values.fill_null(nothing) if values.null_count else values).flatten()
        if values.null_count and not self._allow_empty:
            refuse(values.is_null(), "is empty. Pass --missing nan to leave such rows out")
        numbers = values.cast(pa.from_numpy_dtype(self.dtype), safe=False)
        return numbers.to_numpy(zero_copy_only=False).reshape(batch.num_rows, length)


def open_parquet(path: Path, options: ReadOptions, spill: Spill) -> tuple[Stored, list[str]]:
    """The chosen columns, and their headings."""
    try:
        table = _Table(path, options)
        return spill.store(table.blocks(), table.dtype, table.shape), table.headings
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"cannot be read as Parquet; it may be truncated ({error})") from None
