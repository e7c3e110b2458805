"""Precision, recall, the F-scores and Jaccard."""

import math
from collections.abc import Collection
from typing import Any

from .._engine.records import ContingencyTable
from .._errors import invalid_parameter
from .._metrics import formulas
from .._metrics.options import check_beta, fill_value
from .._types import Data
from .classwise import count_for_average, score_ratio
from .targets import check_total


def f1_score(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Data = None,
    zero_division: Any = "warn",
) -> Any:
    """The F1 score, 2PR / (P + R), as sklearn.metrics.f1_score gives it.

    y_true and y_pred hold one label a sample, or are 0/1 matrices of samples by labels.
    `average` is "binary" (the class `pos_label` alone), "micro" (all classes pooled), "macro" (the mean
    of the classes' scores), "weighted" (by support), "samples" (the mean over multilabel samples), or
    None for an array with one score a class. `labels` picks and orders the classes.
    An undefined score becomes `zero_division`: 0, 1, nan (left out of means), or 0 with a warning.

    >>> fastf1.f1_score([1, 1, 1, 1, 1, 0], [1, 1, 1, 0, 0, 0])
    0.75
    >>> fastf1.f1_score(["cat", "cat", "cat", "hen"], ["cat", "hen", "hen", "hen"], average="macro")
    0.5
    """
    counts = count_for_average(y_true, y_pred, labels, pos_label, average, sample_weight)
    return score_ratio(formulas.F1, counts, average, zero_division)


def fbeta_score(
    y_true: Data,
    y_pred: Data,
    *,
    beta: float,
    labels: Data = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Data = None,
    zero_division: Any = "warn",
) -> Any:
    """The F-score in which recall matters `beta` times as much as precision. See f1_score for the options.

    >>> round(fastf1.fbeta_score([0, 0, 1], [0, 1, 1], beta=2), 3)
    0.833
    """
    check_beta(beta)
    counts = count_for_average(y_true, y_pred, labels, pos_label, average, sample_weight)
    return score_ratio(formulas.f_beta(beta), counts, average, zero_division, warns=0 < beta < math.inf)


def precision_score(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Data = None,
    zero_division: Any = "warn",
) -> Any:
    """tp / (tp + fp): how many predictions of a class are right. See f1_score for the options.

    >>> fastf1.precision_score([0, 0, 1], [0, 1, 1])
    0.5
    """
    counts = count_for_average(y_true, y_pred, labels, pos_label, average, sample_weight)
    return score_ratio(formulas.PRECISION, counts, average, zero_division)


def recall_score(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Data = None,
    zero_division: Any = "warn",
) -> Any:
    """tp / (tp + fn): how many samples of a class are found. See f1_score for the options.

    >>> fastf1.recall_score([0, 0, 1], [0, 1, 1], average=None)
    array([0.5, 1. ])
    """
    counts = count_for_average(y_true, y_pred, labels, pos_label, average, sample_weight)
    return score_ratio(formulas.RECALL, counts, average, zero_division)


def jaccard_score(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Data = None,
    zero_division: Any = "warn",
) -> Any:
    """tp / (tp + fp + fn), or intersection over union. The options are f1_score's, without nan.

    >>> fastf1.jaccard_score([0, 0, 1], [0, 1, 1])
    0.5
    """
    if math.isnan(fill_value(zero_division)):
        raise invalid_parameter("zero_division", zero_division, "'warn', 0 or 1")
    counts = count_for_average(y_true, y_pred, labels, pos_label, average, sample_weight)
    if isinstance(counts, ContingencyTable):
        check_total(counts.amounts.sum())
    return score_ratio(formulas.JACCARD, counts, average, zero_division)


def precision_recall_fscore_support(
    y_true: Data,
    y_pred: Data,
    *,
    beta: float = 1.0,
    labels: Data = None,
    pos_label: Any = 1,
    average: str | None = None,
    warn_for: Collection[str] = ("precision", "recall", "f-score"),
    sample_weight: Data = None,
    zero_division: Any = "warn",
) -> tuple[Any, Any, Any, Any]:
    """Precision, recall, F-beta and support from one pass. Support is None under an average.

    `warn_for` names the scores that warn where they are undefined. See f1_score for the other options.

    >>> fastf1.precision_recall_fscore_support([0, 0, 0, 1], [0, 1, 1, 1], labels=[1])[1:]
    (array([1.]), array([0.5]), array([1]))
    """
    check_beta(beta)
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
