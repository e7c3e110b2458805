"""Ranked lists of labels, or scores to rank them by."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..._engine.encoding import encode
from ..._engine.ranks import RankHits, RankOptions
from ..._errors import LabelError, RowError, brief
from ..._inputs.containers import as_column
from ..._inputs.indicators import Sets, SparseScores
from ..._inputs.labels import kind_of, objects
from ..._inputs.scores import read_scores
from ..._tables.arrow import ArrowColumn, from_matrix, from_numpy, to_numpy, unchunked
from ..._tables.cells import as_matrix, as_positions, bounds_of, has_rows_of_indicators, width_of
from ..._tables.checks import Layout
from ..._tables.inference import as_text, plain_spellings, renamed
from ..._tables.request import Request
from ..._tables.scored import ScoredLists, unpacked
from ..._types import Array
from ..tasks.base import Batch, Mistakes, Schema, Total
from ..tasks.scored import ScoredTask
from .counts import RankCounts, rank_hits, score_hits
from .groups import RankGroups
from .propensity import InversePropensity, as_propensity


class RankTask(ScoredTask):
    def __init__(self, request: Request, sources: Sequence[Schema]) -> None:
        super().__init__(request, sources)
        self.propensity = as_propensity(request.inverse_propensity)

    def empty(self) -> RankCounts:
        return RankCounts(self.request.top_k, inverse_propensity=self.propensity)

    def _options(self, labels: Array | None) -> RankOptions:
        """For integers that are places in `labels`, or that stand for themselves."""
        if self.propensity is None:
            return RankOptions(self.request.top_k)

        def gains_of(codes: Array) -> Array:
            assert self.propensity is not None
            true = codes if labels is None else labels[codes]
            if len(true) == 0 or kind_of(true) == kind_of(self.propensity.labels) != "text":
                return self.propensity._of(true)
            return self._propensity_by_text._of(self._spelled(true))

        return RankOptions(self.request.top_k, gains_of)

    @cached_property
    def _propensity_by_text(self) -> InversePropensity:
        """A batch of a text file holds its numbers as text, whatever the training labels were."""
        assert self.propensity is not None
        labels, values, unseen = self.propensity.labels, self.propensity.values, self.propensity.unseen
        return InversePropensity(self._spelled(labels), values, unseen)

    def _spelled(self, labels: Array) -> Array:
        texts = as_text(labels)
        is_exact = self.request.exact_labels or not (self.from_files or self.untyped)
        return texts if is_exact else renamed(texts, plain_spellings(texts))

    def count_model(self, batch: Batch, role: str, place: str) -> Total:
        if scored := self.scored(batch, role, place):
            return self._count_scored({**batch, "true": scored[0]}, scored[1], role, place)
        return (self._count_scores if self.request.scores else self._count_rankings)(batch, role, place)

    def _count_hits(
        self,
        count: Callable[..., RankHits],
        labels: Array | None,
        columns: Sequence[Any],
        batch: Batch,
        place: str,
    ) -> Any:
        """As `count_groups`, for a `count` that takes the options last."""
        options = self._options(labels)

        def count_one(*columns: Any) -> RankCounts:
            return self.empty()._added(count(*columns, options))

        def count_together(keys: list[Array], groups: Array, *columns: Any) -> RankGroups:
            return RankGroups(keys, self.empty()._empty, count(*columns, options._replace(keys=groups)))

        return self.count_groups(count_one, columns, batch, place, count_together)

    def _is_matrix(self, true: ArrowColumn) -> bool:
        return self.is_named[0] or (self.request.padding is None and has_rows_of_indicators(true))

    def _count_rankings(self, batch: Batch, role: str, place: str) -> Total:
        lists = self.paired(batch, role, place)
        if (width_of(batch["true"]) or 0) > 2 and self._is_matrix(batch["true"]):
            raise ValueError(
                f"{self.name('true', place)} holds the rows of a 0/1 matrix. Beside ranked labels, give the "
                "true labels as lists too. If the predictions are scores, pass `scores=True`."
            )

        def count(
            true: ArrowColumn, ranked: ArrowColumn, weights: Array | None, options: RankOptions
        ) -> RankHits:
            return rank_hits(true, ranked, weights, False, options)

        try:
            return lists.seen._replace(
                counts=self._count_hits(count, lists.labels, [lists.true, lists.pred], batch, place)
            )
        except LabelError:  # which knows a repeat only by its code, and by its place in a group
            if Layout.PADDED in lists.seen.layout:
                self.check_seen(lists.seen)
            for row, codes in enumerate(pc.list_slice(lists.pred, 0, self.request.top_k).to_pylist()):
                if len(set(codes)) < len(codes):
                    raise self._repeat(batch[role], row, role) from None
            raise

    def _count_scored(self, batch: Batch, scored: ScoredLists, role: str, place: str) -> Total:
        """As a sparse matrix with a column for each label, so that ties count as they do in any other."""
        lists = self.paired({**batch, role: scored.labels}, role, place)
        numbers, (true, pred) = encode([as_column(side.flatten(), "The labels") for side in lists[:2]])
        labels, width = numbers if lists.labels is None else lists.labels[numbers.astype(int)], len(numbers)
        cells = to_numpy(pc.list_parent_indices(lists.pred)) * width + pred
        order = np.argsort(cells)  # a sparse matrix has each row's columns in order
        if len(repeats := np.flatnonzero(np.diff(cells[order]) == 0)):
            raise self._repeat(scored.labels, scored.row_of(repeats[0]), role)

        def as_lists(like: ArrowColumn, columns: Array) -> ArrowColumn:
            return pa.LargeListArray.from_arrays(from_numpy(bounds_of(like)), from_numpy(columns))

        def as_sets(rows: ArrowColumn) -> Sets:
            return Sets(bounds_of(rows), to_numpy(rows.flatten()).astype(np.int32), width or 1)

        def count(true: ArrowColumn, rows: ArrowColumn, weights: Array | None) -> RankCounts:
            columns, values = unpacked(rows, self.name(role, place))
            scores, options = SparseScores(as_sets(columns), read_scores(values)), self._options(labels)
            return self.empty()._added(
                score_hits(as_sets(true), scores, weights, None, None, self.request.ties, options)
            )

        rows = ScoredLists(as_lists(lists.pred, pred[order]), scored.scores[order]).packed()
        return lists.seen._replace(
            counts=self.count_groups(count, [as_lists(lists.true, true), rows], batch, place)
        )

    def _repeat(self, ranked: ArrowColumn, row: int, role: str) -> RowError:
        shown = f"{self.name(role)} holds {brief(ranked[row].as_py())}"
        return RowError(row, f"ranks a label more than once: {shown}. Rank each once.")

    def _count_scores(self, batch: Batch, role: str, place: str) -> Total:
        true, scores = unchunked(batch["true"]), as_matrix(batch[role], self.name(role, place))
        name, width = self.name("true", place), scores.shape[1]
        if is_matrix := width_of(true) == width and self._is_matrix(true):
            true = as_matrix(true, name)
        else:
            columns = as_positions(true, self.names or self.classes, width, name)
            true = pa.LargeListArray.from_arrays(from_numpy(bounds_of(true)), from_numpy(columns))

        labels = objects(self.names) if self.names else self.classes

        def count(true: Any, scores: Array, weights: Array | None, options: RankOptions) -> RankHits:
            return score_hits(
                true, scores, weights, None, None if is_matrix else False, self.request.ties, options
            )

        form = "rows of a 0/1 matrix" if is_matrix else "lists of labels"
        return Total(self._count_hits(count, labels, [true, scores], batch, place), form)

    def mistakes(self, batch: Batch, role: str, threshold: float | None) -> Mistakes:
        """The rows that have true labels, but none among the first `top_k`."""
        true, ranked, top = self._ranked(batch, role)
        lists = self.paired({**batch, "true": true, role: ranked}, role, "")
        labels, codes = encode([as_column(side.flatten(), "The labels") for side in lists[:2]])
        rows = [to_numpy(pc.list_parent_indices(side)) for side in lists[:2]]
        true_cells, ranked_cells = (row * len(labels) + code for row, code in zip(rows, codes, strict=True))
        is_wrong = np.diff(bounds_of(lists.true)) > 0
        is_wrong[rows[0][np.isin(true_cells, ranked_cells)]] = False
        return Mistakes(is_wrong, true, ranked, top, top)

    def _ranked(self, batch: Batch, role: str) -> tuple[ArrowColumn, ArrowColumn, Array | None]:
        """Lists of the true labels and of the first `top_k`, and each row's greatest score if it has any."""
        k = self.request.top_k
        if found := self.scored(batch, role, ""):
            true, scored = found
        elif self.request.scores:
            scores = as_matrix(batch[role], self.name(role))
            columns = np.argsort(-scores.astype(float), axis=1, kind="stable")[:, :k]
            names = objects(self.names) if self.names else self.classes
            labels = from_matrix(columns if names is None else names[columns])
            true = self._as_label_lists(unchunked(batch["true"]), "")
            scored = ScoredLists(labels, np.take_along_axis(scores, columns, 1).reshape(-1).astype(float))
        else:
            return (
                batch["true"],
                pc.list_slice(unchunked(batch[role]), 0, k, return_fixed_size_list=False),
                None,
            )
        top = np.full(len(true), np.nan)
        np.fmax.at(top, to_numpy(pc.list_parent_indices(scored.labels)), scored.scores)
        return true, scored.best(k), top

    def conclude(self, counts: Any, total: Total) -> Any:
        self.check_seen(total)
        return counts
