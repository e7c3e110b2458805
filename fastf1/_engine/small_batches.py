"""Small batches wait as copies and are counted together, as setting up a count costs more than they hold."""

import sys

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
MOST_WAITING_ROWS = 1 << 17
BATCH_OVERHEAD = 16  # the memory of its arrays, in rows
# No sum of weights under this overflows.
MOST_WEIGHT = 1e200

# Flat arrays of their own, which are sure to count without an error: true labels, predictions, maybe weights.
Batch = tuple[Array, ...]


def plain_batch(y_true: Data, y_pred: Data) -> Batch | None:
    """A copy of small arrays or tensors of integers, which need no check. None for anything else."""
    if not type(y_true) is type(y_pred) is np.ndarray:
        if not type(y_true) is type(y_pred) is getattr(sys.modules.get("torch"), "Tensor", None):
            return None
        try:
            y_true, y_pred = y_true.numpy(), y_pred.numpy()
        except (TypeError, RuntimeError):  # the usual way reads it, or says why it cannot
            return None
    is_whole = y_true.dtype.kind in "iub" and y_pred.dtype.kind in "iub"
    if is_whole and 0 < y_true.size <= SMALL_ROWS and y_true.shape == y_pred.shape:
        return y_true.flatten(), y_pred.flatten()
    return None


def checked_batch(true: Column, pred: Column, weights: Array | None) -> Batch | None:
    """A copy of small columns of numbers or text. None for others, or if counting might find a fault."""
    for column in (true, pred):
        if not 0 < column.size <= SMALL_ROWS or column.reach(0) < column.size:
            return None
        encoder = column.encoder_at(0)
        if column.size > SMALL_ROWS_OF_TEXT and (isinstance(encoder, Text) or encoder.dtype.kind == "O"):
            return None
    try:
        batch = tuple(
            labels_of_chunk(Chunk(own.values(0, own.size), own.encoder_at(0))) for own in (true, pred)
        )
    except UnreadableLabel:
        return None
    kinds = {"numbers" if labels.dtype.kind in "iub" else _text_kind(labels) for labels in batch}
    if len(kinds) > 1 or None in kinds:
        return None
    if weights is None:
        return batch
    weights = weights.flatten()
    return (*batch, weights) if float(np.abs(weights).max()) < MOST_WEIGHT else None


def _text_kind(labels: Array) -> str | None:
    return kind if (kind := kind_of(labels)) in ("text", "bytes") else None


class Backlog:
    """Batches of the same types. They wait on `after`, which the owner knows them by."""

    __slots__ = ("after", "batches", "form", "rows")

    def __init__(self, after: object, first: Batch) -> None:
        self.after, self.form = after, _form(first)
        self.batches, self.rows = [first], len(first[0])

    def append(self, batch: Batch) -> bool:
        """Takes the batch, unless there is no room or its types differ."""
        if self.rows >= MOST_WAITING_ROWS or _form(batch) != self.form:
            return False
        self.rows += len(batch[0]) + BATCH_OVERHEAD
        self.batches.append(batch)
        return True

    def columns(self) -> tuple[Column, Column, Array | None]:
        true, pred, *weights = map(np.concatenate, zip(*self.batches, strict=True))
        return as_columns(true, pred, weights[0] if weights else None)


def _form(batch: Batch) -> tuple[object, ...]:
    true = batch[0]
    return len(batch), true.dtype, batch[1].dtype, batch[-1].dtype, true.dtype.hasobject and kind_of(true)
