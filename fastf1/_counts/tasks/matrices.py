"""Tables that give each label a column, which is read as one column of the rows of a matrix."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ..._errors import RowError, brief, listing
from ..._tables.arrow import ArrowColumn, from_matrix, to_numpy
from ..._tables.columns import matching_columns, plain_name
from ..._tables.inference import as_text, label_like
from ..._types import Array
from .base import NUMBERS, Field, Schema
from .fields import column_of, free_columns, starred_columns
from .lists import ListTask


class MatrixTask(ListTask):
    names: list[str] | None = None  # the labels, where columns are named after them

    def label_fields(self, truth: Schema, models: Sequence[Schema]) -> list[Field]:
        sides = [(truth, "true"), *((model, "pred") for model in models)]
        found = [self._label_columns(*side) for side in sides]
        self.is_named = [columns is not None for columns in found]
        named = [
            (
                columns,
                source.title
                if self.request.apart
                else f"the {getattr(self.request, side)} side of {source.title}",
            )
            for columns, (source, side) in zip(found, sides, strict=True)
            if columns is not None
        ]
        if named:
            self.names = self._choose(named)
            for columns, (source, side) in zip(found, sides, strict=True):
                if (
                    columns
                    and source.is_files
                    and not (self.request.label_columns or self.labels is not None)
                ):
                    self._check_later_files(source, side, columns)
        elif self.request.label_columns is not None:
            raise ValueError(f"{truth.title} has its labels in one column, so there are none to choose.")
        return [
            self.field(column_of(source, side, self.request), side)
            if columns is None
            else self._matrix(columns, side)
            for columns, (source, side) in zip(found, sides, strict=True)
        ]

    def _label_columns(self, source: Schema, side: str) -> dict[str, str] | None:
        """Each label and its column, or None if one column holds all the labels."""
        request, free = self.request, free_columns(source, self.request)
        prefix = plain_name(getattr(request, side)) + "_"
        prefixed = {name.strip()[len(prefix) :]: name for name in free if plain_name(name).startswith(prefix)}
        if (
            request.long
            or not (request.multilabel or request.scores)
            or (request.label_separator and not request.apart)
        ):
            return None
        if starred := starred_columns(source, side, request):
            return starred
        if source.has(getattr(request, side)):
            stems = [plain_name(name) + "_" for name in (request.true, request.pred)]
            has_both = all(any(plain_name(name).startswith(stem) for name in free) for stem in stems)
            return prefixed if has_both and not request.apart else None
        if not request.header and (request.label_separator or len(free) == 2 - request.apart):
            return None
        if request.apart:
            is_meant = getattr(request, side) != f"y_{side}"  # a column that was named, but is not there
            return None if is_meant and not prefixed else (prefixed or {name.strip(): name for name in free})
        if not prefixed:
            raise ValueError(
                f"{source.title} has no column {getattr(request, side)!r} of lists, and none like "
                f"'{getattr(request, side)}_<label>', only {listing(source.names, 40)}. If the truth is in "
                "another file, name it with `truth=`."
            )
        return prefixed

    def _check_later_files(self, source: Any, side: str, first: dict[str, str]) -> None:
        """Only the first file's labels are read, so no other file may have more."""
        prefix = (
            ""
            if all(label == name.strip() for label, name in first.items())
            else plain_name(getattr(self.request, side)) + "_"
        )
        source.refuse_later_columns(prefix)

    def _choose(self, sides: Sequence[tuple[dict[str, str], str]]) -> list[str]:
        """The labels, which every side must have."""
        chosen = self.request.chosen_columns or ([] if self.labels is None else as_text(self.labels).tolist())
        wanted = (
            [(chosen, "the chosen labels")] if chosen else [(list(found), place) for found, place in sides]
        )
        for labels, place in wanted:
            if not labels:
                raise ValueError(f"{place} has no columns of labels.")
            for others, other_place in sides:
                known = set(map(plain_name, others))
                if alone := [label for label in labels if plain_name(label) not in known]:
                    raise ValueError(
                        f"The labels {listing(alone)} are in {place}, but not in {other_place}. Choose the "
                        "columns of labels with `label_columns=`, or name a column of lists with `true=` and "
                        "`pred=`."
                    )
        return wanted[0][0]

    def _matrix(self, columns: dict[str, str], side: str) -> Field:
        assert self.names
        labels = list(columns)
        ordered = [
            columns[name] if name in columns else columns[labels[matching_columns(labels, name)[0]]]
            for name in self.names
        ]
        decide = self._truth if side == "true" else self._predictions
        return Field(ordered, partial(_pack, names=ordered, decide=decide), is_number=True)

    def _truth(self, values: Array) -> tuple[Array, Array | None, str]:
        return truth_of(values)

    def _predictions(self, scores: Array) -> tuple[Array, Array | None, str]:
        if self.request.top_k:
            return scores, None, ""
        if scores.dtype == bool and self.request.threshold is None:
            return scores, None, ""
        if self.threshold is not None:
            return scores >= self.threshold, scores == scores, "A prediction must be a number."
        advice = "For scores that are no probabilities, pass `threshold=`."
        return scores >= 0.5, (scores >= 0) & (scores <= 1), advice

    def stand_in(self, column: ArrowColumn) -> ArrowColumn:
        if not self.is_named[1]:
            return super().stand_in(column)
        assert self.names
        number = label_like(self.request.missing_as, NUMBERS)
        try:
            return from_matrix(
                decided_matrix(np.full((1, len(self.names)), float(number)), self._predictions, "missing_as")
            )
        except (TypeError, ValueError) as error:
            raise ValueError(
                "With one column a label, `missing_as=` takes a number for all, such as 0."
            ) from error


def truth_of(values: Array) -> tuple[Array, Array | None, str]:
    """The indicators, which values were fit to give one, and what to say of the others."""
    if values.dtype == bool:
        return values, None, ""
    ones = values == 1
    return (
        ones,
        ones | (values == 0),
        "The truth must be 0 or 1. Is that column an id? Name it with `on=`, or choose the others with "
        "`label_columns=`.",
    )


def _pack(*columns: ArrowColumn, names: Sequence[str], decide: Any) -> ArrowColumn:
    """Columns of labels as one column of lists, which a join moves at the cost of one."""
    decided = []
    for name, column in zip(names, columns, strict=True):
        values = to_numpy(column, f"Column {name!r}")
        decision, is_valid, advice = decide(values)
        if is_valid is not None and not is_valid.all():
            row = int(is_valid.argmin())
            raise RowError(row, f"holds {brief(values[row])} in column {name!r}. {advice}")
        decided.append(decision)
    matrix = np.stack(decided).T
    return from_matrix(matrix.view(np.uint8) if matrix.dtype == bool else matrix)


def decided_matrix(matrix: Array, decide: Any, name: str) -> Array:
    decided, is_valid, advice = decide(matrix)
    if is_valid is not None and not is_valid.all():
        raise ValueError(f"{name} holds {brief(matrix[~is_valid][0])}. {advice}")
    return decided.view(np.uint8) if decided.dtype == bool else decided
