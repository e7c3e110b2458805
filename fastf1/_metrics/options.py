"""The options that scores share: checking them, and finding the classes that they name."""

import math
import numbers
from collections.abc import Collection
from typing import Any

import numpy as np

from .._errors import brief, invalid_parameter, listing
from .._inputs.containers import as_labels
from .._inputs.labels import check_distinct, check_same_kind, kind_of, locate
from .._types import Array, Data
from .formulas import Ratio

PADDING = -100  # what PyTorch's losses and Transformers' collators mark padding with


def check_choice(name: str, value: Any, choices: Collection[str | None]) -> None:
    if not (value is None or isinstance(value, str)) or value not in choices:
        raise invalid_parameter(name, value, "one of " + ", ".join(map(repr, choices)))


def check_flag(name: str, value: Any) -> None:
    if not isinstance(value, bool | np.bool_):
        raise invalid_parameter(name, value, "True or False")


def check_positive(name: str, value: Any) -> None:
    if not isinstance(value, numbers.Real) or not 0 < float(value) < math.inf:
        raise invalid_parameter(name, value, "a finite number above 0")


def check_count(name: str, value: Any, minimum: int) -> None:
    if not isinstance(value, numbers.Integral) or int(value) < minimum:
        raise invalid_parameter(name, value, f"a whole number from {minimum} up")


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


def distinct_labels(labels: Data, name: str) -> Array:
    array = as_labels(labels, name)
    if len(array) == 0:
        raise ValueError(f"{name} is empty. Name at least one label, or pass None.")
    check_distinct(array, name)
    return array


def chosen_labels(labels: Data) -> Array | None:
    return None if labels is None else distinct_labels(labels, "labels")


def ignored_labels(ignore: Data) -> Array | None:
    """The `ignore` option, which is one label or several."""
    if np.isscalar(ignore):
        ignore = [ignore]
    elif isinstance(ignore, set | frozenset):
        ignore = list(ignore)
    elif getattr(ignore, "ndim", None) == 0:
        ignore = ignore.reshape(1)
    return None if ignore is None or len(ignore) == 0 else distinct_labels(ignore, "ignore")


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


def check_default_positive(labels: Array) -> None:
    """Only for these pairs of sorted labels does everyone take 1 to be the class that scores stand for."""
    if len(labels) == 2 and labels.tolist() not in ([0, 1], [-1, 1]):
        padding = f" If {PADDING} marks padding, pass `ignore={PADDING}`." * (labels.tolist()[0] == PADDING)
        raise ValueError(
            f"The labels are {listing(labels)}, and the scores could be those of either. Name the class that "
            f"high scores stand for, as in `pos_label={brief(labels[1])}`.{padding}"
        )


def has_padding(labels: Array) -> bool:
    """Whether sorted labels start with a -100 that stands alone below -1."""
    return len(labels) > 0 and labels.dtype.kind == "i" and labels[0] == PADDING and all(labels[1:2] >= -1)


def check_no_padding(labels: Array, support: Array, *named: Array | None) -> None:
    """Refuses a true label of -100 that stands alone below -1, unless one of the `named` lists has it."""
    if not has_padding(labels):
        return
    is_named = (kind_of(given) == "numbers" and PADDING in given for given in named if given is not None)
    if support[0] and not any(is_named):
        raise ValueError(
            f"Some true labels are {PADDING}, which usually marks padding. To drop those rows, count with "
            f"`ignore={PADDING}`. If it is a class, count with `labels=` and name every class."
        )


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
