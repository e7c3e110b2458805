"""What each threshold gives for every label of a sparse matrix of scores, which is never made dense.

Recall changes only at the score of a positive, so those are the only thresholds that are tried.
"""

from typing import Literal, NamedTuple

import numpy as np

from .._errors import brief
from .._inputs.indicators import Sets, SparseScores, as_label_scores, sets_of_dense
from .._inputs.scores import as_finite_weights, readable
from .._kernels.cutoffs import stored_scores, weight_reaching
from .._types import Array, Data
from .label_sets import true_columns


class Sweeps(NamedTuple):
    """One sweep for each key. The first five have an item for each positive that has a score."""

    keys: Array  # rising
    thresholds: Array  # the positives' scores, which fall within a key
    weights: Array
    tp: Array
    predicted: Array
    support: Array  # each key's number of positives, with a score or not
    positives: Array  # their weight


class SparseRows(NamedTuple):
    true: Sets  # in which no label repeats
    entries: Sets
    scores: Array
    weights: Array | None

    def sweep(self, by: Literal["label", "sample", "all"]) -> Sweeps:
        (bounds, columns, width), n_rows = self.entries, self.true.shape[0]
        rows, labels = np.arange(n_rows).repeat(np.diff(self.true.bounds)), self.true.indices
        weights = np.ones(len(rows)) if self.weights is None else self.weights[rows]
        if by == "label":
            n_keys, keys, entry_keys = width, labels, columns
        elif by == "sample":
            n_keys, keys, entry_keys = n_rows, rows, np.arange(n_rows).repeat(np.diff(bounds))
        else:
            n_keys, keys, entry_keys = 1, np.zeros_like(rows), np.zeros(len(columns), np.int32)
        support = np.bincount(keys[weights > 0], minlength=n_keys)
        positives = np.bincount(keys, weights, n_keys).astype(np.float64)

        found = stored_scores(bounds, columns, self.scores, rows, labels)
        kept = np.flatnonzero((found > -np.inf) & (weights > 0))
        order = kept[np.lexsort([-found[kept], keys[kept]])]
        keys, found, weights = keys[order], found[order], weights[order]
        cutoffs = keys.searchsorted(np.arange(n_keys + 1)), found
        tp = weight_reaching(np.arange(len(keys) + 1), keys, found, weights, *cutoffs)
        # Where an entry's row makes no difference, sorted scores keep the searches in the cache.
        scores = np.sort(self.scores) if by == "all" and self.weights is None else self.scores
        predicted = weight_reaching(bounds, entry_keys, scores, self.weights, *cutoffs)
        return Sweeps(keys, found, weights, tp, predicted, support, positives)


def read_sparse(y_true: Data, y_score: Data, sample_weight: Data) -> SparseRows:
    scores = as_label_scores(y_score)
    assert isinstance(scores, SparseScores)
    n_rows, width = scores.shape
    true, _ = true_columns(y_true, scores.shape, None, None)
    if n_rows == 0:
        raise ValueError("y_true and y_score are empty. Pass at least one sample.")
    true = true if isinstance(true, Sets) else sets_of_dense(true, "y_true")
    true.check_bounds("y_true")
    cells = np.arange(0, n_rows * width, width).repeat(np.diff(true.bounds))
    cells = np.sort(cells + true.indices[true.bounds[0] : true.bounds[-1]])
    rows, labels = np.divmod(cells[np.diff(cells, prepend=-1) > 0], width)

    values = readable(scores.values.to_numpy())
    for entry in np.flatnonzero(~np.isfinite(values))[:1]:
        raise ValueError(
            f"y_score holds {brief(values[entry])} at position {scores.position(entry)}. Every stored score "
            "must be a finite number: mend or drop that entry."
        )
    if (weights := as_finite_weights(sample_weight, n_rows)) is not None:
        if weights.min() < 0:
            raise ValueError(f"sample_weight is negative at position {weights.argmin()}. Pass 0 or more.")
        weights = np.require(weights, requirements=["C", "A"])
    distinct = Sets(rows.searchsorted(np.arange(n_rows + 1)), labels, width)
    return SparseRows(distinct, scores.entries, values, weights)
