"""Confusion matrices from the table of (true, predicted) pairs."""

import numpy as np

from ..._engine.records import ClassCounts, ContingencyTable, pair_table
from ..._errors import TooLargeError
from ..._metrics.options import find_classes
from ..._types import Array

MOST_DENSE_CLASSES = 1 << 15  # 8 GiB


def check_dense_size(n_classes: int) -> None:
    if n_classes > MOST_DENSE_CLASSES:
        raise TooLargeError(
            f"A dense confusion matrix of {n_classes:,} classes takes {8 * n_classes**2 / 2**30:,.0f} GiB; "
            f"the limit is {MOST_DENSE_CLASSES:,} classes. Use Counts().update(y_true, y_pred) with "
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
    return pair_table(chosen, true[inside], pred[inside], table.amounts[inside], record.weighted)


def dense_matrix(cells: ContingencyTable) -> Array:
    n_classes = len(cells.labels[0])
    check_dense_size(n_classes)
    matrix = np.zeros((n_classes, n_classes), cells.amounts.dtype)
    matrix[tuple(cells.codes)] = cells.amounts
    return matrix
