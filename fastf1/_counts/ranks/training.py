"""Inverse propensities from a table of training labels."""

from collections.abc import Callable
from typing import Any

from ..._tables.request import Request
from .propensity import inverse_propensity

# The options that say how the true labels are written, which holds for the training labels too.
LAYOUT = ("header", "exact_labels", "label_columns", "label_separator", "padding", "long")


def with_propensity(request: Request, count: Callable[..., Any]) -> Request:
    """The table is counted against itself, which gives the support of each label in any layout."""
    train, layout = request.train_labels, {name: getattr(request, name) for name in LAYOUT}
    on = request.on if request.long else None
    try:
        counts = count(
            train,
            train,
            true=request.true,
            pred=request.true,
            on=on,
            multilabel=True,
            keep_samples=False,
            **layout,
        )
    except ValueError as error:
        raise ValueError(f"`train_labels=` must be laid out as the true labels are. {error}") from error
    gains = inverse_propensity(counts, request.propensity_a, request.propensity_b)
    return request.replace(inverse_propensity=gains, train_labels=None)
