"""Changes the type of the labels in counts. Those of text files get theirs from the labels seen."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._engine.records import counts_of_pairs
from .._inputs.labels import kind_of, locate, unite
from .._tables.inference import as_text, integer_of
from .._types import Array
from .grouped.counts import GroupedCounts
from .multilabel.counts import MultilabelCounts
from .single_label.counts import Counts
from .thresholds.counts import ThresholdCounts


def with_one_label_type(shards: Sequence[Any]) -> list[Any]:
    """Counts that add up as their files would count together: numbers become text where others have text."""
    if len({type(shard) for shard in shards}) > 1:
        return list(shards)
    if isinstance(shards[0], GroupedCounts):
        return _with_one_type_of_groups(shards)
    if not isinstance(shards[0], Counts | MultilabelCounts | ThresholdCounts):
        return list(shards)
    model = next((shard for shard in shards if _is_text(shard.labels)), None)
    return [shard if model is None else _as_text_like(shard, model) for shard in shards]


def _is_text(labels: Array) -> bool:
    return len(labels) > 0 and kind_of(labels) == "text"


def _numbers_as_text(labels: Array) -> Array:
    return as_text(labels) if len(labels) and kind_of(labels) == "numbers" else labels


def _as_text_like(counts: Any, model: Any) -> Any:
    if _is_text(counts.labels):
        return counts
    if isinstance(counts, ThresholdCounts):
        return counts._relabelled(_numbers_as_text(counts.labels), _numbers_as_text(counts._positive)[0])
    changed = relabelled(counts, _numbers_as_text)
    if model._ignore is not None:
        # Counts of numbers do not keep the words that they were told to ignore.
        numbers = {label for label in model._ignore if integer_of(label) is not None}
        if numbers == set([] if changed._ignore is None else changed._ignore):
            changed._ignore = model._ignore
    return changed


def _with_one_type_of_groups(shards: Sequence[GroupedCounts[Any]]) -> list[Any]:
    if len({str(shard._by) for shard in shards}) > 1:
        return list(shards)
    keys = [shard._store.keys for shard in shards]
    has_text = [any(map(_is_text, column)) for column in zip(*keys, strict=True)]
    totals = [shard.total() for shard in shards]
    changed = []
    for shard, before, after in zip(shards, totals, with_one_label_type(totals), strict=True):
        is_changed = after is not before
        if (table := shard._table) is not None:
            wanted = [*has_text, is_changed, is_changed]
            labels = [
                _numbers_as_text(own) if text else own for own, text in zip(table.labels, wanted, strict=True)
            ]
            if any(new is not old for new, old in zip(labels, table.labels, strict=True)):
                shard = GroupedCounts._of(
                    table.rebuilt(labels, table.codes), shard._by, after._ignore, after._chosen
                )
        elif is_changed or any(has_text):
            columns, parts, empty = shard._parts()
            columns = [
                _numbers_as_text(own) if text else own for own, text in zip(columns, has_text, strict=True)
            ]
            *parts, empty = (_as_text_like(part, after) if is_changed else part for part in (*parts, empty))
            shard = GroupedCounts._of_parts(shard._by, columns, parts, empty)
        changed.append(shard)
    return changed


def relabel(counts: Any, convert: Callable[[Array], Any]) -> Any:
    if not isinstance(counts, GroupedCounts):
        return relabelled(counts, convert)
    keys, parts, empty = counts._parts()
    *parts, empty = (relabelled(part, convert) for part in (*parts, empty))
    return GroupedCounts._of_parts(counts._by, keys, parts, empty)


def relabelled(counts: Any, convert: Callable[[Array], Any]) -> Any:
    """A copy of Counts or MultilabelCounts under other labels. `convert` must keep distinct ones apart."""
    record, changed = counts._record(), counts.__copy__()
    labels, (places,) = unite([convert(record.labels)])
    if isinstance(counts, Counts) and (cells := record.table):
        true, pred = (
            places[locate(record.labels, own)][codes]
            for own, codes in zip(cells.labels, cells.codes, strict=True)
        )
        record = counts_of_pairs(labels, true, pred, cells.amounts, record.n_samples, record.weighted)
    else:
        if samples := record.by_sample:
            numbers, classes, rows = samples.labels
            samples = samples.rebuilt([numbers, convert(classes), rows], samples.codes)
        record = record._replace(
            labels=labels, counts=record.counts[:, np.argsort(places)], by_sample=samples
        )
    changed._parts = [record] if record.n_samples else []
    changed._chosen, changed._ignore = (
        None if own is None else convert(own) for own in (counts._chosen, counts._ignore)
    )
    return changed
