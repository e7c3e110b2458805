"""The tasks whose rows hold lists: what they share, ranked lists, and tag sequences."""

import re
from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from ..._counts.ranks import RankCounts
from ..._counts.spans import SpanCounts
from ..._errors import listing, warn
from ..._inputs.labels import kind_of
from ..._inputs.sentences import SentenceError
from ..._types import Array
from ..arrow import ArrowColumn, as_text, from_numpy, is_text, whole
from ..readers.base import RowError
from ..request import Request
from .base import AnySource, Batch, Field, Total
from .cells import as_lists, as_matrix, as_positions, bounds_of, has_rows_of_indicators, is_untyped, width_of
from .updates import UpdateTask

_FRACTION = re.compile(r"-?\d*\.\d*[1-9]\d*(e-?\d+)?|-?\d+e-\d+")


class ListTask(UpdateTask):
    separator = "|"  # between the labels in a cell of text, unless the request names another

    def field(self, column: str, side: str) -> Field:
        options = {"name": f"Column {column!r}", "separator": self.request.label_separator}
        return Field([column], partial(as_lists, default=self.separator, **options), is_optional=True)

    def stand_in(self, column: ArrowColumn) -> ArrowColumn:
        given = self.request.missing_as
        row = as_lists(pa.array([given]), "missing_as", self.request.label_separator, self.separator)
        if pa.types.is_null(column.type):
            return row
        try:
            return row.cast(pa.large_list(column.type.value_field))
        except pa.ArrowException as error:
            raise ValueError(
                f"--missing-as {given!r} is no list like the predictions. '[]' is an empty one."
            ) from error

    def comparable(self, batch: Batch, role: str) -> tuple[ArrowColumn, ArrowColumn, bool]:
        """Both sides' lists, and whether their labels are text that has yet to get its type."""
        roles, sides = ("true", role), [whole(batch["true"]), whole(batch[role])]
        if _are_scores(sides[1]) and not any(map(_FRACTION.fullmatch, _first_labels(sides[0]))):
            raise ValueError(
                f"{self.name(role)} holds fractions, unlike the true labels. If there is one score a class, "
                "pass --scores too (scores=True in Python)."
            )
        texts = [is_text(lists.type.value_type) for lists in sides]
        untyped = [is_untyped(lists) or own in self.untyped for own, lists in zip(roles, sides, strict=True)]
        if self.from_files and self.request.apart and texts[0] != texts[1]:
            untyped = texts  # text in one file meets numbers in another
        if not any(untyped):
            return sides[0], sides[1], False
        return as_text(sides[0]), as_text(sides[1]), untyped == texts or all(untyped)

    def check_separator(self, labels: Array, total: Total) -> None:
        """Warns of labels that are lists with another separator: their items come in other labels too."""
        if self.request.label_separator or "untyped" not in total.forms or kind_of(labels) != "text":
            return
        for separator in ",; ":
            split = {label: set(re.split(rf"\s*{separator}\s*", label)) for label in labels[:1000]}
            lists = [label for label, items in split.items() if len(items) > 1]
            if lists and len(set().union(*split.values())) <= len(split):
                warn(
                    f"Some labels look like lists, yet each counts as one: {listing(lists, 4)}. To split "
                    f"them, pass --label-separator '{separator}' (label_separator= in Python)."
                )
                return


def _first_labels(lists: ArrowColumn) -> list[str]:
    return list(map(str, lists[:100].flatten()[:1000].to_pylist()))


def _are_scores(lists: ArrowColumn) -> bool:
    """Codes such as 250.01 are labels, but those do not come as many to every row."""
    return (width_of(lists) or 0) > 1 and any(map(_FRACTION.fullmatch, _first_labels(lists)))


class RankTask(ListTask):
    def empty(self) -> RankCounts:
        assert self.request.top_k
        return RankCounts(self.request.top_k)

    def count_model(self, batch: Batch, role: str, place: str) -> Total:
        if not self.request.scores:
            true, ranked, _ = self.comparable(batch, role)
            self._check_labels(true, ranked, role, place)
            return self.update(lambda *given: self.empty().update(*given), [true, ranked], batch, place)
        true, scores = whole(batch["true"]), as_matrix(batch[role], self.name(role, place))
        if is_matrix := width_of(true) == scores.shape[1] and has_rows_of_indicators(true):
            true = as_matrix(true, self.name("true", place))
        else:
            columns = as_positions(true, self.classes, scores.shape[1], self.name("true", place))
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
            first = _first_labels(ranked)
            for separator in ",; ":
                if self.request.top_k != 1 and all(separator in label for label in first):
                    raise ValueError(
                        f"{self.name(role, place)} has one label a row, such as {first[0]!r}. To split it, "
                        f"pass --label-separator '{separator}' (label_separator= in Python)."
                    )


class SpanTask(ListTask):
    separator = " "

    def __init__(self, request: Request, sources: Sequence[AnySource]) -> None:
        super().__init__(request, sources)
        if request.ids:  # a join loses the numbers of the sentences
            self.fields[0]["name"] = Field(request.ids[:1])

    def empty(self) -> SpanCounts:
        request, ignore = (
            self.request,
            self.ignore if self.classes is None else self.ignored(np.zeros(1, int)),
        )
        options = {"tags": self.classes, "ignore": ignore, "labels": self.labels}
        return SpanCounts(request.scheme, **options, keep_samples=request.keep_samples)

    def count_model(self, batch: Batch, role: str, place: str) -> Total:
        true, pred = whole(batch["true"]), whole(batch[role])
        if self.classes is not None:  # the tags are their numbers, which a text file has as text
            try:
                true, pred = (lists.cast(pa.large_list(pa.int64())) for lists in (true, pred))
            except pa.ArrowInvalid as error:
                raise ValueError(f"With --class or classes=, tags must be their numbers. {error}.") from error
        try:
            return self.update(lambda *given: self.empty().update(*given), [true, pred], batch, place)
        except SentenceError as error:
            if self.keys:  # its number is that within its group
                self.without_keys_and_weights().count_model(batch, role, place)
            if "name" in batch:
                raise ValueError(
                    f"The sentence with the id {batch['name'][error.sentence]} {error.problem}"
                ) from None
            raise RowError(error.sentence, error.problem) from None
