"""Evaluation metrics for early stopping in LightGBM and XGBoost. Neither library is imported."""

import numbers
from typing import Any

import numpy as np

from .._counts.counts import Counts
from .._errors import invalid_parameter
from .._inputs.containers import as_numbers, check_finite
from .._metrics.scoring import Average, parse_metric, single_score
from .._types import Data


class _BoostingMetric:
    """A class and not a closure, so that a model that holds one still pickles."""

    def __init__(self, metric: str, threshold: float | None, average: Average) -> None:
        if not (threshold is None or (isinstance(threshold, numbers.Real) and threshold == threshold)):
            raise invalid_parameter("threshold", threshold, "a number, or None for a probability above 0.5")
        self.is_loss = not single_score(parse_metric(metric, average)).metric.greater_is_better
        self.metric, self.threshold, self.average = metric, threshold, average

    def score(self, first: Data, second: Any, weights: Data) -> float:
        """Both libraries pass (predictions, data set) when training, and (labels, predictions) in fit."""
        true, outputs = first, second
        if hasattr(second, "get_label"):
            true, outputs, weights = second.get_label(), first, second.get_weight()
        weights = weights if weights is not None and len(weights) else None
        counts = Counts(pairs=False).update(true, self._classes(outputs), weights)
        return float(counts.score(self.metric, average=self.average, zero_division=0))

    def _classes(self, outputs: Data) -> Data:
        scores = as_numbers(outputs, "The model's output")
        check_finite(scores, "The model's output")
        if scores.ndim == 2 and scores.shape[1] > 1:
            return scores.argmax(axis=1)
        scores = scores.reshape(-1)
        if self.threshold is not None:
            return scores >= self.threshold
        if scores.min() >= 0 and scores.max() <= 1:
            return scores > 0.5
        if scores.min() >= 0 and np.array_equal(scores, np.trunc(scores)):  # as multi:softmax gives
            return scores
        raise ValueError(
            "The model gives raw scores, not probabilities, as it does with a custom objective. "
            "Pass threshold=0 for logits."
        )


class _LightGBMMetric(_BoostingMetric):
    def __call__(self, first: Data, second: Any, weight: Data = None) -> tuple[str, float, bool]:
        return self.metric, self.score(first, second, weight), not self.is_loss


class _XGBoostMetric(_BoostingMetric):
    @property
    def __name__(self) -> str:
        return self.metric if self.is_loss else f"one_minus_{self.metric}"

    def __call__(self, first: Data, second: Any, sample_weight: Data = None) -> Any:
        score = self.score(first, second, sample_weight)
        loss = score if self.is_loss else 1 - score
        return (self.__name__, loss) if hasattr(second, "get_label") else loss


def lightgbm_metric(
    metric: str = "f1_macro", *, threshold: float | None = None, average: Average = "binary"
) -> Any:
    """A metric for LightGBM's `feval=` and `eval_metric=`, which says that higher is better.

    Set `metric="None"` in the model's parameters, or its default metric can stop the training too.
    A binary output is positive from `threshold` up, by default where its probability is above 0.5.

    >>> fastf1.lightgbm_metric("f1")([0, 1, 1], [0.6, 0.7, 0.8])
    ('f1', 0.8, True)
    """
    return _LightGBMMetric(metric, threshold, average)


def xgboost_metric(
    metric: str = "f1_macro", *, threshold: float | None = None, average: Average = "binary"
) -> Any:
    """A metric for XGBoost's `custom_metric=` and `eval_metric=`, as a loss named "one_minus_<metric>".

    XGBoost minimises a custom metric, so the score itself would keep the first iteration. Do not set
    `maximize`. The options are those of lightgbm_metric.

    >>> fastf1.xgboost_metric("accuracy")([0, 1, 1, 1], [0.6, 0.7, 0.8, 0.9])
    0.25
    """
    return _XGBoostMetric(metric, threshold, average)
