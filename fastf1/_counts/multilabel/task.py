"""Several labels a row: one column a label, lists of labels, or the rows of a matrix."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from ..._tables.arrow import ArrowColumn, from_numpy
from ..._tables.cells import as_indicators, as_matrix, has_rows_of_indicators, width_of
from ..._tables.checks import Layout
from ..._tables.inference import integers_of, renamed
from ..._tables.request import Request
from ..._tables.scored import ScoredLists
from ..._types import Array
from ..grouped.counts import GroupedCounts
from ..tasks.base import Batch, Mistakes, Schema, Total
from ..tasks.lists import are_scores
from ..tasks.matrices import decided_matrix
from ..tasks.scored import ScoredTask
from .counts import MultilabelCounts
from .groups import LabelSetGroups, MatrixGroups


class MultilabelTask(ScoredTask):
    def __init__(self, request: Request, sources: Sequence[Schema]) -> None:
        super().__init__(request, sources)
        self.labels = self.sparse_labels if self.labels is None else self.labels

    matrix_groups: type[MatrixGroups] | None = MatrixGroups  # the store of what `_count_matrices` gives

    def empty(self) -> MultilabelCounts:
        return MultilabelCounts(self.names or self.labels)

    def count_model(self, batch: Batch, role: str, place: str) -> Total:
        if scored := self.scored(batch, role, place):
            decided = {"true": scored[0], role: self._decided(scored[1], self.name(role, place))}
            return self._count_sets({**batch, **decided}, role, place)
        if self.request.long:
            return self._count_sets(batch, role, place)
        request, true, pred = self.request, batch["true"], batch[role]
        true_is_named, pred_is_named = self.is_named[0], self.is_named[1 + self.preds.index(role)]
        has_scores = pred_is_named or request.scores or request.threshold is not None
        true_is_matrix, pred_is_matrix = _find_matrices(
            true, pred, true_is_named, has_scores, has_classes=self.classes is not None
        )
        if request.padding is not None:  # which only lists of labels have
            true_is_matrix, pred_is_matrix = true_is_named, has_scores
        true_is_matrix |= self.ignore is not None  # which marks cells
        if not (true_is_matrix or pred_is_matrix):
            return self._count_sets(batch, role, place)

        true_name, pred_name = self.name("true", place), self.name(role, place)
        labels: Any = next(
            (each for each in (self.names, self.classes, self.labels) if each is not None), None
        )
        if true_is_matrix:
            true = as_matrix(true, true_name)
            true = true if true_is_named else decided_matrix(true, self._truth, true_name)
        if pred_is_matrix:
            pred = as_matrix(pred, pred_name)
            pred = pred if pred_is_named else decided_matrix(pred, self._predictions, pred_name)
        true = true if true_is_matrix else as_indicators(true, labels, pred.shape[1], true_name)
        pred = (
            pred if pred_is_matrix else as_indicators(pred, labels, true.shape[1], pred_name, request.top_k)
        )

        count = partial(self._count_matrices, labels, request.top_k if pred_is_matrix else None)
        together = self.matrix_groups and partial(_count_together, self.matrix_groups, count)
        return Total(self.count_samples(count, [true, pred], batch, place, together), "rows of a 0/1 matrix")

    def _decided(self, scored: ScoredLists, name: str) -> ArrowColumn:
        if self.request.top_k:
            return scored.best(self.request.top_k)
        return scored.keeping(decided_matrix(scored.scores, super()._predictions, name).view(bool))

    def _count_matrices(
        self, labels: Any, k: int | None, keep: bool | None, true: Array, pred: Array, weights: Array | None
    ) -> Any:
        counts = MultilabelCounts(labels, keep_samples=keep)
        return counts.update_scores(true, pred, weights, k=k) if k else counts.update(true, pred, weights)

    def _count_sets(self, batch: Batch, role: str, place: str) -> Total:
        lists = self.paired(batch, role, place)

        def count(
            keep: bool | None, true: ArrowColumn, pred: ArrowColumn, weights: Array | None
        ) -> MultilabelCounts:
            counts = MultilabelCounts(lists.chosen, keep_samples=keep)
            return counts.update_sets(true, pred, weights, k=self.request.top_k, padding=False)

        together = partial(_count_together, LabelSetGroups, count)
        counts = self.count_samples(count, [lists.true, lists.pred], batch, place, together)
        counts = counts if lists.labels is None else _relabel(counts, lists.labels.take)
        return lists.seen._replace(counts=counts, form="lists of labels")

    def mistakes(self, batch: Batch, role: str, threshold: float | None) -> Mistakes:
        return mistakes_of_sets(self.record_with_samples(batch, role))

    def conclude(self, counts: Any, total: Total) -> Any:
        names = self.check_seen(total)
        if Layout.FROM_TEXT not in total.layout:
            return counts
        labels = (counts.total() if isinstance(counts, GroupedCounts) else counts).labels
        if integers_of(labels, exact=True) is not None:
            return _relabel(counts, integers_of)
        return _relabel(counts, lambda labels: renamed(labels, names)) if names else counts


def mistakes_of_sets(record: Any) -> Mistakes:
    """The labels are those that were counted, whatever form the table gave them in."""
    samples, classes, planes, _ = record.sample_cells()
    labels, n_wrong = pa.array(record.labels.tolist()), record.mistakes_by_sample()

    def lists(cells: Array) -> ArrowColumn:
        bounds = np.append(0, np.cumsum(np.bincount(samples[cells], minlength=record.n_samples)))
        order = np.argsort(samples[cells], kind="stable")
        return pa.LargeListArray.from_arrays(
            from_numpy(bounds), labels.take(from_numpy(classes[cells][order]))
        )

    return Mistakes(n_wrong > 0, lists(planes != 1), lists(planes != 2), n_wrong)


def _count_together(
    store: type[LabelSetGroups],
    count: Callable[..., MultilabelCounts],
    keys: list[Array],
    groups: Array,
    *columns: Any,
) -> LabelSetGroups:
    true, pred, weights = columns
    return store.of_record(keys, groups, count(True, true, pred, None)._record(), weights)


def _relabel(counts: Any, convert: Callable[[Array], Any]) -> Any:
    if isinstance(counts, GroupedCounts):
        return counts._holding(counts._by, counts._store.relabel(convert, [np.asarray] * len(counts._names)))
    return counts._mapped(lambda record: record.relabel(convert))


def _find_matrices(
    true: ArrowColumn, pred: ArrowColumn, is_named: bool, has_scores: bool, has_classes: bool
) -> tuple[bool, bool]:
    """Whether each side's lists are the rows of a matrix, and not sets of labels."""
    true_may_be = is_named or has_rows_of_indicators(true)
    if true_may_be and width_of(true) == width_of(pred):
        if has_scores or are_scores(pred):
            return True, True
        if has_rows_of_indicators(pred) and (is_named or has_classes or not _are_sets_of_two(true, pred)):
            return True, True
    return is_named or _is_surely_matrix(true), has_scores or _is_surely_matrix(pred)


def _are_sets_of_two(*sides: ArrowColumn) -> bool:
    """Whether every list is [0, 1], as the few rows of a small shard of sets can be."""
    return not any(map(_is_surely_matrix, sides)) and all(
        (as_matrix(side, "A list") == [0, 1]).all() for side in sides
    )


def _is_surely_matrix(lists: ArrowColumn) -> bool:
    """[0, 1] could be a set of two labels, unless the type says that every row has two values."""
    return has_rows_of_indicators(lists) and (width_of(lists) != 2 or pa.types.is_fixed_size_list(lists.type))
