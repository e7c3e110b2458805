"""top_k_accuracy_score."""

from .._engine.pairs import count_pairs
from .._engine.top_k import count_top_k
from .._errors import UndefinedMetricWarning, warn
from .._inputs.column import Column
from .._inputs.containers import check_is_container, check_same_shape
from .._inputs.scores import Scores, as_finite_weights, as_scores, read_scores
from .._metrics.options import check_count, check_flag
from .._types import Data
from .classes import class_columns, sorted_classes
from .targets import check_total, read_target


def top_k_accuracy_score(
    y_true: Data,
    y_score: Data,
    *,
    k: int = 2,
    normalize: bool = True,
    sample_weight: Data = None,
    labels: Data = None,
) -> float:
    """The share of samples whose class is among their k greatest scores, or their number.

    Of equal scores, the later class comes first, as in scikit-learn.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
    y_score : array-like of shape (n_samples, n_classes), or (n_samples,) for two classes
        Finite scores, with one column a class in sorted order. One score a sample is that of the greater
        class. It is cut at 0.5 if all scores lie from 0 to 1, and otherwise at 0.
    k : int, default 2
    normalize : bool, default True
        False gives the number of such samples, or their weight.
    sample_weight : array-like of shape (n_samples,), optional
    labels : array-like, optional
        The class of each column, sorted. It is needed where y_true lacks a class.

    Returns
    -------
    float

    Examples
    --------
    >>> scores = [[0.5, 0.3, 0.2], [0.5, 0.4, 0.1], [0.2, 0.3, 0.5], [0.7, 0.2, 0.1]]
    >>> fastf1.top_k_accuracy_score([0, 1, 2, 2], scores, k=2)
    0.75
    """
    check_count("k", k, 1)
    check_flag("normalize", normalize)
    check_is_container(y_true, "y_true")
    true, scores = read_target(y_true, "y_true"), read_scores(y_score)
    if not isinstance(true, Column):
        raise ValueError(f"y_true has shape {true.shape}. Pass one label a sample, or use RankCounts.")
    check_same_shape("y_true", (true.size,), "y_score", scores.shape[:1])
    if true.size == 0:
        raise ValueError("y_true and y_score are empty. Pass at least one sample.")
    weights = as_finite_weights(sample_weight, true.size)

    present = count_pairs(true, true, None, False).labels
    classes = present if labels is None else sorted_classes(labels)
    _check_width(scores, len(classes), labels is None)
    columns = class_columns(true, present, classes)
    if len(classes) > 2:
        hits = count_top_k(columns, scores, min(int(k), len(classes)), weights)
    else:
        score = as_scores(scores.to_numpy(), (true.size,))
        threshold = 0.5 if score.min() >= 0 and score.max() <= 1 else 0
        right = ((score > threshold) == columns) | (k > 1)
        hits = float(right.sum() if weights is None else (weights * right).sum())
    if k >= len(classes):
        message = f"k={k} takes in all {len(classes)} classes, so the score is perfect and means nothing."
        warn(message, UndefinedMetricWarning, module="sklearn.metrics._ranking")
    if not normalize:
        return hits
    total = true.size if weights is None else float(weights.sum())
    check_total(total)
    return hits / total


def _check_width(scores: Scores, n_classes: int, is_inferred: bool) -> None:
    if scores.shape[1:] in (((), (1,)) if n_classes == 2 else ((n_classes,),) if n_classes > 2 else ()):
        return
    if scores.shape[1:] == (2,) and n_classes <= 2:
        advice = "For two classes, pass the scores of the greater one, such as proba[:, 1]."
    elif is_inferred:
        advice = "Pass one column a class, and name them in labels if y_true lacks some."
    else:
        advice = "Pass one column for each of them."
    source = "y_true" if is_inferred else "labels"
    raise ValueError(f"y_score has shape {scores.shape}, but {source} has {n_classes:,} classes. {advice}")
