"""What every count type shares: atomic updates, adding up, and scoring by name."""

from __future__ import annotations

import threading
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar, overload

import numpy as np

from .._engine.records import add_part
from .._errors import UndefinedMetricWarning, brief, listing, warn
from .._metrics.options import undefined_message
from .._metrics.scoring import DEFAULT_POS_LABEL, Average, OneAverage, Scoring, parse_metric
from .._types import Array, Data, Label, ZeroDivision
from .resampling import Bootstrap, Interval
from .saving import Saveable


class Record(Protocol):
    """Counts that never change."""

    @property
    def size(self) -> int:
        """About what a merge costs."""

    @property
    def n_samples(self) -> int: ...

    @property
    def weighted(self) -> bool: ...


_Record = TypeVar("_Record", bound=Record)
_Self = TypeVar("_Self", bound="AbstractCounts[Any]")


def check_same_setting(name: str, first: Any, second: Any) -> None:
    """An array is a set of labels, whose order does not matter."""
    values = [set(own.tolist()) if isinstance(own, np.ndarray) else own for own in (first, second)]
    if values[0] != values[1]:
        shown = [
            f"[{listing(own)}]" if isinstance(own, np.ndarray) else brief(own) for own in (first, second)
        ]
        raise ValueError(f"Counts with {name}={shown[0]} and with {name}={shown[1]} do not belong together.")


class AbstractCounts(Saveable, Generic[_Record]):
    """The state is a list of records. It is replaced in one assignment, under a lock.

    A count type gives `update`, which hands `_add` a record; the abstract methods here; and `_fields`
    and `_restore`, for saving.
    """

    def __init__(self) -> None:
        self._parts: list[_Record] = []
        self._lock = threading.RLock()

    @abstractmethod
    def _merge(self, records: Sequence[_Record]) -> _Record:
        """The sum of any number of records, or of none."""

    @abstractmethod
    def _settings(self) -> Mapping[str, Any]:
        """The options that two counts must share to add up."""

    @abstractmethod
    def _bind(self, scoring: Scoring, record: _Record, labels: Data) -> Scoring:
        """Refuses a metric that these counts cannot give, and finds the classes that its options name."""

    @abstractmethod
    def _evaluate(self, scoring: Scoring, record: _Record) -> tuple[Any, bool]:
        """The score, and whether any of it was undefined."""

    @abstractmethod
    def _interval(
        self, scoring: Scoring, record: _Record, estimate: Any, bootstrap: Bootstrap
    ) -> Interval: ...

    def _total(self, record: _Record) -> Any:
        """The number of samples, or their weight."""
        return record.n_samples

    def _check(self, record: _Record) -> None:
        """Refuses a record that does not go with those held."""

    def _settle(self) -> None:
        """Adds to the records any rows that were put off. The lock is held."""

    def _add(self, record: _Record) -> None:
        if record.n_samples:
            with self._lock:
                self._settle()
                self._check(record)
                self._parts = add_part(self._parts, record, self._merge)

    def _absorb(self, other: Any) -> None:
        """Adds counts of the same type and settings."""
        self._add(other._record())

    def _record(self) -> _Record:
        with self._lock:
            self._settle()
            if len(self._parts) > 1:
                self._parts = [self._merge(self._parts)]
            return self._merge(self._parts)

    def __copy__(self: _Self) -> _Self:
        copy = type(self).__new__(type(self))
        with self._lock:
            self._settle()
            copy.__dict__.update(self.__dict__, _lock=threading.RLock())
        return copy

    def __add__(self: _Self, other: _Self) -> _Self:
        return self.__copy__().__iadd__(other)

    def __radd__(self: _Self, other: int) -> _Self:
        return self.__copy__() if type(other) is int and other == 0 else NotImplemented  # for sum()

    def __iadd__(self: _Self, other: _Self) -> _Self:  # type: ignore[misc]
        if not isinstance(other, AbstractCounts) or other._saved_as != self._saved_as:
            return NotImplemented
        theirs = other._settings()
        for name, setting in self._settings().items():
            check_same_setting(name, setting, theirs[name])
        self._absorb(other.__copy__())
        return self

    @property
    def n_samples(self) -> int:
        """The number of samples counted, whatever their weights.

        >>> fastf1.Counts().update(["a", "a", "b"], ["a", "b", "b"]).n_samples
        3
        """
        with self._lock:
            self._settle()
            return sum(part.n_samples for part in self._parts)

    def reset(self: _Self) -> _Self:
        """Forget all that was counted, and keep the options.

        Returns
        -------
        self

        Examples
        --------
        >>> fastf1.Counts(ignore=-100).update([0, 1], [0, 0]).reset().n_samples
        0
        """
        with self._lock:
            self._parts = []
        return self

    def _scorable(self) -> _Record:
        record = self._record()
        if record.n_samples == 0:
            raise ValueError("These counts are empty, so there is nothing to score. Call update first.")
        if record.weighted and self._total(record) == 0:
            raise ValueError("The sample weights add up to zero, so there is nothing to score.")
        return record

    def _value(self, scoring: Scoring, record: _Record, zero_division: Any) -> Any:
        score, undefined = self._evaluate(scoring, record)
        if undefined and scoring.ratio is None:
            warn(f"{scoring.name} is ill-defined on these counts, and is NaN.", UndefinedMetricWarning)
        elif undefined and scoring.ratio and zero_division == "warn":
            size = 1 if scoring.average in ("binary", "micro") else 2
            warn(undefined_message(scoring.ratio, size, scoring.average == "samples"), UndefinedMetricWarning)
        return score if scoring.is_per_class else float(score)

    @overload
    def score(
        self,
        metric: str,
        *,
        average: OneAverage = ...,
        labels: Data = ...,
        pos_label: Label = ...,
        zero_division: ZeroDivision = ...,
    ) -> float: ...
    @overload
    def score(
        self,
        metric: str,
        *,
        average: None,
        labels: Data = ...,
        pos_label: Label = ...,
        zero_division: ZeroDivision = ...,
    ) -> Array: ...
    def score(
        self,
        metric: str,
        *,
        average: Average = "binary",
        labels: Data = None,
        pos_label: Label = DEFAULT_POS_LABEL,
        zero_division: ZeroDivision = "warn",
    ) -> float | Array:
        """A metric by its scorer name.

        As in scikit-learn, a bare "f1" is the score of the positive class, whereas the method `f1()`
        gives the macro average.

        Parameters
        ----------
        metric : str
            Such as "f1_macro", "f2_weighted", "matthews_corrcoef", "roc_auc" or "precision@3".
        average : str, mapping or None, default "binary"
            For a bare "precision", "recall", "jaccard" or "f1". See `Counts.f1`.
        labels : array-like, "true" or "predicted", optional
            The classes that an average runs over.
        pos_label : label, default 1
            The class that a binary score is of.
        zero_division : "warn", 0, 1 or nan, default "warn"
            What an undefined class score becomes.

        Returns
        -------
        float, or an array with one score a class for `average=None`

        Examples
        --------
        >>> fastf1.Counts().update([0, 0, 1], [0, 1, 1]).score("matthews_corrcoef")
        0.5
        """
        scoring, record = parse_metric(metric, average, pos_label, zero_division), self._scorable()
        return self._value(self._bind(scoring, record, labels), record, zero_division)

    def scores(
        self,
        metrics: str | Sequence[str],
        *,
        labels: Data = None,
        pos_label: Label = DEFAULT_POS_LABEL,
        zero_division: ZeroDivision = "warn",
    ) -> dict[str, float]:
        """Several metrics of the same counts, even while another thread updates them.

        Parameters
        ----------
        metrics : list of str
            Names that `score` takes.
        labels, pos_label, zero_division
            As for `score`.

        Returns
        -------
        dict
            Each name and its score, as a logger takes them.

        Examples
        --------
        >>> fastf1.Counts().update([0, 0, 1, 1], [0, 1, 1, 1]).scores(["accuracy", "f1"])
        {'accuracy': 0.75, 'f1': 0.8}
        """
        counts, names = self.__copy__(), [metrics] if isinstance(metrics, str) else metrics
        return {
            name: counts.score(name, labels=labels, pos_label=pos_label, zero_division=zero_division)
            for name in names
        }

    def interval(
        self,
        metric: str = "f1_macro",
        confidence: float = 0.95,
        n_resamples: int = 10_000,
        seed: int | None = 0,
        *,
        average: Average = "binary",
        labels: Data = None,
        pos_label: Label = DEFAULT_POS_LABEL,
        zero_division: ZeroDivision = "warn",
    ) -> Interval:
        """A bootstrap confidence interval.

        Samples must be independent. For samples in clusters, or with weights, see `GroupedCounts.interval`.
        A class that a resample loses is left out of that resample's average, unless an option names it:
        then it scores `zero_division`.

        Parameters
        ----------
        metric : str, default "f1_macro"
            A name that `score` takes.
        confidence : float, default 0.95
        n_resamples : int, default 10,000
        seed : int or None, default 0
            None gives other resamples on each call.
        average, labels, pos_label, zero_division
            As for `score`.

        Returns
        -------
        Interval
            With `estimate`, `low` and `high`. For `average=None` they are arrays with one value a class.

        Examples
        --------
        >>> counts = fastf1.Counts.from_pairs([0, 0, 1, 1], [0, 1, 0, 1], [400, 100, 100, 400])
        >>> interval = counts.interval("f1_macro")
        >>> interval.estimate, round(interval.high - interval.low, 2)
        (0.8, 0.05)
        """
        bootstrap, record = Bootstrap(confidence, n_resamples, seed), self._scorable()
        scoring = self._bind(parse_metric(metric, average, pos_label, zero_division), record, labels)
        if record.weighted:
            raise ValueError(
                "Counts with a sample_weight no longer hold what an interval needs. Keep the rows apart: "
                "count(table, weight=..., by=<a row or cluster id>).interval(). If the weights are "
                "numbers of rows, count them with Counts.from_pairs."
            )
        return self._interval(scoring, record, self._value(scoring, record, zero_division), bootstrap)


if not TYPE_CHECKING:

    def __getattr__(name: str) -> type:
        """Version 1.0 pickled methods such as `Counts.f1` as those of a class BaseCounts in this file."""
        if name != "BaseCounts":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from .classwise import ClasswiseCounts

        return ClasswiseCounts
