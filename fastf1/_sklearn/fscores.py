"""Precision, recall, the F-scores and Jaccard."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import TYPE_CHECKING, overload

from .._engine.records import ContingencyTable
from .._errors import invalid_parameter
from .._metrics import formulas
from .._metrics.options import check_beta, fill_value
from .._types import Array, Data, Label, ScoreOptions, ZeroDivision
from .classwise import count_for_average, score_ratio
from .targets import check_total

if TYPE_CHECKING:
    from typing_extensions import Unpack

    class Options(ScoreOptions, total=False):
        sample_weight: Data

    class SupportOptions(Options, total=False):
        beta: float
        warn_for: Collection[str]


@overload
def f1_score(y_true: Data, y_pred: Data, *, average: str = ..., **options: Unpack[Options]) -> float: ...
@overload
def f1_score(y_true: Data, y_pred: Data, *, average: None, **options: Unpack[Options]) -> Array: ...
def f1_score(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    pos_label: Label = 1,
    average: str | None = "binary",
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
) -> float | Array:
    """The F1 score, 2PR / (P + R), as sklearn.metrics.f1_score gives it.

    Parameters
    ----------
    y_true, y_pred : array-like or sparse matrix
        One label a sample, or 0/1 matrices of samples by labels.
    labels : array-like, optional
        Picks and orders the classes. By default they are those in y_true or y_pred, sorted.
    pos_label : label, default 1
        The class that `average="binary"` scores.
    average : str or None, default "binary"
        "binary" (the class `pos_label` alone), "micro" (all classes pooled), "macro" (the mean of the
        classes' scores), "weighted" (that mean, by support), "samples" (the mean over multilabel samples),
        or None for one score a class.
    sample_weight : array-like, optional
    zero_division : "warn", 0, 1 or nan, default "warn"
        What an undefined score becomes. nan is left out of means, and "warn" is 0 with a warning.

    Returns
    -------
    float, or an array with one score a class for `average=None`

    Examples
    --------
    >>> fastf1.f1_score([1, 1, 1, 1, 1, 0], [1, 1, 1, 0, 0, 0])
    0.75
    >>> fastf1.f1_score(["cat", "cat", "cat", "hen"], ["cat", "hen", "hen", "hen"], average="macro")
    0.5
    """
    counts = count_for_average(y_true, y_pred, labels, pos_label, average, sample_weight)
    return score_ratio(formulas.F1, counts, average, zero_division)


@overload
def fbeta_score(
    y_true: Data, y_pred: Data, *, beta: float, average: str = ..., **options: Unpack[Options]
) -> float: ...
@overload
def fbeta_score(
    y_true: Data, y_pred: Data, *, beta: float, average: None, **options: Unpack[Options]
) -> Array: ...
def fbeta_score(
    y_true: Data,
    y_pred: Data,
    *,
    beta: float,
    labels: Data = None,
    pos_label: Label = 1,
    average: str | None = "binary",
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
) -> float | Array:
    """The F-score in which recall matters `beta` times as much as precision.

    Parameters
    ----------
    y_true, y_pred : array-like or sparse matrix
        One label a sample, or 0/1 matrices of samples by labels.
    beta : float
        From 0, which gives precision, through 1 to inf, which gives recall.
    labels, pos_label, average, sample_weight, zero_division
        As for `f1_score`.

    Returns
    -------
    float, or an array with one score a class for `average=None`

    Examples
    --------
    >>> round(fastf1.fbeta_score([0, 0, 1], [0, 1, 1], beta=2), 3)
    0.833
    """
    check_beta(beta)
    counts = count_for_average(y_true, y_pred, labels, pos_label, average, sample_weight)
    return score_ratio(formulas.f_beta(beta), counts, average, zero_division, warns=0 < beta < math.inf)


@overload
def precision_score(
    y_true: Data, y_pred: Data, *, average: str = ..., **options: Unpack[Options]
) -> float: ...
@overload
def precision_score(y_true: Data, y_pred: Data, *, average: None, **options: Unpack[Options]) -> Array: ...
def precision_score(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    pos_label: Label = 1,
    average: str | None = "binary",
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
) -> float | Array:
    """tp / (tp + fp): the share of the predictions of a class that are right.

    Parameters
    ----------
    y_true, y_pred : array-like or sparse matrix
        One label a sample, or 0/1 matrices of samples by labels.
    labels, pos_label, average, sample_weight, zero_division
        As for `f1_score`.

    Returns
    -------
    float, or an array with one score a class for `average=None`

    Examples
    --------
    >>> fastf1.precision_score([0, 0, 1], [0, 1, 1])
    0.5
    """
    counts = count_for_average(y_true, y_pred, labels, pos_label, average, sample_weight)
    return score_ratio(formulas.PRECISION, counts, average, zero_division)


@overload
def recall_score(y_true: Data, y_pred: Data, *, average: str = ..., **options: Unpack[Options]) -> float: ...
@overload
def recall_score(y_true: Data, y_pred: Data, *, average: None, **options: Unpack[Options]) -> Array: ...
def recall_score(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    pos_label: Label = 1,
    average: str | None = "binary",
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
) -> float | Array:
    """tp / (tp + fn): the share of the samples of a class that are found.

    Parameters
    ----------
    y_true, y_pred : array-like or sparse matrix
        One label a sample, or 0/1 matrices of samples by labels.
    labels, pos_label, average, sample_weight, zero_division
        As for `f1_score`.

    Returns
    -------
    float, or an array with one score a class for `average=None`

    Examples
    --------
    >>> fastf1.recall_score([0, 0, 1], [0, 1, 1], average=None)
    array([0.5, 1. ])
    """
    counts = count_for_average(y_true, y_pred, labels, pos_label, average, sample_weight)
    return score_ratio(formulas.RECALL, counts, average, zero_division)


@overload
def jaccard_score(y_true: Data, y_pred: Data, *, average: str = ..., **options: Unpack[Options]) -> float: ...
@overload
def jaccard_score(y_true: Data, y_pred: Data, *, average: None, **options: Unpack[Options]) -> Array: ...
def jaccard_score(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    pos_label: Label = 1,
    average: str | None = "binary",
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
) -> float | Array:
    """tp / (tp + fp + fn), also called intersection over union.

    Parameters
    ----------
    y_true, y_pred : array-like or sparse matrix
        One label a sample, or 0/1 matrices of samples by labels.
    labels, pos_label, average, sample_weight, zero_division
        As for `f1_score`, except that `zero_division` cannot be nan.

    Returns
    -------
    float, or an array with one score a class for `average=None`

    Examples
    --------
    >>> fastf1.jaccard_score([0, 0, 1], [0, 1, 1])
    0.5
    """
    if math.isnan(fill_value(zero_division)):
        raise invalid_parameter("zero_division", zero_division, "'warn', 0 or 1")
    counts = count_for_average(y_true, y_pred, labels, pos_label, average, sample_weight)
    if isinstance(counts, ContingencyTable):
        check_total(counts.counts.sum())
    return score_ratio(formulas.JACCARD, counts, average, zero_division)


@overload
def precision_recall_fscore_support(
    y_true: Data, y_pred: Data, *, average: None = ..., **options: Unpack[SupportOptions]
) -> tuple[Array, Array, Array, Array]: ...
@overload
def precision_recall_fscore_support(
    y_true: Data, y_pred: Data, *, average: str, **options: Unpack[SupportOptions]
) -> tuple[float, float, float, None]: ...
def precision_recall_fscore_support(
    y_true: Data,
    y_pred: Data,
    *,
    beta: float = 1.0,
    labels: Data = None,
    pos_label: Label = 1,
    average: str | None = None,
    warn_for: Collection[str] = ("precision", "recall", "f-score"),
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
) -> tuple[float | Array, float | Array, float | Array, Array | None]:
    """Precision, recall, F-beta and support from one pass.

    Parameters
    ----------
    y_true, y_pred : array-like or sparse matrix
        One label a sample, or 0/1 matrices of samples by labels.
    beta : float, default 1
        As for `fbeta_score`.
    labels, pos_label, average, sample_weight, zero_division
        As for `f1_score`, except that `average` is None by default.
    warn_for : list, tuple or set
        Which of "precision", "recall" and "f-score" warn where they are undefined.

    Returns
    -------
    precision, recall, fbeta, support
        Arrays with one value a class or, under an average, three floats and None.

    Examples
    --------
    >>> fastf1.precision_recall_fscore_support([0, 0, 0, 1], [0, 1, 1, 1], labels=[1])[1:]
    (array([1.]), array([0.5]), array([1]))
    """
    check_beta(beta)
    if isinstance(average, str) and average == "warn":  # scikit-learn 1.10's default, which stands for None
        average = None
    if not isinstance(warn_for, list | tuple | set):
        raise invalid_parameter(
            "warn_for", warn_for, "a list, tuple or set of 'precision', 'recall', 'f-score'"
        )
    counts = count_for_average(y_true, y_pred, labels, pos_label, average, sample_weight)
    f_warns = "f-score" in warn_for and 0 < beta < math.inf
    return (
        score_ratio(formulas.PRECISION, counts, average, zero_division, "precision" in warn_for),
        score_ratio(formulas.RECALL, counts, average, zero_division, "recall" in warn_for),
        score_ratio(formulas.f_beta(beta), counts, average, zero_division, f_warns),
        formulas.support(counts) if average is None and not isinstance(counts, ContingencyTable) else None,
    )
