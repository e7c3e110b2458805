"""Numbers the labels of whole columns, for work that needs a code for every row."""

from collections.abc import Sequence

import numpy as np

from .._inputs.column import Column, aligned_slices, explain_unreadable
from .._inputs.encoders import INTEGERS, Encoder
from .._inputs.labels import check_same_kind, unite
from .._kernels.blocks import UnreadableLabel
from .._kernels.hashing import KeyTable
from .._types import Array
from .records import rank_dense_integers
from .scan import segments


def factorise(keys: Array, encoder: Encoder) -> tuple[Array, Array]:
    """The labels of the distinct keys, and the index among them of each key."""
    table = KeyTable(1)
    codes = table.encode(np.ascontiguousarray(keys))
    return encoder.labels(table.keys()[0]), codes


def stored_integers(column: Column) -> Array | None:
    """The labels in one array, if there are any and all are stored as signed integers."""
    if column.size == 0 or type(column) is not Column:
        return None
    if not all(encoder is INTEGERS and values.dtype.kind == "i" for values, encoder in column.chunks):
        return None
    chunks: list[Array] = [chunk.values.reshape(-1) for chunk in column.chunks]
    return chunks[0] if len(chunks) == 1 else np.concatenate(chunks)


def encode(columns: Sequence[Column]) -> tuple[Array, list[Array]]:
    """The sorted labels of all the columns, and for each column the index of every row's label."""
    values = stored_integers(columns[0]) if len(columns) == 1 else None
    if values is not None and (dense := rank_dense_integers(values)):
        return dense[0], [dense[1]]
    codes = [np.empty(column.size, np.int32) for column in columns]
    found: list[Array] = []
    targets: list[Array] = []
    try:
        for column, out in zip(columns, codes, strict=True):
            for first, last in segments([column]):
                encoder, table = column.encoder_at(first).for_thread(), KeyTable(1)
                for start, stop in aligned_slices([column], first, last):
                    keys = encoder.keys(column.values(start, stop))
                    encoder.check(keys)
                    out[start:stop] = table.encode(keys)
                found.append(encoder.labels(table.keys()[0]))
                targets.append(out[first:last])
                check_same_kind(found[0], found[-1], (columns[0].name, column.name))
    except UnreadableLabel:
        explain_unreadable(columns)
    labels, places = unite(found)
    for target, place in zip(targets, places, strict=True):
        target[:] = place.astype(np.int32).take(target)
    return labels, codes
