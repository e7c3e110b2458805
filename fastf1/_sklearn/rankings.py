"""Scores of how well each sample's labels or documents are ranked."""

import math
import numbers

import numpy as np

from .._engine.row_ranks import discounted_gains, label_rankings
from .._errors import brief, invalid_parameter
from .._inputs.cells import Binary, Sparse
from .._inputs.containers import as_numbers, as_weights, check_finite, check_is_container
from .._inputs.indicators import Sets, as_indicators
from .._inputs.scores import as_scores
from .._metrics.options import check_count, check_flag
from .._types import Array, Data
from .targets import check_total


def _check_matrix(shape: tuple[int, ...], min_columns: int) -> None:
    if len(shape) != 2 or shape[1] < min_columns:
        raise ValueError(
            f"y_true has shape {shape}. Pass a matrix with a row for each sample or query, and a column for "
            "each of 2 or more labels or documents."
        )


def _mean(values: Array, sample_weight: Data) -> float:
    weights = as_weights(sample_weight, values.shape)
    if weights is None:
        return float(values.mean())
    check_finite(weights, "sample_weight")
    check_total(total := weights.sum(dtype=np.float64))
    return float((values * weights).sum() / total)


def _rank_labels(y_true: Data, y_score: Data, min_columns: int = 2) -> Array:
    true = as_indicators(y_true, "y_true")
    _check_matrix(true.shape, min_columns)
    scores = as_scores(y_score, true.shape)
    if not isinstance(true, Sets):
        return label_rankings(Binary(true, "y_true"), scores)
    true.check("y_true")
    return label_rankings(Sparse(true), scores)


def label_ranking_average_precision_score(
    y_true: Data, y_score: Data, *, sample_weight: Data = None
) -> float:
    """LRAP: the share of true labels among those that score at least as high as each true label.

    It is averaged over a sample's true labels, and then over the samples. A sample with none scores 1.

    Parameters
    ----------
    y_true : array-like or sparse matrix of shape (n_samples, n_labels)
        0 and 1.
    y_score : array-like of shape (n_samples, n_labels)
    sample_weight : array-like of shape (n_samples,), optional

    Returns
    -------
    float

    Examples
    --------
    >>> fastf1.label_ranking_average_precision_score([[0, 1, 0], [1, 0, 0]], [[5, 3, 1], [9, 2, 4]])
    0.75
    """
    return _mean(_rank_labels(y_true, y_score, min_columns=1)[0], sample_weight)


def label_ranking_loss(y_true: Data, y_score: Data, *, sample_weight: Data = None) -> float:
    """The mean share of a sample's pairs of a true and a false label in which the true one is not higher.

    Parameters
    ----------
    y_true, y_score, sample_weight
        As for `label_ranking_average_precision_score`.

    Returns
    -------
    float

    Examples
    --------
    >>> fastf1.label_ranking_loss([[0, 1, 0], [1, 0, 0]], [[5, 3, 1], [9, 2, 4]])
    0.25
    """
    return _mean(_rank_labels(y_true, y_score)[1], sample_weight)


def coverage_error(y_true: Data, y_score: Data, *, sample_weight: Data = None) -> float:
    """The mean number of top labels that it takes to include all of a sample's true ones, and their ties.

    Parameters
    ----------
    y_true : array-like of shape (n_samples, n_labels)
        0 and 1.
    y_score : array-like of shape (n_samples, n_labels)
    sample_weight : array-like of shape (n_samples,), optional

    Returns
    -------
    float

    Examples
    --------
    >>> fastf1.coverage_error([[0, 1, 0], [1, 0, 0]], [[5, 3, 1], [9, 2, 4]])
    1.5
    """
    check_is_container(y_true, "y_true")
    return _mean(_rank_labels(y_true, y_score)[2], sample_weight)


def _discounted_gains(
    y_true: Data, y_score: Data, k: int | None, log_base: float, ignore_ties: bool, normalize: bool
) -> Array:
    if k is not None:
        check_count("k", k, 1)
    check_flag("ignore_ties", ignore_ties)
    gains = as_numbers(y_true, "y_true")
    _check_matrix(gains.shape, 2)
    scores = as_scores(y_score, gains.shape)
    if gains.dtype.kind == "f":
        check_finite(gains, "y_true")
    if normalize and (lowest := gains.min()) < 0:
        raise ValueError(f"y_true holds {brief(lowest)}, but nDCG needs relevances of 0 or more. Shift them.")
    discounts = math.log(log_base) / np.log(np.arange(gains.shape[1]) + 2)
    if k is not None:
        discounts[k:] = 0
    return discounted_gains(gains, scores, discounts, ignore_ties, normalize)


def dcg_score(
    y_true: Data,
    y_score: Data,
    *,
    k: int | None = None,
    log_base: float = 2,
    sample_weight: Data = None,
    ignore_ties: bool = False,
) -> float:
    """Discounted cumulative gain: the mean sum of each relevance over the logarithm of 1 + its rank.

    Parameters
    ----------
    y_true : array-like of shape (n_samples, n_labels)
        The relevance of each label or document.
    y_score : array-like of shape (n_samples, n_labels)
    k : int, optional
        Only the first k ranks count.
    log_base : float, default 2
    sample_weight : array-like of shape (n_samples,), optional
    ignore_ties : bool, default False
        Tied scores give the mean over their orders. True takes the one order that `numpy.argsort` gives.

    Returns
    -------
    float

    Examples
    --------
    >>> fastf1.dcg_score([[3, 0, 2]], [[0.9, 0.5, 0.1]])
    4.0
    """
    if not (isinstance(log_base, numbers.Real) and 0 < float(log_base) < math.inf):
        raise invalid_parameter("log_base", log_base, "a finite number above 0")
    return _mean(_discounted_gains(y_true, y_score, k, log_base, ignore_ties, normalize=False), sample_weight)


def ndcg_score(
    y_true: Data,
    y_score: Data,
    *,
    k: int | None = None,
    sample_weight: Data = None,
    ignore_ties: bool = False,
) -> float:
    """The mean of each sample's discounted cumulative gain as a share of the best that it could have.

    Parameters
    ----------
    y_true, y_score, k, sample_weight, ignore_ties
        As for `dcg_score`, but no relevance may be negative. A sample with nothing relevant scores 0.

    Returns
    -------
    float

    Examples
    --------
    >>> fastf1.ndcg_score([[0, 0, 1], [1, 0, 0]], [[0.9, 0.5, 0.1], [0.9, 0.5, 0.1]])
    0.75
    """
    return _mean(_discounted_gains(y_true, y_score, k, 2, ignore_ties, normalize=True), sample_weight)
