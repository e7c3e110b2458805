"""Sentences, each with a list of tags."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ..._errors import RowError
from ..._inputs.sentences import SentenceError
from ..._tables.arrow import whole
from ..._tables.cells import is_untyped, width_of
from ..._tables.request import Request
from ..tasks.base import Batch, Field, Schema, Total
from ..tasks.lists import ListTask
from .counts import SpanCounts


class SpanTask(ListTask):
    separator = " "

    def __init__(self, request: Request, sources: Sequence[Schema]) -> None:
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
        form = "tokens" if is_untyped(true) and width_of(true) == 1 else "sentences"
        if self.classes is not None:  # the tags are their numbers, which a text file has as text
            try:
                true, pred = (lists.cast(pa.large_list(pa.int64())) for lists in (true, pred))
            except pa.ArrowInvalid as error:
                raise ValueError(f"With --class or classes=, tags must be their numbers. {error}.") from error
        try:
            return self.update(lambda *given: self.empty().update(*given), [true, pred], batch, place, form)
        except SentenceError as error:
            if self.keys:  # its number is that within its group
                self.without_keys_and_weights().count_model(batch, role, place)
            if "name" in batch:
                raise ValueError(
                    f"The sentence with the id {batch['name'][error.sentence]} {error.problem}"
                ) from None
            raise RowError(error.sentence, error.problem) from None

    def typed(self, parts: list[Any], total: Total) -> list[Any]:
        if total.forms == {"tokens"}:
            raise ValueError(
                f"{self.name('true')} has one tag a row, but entities are found in whole sentences. Give "
                "each sentence one row with a list of its tags, or write CoNLL. If every sentence is one "
                "word, write CoNLL with an empty line after each."
            )
        return parts
