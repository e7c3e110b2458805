"""Ranked lists of labels, or scores to rank them by."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ..._errors import LabelError, RowError, brief
from ..._tables.arrow import ArrowColumn, from_numpy, whole
from ..._tables.cells import as_matrix, as_positions, bounds_of, has_rows_of_indicators, width_of
from ..._tables.checks import Layout
from ..._types import Array
from ..tasks.base import Batch, Total
from ..tasks.matrices import MatrixTask
from .counts import RankCounts


class RankTask(MatrixTask):
    def empty(self) -> RankCounts:
        assert self.request.top_k
        return RankCounts(self.request.top_k)

    def count_model(self, batch: Batch, role: str, place: str) -> Total:
        return (self._count_scores if self.request.scores else self._count_rankings)(batch, role, place)

    def _is_matrix(self, true: ArrowColumn) -> bool:
        return self.is_named[0] or (self.request.padding is None and has_rows_of_indicators(true))

    def _count_rankings(self, batch: Batch, role: str, place: str) -> Total:
        lists = self.paired(batch, role, place)
        if (width_of(batch["true"]) or 0) > 2 and self._is_matrix(batch["true"]):
            raise ValueError(
                f"{self.name('true', place)} holds the rows of a 0/1 matrix. Beside ranked labels, give the "
                "true labels as lists too. If the predictions are scores, pass `scores=True`."
            )

        def count(true: ArrowColumn, ranked: ArrowColumn, weights: Array | None) -> RankCounts:
            return self.empty().update(true, ranked, weights, padding=False)

        try:
            return lists.seen._replace(
                counts=self.count_groups(count, [lists.true, lists.pred], batch, place)
            )
        except LabelError:  # which knows a repeat only by its code, and by its place in a group
            if Layout.PADDED in lists.seen.layout:
                self.check_seen(lists.seen)
            for row, codes in enumerate(pc.list_slice(lists.pred, 0, self.request.top_k).to_pylist()):
                if len(set(codes)) < len(codes):
                    shown = f"{self.name(role)} holds {brief(batch[role][row].as_py())}"
                    raise RowError(row, f"ranks a label more than once: {shown}. Rank each once.") from None
            raise

    def _count_scores(self, batch: Batch, role: str, place: str) -> Total:
        true, scores = whole(batch["true"]), as_matrix(batch[role], self.name(role, place))
        name, width = self.name("true", place), scores.shape[1]
        if is_matrix := width_of(true) == width and self._is_matrix(true):
            true = as_matrix(true, name)
        else:
            columns = as_positions(true, self.names or self.classes, width, name)
            true = pa.LargeListArray.from_arrays(from_numpy(bounds_of(true)), from_numpy(columns))

        def count(true: Any, scores: Array, weights: Array | None) -> RankCounts:
            return self.empty().update_scores(true, scores, weights, padding=None if is_matrix else False)

        form = "rows of a 0/1 matrix" if is_matrix else "lists of labels"
        return Total(self.count_groups(count, [true, scores], batch, place), form)

    def conclude(self, counts: Any, total: Total) -> Any:
        self.check_seen(total)
        return counts
