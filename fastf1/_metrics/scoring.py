"""Metrics by name, and how one is computed from counts."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._engine.multilabel import Samples
from .._errors import invalid_parameter, listing
from .._inputs.containers import as_labels
from .._inputs.labels import is_among
from .._types import Array
from . import formulas
from .formulas import Ratio
from .options import check_choice, class_weights, fill_value, find_classes, positive_class, take_classes

Average: TypeAlias = str | Mapping[Any, float] | None

AVERAGES = ("binary", "micro", "macro", "weighted", "samples", None)
_RATIOS = {"precision": formulas.PRECISION, "recall": formulas.RECALL, "jaccard": formulas.JACCARD}
_RATIO_NAME = r"(precision|recall|jaccard|f([0-9]+(?:\.[0-9]+)?))(?:_(micro|macro|weighted|samples))?"
_OVERALL: dict[str, Callable[[Array], Any]] = {
    "accuracy": formulas.accuracy,
    "zero_one_loss": lambda counts: 1 - formulas.accuracy(counts),
    "hamming_loss": formulas.error_rate,
    "balanced_accuracy": formulas.balanced_accuracy,
    "matthews_corrcoef": formulas.matthews_corrcoef,
    "cohen_kappa": formulas.cohen_kappa,
    "positive_likelihood_ratio": lambda counts: formulas.likelihood_ratios(counts)[0],
    "neg_negative_likelihood_ratio": lambda counts: -formulas.likelihood_ratios(counts)[1],
}
# These look only at whether each sample is right, so they apply to multilabel samples too.
HIT_OR_MISS = ("accuracy", "zero_one_loss", "hamming_loss")
_RANGES = {
    "matthews_corrcoef": (-1.0, 1.0),
    "cohen_kappa": (-1.0, 1.0),
    "positive_likelihood_ratio": (0.0, math.inf),
    "neg_negative_likelihood_ratio": (-math.inf, 0.0),
}


def averaged(
    ratio: Ratio,
    counts: Array,
    average: Average,
    fill: float,
    weights: Array | None = None,
    present: Array | None = None,
) -> tuple[Any, bool]:
    """A score over the classes of `counts`, and whether any part of it was undefined.

    `weights` are the user's own. Classes that are not `present` take no part.
    """
    if average == "micro":
        counts, present = formulas.pooled(counts), None
    scores, undefined = formulas.class_scores(ratio, counts, fill)
    if present is not None:
        scores[~present] = math.nan
        undefined = undefined if undefined is not None and (undefined & present).any() else None
    if average is not None:
        scores = formulas.mean(scores, formulas.support(counts) if average == "weighted" else weights)
    return scores, undefined is not None


def averaged_by_sample(ratio: Ratio, samples: Samples, fill: float) -> tuple[Any, bool]:
    scores, undefined = formulas.class_scores(ratio, samples.counts, fill)
    return formulas.mean(scores, samples.amounts, samples.rows), undefined is not None


class Metric(NamedTuple):
    """A metric and its options. `columns` and `weights` are set by `over`, for one set of classes."""

    name: str
    ratio: Ratio | None  # None for a metric that is no average of class scores
    average: Average = None
    pos_label: Any = 1
    fill: float = 0.0
    columns: Array | None = None
    weights: Array | None = None

    @property
    def range(self) -> tuple[float, float]:
        return _RANGES.get(self.name, (0.0, 1.0))

    @property
    def is_loss(self) -> bool:
        return self.name.endswith("_loss")

    @property
    def is_per_class(self) -> bool:
        return self.ratio is not None and self.average is None

    @property
    def is_pooled(self) -> bool:
        """Whether it needs no classes, only hits and misses."""
        return self.name in HIT_OR_MISS or (self.average == "micro" and self.columns is None)

    def over(self, labels: Array, chosen: Array | None = None) -> Metric:
        """The metric for counts of the given sorted labels, averaged over `chosen` if not over all."""
        if self.name.endswith("likelihood_ratio"):
            if len(labels) != 2:
                raise ValueError(f"{self.name} needs exactly 2 classes, but there are {len(labels):,}.")
            (positive,) = positive_class(labels, self.pos_label)
            return self._replace(columns=np.array([1 - positive, positive]))
        if self.ratio is None:
            return self
        if self.average == "binary":
            return self._replace(columns=positive_class(labels, self.pos_label))
        if not isinstance(self.average, Mapping):
            return self if chosen is None else self._replace(columns=find_classes(labels, chosen, "labels"))
        weights, named = class_weights(self.average), as_labels(list(self.average), "average")
        columns = find_classes(labels, named, "average")
        needed = labels if chosen is None else chosen
        if len(forgotten := needed[~is_among(needed, named)]):
            raise ValueError(f"average has no weight for {listing(forgotten)}. Give 0 to leave a class out.")
        counted = weights > 0 if chosen is None else (weights > 0) & is_among(named, chosen)
        if not counted.any():
            raise ValueError(f"average gives 0 to all of labels: {listing(needed)}. Give one more weight.")
        return self._replace(columns=columns[counted], weights=weights[counted])

    def evaluate(self, counts: Array, present: Array | None = None) -> tuple[Any, bool]:
        """The score and whether any of it was undefined. Classes named by an option are always present."""
        counts = take_classes(counts, self.columns)
        if self.ratio is None:
            score = _OVERALL[self.name](counts)
            return score, bool(np.isnan(score).any())
        present = present if self.columns is None else None
        return averaged(self.ratio, counts, self.average, self.fill, self.weights, present)

    def evaluate_samples(self, samples: Samples, n_labels: int) -> tuple[Any, bool]:
        """The same from the kinds of multilabel samples, for a pooled metric or a samples average."""
        kinds, amounts = samples.counts, samples.amounts
        if self.ratio is not None and self.average == "samples":
            return averaged_by_sample(self.ratio, samples, self.fill)
        if self.ratio is not None:
            totals = np.stack([(amounts * row).sum(axis=-1, keepdims=True) for row in kinds])
            return averaged(self.ratio, totals, "micro", self.fill)
        if self.name == "hamming_loss":
            return formulas.wrong_labels(kinds, amounts) / amounts.sum(axis=-1) / max(n_labels, 1), False
        score = formulas.subset_accuracy(kinds, amounts)
        return score if self.name == "accuracy" else 1 - score, False


def ratio_metric(name: str, ratio: Ratio, average: Average, pos_label: Any, zero_division: Any) -> Metric:
    if not isinstance(average, Mapping):
        check_choice("average", average, AVERAGES)
    return Metric(name, ratio, average, pos_label, fill_value(zero_division))


def split_ratio_name(name: Any) -> tuple[str, float | None, str | None] | None:
    """The score, beta and average of a name such as "f2_macro", or None if it is no such name."""
    match = re.fullmatch(_RATIO_NAME, name) if isinstance(name, str) else None
    return (match[1], float(match[2]) if match[2] else None, match[3]) if match else None


def parse_metric(
    name: Any, average: Average = "binary", pos_label: Any = 1, zero_division: Any = 0
) -> Metric:
    """A metric named as scikit-learn names its scorers. `average` serves a name that does not give one."""
    parts = split_ratio_name(name)
    if not parts and not (isinstance(name, str) and name in _OVERALL):
        expected = (
            "precision, recall, jaccard, f1 or another F-beta such as f2, alone or with _micro, _macro, "
            f"_weighted or _samples; or {', '.join(_OVERALL)}"
        )
        raise invalid_parameter("metric", name, expected)
    if average != "binary" and (not parts or parts[2]):
        raise ValueError(f"{name} takes no average. To give one, name a bare score such as 'f1'.")
    if not parts:
        return Metric(name, None, pos_label=pos_label, fill=fill_value(zero_division))
    score, beta, named_average = parts
    ratio = _RATIOS[score] if beta is None else formulas.f_beta(beta)
    return ratio_metric(name, ratio, named_average or average, pos_label, zero_division)


def refuse_samples_average(metric: Metric) -> None:
    if metric.average == "samples":
        raise ValueError("The samples average is for several labels a sample. Use micro, macro or weighted.")


def single_score(metric: Metric) -> Metric:
    refuse_samples_average(metric)
    if metric.is_per_class:
        raise ValueError("This needs one score, not one for each class. For one class, weigh the others 0.")
    return metric
