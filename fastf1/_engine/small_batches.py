"""Copies of small batches of single labels, which are buffered and then counted together."""

import sys
from collections.abc import Hashable, Iterable, Iterator
from itertools import groupby

import numpy as np

from .._inputs.arrays import labels_of_chunk
from .._inputs.column import Column
from .._inputs.containers import as_columns
from .._inputs.encoders import Chunk, Text
from .._inputs.labels import kind_of
from .._kernels.blocks import UnreadableLabel
from .._types import Array, Data

SMALL_ROWS = 1 << 15
SMALL_ROWS_OF_TEXT = 1 << 11
MAX_BUFFERED_ROWS = 1 << 17
BATCH_OVERHEAD = 16  # the memory of its arrays, in rows
# No sum of weights under this overflows.
MAX_BUFFERED_WEIGHT = 1e200

# Flat arrays of their own, which are sure to count without an error: true labels, predictions, maybe weights.
LabelBatch = tuple[Array, ...]


def plain_batch(y_true: Data, y_pred: Data) -> LabelBatch | None:
    """A copy of small arrays or tensors of integers, which need no check. None for anything else."""
    if not type(y_true) is type(y_pred) is np.ndarray:
        if not type(y_true) is type(y_pred) is getattr(sys.modules.get("torch"), "Tensor", None):
            return None
        try:
            y_true, y_pred = y_true.numpy(), y_pred.numpy()
        except (TypeError, RuntimeError):  # the usual way reads it, or says why it cannot
            return None
    is_integer = y_true.dtype.kind in "iub" and y_pred.dtype.kind in "iub"
    if is_integer and 0 < y_true.size <= SMALL_ROWS and y_true.shape == y_pred.shape:
        return y_true.flatten(), y_pred.flatten()
    return None


def checked_batch(true: Column, pred: Column, weights: Array | None) -> LabelBatch | None:
    """A copy of small columns of numbers or text. None for others, or if counting might find a fault."""
    for column in (true, pred):
        if not 0 < column.size <= SMALL_ROWS or column.reach(0) < column.size:
            return None
        encoder = column.encoder_at(0)
        if column.size > SMALL_ROWS_OF_TEXT and (isinstance(encoder, Text) or encoder.dtype.kind == "O"):
            return None
    try:
        batch = tuple(
            labels_of_chunk(Chunk(side.values(0, side.size), side.encoder_at(0))) for side in (true, pred)
        )
    except UnreadableLabel:
        return None
    kinds = {"numbers" if labels.dtype.kind in "iub" else _text_kind(labels) for labels in batch}
    if len(kinds) > 1 or None in kinds:
        return None
    if weights is None:
        return batch
    weights = weights.flatten()
    return (*batch, weights) if float(np.abs(weights).max()) < MAX_BUFFERED_WEIGHT else None


def _text_kind(labels: Array) -> str | None:
    return kind if (kind := kind_of(labels)) in ("text", "bytes") else None


def form_of(batch: LabelBatch) -> Hashable:
    """Batches of one form can be joined."""
    true = batch[0]
    return len(batch), true.dtype, batch[1].dtype, batch[-1].dtype, true.dtype.hasobject and kind_of(true)


def share_of(batch: LabelBatch) -> float:
    """The part of a buffer that it takes."""
    return (len(batch[0]) + BATCH_OVERHEAD) / MAX_BUFFERED_ROWS


def joined_batches(batches: Iterable[LabelBatch]) -> Iterator[tuple[Column, Column, Array | None]]:
    for _, alike in groupby(batches, form_of):
        true, pred, *weights = map(np.concatenate, zip(*alike, strict=True))
        yield as_columns(true, pred, weights[0] if weights else None)
