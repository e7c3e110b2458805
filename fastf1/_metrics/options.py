"""The options that scores share: checking them, and finding the classes that they name."""

import math
import numbers
from collections.abc import Collection
from typing import Any

import numpy as np

from .._errors import brief, invalid_parameter, listing
from .._inputs.labels import check_same_kind, locate
from .._types import Array
from .formulas import Ratio


def check_choice(name: str, value: Any, choices: Collection[str | None]) -> None:
    if not (value is None or isinstance(value, str)) or value not in choices:
        raise invalid_parameter(name, value, "one of " + ", ".join(map(repr, choices)))


def check_flag(name: str, value: Any) -> None:
    if not isinstance(value, bool | np.bool_):
        raise invalid_parameter(name, value, "True or False")


def check_count(name: str, value: Any, least: int) -> None:
    if not isinstance(value, numbers.Integral) or int(value) < least:
        raise invalid_parameter(name, value, f"a whole number from {least} up")


def check_beta(beta: Any) -> None:
    if not (isinstance(beta, numbers.Real) and beta >= 0):  # type: ignore[operator]
        raise invalid_parameter("beta", beta, "a number from 0 (precision) through 1 (F1) to inf (recall)")


def fill_value(zero_division: Any) -> float:
    """What an undefined score becomes."""
    if isinstance(zero_division, str) and zero_division == "warn":
        return 0.0
    if isinstance(zero_division, numbers.Real) and (
        zero_division in (0, 1) or zero_division != zero_division
    ):
        return float(zero_division)
    raise invalid_parameter("zero_division", zero_division, "'warn', 0, 1 or nan")


def undefined_message(ratio: Ratio, size: int, by_sample: bool = False) -> str:
    """Users' warning filters match on "<Metric> is ill-defined"."""
    thing, lacking = ("sample", "labels") if by_sample else ("label", "samples")
    where = "as there are" if size == 1 else f"for each {thing} that has"
    return (
        f"{ratio.title} is ill-defined {where} no {ratio.undefined_without} {lacking}, and counts as 0.0. "
        "Pass zero_division to choose the value and silence this warning."
    )


def find_classes(labels: Array, wanted: Array, name: str) -> Array:
    """The column of each wanted label, or -1 for one that never occurs."""
    check_same_kind(wanted, labels, (name, "the data"))
    return locate(labels, wanted)


def column_of_label(labels: Array, wanted: Any) -> int:
    """The column of the label that equals a value of any type, or -1."""
    values = labels if labels.dtype.kind in "mM" else labels.tolist()
    return next((column for column, label in enumerate(values) if label == wanted), -1)


def positive_class(labels: Array, pos_label: Any) -> Array:
    """The one column that average="binary" scores."""
    if len(labels) > 2:
        raise ValueError(
            f"average='binary' needs at most 2 classes, but there are {len(labels):,}: {listing(labels)}. "
            "Pass average='macro', 'weighted', 'micro' or None."
        )
    column = column_of_label(labels, pos_label)
    if column < 0 and len(labels) == 2:
        raise ValueError(f"pos_label={brief(pos_label)} is not a class. Pass one of {listing(labels)}.")
    if pos_label is None:
        raise invalid_parameter("pos_label", None, "the positive class when average='binary'")
    return np.array([column])


def take_classes(counts: Array, columns: Array | None) -> Array:
    """The counts of some classes; zero for column -1. None takes all."""
    if columns is None:
        return counts
    if counts.shape[-1] == 0:
        return np.zeros((*counts.shape[:-1], len(columns)), counts.dtype)
    taken = counts.take(columns, axis=-1)
    taken[..., columns < 0] = 0
    return taken


def class_weights(average: Any) -> Array:
    """The values of a mapping of label to importance."""
    weights = list(average.values())
    if not all(isinstance(w, numbers.Real) and 0 <= float(w) < math.inf for w in weights) or not any(weights):
        raise invalid_parameter(
            "average", average, "class weights that are finite, not negative and not all 0"
        )
    return np.array(weights, np.float64)
