"""Whether rows that are paired by position line up, going by a column that both sides have."""

import re
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..._errors import brief
from ..._tables.arrow import ArrowColumn, decoded, is_list, is_text, strings, to_numpy, value_type
from .ids import BYTES, INTEGERS, as_bytes, as_ids, hashes_of, number, readable

_ID = re.compile(r"(?i:(^|[\W_])([a-z]|doc|uu|gu|pm|row)?(ids?|idx|index|key)($|[\W_]))|[a-z]I[Dd]$")
_ID_OR_WORD = re.compile(r"(?i)1|file(_?name)?|path|(token|word|form)s?")
_OF_A_LABEL = re.compile(r"(?i)label|class|categor|tag|target|pred")


def joined_titles(titles: Iterable[str]) -> str:
    """For the middle of a sentence. The title of a file starts with a quote."""
    return " and ".join(title[0].lower() + title[1:] for title in titles)


def is_named_id(name: str) -> bool:
    return bool(_ID.search(name.strip())) and not _OF_A_LABEL.search(name)


def is_like_an_id(name: str) -> bool:
    """The words of CoNLL are among these, as they are in the first column."""
    return bool(_ID.search(name.strip()) or _ID_OR_WORD.fullmatch(name.strip())) and not _OF_A_LABEL.search(
        name
    )


def as_comparable(column: ArrowColumn) -> ArrowColumn:
    """A column that cannot be an id is null, and so never differs."""
    kind = value_type(column)
    with suppress(pa.ArrowException):
        if is_list(kind) and is_text(kind.value_type):  # a sentence's words
            return as_ids(pc.binary_join(column.cast(pa.list_(pa.string())), strings(np.arange(2), b" ")[0]))
        if not pa.types.is_nested(kind):
            return as_ids(decoded(column).cast(INTEGERS) if pa.types.is_floating(kind) else column)
    return pa.nulls(len(column), BYTES)


class SharedColumn:
    """One that the truth and a model both have.

    Ids must be equal row by row. Any other column, such as a time or a source, may differ honestly. It shows
    a fault only if it has the same values in another order, and so the same sum of their hashes.
    """

    def __init__(self, name: str, titles: tuple[str, str], row_name: str, may_be_labels: bool) -> None:
        self._name, self._titles, self._row_name = name, titles, row_name
        self._may_be_labels = may_be_labels  # few classes have the same totals on both sides by chance
        self._rows = self._imbalance = 0
        self._difference: str | None = None
        self._is_telling = False

    def add(self, first: ArrowColumn, second: ArrowColumn) -> None:
        """The next rows of both sides."""
        first_row, self._rows = self._rows, self._rows + len(first)
        if first.type != second.type:
            first, second = as_bytes(first), as_bytes(second)
        if first.equals(second):
            return
        differs = pc.fill_null(pc.not_equal(first, second), False)
        if not (rows := np.flatnonzero(to_numpy(differs))).size:
            return
        if self._difference is None:
            row, is_distinct = int(rows[0]), _is_mostly_distinct(first) and _is_mostly_distinct(second)
            values = " and ".join(
                brief(readable(as_bytes(ids[row : row + 1])[0].as_py())) for ids in (first, second)
            )
            self._difference = f"{self._row_name} {first_row + row + 1:,} has {values}"
            self._is_telling = is_distinct or not self._may_be_labels
            if is_like_an_id(self._name) and (is_distinct or first_row):
                raise self._error()
        sums = [int(hashes_of([ids.filter(differs)]).sum()) for ids in (first, second)]
        self._imbalance = (self._imbalance + sums[0] - sums[1]) % 2**64

    def finish(self) -> None:
        if self._is_telling and not self._imbalance:
            raise self._error()

    def _error(self) -> ValueError:
        titles = joined_titles(self._titles)
        if (self._row_name, self._name) == ("sentence", "1"):
            return ValueError(
                f"The sentences are paired by position, but the words of {titles} differ: "
                f"{self._difference}. Put them in one order. If they do line up, pass `by_position=True`."
            )
        return ValueError(
            f"The rows are paired by position, but {titles} both have a column "
            f"{self._name!r}, which differs: {self._difference}. If it is an id, name it with `on=`. If the "
            "rows do line up, pass `by_position=True`."
        )


def _is_mostly_distinct(ids: ArrowColumn) -> bool:
    return 2 * number([ids.drop_null()])[1] > len(ids)
