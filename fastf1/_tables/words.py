"""Counts files with very many text labels or keys, which are numbered once for all batches.

Otherwise each batch would make, sort and merge nearly all the labels as Python strings.
"""

from __future__ import annotations

import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._engine.pairs import count_pairs
from .._engine.records import ClassCounts, ContingencyTable, DeferredTable, make_table, merge_counts
from .._errors import LabelError
from .._inputs.containers import as_column
from .._inputs.labels import objects, split_missing, with_missing
from .._kernels.text import Vocabulary
from .._types import Array

SAMPLE_ROWS = 1 << 14
# Counts of so many classes are larger than a batch's codes, so the codes are buffered.
MAX_BUFFERED_ROWS = 1 << 23


class Coded(NamedTuple):
    """Rows whose labels are codes of `Words`: those that are counted, and buffered pairs of rows of codes."""

    pairs: bool
    buffered: Sequence[Array]
    counted: Sequence[ClassCounts] = ()

    def plus(self, other: Coded) -> Coded:
        both = Coded(self.pairs, [*self.buffered, *other.buffered], [*self.counted, *other.counted])
        is_full = sum(codes.shape[1] for codes in both.buffered) > MAX_BUFFERED_ROWS
        return Coded(self.pairs, [], [both.record()]) if is_full else both

    def record(self) -> ClassCounts:
        if not self.buffered:
            return merge_counts(self.counted)
        true, pred = (as_column(codes, "The labels") for codes in np.concatenate(self.buffered, axis=1))
        return merge_counts([*self.counted, count_pairs(true, pred, None, self.pairs, None)])


class Words:
    def __init__(self) -> None:
        self._vocabulary, self._lock = Vocabulary(), threading.Lock()

    def encode(self, true: Any, pred: Any) -> Array | None:
        """The codes of two PyArrow columns without nulls, if they are strings and a sample has many."""
        import pyarrow as pa

        from .arrow import bytes_of, to_numpy, whole

        if len(true) < SAMPLE_ROWS or {true.type, pred.type} - {pa.string(), pa.large_string()}:
            return None
        true, pred = whole(true), whole(pred)
        if Vocabulary().encode_offsets(*bytes_of(true[:SAMPLE_ROWS])).max() < SAMPLE_ROWS // 8:
            return None
        import pyarrow.compute as pc

        # A look-up misses the cache and holds the lock, so a right prediction is spared it.
        is_wrong = pc.not_equal(true, pred)
        sides = true, pred.filter(is_wrong)
        with self._lock:
            true_codes, wrong_codes = (self._vocabulary.encode_offsets(*bytes_of(side)) for side in sides)
        codes = np.stack([true_codes, true_codes])
        codes[1, np.flatnonzero(to_numpy(is_wrong))] = wrong_codes
        return codes

    def spelled(self, coded: Coded) -> ClassCounts:
        """The counts of the labels themselves."""
        record = coded.record()
        order = self._vocabulary.order(record.labels)
        labels = objects(self._vocabulary.decode(record.labels[order], False))

        def table() -> ContingencyTable:
            cells = record.table
            assert cells
            ranked = make_table([np.argsort(order)] * 2, cells.codes, cells.rows, None)
            return ranked._replace(labels=[labels, labels])

        deferred = record.table and DeferredTable([table], record.table.size)
        return ClassCounts(labels, record.counts[:, order], deferred, record.n_samples, False)


def encode_text(columns: Sequence[Any]) -> tuple[Array, list[Array]]:
    """The sorted labels of PyArrow arrays of strings, and each one's codes. No object is hashed or sorted."""
    from .arrow import bytes_of

    vocabulary = Vocabulary()
    codes = [vocabulary.encode_offsets(*bytes_of(column)) for column in columns]
    order = vocabulary.order(np.arange(len(vocabulary)))
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order))
    return objects(vocabulary.decode(order, False)), [ranks.take(column) for column in codes]


class KeyWords:
    """Numbers the keys of one column of groups, if they are text."""

    def __init__(self, name: str) -> None:
        self._name, self._vocabulary, self._lock = name, Vocabulary(), threading.Lock()
        self._is_text: bool | None = None

    def encode(self, keys: Any) -> Any:
        """The codes of a PyArrow column, with its nulls, or the column itself."""
        import pyarrow as pa

        from .arrow import bytes_of, decoded, from_numpy, is_text, to_numpy, value_type, whole

        if keys.null_count == len(keys):
            return keys
        has_text = is_text(value_type(keys))
        with self._lock:
            if self._is_text not in (None, has_text):
                raise LabelError(f"{self._name} holds text in only some of the files. Write it alike in all.")
            self._is_text = has_text
        if not has_text:
            return keys
        keys = whole(keys)
        if not pa.types.is_dictionary(keys.type) or keys.null_count or keys.dictionary.null_count:
            keys = decoded(keys)
        is_dictionary = pa.types.is_dictionary(keys.type)
        words = bytes_of(decoded(keys.dictionary) if is_dictionary else keys)
        with self._lock:
            codes = self._vocabulary.encode_offsets(*words)
        if keys.null_count:
            return from_numpy(codes, to_numpy(keys.is_valid()))
        return codes[to_numpy(keys.indices)] if is_dictionary else codes

    def spelled(self, codes: Array) -> tuple[Array, Array] | None:
        """The sorted keys of distinct codes, and each code's place among them. None if they are no text."""
        if not self._is_text:
            return None
        codes, is_none = split_missing(codes)
        order, ranks = self._vocabulary.order(codes), np.arange(len(is_none), dtype=np.uint32)
        ranks[order] = ranks[: len(order)].copy()
        return with_missing(objects(self._vocabulary.decode(codes[order], False)), is_none), ranks
