"""Scores of probabilities: log loss, Brier score, their D² scores, and the calibration curve."""

import math
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from .._engine.losses import LossSums, epsilon_of, equal_bins, sum_binary, sum_multiclass
from .._engine.pairs import count_pairs
from .._engine.scored_rows import classes_of
from .._errors import LabelError, UndefinedMetricWarning, invalid_parameter, listing
from .._inputs.cells import UNKNOWN
from .._inputs.column import Column
from .._inputs.containers import as_column, as_labels, as_weights, check_is_container, check_same_shape
from .._inputs.indicators import ones_of
from .._inputs.scores import Scores, read_scores
from .._kernels.floats import BFLOAT16
from .._metrics.options import check_choice, check_count, check_flag
from .._types import Array, Data, Label
from .classes import class_columns, has_default_positive, plain_numbers, positive_index, positive_rows
from .targets import check_not_all_zero, check_pos_label, check_total, read_target, warn_like_sklearn

_EPSILON = 2.0**-52
_FIRST_ROWS = 1 << 14


class _Summed(NamedTuple):
    """The squared error is over all classes, also where only one's probability was given."""

    sums: LossSums
    n_classes: int
    class_weights: Callable[[], Array]  # of the classes that occur; only the D² scores pay for them


def _read(
    y_true: Data, y_proba: Data, sample_weight: Data, name: str = "y_proba"
) -> tuple[Column | Array, Scores, Array | None]:
    """One column of probabilities becomes a vector."""
    check_is_container(y_true, "y_true")
    true, probabilities = read_target(y_true, "y_true"), read_scores(y_proba, name)
    assert isinstance(true, Column | np.ndarray)  # sparse matrices were refused
    if probabilities.shape[1:] == (1,):
        probabilities = Scores(name, [chunk[:, 0] for chunk in probabilities.chunks])
    if len(probabilities.shape) > 2:
        raise ValueError(f"{name} has shape {probabilities.shape}. Pass one row of probabilities a sample.")
    check_same_shape("y_true", true.shape[:1], name, probabilities.shape[:1])
    return true, probabilities, as_weights(sample_weight, true.shape[:1])


def _check_not_empty(probabilities: Scores) -> None:
    if 0 in probabilities.shape:
        raise ValueError(f"{probabilities.name} is empty. Pass at least one sample.")


def _summed(sums: LossSums, columns: Array, probabilities: Scores, weights: Array | None) -> _Summed:
    def class_weights() -> Array:
        column = as_column(columns, "y_true")
        return count_pairs(column, column, weights, pairs=False).counts[0]

    if len(probabilities.shape) == 1:
        return _Summed(sums._replace(squared_error=2 * sums.squared_error), 2, class_weights)
    return _Summed(sums, probabilities.shape[1], class_weights)


def _sum_zeros_and_ones(true: Column | Array, probabilities: Scores, weights: Array | None) -> _Summed | None:
    """The commonest call needs no pass to find the classes, as the kernel takes only 0 and 1."""
    if len(probabilities.shape) > 1 or not isinstance(true, Column) or true.size == 0:
        return None
    values = plain_numbers(true)
    if values is None or not values[:_FIRST_ROWS].min() == 0 < values[:_FIRST_ROWS].max() == 1:
        return None
    try:
        return _summed(sum_binary(values, probabilities, weights), values, probabilities, weights)
    except ValueError:  # the general way says what is wrong
        return None


def _two_classes(true: Column | Array, probabilities: Scores) -> tuple[Column, Array]:
    if not isinstance(true, Column):
        raise ValueError(f"y_true has shape {true.shape}. Pass one label a sample.")
    _check_not_empty(probabilities)
    if len(classes := classes_of(true)) > 2:
        raise ValueError(
            f"{probabilities.name} has one probability a sample, which suits 2 classes, but y_true holds "
            f"{listing(classes)}. Pass y_true == label for one class against the rest."
        )
    return true, classes


def _sum_positive_class(
    true: Column | Array, probabilities: Scores, weights: Array | None, pos_label: Label
) -> _Summed:
    if pos_label in (None, 1) and (summed := _sum_zeros_and_ones(true, probabilities, weights)):
        return summed
    true, classes = _two_classes(true, probabilities)
    is_text = isinstance(classes[0], str | bytes)
    takes_greater = pos_label is None and not is_text and not has_default_positive(classes)
    index = len(classes) - 1 if takes_greater else positive_index(classes, pos_label)
    outcomes = positive_rows(true, classes, index)
    return _summed(sum_binary(outcomes, probabilities, weights), outcomes, probabilities, weights)


def _given_classes(labels: Data) -> Array:
    given = as_labels(labels, "labels")
    if len(classes := np.unique(given)) < len(given):
        raise ValueError(f"labels is {listing(given)}. Name each class once.")
    if not np.array_equal(given, classes):
        warn_like_sklearn(
            f"labels is {listing(given)}, but the columns of y_proba are taken to be in sorted order: "
            f"{listing(classes)}. Sort labels, and the columns with it."
        )
    return classes


def _check_width(probabilities: Scores, n_classes: int, source: str) -> None:
    if n_classes < 2 or (probabilities.shape[1:] or (2,)) != (n_classes,):
        advice = "Pass one column for each of 2 or more classes"
        raise LabelError(
            f"y_proba has shape {probabilities.shape}, but {source} has {n_classes:,} "
            f"{'class' if n_classes == 1 else 'classes'}. {advice}"
            + (", and name them in labels if y_true lacks some." if source == "y_true" else ".")
        )


def _sum_columns(columns: Array, probabilities: Scores, weights: Array | None) -> _Summed:
    add_up = sum_binary if len(probabilities.shape) == 1 else sum_multiclass
    return _summed(add_up(columns, probabilities, weights), columns, probabilities, weights)


def _sum_indicators(true: Array, probabilities: Scores, weights: Array | None) -> _Summed:
    """One-hot rows, or rows of any number of ones. Each one adds the logarithm of its probability."""
    _check_width(probabilities, true.shape[1], "y_true")
    ones = ones_of(true, "y_true", 0)
    columns = ones.argmax(axis=1)
    of_first = _sum_columns(columns, probabilities, weights)
    if np.count_nonzero(ones) == len(ones) and ones[np.arange(len(ones)), columns].all():
        return of_first
    epsilon = epsilon_of(probabilities)
    if len(probabilities.shape) == 1:
        second = probabilities.to_numpy().astype(np.float64)
        probabilities = Scores(probabilities.name, [np.stack([1 - second, second], axis=1)])
    only_ones = np.where(ones, np.uint8(1), np.uint8(UNKNOWN))
    of_ones = sum_binary(only_ones, probabilities, weights, epsilon=epsilon)
    squared_error = sum_binary(ones, probabilities, weights).squared_error.sum()
    sums = of_first.sums._replace(log_loss=of_ones.log_loss.sum(), squared_error=squared_error)
    return _Summed(sums, true.shape[1], lambda: of_ones.weight)


def _sum_classes(true: Column | Array, probabilities: Scores, weights: Array | None, labels: Data) -> _Summed:
    """The columns are the sorted classes, and a vector is the greater of two."""
    _check_not_empty(probabilities)
    if labels is None and (summed := _sum_zeros_and_ones(true, probabilities, weights)):
        return summed
    if isinstance(true, Column):
        present = classes_of(true)
        classes = present if labels is None else _given_classes(labels)
        _check_width(probabilities, len(classes), "y_true" if labels is None else "labels")
        summed = _sum_columns(class_columns(true, present, classes), probabilities, weights)
    elif labels is None:
        summed = _sum_indicators(true, probabilities, weights)
    else:
        raise LabelError("y_true is a 0/1 matrix, whose columns are its classes. Leave labels out.")
    precision = 2.0**-7 if probabilities.chunks[0].dtype == BFLOAT16 else epsilon_of(probabilities)
    if summed.sums.max_sum_error > math.sqrt(precision) + 1e-8:
        warn_like_sklearn(
            f"The y_prob values do not sum to one: a row is off by {summed.sums.max_sum_error:.3g}. "
            "Pass each class's probability, such as the softmax of logits."
        )
    return summed


def _sum_for_brier(
    true: Column | Array, probabilities: Scores, weights: Array | None, pos_label: Label, labels: Data
) -> _Summed:
    if len(probabilities.shape) == 1:
        return _sum_positive_class(true, probabilities, weights, pos_label)
    return _sum_classes(true, probabilities, weights, labels)


def _total_weight(summed: _Summed, weights: Array | None) -> float:
    check_not_all_zero(summed.sums.weight, weights)
    check_total(summed.sums.weight)
    return float(summed.sums.weight)


def _renamed(y_proba: Data, y_pred: Data) -> Data:
    if isinstance(y_pred, str) and y_pred == "deprecated":
        if y_proba is None:
            raise ValueError("y_proba is missing. Pass the predicted probabilities.")
        return y_proba
    if y_proba is not None:
        raise ValueError("y_pred is the old name of y_proba. Pass only y_proba.")
    warn_like_sklearn("y_pred is now named y_proba, and scikit-learn will drop the old name.", FutureWarning)
    return y_pred


def _is_too_short(probabilities: Scores) -> bool:
    if is_short := probabilities.shape[0] < 2:
        warn_like_sklearn("D^2 is ill-defined for fewer than 2 samples, and is NaN.", UndefinedMetricWarning)
    return is_short


def _share_saved(loss: float, baseline: float) -> float:
    """The two are summed in different ways, so the baseline's own score would round to either side of 0."""
    return 0.0 if baseline and math.isclose(loss, baseline, rel_tol=1e-14) else float(1 - loss / baseline)


def log_loss(
    y_true: Data,
    y_proba: Data = None,
    *,
    normalize: bool = True,
    sample_weight: Data = None,
    labels: Data = None,
    y_pred: Data = "deprecated",
) -> float:
    """The cross-entropy: the mean of minus the natural logarithm of the true class's probability.

    Parameters
    ----------
    y_true : array-like
        One label a sample, or one-hot rows.
    y_proba : array-like of shape (n_samples, n_classes) or (n_samples,)
        One column a class, in sorted order, or the probability of the greater of two classes. It is kept
        away from 0 and 1 by the precision of its type, so the loss is finite.
    normalize : bool, default True
        False gives the sum.
    sample_weight : array-like of shape (n_samples,), optional
    labels : array-like, optional
        The sorted classes of the columns, where `y_true` lacks some.
    y_pred : array-like, optional
        The old name of `y_proba`.

    Returns
    -------
    float

    Examples
    --------
    >>> round(fastf1.log_loss(["ham", "spam", "spam"], [0.5, 0.5, 0.5]), 6)
    0.693147
    """
    check_flag("normalize", normalize)
    true, probabilities, weights = _read(y_true, _renamed(y_proba, y_pred), sample_weight)
    summed = _sum_classes(true, probabilities, weights, labels)
    check_not_all_zero(summed.sums.weight, weights)
    return float(summed.sums.log_loss) / (_total_weight(summed, weights) if normalize else 1)


def brier_score_loss(
    y_true: Data,
    y_proba: Data,
    *,
    sample_weight: Data = None,
    pos_label: Label = None,
    labels: Data = None,
    scale_by_half: bool | Literal["auto"] = "auto",
) -> float:
    """The mean squared distance between the probabilities and the true class as a one-hot row.

    Parameters
    ----------
    y_true : array-like
        One label a sample, or one-hot rows.
    y_proba : array-like of shape (n_samples, n_classes) or (n_samples,)
        One column a class, in sorted order, or the probability of `pos_label`.
    sample_weight : array-like of shape (n_samples,), optional
    pos_label : label, optional
        For one probability a sample. Labels that are text need it; of numbers, the greater is positive.
    labels : array-like, optional
        The sorted classes of the columns, where `y_true` lacks some.
    scale_by_half : bool or "auto", default "auto"
        Halves the score, so that it lies from 0 to 1. "auto" does so for two classes only.

    Returns
    -------
    float

    Examples
    --------
    >>> fastf1.brier_score_loss([0, 1], [0.5, 0.75])
    0.15625
    """
    check_pos_label(pos_label)
    is_auto = isinstance(scale_by_half, str) and scale_by_half == "auto"
    if not is_auto and not isinstance(scale_by_half, bool | np.bool_):
        raise invalid_parameter("scale_by_half", scale_by_half, "True, False or 'auto'")
    true, probabilities, weights = _read(y_true, y_proba, sample_weight)
    summed = _sum_for_brier(true, probabilities, weights, pos_label, labels)
    is_halved = summed.n_classes == 2 if is_auto else scale_by_half
    return float(summed.sums.squared_error) / _total_weight(summed, weights) / (2 if is_halved else 1)


def d2_log_loss_score(
    y_true: Data,
    y_proba: Data = None,
    *,
    sample_weight: Data = None,
    labels: Data = None,
    y_pred: Data = "deprecated",
) -> float:
    """The share of the log loss that the model saves over always predicting the classes' frequencies.

    Parameters
    ----------
    y_true, y_proba, sample_weight, labels, y_pred
        As for `log_loss`.

    Returns
    -------
    float
        At most 1, and negative for a model that is worse than the frequencies. NaN, with a warning, for
        fewer than two samples.

    Examples
    --------
    >>> round(fastf1.d2_log_loss_score([0, 1], [0.25, 0.75]), 3)
    0.585
    """
    true, probabilities, weights = _read(y_true, _renamed(y_proba, y_pred), sample_weight)
    if _is_too_short(probabilities):
        return math.nan
    summed = _sum_classes(true, probabilities, weights, labels)
    class_weights = summed.class_weights()
    frequencies = np.clip(class_weights / _total_weight(summed, weights), _EPSILON, 1 - _EPSILON)
    return _share_saved(summed.sums.log_loss, -np.sum(class_weights * np.log(frequencies)))


def d2_brier_score(
    y_true: Data, y_proba: Data, *, sample_weight: Data = None, pos_label: Label = None, labels: Data = None
) -> float:
    """The Brier skill score: the share of the Brier score saved over predicting the classes' frequencies.

    Parameters
    ----------
    y_true, y_proba, sample_weight, pos_label, labels
        As for `brier_score_loss`.

    Returns
    -------
    float
        At most 1, and negative for a model that is worse than the frequencies. NaN, with a warning, for
        fewer than two samples.

    Examples
    --------
    >>> fastf1.d2_brier_score([0, 1], [0.25, 0.75])
    0.75
    """
    check_pos_label(pos_label)
    true, probabilities, weights = _read(y_true, y_proba, sample_weight)
    if _is_too_short(probabilities):
        return math.nan
    summed = _sum_for_brier(true, probabilities, weights, pos_label, labels)
    class_weights, total = summed.class_weights(), _total_weight(summed, weights)
    if isinstance(true, Column):  # summed in another order, a lone class could differ from the total
        total = class_weights.sum()
    return _share_saved(summed.sums.squared_error, np.sum(class_weights * (1 - class_weights / total)))


def calibration_curve(
    y_true: Data,
    y_prob: Data,
    *,
    pos_label: Label = None,
    n_bins: int | Literal["cube_root"] = 5,
    strategy: str = "uniform",
) -> tuple[Array, Array]:
    """The points of a reliability diagram, as in `sklearn.calibration`.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        Labels of two classes.
    y_prob : array-like of shape (n_samples,)
        The probability of the positive class.
    pos_label : label, optional
        Labels 0 and 1, or -1 and 1, need none.
    n_bins : int or "cube_root", default 5
        A bin holds its upper edge, and empty ones are left out. "cube_root" is that of the number of samples.
    strategy : "uniform" or "quantile", default "uniform"
        Bins of equal width, or with equally many samples.

    Returns
    -------
    prob_true, prob_pred : arrays
        The share of positives in each bin, and its mean probability.

    Examples
    --------
    >>> fastf1.calibration_curve([0, 1, 1, 1], [0.25, 0.25, 0.75, 1.0], n_bins=2)
    (array([0.5, 1. ]), array([0.25 , 0.875]))
    """
    check_pos_label(pos_label)
    if n_bins != "cube_root":
        check_count("n_bins", n_bins, 1)
    check_choice("strategy", strategy, ("uniform", "quantile"))
    target, probabilities, _ = _read(y_true, y_prob, None, "y_prob")
    if len(probabilities.shape) > 1:
        raise ValueError(
            f"y_prob has shape {probabilities.shape}. Pass the positive class's, such as proba[:, 1]."
        )
    true, classes = _two_classes(target, probabilities)
    outcomes = positive_rows(true, classes, positive_index(classes, pos_label))
    edges = equal_bins(math.ceil(true.size ** (1 / 3)) if n_bins == "cube_root" else n_bins)
    if strategy == "quantile":
        with np.errstate(invalid="ignore"):  # the sums say where a value is no probability
            edges = np.percentile(probabilities.to_numpy(), edges * 100).astype(np.float64)
    bins = sum_binary(outcomes, probabilities, None, edges).bins
    sizes, predicted, positives = bins[bins[:, 0] > 0].T
    return positives / sizes, predicted / sizes
