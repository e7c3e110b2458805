"""Groups with one label a row, in one contingency table. Millions of them are scored at once."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from operator import is_
from typing import Any

import numpy as np

from ..._engine.records import ContingencyTable, margins, merge_tables, sum_duplicates, unite_sorted
from ..._engine.threads import in_threads
from ..._inputs.labels import kind_of
from ..._kernels.groups import margins_of_groups
from ..._metrics.options import check_no_padding
from ..._metrics.scoring import Scoring, check_single_label
from ..._types import Array
from ..draws import Statistic
from ..fileformat import KEY_KINDS, Fields, ensure, labels_field, numbers_field, optional_labels_field
from ..grouped.choice import ClassChoice
from ..grouped.class_scores import Entries, GroupScorer
from ..grouped.store import Convert, GroupStore, check_key_kinds
from ..record import Record, check_not_negative
from ..resampling import Bootstrap
from .record import LabelRecord, no_labels

CHUNK_CELLS = 1 << 16  # so many stay in cache through the steps of scoring


class GroupTable(GroupStore):
    """The table's columns are the keys, the true label and the predicted one."""

    empty: LabelRecord

    def __init__(self, table: ContingencyTable, empty: LabelRecord) -> None:
        self.table, self.empty = table, empty

    @property
    def size(self) -> int:
        return self.table.size

    @cached_property
    def _bounds(self) -> Array:
        """Group g owns the cells bounds[g]:bounds[g + 1]."""
        is_bound = np.ones(self.size + 1, bool)
        is_bound[1:-1] = np.any([codes[1:] != codes[:-1] for codes in self.table.codes[:-2]], axis=0)
        return np.flatnonzero(is_bound)

    @cached_property
    def _classes(self) -> tuple[Array, list[Array]]:
        """The classes, and the place among them of each true label and of each predicted one."""
        return unite_sorted(self.table.labels[-2:])

    def _pairs(self, cells: slice) -> list[Array]:
        """The true and the predicted class of some cells."""
        sides = zip(self._classes[1], self.table.codes[-2:], strict=True)
        return [places.take(codes[cells]) for places, codes in sides]

    @cached_property
    def keys(self) -> list[Array]:  # type: ignore[override]
        columns = zip(self.table.labels[:-2], self.table.codes, strict=False)
        return [labels[codes[self._bounds[:-1]]] for labels, codes in columns]

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def examples(self) -> list[Array]:
        return self.table.labels[:-1]

    def __getitem__(self, group: int) -> LabelRecord:
        return self.between(group, group + 1).total()

    def between(self, start: int, stop: int) -> GroupTable:
        cells: Any = slice(self._bounds[start], self._bounds[stop])
        return GroupTable(self.table.keeping(cells), self.empty)

    def total(self) -> LabelRecord:
        return self.empty.holding(self.table.class_counts())

    def regrouped(self, columns: Sequence[int]) -> GroupTable:
        labels, codes = (
            [arrays[c] for c in (*columns, -2, -1)] for arrays in (self.table.labels, self.table.codes)
        )
        return GroupTable(self.table.rebuilt(labels, codes), self.empty)

    def aligned(self, held: GroupTable) -> GroupTable:
        check_key_kinds(held.table.labels, self.table.labels)
        return self

    @classmethod
    def sum(cls, stores: Sequence[GroupTable]) -> GroupTable:
        return cls(merge_tables([store.table for store in stores]), stores[0].empty)

    def relabel(self, convert: Convert, convert_keys: Sequence[Convert]) -> GroupTable:
        old = self.table.labels
        new = [change(labels) for change, labels in zip([*convert_keys, convert, convert], old, strict=True)]
        table = self.table if all(map(is_, new, old)) else self.table.rebuilt(new, self.table.codes)
        return GroupTable(table, self.empty.relabel(convert))

    def sizes(self) -> tuple[Array, Array]:
        rows, weights = np.add.reduceat(self.table.rows, self._bounds[:-1]), self.table.weights
        return rows, rows.copy() if weights is None else np.add.reduceat(weights, self._bounds[:-1])

    def scores(self, scorings: Sequence[Scoring], choice: ClassChoice) -> list[tuple[Array, bool]]:
        labels = self._classes[0]
        check_no_padding(self.table.labels[-2], np.ones(1), self.empty.chosen, choice.named)
        scorers = [
            (rows, GroupScorer([scorings[row] for row in rows], taken, labels))
            for rows, taken in self._choices(scorings, choice)
        ]
        columns = np.empty((len(scorings), len(self)))

        def score(groups: tuple[int, int]) -> Array:
            start, stop = groups
            cells, undefined = slice(self._bounds[start], self._bounds[stop]), np.zeros(len(scorings), bool)
            lengths, weights = (
                np.diff(self._bounds[start : stop + 1]),
                self.table.counts[cells].astype(np.float64),
            )
            true, pred = self._pairs(cells)
            entries = Entries(*margins_of_groups(lengths, true, pred, weights, len(labels)))
            if self.table.weights is not None:
                check_not_negative(entries.counts)
            for rows, scorer in scorers:
                columns[rows, start:stop], undefined[rows] = scorer(entries)
            return undefined

        cuts = np.unique(self._bounds.searchsorted([*range(0, self.size, CHUNK_CELLS), self.size]))
        undefined = sum(in_threads(score, pairwise(cuts.tolist()), ahead=64), np.zeros(len(scorings), bool))
        return list(zip(columns, undefined.tolist(), strict=True))

    def _choices(
        self, scorings: Sequence[Scoring], choice: ClassChoice
    ) -> list[tuple[list[int], ClassChoice]]:
        """The places of the metrics that take the same classes, and those classes."""
        if choice.named is None:
            choice = choice._replace(named=self.empty.chosen)
        # Means of class scores leave out the ignored labels, and a micro average does not.
        by_average = dict.fromkeys(("macro", "weighted"), choice.without(self.empty.ignore)) | {
            "micro": choice
        }
        alike: dict[int | None, tuple[list[int], ClassChoice]] = {}
        for row, scoring in enumerate(scorings):
            check_single_label(scoring)
            taken = by_average.get(str(scoring.average), ClassChoice())
            alike.setdefault(None if taken.is_default else id(taken), ([], taken))[0].append(row)
        return list(alike.values())

    def statistic(self, scoring: Scoring, bootstrap: Bootstrap) -> Statistic:
        classes, (true, pred) = self._classes[0], self._pairs(slice(None))
        bootstrap.check_classes(scoring, classes, margins(true, pred, self.table.rows, len(classes)))
        groups = np.arange(len(self)).repeat(np.diff(self._bounds))
        return Statistic.of_pairs(scoring, len(classes), groups, true, pred, self.table.counts)

    def fields(self) -> Fields:
        columns = {f"labels_{i}": array for i, array in enumerate(self.table.labels)}
        columns |= {f"codes_{i}": array for i, array in enumerate(self.table.codes)}
        settings = {"ignore": self.empty.ignore, "chosen": self.empty.chosen}
        return {**settings, **columns, "rows": self.table.rows, "weights": self.table.weights}

    @classmethod
    def from_fields(cls, fields: Fields, n_keys: int, kind: type[Record]) -> GroupTable:
        rows = numbers_field(fields, "rows", (-1,), integer=True)
        ensure(rows.all() and rows.sum(dtype=np.float64) < 2**62, "rows is out of range")
        weights = numbers_field(fields, "weights", rows.shape, integer=False) if "weights" in fields else None
        labels = [labels_field(fields, f"labels_{i}", kinds=KEY_KINDS) for i in range(n_keys)]
        labels += [labels_field(fields, f"labels_{i}") for i in (n_keys, n_keys + 1)]
        codes = [
            numbers_field(fields, f"codes_{i}", rows.shape, True, len(column))
            for i, column in enumerate(labels)
        ]
        ensure(len({kind_of(side) for side in labels[-2:] if len(side)}) < 2, "its labels are of two kinds")
        empty = no_labels(optional_labels_field(fields, "chosen"), optional_labels_field(fields, "ignore"))
        codes, (rows, *sums) = sum_duplicates(codes, rows, *([] if weights is None else [weights]))
        return cls(ContingencyTable(labels, codes, rows, sums[0] if sums else None), empty)
