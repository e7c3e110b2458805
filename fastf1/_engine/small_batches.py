"""Copies of small batches of single labels, which are buffered and then counted together."""

from collections.abc import Hashable, Iterable, Iterator
from itertools import groupby
from typing import Any

import numpy as np

from .._inputs.arrays import labels_of_chunk, plain_arrays
from .._inputs.column import Column
from .._inputs.containers import as_columns
from .._inputs.encoders import Chunk, Text
from .._inputs.labels import kind_of
from .._inputs.scores import is_readable
from .._kernels import decide
from .._kernels.blocks import UnreadableLabel
from .._types import Array, Data

SMALL_ROWS = 1 << 15
SMALL_ROWS_OF_TEXT = 1 << 11
SMALL_SCORES = 1 << 17
MAX_BUFFERED_ROWS = 1 << 17
BATCH_OVERHEAD = 16  # the memory of its arrays, in rows
# No sum of weights under this overflows.
MAX_BUFFERED_WEIGHT = 1e200

# Flat arrays of their own, which are sure to count without an error: true labels, predictions, maybe weights.
LabelBatch = tuple[Array, ...]


def plain_batch(y_true: Data, y_pred: Data, sample_weight: Data) -> LabelBatch | None:
    """A copy of small arrays or tensors of integers, which need no check. None for anything else."""
    if not (arrays := plain_arrays(y_true, y_pred)):
        return None
    true, pred = arrays
    is_integer = true.dtype.kind in "iub" and pred.dtype.kind in "iub"
    if not (is_integer and 0 < true.size <= SMALL_ROWS and true.shape == pred.shape):
        return None
    if sample_weight is None:
        return true.flatten(), pred.flatten()
    if (
        type(sample_weight) is np.ndarray
        and sample_weight.dtype.kind == "f"
        and sample_weight.shape == true.shape
    ):
        return _with_weights((true.flatten(), pred.flatten()), sample_weight)
    return None


def plain_scored_batch(y_true: Data, y_score: Data, axis: Any, ignore: Array | None) -> LabelBatch | None:
    """The same from a small matrix with a column for each class. None too if there may be a fault."""
    if type(axis) is not int or axis not in (-1, 1) or not (arrays := plain_arrays(y_true, y_score)):
        return None
    labels, scores = arrays
    if scores.ndim != 2 or labels.dtype.kind not in "iu" or not is_readable(scores):
        return None
    n_rows, n_classes = scores.shape
    if not (labels.shape == (n_rows,) and 0 < n_rows <= SMALL_ROWS and n_rows < scores.size <= SMALL_SCORES):
        return None
    pred, has_masked_row = decide.greatest(scores, 0, n_rows)
    if pred is None or has_masked_row:
        return None
    true, are_columns = decide.copy_columns(labels, n_classes)
    if are_columns:
        return true, pred
    strays = labels[true.view(np.uint64) >= n_classes].tolist()
    return (true, pred) if ignore is not None and set(strays).issubset(ignore.tolist()) else None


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
    return batch if weights is None else _with_weights(batch, weights)


def _with_weights(batch: LabelBatch, weights: Array) -> LabelBatch | None:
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


def joined_batches(
    batches: Iterable[LabelBatch], n_forms: int
) -> Iterator[tuple[Column, Column, Array | None]]:
    for alike in (run for _, run in groupby(batches, form_of)) if n_forms > 1 else [batches]:
        true, pred, *weights = map(np.concatenate, zip(*alike, strict=True))
        yield as_columns(true, pred, weights[0] if weights else None)
