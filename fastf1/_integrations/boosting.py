"""Evaluation metrics for early stopping in LightGBM and XGBoost. Neither library is imported."""

from __future__ import annotations

import json
import math
import numbers
import re
import traceback
from enum import Enum, auto
from typing import Any, Protocol, overload

import numpy as np

from .._counts.multilabel.counts import MultilabelCounts
from .._counts.scores.counts import ScoreCounts
from .._counts.single_label.counts import Counts
from .._counts.thresholds.counts import ThresholdCounts
from .._errors import invalid_parameter
from .._inputs.containers import as_array, as_numbers, check_finite
from .._metrics.options import check_flag
from .._metrics.scoring import (
    SCORE_NEEDS,
    SINGLE_LABEL_NEEDS,
    OneAverage,
    check_needs,
    check_one_number,
    parse_metric,
    single_score,
)
from .._metrics.table import Metric, Needs
from .._types import Array, Data

# Unless it is told otherwise, XGBoost maximises a metric whose name starts with one of these.
_MAXIMISED_BY_XGBOOST = ("auc", "map", "ndcg", "pre")
# LightGBM's objectives whose outputs are no probabilities, with their aliases. It calls a function "none".
_RAW_IN_LIGHTGBM = re.compile(r"none|null|custom|na|.*(lambda|rank|ndcg).*")
_RAW_OUTPUTS = "The model gives raw scores, not probabilities, as it does with a custom objective."


class _Output(Enum):
    RAW = auto()
    CLASSES = auto()
    UNKNOWN = auto()  # judged by its values


class _DataSet(Protocol):
    """LightGBM's Dataset or XGBoost's DMatrix."""

    def get_label(self) -> Data: ...

    def get_weight(self) -> Data: ...


class _BoostingMetric:
    """A class and not a closure, so that a model that holds one still pickles.

    Such pickles name this module, the two subclasses and the attributes.
    """

    logits = False  # in a pickle that lacks it

    def __init__(self, metric: str, threshold: float | None, average: OneAverage, logits: bool) -> None:
        check_flag("logits", logits)
        if not (threshold is None or (isinstance(threshold, numbers.Real) and threshold == threshold)):
            raise invalid_parameter("threshold", threshold, "a number, or None for a probability above 0.5")
        scoring = parse_metric(metric, average)
        check_needs(scoring, *SINGLE_LABEL_NEEDS, *SCORE_NEEDS)
        check_one_number(scoring)
        if threshold is not None and scoring.metric.needs in SCORE_NEEDS:
            raise ValueError(f"{metric} does not depend on a threshold. Leave out `threshold=`.")
        self.metric, self.threshold, self.average, self.logits = metric, threshold, average, logits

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

        takes_scores, kind = self._entry.needs in SCORE_NEEDS, self._kind_of_output()
        counts = (self._count_scores if takes_scores else self._count_labels)(true, outputs, weights, kind)
        score = counts.score(self.metric, average=self.average, zero_division=math.nan if takes_scores else 0)
        # No later round compares as better than NaN, so an undefined score counts as the worst one.
        return self._entry.range[not self._entry.greater_is_better] if math.isnan(score) else score

    def _count_labels(
        self, true: Array, outputs: Array, weights: Data, kind: _Output
    ) -> Counts | MultilabelCounts:
        if outputs.shape[1:] in ((), (1,)):
            return Counts(pairs=False).update(*self._one_output(true, outputs.reshape(-1), kind), weights)
        if true.size == outputs.size:
            return MultilabelCounts().update(
                true.reshape(outputs.shape), self._positive(outputs, kind), weights
            )
        return Counts(pairs=False).update(true, self._class_of_outputs(outputs, kind), weights)

    def _count_scores(
        self, true: Array, outputs: Array, weights: Data, kind: _Output
    ) -> ThresholdCounts | ScoreCounts:
        if kind is _Output.CLASSES:
            raise ValueError(f"The model gives classes, but {self.metric} needs scores. Use multi:softprob.")
        is_binary, takes_curves = outputs.shape[1:] in ((), (1,)), self._entry.needs is Needs.THRESHOLDS
        if not (self.logits or (is_binary and takes_curves)) and _are_raw(outputs, kind):
            raise ValueError(f"{_RAW_OUTPUTS} If they are logits, pass `logits=True`.")
        if is_binary:
            counts = ThresholdCounts(logits=self.logits)
            return counts.update(self._binary_labels(true), outputs.reshape(-1), weights)
        is_multilabel = true.size == outputs.size
        true = true.reshape(outputs.shape) if is_multilabel else true
        return ScoreCounts(None, is_multilabel, self.logits, takes_curves).update(true, outputs, weights)

    def _one_output(self, true: Array, outputs: Array, kind: _Output) -> tuple[Array, Array]:
        """The true and the predicted classes of a model that gives one number a row."""
        if kind is _Output.CLASSES and self.threshold is not None:
            raise ValueError(
                "The model gives classes, so a threshold has nothing to cut. Leave out `threshold=`, or for "
                "two classes train with multi:softprob."
            )
        may_be_classes = (
            kind is _Output.UNKNOWN and self.threshold is None and not self.logits and outputs.min() >= 0
        )
        if kind is _Output.CLASSES or (may_be_classes and outputs.max() > 1 and _are_integers(outputs)):
            return true, outputs
        return self._binary_labels(true), self._positive(outputs, kind)

    def _class_of_outputs(self, outputs: Array, kind: _Output) -> Array:
        """The predictions of a multiclass model."""
        if self.threshold is None:
            return outputs.argmax(axis=1)
        if outputs.shape[1] > 2 or self.logits or _are_raw(outputs, kind):
            raise ValueError(
                f"The model gives a score for each of {outputs.shape[1]:,} classes, and the greatest "
                "decides. Leave out `threshold=`, which cuts one output or two classes' probabilities."
            )
        return outputs[:, 1] >= self.threshold

    def _positive(self, outputs: Array, kind: _Output) -> Array:
        if self.threshold is not None:
            return outputs >= self.threshold
        if self.logits:
            return outputs > 0
        if _are_raw(outputs, kind):
            raise ValueError(
                f"{_RAW_OUTPUTS} Say where the positive class starts: pass `threshold=0` for logits."
            )
        return outputs > 0.5

    def _binary_labels(self, true: Array) -> Array:
        return true

    def _kind_of_output(self) -> _Output:
        """Raw scores can look like probabilities for many rounds. Only the Booster that calls us knows."""
        raise NotImplementedError


def _are_raw(outputs: Array, kind: _Output) -> bool:
    return bool(kind is _Output.RAW or outputs.min() < 0 or outputs.max() > 1)


def _are_integers(values: Array) -> bool:
    return values.dtype.kind in "biu" or (
        values.dtype.kind == "f" and np.array_equal(values, np.trunc(values))
    )


def _caller(library: str, function: str) -> dict[str, Any] | None:
    """The local variables of the library's method that calls us, which passes no word of its model."""
    for frame, _ in traceback.walk_stack(None):
        if frame.f_code.co_name == function and frame.f_globals["__name__"].startswith(f"{library}."):
            return dict(frame.f_locals)
    return None


class _LightGBMMetric(_BoostingMetric):
    def _binary_labels(self, true: Array) -> Array:
        # Fractions are cross-entropy's soft labels, which the counts refuse.
        return true > 0 if _are_integers(true) else true

    def _kind_of_output(self) -> _Output:
        caller = _caller("lightgbm", "__inner_eval")
        objective = "" if caller is None else str(caller["self"].params.get("objective", ""))
        return _Output.RAW if _RAW_IN_LIGHTGBM.fullmatch(objective.lower()) else _Output.UNKNOWN

    def __call__(self, first: Data, second: Data, weight: Data = None) -> tuple[str, float, bool]:
        return self.metric, self._score(first, second, weight), self._entry.greater_is_better


class _XGBoostMetric(_BoostingMetric):
    @property
    def __name__(self) -> str:
        if self._entry.greater_is_better:
            return f"one_minus_{self.metric}"
        return f"loss_{self.metric}" if self.metric.startswith(_MAXIMISED_BY_XGBOOST) else self.metric

    def _kind_of_output(self) -> _Output:
        if (caller := _caller("xgboost", "eval_set")) is None:
            return _Output.UNKNOWN
        objective = json.loads(caller["self"].save_config())["learner"]["objective"]["name"]
        if caller.get("output_margin") or objective.startswith(("binary:logitraw", "rank:")):
            return _Output.RAW
        return _Output.CLASSES if objective == "multi:softmax" else _Output.UNKNOWN

    @overload
    def __call__(self, first: Data, second: _DataSet) -> tuple[str, float]: ...

    @overload
    def __call__(self, first: Data, second: Data, sample_weight: Data = None) -> float: ...

    def __call__(self, first: Data, second: Data, sample_weight: Data = None) -> tuple[str, float] | float:
        score = self._score(first, second, sample_weight)
        loss = 1 - score if self._entry.greater_is_better else score
        return (self.__name__, loss) if hasattr(second, "get_label") else loss


def lightgbm_metric(
    metric: str = "f1_macro",
    *,
    threshold: float | None = None,
    average: OneAverage = "binary",
    logits: bool = False,
) -> _LightGBMMetric:
    """Make a metric for LightGBM's `feval=` and `eval_metric=`.

    Set `metric="None"` in the model's parameters, or its default metric can stop the training too.
    As in LightGBM, every label above 0 is positive for a binary model.

    Parameters
    ----------
    metric : str, default="f1_macro"
        Such as "f1", "roc_auc" or "brier_score". A round in which it is undefined gets its worst value.
    threshold : float, optional
        The least output that is positive, in every round. By default the outputs must be probabilities,
        and are positive above 0.5. A custom objective gives raw scores, and is refused without a threshold:
        pass 0 if they are logits. Of a multiclass model the greatest output decides, and a threshold is an
        error unless it has two classes: then it cuts the probability of the second.
    average : str or dict, default="binary"
        The average, for a name such as "f1" that gives none.
    logits : bool, default=False
        Says that the outputs are logits, as those of a custom objective may be.

    Returns
    -------
    callable
        It gives LightGBM the name, the score, and whether higher is better. It can be pickled.

    Examples
    --------
    >>> fastf1.lightgbm_metric("f1")([0, 1, 1], [0.6, 0.7, 0.8])
    ('f1', 0.8, True)
    """
    if (scoring := parse_metric(metric, average)).metric.needs not in SCORE_NEEDS:
        single_score(scoring)
    return _LightGBMMetric(metric, threshold, average, logits)


def xgboost_metric(
    metric: str = "f1_macro",
    *,
    threshold: float | None = None,
    average: OneAverage = "binary",
    logits: bool = False,
) -> _XGBoostMetric:
    """Make a metric for XGBoost's `custom_metric=` and `eval_metric=`, for single-label or multilabel models.

    XGBoost minimises a custom metric, so a score is reported as the loss "one_minus_<metric>".
    Do not set `maximize`.

    Parameters
    ----------
    metric : str, default="f1_macro"
        Such as "f1", "roc_auc" or "brier_score". A round in which it is undefined gets its worst value.
    threshold : float, optional
        The least output that is positive, in every round. By default the outputs must be probabilities,
        and are positive above 0.5. binary:logitraw and custom objectives give margins, and are refused
        without a threshold: pass 0 if they are logits. Multiclass models are as for `lightgbm_metric`.
    average : str or dict, default="binary"
        The average, for a name such as "f1" that gives none.
    logits : bool, default=False
        Says that the outputs are logits, as those of a custom objective may be.

    Returns
    -------
    callable
        It gives XGBoost the loss. It can be pickled.

    Examples
    --------
    >>> fastf1.xgboost_metric("accuracy")([0, 1, 1, 1], [0.6, 0.7, 0.8, 0.9])
    0.25
    """
    return _XGBoostMetric(metric, threshold, average, logits)
