"""Two models with one label a sample. Samples with the same three labels are alike, so a table holds them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from ..._engine.records import ContingencyTable, margins
from ..._engine.tuples import group_of_tuples
from ..._inputs.labels import check_same_kind, is_among
from ..._metrics.scoring import Scoring
from ..._types import Array
from ..differences import Difference, check_differing, from_resamples
from ..draws import Statistic
from ..grouped.choice import ClassChoice
from ..paired import Paired, bound
from ..resampling import Bootstrap
from ..tasks.pairing import Pair, Pairing
from ..tasks.total import Total
from .record import LabelRecord


@dataclass(frozen=True)
class PairedLabels(Paired):
    """The table's columns are the keys, and then the true label, a's and b's."""

    table: ContingencyTable
    empty: LabelRecord
    unit: int | None  # the key column of the clusters, or else of the weights
    is_clustered: bool

    def _by(self, columns: Sequence[int]) -> ContingencyTable:
        return _columns_of(self.table, [*columns, *([] if self.unit is None else [self.unit]), -3, -2, -1])

    def groups(self, columns: Sequence[int]) -> tuple[list[Array], Iterator[Paired]]:
        table, n_keys = self._by(columns), len(columns)
        starts = np.flatnonzero(np.diff(group_of_tuples(table.codes[:n_keys]), prepend=-1))
        keys = [
            labels[codes[starts]] for labels, codes in zip(table.labels[:n_keys], table.codes, strict=False)
        ]
        unit = None if self.unit is None else n_keys
        parts: Iterator[Any] = (slice(*ends) for ends in pairwise([*starts, table.size]))
        return keys, (replace(self, table=table.keeping(cells), unit=unit) for cells in parts)

    def difference(self, scoring: Scoring, choice: ClassChoice, bootstrap: Bootstrap) -> Difference:
        table = without_ignored(self._by([]), self.empty.ignore)
        if table.counts.sum() == 0:
            raise ValueError("There are no rows to compare, or their weights add up to zero.")
        if self.is_clustered:
            units, weights = group_of_tuples(table.codes[:1]), table.counts
            sizes = np.ones(units[-1] + 1, np.int64)
            bootstrap.check_clusters(len(sizes))
        else:
            units, weights, sizes = np.arange(table.size), table.counts / table.rows, table.rows
        classes, (true, *preds) = table.classes(["y_true", "pred_a", "pred_b"])
        statistics: list[Statistic] = []
        for pred in preds:
            # As in its own counts, a model has only the classes that are true or that it predicts.
            seen, codes = np.unique(np.concatenate([true, pred]), return_inverse=True)
            labels, sides = classes[seen], np.split(codes, 2)
            record = self.empty.holding(table.rebuilt([labels, labels], sides).class_counts())
            scored = bound(record, scoring, choice)
            bootstrap.check_classes(scored, labels, margins(sides[0], sides[1], table.rows, len(labels)))
            statistics.append(Statistic.of_pairs(scored, len(labels), units, sides[0], sides[1], weights))
        n_differing = sizes[np.unique(units[preds[0] != preds[1]])].sum()
        check_differing(n_differing, "clusters" if self.is_clustered else "rows", bootstrap)
        return from_resamples(statistics[0], statistics[1], sizes, scoring, bootstrap)


class LabelPairing(Pairing):
    def count(self, batch: Mapping[str, Any]) -> list[Total]:
        return [self.task.count(batch)]

    def finish(self, totals: Sequence[Total]) -> Pair:
        table, keys = self.task.cells(totals[0]), self.task.request.keys
        unit = self.cluster or self.task.request.weight
        counts = [
            self.task.counts_of(_columns_of(table, [*range(len(keys)), -3, model])) for model in (-2, -1)
        ]
        if self.cluster is None and keys != self.by:
            counts = [each.total(self.by or None) for each in counts]
        empty = counts[0]._empty
        table = without_ignored(table, empty.ignore)
        paired = PairedLabels(table, empty, None if unit is None else keys.index(unit), bool(self.cluster))
        return Pair(counts, self.cluster, paired)


def without_ignored(table: ContingencyTable, ignore: Array | None) -> ContingencyTable:
    if ignore is None:
        return table
    check_same_kind(ignore, table.labels[-3], ("ignore", "the data"))
    return table.keeping(~is_among(table.labels[-3], ignore)[table.codes[-3]])


def _columns_of(table: ContingencyTable, columns: Sequence[int]) -> ContingencyTable:
    return table.rebuilt(
        [table.labels[column] for column in columns], [table.codes[column] for column in columns]
    )
