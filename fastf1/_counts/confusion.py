"""Confusion matrices from the cells of a tally."""

import numpy as np

from .._engine.tally import Cells, Tally
from .._errors import TooLargeError
from .._metrics.options import find_classes
from .._types import Array

MOST_DENSE_CLASSES = 1 << 15  # 8 GiB


def check_dense_size(n_classes: int) -> None:
    if n_classes > MOST_DENSE_CLASSES:
        raise TooLargeError(
            f"A dense confusion matrix of {n_classes:,} classes takes {8 * n_classes**2 / 2**30:,.0f} GiB; "
            f"the limit is {MOST_DENSE_CLASSES:,} classes. Use Counts().update(y_true, y_pred) with "
            ".confusion_matrix(sparse=True) or .top_confusions(), or pass fewer labels."
        )


def cells_among(tally: Tally, chosen: Array | None) -> Cells:
    """The cells with both sides among the chosen labels, indexed as those. Of repeats, the last wins."""
    assert tally.cells
    if chosen is None:
        return tally.cells
    columns = find_classes(tally.labels, chosen, "labels")
    place = np.full(len(tally.labels) + 1, -1)
    np.maximum.at(place, columns, np.arange(len(chosen)))
    true, pred = place[tally.cells.true], place[tally.cells.pred]
    inside = (true >= 0) & (pred >= 0)
    return Cells(true[inside], pred[inside], tally.cells.counts[inside])


def dense_matrix(cells: Cells, n_classes: int) -> Array:
    check_dense_size(n_classes)
    matrix = np.zeros((n_classes, n_classes), cells.counts.dtype)
    matrix[cells.true, cells.pred] = cells.counts
    return matrix
