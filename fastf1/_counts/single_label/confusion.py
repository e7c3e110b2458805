"""Confusion matrices from the table of (true, predicted) pairs."""

from typing import Any

import numpy as np

from ..._engine.records import ClassCounts, ContingencyTable, pair_table
from ..._errors import TooLargeError
from ..._metrics.options import find_classes, take_classes
from ..._types import Array
from ..charts import Confusions

MAX_DENSE_CLASSES = 1 << 15  # 8 GiB


def check_dense_size(n_classes: int) -> None:
    if n_classes > MAX_DENSE_CLASSES:
        raise TooLargeError(
            f"A dense confusion matrix of {n_classes:,} classes takes {8 * n_classes**2 / 2**30:,.0f} GiB; "
            f"the limit is {MAX_DENSE_CLASSES:,} classes. Use Counts().update(y_true, y_pred) with "
            ".confusion_matrix(sparse=True) or .top_confusions(), or pass fewer labels."
        )


def cells_among(record: ClassCounts, chosen: Array | None) -> ContingencyTable:
    """The cells with both sides among the chosen labels, indexed as those. Of repeats, the last wins."""
    table = record.table
    assert table
    if chosen is None:
        return table
    columns = find_classes(record.labels, chosen, "labels")
    place = np.full(len(record.labels) + 1, -1)
    np.maximum.at(place, columns, np.arange(len(chosen)))
    true, pred = (place[codes] for codes in table.codes)
    inside = (true >= 0) & (pred >= 0)
    return pair_table(chosen, true[inside], pred[inside], table.counts[inside], record.weighted)


def dense_matrix(cells: ContingencyTable) -> Array:
    n_classes = len(cells.labels[0])
    check_dense_size(n_classes)
    matrix = np.zeros((n_classes, n_classes), cells.counts.dtype)
    matrix[tuple(cells.codes)] = cells.counts
    return matrix


def most_confused(record: Any, max_classes: int) -> Confusions:
    """The classes of the most frequent mistakes, then those with the most mistakes, in label order."""
    cells = record.cells("A confusion matrix")
    (true, pred), sizes, n_classes = cells.codes, cells.counts, len(record.listed)
    wrong = np.flatnonzero(true != pred)
    wrong = wrong[np.argsort(-sizes[wrong], kind="stable")]
    tp, fp, fn = take_classes(record.classes.counts, find_classes(record.labels, record.listed, "labels"))
    ranked = np.append(np.column_stack([true[wrong], pred[wrong]]), np.argsort(-(fp + fn), kind="stable"))
    shown = np.sort(ranked[np.sort(np.unique(ranked, return_index=True)[1])[:max_classes]])
    matrix = dense_matrix(cells_among(record.classes, record.listed[shown]))
    others = np.maximum((tp + fn)[shown] - matrix.sum(axis=1), 0)
    if len(shown) < n_classes or (record.chosen is not None and others.any()):
        matrix = np.column_stack([matrix, others])
    return Confusions(record.listed[shown], matrix, n_classes)
