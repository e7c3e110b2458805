"""Matches the classes of y_true to the columns of a matrix of scores."""

import numpy as np

from .._engine.encoding import encode
from .._engine.scored_rows import rows_of_class
from .._errors import LabelError, listing
from .._inputs.column import Column
from .._inputs.containers import as_labels
from .._inputs.encoders import BOOLEANS, INTEGERS, is_packed
from .._inputs.labels import check_same_kind, locate
from .._metrics.options import column_of_label
from .._types import Array, Data, Label


def sorted_classes(labels: Data) -> Array:
    classes = as_labels(labels, "labels")
    if not np.all(classes[1:] > classes[:-1]):
        raise ValueError(f"labels is {listing(classes)}. Sort it and the columns, and name each class once.")
    return classes


def class_columns(true: Column, present: Array, classes: Array) -> Array:
    """The column of each sample's class, with no copy where the labels are the columns.

    `present` is the sorted classes of the samples, and `classes` those of the columns.
    """
    check_same_kind(classes, present, ("labels", "y_true"))
    columns = locate(classes, present)
    if columns.min() < 0:
        raise LabelError(
            f"y_true holds {listing(present[columns < 0])}, which labels lacks. Name the class of every "
            "column."
        )
    if (values := plain_numbers(true)) is not None and np.array_equal(columns, present):
        return values
    if len(classes) == 2:
        return rows_of_class(true, present, column_of_label(columns, 1))
    _, (codes,) = encode([true])
    return codes if len(present) == len(classes) else columns.astype(np.int32).take(codes)


def positive_rows(true: Column, classes: Array, index: int) -> Array:
    """1 where a sample holds classes[index], and else 0, with no copy where the labels are just that."""
    values = plain_numbers(true)
    if values is not None and np.array_equal(classes, np.arange(len(classes)) == index):
        return values
    return rows_of_class(true, classes, index)


def plain_numbers(true: Column) -> Array | None:
    (values, encoder), *others = true.chunks
    is_plain = encoder in (INTEGERS, BOOLEANS) and not others and values.ndim == 1 and is_packed(values)
    return values if is_plain else None


def has_default_positive(classes: Array) -> bool:
    return any(set(classes.tolist()) <= {negative, 1} for negative in (0, -1))


def positive_index(classes: Array, pos_label: Label) -> int:
    """The place of pos_label among the classes, or -1. Only 0 and 1, or -1 and 1, may go without one."""
    if pos_label is None and not has_default_positive(classes):
        raise LabelError(f"y_true holds {listing(classes)}, not 0 and 1. Pass the positive one as pos_label.")
    return column_of_label(classes, 1 if pos_label is None else pos_label)
