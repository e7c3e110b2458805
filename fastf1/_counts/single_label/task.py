"""One label a row, counted into Counts."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from ..._engine.records import ContingencyTable, merge_tables
from ..._engine.tuples import count_tuples
from ..._errors import LabelError
from ..._inputs.containers import as_column, check_same_shape, flatten
from ..._inputs.labels import is_among, kind_of
from ..._tables.inference import as_text, infer_labels
from ..._tables.request import Request
from ..._tables.words import Coded, KeyWords, Words
from ..._types import Data
from ..grouped.counts import GroupedCounts
from ..tasks.base import Batch, Field, Schema, Task, Total
from .counts import Counts


class LabelTask(Task):
    def __init__(self, request: Request, sources: Sequence[Schema]) -> None:
        super().__init__(request, sources)
        has_frames = not all(source.is_files for source in sources)
        is_plain = not (has_frames or self.keys or request.weight or request.scores or self.preds[1:])
        self._words = Words() if is_plain else None
        self._key_words = {} if has_frames else {role: KeyWords(self.name(role)) for role in self.keys}

    def field(self, column: str, side: str) -> Field:
        return Field([column], partial(_checked, name=f"Column {column!r}", is_paired=self.request.apart))

    @property
    def _needs_cells(self) -> bool:
        """Counts are quicker than a table of cells, but cannot have keys, nor change their labels' type."""
        waits_for_type = self.untyped or (self.from_files and self.ignore is not None)
        return bool(self.keys or waits_for_type or self.request.apart or self.request.scores)

    def count(self, batch: Batch, place: str = "") -> Total:
        if self._words and (codes := self._words.encode(batch["true"], batch["pred0"])) is not None:
            return Total(coded=Coded(self.request.pairs or self._needs_cells, [codes]))
        keys = {role: words.encode(batch[role]) for role, words in self._key_words.items()}
        labels = [as_column(batch[role], self.name(role, place)) for role in ("true", *self.preds)]
        columns, true, weights = (
            self.key_columns(keys or batch, place) + labels,
            labels[0],
            self.weights(batch, place),
        )
        for column in columns:
            check_same_shape(true.name, true.shape, column.name, column.shape)
        if weights is not None:
            check_same_shape(true.name, true.shape, self.name("weight", place), weights.shape)
            weights = flatten(weights, "C")
        if self._needs_cells:
            return Total(cells=[count_tuples(columns, weights)])
        return Total(counts=Counts(None, self.ignore, self.request.pairs)._update(true, labels[1], weights))

    def _spelled(self, total: Total) -> Total:
        """With the rows whose labels were numbered among the others."""
        if not (self._words and total.coded):
            return total
        record = self._words.spelled(total.coded)
        if self._needs_cells and (table := record.table):
            return Total(cells=[*total.cells, table.keeping(table.rows > 0)])  # each side's own labels
        counts = Counts(pairs=self.request.pairs) if total.counts is None else total.counts
        counts._add(record)
        return Total(counts=counts)

    def cells(self, total: Total) -> ContingencyTable:
        """The table of all rows, with the types that its labels and keys turn out to have."""
        n_keys, roles = len(self.keys), ["true", *self.preds]
        table = merge_tables(total.cells or [count_tuples([as_column([], "")] * (n_keys + len(roles)), None)])
        if not self.from_files or table.size == 0:
            return table
        for column, words in enumerate(self._key_words.values()):
            table = words.spelled(table, column)
        if (
            self.ignore is not None and "true" in self.untyped
        ):  # so that an ignored word leaves numbers numbers
            true = table.labels[n_keys]
            table = table.keeping(~is_among(true, as_text(self.ignore))[table.codes[n_keys]])
        keys, labels = table.labels[:n_keys], table.labels[n_keys:]
        is_text = [len(own) > 0 and kind_of(own) == "text" for own in labels]
        if all(is_text) or not self.request.apart:  # else text in one file meets numbers in another
            is_text = [text and role in self.untyped for text, role in zip(is_text, roles, strict=True)]
        typed = [*self.typed_keys(keys), *infer_labels(labels, is_text=is_text)]
        is_same = all(new is old for new, old in zip(typed, table.labels, strict=True))
        return table if is_same else table.rebuilt(typed, table.codes)

    def finish(self, total: Total) -> Any:
        total = self._spelled(total)
        if total.counts is None:
            table = self.cells(total)
            seen = table.labels[-2]
            labels, ignore = self.like(self.labels, seen), self.ignored(seen)
            if self.keys:
                return GroupedCounts._of(table.without_true_labels(ignore), self.by, ignore, labels)
            return Counts(labels, ignore, self.request.pairs)._add_tuples(table)
        record = total.counts._record()
        if self.from_files:
            infer_labels([record.labels], is_text=[False])  # for its warnings
        counts = Counts(self.like(self.labels, record.labels), self.ignore, self.request.pairs)
        counts._add(record)
        return counts


def _checked(column: Data, name: str, is_paired: bool) -> Data:
    """Names the option for a column that holds no labels, while its rows still have their numbers."""
    kind = str(getattr(column, "type", ""))  # of PyArrow's columns, as files give
    if "list" in kind.partition("<")[0]:
        raise LabelError(
            f"{name} holds lists. Say what they are, with --multilabel, --scores, --top-k or --spans "
            "(multilabel=, scores=, top_k= or spans= in Python)."
        )
    if is_paired and kind in ("halffloat", "float", "double"):
        as_column(column, name).check()
    return column
