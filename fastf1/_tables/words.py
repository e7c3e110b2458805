"""Numbers the text of files, once for all batches, which are then counted as integers.

Otherwise each batch would make, sort and merge its labels as Python strings, and may have nearly all of them.
"""

from __future__ import annotations

import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._errors import LabelError
from .._inputs.labels import split_missing, with_missing
from .._kernels.text import Vocabulary
from .._types import Array

# With few words among its first rows, a batch is numbered apart, and takes the lock only for its words.
SAMPLE_ROWS, MAX_FEW_WORDS = 1 << 14, 1 << 11


class Numbering:
    """One set of codes for columns that hold the same words: a column of keys, or the sides' labels."""

    def __init__(self, name: str) -> None:
        self._name, self._vocabulary, self._lock = name, Vocabulary(), threading.Lock()
        self.is_text: bool | None = None

    def encode(self, columns: Sequence[Any]) -> Sequence[Any]:
        """PyArrow columns as their codes, nulls kept, if all are text. Any thread may call this."""
        import pyarrow as pa

        from .arrow import is_text, value_type

        if columns[0].null_count == len(columns[0]):
            return columns
        are_text = all(is_text(value_type(column)) for column in columns)
        with self._lock:
            if self.is_text not in (None, are_text):
                raise LabelError(f"{self._name} holds text in only some of the files. Write it alike in all.")
            self.is_text = are_text
        if not are_text:
            return columns
        if any(pa.types.is_dictionary(column.type) for column in columns):
            return [pa.chunked_array(self._encode_chunks(column)) for column in columns]
        return self._encode_strings(columns)

    def _encode_chunks(self, column: Any) -> list[Any]:
        """Only a dictionary's entries are numbered, so its rows are still counted as they lie."""
        import pyarrow as pa

        if not pa.types.is_dictionary(column.type):
            return self._encode_strings([column])
        return [
            pa.DictionaryArray.from_arrays(
                chunk.indices, *self._encode_strings([chunk.dictionary]), safe=False
            )
            for chunk in getattr(column, "chunks", [column])
        ]

    def _encode_strings(self, columns: Sequence[Any]) -> list[Any]:
        from .arrow import bytes_of, decoded, from_numpy, to_numpy, unchunked

        columns, few = [unchunked(decoded(column)) for column in columns], Vocabulary()
        few.encode_offsets(*bytes_of(columns[0][:SAMPLE_ROWS]))
        if len(few) > MAX_FEW_WORDS:
            codes = self._codes_of_many(*columns)
        else:
            places = [few.encode_offsets(*bytes_of(column)) for column in columns]
            with self._lock:
                known = self._vocabulary.encode_vocabulary(few)
            codes = [known.take(side) for side in places]
        return [
            from_numpy(side, to_numpy(column.is_valid()) if column.null_count else None)
            for side, column in zip(codes, columns, strict=True)
        ]

    def _codes_of_many(self, true: Any, *preds: Any) -> list[Array]:
        """A look-up misses the cache and holds the lock, so a right prediction is spared it."""
        import pyarrow.compute as pc

        from .arrow import bytes_of, to_numpy

        are_wrong = [pc.not_equal(true, pred) for pred in preds]
        sought = [true, *map(pc.filter, preds, are_wrong)]
        with self._lock:
            true_codes, *wrong_codes = (self._vocabulary.encode_offsets(*bytes_of(side)) for side in sought)
        codes = [true_codes]
        for is_wrong, wrong in zip(are_wrong, wrong_codes, strict=True):
            codes.append(true_codes.copy())
            codes[-1][np.flatnonzero(to_numpy(is_wrong))] = wrong
        return codes

    def spelling(self) -> Spelling:
        """Once all the batches are numbered."""
        return Spelling.of(self._vocabulary)


class Spelling(NamedTuple):
    """Words in order, and each code's place among them.

    They are sorted even for a score that shows none, as the order of a sum decides its last digit.
    """

    words: Array
    ranks: Array

    @classmethod
    def of(cls, vocabulary: Vocabulary) -> Spelling:
        order = vocabulary.order(np.arange(len(vocabulary)))
        ranks = np.empty(len(order), np.uint32)
        ranks[order] = np.arange(len(order), dtype=np.uint32)
        return cls(vocabulary.decode(order, False), ranks)

    def spelled(self, codes: Array) -> tuple[Array, Array]:
        """The words of distinct codes, in order, and each code's place among those. None stays last."""
        codes, is_none = split_missing(codes)
        words, places = self.words, self.ranks.take(codes)
        if len(codes) < len(words):
            is_used = np.zeros(len(words), bool)
            is_used[places] = True
            words, places = words[is_used], (is_used.cumsum(dtype=np.uint32) - 1).take(places)
        return with_missing(words, is_none), np.append(places, np.flatnonzero(is_none).astype(np.uint32))


def encode_text(columns: Sequence[Any]) -> tuple[Array, list[Array]]:
    """The sorted labels of PyArrow arrays of strings, and each one's codes. No object is hashed or sorted."""
    from .arrow import bytes_of

    vocabulary = Vocabulary()
    codes = [vocabulary.encode_offsets(*bytes_of(column)) for column in columns]
    words, ranks = Spelling.of(vocabulary)
    return words, [ranks.view(np.int32).take(column) for column in codes]
