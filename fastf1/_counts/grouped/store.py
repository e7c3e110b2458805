"""How groups are held. Any type can have one record a group, and some have a denser store."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._inputs.labels import check_same_kind, concatenate, unite
from ..._metrics.scoring import Scoring
from ..._progress import progress
from ..._types import Array, Data
from ..class_record import ClassRecord
from ..draws import Statistic
from ..fileformat import KEY_KINDS, Fields, ensure, labels_field, numbers_field, value_field
from ..record import Record, check_same_settings, within_sample_limit
from ..resampling import Bootstrap, Interval
from .choice import ClassChoice
from .keys import runs_of_keys

if TYPE_CHECKING:
    from typing_extensions import Self

GROUP_SIZE = 64  # merging a group costs about as much as merging this many cells

Convert = Callable[[Array], Array]


class GroupStore(ABC):
    """Groups in the order of their distinct keys. None is empty, and a store never changes.

    What a store does not do itself is done on a list of its records.
    """

    empty: Record  # which has the settings of all
    keys: list[Array]  # one array a key column, with one value a group

    @property
    @abstractmethod
    def size(self) -> int:
        """About what merging it costs, in cells."""

    @abstractmethod
    def __getitem__(self, group: int) -> Record: ...

    @abstractmethod
    def between(self, start: int, stop: int) -> Self: ...

    @abstractmethod
    def total(self) -> Record: ...

    @abstractmethod
    def aligned(self, held: Self) -> Self:
        """As for a record."""

    @classmethod
    @abstractmethod
    def sum(cls, stores: Sequence[Self]) -> Self: ...

    @abstractmethod
    def relabel(self, convert: Convert, convert_keys: Sequence[Convert]) -> GroupStore:
        """As for a record, with one function for each key column too."""

    @abstractmethod
    def sizes(self) -> tuple[Array, Array]:
        """Each group's samples, and its weight."""

    @abstractmethod
    def statistic(self, scoring: Scoring, bootstrap: Bootstrap) -> Statistic:
        """Scores resamples of whole groups, for a metric that is bound to the total."""

    def __len__(self) -> int:
        return len(self.keys[0])

    def examples(self) -> list[Array]:
        """Values that show the kind of each key column, and then that of the labels."""
        return [*self.keys, self.total().labels]

    def as_list(self) -> GroupList:
        return GroupList(self.keys, [self[group] for group in range(len(self))], self.empty)

    def scores(self, scorings: Sequence[Scoring], choice: ClassChoice) -> list[tuple[Array, bool]]:
        """Each metric's column, and whether any of it was undefined."""
        return self.as_list().scores(scorings, choice)

    def fields(self) -> Fields:
        return self.as_list().fields()

    @classmethod
    def from_fields(cls, fields: Fields, n_keys: int, kind: type[Record]) -> GroupStore:
        return GroupList.from_fields(fields, n_keys, kind)

    def rekeyed(self, keys: Sequence[Array]) -> GroupStore:
        """The groups of other keys, one for each of these groups, which may be out of order or repeat."""
        return GroupList.of(keys, self.as_list().records, self.empty)

    def regrouped(self, columns: Sequence[int]) -> GroupStore:
        """The groups of these key columns."""
        return self.rekeyed([self.keys[column] for column in columns])

    def converted_keys(self, convert_keys: Sequence[Convert]) -> list[Array]:
        return [convert(column) for convert, column in zip(convert_keys, self.keys, strict=True)]

    def mapped(self, change: Callable[[Any], Record]) -> GroupStore:
        """The groups of the records that `change` makes of these. It leaves all alone, or none."""
        if (empty := change(self.empty)) is self.empty:
            return self
        return GroupList(self.keys, [*map(change, self.as_list().records)], empty)

    def at(self, threshold: float) -> GroupStore:
        total = self.total()
        return self.mapped(lambda record: record.at(threshold, total))

    def without_samples(self) -> Self:
        return self

    def interval(self, scoring: Scoring, labels: Data, bootstrap: Bootstrap) -> Interval:
        """For the total, from resampling whole groups."""
        total = self.total()
        total.check_scorable()
        scoring = total.bind(scoring, labels)
        bootstrap.check_clusters(len(self))
        values = bootstrap.resample(np.ones(len(self), np.int64), self.statistic(scoring, bootstrap))
        if np.ptp(values) == 0 and not bootstrap.doubts:
            bootstrap.doubt(
                "All the clusters score alike, so this interval cannot be trusted: it has no width."
            )
        return bootstrap.interval(float(total.score(scoring)[0]), values, scoring)


class GroupList(GroupStore):
    """One record a group."""

    def __init__(self, keys: list[Array], records: Sequence[Any], empty: Record) -> None:
        self.keys, self.records, self.empty = keys, records, empty

    @classmethod
    def of(cls, keys: Sequence[Array], records: Sequence[Record], empty: Record) -> GroupList:
        """Takes keys in any order. Records with the same key are added up, and empty ones left out."""
        filled = np.flatnonzero([record.n_samples for record in records])
        distinct, order, bounds = runs_of_keys([column[filled] for column in keys])
        ordered = within_sample_limit([records[index] for index in filled[order].tolist()])
        sums = [ordered[a] if b == a + 1 else empty.sum(ordered[a:b]) for a, b in pairwise(bounds.tolist())]
        return cls(distinct, sums, empty)

    @cached_property
    def size(self) -> int:
        return sum(GROUP_SIZE + record.size for record in self.records)

    def __getitem__(self, group: int) -> Record:
        return self.records[group]

    def between(self, start: int, stop: int) -> GroupList:
        return GroupList([column[start:stop] for column in self.keys], self.records[start:stop], self.empty)

    @cached_property
    def _total(self) -> Record:
        return self.empty.sum(self.records) if self.records else self.empty

    def total(self) -> Record:
        return self._total

    def as_list(self) -> GroupList:
        return self

    def aligned(self, held: GroupList) -> GroupList:
        check_key_kinds(held.keys, self.keys)
        examples = [held.empty, *held.records[:1]]
        return GroupList(self.keys, [record.aligned(examples) for record in self.records], held.empty)

    @classmethod
    def sum(cls, stores: Sequence[GroupList]) -> GroupList:
        keys = [concatenate(columns) for columns in zip(*(store.keys for store in stores), strict=True)]
        return cls.of(keys, [record for store in stores for record in store.records], stores[0].empty)

    def relabel(self, convert: Convert, convert_keys: Sequence[Convert]) -> GroupList:
        records = [record.relabel(convert) for record in self.records]
        return self.of(self.converted_keys(convert_keys), records, self.empty.relabel(convert))

    def without_samples(self) -> GroupList:
        return GroupList(self.keys, [record.without_samples() for record in self.records], self.empty)

    def sizes(self) -> tuple[Array, Array]:
        rows = np.array([record.n_samples for record in self.records], np.int64)
        weights = [record.weight if record.weighted else record.n_samples for record in self.records]
        return rows, np.array(weights) if weights else rows

    def scores(self, scorings: Sequence[Scoring], choice: ClassChoice) -> list[tuple[Array, bool]]:
        columns, undefined = np.full((len(scorings), len(self)), np.nan), np.zeros(len(scorings), bool)
        has_no_class = isinstance(self._total, ClassRecord) and len(self._total.listed) == 0
        for scoring in scorings if self.records and not has_no_class else ():
            self._total.bind(scoring, choice.labels_of(self._total))
        with progress("Scoring groups", len(self)) as work:
            for group, record in enumerate(self.records):
                if record.weighted and record.weight != 0:
                    record.check_scorable()
                labels = choice.labels_of(record)
                for row, scoring in enumerate(scorings):
                    # The total has taken the options, so this group alone is at fault: it has no class.
                    with suppress(ValueError):
                        columns[row, group], here = record.score(record.bind(scoring, labels))
                        undefined[row] |= here
                work.advance()
        return list(zip(columns, (undefined | np.isnan(columns).any(axis=1)).tolist(), strict=True))

    def statistic(self, scoring: Scoring, bootstrap: Bootstrap) -> Statistic:
        return self._total.statistic(scoring, self.records, bootstrap)

    def fields(self) -> Fields:
        fields = {"groups": len(self), **key_fields(self.keys)}
        for prefix, record in [("empty", self.empty), *enumerate(self.records)]:
            fields |= {f"{prefix}.{name}": value for name, value in record.fields().items()}
        return fields

    @classmethod
    def from_fields(cls, fields: Fields, n_keys: int, kind: type[Record]) -> GroupList:
        n_groups = value_field(fields, "groups", int)
        keys, nested = read_keys(fields, n_keys, n_groups), defaultdict[str, dict[str, Any]](dict)
        for name, value in fields.items():
            prefix, _, inner = name.partition(".")
            nested[prefix][inner] = value
        held = [kind.from_fields(nested["empty"])]
        ensure(held[0].n_samples == 0, "empty holds samples")
        for group in range(n_groups):
            record = kind.from_fields(nested[str(group)])
            check_same_settings(held[0].settings, record.settings)
            held.append(record.aligned(held[:2]))
        return cls.of(keys, held[1:], held[0])


def check_key_kinds(held: Sequence[Array], added: Sequence[Array]) -> None:
    for ours, theirs in zip(held, added, strict=True):
        check_same_kind(ours, theirs, ("what is counted", "what is added"))


def key_fields(keys: Sequence[Array]) -> dict[str, Any]:
    fields = {}
    for i, column in enumerate(keys):
        fields[f"labels_{i}"], (fields[f"codes_{i}"],) = unite([column])
    return fields


def read_keys(fields: Fields, n_keys: int, n_groups: int) -> list[Array]:
    keys = []
    for i in range(n_keys):
        labels = labels_field(fields, f"labels_{i}", kinds=KEY_KINDS)
        keys.append(labels[numbers_field(fields, f"codes_{i}", (n_groups,), True, len(labels))])
    return keys
