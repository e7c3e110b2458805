"""Tables with a score for each class or label, all of which are kept."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ..._engine.class_rows import ClassRows, read_multilabel, valid_scores
from ..._engine.probabilities import LOGITS_ADVICE
from ..._engine.scored_rows import checked_weights, exact_floats
from ..._errors import LabelError, RowError, brief, listing
from ..._inputs.cells import UNKNOWN
from ..._inputs.containers import as_labels
from ..._inputs.labels import check_distinct, kind_of, locate
from ..._tables.arrow import ArrowColumn, from_matrix, is_list
from ..._tables.cells import as_matrix
from ..._tables.checks import Labels, check_labels
from ..._tables.inference import as_text, infer_labels, label_like
from ..._tables.request import Request
from ..._types import Array
from ..base import counts_of
from ..multilabel.task import MultilabelTask, mistakes_of_sets
from ..tasks.base import MISSING_SCORES_ADVICE, NUMBERS, Batch, Mistakes, Schema, Task, Total
from ..thresholds.task import ScoreTask
from .counts import ScoreCounts
from .record import ScoreRecord


def per_class_task(request: Request, sources: Sequence[Schema]) -> Task:
    return (LabelScoreTask if request.multilabel else ClassScoreTask)(request, sources)


def _counted(task: Task, empty: ScoreCounts, classes: Array, rows: ClassRows) -> Any:
    if len(rows.true) == 0:
        return empty
    rows = rows._replace(score_type="bfloat16") if task.is_bfloat16 else rows
    return counts_of(empty._empty.count(classes, rows.copy()))


class ClassScoreTask(ScoreTask):
    """One score a row is kept as it always is, in ThresholdCounts."""

    missing_advice = MISSING_SCORES_ADVICE

    def empty(self) -> Any:
        return self._new(self.ignore)

    def _new(self, ignore: Array | None) -> ScoreCounts:
        request = self.request
        options = {
            "logits": request.logits,
            "decimals": request.decimals,
            "keep_samples": request.keep_samples,
        }
        return ScoreCounts(ignore=ignore, **options)

    def grouping(self) -> None:
        return None

    def _of_rows(self, scores: Array, name: str) -> ArrowColumn:
        scores, logits = exact_floats(scores, f"Column {name!r}"), self.request.logits
        is_valid = valid_scores(scores, logits, may_mask=True)
        if is_valid is not None and logits:
            is_valid |= scores == -np.inf  # whether a whole row may be depends on its true label
        if is_valid is not None and not is_valid.all():
            advice = "Logits must be finite, but for -inf in some classes of a row."
            advice = advice if logits else f"A probability lies from 0 to 1. {LOGITS_ADVICE}"
            row = int(is_valid.all(axis=1).argmin())
            raise RowError(
                row, f"has the score {brief(scores[row][~is_valid[row]][0])} in {name!r}. {advice}"
            )
        return from_matrix(scores)

    def stand_in(self, column: ArrowColumn) -> ArrowColumn:
        if str(given := self.request.missing_as).lstrip().startswith(("[", "{")):
            row = self._decode(pa.array([given]), "missing_as")
            if is_list(row.type) and not pa.types.is_floating(column.type):
                return row if pa.types.is_null(column.type) else row.cast(column.type)
        if is_list(column.type) or self._width or self.classes is not None:
            raise ValueError(
                "These rows have a score for each class, so `missing_as=` takes a list of them, such as "
                "equal ones. For two classes, that is `missing_as='[0.5, 0.5]'`."
            )
        return super().stand_in(column)

    def count_model(self, batch: Batch, role: str, place: str) -> Total:
        if not is_list(batch[role].type):
            return super().count_model(batch, role, place)
        scores = as_matrix(batch[role], self.name(role, place))
        labels, codes, is_kept, n_dropped = self.true_labels(batch, place)
        if not is_kept.any():
            return Total(n_dropped=n_dropped)
        if self.request.logits and (scores[:, 0] == -np.inf).any():
            self.check_masked(scores.max(axis=1) == -np.inf, batch, role, place)
        columns = np.full(len(labels), -1)
        classes, columns[is_kept] = self._columns_of(labels[is_kept], scores.shape[1], place)
        empty = self._new(self.ignored(classes))

        def count(true: Array, scores: Array, weights: Array | None) -> Any:
            rows = ClassRows(true, scores, checked_weights(weights), scores.dtype.name)
            return _counted(self, empty, classes, rows if is_kept.all() else rows.take(true >= 0))

        counts = self.count_groups(count, [columns[codes], scores], batch, place)
        return Total(counts, f"{len(classes)} scores", n_dropped=n_dropped)

    def mistakes(self, batch: Batch, role: str, threshold: float | None) -> Mistakes:
        if is_list(batch[role].type):
            batch = {**batch, role: super()._of_rows(as_matrix(batch[role], self.name(role)), role)}
        return super().mistakes(batch, role, threshold)

    def _columns_of(self, labels: Array, width: int, place: str) -> tuple[Array, Array]:
        """The classes, whose type does not depend on the labels of one batch; and each label's column."""
        classes, exact = np.arange(width) if self.classes is None else self.classes, self.request.exact_labels
        is_text = kind_of(labels) == "text"
        is_untyped = kind_of(classes) == "text" and self.has_untyped_classes
        ours, theirs = infer_labels([labels, classes], [is_text and self.from_files, is_untyped], exact)
        check_distinct(theirs, "The list of classes")
        order, places = np.argsort(theirs), np.full(len(labels), -1)
        if kind_of(ours) == kind_of(theirs):
            places = locate(theirs[order], ours)
        if places.min() < 0:
            check_labels(Labels.of_true(labels), self.request, 0)
            advice = (
                "Name the class of each score in order, with `classes=`."
                if self.request.classes is None
                else "Every true class needs a score, under the name that the table gives it."
            )
            raise LabelError(
                f"{self.name('true', place)} holds {listing(labels[places < 0])}, but the scores stand for "
                f"the classes {listing(classes)}. {advice} To drop those rows, pass `ignore=`."
            )
        if is_untyped and ("true" in self.untyped or not is_text):
            classes = self.typed(classes)
        return classes, order[places]

    def conclude(self, counts: Any, total: Total) -> Any:
        return super().conclude(counts, total) if self.has_one_score(total) else counts

    def finish(self, total: Total) -> Any:
        return Task.finish(self, total)


class LabelScoreTask(MultilabelTask):
    """Rows that score only some of the labels have no areas, and give MultilabelCounts as they always do."""

    matrix_groups = None
    takes_negative_weights = False

    def empty(self) -> Any:
        request = self.request
        threshold = (0 if request.logits else 0.5) if request.threshold is None else request.threshold
        return ScoreCounts(
            multilabel=True,
            logits=request.logits,
            decimals=request.decimals,
            ignore=self.marker,
            threshold=threshold,
            keep_samples=request.keep_samples,
        )

    @property
    def marker(self) -> Any:
        if self.ignore is None:
            return None
        given = as_text(self.ignore).tolist()
        marker = label_like(given[0], NUMBERS)
        if len(given) > 1 or isinstance(marker, str) or marker in (0, 1):
            raise ValueError(
                "With `multilabel=True`, `ignore=` takes the one number that marks unknown cells."
            )
        return marker

    def _truth(self, values: Array) -> tuple[Array, Array | None, str]:
        ones, is_valid, advice = super()._truth(values)
        if self.marker is None or is_valid is None:
            return ones, is_valid, advice
        is_unknown = values == self.marker
        return np.where(is_unknown, np.uint8(UNKNOWN), ones), is_valid | is_unknown, advice

    def _predictions(self, scores: Array) -> tuple[Array, Array | None, str]:
        scores = exact_floats(scores, "The predictions")
        if self.request.logits:
            return scores, np.isfinite(scores), "A logit must be finite."
        if self.request.threshold is not None:  # any scale will do for the areas, and -inf is the lowest
            limits = np.finfo(scores.dtype)
            return scores.clip(limits.min, limits.max), scores == scores, "A prediction must be a number."
        advice = f"{LOGITS_ADVICE} For other scores that are no probabilities, pass `threshold=`."
        return scores, (scores >= 0) & (scores <= 1), advice

    def _count_matrices(
        self, labels: Any, k: int | None, keep: bool | None, true: Array, pred: Array, weights: Array | None
    ) -> Any:
        classes = None if labels is None else as_labels(labels, "classes")
        marker = None if self.marker is None else UNKNOWN
        return _counted(self, self.empty(), *read_multilabel(true, pred, weights, 1, classes, marker, True))

    def mistakes(self, batch: Batch, role: str, threshold: float | None) -> Mistakes:
        """The wrong label that lies farthest from the threshold says how confident a row's mistake is."""
        record = self.record_with_samples(batch, role)
        if not isinstance(record, ScoreRecord):
            return mistakes_of_sets(record)
        assert record.scores.rows
        true, scores = record.scores.rows[:2]
        distances = (scores - record.options.threshold) * np.where(true == 1, -1, 1)
        severity = np.where(true == UNKNOWN, 0, distances).max(axis=1)
        return mistakes_of_sets(record.sums.decided)._replace(severity=severity)
