"""Inverse propensities: what a hit on each label is worth, where rare labels go unreported more often."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np

from ..._engine.label_sets import as_sets
from ..._engine.multilabel import count_sets, counts_of_columns
from ..._errors import LabelError, brief, invalid_parameter
from ..._inputs.alignment import column_names
from ..._inputs.containers import as_labels, as_numbers, is_instance, is_sparse
from ..._inputs.indicators import Sets, as_indicators, sets_of_dense
from ..._inputs.label_lists import as_label_lists, as_padding, check_layout
from ..._inputs.labels import check_distinct, check_same_kind, locate
from ..._inputs.predictions import names_as_labels
from ..._metrics.options import check_positive
from ..._pickling import PickledByName
from ..._types import Array, Data, Label
from ..classwise import ClasswiseCounts
from ..fileformat import Fields, encode, ensure, labels_field, numbers_field

# Integers are looked up by position while that takes at most so many places a label, or a small table.
MAX_PLACES_PER_LABEL = 16


class InversePropensity(PickledByName):
    """What a hit on each label is worth in "psp@k" and "psndcg@k". `inverse_propensity` makes one.

    Index it by a label. Where the labels are integers from 0, `numpy.asarray` gives that of label j at j.

    Attributes
    ----------
    labels, values : array
        The labels, sorted, and the inverse propensity of each.
    unseen : float
        That of any other label. With NaN, another true label is an error.

    Examples
    --------
    >>> gains = fastf1.inverse_propensity([["cat"]] * 99 + [["cat", "owl"]])
    >>> round(gains["cat"], 2), round(gains["owl"], 2), round(gains["hen"], 2)
    (1.47, 4.61, 5.77)
    """

    def __init__(self, labels: Array, values: Array, unseen: float = math.nan) -> None:
        self.labels, self.values, self.unseen = labels, values, unseen

    def __getstate__(self) -> dict[str, Any]:
        return {"labels": self.labels, "values": self.values, "unseen": self.unseen}

    def __repr__(self) -> str:
        return f"<InversePropensity of {len(self.labels):,} labels>"

    def __getitem__(self, label: Label) -> float:
        return float(self._of(as_labels([label], "label"))[0])

    __iter__ = None  # it has a value for every label, so Python's iteration by index would never end

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if self._by_position is None:
            raise TypeError("These labels are not integers from 0. Read .labels and .values.")
        return np.array(self._by_position[:-1], dtype)

    @cached_property
    def _by_position(self) -> Array | None:
        """A table whose last place stands for every label outside it."""
        labels = self.labels
        if (
            labels.dtype.kind != "i"
            or labels[0] < 0
            or labels[-1] > MAX_PLACES_PER_LABEL * len(labels) + 2**20
        ):
            return None
        table = np.full(labels[-1] + 2, self.unseen)
        table[labels] = self.values
        return table

    @cached_property
    def _by_label(self) -> dict[Any, float]:
        return dict(zip(self.labels.tolist(), self.values.tolist(), strict=True))

    @cached_property
    def _digest(self) -> str:
        """Tells two sets of propensities apart, whatever machine worked out their last bits."""
        differs = self.values != self.unseen
        values = np.append(self.values[differs], self.unseen).astype(np.float32).astype(np.float64)
        *_, checksum = encode({"labels": self.labels[differs], "values": np.nan_to_num(values, nan=-1)})
        return f"checksum {bytes(checksum).hex()}"

    def _of(self, labels: Array) -> Array:
        check_same_kind(self.labels, labels, ("inverse_propensity", "y_true"))
        if labels.dtype.kind == "i" and (table := self._by_position) is not None:
            unsigned = labels.view(f"u{labels.itemsize}")  # so a negative label is too large
            gains = table.take(np.minimum(unsigned, np.uint64(len(table) - 1)).view(np.int64))
        elif labels.dtype.kind == "O":
            found = map(self._by_label.get, labels.tolist(), repeat(self.unseen))
            gains = np.fromiter(found, np.float64, len(labels))
        else:
            places = locate(self.labels, labels)
            gains = np.where(places < 0, self.unseen, self.values[places])
        if math.isnan(self.unseen) and (is_missing := np.isnan(gains)).any():
            raise LabelError(
                f"inverse_propensity has no value for the true label {brief(labels[is_missing][0])}. Add "
                "one, or make it with fastf1.inverse_propensity, which has one for every label."
            )
        return gains

    def _fields(self) -> Fields:
        unseen = None if math.isnan(self.unseen) else np.array([self.unseen])
        return {"gain_labels": self.labels, "gains": self.values, "unseen_gain": unseen}

    @classmethod
    def _from_fields(cls, fields: Fields) -> InversePropensity:
        labels = labels_field(fields, "gain_labels")
        values = numbers_field(fields, "gains", labels.shape, False).astype(np.float64)
        unseen = numbers_field(fields, "unseen_gain", (1,), False)[0] if "unseen_gain" in fields else math.nan
        ensure(len(labels) and values.min() >= 0 and not unseen < 0, "gains is out of range")
        return cls(labels, values, float(unseen))


def _sorted(labels: Array, values: Array, unseen: float = math.nan) -> InversePropensity:
    if not np.all(labels[1:] > labels[:-1]):
        check_distinct(labels, "inverse_propensity")
        order = labels.argsort()
        labels, values = labels[order], values[order]
    return InversePropensity(labels, values, unseen)


def as_propensity(given: Data) -> InversePropensity | None:
    """Also takes the user's own values: a dict or a pandas Series by label, or an array by position."""
    if given is None or isinstance(given, InversePropensity):
        return given
    name, labels = "inverse_propensity", None
    if isinstance(given, Mapping) or is_instance(given, "pandas", "Series"):
        labels = as_labels(list(given.keys()), name)
        given = list(given.values()) if isinstance(given, Mapping) else given
    values = as_numbers(given, name).astype(np.float64)
    if values.ndim != 1 or len(values) == 0 or not 0 <= values.min() <= values.max() < math.inf:
        raise invalid_parameter(name, given, "a finite number of 0 or more for each label")
    return _sorted(np.arange(len(values)) if labels is None else labels, values)


def inverse_propensity(
    train_labels: Data, a: float = 0.55, b: float = 1.5, *, padding: Label | None = None
) -> InversePropensity:
    """The inverse propensity of each label, for "psp@k" and "psndcg@k", as in Jain et al. (2016).

    A label that n of the N training samples have gets 1 + (ln N - 1) ((b + 1) / (n + b)) ** a. That also
    holds for a label that none has.

    Parameters
    ----------
    train_labels : lists, list column, 0/1 matrix, one label a sample, or counts
        The true labels of the training set. Of counts, such as those of `count(..., multilabel=True)`, it
        takes the support.
    a, b : float, default 0.55 and 1.5
        Papers use 0.5 and 0.4 for Wikipedia's data sets, 0.6 and 2.6 for Amazon's, and these for the rest.
    padding : label, optional
        As for `RankCounts.update`.

    Returns
    -------
    InversePropensity

    Examples
    --------
    >>> gains = fastf1.inverse_propensity([["cat"]] * 99 + [["cat", "owl"]])
    >>> counts = fastf1.RankCounts(k=1, inverse_propensity=gains).update([["cat", "owl"]], [["cat"]])
    >>> counts.score("precision@1"), round(counts.score("psp@1"), 2)
    (1.0, 0.32)
    """
    check_positive("a", a)
    check_positive("b", b)
    labels, support, n_samples = _label_frequencies(train_labels, padding)
    if n_samples < 3 or not support.any():
        raise ValueError(
            f"train_labels has {support.sum():,} labels in {n_samples:,} samples. Propensities need at least "
            "3 samples and a label."
        )
    values = 1 + (math.log(n_samples) - 1) * ((b + 1) / (np.append(support, 0) + b)) ** a
    return _sorted(labels, values[:-1], float(values[-1]))


def _label_frequencies(data: Data, padding: Label | None) -> tuple[Array, Array, int]:
    """The labels, how many samples have each, and the number of samples."""
    if isinstance(data, ClasswiseCounts):
        if data._record().weighted:
            raise ValueError(
                "Propensities go by numbers of samples. Count the training labels without weights."
            )
        return data.labels, data.support, data.n_samples
    lists, marker = as_label_lists(data, "train_labels", single=True), as_padding(padding)
    is_matrix = is_sparse(data) or (
        padding is None and len(getattr(data, "shape", ())) == 2 and lists.first_rows_if_binary() is not None
    )
    if is_matrix:
        sets, names = as_indicators(data, "train_labels"), column_names(data)
        sets = sets if isinstance(sets, Sets) else sets_of_dense(sets, "train_labels")
        sets.check("train_labels")
        support = counts_of_columns(count_sets(sets, sets, None, False), sets.width)[0]
        return np.arange(sets.width) if names is None else names_as_labels(names), support, lists.n_rows
    check_layout({"train_labels": lists}, marker, "Pass a matrix as a NumPy array.")
    labels, (sets,) = as_sets([lists], marker, as_columns=True)
    found = count_sets(sets, sets, None, False, only_named=True)
    return found.labels if labels is None else labels[found.labels], found.counts[0], lists.n_rows
