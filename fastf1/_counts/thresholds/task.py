"""Scores in place of predictions: one number a row, or one for each class."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from ..._engine.encoding import encode
from ..._engine.records import merge_tables
from ..._errors import LabelError, RowError, brief, listing, warn
from ..._inputs.containers import as_column
from ..._inputs.labels import check_same_kind, is_among, kind_of
from ..._inputs.predictions import as_predictions
from ..._inputs.scores import read_scores
from ..._tables.arrow import ArrowColumn, decoded, from_numpy, is_list, is_text, to_numpy, whole
from ..._tables.cells import as_lists, as_matrix
from ..._tables.inference import as_text, infer_labels, label_like, whole_numbers
from ..._tables.numbers import numbers_of_text
from ..._tables.request import Request
from ..._types import Array
from ..single_label.task import LabelTask
from ..tasks.base import Batch, Field, Schema, Total
from ..tasks.updates import UpdateTask
from .counts import ThresholdCounts

_NUMBERS = np.zeros(1, np.int64)


class ScoreTask(UpdateTask):
    """A row of scores becomes its greatest one's class as it is read. A lone score stays a float."""

    def __init__(self, request: Request, sources: Sequence[Schema]) -> None:
        super().__init__(request, sources)
        self.widths: set[int] = set()  # of the rows of scores that were read
        self.decided = LabelTask(request, sources)
        if self.from_files:  # the classes may have come from a command line
            self.decided.untyped |= set(self.preds)

    def field(self, column: str, side: str) -> Field:
        return (
            Field([column], partial(self._decode, name=column))
            if side == "pred"
            else Field([column], partial(_one_label, name=column))
        )

    def _decode(self, column: ArrowColumn, name: str) -> ArrowColumn:
        array = whole(decoded(column))
        if is_list(array.type) or (is_text(array.type) and array[0].as_py().lstrip().startswith(("[", "{"))):
            scores = as_matrix(as_lists(array, f"Column {name!r}", None), f"Column {name!r}")
            if scores.shape[1] > 1:
                return self._classes_of(scores, name)
            scores = scores[:, 0]
        else:
            scores = numbers_of_text(array) if is_text(array.type) else to_numpy(array, f"Column {name!r}")
        if not (is_finite := np.isfinite(scores)).all():
            row = int(is_finite.argmin())
            raise RowError(
                row, f"has {brief(array[row].as_py())} in column {name!r}. A score must be a finite number."
            )
        return from_numpy(self.floats(scores))

    def floats(self, scores: Array) -> Array:
        """Past a threshold all scores are alike, so two values then stand for them."""
        if self.request.threshold is not None:
            return (scores >= float(self.request.threshold)).astype(np.float32)
        return scores if scores.dtype.kind == "f" else scores.astype(np.float64)

    def _classes_of(self, scores: Array, name: str) -> ArrowColumn:
        if (is_nan := np.isnan(scores)).any():
            raise RowError(
                int(is_nan.any(axis=1).argmax()), f"has NaN or a gap among the scores in column {name!r}."
            )
        self.check_width(scores.shape[1])
        columns = as_predictions(read_scores(scores), (len(scores),))
        positions = from_numpy(np.asarray(columns.values(0, len(scores)), np.int32))
        classes = (
            from_numpy(np.arange(scores.shape[1]))
            if self.classes is None
            else pa.array(self.classes.tolist())
        )
        return pa.DictionaryArray.from_arrays(positions, classes)

    def check_width(self, width: int) -> None:
        if self.request.threshold is not None:
            raise ValueError(
                f"A threshold is for one score a row, but the rows have {width:,}. Leave it out to take the "
                "greatest, or pass --multilabel (multilabel=True in Python)."
            )
        if self.classes is not None and len(self.classes) != width:
            raise ValueError(f"{len(self.classes):,} classes are named, but a row has {width:,} scores.")
        self.widths.add(width)

    def stand_in(self, column: ArrowColumn) -> ArrowColumn:
        if not pa.types.is_floating(column.type):
            return super().stand_in(column)
        score = numbers_of_text(pa.array([str(self.request.missing_as)]))
        if not np.isfinite(score).all():
            raise ValueError("With one score a row, --missing-as takes a score, such as 0.")
        return from_numpy(self.floats(score)).cast(column.type)

    def empty(self) -> ThresholdCounts:
        return ThresholdCounts(self.request.pos_label, self.request.decimals)

    def count_model(self, batch: Batch, role: str, place: str) -> Total:
        if not pa.types.is_floating(batch[role].type):
            return self.decided.count(batch, place)._replace(forms=frozenset(map(str, self.widths.copy())))
        return self.count_scores(batch, to_numpy(batch[role]), None, place)

    def count_scores(self, batch: Batch, scores: Array, rows: Array | None, place: str) -> Total:
        """One score a row. Where an engine has counted them already, each stands for so many `rows`."""
        if self.classes is not None or self.labels is not None:
            raise ValueError(
                "One score a row is that of the positive class, so it takes neither classes= nor labels=. "
                "Name that class with --pos-label (pos_label= in Python)."
            )
        labels, (codes,) = encode([as_column(batch["true"], self.name("true", place))])
        is_kept = np.ones(len(labels), bool)
        if (
            self.ignore is not None and "true" in self.untyped
        ):  # so that an ignored word leaves numbers numbers
            is_kept = ~is_among(labels, as_text(self.ignore))
        typed = self._typed_labels(labels[is_kept])
        places = np.where(is_kept, np.cumsum(is_kept) - 1, -1)  # of the labels among the typed ones
        if (ignore := self.ignored(typed)) is not None:
            check_same_kind(ignore, typed, ("ignore", "the data"))
            places[np.isin(places, np.flatnonzero(is_among(typed, ignore)))] = -1
        if places.max() < 0:
            return Total()
        positive = label_like(self.request.pos_label, typed) if self.from_files else self.request.pos_label
        decimals = self.request.decimals if self.request.threshold is None else None

        def count(true: Array, scores: Array, rows: Array | None, weights: Array | None) -> ThresholdCounts:
            if places.min() < 0:
                kept = true >= 0
                true, scores = true[kept], scores[kept]
                rows, weights = (None if own is None else own[kept] for own in (rows, weights))
            return ThresholdCounts(positive, decimals)._add_totals(typed[true], scores, rows, weights)

        return self.update(count, [places[codes], scores, rows], batch, place)

    def _typed_labels(self, labels: Array) -> Array:
        """Two classes are few enough to get their type in each batch: all must then agree."""
        if "true" not in self.untyped or len(labels) == 0:
            return labels
        is_bool = {label.strip().lower() for label in labels} <= {"true", "false"}
        sides = [labels, _NUMBERS] if is_bool else [labels]
        return infer_labels(sides, [True, False][: len(sides)], multilabel=True)[0]

    def typed(self, parts: list[Any], total: Total) -> list[Any]:
        return parts if self.request.threshold is None else [part.at(0.5) for part in parts]

    def finish(self, total: Total) -> Any:
        if not total.forms:
            return super().finish(total)
        widths = sorted(map(int, total.forms))
        if len(widths) > 1:
            raise ValueError(f"The rows have {listing(widths)} scores. Give each one score for every class.")
        total = total._replace(cells=[merge_tables(total.cells)])
        self._check_classes(total.cells[0].labels[len(self.keys)], widths[0])
        return self.decided.finish(total)

    def _check_classes(self, true: Array, width: int) -> None:
        classes = np.arange(width) if self.classes is None else self.classes
        if self.ignore is not None:
            true = true[~is_among(as_text(true), as_text(self.ignore))]
        if "true" in self.untyped and self.classes is None and (numbers := whole_numbers(true)) is not None:
            true = numbers
        strays = true[~is_among(as_text(true), as_text(classes))]
        if len(strays):
            message = (
                f"{self.name('true')} holds {listing(strays)}, but the scores stand for the classes "
                f"{listing(classes)}. Name the class of each score in order, with --class (classes= in "
                "Python)."
            )
            if self.classes is None and kind_of(strays) != "numbers":
                raise LabelError(message)
            warn(f"{message} Until then, those rows count as misses.")


def _one_label(column: ArrowColumn, name: str) -> ArrowColumn:
    if is_list(column.type):
        raise LabelError(
            f"Column {name!r} holds lists. If a row can have several true labels, pass --multilabel too "
            "(multilabel=True in Python). If the rows are one-hot, give the argmax of each instead."
        )
    return column
