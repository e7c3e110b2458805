"""Evaluation metrics for early stopping in LightGBM and XGBoost. Neither library is imported."""

from __future__ import annotations

import math
import numbers
import traceback
from typing import Protocol, overload

import numpy as np

from .._counts.multilabel.counts import MultilabelCounts
from .._counts.single_label.counts import Counts
from .._errors import invalid_parameter
from .._inputs.containers import as_array, as_numbers, check_finite
from .._metrics.scoring import OneAverage, check_needs, check_one_number, parse_metric, single_score
from .._metrics.table import Metric, Needs
from .._types import Array, Data

# Unless it is told otherwise, XGBoost maximises a metric whose name starts with one of these.
_MAXIMISED_BY_XGBOOST = ("auc", "map", "ndcg", "pre")


class _DataSet(Protocol):
    """LightGBM's Dataset or XGBoost's DMatrix."""

    def get_label(self) -> Data: ...

    def get_weight(self) -> Data: ...


class _BoostingMetric:
    """A class and not a closure, so that a model that holds one still pickles.

    Such pickles name this module, the two subclasses and the three attributes.
    """

    def __init__(self, metric: str, threshold: float | None, average: OneAverage) -> None:
        if not (threshold is None or (isinstance(threshold, numbers.Real) and threshold == threshold)):
            raise invalid_parameter("threshold", threshold, "a number, or None for a probability above 0.5")
        scoring = parse_metric(metric, average)
        check_needs(scoring, Needs.RATIO, Needs.CLASSES, Needs.TWO_CLASSES, Needs.OUTCOMES)
        check_one_number(scoring)
        self.metric, self.threshold, self.average = metric, threshold, average

    @property
    def _entry(self) -> Metric:
        return parse_metric(self.metric, self.average).metric

    def _score(self, first: Data, second: Data, weights: Data) -> float:
        """Both libraries pass (predictions, data set) when training, and (labels, predictions) in fit."""
        true, outputs = first, second
        if hasattr(second, "get_label"):
            true, outputs, weights = second.get_label(), first, second.get_weight()
        weights = weights if weights is not None and len(weights) else None
        true, outputs = as_array(true, "y_true"), as_numbers(outputs, "The model's output")
        check_finite(outputs, "The model's output")

        counts: Counts | MultilabelCounts = Counts(pairs=False)
        if outputs.shape[1:] in ((), (1,)):
            counts.update(*self._one_output(true, outputs.reshape(-1)), weights)
        elif true.size == outputs.size:
            counts = MultilabelCounts().update(true.reshape(outputs.shape), self._positive(outputs), weights)
        else:
            counts.update(true, outputs.argmax(axis=1), weights)
        score = counts.score(self.metric, average=self.average, zero_division=0)
        # No later round compares as better than NaN, so an undefined score counts as the worst one.
        return self._entry.range[not self._entry.greater_is_better] if math.isnan(score) else score

    def _one_output(self, true: Array, outputs: Array) -> tuple[Array, Array]:
        """The true and the predicted classes of a model that gives one number a row."""
        if self.threshold is None and outputs.min() >= 0 and outputs.max() > 1 and _are_whole(outputs):
            return true, outputs  # classes, as multi:softmax gives
        return self._binary_labels(true), self._positive(outputs)

    def _binary_labels(self, true: Array) -> Array:
        return true

    def _gives_margins(self) -> bool:
        return False

    def _positive(self, outputs: Array) -> Array:
        if self.threshold is not None:
            return outputs >= self.threshold
        if self._gives_margins() or outputs.min() < 0 or outputs.max() > 1:
            raise ValueError(
                "The model gives raw scores, not probabilities, as it does with a custom objective. "
                "Say where the positive class starts: pass threshold=0 for logits."
            )
        return outputs > 0.5


def _are_whole(values: Array) -> bool:
    return values.dtype.kind in "biu" or (
        values.dtype.kind == "f" and np.array_equal(values, np.trunc(values))
    )


class _LightGBMMetric(_BoostingMetric):
    def _binary_labels(self, true: Array) -> Array:
        # Fractions are cross-entropy's soft labels, which the counts refuse.
        return true > 0 if _are_whole(true) else true

    def __call__(self, first: Data, second: Data, weight: Data = None) -> tuple[str, float, bool]:
        return self.metric, self._score(first, second, weight), self._entry.greater_is_better


class _XGBoostMetric(_BoostingMetric):
    @property
    def __name__(self) -> str:
        if self._entry.greater_is_better:
            return f"one_minus_{self.metric}"
        return f"loss_{self.metric}" if self.metric.startswith(_MAXIMISED_BY_XGBOOST) else self.metric

    def _gives_margins(self) -> bool:
        """Margins can look like probabilities for many rounds. Only the Booster that calls us knows."""
        callers = (frame for frame, _ in traceback.walk_stack(None) if frame.f_code.co_name == "eval_set")
        return any(frame.f_locals.get("output_margin") for frame in callers)

    @overload
    def __call__(self, first: Data, second: _DataSet) -> tuple[str, float]: ...

    @overload
    def __call__(self, first: Data, second: Data, sample_weight: Data = None) -> float: ...

    def __call__(self, first: Data, second: Data, sample_weight: Data = None) -> tuple[str, float] | float:
        score = self._score(first, second, sample_weight)
        loss = 1 - score if self._entry.greater_is_better else score
        return (self.__name__, loss) if hasattr(second, "get_label") else loss


def lightgbm_metric(
    metric: str = "f1_macro", *, threshold: float | None = None, average: OneAverage = "binary"
) -> _LightGBMMetric:
    """Make a metric for LightGBM's `feval=` and `eval_metric=`.

    Set `metric="None"` in the model's parameters, or its default metric can stop the training too.
    As in LightGBM, every label above 0 is positive for a binary model.

    Parameters
    ----------
    metric : str, default="f1_macro"
        A metric's name, as `Counts.score` takes it. A round in which it is undefined gets its worst value.
    threshold : float, optional
        The least output that is positive, in every round. By default the outputs must be probabilities,
        and are positive above 0.5. A custom objective gives raw scores: pass 0 if they are logits.
        A multiclass model needs none, as its greatest output decides.
    average : str or dict, default="binary"
        The average, for a name such as "f1" that gives none.

    Returns
    -------
    callable
        It gives LightGBM the name, the score, and whether higher is better. It can be pickled.

    Examples
    --------
    >>> fastf1.lightgbm_metric("f1")([0, 1, 1], [0.6, 0.7, 0.8])
    ('f1', 0.8, True)
    """
    single_score(parse_metric(metric, average))
    return _LightGBMMetric(metric, threshold, average)


def xgboost_metric(
    metric: str = "f1_macro", *, threshold: float | None = None, average: OneAverage = "binary"
) -> _XGBoostMetric:
    """Make a metric for XGBoost's `custom_metric=` and `eval_metric=`, for single-label or multilabel models.

    XGBoost minimises a custom metric, so a score is reported as the loss "one_minus_<metric>".
    Do not set `maximize`.

    Parameters
    ----------
    metric : str, default="f1_macro"
        A metric's name, as `Counts.score` takes it. A round in which it is undefined gets its worst value.
    threshold : float, optional
        The least output that is positive, in every round. By default the outputs must be probabilities,
        and are positive above 0.5. A custom objective gives margins, and is refused from the first round
        without a threshold: pass 0 if they are logits. A multiclass model needs none.
    average : str or dict, default="binary"
        The average, for a name such as "f1" that gives none.

    Returns
    -------
    callable
        It gives XGBoost the loss. It can be pickled.

    Examples
    --------
    >>> fastf1.xgboost_metric("accuracy")([0, 1, 1, 1], [0.6, 0.7, 0.8, 0.9])
    0.25
    """
    return _XGBoostMetric(metric, threshold, average)
