"""Counts the entities of sentences by type, a slice of whole sentences at a time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from .._inputs.column import Column, aligned_slices, explain_unreadable
from .._inputs.encoders import INTEGERS
from .._inputs.labels import NO_LABELS, objects
from .._inputs.sentences import Sentences, as_sentence_weights, check_same_lengths
from .._inputs.tags import TagCodes, rules_of
from .._kernels import spans
from .._kernels.blocks import UnreadableLabel
from .._types import Array, Data
from .accumulators import TableAccumulator
from .encoding import factorise
from .pairs import check_sums
from .records import ClassCounts, ContingencyTable, make_table, no_counts
from .threads import check_stop, in_threads, share_rows

# The tags in one call of the kernel, whose codes stay in the cache; and the least that are worth a thread.
SLICE_TAGS = 1 << 16
THREAD_TAGS = 1 << 18
SIDES = objects(["y_true", "y_pred"])
_LOW_HALF = 0xFFFFFFFF


def count_spans(
    true: Sentences, pred: Sentences, code_of: TagCodes, sample_weight: Data = None, by_sample: bool = False
) -> ClassCounts:
    """The counts by type. Their table holds the illegal transitions: the side, and the two tags."""
    check_same_lengths(true, pred)
    weights = as_sentence_weights(sample_weight, true.n_sentences)

    def count(parts: Iterable[tuple[int, int]]) -> _Accumulator:
        accumulator = _Accumulator(weights, by_sample)
        for first, last in (each for part in parts for each in _slices(true.bounds, *part)):
            check_stop()
            accumulator.add(
                first, *_match(true, pred, first, last, code_of, by_sample or weights is not None)
            )
        return accumulator

    least = true.n_sentences + 1  # Python's lists are read with the GIL held
    if isinstance(true.tags, Column) and isinstance(pred.tags, Column):
        least = max(THREAD_TAGS * true.n_sentences // max(true.n_tags * pred.tags.cost, 1), 1)
    total, *others = in_threads(count, share_rows(0, true.n_sentences, least, weights is not None))
    for other in others:
        total.absorb(other)
    return total.record(code_of, true.n_sentences)


def _slices(bounds: Array, first: int, last: int) -> Iterator[tuple[int, int]]:
    while first < last:
        ahead = bounds[first : min(last, first + SLICE_TAGS) + 1]
        limit = ahead.dtype.type(min(int(ahead[0]) + SLICE_TAGS, int(ahead[-1])))
        end = first + max(int(ahead.searchsorted(limit, "right")) - 1, 1)
        yield first, end
        first = end


def _match(
    true: Sentences, pred: Sentences, first: int, last: int, code_of: TagCodes, by_sentence: bool
) -> tuple[Array, Array, Array]:
    start = int(true.bounds[first])
    true_codes, pred_codes = _codes(true, first, last, code_of), _codes(pred, first, last, code_of)
    bounds = np.subtract(true.bounds[first : last + 1], start, dtype=np.int64)
    try:
        return spans.match(
            true_codes, pred_codes, bounds, rules_of(code_of.scheme), code_of.n_types, by_sentence
        )
    except UnreadableLabel as unreadable:
        (index,) = unreadable.args
    raise (true if true_codes[index] == spans.INVALID else pred).bad_tag(start + index, code_of)


def _codes(side: Sentences, first: int, last: int, code_of: TagCodes) -> Array:
    start, stop = int(side.bounds[first]), int(side.bounds[last])
    if isinstance(side.tags, list):
        return spans.codes_of_lists(side.tags[first:last], stop - start, code_of)
    try:
        parts = [
            _column_codes(side.tags, *rows, code_of) for rows in aligned_slices([side.tags], start, stop)
        ]
    except UnreadableLabel:
        explain_unreadable([side.tags])
    return parts[0] if len(parts) == 1 else np.concatenate([np.empty(0, np.int32), *parts])


def _column_codes(column: Column, start: int, stop: int, code_of: TagCodes) -> Array:
    encoder = column.encoder_at(start).for_thread()
    keys = encoder.keys(column.values(start, stop))
    if encoder is INTEGERS and code_of.table_of_ids:
        return spans.codes_of_ids(keys, *code_of.table_of_ids)
    encoder.check(keys)
    labels, places = factorise(keys, encoder)
    return spans.codes_of_ids(places, code_of.table_of(labels.tolist()), 0)


def _added(first: Array, second: Array) -> Array:
    """The sum of two arrays by type, one of which may know more types. The longer one is reused."""
    shorter, longer = sorted([first, second], key=len)
    longer[: len(shorter)] += shorter
    return longer


class _Accumulator:
    """One thread's results of the kernel. Counts lie flat: the tp, fp and fn of one type after another."""

    def __init__(self, weights: Array | None, by_sample: bool) -> None:
        self.weights, self.by_sample = weights, by_sample
        self.counts, self.amounts = np.zeros(0, np.int64), np.zeros(0)
        self.illegal = TableAccumulator(1, False)
        self.entities = [NO_LABELS]

    def add(self, first_sentence: int, counts: Array, illegal: Array, entities: Array) -> None:
        self.counts = _added(self.counts, counts)
        if len(illegal):
            self.illegal.add([illegal], None)
        if len(entities):
            entities = entities + (first_sentence << 32)
        if self.weights is not None:
            amounts = np.bincount(entities & _LOW_HALF, self.weights[entities >> 32], len(counts))
            self.amounts = _added(self.amounts, amounts.astype(np.float64, copy=False))
        if self.by_sample:
            self.entities.append(entities)

    def absorb(self, other: _Accumulator) -> None:
        self.counts, self.amounts = _added(self.counts, other.counts), _added(self.amounts, other.amounts)
        self.illegal.absorb(other.illegal, [None])
        self.entities += other.entities

    def record(self, code_of: TagCodes, n_sentences: int) -> ClassCounts:
        names, counts = code_of.types(), self.counts.reshape(-1, 3)
        order = np.array(sorted(np.flatnonzero(counts.any(axis=1)).tolist(), key=names.__getitem__), np.intp)
        labels = objects([names[number] for number in order.tolist()])
        if self.weights is not None:
            counts = self.amounts.reshape(-1, 3)
            check_sums(counts, self.weights)
        by_sample = self._by_sample(labels, order) if self.by_sample else None
        weighted = self.weights is not None
        return ClassCounts(
            labels, counts[order].T.copy(), self._illegal(code_of), n_sentences, weighted, by_sample
        )

    def _illegal(self, code_of: TagCodes) -> ContingencyTable | None:
        (packed,) = self.illegal.table.keys()
        if len(packed) == 0:
            return no_counts(3).table
        tags = [
            objects(code_of.tags_of(codes.tolist())) for codes in (packed >> 32, (packed & _LOW_HALF) >> 1)
        ]
        each = np.arange(len(packed))
        return make_table([SIDES, *tags], [packed & 1, each, each], self.illegal.table.rows().copy(), None)

    def _by_sample(self, labels: Array, order: Array) -> ContingencyTable:
        entities, slots = np.concatenate(self.entities), np.zeros((len(self.counts) // 3, 3), np.int64)
        slots[order] = 4 * np.arange(len(order))[:, None] + np.arange(3)
        cells, rows = np.unique(entities & ~_LOW_HALF | slots.take(entities & _LOW_HALF), return_counts=True)
        sentences = cells >> 32
        is_first = np.diff(sentences, prepend=-1) != 0
        codes = [np.cumsum(is_first) - 1, (cells & _LOW_HALF) >> 2, cells & 3]
        return ContingencyTable([sentences[is_first], labels, np.arange(3)], codes, rows, None)
