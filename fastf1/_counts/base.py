"""What Counts and MultilabelCounts share: adding up, reading the counts, and scoring."""

from __future__ import annotations

import threading
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, Generic, TypeVar

import numpy as np

from .._engine.multilabel import MultilabelTally
from .._engine.tally import Tally, pile_up
from .._errors import UndefinedMetricWarning, listing, warn
from .._inputs.containers import as_labels
from .._inputs.labels import check_same_kind, is_among, unite
from .._metrics import formulas
from .._metrics.formulas import Ratio
from .._metrics.options import (
    check_beta,
    check_choice,
    check_count,
    check_flag,
    find_classes,
    take_classes,
    undefined_message,
)
from .._metrics.scoring import Average, Metric, parse_metric, ratio_metric
from .._types import Array, Data
from .fileformat import Fields, ensure, labels_field, numbers_field, value_field
from .report import Report, ReportText, make_report, printable
from .resampling import Bootstrap, Interval
from .saving import Saveable

_Tally = TypeVar("_Tally", Tally, MultilabelTally)
_Self = TypeVar("_Self", bound="BaseCounts[Any]")


def distinct_labels(labels: Data, name: str) -> Array:
    array = as_labels(labels, name)
    distinct, (places,) = unite([array])
    if len(array) == 0:
        raise ValueError(f"{name} is empty. Name at least one label, or pass None.")
    if len(distinct) < len(array):
        raise ValueError(f"{name} names {listing(distinct[np.bincount(places) > 1])} more than once.")
    return array


def check_same_setting(name: str, first: Array | None, second: Array | None) -> None:
    if first is None and second is None:
        return
    if first is None or second is None or set(first.tolist()) != set(second.tolist()):
        shown = ["None" if labels is None else f"[{listing(labels)}]" for labels in (first, second)]
        raise ValueError(f"Counts with {name}={shown[0]} and with {name}={shown[1]} do not belong together.")


def _read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view


class BaseCounts(Saveable, Generic[_Tally]):
    """The state is a list of tallies that never change. It is replaced in one assignment, under a lock."""

    def __init__(self, labels: Data) -> None:
        self._chosen = None if labels is None else distinct_labels(labels, "labels")
        self._pile: list[_Tally] = []
        self._lock = threading.RLock()

    @abstractmethod
    def _merge(self, tallies: Sequence[_Tally]) -> _Tally: ...

    @abstractmethod
    def _total(self, tally: _Tally) -> Any:
        """The number of samples, or their weight."""

    @abstractmethod
    def _evaluate(self, metric: Metric, tally: _Tally) -> tuple[Any, bool]: ...

    @abstractmethod
    def _interval(self, metric: Metric, tally: _Tally, estimate: float, bootstrap: Bootstrap) -> Interval: ...

    @abstractmethod
    def _absorb(self, other: Any) -> None:
        """Adds counts of the same type, if their settings allow."""

    def _add(self, tally: _Tally) -> None:
        if tally.n_samples == 0:
            return
        with self._lock:
            if self._chosen is not None:
                check_same_kind(self._chosen, tally.labels, ("labels", "the data"))
            for part in self._pile:
                check_same_kind(part.labels, tally.labels, ("what is counted", "what is added"))
            self._pile = pile_up(self._pile, tally, self._merge)

    def _tally(self) -> _Tally:
        with self._lock:
            if len(self._pile) > 1:
                self._pile = [self._merge(self._pile)]
            return self._merge(self._pile)

    def __copy__(self: _Self) -> _Self:
        copy = type(self).__new__(type(self))
        with self._lock:
            copy.__dict__.update(self.__dict__, _lock=threading.RLock())
        return copy

    def __add__(self: _Self, other: _Self) -> _Self:
        return self.__copy__().__iadd__(other)

    def __radd__(self: _Self, other: int) -> _Self:
        return self.__copy__() if type(other) is int and other == 0 else NotImplemented  # for sum()

    def __iadd__(self: _Self, other: _Self) -> _Self:  # type: ignore[misc]
        if not isinstance(other, BaseCounts) or other._saved_as != self._saved_as:
            return NotImplemented
        check_same_setting("labels", self._chosen, other._chosen)
        self._absorb(other.__copy__())
        return self

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.n_samples:,} samples in {len(self.labels):,} classes>"

    def _repr_html_(self) -> str | None:
        tally: _Tally = self._tally()
        return self._report(tally, None, 0).as_html(2) if tally.counts.any() else None

    def _counts(self, tally: _Tally, chosen: Array | None) -> Array:
        return take_classes(
            tally.counts, None if chosen is None else find_classes(tally.labels, chosen, "labels")
        )

    @property
    def labels(self) -> Array:
        """The classes, in the order of every per-class result: those given, or those seen, sorted.

        >>> fastf1.Counts().update(["a", "a", "b"], ["a", "b", "b"]).labels
        array(['a', 'b'], dtype=object)
        """
        return _read_only(self._tally().labels if self._chosen is None else self._chosen)

    @property
    def tp(self) -> Array:
        """For each class, the samples that have it and were given it.

        >>> fastf1.Counts().update(["a", "a", "b"], ["a", "b", "b"]).tp
        array([1, 1])
        """
        return _read_only(self._counts(self._tally(), self._chosen)[0])

    @property
    def fp(self) -> Array:
        """For each class, the samples that were given it wrongly.

        >>> fastf1.Counts().update(["a", "a", "b"], ["a", "b", "b"]).fp
        array([0, 1])
        """
        return _read_only(self._counts(self._tally(), self._chosen)[1])

    @property
    def fn(self) -> Array:
        """For each class, the samples that have it and were not given it.

        >>> fastf1.Counts().update(["a", "a", "b"], ["a", "b", "b"]).fn
        array([1, 0])
        """
        return _read_only(self._counts(self._tally(), self._chosen)[2])

    @property
    def tn(self) -> Array:
        """For each class, the samples that neither have it nor were given it.

        >>> fastf1.Counts().update(["a", "a", "b"], ["a", "b", "b"]).tn
        array([1, 1])
        """
        tally: _Tally = self._tally()
        return formulas.true_negatives(self._counts(tally, self._chosen), self._total(tally))

    @property
    def support(self) -> Array:
        """For each class, the samples that have it.

        >>> fastf1.Counts().update(["a", "a", "b"], ["a", "b", "b"]).support
        array([2, 1])
        """
        return formulas.support(self._counts(self._tally(), self._chosen))

    @property
    def n_samples(self) -> int:
        """The number of samples counted, whatever their weights.

        >>> fastf1.Counts().update(["a", "a", "b"], ["a", "b", "b"]).n_samples
        3
        """
        return sum(part.n_samples for part in self._pile)

    def _scorable(self) -> _Tally:
        tally: _Tally = self._tally()
        if tally.n_samples == 0:
            raise ValueError("These counts are empty, so there is nothing to score. Call update first.")
        if tally.weighted and self._total(tally) == 0:
            raise ValueError("The sample weights add up to zero, so there is nothing to score.")
        return tally

    def _choose(self, tally: _Tally, labels: Data) -> Array | None:
        """The classes that a `labels` option of a scoring method names."""
        if labels is None and self._chosen is None and len(tally.labels) == 0:
            raise ValueError("No sample has any label, so there are no classes to score. Pass labels.")
        if labels is None:
            return self._chosen
        if not isinstance(labels, str):
            return distinct_labels(labels, "labels")
        check_choice("labels", labels, ("true", "predicted"))
        tp, fp, fn = self._counts(tally, self._chosen)
        among = tally.labels if self._chosen is None else self._chosen
        occurs = tp + (fn if labels == "true" else fp) != 0
        if not occurs.any():
            raise ValueError(f"labels={labels!r} leaves no classes to score, as no label is {labels}.")
        return among[occurs]

    def _bind(self, metric: Metric, tally: _Tally, labels: Data) -> Metric:
        if metric.ratio is not None and metric.average not in ("binary", "samples"):
            return metric.over(tally.labels, self._choose(tally, labels))
        if labels is not None:
            raise ValueError(f"labels has no meaning for {metric.name} with average={metric.average!r}.")
        return metric.over(tally.labels)

    def _value(self, metric: Metric, tally: _Tally, zero_division: Any) -> Any:
        score, undefined = self._evaluate(metric, tally)
        if undefined and metric.ratio is None:
            warn(f"{metric.name} is ill-defined on these counts, and is NaN.", UndefinedMetricWarning)
        elif undefined and metric.ratio and zero_division == "warn":
            size = 1 if metric.average in ("binary", "micro") else 2
            warn(undefined_message(metric.ratio, size, metric.average == "samples"), UndefinedMetricWarning)
        return score if metric.is_per_class else float(score)

    def _ratio(self, ratio: Ratio, average: Average, labels: Data, pos_label: Any, zero_division: Any) -> Any:
        positive = 1 if pos_label is None else pos_label
        metric = ratio_metric(ratio.title.lower(), ratio, average, positive, zero_division)
        if pos_label is not None and metric.average != "binary":
            raise ValueError(f"pos_label has no meaning with average={average!r}. Pass average='binary'.")
        tally: _Tally = self._scorable()
        return self._value(self._bind(metric, tally, labels), tally, zero_division)

    def precision(
        self,
        average: Average = "macro",
        *,
        labels: Data = None,
        pos_label: Any = None,
        zero_division: Any = "warn",
    ) -> Any:
        """tp / (tp + fp). The options are those of `f1`.

        >>> fastf1.Counts().update([0, 0, 1], [0, 1, 1]).precision(average=None)
        array([1. , 0.5])
        """
        return self._ratio(formulas.PRECISION, average, labels, pos_label, zero_division)

    def recall(
        self,
        average: Average = "macro",
        *,
        labels: Data = None,
        pos_label: Any = None,
        zero_division: Any = "warn",
    ) -> Any:
        """tp / (tp + fn). The options are those of `f1`.

        >>> fastf1.Counts().update([0, 0, 1], [0, 1, 1]).recall()
        0.75
        """
        return self._ratio(formulas.RECALL, average, labels, pos_label, zero_division)

    def f1(
        self,
        average: Average = "macro",
        *,
        labels: Data = None,
        pos_label: Any = None,
        zero_division: Any = "warn",
    ) -> Any:
        """2PR / (P + R) of each class, averaged.

        `average` is "macro", "weighted", "micro", "binary" (the class `pos_label`, by default 1), "samples"
        (multilabel only), a mapping of each class to its importance, or None for one score a class.
        `labels` narrows the classes to a list, or to those that occur as "true" or as "predicted".
        An undefined score becomes `zero_division`: 0, 1, nan (left out of means), or 0 with a warning.

        >>> counts = fastf1.Counts().update(["out", "out", "out", "hit"], ["out", "hit", "hit", "hit"])
        >>> counts.f1(), counts.f1(average={"out": 1, "hit": 3})
        (0.5, 0.5)
        """
        return self._ratio(formulas.F1, average, labels, pos_label, zero_division)

    def fbeta(
        self,
        beta: float,
        average: Average = "macro",
        *,
        labels: Data = None,
        pos_label: Any = None,
        zero_division: Any = "warn",
    ) -> Any:
        """The F-score in which recall matters `beta` times as much. The options are those of `f1`.

        >>> round(fastf1.Counts().update([0, 0, 1], [0, 1, 1]).fbeta(2, "binary"), 3)
        0.833
        """
        check_beta(beta)
        return self._ratio(formulas.f_beta(beta), average, labels, pos_label, zero_division)

    def jaccard(
        self,
        average: Average = "macro",
        *,
        labels: Data = None,
        pos_label: Any = None,
        zero_division: Any = "warn",
    ) -> Any:
        """tp / (tp + fp + fn), also called intersection over union. The options are those of `f1`.

        >>> fastf1.Counts().update([0, 0, 1], [0, 1, 1]).jaccard()
        0.5
        """
        return self._ratio(formulas.JACCARD, average, labels, pos_label, zero_division)

    def score(
        self,
        metric: str,
        *,
        average: Average = "binary",
        labels: Data = None,
        pos_label: Any = 1,
        zero_division: Any = "warn",
    ) -> Any:
        """A metric by its scorer name, such as "f1_macro", "f2_weighted" or "matthews_corrcoef".

        `average` applies to a bare "precision", "recall", "jaccard" or "f1". See `f1` for the options.

        >>> fastf1.Counts().update([0, 0, 1], [0, 1, 1]).score("matthews_corrcoef")
        0.5
        """
        parsed = parse_metric(metric, average, pos_label, zero_division)
        tally: _Tally = self._scorable()
        return self._value(self._bind(parsed, tally, labels), tally, zero_division)

    def interval(
        self,
        metric: str = "f1_macro",
        confidence: float = 0.95,
        n_resamples: int = 10_000,
        seed: int | None = 0,
        *,
        average: Average = "binary",
        labels: Data = None,
        pos_label: Any = 1,
        zero_division: Any = "warn",
    ) -> Interval:
        """A bootstrap confidence interval, with `.estimate`, `.low` and `.high`. See `score` for the options.

        `interval("f1", average=None)` gives arrays with one value a class. A class that a resample loses
        is left out of that resample's average, unless an option names it: then it scores `zero_division`.
        Samples must be independent; for samples in clusters, or with weights, see GroupedCounts.interval.

        >>> counts = fastf1.Counts.from_pairs([0, 0, 1, 1], [0, 1, 0, 1], [400, 100, 100, 400])
        >>> interval = counts.interval("f1_macro")
        >>> interval.estimate, round(interval.high - interval.low, 2)
        (0.8, 0.05)
        """
        bootstrap = Bootstrap(confidence, n_resamples, seed)
        tally: _Tally = self._scorable()
        bound = self._bind(parse_metric(metric, average, pos_label, zero_division), tally, labels)
        if tally.weighted:
            raise ValueError(
                "Counts with a sample_weight no longer hold what an interval needs. Keep the rows apart: "
                "count(table, weight=..., by=<a row or cluster id>).interval(). If the weights are "
                "numbers of rows, count them with Counts.from_pairs."
            )
        return self._interval(bound, tally, self._value(bound, tally, zero_division), bootstrap)

    def _report(self, tally: _Tally, labels: Data, zero_division: Any) -> Report:
        chosen = self._choose(tally, labels)
        multilabel = isinstance(tally, MultilabelTally)
        columns = None if chosen is None else find_classes(tally.labels, chosen, "labels")
        covers_all = chosen is None or bool(is_among(tally.labels, chosen).all())

        def score(ratio: Ratio, average: str | None) -> Any:
            metric = ratio_metric(ratio.title, ratio, average, 1, zero_division)._replace(columns=columns)
            return self._value(metric, tally, zero_division if average in (None, "samples") else 0)

        names = list(map(str, tally.labels if chosen is None else chosen))
        support = formulas.support(take_classes(tally.counts, columns))
        # The kinds of sample hold every label, so they cannot give a samples average of only some.
        return make_report(names, support, score, covers_all and multilabel, covers_all and not multilabel)

    def report(
        self, *, labels: Data = None, digits: int = 2, output_dict: bool = False, zero_division: Any = "warn"
    ) -> Any:
        """Precision, recall, F1 and support by class, with their averages. A notebook shows it as a table.

        >>> print(fastf1.Counts().update(["cat", "cat", "hen"], ["cat", "hen", "hen"]).report())
                      precision    recall  f1-score   support
        <BLANKLINE>
                 cat       1.00      0.50      0.67         2
                 hen       0.50      1.00      0.67         1
        <BLANKLINE>
            accuracy                           0.67         3
           macro avg       0.75      0.75      0.67         3
        weighted avg       0.83      0.67      0.67         3
        <BLANKLINE>
        """
        check_count("digits", digits, 0)
        check_flag("output_dict", output_dict)
        report = self._report(self._scorable(), labels, zero_division)
        if output_dict:
            return report.as_dict()
        report = report._replace(names=list(map(printable, report.names)))
        text = ReportText(report.as_text(digits))
        text.html = report.as_html(digits)
        return text

    def _shared_fields(self, tally: _Tally) -> Fields:
        return {
            "n_samples": tally.n_samples,
            "weighted": tally.weighted,
            "chosen": self._chosen,
            "labels": tally.labels,
            "counts": tally.counts,
        }

    def _restore_shared(self, fields: Fields) -> tuple[Array, Array, int, bool]:
        BaseCounts.__init__(self, None)
        labels, weighted = labels_field(fields, "labels"), value_field(fields, "weighted", bool)
        counts = numbers_field(fields, "counts", (3, len(labels)), whole=False)
        ensure(weighted or counts.min(initial=0) >= 0, "counts is negative")
        if "chosen" in fields:
            self._chosen = labels_field(fields, "chosen", ordered=False)
            ensure(len(self._chosen), "chosen is empty")
        return labels, counts, value_field(fields, "n_samples", int), weighted
