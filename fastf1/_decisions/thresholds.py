"""The threshold with the best F-score."""

import math
from collections.abc import Iterator
from dataclasses import astuple

import numpy as np

from .._counts.multilabel.counts import MultilabelCounts
from .._counts.thresholds.counts import warn_of_no_positives
from .._engine.scored_rows import check_not_negative, check_two_classes, classes_of, rows_of_class
from .._engine.sparse_sweep import read_sparse
from .._engine.sweep import BinaryCounts, count_binary
from .._errors import UndefinedMetricWarning, brief, listing, require, warn
from .._inputs.alignment import check_row_order, column_names, order_of_names
from .._inputs.containers import as_column, is_sparse
from .._inputs.indicators import as_indicators, columns_of_ones
from .._inputs.scores import as_finite_weights, as_scores, read_class_scores
from .._metrics import formulas
from .._metrics.options import check_beta, check_count, check_default_positive, positive_class
from .._metrics.scoring import DEFAULT_POS_LABEL, ratio_scoring
from .._metrics.sparse_curves import best_thresholds
from .._metrics.tuning import Threshold, find_best
from .._types import Array, Data, Label


def count_two_classes(y_true: Data, y_score: Data, pos_label: Label, sample_weight: Data) -> BinaryCounts:
    """What ThresholdCounts holds of one batch, but for scores of any type, which they keep."""
    check_row_order(y_true=y_true, y_score=y_score, sample_weight=sample_weight)
    true = as_column(y_true, "y_true")
    if true.shape[1:] not in ((), (1,)):
        raise ValueError(f"y_true has shape {true.shape}. Pass one label a sample.")
    scores, weights = as_scores(y_score, (true.size,)), as_finite_weights(sample_weight, true.size)
    check_not_negative(weights)
    classes = classes_of(true)
    check_two_classes(classes, "use tune_offsets")
    if pos_label is DEFAULT_POS_LABEL:
        check_default_positive(classes)
    (index,) = positive_class(classes, pos_label)
    return count_binary(rows_of_class(true, classes, index), scores, weights)


def best_f_score(counts: BinaryCounts, beta: float) -> Threshold:
    return find_best(counts, ratio_scoring(formulas.f_beta(beta), "binary", 1, 0))


def best_threshold(
    y_true: Data,
    y_score: Data,
    beta: float = 1.0,
    *,
    pos_label: Label = DEFAULT_POS_LABEL,
    sample_weight: Data = None,
    min_support: int = 0,
) -> Threshold:
    """The threshold with the highest F-beta, where y_score >= threshold is positive.

    Every distinct score is tried, and of equally good ones the highest wins. The score is that of these
    rows, so it flatters: judge the threshold on others. For other metrics, for a least precision or
    recall, and for data in batches, use `ThresholdCounts.best`.

    Parameters
    ----------
    y_true : array-like
        One of two labels a sample, or a 0/1 matrix of samples by labels. Beside sparse scores, also each
        sample's list of column numbers.
    y_score : array-like or sparse matrix of the same shape
        Finite scores of the positive class. Frames with the same column names are matched by name. A sparse
        matrix is never made dense, and a label that it does not store is never predicted.
    beta : float, default 1
        How many times more recall counts than precision.
    pos_label : label, default 1
        It must be given unless the labels are 0 and 1, -1 and 1, or false and true.
    sample_weight : array-like, optional
        A weight of 0 or more for each sample.
    min_support : int, default 0
        A label with fewer positive samples, whose own threshold would be noise, gets the one threshold that
        is best for the micro average of all labels.

    Returns
    -------
    Threshold
        For matrices, with one value a label. Without any positive sample, it warns and gives inf and a
        score of 0.

    Examples
    --------
    >>> best = fastf1.best_threshold([0, 0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4, 0.9])
    >>> best.threshold, best.score
    (0.3, 0.8)
    """
    check_beta(beta)
    check_count("min_support", min_support, 0)
    is_nested = isinstance(y_true, list | tuple) and np.ndim(y_true[:1]) == 2
    shape = np.shape(y_true[:1]) if is_nested else getattr(y_true, "shape", ())
    if not (is_sparse(y_true) or is_sparse(y_score)) and tuple(shape[1:]) in ((), (1,)):
        if min_support:
            raise ValueError("`min_support=` is for a matrix with a column for each label. Leave it out.")
        best = best_f_score(count_two_classes(y_true, y_score, pos_label, sample_weight), beta)
        if best.threshold == math.inf:
            warn_of_no_positives(pos_label)
        return best

    if pos_label != 1:
        raise ValueError(f"`pos_label={brief(pos_label)}` has no meaning for a 0/1 matrix. Leave it out.")
    check_row_order(y_true=y_true, y_score=y_score, sample_weight=sample_weight)
    search = (_SparseSearch if is_sparse(y_score) else _DenseSearch)(y_true, y_score, sample_weight, beta)
    results, support = search.by_label()
    is_rare = support < min_support
    if is_rare.any() and (shared := search.pooled()) < math.inf:
        counts = MultilabelCounts(keep_samples=False)
        counts.update_scores(search.y_true, y_score, sample_weight, threshold=shared)
        fallback = _rows_of_results(shared, np.array([counts.tp, counts.fp, counts.fn]), beta)
        results[:, is_rare] = fallback[:, is_rare]
    if len(empty := np.flatnonzero((results[0] == math.inf) & (support == 0))):
        advice = " To give them the best threshold of all labels together, pass `min_support=1`."
        warn(
            f"The threshold is ill-defined for columns without a 1: {listing(empty)}."
            + advice * (min_support == 0),
            UndefinedMetricWarning,
        )
    return Threshold(*results)


def _rows_of_results(thresholds: Array | float, counts: Array, beta: float) -> Array:
    """The fields of a Threshold, from rows of tp, fp and fn."""
    ratios = formulas.f_beta(beta), formulas.PRECISION, formulas.RECALL
    scores = [formulas.class_scores(ratio, counts, 0)[0] for ratio in ratios]
    return np.array([np.broadcast_to(thresholds, counts.shape[1]), *scores])


class _DenseSearch:
    def __init__(self, y_true: Data, y_score: Data, sample_weight: Data, beta: float) -> None:
        self.y_true, self.true, self.beta = y_true, as_indicators(y_true, "y_true"), beta
        self.order = order_of_names(column_names(y_score), column_names(y_true), ("y_score", "y_true"))
        self.scores = as_scores(read_class_scores(y_score).to_numpy(), self.true.shape)
        self.weights = as_finite_weights(sample_weight, self.true.shape[0])
        check_not_negative(self.weights)

    def _columns(self) -> Iterator[tuple[Array, Array]]:
        scores = self.scores.T if self.order is None else (self.scores[:, place] for place in self.order)
        return zip(columns_of_ones(self.true, "y_true"), scores, strict=True)

    def by_label(self) -> tuple[Array, Array]:
        """The rows of results, and each label's number of positives."""
        results, support = [], []
        for positive, scores in self._columns():
            results.append(astuple(best_f_score(count_binary(positive, scores, self.weights), self.beta)))
            support.append(np.count_nonzero(positive if self.weights is None else self.weights[positive]))
        return np.array(results, np.float64).T.copy(), np.array(support)

    def pooled(self) -> float:
        """The one threshold with the best micro average."""
        positive, scores = map(np.concatenate, zip(*self._columns(), strict=True))
        weights = None if self.weights is None else np.tile(self.weights, self.true.shape[1])
        return float(best_f_score(count_binary(positive, scores, weights), self.beta).threshold)


class _SparseSearch:
    """The same for sparse scores."""

    def __init__(self, y_true: Data, y_score: Data, sample_weight: Data, beta: float) -> None:
        self.rows, self.beta = read_sparse(y_true, y_score, sample_weight), beta
        true = self.rows.true
        ones = np.ones(len(true.indices), bool)
        self.y_true = require("scipy.sparse", "sparse").csr_array(
            (ones, true.indices, true.bounds), true.shape
        )

    def by_label(self) -> tuple[Array, Array]:
        sweeps = self.rows.sweep("label")
        thresholds, counts = best_thresholds(sweeps, formulas.f_beta(self.beta))
        return _rows_of_results(thresholds, counts, self.beta), sweeps.support

    def pooled(self) -> float:
        return float(best_thresholds(self.rows.sweep("all"), formulas.f_beta(self.beta))[0][0])
