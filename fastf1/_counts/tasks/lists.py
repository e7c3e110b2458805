"""What the tasks whose rows hold lists share."""

import re
from functools import partial

import pyarrow as pa

from ..._errors import listing, warn
from ..._inputs.labels import kind_of
from ..._tables.arrow import ArrowColumn, as_text, is_text, whole
from ..._tables.cells import as_lists, is_untyped, width_of
from ..._types import Array
from .base import Batch, Field, Total
from .updates import UpdateTask

_FRACTION = re.compile(r"-?\d*\.\d*[1-9]\d*(e-?\d+)?|-?\d+e-\d+")


class ListTask(UpdateTask):
    separator = "|"  # between the labels in a cell of text, unless the request names another

    def field(self, column: str, side: str) -> Field:
        name, separator = f"Column {column!r}", self.request.label_separator
        decode = partial(as_lists, name=name, separator=separator, default=self.separator)
        return Field([column], decode, is_optional=True)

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
        if are_scores(sides[1]) and not any(map(_FRACTION.fullmatch, first_labels(sides[0]))):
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


def first_labels(lists: ArrowColumn) -> list[str]:
    return list(map(str, whole(lists[:100]).flatten()[:1000].to_pylist()))


def are_scores(lists: ArrowColumn) -> bool:
    """Codes such as 250.01 are labels, but those do not come as many to every row."""
    return (width_of(lists) or 0) > 1 and any(map(_FRACTION.fullmatch, first_labels(lists)))
