"""One label a row, counted into Counts."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ..._engine.records import ClassCounts, ContingencyTable
from ..._engine.threads import in_threads
from ..._engine.tuples import CodedRows, count_tuples, tuples_of_totals
from ..._errors import LabelError
from ..._inputs.containers import as_column, check_same_shape, flatten
from ..._inputs.labels import check_same_kind, kind_of
from ..._tables.checks import Labels, check_labels, missing_values, named_labels
from ..._tables.inference import as_text, infer_labels, renamed
from ..._tables.request import Request
from ..._tables.words import Numbering
from ..._types import Array, Data
from ..grouped.counts import GroupedCounts
from ..tasks.base import Batch, Field, Grouping, Schema, Task, Total, warn_of_dropped
from .counts import Counts
from .groups import GroupTable
from .record import no_labels
from .tally import CellTally, ClassTally


class LabelTask(Task):
    def __init__(self, request: Request, sources: Sequence[Schema]) -> None:
        super().__init__(request, sources)
        self._label_roles = ("true", *self.preds)
        numbered: list[tuple[str, ...]] = [(role,) for role in self.keys]
        if request.weight is None or self._needs_cells:  # else the order of the codes could change a rounding
            numbered.append(self._label_roles)
        are_files = all(source.is_files for source in sources)
        self._numberings = {roles: Numbering(self.name(roles[0])) for roles in numbered if are_files}

    def empty(self) -> Counts:
        return Counts(self.labels, self.ignore, self.request.pairs)

    def field(self, column: str, side: str) -> Field:
        return Field([column], partial(_checked, name=f"Column {column!r}", is_paired=self.request.apart))

    def grouping(self) -> Grouping:
        return Grouping()

    @property
    def _may_have_missing(self) -> bool:
        return self.request.missing_as is not None or self.request.extra == "drop"

    @property
    def _needs_cells(self) -> bool:
        """Counts are quicker than a table of cells, but have no keys, and their labels are final."""
        ignores_later = self.ignore is not None and (self.from_files or kind_of(self.ignore) == "text")
        may_change = self.untyped or ignores_later or self._may_have_missing
        return bool(self.keys or may_change or self.request.apart or self.request.scores)

    def count(self, batch: Batch, place: str = "") -> Total:
        for roles, numbering in self._numberings.items():
            batch = {**batch, **dict(zip(roles, numbering.encode([batch[r] for r in roles]), strict=True))}
        return super().count(batch, place)

    def count_model(self, batch: Batch, role: str, place: str) -> Total:
        """It counts all the models together, as their comparison needs."""
        labels = [as_column(batch[side], self.name(side, place)) for side in self._label_roles]
        columns = self.key_columns(batch, place) + labels
        true, weights = labels[0], self.weights(batch, place)
        for column in columns:
            check_same_shape(true.name, true.shape, column.name, column.shape)
        if weights is not None:
            check_same_shape(true.name, true.shape, self.name("weight", place), weights.shape)
            weights = flatten(weights, "C")
        if "rows" in batch:
            return Total(CellTally([tuples_of_totals(columns, batch["rows"], weights)]))
        if self._needs_cells:
            return Total(CellTally.of(columns, weights))
        return Total(
            ClassTally.of(true, labels[1], weights, no_labels(None, self.ignore, self.request.pairs))
        )

    def typed_cells(self, cells: CellTally | None) -> ContingencyTable:
        """The table of all rows, with the types that its labels and keys turn out to have."""
        n_keys, roles = len(self.keys), self._label_roles
        if cells is None:
            return count_tuples([as_column([], "")] * (n_keys + len(roles)), None)
        if (table := self._spelled(cells)).size == 0:
            return table
        # Words go before the typing, so that they leave numbers numbers.
        if (is_ignored := self.is_ignored(table.labels[n_keys])).any():
            table = table.keeping(~is_ignored[table.codes[n_keys]])
        if self._may_have_missing:
            table = self._without_missing(table)
        keys, labels = table.labels[:n_keys], table.labels[n_keys:]
        is_text = [self.from_files and len(side) > 0 and kind_of(side) == "text" for side in labels]
        if all(is_text) or not self.request.apart:  # else text in one file meets numbers in another
            is_text = [text and role in self.untyped for text, role in zip(is_text, roles, strict=True)]
        typed = [*self.typed_keys(keys), *infer_labels(labels, is_text, self.request.exact_labels)]
        is_same = all(new is old for new, old in zip(typed, table.labels, strict=True))
        return table if is_same else table.rebuilt(typed, table.codes)

    def _spelled(self, cells: CellTally) -> ContingencyTable:
        """Rows that are yet to be counted get their words first, so that they are sorted only once."""
        if cells.rows and self.from_files:  # the peak is yet to come, and PyArrow keeps what reading used
            import pyarrow as pa

            pa.default_memory_pool().release_unused()
        found = cells.total() if cells.parts else CodedRows.join(cells.rows)
        labels, codes = list(found.labels), list(found.codes)
        numbered = {roles: each for roles, each in self._numberings.items() if each.is_text}
        for roles, numbering in numbered.items():
            spelling = numbering.spelling()
            for column in map([*self.keys, *self._label_roles].index, roles):
                words, places = spelling.spelled(labels[column])
                labels[column], codes[column] = words, places[codes[column]]
        if isinstance(found, CodedRows):
            return CodedRows(labels, codes, found.weights).counted()
        return found.sorted_as(labels, codes) if numbered else found

    def _without_missing(self, table: ContingencyTable) -> ContingencyTable:
        """Text such as NA among numbers is an empty cell, for which the request says what to do."""
        n_keys, request = len(self.keys), self.request
        texts = [as_text(side) for side in table.labels[n_keys:]]
        labels = Labels.of_sides(texts[0], np.concatenate(texts[1:]))
        if request.exact_labels or not labels.is_text:
            return table
        missing = labels.values[missing_values(labels, named_labels(request))].tolist()
        if request.extra == "drop" and (is_dropped := np.isin(texts[0], missing)).any():
            is_dropped = is_dropped[table.codes[n_keys]]
            warn_of_dropped(int(table.rows[is_dropped].sum()))
            table = table.keeping(~is_dropped)
        if request.missing_as is None or not missing:
            return table
        names = dict.fromkeys(missing, str(request.missing_as))
        preds = [renamed(side, names) for side in table.labels[n_keys + 1 :]]
        return table.rebuilt([*table.labels[: n_keys + 1], *preds], table.codes)

    def cells(self, total: Total) -> ContingencyTable:
        """The same, with its labels checked."""
        return self._checked_cells(self.typed_cells(total.counts))

    def _checked_cells(self, table: ContingencyTable) -> ContingencyTable:
        true, *preds = table.labels[len(self.keys) :]
        for pred in preds:
            check_same_kind(true, pred, (self.name("true"), self.name(self.preds[0])))
            check_labels(Labels.of_sides(true, pred), self.request, int(table.rows.sum()))
        return table

    def finish(self, total: Total) -> Any:
        if not isinstance(total.counts, ClassTally):
            return self.counts_of(self.typed_cells(total.counts))
        numbering = self._numberings.get(self._label_roles)
        if not (numbering and numbering.is_text):
            return self._checked_counts(total.counts.total().classes, self.ignore)
        jobs: list[Any] = [numbering.spelling, total.counts.total]
        spelling, record = in_threads(lambda job: job(), jobs)
        return self._checked_counts(record.classes.moved(*spelling.spelled(record.labels)), self.ignore)

    def counts_of(self, table: ContingencyTable) -> Any:
        true = table.labels[-2]
        ignore = self.ignored(true)
        table = table.without_true_labels(ignore)
        if self.keys:
            store = GroupTable(self._checked_cells(table), no_labels(self.like(self.labels, true), ignore))
            return GroupedCounts._of(self.by, store)
        return self._checked_counts(table.class_counts(), ignore)

    def _checked_counts(self, record: ClassCounts, ignore: Array | None) -> Counts:
        check_labels(Labels.of_counts(record.labels, *record.counts), self.request, record.n_samples)
        counts = Counts(self.like(self.labels, record.labels), ignore, self.request.pairs)
        counts._add(counts._empty.holding(record))
        return counts


def _checked(column: Data, name: str, is_paired: bool) -> Data:
    """Names the option for a column that holds no labels, while its rows still have their numbers."""
    kind = str(getattr(column, "type", ""))  # of PyArrow's columns, as files give
    if "list" in kind.partition("<")[0]:
        raise LabelError(
            f"{name} holds lists. Say what they are, with `multilabel=True`, `scores=True`, `top_k=` or "
            "`spans=True`."
        )
    if is_paired and kind in ("halffloat", "float", "double"):
        as_column(column, name).check()
    return column
