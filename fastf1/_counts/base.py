"""What every count type shares: atomic updates, the buffer of small batches, adding up, and scoring."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, TypeVar, overload

from .._engine.records import add_part
from .._metrics.scoring import DEFAULT_POS_LABEL, Average, OneAverage, Scoring, parse_metric
from .._types import Array, Data, Label, ZeroDivision
from .fileformat import Fields
from .grouped.store import GroupList, GroupStore
from .record import Record, within_sample_limit
from .resampling import Bootstrap, Interval
from .saving import Saveable

if TYPE_CHECKING:
    from typing_extensions import Self

_Record = TypeVar("_Record", bound=Record)
MAX_BUFFERED_RECORDS, MAX_BUFFERED_CELLS = 64, 1 << 16
_CLASSES: dict[type[Record], type[AbstractCounts[Any]]] = {}


class _State(NamedTuple):
    """It is replaced in one assignment, so an interrupt can neither lose a row nor count one twice."""

    records: Sequence[Any]  # yet to be summed, and halving in size
    buffer: list[Any]  # small batches, yet to be counted
    forms: frozenset[Hashable]  # those of the batches that are known to go with the records


class AbstractCounts(Saveable, Generic[_Record]):
    """The public face of a Record.

    A type is declared as `class Mine(AbstractCounts, record=MyRecord, saved_as="mine")`. Its `__init__` makes
    the empty record, and its `update` hands `_add` the record of a batch.
    """

    _record_type: ClassVar[type[Record]]
    _group_store: ClassVar[type[GroupStore]] = (
        GroupList  # what holds groups of this type when they are loaded
    )

    def __init_subclass__(cls, record: type[Record] | None = None, saved_as: str | None = None) -> None:
        super().__init_subclass__(saved_as)
        if record:
            cls._record_type, _CLASSES[record] = record, cls

    def __init__(self, empty: _Record) -> None:
        self._empty, self._lock = empty, threading.RLock()
        self._state, self._buffer_used = _State([], [], frozenset()), 0.0

    def _add(self, record: _Record) -> None:
        with self._lock:
            self._flush()
            records, buffer, forms = self._state
            self._state = _State(self._plus(records, record), buffer, forms)

    def _plus(self, records: Sequence[_Record], record: _Record) -> Sequence[_Record]:
        if record.n_samples == 0:
            return records
        record = record.aligned([self._empty, *records])
        if record.weighted and math.isinf(sum(abs(float(each.weight)) for each in (*records, record))):
            raise ValueError("The weights add up to more than float64 holds. Scale them down.")
        return within_sample_limit(add_part(records, record, record.sum))

    def _buffer(self, batch: Any, form: Hashable, share: float) -> None:
        """Keeps a copy of a small batch, as setting up a count would cost more than its rows do.

        The first batch of each `form` is counted at once, which shows that the others will count without an
        error. `share` is the part of the buffer that the batch takes.
        """
        with self._lock:
            if form not in self._state.forms:
                if not self._is_sure_to_fit(batch):
                    (record,) = self._count([batch])
                    self._add(record)
                    if record.n_samples:
                        self._state = self._state._replace(forms=self._state.forms | {form})
                    return
                self._state = self._state._replace(forms=self._state.forms | {form})
            if self._buffer_used >= 1:
                self._flush()
            self._buffer_used += share
            self._state.buffer.append(batch)

    def _is_sure_to_fit(self, batch: Any) -> bool:
        """Whether the first batch of a form is known to go with the records, without being counted."""
        return False

    def _count(self, batches: Sequence[Any]) -> Iterable[_Record]:
        """The records of buffered batches. Unless a type buffers batches of its own, they are records."""
        return [self._empty.sum(batches)]

    def _add_later(self, record: _Record) -> None:
        """For a batch's record under our settings. One sum of many costs far less than a sum for each."""
        if record.weighted or record.n_samples == 0:
            self._add(record)
        else:
            size = record.size + record.n_sample_cells
            self._buffer(record, None, max(1 / MAX_BUFFERED_RECORDS, size / MAX_BUFFERED_CELLS))

    def _flush(self) -> None:
        """The lock is held."""
        records, buffer, forms = self._state
        if buffer:
            for record in self._count(buffer):
                records = self._plus(records, record)
            self._state, self._buffer_used = _State(records, [], forms), 0.0

    def _checkpoint(self) -> Callable[[], None]:
        """A function that takes back every update from here on."""
        state, n_buffered = self._state, len(self._state.buffer)

        def undo() -> None:
            self._state = state._replace(buffer=state.buffer[:n_buffered])

        return undo

    def _record(self) -> _Record:
        with self._lock:
            self._flush()
            if len(records := self._state.records) > 1:
                self._state = self._state._replace(records=[self._empty.sum(records)])
            return self._state.records[0] if records else self._empty

    @property
    def _settings(self) -> Mapping[str, Any]:
        return self._empty.settings

    def _fields(self, with_samples: bool = True) -> Fields:
        return (self._record() if with_samples else self._record().without_samples()).fields()

    def _restore(self, fields: Fields) -> None:
        self._hold(self._record_type.from_fields(fields))

    def _hold(self, record: Any) -> None:
        AbstractCounts.__init__(self, record.empty())
        self._state = self._state._replace(records=[record] if record.n_samples else [])

    def _mapped(self, change: Callable[[_Record], Record]) -> Any:
        """New counts, of the record that `change` makes of ours."""
        return counts_of(change(self._record()), self._context)

    @staticmethod
    def _report_plan() -> type:
        """What a report shows of this type. It is imported when used, to keep start-up quick."""
        from .plan import ReportPlan

        return ReportPlan

    def __copy__(self) -> Self:
        copy = type(self).__new__(type(self))
        with self._lock:
            self._flush()
            copy.__dict__.update(
                self.__dict__, _lock=threading.RLock(), _state=self._state._replace(buffer=[])
            )
        return copy

    def __add__(self, other: Self) -> Self:
        return self.__copy__().__iadd__(other)

    def __radd__(self, other: int) -> Self:
        return self.__copy__() if type(other) is int and other == 0 else NotImplemented  # for sum()

    def __iadd__(self, other: Self) -> Self:
        if not isinstance(other, AbstractCounts) or other._saved_as != self._saved_as:
            return NotImplemented
        self._check_alike(other)
        self._add(other._record())
        self._context = {**self._context, **other._context}
        return self

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.n_samples:,} samples>"

    @property
    def n_samples(self) -> int:
        """The number of samples counted, whatever their weights.

        >>> fastf1.Counts().update(["a", "a", "b"], ["a", "b", "b"]).n_samples
        3
        """
        with self._lock:
            self._flush()
            return sum(record.n_samples for record in self._state.records)

    def reset(self) -> Self:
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
            self._state, self._buffer_used = _State([], [], frozenset()), 0.0
        return self

    def _scorable(self) -> _Record:
        record = self._record()
        record.check_scorable()
        return record

    def _score(self, scoring: Scoring, labels: Data, zero_division: ZeroDivision) -> Any:
        record = self._scorable()
        return record.value(record.bind(scoring, labels), zero_division)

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
        return self._score(parse_metric(metric, average, pos_label, zero_division), labels, zero_division)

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
        metric : str, default "f1_macro", or "f1_micro" for entities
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
        scoring = record.bind(parse_metric(metric, average, pos_label, zero_division), labels)
        if record.weighted:
            raise ValueError(
                "Counts with a sample_weight no longer hold what an interval needs. Keep the rows apart: "
                "count(table, weight=..., by=<a row or cluster id>).interval(). If the weights are "
                "numbers of rows, repeat the rows, or count labels with Counts.from_pairs."
            )
        return record.interval(scoring, record.value(scoring, zero_division), bootstrap)


def class_of(record: Record) -> type[AbstractCounts[Any]]:
    return _CLASSES[type(record)]


def counts_of(record: Record, context: Mapping[str, Any] | None = None) -> Any:
    """New counts that hold the record."""
    counts = object.__new__(class_of(record))
    counts._hold(record)
    counts._context = context or {}
    return counts
