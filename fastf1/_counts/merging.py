"""Makes shards add up as one pass over their rows would count, or refuses them.

Each shard's labels got their type and their spelling from that shard alone.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._errors import listing
from .._inputs.labels import kind_of, split_missing, unite
from .._tables.checks import Labels, check_look_alikes
from .._tables.inference import as_text, infer_labels, integer_of
from .._types import Array
from .class_record import ClassRecord
from .grouped.counts import GroupedCounts
from .multilabel.record import MultilabelRecord
from .record import Record


def with_one_label_type(shards: Sequence[Any]) -> list[Any]:
    """Counts that add up as their files would count together: numbers become text where others have text."""
    if len({(type(shard), str(getattr(shard, "_by", None))) for shard in shards}) > 1:
        return list(shards)
    if not isinstance(shards[0], GroupedCounts):
        model = _with_text([shard._record() for shard in shards])
        return [shard._mapped(lambda record: _like(record, model)) for shard in shards]
    stores = [shard._store for shard in shards]
    *keys, labels = zip(*(store.examples() for store in stores), strict=True)
    model = next((store.empty for store, some in zip(stores, labels, strict=True) if _is_text(some)), None)
    convert_keys = [_numbers_as_text if any(map(_is_text, column)) else _unchanged for column in keys]
    changed = []
    for shard, store, some in zip(shards, stores, labels, strict=True):
        typed = store.relabel(_unchanged if model is None else _numbers_as_text, convert_keys)
        typed.empty = _like(typed.empty, None if _is_text(some) else model)
        changed.append(shard._holding(shard._by, typed))
    return changed


def check_read_alike(first: Any, second: Any) -> None:
    """A list of 0 and 1 is a set of two labels or a row of a matrix, by what the other rows hold."""
    if not isinstance(first._empty, MultilabelRecord):
        return
    records = [
        side._store[0] if isinstance(side, GroupedCounts) else side._record() for side in (first, second)
    ]
    sets = [record for record in records if isinstance(record, MultilabelRecord) and record.names is None]
    if {record.width for record in sets if record.chosen is None} == {None, 2}:
        raise ValueError(
            "Lists such as [0, 1] were read as the rows of a matrix on one side, and as sets of labels on "
            "the other. Count the files together. If all are matrices, `classes=[0, 1]` says so."
        )


def check_merged(counts: Any) -> None:
    """Refuses what one pass would have spelled alike, or refused."""
    is_grouped = isinstance(counts, GroupedCounts)
    record = counts._store.total() if is_grouped else counts._record()
    for keys in counts._store.keys if is_grouped else ():
        if _is_text(keys):
            _check_one_spelling(Labels.of_true(split_missing(keys)[0]).distinct().values, "key")
    if _is_text(record.labels):
        _check_one_spelling(record.labels, "label")
        if isinstance(record, ClassRecord):
            check_look_alikes(Labels.of_counts(record.labels, *record.classes.counts))


def _check_one_spelling(texts: Array, noun: str) -> None:
    if (typed := infer_labels([texts], [True])[0]) is not texts:
        _, (places,) = unite([typed])
        if len(repeated := np.flatnonzero(np.bincount(places) > 1)):
            raise ValueError(
                f"The shards hold {listing(np.sort(texts[places == repeated[0]]))}, which in one pass over "
                f"text would be one {noun}. Count their files together, or write them alike. To keep them "
                "as typed, count and merge with `exact_labels=True`."
            )


def _is_text(labels: Array) -> bool:
    return len(labels) > 0 and kind_of(labels) == "text"


def _with_text(records: Sequence[Record]) -> Record | None:
    return next((record for record in records if _is_text(record.labels)), None)


def _unchanged(labels: Array) -> Array:
    return labels


def _numbers_as_text(labels: Array) -> Array:
    return as_text(labels) if len(labels) and kind_of(labels) == "numbers" else labels


def _like(record: Record, model: Record | None) -> Record:
    if model is None or _is_text(record.labels):
        return record
    changed = record.relabel(_numbers_as_text)
    if isinstance(changed, ClassRecord) and isinstance(model, ClassRecord) and model.ignore is not None:
        # Counts of numbers do not keep the words that they were told to ignore.
        numbers = {label for label in model.ignore if integer_of(label) is not None}
        if numbers == set([] if changed.ignore is None else changed.ignore):
            return replace(changed, ignore=model.ignore)
    return changed
