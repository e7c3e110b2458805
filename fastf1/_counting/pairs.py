"""Counts two columns of labels into a tally."""

import numpy as np

from .._inputs.codebooks import BOOLEANS, INTEGERS, Codebook, is_packed
from .._inputs.column import Column, explain_unreadable
from .._inputs.containers import check_finite
from .._inputs.labels import check_same_kind, unite
from .._kernels.blocks import UnreadableLabel
from .._kernels.window import Matrix
from .._types import Array, Data
from .counter import FIRST_BITS, PairCounter
from .encoding import factorise
from .scan import scan, stretches
from .tally import MOST_WHOLE, Cells, Tally, magnitude, merge, pile_up, tally_of_cells

SHORT_ROWS = 1 << 14


def count_pairs(true: Column, pred: Column, weights: Array | None, pairs: bool) -> Tally:
    """The tally of two columns of one size, with its cells if `pairs`. Whole weights give whole counts."""
    tally = _count_in_floats(true, pred, weights, pairs)
    if weights is None:
        return tally
    check_sums(tally.counts, weights)
    if weights.dtype.kind == "f" or weights.size == 0 or magnitude(tally.counts) >= MOST_WHOLE:
        return tally
    if max(int(weights.max()), -int(weights.min())) * weights.size <= 2**53:
        return tally.astype(np.int64)
    # float64 would round these sums, but not those of the weights' low and high bits apart.
    low, high = (
        _count_in_floats(true, pred, bits, pairs).astype(np.int64)
        for bits in (weights & 0xFFFF, weights >> 16 << 16)
    )
    return merge([low, high])._replace(n_samples=true.size)


def count_short(y_true: Data, y_pred: Data) -> tuple[Array, Array] | None:
    """The labels and float counts of two short, plain arrays of small integers. None for anything else.

    Loops over batches or thresholds make many such calls, where choosing a kernel would cost ten times
    more than counting.
    """
    if not (type(y_true) is type(y_pred) is np.ndarray and y_true.ndim == y_pred.ndim == 1):
        return None
    if not (0 < len(y_true) == len(y_pred) <= SHORT_ROWS and is_packed(y_true) and is_packed(y_pred)):
        return None
    matrix = Matrix(0, FIRST_BITS, 1, False)
    if matrix.count(y_true, y_pred, None, 0) < len(y_true):
        return None
    labels, counts = matrix.classes()
    return labels, counts.astype(np.float64)


def check_sums(sums: Array, weights: Array) -> None:
    """A weight that is not finite shows in the sums, so the weights need no pass of their own."""
    with np.errstate(over="ignore", invalid="ignore"):
        if np.isfinite(sums.sum()):
            return
    check_finite(weights, "sample_weight")
    raise ValueError("sample_weight adds up to more than float64 holds. Scale the weights down.")


def _count_in_floats(true: Column, pred: Column, weights: Array | None, pairs: bool) -> Tally:
    pile: list[Tally] = []
    try:
        for rows in stretches([true, pred]):
            pile = pile_up(pile, _count_stretch(true, pred, weights, pairs, rows), merge)
    except UnreadableLabel:
        explain_unreadable([true, pred])
    return merge(pile)


def _count_stretch(
    true: Column, pred: Column, weights: Array | None, pairs: bool, rows: tuple[int, int]
) -> Tally:
    n_samples, weighted = rows[1] - rows[0], weights is not None
    # Where equal keys need not be equal labels, only the cells can tell a hit from a miss.
    shared = true.codebook_at(rows[0]).matches(pred.codebook_at(rows[0]))
    by_cells = pairs or not shared
    counter, books = scan([true, pred], weights, rows, lambda n: PairCounter(n, by_cells, weighted), shared)
    if not by_cells:
        labels, counts = _labelled(books[books[0] is BOOLEANS], *counter.classes())
        return Tally(labels, counts, None, n_samples, weighted)

    true_keys, pred_keys, counts = counter.cells()
    if isinstance(counter.kernel, Matrix) and books[0] is books[1] is INTEGERS:  # all is in order already
        labels, sums = counter.classes()
        cells = Cells(labels.searchsorted(true_keys), labels.searchsorted(pred_keys), counts)
        return Tally(labels, sums, cells, n_samples, weighted)
    true_labels, true_codes = factorise(true_keys, books[0])
    pred_labels, pred_codes = factorise(pred_keys, books[1])
    check_same_kind(true_labels, pred_labels, (true.name, pred.name))
    labels, (true_places, pred_places) = unite([true_labels, pred_labels])
    cells = Cells(true_places[true_codes], pred_places[pred_codes], counts.copy())
    tally = tally_of_cells(labels, cells, n_samples, weighted)
    return tally if pairs else tally._replace(cells=None)


def _labelled(codebook: Codebook, keys: Array, counts: Array) -> tuple[Array, Array]:
    """The sorted labels of sorted keys, with the counts in the same order."""
    labels = codebook.labels(keys)
    if codebook is INTEGERS or np.all(labels[1:] > labels[:-1]):
        return labels, counts
    labels, (places,) = unite([labels])
    ordered = np.empty_like(counts)
    ordered[:, places] = counts
    return labels, ordered
