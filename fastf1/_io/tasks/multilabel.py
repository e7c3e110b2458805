"""Several labels a row: one column a label, lists of labels, or the rows of a matrix."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from ..._counts.multilabel import MultilabelCounts
from ..._errors import brief, listing
from ..._inputs.labels import NO_LABELS, unite
from ..._types import Array
from ..arrow import ArrowColumn, from_matrix, is_text, to_numpy
from ..columns import matching_columns, plain_name
from ..inference import as_text, infer_labels, label_like, whole_numbers
from ..merging import relabelled
from ..readers.base import RowError
from .base import AnySource, Batch, Field, Total
from .cells import as_indicators, as_matrix, has_rows_of_indicators, width_of
from .lists import ListTask


class MultilabelTask(ListTask):
    names: list[str] | None = None  # the labels, where columns are named after them

    def label_fields(self, truth: AnySource, models: Sequence[AnySource]) -> list[Field]:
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
        elif self.request.label_columns is not None:
            raise ValueError(f"{truth.title} has its labels in one column, so there are none to choose.")
        return [
            self.field(self.column_of(source, side), side) if columns is None else self._matrix(columns, side)
            for columns, (source, side) in zip(found, sides, strict=True)
        ]

    def _label_columns(self, source: AnySource, side: str) -> dict[str, str] | None:
        """Each label and its column, or None if one column holds all the labels."""
        request, free = self.request, self.free_columns(source)
        prefix = plain_name(getattr(request, side)) + "_"
        prefixed = {name.strip()[len(prefix) :]: name for name in free if plain_name(name).startswith(prefix)}
        if request.label_separator is not None and not request.apart:
            return None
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
                "another file, name it with --truth."
            )
        return prefixed

    def _choose(self, sides: Sequence[tuple[dict[str, str], str]]) -> list[str]:
        """The labels, which every side must have."""
        chosen = self.request.chosen_columns or ([] if self.labels is None else as_text(self.labels).tolist())
        wanted = [(chosen, "the chosen labels")] if chosen else [(list(own), place) for own, place in sides]
        for labels, place in wanted:
            if not labels:
                raise ValueError(f"{place} has no columns of labels.")
            for others, other_place in sides:
                known = set(map(plain_name, others))
                if alone := [label for label in labels if plain_name(label) not in known]:
                    raise ValueError(
                        f"The labels {listing(alone)} are in {place}, but not in {other_place}. Choose the "
                        "columns of labels with --label-column, or name a column of lists with --true-col "
                        "and --pred-col (label_columns=, true= and pred= in Python)."
                    )
        return wanted[0][0]

    def _matrix(self, columns: dict[str, str], side: str) -> Field:
        assert self.names
        labels = list(columns)
        own = [
            columns[name] if name in columns else columns[labels[matching_columns(labels, name)[0]]]
            for name in self.names
        ]
        decide = _truth if side == "true" else self._predictions
        return Field(own, partial(_pack, names=own, decide=decide), is_number=True)

    def _predictions(self, scores: Array) -> tuple[Array, Array | None, str]:
        if self.request.top_k:
            return scores, None, ""
        if scores.dtype == bool and self.request.threshold is None:
            return scores, None, ""
        if self.request.threshold is not None:
            return scores >= float(self.request.threshold), scores == scores, "A prediction must be a number."
        advice = "For scores that are no probabilities, pass --threshold (threshold= in Python)."
        return scores >= 0.5, (scores >= 0) & (scores <= 1), advice

    def stand_in(self, column: ArrowColumn) -> ArrowColumn:
        if not self.is_named[1]:
            return super().stand_in(column)
        assert self.names
        number = label_like(self.request.missing_as, np.zeros(1, int))
        try:
            return from_matrix(
                _decided(np.full((1, len(self.names)), float(number)), self._predictions, "missing_as")
            )
        except (TypeError, ValueError) as error:
            raise ValueError(
                "With one column a label, --missing-as takes a number for all, such as 0."
            ) from error

    def empty(self) -> MultilabelCounts:
        return MultilabelCounts(self.names or self.labels)

    def count_model(self, batch: Batch, role: str, place: str) -> Total:
        request, true, pred = self.request, batch["true"], batch[role]
        true_is_named, pred_is_named = self.is_named[0], self.is_named[1 + self.preds.index(role)]
        true_may_be, width = true_is_named or has_rows_of_indicators(true), width_of(true)
        has_scores = pred_is_named or request.scores or request.threshold is not None
        pred_is_matrix = has_scores or (true_may_be and width_of(pred) == width) or _is_surely_matrix(pred)
        true_is_matrix = true_is_named or _is_surely_matrix(true) or (true_may_be and width_of(pred) == width)
        if not (true_is_matrix or pred_is_matrix):
            return self._count_sets(batch, role, place)

        true_name, pred_name = self.name("true", place), self.name(role, place)
        labels: Any = next((own for own in (self.names, self.classes, self.labels) if own is not None), None)
        if true_is_matrix:
            true = as_matrix(true, true_name)
            true = true if true_is_named else _decided(true, _truth, true_name)
        if pred_is_matrix:
            pred = as_matrix(pred, pred_name)
            pred = pred if pred_is_named else _decided(pred, self._predictions, pred_name)
        true = true if true_is_matrix else as_indicators(true, labels, pred.shape[1], true_name)
        pred = (
            pred if pred_is_matrix else as_indicators(pred, labels, true.shape[1], pred_name, request.top_k)
        )

        def count(true: Array, pred: Array, weights: Array | None) -> MultilabelCounts:
            counts = MultilabelCounts(labels, keep_samples=request.keep_samples)
            if request.top_k and pred_is_matrix:
                return counts.update_scores(true, pred, weights, k=request.top_k)
            return counts.update(true, pred, weights)

        return self.update(count, [true, pred], batch, place, "matrices")

    def _count_sets(self, batch: Batch, role: str, place: str) -> Total:
        true, pred, is_untyped = self.comparable(batch, role)
        labels = self.labels
        if labels is not None and (is_untyped or self.from_files):
            has_text = any(is_text(lists.type.value_type) for lists in (true, pred))
            labels = as_text(labels) if has_text else self.like(labels, np.zeros(1, int))

        def count(true: ArrowColumn, pred: ArrowColumn, weights: Array | None) -> MultilabelCounts:
            counts = MultilabelCounts(labels, keep_samples=self.request.keep_samples)
            return counts.update_sets(true, pred, weights, k=self.request.top_k)

        return self.update(count, [true, pred], batch, place, "lists", *["untyped"] * is_untyped)

    def typed(self, parts: list[Any], total: Total) -> list[Any]:
        if "lists" not in total.forms or not (self.from_files or "untyped" in total.forms):
            return parts
        labels = unite([NO_LABELS, *(part.labels for part in parts)])[0]
        numbers = whole_numbers(labels) if "untyped" in total.forms else None
        # Rows are already matched, so 1 and 1.0 cannot become one label. They get a warning.
        if numbers is not None and len(np.unique(numbers)) == len(labels):
            return [relabelled(part, whole_numbers) for part in parts]
        self.check_separator(labels, total)
        infer_labels([labels], [False], multilabel=True)
        return parts


def _is_surely_matrix(lists: ArrowColumn) -> bool:
    """[0, 1] could be a set of two labels, unless the type says that every row has two values."""
    return has_rows_of_indicators(lists) and (width_of(lists) != 2 or pa.types.is_fixed_size_list(lists.type))


def _truth(values: Array) -> tuple[Array, Array | None, str]:
    """The indicators, which values were fit to give one, and what to say of the others."""
    if values.dtype == bool:
        return values, None, ""
    ones = values == 1
    return (
        ones,
        ones | (values == 0),
        "The truth must be 0 or 1. Is that column an id? Choose the others with --label-column.",
    )


def _pack(*columns: ArrowColumn, names: Sequence[str], decide: Any) -> ArrowColumn:
    """Columns of labels as one column of lists, which a join moves at the cost of one."""
    decided = []
    for name, column in zip(names, columns, strict=True):
        values = to_numpy(column, f"Column {name!r}")
        own, is_valid, advice = decide(values)
        if is_valid is not None and not is_valid.all():
            row = int(is_valid.argmin())
            raise RowError(row, f"holds {brief(values[row])} in column {name!r}. {advice}")
        decided.append(own)
    matrix = np.stack(decided).T
    return from_matrix(matrix.view(np.uint8) if matrix.dtype == bool else matrix)


def _decided(matrix: Array, decide: Any, name: str) -> Array:
    decided, is_valid, advice = decide(matrix)
    if is_valid is not None and not is_valid.all():
        raise ValueError(f"{name} holds {brief(matrix[~is_valid][0])}. {advice}")
    return decided.view(np.uint8) if decided.dtype == bool else decided
