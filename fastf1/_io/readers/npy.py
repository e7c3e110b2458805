"""NumPy's .npy files: one column of elements, or of a matrix's rows."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ..._inputs.column import flat_slice
from ..._tables.arrow import Table, from_numpy, table_of, unchunked
from ..._tables.columns import Wanted
from ..._types import Array
from .base import BATCH_ROWS, Block, Options, Reader, bare_name, positions_of
from .files import File
from .values import checked

BATCH_BYTES = 1 << 22


class _Header(NamedTuple):
    shape: tuple[int, ...]
    is_fortran: bool
    dtype: np.dtype[Any]
    length: int


class FileReader(Reader):
    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._inner_shape: tuple[int, ...] | None = None
        self._header = cache(_read_header)  # a pipe cannot go back to it

    def names(self, file: File) -> list[str]:
        return [bare_name(file, self.options)]

    def is_text(self, file: File) -> bool:
        return self._header(file).dtype.kind == "U"

    def shape(self, file: File) -> tuple[int, ...]:
        return tuple(length for length in self._header(file).shape if length != 1)

    def is_zeros_and_ones(self, file: File) -> bool:
        header = self._header(file)
        if header.dtype.kind in "bU":
            return header.dtype.kind == "b"
        if file.is_pipe:
            file.keep_copy()
        stored = header._replace(is_fortran=False)  # the order does not matter
        return all(((part == 0) | (part == 1)).all() for part in _elements(file, stored, BATCH_ROWS))

    def blocks(self, file: File, wanted: Wanted) -> Iterator[Block]:
        (name,) = positions_of(wanted, self.names(file), file)
        shape, _, dtype, _ = header = self._header(file)
        inner = tuple(length for length in shape[1:] if length != 1)
        if self._inner_shape not in (None, inner) or (wanted.matrix and len(inner) > 1):
            expected = "one row a sample" if wanted.matrix else "labels of one shape"
            raise ValueError(f"{file} holds {dtype} of shape {shape}. Give {expected}.")
        self._inner_shape = inner
        size, width = math.prod(shape), inner[0] if wanted.matrix and inner else 0
        step = max(min(BATCH_BYTES // dtype.itemsize, BATCH_ROWS) // (width or 1), 1) * (width or 1)
        for values in _elements(file, header, step):
            yield Block(file, file.size * len(values) / size, partial(_batch, name, width, wanted), values)


def _elements(file: File, header: _Header, step: int) -> Iterator[Array]:
    """All of them in C order, `step` at a time."""
    shape, is_fortran, dtype, offset = header
    size, cut_short = math.prod(shape), ValueError(f"{file} cannot be read: it is cut short.")
    if is_fortran:
        if len(file.mapped()) < offset + size * dtype.itemsize:
            raise cut_short
        for start in range(0, size, step):
            array = np.ndarray(shape or (1,), dtype, file.mapped(), offset, order="F")
            yield np.array(flat_slice(array, start, min(start + step, size)))
        return
    with file.open() as stream:
        stream.read(offset)
        for start in range(0, size, step):
            length = min(step, size - start) * dtype.itemsize
            if len(data := stream.read(length)) < length:
                raise cut_short
            yield np.frombuffer(data, dtype)


def _read_header(file: File) -> _Header:
    if file.compression:
        raise ValueError(f"{file} is a compressed array. Decompress it first.")
    formats = np.lib.format
    with file.open() as stream:
        try:
            major, _ = formats.read_magic(stream)
            read = formats.read_array_header_1_0 if major == 1 else formats.read_array_header_2_0
            header = _Header(*read(stream), stream.tell())
        except (ValueError, EOFError) as error:
            raise ValueError(f"{file} is not a .npy file of numbers or strings: {error}") from error
    if header.dtype.kind not in "biufU" or not header.dtype.itemsize:
        raise ValueError(f"{file} is not a .npy file of numbers or strings: it holds {header.dtype}.")
    return header


def _batch(name: str, width: int, wanted: Wanted, values: Array) -> Table:
    kind, native = values.dtype.kind, values.astype(values.dtype.newbyteorder("="), copy=False)
    if kind == "U":
        column = unchunked(pa.array(native, pa.string()))
    elif kind == "b":
        column = from_numpy((native != 0).view(np.uint8))
    else:
        column = from_numpy(native.astype(np.float64) if native.itemsize > 8 else native)
    if width:
        column = pa.Array.from_buffers(
            pa.list_(column.type, width), len(values) // width, [None], children=[column]
        )
    return checked(table_of({name: column}), wanted, is_text=kind == "U")
