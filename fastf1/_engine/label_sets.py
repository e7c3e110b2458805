"""Turns lists of labels, and the greatest of each row's scores, into the integer sets that kernels read."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .._errors import LabelError, brief
from .._inputs.column import Column
from .._inputs.containers import check_same_shape, is_sparse
from .._inputs.encoders import INTEGERS
from .._inputs.indicators import Indicators, Sets, SparseScores, as_indicators
from .._inputs.label_lists import LabelLists, as_label_lists, check_layout
from .._inputs.labels import NO_LABELS, check_same_kind, concatenate, kind_of, locate
from .._inputs.scores import Scores, readable
from .._kernels.ranking import rank_dense, rank_sparse
from .._kernels.ranks import Ties
from .._types import Array, Data
from .encoding import encode

# Integers serve as column numbers while there are at most so many columns an entry.
MAX_COLUMNS_PER_ENTRY = 4
# The most ranked columns that are held for a block of dense scores.
BLOCK_RANKS = 1 << 15


def as_sets(
    sides: Sequence[LabelLists], padding: Array | None = None, *, as_columns: bool
) -> tuple[Array | None, list[Sets]]:
    """The sorted labels and each side's indices of them, or None where integers stand for themselves.

    Only `as_columns` makes sure that these lie from 0 to the width.
    """
    columns, padding = [side.labels for side in sides], NO_LABELS if padding is None else padding
    integers = [array for column in columns if (array := _integers(column)) is not None]
    if len(integers) == len(columns):
        sets = [Sets(side.bounds, array, 0) for side, array in zip(sides, integers, strict=True)]
        if len(padding):
            check_same_kind(
                padding, integers[0] if len(integers[0]) else integers[-1], ("padding", "the data")
            )
            sets = _without(padding.item(), sets, columns)
        if not as_columns:
            return None, sets
        # As an unsigned number, a negative label is too large.
        width = 1 + max(int(side.indices.view(f"u{side.indices.itemsize}").max(initial=0)) for side in sets)
        if width <= min(MAX_COLUMNS_PER_ENTRY * sum(len(side.indices) for side in sets), 2**31):
            return None, [side._replace(width=width) for side in sets]
    labels, codes = encode(columns)
    sets = [Sets(side.bounds, array, max(len(labels), 1)) for side, array in zip(sides, codes, strict=True)]
    if len(padding):
        check_same_kind(padding, labels, ("padding", "the data"))
        sets = _without(locate(labels, padding).item(), sets, columns)
    return labels, sets


def _integers(column: Column) -> Array | None:
    """All its labels as int32 or int64, if they are stored as integers."""
    if any(encoder is not INTEGERS or values.dtype.kind == "f" for values, encoder in column.chunks):
        return None
    arrays = [values.reshape(-1) for values, _ in column.chunks] or [np.empty(0, np.int32)]
    joined = arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
    return np.require(joined, np.int32 if np.can_cast(joined.dtype, np.int32) else np.int64, ["C", "A"])


def _without(index: int, sides: Sequence[Sets], columns: Sequence[Column]) -> list[Sets]:
    for side, column in zip(sides, columns, strict=True):
        side.check_bounds(column.name)
    return [side if (keep := side.indices != index).all() else side.keeping(keep) for side in sides]


def true_columns(
    y_true: Data, shape: tuple[int, ...], classes: Array | None, padding: Array | None
) -> tuple[Indicators, Array | None]:
    """The true labels in any form, as the columns of a matrix of scores, and the label of each column.

    Those that `classes` lacks get columns past its width.
    """
    if len(shape) != 2 or shape[1] == 0:
        raise ValueError(f"y_score has shape {shape}. Pass a matrix of samples by labels.")
    rows, width = shape
    if classes is not None and len(classes) != width:
        raise ValueError(f"classes names {len(classes):,} labels, and y_score has {width:,} columns.")
    may_be_matrix = width > 1 and padding is None
    if (
        is_sparse(y_true)
        or isinstance(y_true, Sets)
        or (may_be_matrix and getattr(y_true, "shape", ())[1:] == (width,))
    ):
        matrix = as_indicators(y_true, "y_true")
        check_same_shape("y_true", matrix.shape, "y_score", shape)
        if isinstance(matrix, Sets):
            matrix.check("y_true")
        return matrix, classes
    lists = as_label_lists(y_true, "y_true", single=True)
    check_same_shape("y_true", (lists.n_rows,), "y_score", (rows,))
    labels, (sets,) = as_sets([lists], padding, as_columns=classes is not None)
    if len(sets.indices) == 0:
        return sets, classes
    if may_be_matrix and (labels is None or kind_of(labels) == "numbers") and lists.common_length() == width:
        return (sets.indices if labels is None else labels[sets.indices]).reshape(rows, width), classes
    if classes is None:
        columns = _as_column_numbers(sets.indices if labels is None else labels[sets.indices], width)
    else:
        labels, order = np.arange(sets.width) if labels is None else labels, np.argsort(classes)
        check_same_kind(classes, labels, ("classes", "y_true"))
        places = locate(classes[order], labels)
        is_other = (places < 0) & (np.bincount(sets.indices, minlength=len(labels)) > 0)
        columns = np.where(is_other, width + np.cumsum(is_other) - 1, order[places])[sets.indices]
        classes = concatenate([classes, labels[is_other]])
    check_layout({"y_true": lists}, padding, f"A 0/1 matrix needs the {width:,} columns of y_score.")
    return sets._replace(indices=columns), classes


def _as_column_numbers(labels: Array, width: int) -> Array:
    are_numbers = kind_of(labels) == "numbers"
    if are_numbers and labels.min() >= 0 and labels.max() < width:
        return labels if labels.dtype == np.int32 else labels.astype(np.int64, copy=False)
    strange = labels[(labels < 0) | (labels >= width)][0] if are_numbers else labels[0]
    advice = "Pass `classes=` with the label of each column."
    if are_numbers and strange < 0:
        advice = (
            f"If it fills short rows, pass `padding={strange}`. If it marks rows to leave out, drop them."
        )
    raise LabelError(
        f"y_true holds {brief(strange)}, but the columns of y_score are the labels 0 to {width - 1}. {advice}"
    )


class RankedBlock(NamedTuple):
    first_row: int
    rankings: Sets
    ties: Ties | None  # where some row has them, and they are asked for


def rank_blocks(
    scores: Scores | SparseScores, start: int, stop: int, k: int, with_ties: bool = False
) -> Iterator[RankedBlock]:
    """The columns of the k greatest scores of each row, best first, and the first of equals."""
    entries: tuple[Array, ...] = ()
    if isinstance(scores, SparseScores):
        bounds, indices, _ = scores.entries.between(start, stop)
        used = slice(bounds[0], bounds[-1])
        entries = bounds - bounds[0], indices[used]
        blocks = iter([(start, readable(scores.values.chunks[0][used]))])
    else:
        blocks = scores.blocks(start, stop, max(BLOCK_RANKS // min(k, scores.shape[1]), 1))
    for first_row, values in blocks:
        tied = np.empty(stop - start if entries else len(values), np.uint8)
        if entries:
            ranked = rank_sparse(entries[0], entries[1], values, min(k, scores.shape[1]), tied)
        else:
            ranked = rank_dense(values, k, tied)
        if ranked is None:
            scores.explain_nan()
        ties = Ties(tied, values, *entries) if with_ties and tied.any() else None
        yield RankedBlock(first_row, Sets(*ranked, scores.shape[1]), ties)
