"""Counts at every distinct threshold of a binary classifier's scores."""

from typing import NamedTuple

import numpy as np

from .._inputs.column import Column
from .._inputs.encoders import BOOLEANS, INTEGERS
from .._kernels.sweep import merge, partition
from .._types import Array
from .encoding import encode
from .pairs import check_sums, count_pairs


class Sweep(NamedTuple):
    """What is predicted positive at each threshold, from the highest down. The counts are float64."""

    thresholds: Array
    tp: Array
    fp: Array

    def counts(self) -> Array:
        """Rows of tp, fp and fn, with a threshold where the formulas expect a class."""
        return np.stack([self.tp, self.fp, self.tp[-1:] - self.tp])


def classes_of(column: Column) -> Array:
    return count_pairs(column, column, None, pairs=False).labels


def rows_of_class(column: Column, classes: Array, index: int) -> Array:
    """Which rows hold classes[index]. None do for -1."""
    if index < 0:
        return np.zeros(column.size, bool)
    values, encoder = column.chunks[0]
    if len(column.chunks) == 1 and encoder in (INTEGERS, BOOLEANS):
        return np.equal(np.ravel(values), classes[index])
    return np.equal(encode([column])[1][0], index)


def sweep(positive: Array, scores: Array, weights: Array | None, only_gains: bool = False) -> Sweep:
    """`only_gains` may leave out the thresholds that add no positive, where no F-score can peak."""
    fits_float64 = scores.itemsize < 8 or scores.dtype.char == "d"
    if weights is not None or not fits_float64:
        return sweep_in_order(positive, scores, weights)
    parts = partition(
        np.require(scores, np.float64, ["C", "A"]), np.ascontiguousarray(positive).view(np.uint8)
    )
    for part in parts:
        part.sort()
    thresholds, tp, fp = merge(*parts, only_gains)
    return Sweep(thresholds.astype(scores.dtype, copy=False), tp, fp)


def falling_order(scores: Array, weights: Array | None) -> tuple[Array, Array]:
    """The rows of non-zero weight from the highest score down, and the last of each run of ties in them."""
    order = len(scores) - 1 - np.argsort(scores[::-1], kind="stable")[::-1]
    if weights is not None:
        order = order[weights[order] != 0]
    ordered = scores[order]
    return order, np.append(np.flatnonzero(ordered[1:] != ordered[:-1]), len(order) - 1)


def sweep_in_order(positive: Array, scores: Array, weights: Array | None) -> Sweep:
    """The plain way, which also takes weights and scores that float64 would round."""
    order, ends = falling_order(scores, weights)
    amounts, positive = 1.0 if weights is None else weights[order], positive[order]
    with np.errstate(over="ignore", invalid="ignore"):
        sums = np.stack([np.cumsum(amounts * rows)[ends] for rows in (positive, ~positive)])
    if weights is not None:
        check_sums(sums[:, -1], weights)
    return Sweep(scores[order[ends]], sums[0], sums[1])
