"""Changes the type of the labels in counts. Those of text files get theirs from the labels seen."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from .._inputs.labels import kind_of
from .._tables.inference import as_text, integer_of
from .._types import Array
from .class_record import ClassRecord
from .grouped.counts import GroupedCounts
from .record import Record


def with_one_label_type(shards: Sequence[Any]) -> list[Any]:
    """Counts that add up as their files would count together: numbers become text where others have text."""
    if len({(type(shard), str(getattr(shard, "_by", None))) for shard in shards}) > 1:
        return list(shards)
    if not isinstance(shards[0], GroupedCounts):
        model = _with_text([shard._record() for shard in shards])
        return [shard._mapped(lambda record: _like(record, model)) for shard in shards]
    stores = [shard._store for shard in shards]
    totals = [store.total() for store in stores]
    model = _with_text(totals)
    columns = zip(*(store.keys for store in stores), strict=True)
    convert_keys = [_numbers_as_text if any(map(_is_text, keys)) else _unchanged for keys in columns]
    changed = []
    for shard, store, total in zip(shards, stores, totals, strict=True):
        typed = store.relabel(_unchanged if model is None else _numbers_as_text, convert_keys)
        typed.empty = _like(typed.empty, None if _is_text(total.labels) else model)
        changed.append(shard._holding(shard._by, typed))
    return changed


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
