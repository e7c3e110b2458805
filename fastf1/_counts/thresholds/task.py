"""Scores in place of predictions: one number a row, or one for each class."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from ..._engine.encoding import encode
from ..._engine.records import ContingencyTable
from ..._engine.scored_rows import ScoredRows, check_two_classes, read_rows
from ..._engine.sweep import rounded
from ..._errors import LabelError, RowError, brief, listing
from ..._inputs.alignment import order_of_names
from ..._inputs.containers import as_column, as_labels, labels_at
from ..._inputs.labels import check_same_kind, is_among, kind_of, objects, unite
from ..._inputs.predictions import as_predictions
from ..._inputs.scores import Scores, read_scores
from ..._kernels.floats import BFLOAT16
from ..._metrics.scoring import DEFAULT_POS_LABEL
from ..._tables.arrow import ArrowColumn, decoded, from_numpy, is_list, is_text, to_numpy, unchunked
from ..._tables.cells import as_lists, as_matrix
from ..._tables.checks import Labels, check_labels, missing_values, named_labels
from ..._tables.class_rows import in_class_order
from ..._tables.inference import TRUTH_VALUES, as_text, infer_labels, integer_of, label_like, plain_spelling
from ..._tables.numbers import numbers_of_text
from ..._tables.request import Request
from ..._types import Array
from ..base import counts_of
from ..grouped.counts import GroupedCounts
from ..grouped.keys import groups_of_rows
from ..single_label.task import LabelTask
from ..tasks.base import NUMBERS, Batch, Field, Grouping, Mistakes, Schema, Task, Total
from ..tasks.fields import column_of, starred_columns
from .counts import ThresholdCounts
from .groups import ThresholdGroups

_ONE_SCORE = "one score"
_NAME_CLASSES = (
    "Where a whole file or batch has no prediction, `missing_as=` could be a score or a class. To make it a "
    "class, name the class of each score in order, with `classes=`."
)
# In place of a row's class: all its scores are -inf, or it has none and `missing_as` stands in.
_MASKED, _MISSING = -1, -2


class ScoreTask(Task):
    """A row of scores becomes the place of its greatest one as it is read. A lone score stays a float."""

    takes_negative_weights = False

    def __init__(self, request: Request, sources: Sequence[Schema]) -> None:
        super().__init__(request, sources)
        self._width = 0  # of the rows of scores that were read
        if self._is_starred:  # for its messages, one of the columns stands for all
            request = request.replace(pred=self.columns[self.preds[0]])
        self._decided = LabelTask(request, sources)
        if self.from_files:  # the classes may have come from a command line
            self._decided.untyped |= set(self.preds)

    @property
    def has_untyped_classes(self) -> bool:
        """Whether they may have come from a command line, or from the names of columns."""
        return self.from_files or (self._is_starred and self.request.classes is None)

    def label_fields(self, truth: Schema, models: Sequence[Schema]) -> list[Field]:
        starred = [columns for model in models if (columns := starred_columns(model, "pred", self.request))]
        self._is_starred = bool(starred)
        if not starred:
            return super().label_fields(truth, models)
        names, pattern = list(starred[0]), self.request.pred
        if len(names) < 2 or any(columns.keys() != set(names) for columns in starred):
            raise ValueError(
                f"{pattern!r} must give each model the same two classes or more, and gives "
                f"{' and '.join(listing(list(columns)) for columns in starred)}."
            )
        if self.classes is None:
            self.classes = objects(names)
        elif (
            order := order_of_names(tuple(names), tuple(as_text(self.classes)), (pattern, "classes"))
        ) is not None:
            names = [names[place] for place in order]
        fields = [Field([columns[name] for name in names], self._decode_columns, True) for columns in starred]
        return [self.field(column_of(truth, "true", self.request), "true"), *fields]

    def _decode_columns(self, *columns: ArrowColumn) -> ArrowColumn:
        self._check_width(len(columns))
        scores = np.stack([to_numpy(column, "A column of scores") for column in columns])
        return self._of_rows(scores.T, self.request.pred)

    def empty(self) -> ThresholdCounts:
        return ThresholdCounts(self.request.pos_label, self.request.decimals, logits=self.request.logits)

    def grouping(self) -> Grouping | None:
        is_rounded = self.request.decimals is not None and self.request.threshold is None
        return None if is_rounded or self._is_starred else Grouping(self.request.threshold, argmax=True)

    def field(self, column: str, side: str) -> Field:
        return Field([column], partial(self._decode if side == "pred" else _one_label, name=column))

    def _decode(self, column: ArrowColumn, name: str, of_rows: Any = None) -> ArrowColumn:
        title = f"Column {name!r}"
        array = unchunked(in_class_order(decoded(column), self.classes, title, by_name=False))
        is_printed = is_text(array.type) and array[0].as_py().lstrip().startswith(("[", "{"))
        if is_printed or pa.types.is_nested(getattr(array.type, "storage_type", array.type)):
            scores = as_matrix(as_lists(array, title, None), title)
            if scores.shape[1] > 1:
                self._check_rows(scores, name)
                return (of_rows or self._of_rows)(scores, name)
            scores = scores[:, 0]
        else:
            scores = numbers_of_text(array) if is_text(array.type) else to_numpy(array, title)
        if not (is_finite := np.isfinite(scores)).all():
            row = int(is_finite.argmin())
            raise RowError(
                row, f"has {brief(array[row].as_py())} in column {name!r}. A score must be a finite number."
            )
        if self.request.threshold is None and (scores.dtype.kind != "f" or is_text(array.type)):
            _check_not_rounded(array, scores, name)
        return from_numpy(self._floats(scores))

    def _floats(self, scores: Array) -> Array:
        """Past a threshold all scores are alike, so two values then stand for them."""
        if self.threshold is not None:
            return (scores >= self.threshold).astype(np.float32)
        return scores if scores.dtype.kind == "f" else scores.astype(np.float64)

    def _check_rows(self, scores: Array, name: str) -> None:
        if (is_nan := np.isnan(scores)).any():
            raise RowError(
                int(is_nan.any(axis=1).argmax()), f"has NaN or a gap among the scores in column {name!r}."
            )
        self._check_width(scores.shape[1])

    def _of_rows(self, scores: Array, name: str) -> ArrowColumn:
        """The place of each row's greatest score."""
        greatest = as_predictions(read_scores(scores), (len(scores),))
        greatest.is_ignored = lambda rows: np.ones(len(rows), bool)  # the truth may lie in another table
        places = np.array(greatest.values(0, len(scores)), np.int32)
        places[(places == 0) & (scores[:, 0] == -np.inf)] = _MASKED
        return from_numpy(places)

    def _check_width(self, width: int) -> None:
        if self.request.threshold is not None:
            raise ValueError(
                f"A threshold is for one score a row, but the rows have {width:,}. Leave it out to take the "
                "greatest, or pass `multilabel=True`."
            )
        if self.classes is not None and len(self.classes) != width:
            raise ValueError(f"{len(self.classes):,} classes are named, but a row has {width:,} scores.")
        if self._width not in (0, width):
            raise ValueError(
                f"The rows have {self._width} and {width} scores. Give each one for every class."
            )
        self._width = width

    def stand_in(self, column: ArrowColumn) -> ArrowColumn:
        score = numbers_of_text(pa.array([str(self.request.missing_as)]))
        may_be_class = self._width or self.classes is not None or not np.isfinite(score).all()
        if pa.types.is_integer(column.type) or (pa.types.is_null(column.type) and may_be_class):
            return from_numpy(np.array([_MISSING], np.int32))
        if not np.isfinite(score).all():
            raise ValueError("With one score a row, `missing_as=` takes a score, such as 0.")
        row = from_numpy(self._floats(score))
        return row if pa.types.is_null(column.type) else row.cast(column.type)

    def count_model(self, batch: Batch, role: str, place: str) -> Total:
        count = self._count_scores if pa.types.is_floating(batch[role].type) else self._count_classes
        total = count(batch, role, place)
        is_in_doubt = self.request.missing_as is not None and self.classes is None
        return total._replace(advice=_NAME_CLASSES) if is_in_doubt else total

    def _count_classes(self, batch: Batch, role: str, place: str) -> Total:
        for model in self.preds:
            batch = self._with_classes(batch, model, place)
        total = self._decided.count_model(batch, role, place)
        return total._replace(form=f"{self._width} scores" if self._width else None)

    def _with_classes(self, batch: Batch, role: str, place: str) -> Batch:
        """The batch with a class for the place of each row's greatest score."""
        places = to_numpy(batch[role])
        classes = np.arange(self._width) if self.classes is None else self.classes
        if self.has_untyped_classes and not self.from_files:  # the names of columns take the truth's type
            first = labels_at(as_column(batch["true"], self.name("true", place)), np.zeros(1, np.intp))
            classes = (
                classes if kind_of(first) == "text" else infer_labels([first, classes], [False, True])[1]
            )
        # A stand-in makes the classes of files text, which they must then be in every batch.
        if self.request.missing_as is not None and (self.from_files or places.min() == _MISSING):
            places, classes = np.where(places == _MISSING, len(classes), places), self._with_stand_in(classes)
        if places.min() < 0:
            self.check_masked(places == _MASKED, batch, role, place)
            places = places.clip(0)
        entries = from_numpy(classes) if classes.dtype.kind in "biu" else pa.array(classes.tolist())
        return {**batch, role: pa.DictionaryArray.from_arrays(from_numpy(places), entries)}

    def check_masked(self, is_masked: Array, batch: Batch, role: str, place: str) -> None:
        """A row whose scores are all -inf must be one that is left out."""
        _, codes, is_kept, _ = self.true_labels(batch, place)
        if (is_masked := is_masked & is_kept[codes]).any():
            problem = f"has only scores of -inf in column {self.columns[role]!r}, so it predicts no class."
            raise RowError(int(is_masked.argmax()), f"{problem} Mend it, or drop it with `ignore=`.")

    def _with_stand_in(self, classes: Array) -> Array:
        if self.from_files:  # whose labels get their type at the end
            return as_labels([*as_text(classes), str(self.request.missing_as)], "missing_as")
        return as_labels([*classes.tolist(), self.request.missing_as], "classes, with missing_as,")

    def true_labels(self, batch: Batch, place: str) -> tuple[Array, Array, Array, int]:
        """The distinct ones, each row's among them, which are kept, and the rows dropped as missing."""
        request = self.request
        labels, (codes,) = encode([as_column(batch["true"], self.name("true", place))])
        is_kept, n_dropped = ~self.is_ignored(labels), 0
        if request.extra == "drop" and kind_of(labels) == "text" and not request.exact_labels:
            is_missing = is_kept & missing_values(Labels.of_true(labels), named_labels(request))
            is_kept, n_dropped = is_kept & ~is_missing, int(np.sum(is_missing[codes] * batch.get("rows", 1)))
        return labels, codes, is_kept, n_dropped

    def _count_scores(self, batch: Batch, role: str, place: str) -> Total:
        request = self.request
        if self.classes is not None or self.labels is not None:
            raise ValueError(
                "One score a row is that of the positive class, so it takes neither `classes=` nor "
                "`labels=`. Name that class with `pos_label=`."
            )
        typed, true, n_dropped = self.true_classes(batch, place)
        if true.max() < 0:
            return Total(n_dropped=n_dropped)
        check_labels(Labels.of_true(typed), request, 0)
        decimals = request.decimals if request.threshold is None else None
        empty = ThresholdCounts(self._positive(typed), decimals, logits=request.logits)._empty
        scores, repeats, weights = to_numpy(batch[role]), batch.get("rows"), self.weights(batch, place)
        if self.is_bfloat16 and scores.dtype == np.float32:
            scores = (scores.view(np.uint32) >> 16).astype(np.uint16).view(BFLOAT16)
        keys, groups = groups_of_rows(self.key_columns(batch, place)) if self.keys else ([], None)
        if true.min() < 0:
            kept = true >= 0
            true, scores = true[kept], scores[kept]
            repeats, weights, groups = (None if c is None else c[kept] for c in (repeats, weights, groups))
        rows = _scored_rows(typed, true, scores, weights)
        if groups is None:
            counts = counts_of(empty.count_repeated(rows, repeats).aligned([empty]))
        else:
            counts = GroupedCounts._of(self.by, ThresholdGroups.count(keys, groups, empty, rows, repeats))
        return Total(counts, _ONE_SCORE, n_dropped=n_dropped)

    def true_classes(self, batch: Batch, place: str) -> tuple[Array, Array, int]:
        """The labels, each row's among them or -1 if it is left out, and the rows dropped as missing."""
        labels, codes, is_kept, n_dropped = self.true_labels(batch, place)
        typed = self._typed_labels(labels[is_kept])
        places = np.where(is_kept, np.cumsum(is_kept) - 1, -1)  # of the labels among the typed ones
        if (ignore := self.ignored(typed)) is not None:
            check_same_kind(ignore, typed, ("ignore", "the data"))
            places[np.isin(places, np.flatnonzero(is_among(typed, ignore)))] = -1
        return typed, places[codes], n_dropped

    def _positive(self, labels: Array) -> Any:
        given = self.request.pos_label
        return label_like(given, labels) if self.from_files and given is not DEFAULT_POS_LABEL else given

    def score_field(self, field: Field) -> Field:
        if self._is_starred:
            return field._replace(
                decode=lambda *columns: from_numpy(np.max([*map(to_numpy, columns)], axis=0))
            )
        greatest = partial(self._decode, name=field.columns[0], of_rows=_greatest)
        return field._replace(decode=greatest)

    def mistakes(self, batch: Batch, role: str, threshold: float | None) -> Mistakes:
        if not pa.types.is_floating(batch[role].type):
            top = batch.get(f"score of {role}", pa.nulls(len(batch[role])))  # a model may have no row
            scores = to_numpy(top.cast(pa.float64()))
            found = self._decided.mistakes(self._with_classes(batch, role, ""), role, None)
            return found._replace(severity=scores, score=scores)
        if threshold is None:
            raise ValueError(
                "With one score a row, `errors=` needs `threshold=`, to tell which rows are wrong."
            )
        typed, true, _ = self.true_classes(batch, "")
        scores, decimals = to_numpy(batch[role]), self.request.decimals
        counted = scores if decimals is None else rounded(scores, decimals)
        kind = BFLOAT16 if self.is_bfloat16 and decimals is None else counted.dtype
        distances = counted - Scores("", [np.empty(0, kind)]).rounded(threshold).astype(np.float64)
        is_positive = np.append(typed == self._positive(typed), False)[true]
        is_wrong = (true >= 0) & (is_positive != (distances >= 0))
        return Mistakes(is_wrong, batch["true"], batch[role], np.abs(distances))

    def _typed_labels(self, labels: Array) -> Array:
        """Two classes are few enough to get their type in each batch: all must then agree."""
        if "true" not in self.untyped or len(labels) == 0:
            return labels
        return self.typed(labels)

    def typed(self, labels: Array) -> Array:
        if all(plain_spelling(label) in TRUTH_VALUES for label in labels):
            return infer_labels([labels, NUMBERS], [True, False])[0]
        return infer_labels([labels], [True], self.request.exact_labels)[0]

    def conclude(self, counts: Any, total: Total) -> Any:
        counts = counts if self.request.threshold is None else counts.at(0.5)
        # The rows were dropped as they were read, so the record does not know of it.
        return counts._with_context(ignore=None if self.ignore is None else sorted(as_text(self.ignore)))

    @staticmethod
    def has_one_score(total: Total) -> bool:
        return total.form == _ONE_SCORE

    def finish(self, total: Total) -> Any:
        if total.counts is None or self.has_one_score(total):
            return super().finish(total)
        return self.counts_of(self.cells(total))

    def counts_of(self, table: ContingencyTable) -> Any:
        return self._decided.counts_of(table)

    def cells(self, total: Total) -> ContingencyTable:
        """As a LabelTask's, for the classes of the greatest scores."""
        table = self._decided.typed_cells(total.counts)
        if self.request.classes is None and total.form:
            true, classes = table.labels[len(self.keys)], np.arange(int(total.form.split()[0]))
            if self.classes is not None:
                classes = infer_labels([true, self.classes], [False, True], self.request.exact_labels)[1]
            check_labels(Labels.of_true(true), self.request, 0)
            if len(strays := true[~is_among(as_text(true), as_text(classes))]):
                raise LabelError(
                    f"{self.name('true')} holds {listing(strays)}, but the scores stand for the classes "
                    f"{listing(classes)}. Name the class of each score in order, with `classes=`. To drop "
                    "those rows, pass `ignore=`."
                )
        return table


def _greatest(scores: Array, name: str) -> ArrowColumn:
    return from_numpy(scores.max(axis=1).astype(np.float64))


def _scored_rows(labels: Array, true: Array, scores: Array, weights: Array | None) -> ScoredRows:
    """`true` has each row's place among labels that may repeat, or not occur."""
    occurs, places = np.bincount(true, minlength=len(labels)) > 0, np.zeros(len(labels), np.int8)
    classes, (places[occurs],) = unite([labels[occurs]])
    check_two_classes(classes)
    rows = read_rows(as_column(places.take(true), "y_true"), read_scores(scores), weights, None)
    return rows._replace(labels=classes)


def _check_not_rounded(column: ArrowColumn, scores: Array, name: str) -> None:
    """Integers past 2**53 that differ may be one float."""
    for row in np.flatnonzero((scores >= 2.0**53) | (scores <= -(2.0**53))).tolist():
        if abs(integer_of(str(column[row].as_py())) or 0) > 2**53:
            raise RowError(
                row,
                f"has {brief(column[row].as_py())} in column {name!r}, which float64 may round. Cast the "
                "column to float64 if that does no harm.",
            )


def _one_label(column: ArrowColumn, name: str) -> ArrowColumn:
    if is_list(column.type):
        raise LabelError(
            f"Column {name!r} holds lists. If a row can have several true labels, pass `multilabel=True` "
            "too. If the rows are one-hot, give the argmax of each instead. To score each element of an "
            "array, as in a mask, pass `flatten=True`."
        )
    return column
