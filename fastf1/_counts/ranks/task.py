"""Ranked lists of labels, or scores to rank them by."""

import pyarrow as pa
import pyarrow.compute as pc

from ..._errors import LabelError, RowError, brief
from ..._tables.arrow import ArrowColumn, from_numpy, whole
from ..._tables.cells import as_matrix, as_positions, bounds_of, has_rows_of_indicators, is_untyped, width_of
from ..tasks.base import Batch, Total
from ..tasks.lists import first_labels
from ..tasks.matrices import MatrixTask
from .counts import RankCounts


class RankTask(MatrixTask):
    def empty(self) -> RankCounts:
        assert self.request.top_k
        return RankCounts(self.request.top_k)

    def count_model(self, batch: Batch, role: str, place: str) -> Total:
        if not self.request.scores:
            true, ranked, _ = self.comparable(batch, role)
            self._check_labels(true, ranked, role, place)
            try:
                return self.update(lambda *given: self.empty().update(*given), [true, ranked], batch, place)
            except LabelError:
                _check_no_repeats(pc.list_slice(ranked, 0, self.request.top_k), self.name(role))
                raise
        true, scores = whole(batch["true"]), as_matrix(batch[role], self.name(role, place))
        if is_matrix := width_of(true) == scores.shape[1] and has_rows_of_indicators(true):
            true = as_matrix(true, self.name("true", place))
        else:
            columns = as_positions(
                true, self.names or self.classes, scores.shape[1], self.name("true", place)
            )
            true = pa.LargeListArray.from_arrays(from_numpy(bounds_of(true)), from_numpy(columns))
        form = "matrices" if is_matrix else "lists"
        return self.update(
            lambda *given: self.empty().update_scores(*given), [true, scores], batch, place, form
        )

    def _check_labels(self, true: ArrowColumn, ranked: ArrowColumn, role: str, place: str) -> None:
        """These counts keep no labels, so nothing would show later that the rows were misread."""
        if (width_of(true) or 0) > 2 and has_rows_of_indicators(true):
            raise ValueError(
                f"{self.name('true', place)} holds the rows of a 0/1 matrix. Beside ranked labels, give the "
                "true labels as lists too. If the predictions are scores, pass --scores (scores=True)."
            )
        if not self.request.label_separator and is_untyped(ranked) and width_of(ranked) == 1:
            first = first_labels(ranked)
            for separator in ",; ":
                if self.request.top_k != 1 and all(separator in label for label in first):
                    raise ValueError(
                        f"{self.name(role, place)} has one label a row, such as {first[0]!r}. To split it, "
                        f"pass --label-separator '{separator}' (label_separator= in Python)."
                    )


def _check_no_repeats(ranked: ArrowColumn, name: str) -> None:
    """RankCounts finds them too, but knows only their place in a batch or in a group."""
    for row, labels in enumerate(ranked.to_pylist()):
        if len(set(labels)) < len(labels):
            raise RowError(
                row, f"ranks a label more than once: {name} holds {brief(labels)}. Rank each once."
            )
