"""The record of one label a sample."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..._engine.pairs import count_pairs
from ..._engine.records import (
    ClassCounts,
    ContingencyTable,
    DeferredTable,
    counts_of_pairs,
    margins,
    no_counts,
    pair_table,
)
from ..._inputs.column import Column
from ..._inputs.labels import locate, unite
from ..._metrics import formulas
from ..._metrics.options import check_no_padding
from ..._metrics.scoring import SINGLE_LABEL_NEEDS, Scoring, check_single_label
from ..._types import Array, Data
from ..class_record import ClassRecord, read_classes
from ..draws import Statistic
from ..fileformat import Fields, ensure, numbers_field, optional_labels_field
from ..resampling import Bootstrap, Interval
from .confusion import cells_among


@dataclass(frozen=True, eq=False)
class LabelRecord(ClassRecord):
    """The table of its classes holds the (true, predicted) pairs, if they are kept."""

    needs = SINGLE_LABEL_NEEDS

    @property
    def pairs(self) -> bool:
        return self.classes.table is not None

    @cached_property
    def weight(self) -> Any:
        return formulas.support(self.classes.counts).sum()

    def holding(self, classes: ClassCounts) -> LabelRecord:
        """Other counts under these settings. Their pairs are deferred, so that no sum sorts them early."""
        table = DeferredTable.of(classes.table) if self.pairs and classes.table else None
        return LabelRecord(classes._replace(table=table), self.chosen, self.ignore)

    def count(self, true: Column, pred: Column, weights: Array | None) -> LabelRecord:
        return self.holding(count_pairs(true, pred, weights, self.pairs, self.ignore))

    def of_tuples(self, tuples: ContingencyTable) -> LabelRecord:
        """The record of a table that ends in the true and the predicted labels."""
        return self.holding(tuples.without_true_labels(self.ignore).class_counts())

    def cells(self, purpose: str) -> ContingencyTable:
        """The pairs among the listed classes."""
        self._check_pairs(purpose)
        return cells_among(self.classes, self.chosen)

    def _check_pairs(self, purpose: str) -> None:
        if not self.pairs:
            raise ValueError(
                f"{purpose} needs the (true, predicted) cells, which are lost in counts made or merged "
                "with `pairs=False`. Count without that."
            )

    def summaries(self, covers_all: bool) -> tuple[str, ...]:
        return "accuracy" if covers_all else "micro", "macro", "weighted"

    def empty(self) -> LabelRecord:
        return self.holding(no_counts(2))

    def aligned(self, held: Sequence[LabelRecord]) -> LabelRecord:
        record = super().aligned(held)
        return held[0].holding(record.classes) if record.pairs and not held[0].pairs else record

    def _relabel_classes(self, new: Array) -> ClassCounts:
        if not (table := self.classes.table):
            return super()._relabel_classes(new)
        labels, (places,) = unite([new])
        true, pred = (
            places[locate(self.labels, side)][codes]
            for side, codes in zip(table.labels, table.codes, strict=True)
        )
        return counts_of_pairs(labels, true, pred, table.counts, self.n_samples, self.weighted)

    def bind(self, scoring: Scoring, labels: Data) -> Scoring:
        check_single_label(scoring)
        bound = super().bind(scoring, labels)
        named = None if labels is None or isinstance(labels, str) else self.choose(labels)
        check_no_padding(self.labels, formulas.support(self.classes.counts[:, :1]), self.chosen, named)
        return bound

    def interval(self, scoring: Scoring, estimate: float, bootstrap: Bootstrap) -> Interval:
        counts, table, n_classes = self.classes.counts, self.classes.table, len(self.labels)
        bootstrap.check_classes(scoring, self.labels, counts)
        if scoring.is_per_class:
            return bootstrap.interval_by_class(scoring, counts, self.n_samples)
        tp, _, fn = counts
        if scoring.is_pooled:
            (true, pred), rows, n_classes = np.array([[0, 0], [0, 1]]), np.array([tp.sum(), fn.sum()]), 2
        elif table is None and n_classes <= 2:
            classes = np.arange(n_classes)
            true, pred, rows = np.tile(classes, 2), np.append(classes, classes[::-1]), np.append(tp, fn)
        else:
            self._check_pairs(f"An interval of {scoring.name}")
            assert table
            (true, pred), rows = table.codes, table.counts
        units, ones = np.arange(len(rows)), np.ones_like(rows)
        statistic = Statistic.of_pairs(scoring, n_classes, units, true, pred, ones)
        return bootstrap.interval(estimate, bootstrap.resample(rows, statistic), scoring)

    def fields(self) -> Fields:
        fields = {**super().fields(), "ignore": self.ignore}
        if cells := self.classes.table:
            fields |= {"cell_true": cells.codes[0], "cell_pred": cells.codes[1], "cell_counts": cells.counts}
        return fields

    @classmethod
    def from_fields(cls, fields: Fields) -> LabelRecord:
        classes, chosen = read_classes(fields)
        labels, counts, _, n_samples, weighted, _ = classes
        if "cell_counts" in fields:
            cells = numbers_field(fields, "cell_counts", (-1,), integer=False)
            true = numbers_field(fields, "cell_true", cells.shape, integer=True, below=len(labels))
            pred = numbers_field(fields, "cell_pred", cells.shape, integer=True, below=len(labels))
            ensure(np.all(np.diff(true * len(labels) + pred) > 0), "the cells are out of order")
            ensure(
                weighted or np.allclose(margins(true, pred, cells, len(labels)), counts, 1e-12, 0),
                "the cells do not add up to counts",
            )
            classes = classes._replace(
                table=DeferredTable.of(pair_table(labels, true, pred, cells, weighted))
            )
        total = formulas.support(counts).sum(dtype=np.float64)
        ensure(
            weighted or abs(int(total) - n_samples) <= n_samples >> 40, "counts does not add up to n_samples"
        )
        return cls(classes, chosen, optional_labels_field(fields, "ignore"))


def no_labels(labels: Array | None = None, ignore: Array | None = None, pairs: bool = True) -> LabelRecord:
    """The empty record with these settings."""
    classes = no_counts(2)
    return LabelRecord(classes if pairs else classes._replace(table=None), labels, ignore)
