"""The scores that are no average of class scores: accuracy, the losses, MCC, kappa and likelihood ratios."""

import math
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._engine.records import ContingencyTable, margins
from .._errors import UndefinedMetricWarning, brief, invalid_parameter, listing
from .._inputs.containers import as_labels
from .._metrics import formulas
from .._metrics.options import check_choice, check_flag
from .._types import Array, Data
from .matrices import chosen_cells, warn_of_single_label
from .targets import Labels, Matrices, check_total, read_labels, read_targets, warn_like_sklearn


def _outcomes(targets: Labels | Matrices) -> tuple[Array, Array, int]:
    if isinstance(targets, Labels):
        return formulas.single_label_outcomes(targets.counted().counts)
    samples = targets.samples()
    return samples.values(), samples.counts, targets.true.shape[1]


def accuracy_score(
    y_true: Data, y_pred: Data, *, normalize: bool = True, sample_weight: Data = None
) -> float:
    """The share of samples that are right. A multilabel sample must be right in full.

    Parameters
    ----------
    y_true, y_pred : array-like or sparse matrix
        One label a sample, or 0/1 matrices of samples by labels.
    normalize : bool, default True
        False gives the number of samples, or their weight, in place of their share.
    sample_weight : array-like, optional

    Returns
    -------
    float

    Examples
    --------
    >>> fastf1.accuracy_score([0, 1, 2, 3], [0, 1, 2, 0])
    0.75
    """
    check_flag("normalize", normalize)
    outcomes, weights, n_labels = _outcomes(read_targets(y_true, y_pred, sample_weight))
    if not normalize:
        return float(weights[formulas.is_exact(outcomes)].sum())
    check_total(weights.sum())
    return float(formulas.accuracy(outcomes, weights, n_labels))


def zero_one_loss(y_true: Data, y_pred: Data, *, normalize: bool = True, sample_weight: Data = None) -> float:
    """The share of samples that are not wholly right.

    Parameters
    ----------
    y_true, y_pred : array-like or sparse matrix
        One label a sample, or 0/1 matrices of samples by labels.
    normalize : bool, default True
        False gives the number of samples, or their weight, in place of their share.
    sample_weight : array-like, optional

    Returns
    -------
    float

    Examples
    --------
    >>> fastf1.zero_one_loss([0, 1, 2, 3], [0, 1, 2, 0])
    0.25
    """
    check_flag("normalize", normalize)
    if normalize:
        return 1 - accuracy_score(y_true, y_pred, sample_weight=sample_weight)
    outcomes, weights, _ = _outcomes(read_targets(y_true, y_pred, sample_weight))
    misses = weights[~formulas.is_exact(outcomes)].sum()
    return float(misses) if sample_weight is None else np.float64(misses)


def hamming_loss(y_true: Data, y_pred: Data, *, sample_weight: Data = None) -> float:
    """The share of labels that are wrong.

    Parameters
    ----------
    y_true, y_pred : array-like or sparse matrix
        One label a sample, or 0/1 matrices of samples by labels.
    sample_weight : array-like, optional

    Returns
    -------
    float

    Examples
    --------
    >>> fastf1.hamming_loss([[1, 0], [1, 1]], [[1, 0], [0, 1]])
    0.25
    """
    targets = read_targets(y_true, y_pred, sample_weight)
    if isinstance(targets, Labels):
        outcomes, outcome_weights, n_labels = _outcomes(targets)
        check_total(outcome_weights.sum())
        return float(formulas.hamming_loss(outcomes, outcome_weights, n_labels))
    # The whole matrix as one sample, which spares counting each.
    (n_samples, width), weights = targets.true.shape, targets.weights
    cells = width * (n_samples if weights is None else weights.sum(dtype=np.float64))
    loss = formulas.hamming_loss(formulas.pooled(targets.counted().counts), np.ones(1), cells)
    return float(loss) if weights is None else loss


def balanced_accuracy_score(
    y_true: Data, y_pred: Data, *, sample_weight: Data = None, adjusted: bool = False
) -> float:
    """The mean recall of the classes in y_true.

    Parameters
    ----------
    y_true, y_pred : array-like
        One label a sample.
    sample_weight : array-like, optional
    adjusted : bool, default False
        Rescales it so that chance scores 0.

    Returns
    -------
    float

    Examples
    --------
    >>> fastf1.balanced_accuracy_score([0, 0, 1], [0, 1, 1])
    0.75
    """
    check_flag("adjusted", adjusted)
    counts = read_labels("balanced_accuracy_score", y_true, y_pred, sample_weight).counted().counts
    warn_of_single_label(counts.shape[1])
    n_true = int(np.count_nonzero(formulas.support(counts)))
    if n_true < counts.shape[1]:
        warn_like_sklearn("y_pred contains classes that have no samples in y_true. They are left out.")
    score = formulas.balanced_accuracy(counts)
    return float((score - 1 / n_true) / (1 - 1 / n_true) if adjusted else score)


def matthews_corrcoef(y_true: Data, y_pred: Data, *, sample_weight: Data = None) -> float:
    """The correlation of true and predicted classes.

    Parameters
    ----------
    y_true, y_pred : array-like
        One label a sample.
    sample_weight : array-like, optional

    Returns
    -------
    float
        From -1 to 1, and 0 where either side is constant.

    Examples
    --------
    >>> fastf1.matthews_corrcoef([0, 0, 1], [0, 1, 1])
    0.5
    """
    counts = read_labels("matthews_corrcoef", y_true, y_pred, sample_weight).counted().counts
    warn_of_single_label(counts.shape[1])
    return float(formulas.matthews_corrcoef(counts))


def cohen_kappa_score(
    y1: Data,
    y2: Data,
    *,
    labels: Data = None,
    weights: str | None = None,
    sample_weight: Data = None,
    replace_undefined_by: float = np.nan,
) -> float:
    """The agreement of two raters beyond chance.

    Parameters
    ----------
    y1, y2 : array-like
        One label a sample.
    labels : array-like, optional
        Picks and orders the classes.
    weights : "linear", "quadratic" or None, default None
        Makes a disagreement cost the distance between the two classes' positions, or its square.
    sample_weight : array-like, optional
    replace_undefined_by : float, default nan
        What it gives, with a warning, where kappa is undefined.

    Returns
    -------
    float
        From -1 to 1.

    Examples
    --------
    >>> fastf1.cohen_kappa_score([0, 0, 1, 1], [0, 1, 1, 1])
    0.5
    """
    check_choice("weights", weights, ("linear", "quadratic", None))
    if not _is_nan_or_between(replace_undefined_by, -1, 1):
        raise invalid_parameter("replace_undefined_by", replace_undefined_by, "nan or a number from -1 to 1")
    targets = read_labels("cohen_kappa_score", y1, y2, sample_weight, ("y1", "y2"))
    if labels is None and weights is None:
        counts = targets.counted().counts
        warn_of_single_label(counts.shape[1])
    else:
        chosen = None if labels is None else as_labels(labels, "labels")
        cells = chosen_cells(targets.counted(pairs=True), chosen, "y1")
        counts = _margins(cells)
    if weights is None:
        kappa = formulas.cohen_kappa(counts)
    else:
        kappa = formulas.weighted_kappa(
            cells.codes[0], cells.codes[1], cells.counts, power=1 if weights == "linear" else 2
        )
    if math.isnan(kappa) or formulas.support(counts).sum() == 0:
        warn_like_sklearn(
            "Kappa is ill-defined, as y1 and y2 use at most one of the labels between them, and is set to "
            f"{replace_undefined_by}. Pass replace_undefined_by to choose the value.",
            UndefinedMetricWarning,
        )
        return replace_undefined_by
    return float(kappa)


def _margins(cells: ContingencyTable) -> Array:
    return margins(cells.codes[0], cells.codes[1], cells.counts, len(cells.labels[0]))


def _is_nan_or_between(value: Any, low: float, high: float) -> bool:
    return isinstance(value, numbers.Real) and not (float(value) < low or float(value) > high)


def _replacements(given: Any) -> tuple[float, float]:
    if not isinstance(given, dict):
        if not _is_nan_or_between(given, 1, 1):
            raise invalid_parameter("replace_undefined_by", given, "nan, 1.0, or a dict with 'LR+' and 'LR-'")
        return float(given), float(given)
    if not (_is_nan_or_between(given.get("LR+"), 1, math.inf) and _is_nan_or_between(given.get("LR-"), 0, 1)):
        raise ValueError(
            f"replace_undefined_by={brief(given)} is not valid. 'LR+' must be nan or from 1 to inf, and "
            "'LR-' nan or from 0 to 1."
        )
    return float(given["LR+"]), float(given["LR-"])


def class_likelihood_ratios(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    sample_weight: Data = None,
    replace_undefined_by: float | Mapping[str, float] = np.nan,
) -> tuple[float, float]:
    """The positive and the negative likelihood ratio of two classes.

    Parameters
    ----------
    y_true, y_pred : array-like
        One label a sample.
    labels : array-like, optional
        The negative class and then the positive one, which by default is the greater.
    sample_weight : array-like, optional
    replace_undefined_by : nan, 1.0 or {"LR+": ..., "LR-": ...}, default nan
        What an undefined ratio becomes, with a warning.

    Returns
    -------
    LR+, LR- : float

    Examples
    --------
    >>> fastf1.class_likelihood_ratios([0, 0, 1, 1, 1, 1], [0, 1, 1, 1, 1, 0])
    (1.5, 0.5)
    """
    replacements = _replacements(replace_undefined_by)
    record = read_labels("class_likelihood_ratios", y_true, y_pred, sample_weight).counted(pairs=True)
    chosen = record.labels if labels is None or len(record.labels) > 2 else as_labels(labels, "labels")
    if len(chosen) != 2:
        raise ValueError(
            f"class_likelihood_ratios needs exactly 2 classes, but has {len(chosen)}: {listing(chosen)}. "
            "Pass binary data, and labels=[negative, positive] if one class may be absent."
        )
    counts = _margins(chosen_cells(record, chosen))
    reasons = {
        "LR+ and LR- are ill-defined, as y_true has no positives": formulas.support(counts)[1],
        "LR+ is ill-defined, as there are no false positives": counts[1, 1],
        "LR- is ill-defined, as there are no true negatives": counts[0, 0],
    }
    for reason, count in reasons.items():
        if count == 0:
            warn_like_sklearn(
                f"{reason}. Pass replace_undefined_by to choose the value.", UndefinedMetricWarning
            )
    ratios = np.array(formulas.likelihood_ratios(counts))
    positive, negative = np.where(np.isnan(ratios), replacements, ratios).tolist()
    return positive, negative
