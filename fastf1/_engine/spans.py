"""Counts the entities of sentences by type, on as many threads as pay."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from .._inputs.column import PACKED_ROWS, Column, aligned_slices, explain_unreadable
from .._inputs.encoders import INTEGERS, Text
from .._inputs.labels import NO_LABELS, objects
from .._inputs.predictions import Predictions
from .._inputs.sentences import Sentences, as_sentence_weights, check_same_lengths
from .._inputs.tags import TagCodes, rules_of
from .._kernels.blocks import UnreadableLabel
from .._kernels.sentences import TagNumbers
from .._kernels.spans import CodeTable, Matcher
from .._types import Array, Data
from .accumulators import TableAccumulator
from .encoding import factorise
from .pairs import check_sums
from .records import ClassCounts, ContingencyTable, make_table, no_counts
from .threads import check_stop, in_threads, share_rows

# The tags that are taken from Python's lists at a time, and the fewest that are worth a thread.
LISTED_TAGS = 1 << 14
THREAD_TAGS = 1 << 18
SIDES = objects(["y_true", "y_pred"])
_LOW_HALF = 0xFFFFFFFF


def count_spans(
    true: Sentences,
    pred: Sentences,
    code_of: TagCodes,
    sample_weight: Data = None,
    by_sample: bool = False,
    groups: Array | None = None,
) -> ClassCounts:
    """The counts by type. Their table holds the illegal transitions: the side, and the two tags.

    With `by_sample`, `groups` may number the group of each sentence. The table then starts with the group.
    """
    check_same_lengths(true, pred)
    weights = as_sentence_weights(sample_weight, true.n_sentences)

    if isinstance(pred.tags, Predictions):
        pred.tags.is_ignored = partial(true.is_ignored, code_of)
    bounds = np.require(true.bounds, np.int64, ["C", "A"])
    columns = [side.tags for side in (true, pred) if isinstance(side.tags, Column)]

    def count(parts: Iterable[tuple[int, int]]) -> _Accumulator:
        found = _Accumulator(weights, by_sample, groups)
        matcher = Matcher(bounds, rules_of(code_of.scheme), by_sample or weights is not None, found.add)
        true_keys, pred_keys = _reader(true, code_of), _reader(pred, code_of)
        max_tags = PACKED_ROWS if len(columns) == 2 else LISTED_TAGS
        for first, last in parts:
            for start, stop in aligned_slices(columns, int(bounds[first]), int(bounds[last]), max_tags):
                check_stop()
                keys = *true_keys(start, stop), *pred_keys(start, stop)
                try:
                    illegal = matcher.add(start, *keys)
                except UnreadableLabel as unreadable:
                    row, side = unreadable.args
                    raise (true, pred)[side].bad_tag(row, code_of) from None
                if illegal:
                    found.illegal.table.add(illegal[:1], illegal[1], None)
        found.counts = matcher.counts
        return found

    min_sentences = true.n_sentences + 1  # Python's lists are read with the GIL held
    if len(columns) == 2:
        min_sentences = max(THREAD_TAGS * true.n_sentences // max(true.n_tags * columns[1].cost, 1), 1)
    total, *others = in_threads(count, share_rows(0, true.n_sentences, min_sentences, weights is not None))
    for other in others:
        total.merge(other)
    return total.record(code_of, true.n_sentences)


def _reader(side: Sentences, code_of: TagCodes) -> Callable[[int, int], tuple[Array, CodeTable]]:
    """One thread's way to the keys of some rows, and to the codes of those keys."""
    tags, numbers, codes = side.tags, TagNumbers(), code_of.codes_of([])
    table = CodeTable(codes, 0)

    def read(start: int, stop: int) -> tuple[Array, CodeTable]:
        nonlocal codes, table
        if isinstance(tags, list):
            first, last = side.bounds.searchsorted([start, stop], "right").tolist()
            keys = numbers.keys_of(tags[first - 1 : last], start - side.bounds[first - 1], stop - start)
            if new := numbers.tags[len(codes) :]:
                codes = np.append(codes, code_of.codes_of(new))
                table = CodeTable(codes, 0)
            return keys, table
        encoder = tags.encoder_at(start).for_thread()
        try:
            keys = encoder.keys(tags.values(start, stop))
            if encoder is INTEGERS and code_of.table_of_ids:
                return keys, code_of.table_of_ids
            if isinstance(encoder, Text):  # whose keys are already numbered from 0
                labels = encoder.labels(np.arange(len(encoder.vocabulary)))
            else:
                encoder.check(keys)
                labels, keys = factorise(keys, encoder)
        except UnreadableLabel:
            explain_unreadable([tags])
        return keys, CodeTable(code_of.codes_of(labels.tolist()), 0)

    return read


def _added(first: Array, second: Array) -> Array:
    """The sum of two arrays by type, one of which may know more types. The longer one is reused."""
    shorter, longer = sorted([first, second], key=len)
    longer[: len(shorter)] += shorter
    return longer


class _Accumulator:
    """One thread's results of the kernel. Counts lie flat: the tp, fp and fn of one type after another."""

    def __init__(self, weights: Array | None, by_sample: bool, groups: Array | None) -> None:
        self.weights, self.by_sample, self.groups = weights, by_sample, groups
        self.counts, self.weight_sums = np.zeros(0, np.int64), np.zeros(0)
        self.illegal = TableAccumulator(1 if groups is None else 2, False)
        self.entities = [NO_LABELS]

    def add(self, illegal: Array, entities: Array, illegal_sentences: Array) -> None:
        self.illegal.add(
            [illegal] if self.groups is None else [illegal, self.groups[illegal_sentences]], None
        )
        if self.weights is not None and len(entities):
            self.weight_sums = _added(
                self.weight_sums, np.bincount(entities & _LOW_HALF, self.weights[entities >> 32])
            )
        if self.by_sample:
            self.entities.append(entities.copy())

    def merge(self, other: _Accumulator) -> None:
        self.counts = _added(self.counts, other.counts)
        self.weight_sums = _added(self.weight_sums, other.weight_sums)
        self.illegal.merge(other.illegal, [None, None])
        self.entities += other.entities

    def record(self, code_of: TagCodes, n_sentences: int) -> ClassCounts:
        names, counts = code_of.types(), self.counts.reshape(-1, 3)
        order = np.array(sorted(np.flatnonzero(counts.any(axis=1)).tolist(), key=names.__getitem__), np.intp)
        labels = objects([names[number] for number in order.tolist()])
        if self.weights is not None:
            counts = _added(self.weight_sums, np.zeros(counts.size)).reshape(-1, 3)
            check_sums(counts, self.weights)
        by_sample = self._by_sample(labels, order) if self.by_sample else None
        weighted = self.weights is not None
        return ClassCounts(
            labels, counts[order].T.copy(), self._illegal(code_of), n_sentences, weighted, by_sample
        )

    def _illegal(self, code_of: TagCodes) -> ContingencyTable | None:
        packed, *groups = self.illegal.table.keys()
        if len(packed) == 0:
            return no_counts(3 + len(groups)).table
        tags = [
            objects(code_of.tags_of(codes.tolist())) for codes in (packed >> 32, (packed & _LOW_HALF) >> 1)
        ]
        each = np.arange(len(packed))
        labels = [*(np.arange(column.max() + 1) for column in groups), SIDES, *tags]
        return make_table(labels, [*groups, packed & 1, each, each], self.illegal.table.rows().copy(), None)

    def _by_sample(self, labels: Array, order: Array) -> ContingencyTable:
        entities, slots = np.concatenate(self.entities), np.zeros((len(self.counts) // 3, 3), np.int64)
        slots[order] = 4 * np.arange(len(order))[:, None] + np.arange(3)
        cells, rows = np.unique(entities & ~_LOW_HALF | slots.take(entities & _LOW_HALF), return_counts=True)
        sentences = cells >> 32
        is_first = np.diff(sentences, prepend=-1) != 0
        codes = [np.cumsum(is_first) - 1, (cells & _LOW_HALF) >> 2, cells & 3]
        return ContingencyTable([sentences[is_first], labels, np.arange(3)], codes, rows, None)
