"""SciPy's sparse matrices: one column, of each row's labels with their values."""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import pairwise
from typing import Any
from zipfile import BadZipFile

import numpy as np

from ..._errors import require
from ..._tables.arrow import Table, table_of
from ..._tables.columns import Wanted
from ..._tables.scored import from_sparse
from .base import BATCH_ROWS, Block, Options, Reader, bare_name, positions_of
from .files import File

BATCH_ENTRIES = 1 << 20


class FileReader(Reader):
    """SciPy's loader holds a file's entries in memory, so only one file is kept loaded."""

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._matrix = lru_cache(1)(_load)
        self._width: int | None = None

    def names(self, file: File) -> list[str]:
        return [bare_name(file, self.options)]

    def is_text(self, file: File) -> bool:
        return False

    def sparse_width(self, file: File) -> int:
        return int(self._matrix(file).shape[1])

    def blocks(self, file: File, wanted: Wanted) -> Iterator[Block]:
        (name,) = positions_of(wanted, self.names(file), file)
        if not wanted.matrix:
            raise ValueError(f"{file} is a matrix of samples by labels. Pass `multilabel=True` or `top_k=`.")
        matrix = self._matrix(file)
        rows, width = matrix.shape
        if self._width not in (None, width):
            raise ValueError(f"{file} has {width:,} columns, and the files before it have {self._width:,}.")
        self._width = width
        full = matrix.indptr.searchsorted(np.arange(0, matrix.nnz, BATCH_ENTRIES))
        for start, stop in pairwise(sorted({*full.tolist(), *range(0, rows, BATCH_ROWS), rows})):
            yield Block(file, file.size * (stop - start) / rows, partial(_batch, name), matrix[start:stop])


def _load(file: File) -> Any:
    sparse = require("scipy.sparse", "sparse")
    with file.seekable() as stream:
        try:
            matrix = sparse.load_npz(stream)
            if hasattr(matrix, "check_format"):  # the loader trusts the indices, and so does a conversion
                matrix.check_format(full_check=True)
        except (
            ValueError,
            KeyError,
            TypeError,
            EOFError,
            NotImplementedError,
            BadZipFile,
            zlib.error,
        ) as error:
            raise ValueError(
                f"{file} is not a sparse matrix as scipy.sparse.save_npz writes one, or is damaged. Save a "
                "dense array as .npy."
            ) from error
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise ValueError(f"{file} holds {matrix.dtype} of shape {matrix.shape}. Give one row a sample.")
    matrix = matrix.tocsr()
    matrix.sum_duplicates()
    return matrix


def _batch(name: str, rows: Any) -> Table:
    return table_of({name: from_sparse(rows)})
