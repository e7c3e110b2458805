"""Many groups with several labels or entities a sample, in a few contingency tables."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from .._engine.by_sample import with_samples
from .._engine.pairs import check_sums
from .._engine.records import (
    ClassCounts,
    ContingencyTable,
    make_table,
    merge_tables,
    rank_values,
    sum_by,
    sum_duplicates,
)
from .._metrics.scoring import Scoring
from .._types import Array
from . import record as contract
from .draws import Statistic
from .grouped.choice import ClassChoice
from .grouped.class_scores import Entries, GroupScorer
from .grouped.columns import GroupColumns, summary_of
from .grouped.store import Convert
from .resampling import Bootstrap
from .samplewise import SampleRecord

if TYPE_CHECKING:
    from typing_extensions import Self


@dataclass(eq=False)
class SampleGroups(GroupColumns):
    """The codes in each table's first column are the groups. Classes have the summary's labels."""

    has_every_class: ClassVar[bool] = False  # in every group, as the columns of a matrix are

    summary: SampleRecord
    rows: Array  # the samples of each group
    cells: ContingencyTable  # group, class, and row of the counts: tp, fp or fn
    details: ContingencyTable  # group, and the columns of the record's own table
    samples: ContingencyTable | None  # group, sample within it, class, and row of the counts

    @classmethod
    def of(
        cls,
        keys: list[Array],
        groups: Array,
        record: SampleRecord,
        details: ContingencyTable,
        weights: Array | None,
    ) -> Self:
        """From the record of samples without their weights, which has kept them all. `groups` is sorted."""
        labels, numbers = record.labels, np.arange(len(keys[0]))
        samples, classes, planes, counts = record.sample_cells()
        group, rows = groups[samples], np.bincount(groups)
        cells = summed([numbers, labels, np.arange(3)], [group, classes, planes], counts, weights, samples)
        codes = [group, samples - (rows.cumsum() - rows)[group], classes, planes]
        kept = ContingencyTable([numbers, np.arange(rows.max()), labels, np.arange(3)], codes, counts, None)
        none = record.empty().classes
        no_counts = ClassCounts(
            labels, np.zeros((3, len(labels)), np.int64), none.table, 0, weights is not None
        )
        return cls(
            keys, replace(record, classes=no_counts), rows, cells, details, kept if weights is None else None
        )

    @abstractmethod
    def _weights(self) -> Array:
        """Each group's, as its record has it."""

    @property
    def size(self) -> int:
        return len(self) + self.cells.size + self.details.size

    @property
    def n_sample_cells(self) -> int:
        return 0 if self.summary.keep_samples or not self.samples else self.samples.size

    def without_samples(self) -> Self:
        return self if self.summary.keep_samples else replace(self, samples=None)

    def keeping_samples(self, keep_samples: bool | None) -> Self:
        samples = None if keep_samples is False else self.samples
        return replace(self, summary=self.summary.keeping_samples(keep_samples), samples=samples)

    def between(self, start: int, stop: int) -> Self:
        cells, details, samples = (
            t and _between(t, start, stop) for t in (self.cells, self.details, self.samples)
        )
        assert cells and details
        return type(self)(
            self.keys_between(start, stop), self.summary, self.rows[start:stop], cells, details, samples
        )

    @cached_property
    def _classes(self) -> tuple[Array, Array]:
        """The classes of these groups, and each cell's place among them."""
        if self.has_every_class:
            return self.summary.labels, self.cells.codes[1]
        found, places = rank_values(self.cells.codes[1])
        return self.summary.labels[found], places.astype(np.int64)

    @cached_property
    def _total(self) -> SampleRecord:
        (labels, classes), details, samples = self._classes, self.details, self.samples
        counts = sum_by(self.cells.codes[2] * len(labels) + classes, self.cells.counts, 3 * len(labels))
        table = summed(details.labels[1:], details.codes[1:], details.rows, details.weights)
        total = ClassCounts(labels, counts.reshape(3, -1), table, int(self.rows.sum()), self.summary.weighted)
        if samples:
            firsts, (group, sample, *codes) = self.rows.cumsum() - self.rows, samples.codes

            def by_sample() -> ContingencyTable:
                numbered = [np.arange(total.n_samples), *samples.labels[2:]], [firsts[group] + sample, *codes]
                return ContingencyTable(*numbered, samples.rows, None).keeping(np.ones(samples.size, bool))

            total = with_samples(total, by_sample, samples.size)
        return replace(self.summary, classes=total)

    def total(self) -> SampleRecord:
        return self._total

    @classmethod
    def merged(cls, keys: list[Array], stores: Sequence[Self], places: Sequence[Array]) -> Self:
        summary, numbers, place = summary_of(stores), np.arange(len(keys[0])), np.concatenate(places)
        old_rows = np.concatenate([store.rows for store in stores])
        rows = sum_by(place, old_rows, len(numbers))

        def merge(tables: Sequence[ContingencyTable]) -> ContingencyTable:
            moved = [
                table._replace(
                    labels=[numbers, *table.labels[1:]], codes=[at[table.codes[0]], *table.codes[1:]]
                )
                for table, at in zip(tables, places, strict=True)
            ]
            first = moved[0]
            return (
                merge_tables(moved)
                if moved[1:]
                else summed(first.labels, first.codes, first.rows, first.weights)
            )

        cells, details = merge([store.cells for store in stores]), merge([store.details for store in stores])
        kept = [store.samples for store in stores if store.samples]
        fits = summary.keep_samples or sum(table.size for table in kept) <= contract.MAX_SAMPLE_CELLS
        if len(kept) < len(stores) or summary.keep_samples is False or not fits:
            return cls(keys, summary, rows, cells, details, None)
        # The samples of each old group follow those that have come to its new group before it.
        order, firsts, samples = place.argsort(kind="stable"), np.empty_like(old_rows), np.arange(rows.max())
        firsts[order] = old_rows[order].cumsum() - old_rows[order] - (rows.cumsum() - rows)[place[order]]
        for index, first in enumerate(np.split(firsts, np.cumsum(list(map(len, stores)))[:-1])):
            labels, (group, sample, *codes) = kept[index].labels, kept[index].codes
            kept[index] = kept[index]._replace(
                labels=[numbers, samples, *labels[2:]], codes=[group, sample + first[group], *codes]
            )
        return cls(keys, summary, rows, cells, details, merge(kept))

    def relabel(self, convert: Convert, convert_keys: Sequence[Convert]) -> Self:
        store, summary = self, self.summary.relabel(convert)
        if summary is not self.summary:
            labels = convert(self.summary.labels) if len(summary.labels) else summary.labels
            cells, samples = (table and _relabelled(table, labels) for table in (self.cells, self.samples))
            store = replace(self, summary=summary, cells=cells or self.cells, samples=samples)
        return store.rekeyed(self.converted_keys(convert_keys))

    def sizes(self) -> tuple[Array, Array]:
        return self.rows.copy(), self._weights() if self.summary.weighted else self.rows.copy()

    @cached_property
    def _entries(self) -> Entries:
        (group, _, planes), classes = self.cells.codes, self._classes[1]
        is_new = (np.diff(group, prepend=-1) != 0) | (np.diff(classes, prepend=-1) != 0)
        counts = np.zeros((3, np.count_nonzero(is_new)))
        counts[planes, is_new.cumsum() - 1] = self.cells.counts
        return Entries(np.bincount(group[is_new], minlength=len(self)), classes[is_new], counts)

    def scores(self, scorings: Sequence[Scoring], choice: ClassChoice) -> list[tuple[Array, bool]]:
        total = self._total
        if len(total.listed) == 0 or any(scoring.average == "binary" for scoring in scorings):
            return super().scores(scorings, choice)
        for scoring in scorings:
            total.bind(scoring, choice.labels_of(total))
        if total.weighted:
            contract.check_not_negative(self._entries.counts)
        if choice.named is None and (self.has_every_class or total.chosen is not None):
            choice = choice._replace(named=total.listed)
        columns = [self._column(scoring, choice) for scoring in scorings]
        return [(column, undefined or bool(np.isnan(column).any())) for column, undefined in columns]

    def _column(self, scoring: Scoring, choice: ClassChoice) -> tuple[Array, bool]:
        (column,), (undefined,) = GroupScorer([scoring], choice, self._classes[0])(self._entries)
        return column, bool(undefined)

    def statistic(self, scoring: Scoring, bootstrap: Bootstrap) -> Statistic:
        (labels, classes), (units, _, planes), counts = self._classes, self.cells.codes, self.cells.counts
        entries = [(planes * len(labels) + classes, units, counts)]
        if self.summary.weighted:  # a cluster may have a class with no weight
            entries.append((3 * len(labels) + classes, units, np.ones_like(counts)))
        rows = np.bincount(entries[0][0], self.cells.rows, 3 * len(labels))
        bootstrap.check_classes(scoring, labels, rows.reshape(3, -1))
        slots, units, counts = map(np.concatenate, zip(*entries, strict=True))
        return Statistic.of_classes(scoring, len(labels), slots, units, counts, self.has_every_class)


def summed(
    labels: list[Array], codes: Sequence[Array], rows: Array, weights: Array | None, samples: Any = None
) -> ContingencyTable:
    """The table of cells that may repeat. With each cell's sample, the weights are those of the samples."""
    if weights is None:
        distinct, (rows,) = sum_duplicates(codes, rows)
        return ContingencyTable(labels, distinct, rows, None)
    with np.errstate(over="ignore", invalid="ignore"):
        given = weights if samples is None else rows * weights[samples].astype(np.float64)
        distinct, (rows, sums) = sum_duplicates(codes, rows, given)
    check_sums(sums, weights)
    return ContingencyTable(labels, distinct, rows, sums)


def _between(table: ContingencyTable, start: int, stop: int) -> ContingencyTable:
    cells = slice(*table.codes[0].searchsorted(np.array([start, stop], table.codes[0].dtype)))
    groups, *codes = (column[cells] for column in table.codes)
    weights = None if table.weights is None else table.weights[cells]
    labels = [np.arange(stop - start), *table.labels[1:]]
    return ContingencyTable(labels, [groups - int(start), *codes], table.rows[cells], weights)


def _relabelled(table: ContingencyTable, classes: Array) -> ContingencyTable:
    """For a table whose last column but one holds the classes."""
    labels = [*table.labels[:-2], classes, table.labels[-1]]
    if np.all(classes[1:] > classes[:-1]):
        return table._replace(labels=labels)
    return make_table(labels, table.codes, table.rows, table.weights)
