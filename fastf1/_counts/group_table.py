"""Groups with one label a row, in one contingency table. Millions of them are scored at once."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._engine.records import ContingencyTable, margins, merge_tables, sum_by
from .._engine.tuples import group_of_tuples
from .._inputs.labels import check_same_kind
from .._metrics import formulas
from .._metrics.scoring import Scoring, check_single_label
from .._types import Array
from .counts import Counts
from .draws import Scores
from .fileformat import Fields, ensure, labels_field, numbers_field
from .group_list import KEY_KINDS, ClassChoice, GroupList
from .resampling import Bootstrap, Interval

BATCH_VALUES = 1 << 15  # a batch of groups stays in cache through the steps of a formula


class _Entries(NamedTuple):
    """Each class that occurs in each group, in order."""

    group: Array
    classes: Array
    counts: Array  # rows of tp, fp and fn


class GroupTable:
    """The table's columns are the keys, the true label and the predicted one."""

    def __init__(self, table: ContingencyTable, empty: Counts) -> None:
        self.table, self.empty = table, empty

    @property
    def size(self) -> int:
        return self.table.size

    @cached_property
    def _group(self) -> Array:
        """Of each cell."""
        return group_of_tuples(self.table.codes[:-2])

    @cached_property
    def _bounds(self) -> Array:
        """Group g owns the cells bounds[g]:bounds[g + 1]."""
        return np.append(np.flatnonzero(np.diff(self._group, prepend=-1)), self.size)

    @cached_property
    def _classes(self) -> tuple[Array, list[Array]]:
        return self.table.classes(["y_true", "y_pred"])

    @cached_property
    def keys(self) -> list[Array]:
        columns = zip(self.table.labels[:-2], self.table.codes, strict=False)
        return [labels[codes[self._bounds[:-1]]] for labels, codes in columns]

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def __getitem__(self, group: int) -> Counts:
        return self.between(group, group + 1).total()

    def between(self, start: int, stop: int) -> GroupTable:
        cells: Any = slice(self._bounds[start], self._bounds[stop])
        return GroupTable(self.table.keeping(cells), self.empty)

    def total(self) -> Counts:
        total = self.empty.__copy__()
        total._add(self.table.class_counts())
        return total

    def regrouped(self, columns: Sequence[int]) -> GroupTable:
        labels, codes = ([own[c] for c in (*columns, -2, -1)] for own in self.table[:2])
        return GroupTable(self.table.rebuilt(labels, codes), self.empty)

    def as_list(self) -> GroupList:
        return GroupList(self.keys, [self[group] for group in range(len(self))], self.empty)

    def check_addable(self, other: GroupTable) -> None:
        for own, theirs in zip(self.table.labels, other.table.labels, strict=True):
            check_same_kind(own, theirs, ("what is counted", "what is added"))

    @staticmethod
    def merge(parts: Sequence[GroupTable]) -> GroupTable:
        return GroupTable(merge_tables([part.table for part in parts]), parts[0].empty)

    def sizes(self) -> tuple[Array, Array]:
        rows, amounts = (sum_by(self._group, own, len(self)) for own in (self.table.rows, self.table.amounts))
        return rows, amounts

    def scores(self, scorings: Sequence[Scoring], choice: ClassChoice) -> list[tuple[Array, bool]]:
        """Each metric's column, and whether any of it was undefined."""
        for scoring in scorings:
            check_single_label(scoring)
        labels, ignore = self._classes[0], self.empty._ignore
        if choice.named is None:
            choice = choice._replace(named=self.empty._chosen)
        results = {}
        # Means of class scores leave out the ignored labels, and a micro average does not.
        for averages in (("macro", "weighted"), ("micro",)):
            if chosen := [scoring for scoring in scorings if scoring.average in averages]:
                results |= self._averages(chosen, choice if "micro" in averages else choice.without(ignore))
        others = [scoring.over(labels) for scoring in scorings if scoring.name not in results]
        results |= {scoring.name: (np.empty(len(self)), False) for scoring in others}
        for groups, counts, _ in self._batches(self._entries) if others else ():
            for scoring in others:
                column, undefined = results[scoring.name]
                column[groups], here = scoring.evaluate(counts)
                results[scoring.name] = column, undefined or here
        return [results[scoring.name] for scoring in scorings]

    def _averages(self, scorings: Sequence[Scoring], choice: ClassChoice) -> dict[str, tuple[Array, bool]]:
        entries, labels = self._entries, self._classes[0]
        keep = choice.allows(labels)[entries.classes] & choice.occurs(entries.counts)
        if not keep.all():
            entries = _Entries(*(own[..., keep] for own in entries))
        present = np.bincount(entries.group, minlength=len(self))
        # The named classes that a group lacks all score alike, so one column of zeros stands for them.
        lacking = np.zeros_like(present) if choice.n_fixed is None else choice.n_fixed - present
        results = {scoring.name: (np.empty(len(self)), False) for scoring in scorings}
        for groups, counts, occupied in self._batches(entries, spare=int(lacking.any())):
            shares = occupied.astype(np.float64)
            shares[:, -1] += lacking[groups]
            for scoring in scorings:
                column, undefined = results[scoring.name]
                column[groups], here = _average(scoring, counts, shares)
                results[scoring.name] = column, undefined or here
        for column, _ in results.values():
            column[present + lacking == 0] = np.nan
        return results

    @cached_property
    def _entries(self) -> _Entries:
        labels, (true, pred) = self._classes
        first, missed = self._group * len(labels), np.flatnonzero(true != pred)
        keys = np.concatenate([first + true, first[missed] + pred[missed]])
        order = np.argsort(keys, kind="stable")  # which is quick on two nearly sorted runs
        keys = keys[order]
        is_new = np.diff(keys, prepend=-1) != 0
        places = np.empty(len(keys), np.intp)
        places[order] = np.cumsum(is_new) - 1
        of_true, of_pred = places[: self.size], places[: self.size].copy()
        of_pred[missed] = places[self.size :]
        group, classes = np.divmod(keys[is_new], max(len(labels), 1))
        return _Entries(group, classes, margins(of_true, of_pred, self.table.amounts, len(group)))

    def _batches(self, entries: _Entries, spare: int = 0) -> Iterator[tuple[Array, Array, Array]]:
        """Groups, their counts as (3, groups, classes), and which of those columns each group occupies.

        Each group's classes are packed to the left, and groups of like size go together, so the work
        follows the entries and not groups times classes. Two classes keep their own columns.
        """
        n_classes = len(self._classes[0])
        sizes = np.bincount(entries.group, minlength=len(self))
        firsts = np.cumsum(sizes) - sizes
        widths = np.where(sizes > 8, 1 << np.frexp(sizes - 1)[1].astype(np.int64), np.maximum(sizes, 1))
        if n_classes <= 2:
            widths[:] = n_classes
        for width in np.flatnonzero(np.bincount(widths)).tolist():
            alike, step = np.flatnonzero(widths == width), max(1, BATCH_VALUES // width)
            for groups in (alike[start : start + step] for start in range(0, len(alike), step)):
                place, row = np.nonzero(np.arange(width)[:, np.newaxis] < sizes[groups])
                own = firsts[groups][row] + place
                cells = (entries.classes[own] if n_classes <= 2 else place) * len(groups) + row
                # Groups lie side by side in memory, as sums along a short last axis are slow.
                planes = np.zeros((4, (width + spare) * len(groups)), entries.counts.dtype)
                for plane, values in zip(planes, [*entries.counts.take(own, axis=1), 1], strict=True):
                    plane[cells] = values
                planes = planes.reshape(4, -1, len(groups)).swapaxes(1, 2)
                yield groups, planes[:3], planes[3]

    def interval(self, scoring: Scoring, labels: Any, bootstrap: Bootstrap) -> Interval:
        """From resampling whole groups."""
        total = self.total()
        record = total._scorable()
        scoring, (classes, (true, pred)) = total._bind(scoring, record, labels), self._classes
        bootstrap.check_clusters(len(self))
        bootstrap.check_classes(scoring, classes, margins(true, pred, self.table.rows, len(classes)))
        scores = Scores.of_pairs(scoring, len(classes), self._group, true, pred, self.table.amounts)
        values = bootstrap.resample(np.ones(len(self), np.int64), scores)
        return bootstrap.interval(float(total._evaluate(scoring, record)[0]), values, scoring)

    def fields(self) -> Fields:
        labels, codes, rows, weights = self.table
        columns = {f"labels_{i}": array for i, array in enumerate(labels)}
        columns |= {f"codes_{i}": array for i, array in enumerate(codes)}
        settings = {"ignore": self.empty._ignore, "chosen": self.empty._chosen}
        return {**settings, **columns, "rows": rows, "weights": weights}

    @classmethod
    def restored(cls, fields: Fields, n_keys: int) -> GroupTable:
        rows = numbers_field(fields, "rows", (-1,), whole=True)
        ensure(rows.all() and rows.sum(dtype=np.float64) < 2**62, "rows is out of range")
        weights = numbers_field(fields, "weights", rows.shape, whole=False) if "weights" in fields else None
        labels = [labels_field(fields, f"labels_{i}", kinds=KEY_KINDS) for i in range(n_keys)]
        labels += [labels_field(fields, f"labels_{i}") for i in (n_keys, n_keys + 1)]
        codes = [
            numbers_field(fields, f"codes_{i}", rows.shape, True, len(own)) for i, own in enumerate(labels)
        ]
        chosen, ignore = (
            labels_field(fields, name, ordered=False) if name in fields else None
            for name in ("chosen", "ignore")
        )
        check_same_kind(labels[-2], labels[-1], ("y_true", "y_pred"))
        table = ContingencyTable(labels, codes, rows, weights)
        return cls(table.rebuilt(labels, codes), Counts(chosen, ignore))


def _average(scoring: Scoring, counts: Array, shares: Array) -> tuple[Array, bool]:
    """`shares` is the number of classes that each column stands for."""
    assert scoring.ratio
    if scoring.average == "micro":
        return scoring.evaluate(counts)
    scores, undefined = formulas.class_scores(scoring.ratio, counts, scoring.fill)
    weights = formulas.support(counts) if scoring.average == "weighted" else None
    return formulas.mean(scores, weights, shares), undefined is not None and bool(shares[undefined].any())
