"""Sentences, each with a list of tags."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from ..._engine.spans import count_spans
from ..._errors import RowError
from ..._inputs.labels import kind_of
from ..._inputs.sentences import SentenceError, as_sentences
from ..._tables.arrow import unchunked
from ..._tables.cells import is_untyped, width_of
from ..._tables.checks import Labels, Layout, check_ignored, check_look_alikes
from ..._tables.request import Request
from ..._types import Array, Data
from ..grouped.counts import GroupedCounts
from ..tasks.base import NUMBERS, Batch, Field, Mistakes, Schema, Total
from ..tasks.lists import ListTask
from .counts import SpanCounts
from .groups import SpanGroups


class SpanTask(ListTask):
    separator = " "

    def __init__(self, request: Request, sources: Sequence[Schema]) -> None:
        super().__init__(request, sources)
        if request.ids:  # a join loses the numbers of the sentences
            self.fields[0]["name"] = Field(request.ids[:1])

    def empty(self) -> SpanCounts:
        return self._new(self.request.keep_samples)

    def _new(self, keep_samples: bool | None) -> SpanCounts:
        request, ignore = self.request, self.ignore if self.classes is None else self.ignored(NUMBERS)
        options = {"tags": self.classes, "ignore": ignore, "labels": self.labels}
        return SpanCounts(request.scheme, **options, keep_samples=keep_samples)

    def count_model(self, batch: Batch, role: str, place: str) -> Total:
        true, pred = unchunked(batch["true"]), unchunked(batch[role])
        layout = Layout.SPLIT if is_untyped(true) and width_of(true) == 1 else Layout.SEVERAL
        if self.classes is not None:  # the tags are their numbers, which a text file has as text
            try:
                true, pred = (lists.cast(pa.large_list(pa.int64())) for lists in (true, pred))
            except pa.ArrowInvalid as error:
                raise ValueError(f"With `classes=`, tags must be their numbers. {error}.") from error
        try:
            counts = self.count_samples(self._count, [true, pred], batch, place, self._count_together)
        except SentenceError as error:
            if self.keys:  # its number is that within its group
                self.without_keys_and_weights().count_model(batch, role, place)
            if "name" in batch:
                raise ValueError(
                    f"The sentence with the id {batch['name'][error.sentence]} {error.problem}"
                ) from None
            raise RowError(error.sentence, error.problem) from None
        return Total(counts, layout=layout)

    def _count(self, keep_samples: bool | None, *columns: Any) -> SpanCounts:
        return self._new(keep_samples).update(*columns)

    def mistakes(self, batch: Batch, role: str, threshold: float | None) -> Mistakes:
        n_wrong = self.record_with_samples(batch, role).mistakes_by_sample()
        return Mistakes(n_wrong > 0, batch["true"], batch[role], n_wrong)

    def _count_together(
        self, keys: list[Array], groups: Array, true: Data, pred: Data, weights: Array | None
    ) -> SpanGroups:
        empty, sides = self.empty()._empty, (as_sentences(true, "y_true"), as_sentences(pred, "y_pred"))
        classes = count_spans(*sides, empty.code_of, by_sample=True, groups=groups)
        assert classes.table
        return SpanGroups.of(keys, groups, replace(empty, classes=classes), classes.table, weights)

    def conclude(self, counts: Any, total: Total) -> Any:
        if total.layout == Layout.SPLIT:
            raise ValueError(
                f"{self.name('true')} has one tag a row, but entities are found in whole sentences. Give "
                "each sentence one row with a list of its tags, or write CoNLL. If every sentence is one "
                "word, write CoNLL with an empty line after each."
            )
        if not self.request.exact_labels:
            summed = counts.total() if isinstance(counts, GroupedCounts) else counts
            types = Labels.of_counts(summed.labels, summed.tp, summed.fp, summed.fn)
            check_look_alikes(types)
            if self.ignore is not None and kind_of(self.ignore) == "text":
                advice = "It takes tags. To leave out a type of entity, list the others in `labels=`."
                check_ignored(self.ignore, types.values[types.is_true], advice)
        return counts
