"""Counts the distinct rows of several columns: groups with their labels, or the answers of two models."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._inputs.column import Column, explain_unreadable
from .._inputs.labels import check_same_kind, locate, unite
from .._kernels.blocks import UnreadableLabel
from .._types import Array
from .accumulators import TableAccumulator
from .encoding import encode, factorise
from .pairs import check_sums
from .scan import scan, segments
from .tally import MOST_WHOLE, Cells, Tally, pile_up, sum_duplicates, tally_of_cells


class TupleTally(NamedTuple):
    """Distinct tuples in order. Tuple i holds labels[c][codes[c][i]] in column c."""

    labels: list[Array]  # for each column, sorted
    codes: list[Array]
    rows: Array
    weights: Array | None

    @property
    def size(self) -> int:
        return len(self.rows)

    @property
    def amounts(self) -> Array:
        return self.rows if self.weights is None else self.weights

    def classes(self, names: Sequence[str]) -> tuple[Array, list[Array]]:
        """The labels of the last len(names) columns as one set of classes, and their codes in it."""
        labels, codes = self.labels[-len(names) :], self.codes[-len(names) :]
        for other, name in zip(labels, names, strict=True):
            check_same_kind(labels[0], other, (names[0], name))
        united, places = unite(labels)
        return united, [place[column] for place, column in zip(places, codes, strict=True)]

    def rebuilt(self, labels: Sequence[Array], codes: Sequence[Array]) -> TupleTally:
        """The same rows under other columns, whose labels may be out of order or repeat."""
        return _in_order([[own] for own in labels], [[own] for own in codes], self.rows, self.weights)

    def keeping(self, keep: Array) -> TupleTally:
        """Some of the tuples, over the labels that those name."""
        used = [np.unique(column[keep], return_inverse=True) for column in self.codes]
        labels = [own[present] for own, (present, _) in zip(self.labels, used, strict=True)]
        weights = None if self.weights is None else self.weights[keep]
        return TupleTally(labels, [codes for _, codes in used], self.rows[keep], weights)

    def without_true_labels(self, ignore: Array | None) -> TupleTally:
        if ignore is None:
            return self
        check_same_kind(ignore, self.labels[-2], ("ignore", "the data"))
        return self.keeping(~np.isin(self.codes[-2], locate(self.labels[-2], ignore)))

    def pairs(self) -> Tally:
        """The tally of the last two columns, which are the true and the predicted labels."""
        labels, (true, pred) = self.classes(["y_true", "y_pred"])
        cells = Cells(true, pred, self.amounts)
        return tally_of_cells(labels, cells, int(self.rows.sum()), self.weights is not None)


def group_of_tuples(codes: Sequence[Array]) -> Array:
    """Numbers the runs of equal keys in columns that are in order."""
    starts = np.any([np.diff(column, prepend=-1) != 0 for column in codes], axis=0)
    return np.cumsum(starts) - 1


def _in_order(
    labels: Sequence[Sequence[Array]], codes: Sequence[Sequence[Array]], rows: Array, weights: Array | None
) -> TupleTally:
    """Takes, for each column, the labels and the codes of several parts."""
    if rows.sum(dtype=np.float64) >= MOST_WHOLE:
        raise OverflowError("The counts add up to more than 2**63 rows.")
    united, joined = [], []
    for column_labels, column_codes in zip(labels, codes, strict=True):
        distinct, places = unite(column_labels)
        united.append(distinct)
        joined.append(np.concatenate([place[part] for place, part in zip(places, column_codes, strict=True)]))
    distinct_codes, sums = sum_duplicates(joined, rows, *([] if weights is None else [weights]))
    return TupleTally(united, distinct_codes, sums[0], None if weights is None else sums[1])


def merge(tallies: Sequence[TupleTally]) -> TupleTally:
    if len(tallies) == 1:
        return tallies[0]
    labels = list(zip(*(tally.labels for tally in tallies), strict=True))
    for column in labels:
        present = [part for part in column if len(part)]
        for part in present[1:]:
            check_same_kind(present[0], part, ("one part of the data", "another"))
    weights = None
    if any(tally.weights is not None for tally in tallies):
        weights = np.concatenate([tally.amounts for tally in tallies], dtype=np.float64)
    codes = list(zip(*(tally.codes for tally in tallies), strict=True))
    return _in_order(labels, codes, np.concatenate([tally.rows for tally in tallies]), weights)


def count_tuples(columns: Sequence[Column], weights: Array | None) -> TupleTally:
    if columns[0].size == 0:
        return tuples_of_totals(columns, np.empty(0, np.int64), None)
    pile: list[TupleTally] = []
    try:
        for rows in segments(columns):
            accumulator, encoders = scan(
                columns, weights, rows, lambda _: TableAccumulator(len(columns), weights is not None)
            )
            factors = [
                factorise(keys, encoder)
                for keys, encoder in zip(accumulator.table.keys(), encoders, strict=True)
            ]
            labels, codes = [[factor[0]] for factor in factors], [[factor[1]] for factor in factors]
            pile = pile_up(
                pile, _in_order(labels, codes, accumulator.table.rows(), accumulator.table.weights()), merge
            )
    except UnreadableLabel:
        explain_unreadable(columns)
    tally = merge(pile)
    if weights is not None:
        check_sums(tally.amounts, weights)
    return tally


def tuples_of_totals(columns: Sequence[Column], rows: Array, weights: Array | None) -> TupleTally:
    """The tally of tuples that were counted elsewhere. One that stands for no rows is left out."""
    encoded = [encode([column]) for column in columns]
    labels, codes = [[own] for own, _ in encoded], [own for _, own in encoded]
    tuples = _in_order(labels, codes, rows, None if weights is None else weights.astype(np.float64))
    return tuples if tuples.rows.all() else tuples.keeping(tuples.rows > 0)
