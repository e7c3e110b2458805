"""Reads y_true and y_pred as scikit-learn does: their shapes tell one label a sample from several."""

from __future__ import annotations

import numbers
from typing import Any, NamedTuple

import numpy as np

from .._engine.multilabel import count_indicators
from .._engine.pairs import count_pairs
from .._engine.records import ClassCounts, ContingencyTable, table_of_numbers
from .._errors import invalid_parameter, listing, warn
from .._inputs.column import Column
from .._inputs.containers import (
    as_array,
    as_column,
    as_labels,
    as_weights,
    check_is_container,
    check_same_shape,
    is_instance,
    is_sparse,
)
from .._inputs.indicators import Indicators, as_indicators, select_columns
from .._inputs.labels import is_missing, objects
from .._types import Array, Data


def warn_like_sklearn(message: str, category: type[Warning] = UserWarning) -> None:
    """Filters such as module="sklearn" that silence scikit-learn's warning silence this one too."""
    warn(message, category, module="sklearn.metrics._classification")


def check_pos_label(pos_label: Any) -> None:
    # int comes first, as the test for an abstract class is slow beside a call on a few rows.
    if not isinstance(pos_label, (int, str, bytes, np.generic, type(None), numbers.Real)):
        raise invalid_parameter("pos_label", pos_label, "a number, a bool, a string or None")


def check_not_all_zero(counts: Array, weights: Array | None) -> None:
    if weights is not None and not counts.any() and not weights.any():
        raise ValueError("sample_weight is zero everywhere. At least one weight must not be.")


def check_total(total: Any) -> None:
    if total == 0:
        raise ZeroDivisionError(
            "sample_weight adds up to zero, so there is no mean. Check its negative values."
        )


class Labels(NamedTuple):
    """One label a sample."""

    true: Column
    pred: Column
    weights: Array | None

    def counted(self, pairs: bool = False) -> ClassCounts:
        record = count_pairs(self.true, self.pred, self.weights, pairs)
        check_not_all_zero(record.counts, self.weights)
        return record

    def class_counts(self) -> tuple[Array, Array]:
        """The labels and their counts, which are floats under weights or where no prediction is right."""
        labels, counts, *_ = self.counted()
        if self.weights is not None or not np.count_nonzero(counts[0]):
            counts = counts.astype(np.float64, copy=False)
        return labels, counts


class Matrices(NamedTuple):
    """Several labels a sample."""

    true: Indicators
    pred: Indicators
    weights: Array | None

    def counted(self, by_sample: bool = False, each_sample: Array | None = None) -> ClassCounts:
        record = count_indicators(self.true, self.pred, self.weights, by_sample, each_sample)
        check_not_all_zero(record.counts, self.weights)
        return record

    def samples(self, record: ClassCounts | None = None) -> ContingencyTable:
        """The outcomes. To scikit-learn, a sample of weight 0 has no labels, and so no defined score."""
        samples = (record and record.table) or self.counted(by_sample=True).table
        assert samples
        if self.weights is None or self.weights.all():
            return samples
        weighed = self._replace(weights=self.weights != 0).counted(by_sample=True).table
        assert weighed
        rows = np.append(weighed.counts.astype(np.int64), np.count_nonzero(self.weights == 0))
        return table_of_numbers(
            list(np.pad(samples.values(), [(0, 0), (0, 1)])), rows, np.append(samples.counts, 0)
        )

    def columns(self, labels: Data) -> Array | None:
        if labels is None:
            return None
        columns, width = as_labels(labels, "labels"), self.true.shape[1]
        if columns.dtype.kind != "i" or np.any((columns < 0) | (columns >= width)):
            raise ValueError(
                f"labels holds {listing(columns)}. For multilabel input it lists columns: 0 to {width - 1}."
            )
        return columns

    def only(self, labels: Data) -> Matrices:
        columns = self.columns(labels)
        if columns is None:
            return self
        if len(columns) == 0:
            raise ValueError("labels is empty, so the samples have nothing to be scored on.")
        self.counted()  # the columns that are left out must be valid too
        true, pred = (
            select_columns(self.true, columns, "y_true"),
            select_columns(self.pred, columns, "y_pred"),
        )
        return Matrices(true, pred, self.weights)


def read_target(data: Data, name: str) -> Column | Indicators:
    if type(data) is np.ndarray and data.ndim == 1:
        return as_column(data, name)
    if is_sparse(data):
        if data.ndim != 2 or data.shape[1] < 2:
            raise TypeError(
                f"{name} is sparse with shape {data.shape}. Pass one label a sample as a dense array."
            )
        return as_indicators(data, name)
    if isinstance(data, np.matrix):
        raise TypeError(f"{name} is an np.matrix. Pass np.asarray({name}).")
    if isinstance(data, list | tuple):
        data = _numbers_as_text(as_array(data, name))
    elif is_instance(data, "polars", "Series") and is_instance(data.dtype, "polars", "Array"):
        data = data.to_numpy()
    shape: Any = getattr(data, "shape", None)
    if shape is None or len(shape) < 2 or shape[1:] == (1,):
        column = as_column(data, name)
        if column.shape == ():
            raise TypeError(f"{name} is a single value. Pass an array with one label a sample.")
        if column.shape[1:] in ((), (1,)):
            return column
        shape = column.shape
    if len(shape) > 2 or shape[1] == 0:
        raise ValueError(
            f"{name} has shape {tuple(shape)}. Flatten it, or use Counts, which takes any shape."
        )
    return as_indicators(data, name)


def _numbers_as_text(array: Array) -> Array:
    """In a plain list of strings, scikit-learn reads a number as its text."""
    if array.dtype.kind != "O" or array.ndim != 1:
        return array
    items = array.tolist()
    types = set(map(type, items))
    if len(types) < 2 or not any(issubclass(kind, str) for kind in types):
        return array
    return objects(
        [str(i) if isinstance(i, int | float | np.number) and not is_missing(i) else i for i in items]
    )


def read_targets(
    y_true: Data, y_pred: Data, sample_weight: Data, names: tuple[str, str] = ("y_true", "y_pred")
) -> Labels | Matrices:
    true, pred = read_target(y_true, names[0]), read_target(y_pred, names[1])
    n_samples = true.shape[0]
    if true.shape != pred.shape:
        check_same_shape(names[0], (n_samples,), names[1], pred.shape[:1])
        if not (isinstance(true, Column) and isinstance(pred, Column)):
            raise ValueError(
                f"{names[0]} has shape {true.shape} and {names[1]} has shape {pred.shape}. Pass one label a "
                "sample in both (the argmax of scores or one-hot rows), or 0/1 matrices of one shape."
            )
    if n_samples == 0:
        raise ValueError(f"{names[0]} and {names[1]} are empty. Pass at least one sample.")
    weights = None if sample_weight is None else as_weights(sample_weight, (n_samples,))
    kind: Any = Labels if isinstance(true, Column) else Matrices
    return kind(true, pred, weights)


def read_labels(
    function: str,
    y_true: Data,
    y_pred: Data,
    sample_weight: Data,
    names: tuple[str, str] = ("y_true", "y_pred"),
) -> Labels:
    """The same for a function that takes one label a sample."""
    check_is_container(y_true, names[0])
    check_is_container(y_pred, names[1])
    targets = read_targets(y_true, y_pred, sample_weight, names)
    if isinstance(targets, Matrices):
        raise ValueError(
            f"{function} takes one label a sample, but {names[0]} has shape {targets.true.shape}. Take the "
            "argmax of one-hot rows, or use multilabel_confusion_matrix and f1_score for multilabel data."
        )
    return targets
