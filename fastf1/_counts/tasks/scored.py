"""The forms that tables take where there are very many labels: scored lists, long files and sparse rows."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..._errors import RowError, brief, listing
from ..._inputs.labels import objects
from ..._tables.arrow import ArrowColumn, as_text, decoded, from_numpy, is_list, is_text, to_numpy, unchunked
from ..._tables.cells import as_matrix, bounds_of, has_rows_of_indicators, width_of
from ..._tables.gaps import find_gaps
from ..._tables.scored import (
    ScoredLists,
    has_structs,
    have_written_scores,
    split_scores,
    unpacked,
    with_scores,
)
from ..._types import Array
from .base import MISSING_SCORES_ADVICE, Batch, Field, Schema
from .matrices import MatrixTask, decided_matrix, truth_of


class ScoredTask(MatrixTask):
    sparse_labels: Array | None = None  # those of the columns, where every side is a sparse matrix

    def label_fields(self, truth: Schema, models: Sequence[Schema]) -> list[Field]:
        request, fields = self.request, super().label_fields(truth, models)
        if request.scores:
            self.missing_advice = MISSING_SCORES_ADVICE
        if request.long and not request.score and (request.scores or request.threshold is not None):
            raise ValueError("With `long=True`, scores have a column of their own. Name it with `score=`.")
        sources = [truth, *models]
        widths = [
            source.sparse_width(field.columns[0]) for source, field in zip(sources, fields, strict=True)
        ]
        if not (known := [width for width in widths if width]):
            return fields
        if len({*known, *([] if self.classes is None else [len(self.classes)])}) > 1:
            named = "" if self.classes is None else f", and `classes=` names {len(self.classes):,}"
            raise ValueError(
                f"The sparse matrices have {listing(known)} columns{named}. Give each one a label."
            )
        if all(widths):
            self.sparse_labels = np.arange(known[0]) if self.classes is None else self.classes
        if self.classes is None:
            return fields
        classes = pa.array(self.classes.tolist())
        return [
            field._replace(decode=partial(_named, field=field, classes=classes)) if width else field
            for field, width in zip(fields, widths, strict=True)
        ]

    def field(self, column: str, side: str) -> Field:
        if side == "true" or not self.request.score:
            return super().field(column, side)
        decode = partial(self._decode_with_scores, name=f"Column {column!r}")
        return Field([column, self.request.score], decode, is_optional=True)

    def _decode_with_scores(self, labels: ArrowColumn, scores: ArrowColumn, name: str) -> ArrowColumn:
        lists = self._decode(labels, name, "pred")
        return with_scores(lists, decoded(scores).take(pc.list_parent_indices(lists)), name).packed()

    def _decode(self, column: ArrowColumn, name: str, side: str) -> ArrowColumn:
        if has_structs(column):
            scored = unpacked(column, name)
            return _true_labels(scored) if side == "true" else scored.packed()
        column = unchunked(decoded(column)) if self.request.long else column
        is_typed = not (is_list(column.type) or is_text(column.type))
        if self.request.long and is_typed and (gaps := find_gaps(column, False)) is not None:
            bounds = from_numpy(np.concatenate([[0], np.cumsum(~gaps, dtype=np.int64)]))
            column = pa.LargeListArray.from_arrays(bounds, column.filter(from_numpy(~gaps)))
        return super()._decode(column, name, side)

    def stand_in(self, column: ArrowColumn) -> ArrowColumn:
        if has_structs(column):
            if len((row := super().stand_in(pa.nulls(0))).flatten()):
                raise ValueError(
                    "Among labels with scores, only `missing_as='[]'` can stand for a prediction."
                )
            return row
        row = super().stand_in(column)
        if self.request.scores and is_list(column.type) and len(rows := unchunked(column).drop_null()):
            is_matrix = not is_text(rows.type.value_type) or ":" not in str(rows[0])  # else label:score
            if is_matrix and (width := width_of(rows)) not in (None, len(row[0])):
                raise ValueError(
                    f"These rows have {width:,} scores, so `missing_as=` takes a list of as many, such as "
                    "equal ones."
                )
        return row

    def scored(self, batch: Batch, role: str, place: str) -> tuple[ArrowColumn, ScoredLists] | None:
        """The lists of true labels and the predictions, if those are labels that each have a score."""
        true, pred, name = unchunked(batch["true"]), unchunked(batch[role]), self.name(role, place)
        if has_structs(pred):
            scored = unpacked(pred, name)
        elif self.request.threshold is not None and not len(pred.flatten()):  # which is no row of a matrix
            scored = ScoredLists(pred, np.empty(0))
        elif not self.request.exact_labels and (sides := have_written_scores(true, pred))[1]:
            true = _true_labels(split_scores(true, self.name("true", place))) if sides[0] else true
            scored = split_scores(pred, name)
        else:
            return None
        if self.request.padding is not None:
            is_label = to_numpy(pc.not_equal(as_text(scored.labels.flatten()), str(self.request.padding)))
            scored = ScoredLists(scored.keeping(is_label), scored.scores[is_label])
        return self._as_label_lists(true, place), scored

    def _as_label_lists(self, true: ArrowColumn, place: str) -> ArrowColumn:
        """The truth may still be the rows of a 0/1 matrix."""
        is_matrix = has_rows_of_indicators(true) and (
            width_of(true) != 2 or pa.types.is_fixed_size_list(true.type)
        )
        if not (self.is_named[0] or is_matrix):
            return true
        name = self.name("true", place)
        matrix = decided_matrix(as_matrix(true, name), truth_of, name)
        bounds = from_numpy(np.concatenate([[0], np.cumsum(matrix.sum(axis=1), dtype=np.int64)]))
        labels, columns = objects(self.names) if self.names else self.classes, from_numpy(matrix.nonzero()[1])
        items = columns if labels is None else pa.array(labels.tolist()).take(columns)
        return pa.LargeListArray.from_arrays(bounds, items)


def _true_labels(scored: ScoredLists) -> ArrowColumn:
    ones = scored.scores == 1
    if not (is_valid := ones | (scored.scores == 0)).all():
        item = int(is_valid.argmin())
        raise RowError(
            scored.row_of(item), f"gives a true label {brief(scored.scores[item])}. Give it 0 or 1."
        )
    return scored.keeping(ones)


def _named(rows: ArrowColumn, field: Field, classes: ArrowColumn) -> ArrowColumn:
    """Decodes the rows of a sparse matrix, with classes for the numbers of its columns."""
    labels, scores = unpacked(rows, "The matrix")
    named = pa.LargeListArray.from_arrays(from_numpy(bounds_of(labels)), classes.take(labels.flatten()))
    return field.decode(ScoredLists(named, scores).packed())
