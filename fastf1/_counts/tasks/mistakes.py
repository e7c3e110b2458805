"""Which rows of a batch a model gets wrong."""

from __future__ import annotations

from typing import NamedTuple

from ..._types import Array, Data


class Mistakes(NamedTuple):
    """Each field has a value for every row of the batch."""

    is_wrong: Array  # false for a row that is not counted
    true: Data  # PyArrow's columns, as they are to be shown
    pred: Data
    severity: Array | None = None  # such as the model's confidence; the greatest are listed first
    score: Array | None = None  # of a predicted class
