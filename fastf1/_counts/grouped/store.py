"""Groups of any count type, as one counts object a group."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..._engine.encoding import encode
from ..._engine.records import sum_duplicates
from ..._inputs.column import Column
from ..._inputs.labels import check_same_kind, concatenate, is_among, unite
from ..._metrics.options import check_choice
from ..._metrics.scoring import Scoring
from ..._progress import progress
from ..._types import Array, Data
from ..base import AbstractCounts
from ..classwise import ClasswiseCounts, distinct_labels
from ..clusters import interval_of_clusters
from ..fileformat import Fields, ensure, labels_field, numbers_field, value_field
from ..resampling import Bootstrap, Interval
from ..saving import Saveable

KEY_KINDS = "biufmMO"
GROUP_SIZE = 64  # merging a group costs about as much as merging this many cells


class ClassChoice(NamedTuple):
    """The classes that a group's averages run over. By default they are those that occur in it."""

    named: Array | None = None  # these, whether they occur or not
    side: str | None = None  # only those that occur as "true", or as "predicted"
    excluded: Array | None = None

    @classmethod
    def checked(cls, labels: Data, exclude_labels: Data) -> ClassChoice:
        excluded = None if exclude_labels is None else distinct_labels(exclude_labels, "exclude_labels")
        if isinstance(labels, str):
            check_choice("labels", labels, ("true", "predicted"))
            return cls(None, labels, excluded)
        return cls(None if labels is None else distinct_labels(labels, "labels"), None, excluded)

    @property
    def is_default(self) -> bool:
        return all(option is None for option in self)

    @property
    def n_fixed(self) -> int | None:
        """The number of classes, if it is the same in every group."""
        return None if self.named is None or self.side else int(self.allows(self.named).sum())

    def without(self, labels: Array | None) -> ClassChoice:
        given = [own for own in (self.excluded, labels) if own is not None]
        return self._replace(excluded=concatenate(given) if given else None)

    def allows(self, labels: Array) -> Array:
        allowed = np.ones(len(labels), bool)
        for name, given, wanted in (("labels", self.named, True), ("exclude_labels", self.excluded, False)):
            if given is not None:
                check_same_kind(given, labels, (name, "the data"))
                allowed &= is_among(labels, given) == wanted
        return allowed

    def occurs(self, counts: Array) -> Any:
        return self.side is None or counts[0] + counts[2 if self.side == "true" else 1] != 0

    def labels_of(self, counts: Any) -> Array | None:
        """The `labels` option that makes this choice in one group's counts."""
        if self.is_default:
            return None
        if self.named is not None:
            return self.named[self.allows(self.named)]
        labels: Array = counts.labels
        chosen: Array = labels[self.allows(labels) & self.occurs(np.stack([counts.tp, counts.fp, counts.fn]))]
        return chosen


def _runs(labels: Sequence[Array], codes: Sequence[Array]) -> tuple[list[Array], Array, Array]:
    order = np.lexsort([own.astype(np.min_scalar_type(own.max(initial=0))) for own in codes[::-1]])
    distinct, (lengths,) = sum_duplicates([own[order] for own in codes], np.ones(len(order), np.int64))
    keys = [own[at] for own, at in zip(labels, distinct, strict=True)]
    return keys, order, np.append(0, np.cumsum(lengths))


def split_rows(keys: Sequence[Column]) -> tuple[list[Array], Array, Array]:
    """The distinct keys, an order of the rows, and bounds: group g is order[bounds[g]:bounds[g + 1]]."""
    encoded = [encode([column]) for column in keys]
    return _runs([labels for labels, _ in encoded], [codes for _, (codes,) in encoded])


def runs_of_keys(keys: Sequence[Array]) -> tuple[list[Array], Array, Array]:
    """The same for keys that are labels already."""
    united = [unite([column]) for column in keys]
    return _runs([labels for labels, _ in united], [codes for _, (codes,) in united])


class GroupList:
    """The keys are distinct and in order. No part is empty, and none is changed after it is handed over."""

    def __init__(
        self, keys: list[Array], parts: Sequence[AbstractCounts[Any]], empty: AbstractCounts[Any]
    ) -> None:
        self.keys, self.parts, self.empty = keys, parts, empty

    @classmethod
    def of(
        cls, keys: Sequence[Array], parts: Sequence[AbstractCounts[Any]], empty: AbstractCounts[Any]
    ) -> GroupList:
        """Takes keys in any order, maybe repeated."""
        filled = np.flatnonzero([part.n_samples for part in parts])
        distinct, order, bounds = runs_of_keys([column[filled] for column in keys])
        ordered = [parts[index] for index in filled[order].tolist()]
        return cls(
            distinct, [sum(ordered[a + 1 : b], ordered[a]) for a, b in pairwise(bounds.tolist())], empty
        )

    @cached_property
    def size(self) -> int:
        return sum(GROUP_SIZE + sum(record.size for record in part._parts) for part in self.parts)

    def __len__(self) -> int:
        return len(self.parts)

    def __getitem__(self, group: int) -> AbstractCounts[Any]:
        return self.parts[group].__copy__()

    def between(self, start: int, stop: int) -> GroupList:
        return GroupList([column[start:stop] for column in self.keys], self.parts[start:stop], self.empty)

    @cached_property
    def _total(self) -> AbstractCounts[Any]:
        return sum(self.parts, self.empty)

    def total(self) -> AbstractCounts[Any]:
        return self._total.__copy__()

    def regrouped(self, columns: Sequence[int]) -> GroupList:
        return self.of([self.keys[column] for column in columns], self.parts, self.empty)

    def as_list(self) -> GroupList:
        return self

    def check_addable(self, other: GroupList) -> None:
        for own, theirs in zip(self.keys, other.keys, strict=True):
            check_same_kind(own, theirs, ("what is counted", "what is added"))
        sum([*self.parts[:1], *other.parts[:1]], self.empty)

    @staticmethod
    def merge(lists: Sequence[GroupList]) -> GroupList:
        keys = [concatenate(columns) for columns in zip(*(own.keys for own in lists), strict=True)]
        return GroupList.of(keys, [part for own in lists for part in own.parts], lists[0].empty)

    def sizes(self) -> tuple[Array, Array]:
        rows = np.array([part.n_samples for part in self.parts], np.int64)
        weights = [
            part._total(own) if (own := part._record()).weighted else own.n_samples for part in self.parts
        ]
        return rows, np.array(weights) if weights else rows

    def scores(self, scorings: Sequence[Scoring], choice: ClassChoice) -> list[tuple[Array, bool]]:
        """Each metric's column, and whether any of it was undefined."""
        columns, undefined = np.full((len(scorings), len(self)), np.nan), np.zeros(len(scorings), bool)
        has_no_class = isinstance(self._total, ClasswiseCounts) and len(self._total.labels) == 0
        for scoring in scorings if self.parts and not has_no_class else ():
            self._total._bind(scoring, self._total._record(), choice.labels_of(self._total))
        with progress("Scoring groups", len(self)) as work:
            for group, part in enumerate(self.parts):
                record, labels = part._record(), choice.labels_of(part)
                for row, scoring in enumerate(scorings):
                    # The total has taken the options, so this group alone is at fault: it has no class.
                    with suppress(ValueError):
                        columns[row, group], here = part._evaluate(
                            part._bind(scoring, record, labels), record
                        )
                        undefined[row] |= here
                work.advance()
        return list(zip(columns, (undefined | np.isnan(columns).any(axis=1)).tolist(), strict=True))

    def interval(self, scoring: Scoring, labels: Data, bootstrap: Bootstrap) -> Interval:
        """From resampling whole groups."""
        records = [part._record() for part in self.parts]
        return interval_of_clusters(self._total, records, scoring, labels, bootstrap)

    def fields(self) -> Fields:
        fields: dict[str, Any] = {"of": self.empty._saved_as, "groups": len(self)}
        for i, column in enumerate(self.keys):
            fields[f"labels_{i}"], (fields[f"codes_{i}"],) = unite([column])
        for prefix, part in [("empty", self.empty), *enumerate(self.parts)]:
            fields |= {f"{prefix}.{name}": value for name, value in part._fields().items()}
        return fields

    @classmethod
    def restored(cls, fields: Fields, n_keys: int) -> GroupList:
        kind, n_groups = (
            Saveable._types.get(value_field(fields, "of", str)),
            value_field(fields, "groups", int),
        )
        ensure(kind and issubclass(kind, AbstractCounts), "its groups hold an unknown type of counts")
        keys = []
        for i in range(n_keys):
            labels = labels_field(fields, f"labels_{i}", kinds=KEY_KINDS)
            keys.append(labels[numbers_field(fields, f"codes_{i}", (n_groups,), True, len(labels))])
        nested = defaultdict[str, dict[str, Any]](dict)
        for name, value in fields.items():
            prefix, _, own = name.partition(".")
            nested[prefix][own] = value

        def part(prefix: object) -> Any:
            assert kind
            counts = kind.__new__(kind)
            counts._restore(nested[str(prefix)])
            return counts

        empty = part("empty")
        ensure(empty.n_samples == 0, "empty holds samples")
        return cls.of(keys, [empty + part(group) for group in range(n_groups)], empty)
