"""Reads and checks a batch of true labels of two classes, with one score each."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .._errors import listing
from .._inputs.column import Column
from .._inputs.containers import as_weights, check_finite
from .._inputs.encoders import BOOLEANS, INTEGERS
from .._inputs.labels import NO_LABELS, check_same_kind, is_among, locate
from .._inputs.scores import Scores, as_scores
from .._kernels.floats import BFLOAT16
from .._types import Array, Data
from .encoding import encode
from .pairs import check_sums, count_pairs
from .sorting import as_exact_floats

# The types that scores may come in, by the names under which they are saved.
SCORE_TYPES: dict[str, np.dtype[Any]] = {
    "bfloat16": BFLOAT16,
    **{name: np.dtype(name) for name in ("float16", "float32", "float64")},
}
SHORT_ROWS = 1 << 14  # up to here, choosing a kernel costs more than finding the least and the greatest label
_TYPE_NAMES = {dtype: name for name, dtype in SCORE_TYPES.items()}


class ScoredRows(NamedTuple):
    """Rows of one or two classes that are yet to be counted."""

    labels: Array  # sorted
    is_second: Array  # which rows hold labels[1]
    scores: Array
    weights: Array | None
    score_type: str

    @property
    def n_samples(self) -> int:
        return len(self.scores)

    @property
    def size(self) -> int:
        return len(self.scores)

    @property
    def weighted(self) -> bool:
        return self.weights is not None

    def copy(self) -> ScoredRows:
        weights = None if self.weights is None else self.weights.copy()
        return ScoredRows(self.labels, self.is_second, self.scores.copy(), weights, self.score_type)


def classes_of(column: Column) -> Array:
    if 0 < column.size <= SHORT_ROWS and len(column.chunks) == 1:
        values, encoder = column.chunks[0]
        if encoder in (INTEGERS, BOOLEANS) and values.dtype.kind in "bi":
            low, high = int(values.min()), int(values.max())
            if high - low <= 1:
                return np.array(sorted({low, high}), bool if encoder is BOOLEANS else np.int64)
    return count_pairs(column, column, None, pairs=False).labels


def rows_of_class(column: Column, classes: Array, index: int) -> Array:
    """Which rows hold classes[index]. None do for -1."""
    if index < 0:
        return np.zeros(column.size, bool)
    values, encoder = column.chunks[0]
    if len(column.chunks) == 1 and encoder in (INTEGERS, BOOLEANS):
        return np.equal(np.ravel(values), classes[index].item())  # a NumPy scalar would widen the values
    return np.equal(encode([column])[1][0], index)


def check_not_negative(weights: Array | None) -> None:
    if weights is not None and weights.size and weights.min() < 0:
        position = weights.argmin()
        raise ValueError(
            f"sample_weight is negative at position {position}. Scores need weights of 0 or more."
        )


def check_two_classes(classes: Array, remedy: str = "give a score for each") -> None:
    if len(classes) > 2:
        raise ValueError(
            f"A threshold separates 2 classes, but y_true has {len(classes):,}: {listing(classes)}. For one "
            "class against the rest, make the truth 1 for it and 0 for the others. For every class, "
            f"{remedy}. To drop padding, pass `ignore=`."
        )


def kept_rows(true: Column, ignore: Array | None) -> Array | None:
    if ignore is None or true.size == 0:
        return None
    classes, (codes,) = encode([true])
    check_same_kind(ignore, classes, ("ignore", "the data"))
    return np.take(~is_among(classes, ignore), codes)


def read_rows(true: Column, given: Scores, sample_weight: Data, ignore: Array | None) -> ScoredRows:
    """Takes arrays of any one shape. The score of an ignored row may be anything."""
    shape, numbers = (true.size,) if true.shape[1:] == (1,) else true.shape, given.to_numpy()
    if numbers.shape == (true.size, 1):
        numbers = numbers[:, 0]
    if numbers.shape != shape:
        as_scores(numbers, shape, given.name)  # which says what is wrong
    weights = as_weights(sample_weight, shape)
    classes, kept = classes_of(true) if true.size else NO_LABELS, kept_rows(true, ignore)
    check_finite(numbers if kept is None else np.where(kept.reshape(shape), numbers, 0), given.name)
    labels = classes if ignore is None else classes[~is_among(classes, ignore)]
    check_two_classes(labels)
    second = -1 if len(labels) < 2 else 1 if ignore is None else locate(classes, labels)[1]
    is_second, scores = rows_of_class(true, classes, second), exact_floats(numbers.reshape(-1), given.name)
    weights, score_type = checked_weights(weights), type_name_of(given)
    if kept is not None:
        is_second, scores, weights = is_second[kept], scores[kept], None if weights is None else weights[kept]
    scores = scores.astype(np.float64, copy=False) if score_type == "float64" else scores
    return ScoredRows(labels, is_second, scores, weights, score_type)


def exact_floats(numbers: Array, name: str) -> Array:
    if (floats := as_exact_floats(numbers)) is None:
        raise ValueError(
            f"{name} holds {numbers.dtype} values that float64 may round. Cast them to float64 if that does "
            "no harm."
        )
    return floats if numbers.dtype.kind == "f" else floats.astype(np.float64, copy=False)


def checked_weights(weights: Array | None) -> Array | None:
    """Flat, in float64, and from 0 up."""
    if weights is not None:
        weights = weights.astype(np.float64, copy=False).reshape(-1)
        check_sums(weights, weights)
        check_not_negative(weights)
    return weights


def type_name_of(scores: Scores) -> str:
    return _TYPE_NAMES.get(scores.chunks[0].dtype.newbyteorder("="), "float64")
