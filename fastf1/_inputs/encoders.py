"""Kernels count integer keys. An encoder turns stored values into keys, and counted keys into labels."""

from __future__ import annotations

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._kernels.blocks import UnreadableLabel, key_range
from .._kernels.text import Buffers, Vocabulary
from .._types import Array

_KERNEL_DTYPES = frozenset(np.dtype(code) for code in "?bBhHiIlLqQfd")
_NOT_A_TIME = -(2**63)


def is_packed(values: Array) -> bool:
    """Whether a kernel can read the values where they lie."""
    flags = values.flags
    return flags.c_contiguous and flags.aligned and values.dtype in _KERNEL_DTYPES


def _raise_at_first(invalid: Array) -> None:
    if invalid.any():
        raise UnreadableLabel(int(invalid.argmax()))


class Encoder:
    """Numbers and times, which are their own keys. `dtype` is that of their labels."""

    def __init__(self, dtype: np.dtype[Any]) -> None:
        self.dtype = dtype

    def matches(self, other: Encoder) -> bool:
        """Whether keys of the two are equal exactly where their labels are."""
        return type(other) is Encoder and (self.dtype == other.dtype or {self, other} == {INTEGERS, BOOLEANS})

    def for_thread(self) -> Encoder:
        """An encoder that one thread may add to."""
        return self

    def adopt(self, other: Encoder) -> Array | None:
        """The key here of each key of another thread's encoder, or None if they are the same."""
        return None

    def keys(self, values: Any) -> Array:
        """A slice of stored values in a form that the kernels read."""
        packed: Array = values
        if is_packed(packed):
            return packed
        if packed.dtype.kind == "f" and packed.itemsize > 8:
            with np.errstate(invalid="ignore"):
                integers = packed.astype(np.int64)
            _raise_at_first(integers != packed)
            return integers
        native = np.float32 if packed.dtype.char == "e" else packed.dtype.newbyteorder("=")
        packed = np.require(packed, native, ["C", "A"])
        return packed.view(np.int64) if packed.dtype.kind in "mM" else packed

    def check(self, keys: Array) -> None:
        """Raises UnreadableLabel at the first key that stands for no label."""
        if self.dtype.kind in "mM":
            _raise_at_first(keys == _NOT_A_TIME)
        elif keys.dtype.kind == "f":
            key_range(keys)

    def labels(self, keys: Array) -> Array:
        """The labels of int64 keys, in their order."""
        if self is INTEGERS:
            return keys
        self.check(keys)
        if self.dtype.kind == "u" and keys.min(initial=0) >= 0:
            return keys
        return keys.astype(self.dtype)

    def sorted_labels(self, keys: Array) -> tuple[Array, Array | None]:
        """The labels of sorted keys, sorted in turn; and the index of each one's key, if that has changed."""
        labels = self.labels(keys)
        if self is INTEGERS or np.all(labels[1:] > labels[:-1]):
            return labels, None
        order = labels.argsort(kind="stable")
        return labels[order], order

    def value(self, values: Any, index: int) -> Any:
        """A stored value, for an error message."""
        return values[index]


INTEGERS = Encoder(np.dtype(np.int64))
BOOLEANS = Encoder(np.dtype(bool))
_UNSIGNED = Encoder(np.dtype(np.uint64))


def encoder_of_numbers(dtype: np.dtype[Any]) -> Encoder:
    if dtype.kind in "if" or (dtype.kind == "u" and dtype.itemsize < 8):
        return INTEGERS
    return {"b": BOOLEANS, "u": _UNSIGNED}.get(dtype.kind) or Encoder(dtype.newbyteorder("="))


class Floats(Encoder):
    """Group keys that need not be integers, such as 0.5. Their bits are their keys."""

    def matches(self, other: Encoder) -> bool:
        return False  # 0.0 and -0.0 differ in their bits

    def keys(self, values: Any) -> Array:
        return np.require(values, np.float64, ["C", "A"]).view(np.int64)

    def check(self, keys: Array) -> None:
        _raise_at_first(~np.isfinite(keys.view(np.float64)))

    def labels(self, keys: Array) -> Array:
        self.check(keys)
        return keys.view(np.float64)


FLOATS = Floats(np.dtype(np.float64))


class Dictionary(Encoder):
    """Categorical columns, whose codes are counted as they lie. Only the counts are translated.

    `refused` maps the codes of entries that are no labels to their values; using one is an error.
    """

    def __init__(self, entries: Array, refused: dict[int, Any]) -> None:
        super().__init__(entries.dtype)
        self.entries = entries
        self.refused = refused

    @cached_property
    def _is_distinct(self) -> bool:
        """Arrow allows an entry to repeat, and then two codes stand for one label."""
        return len(set(self.entries.tolist())) == len(self.entries)

    def matches(self, other: Encoder) -> bool:
        return (
            isinstance(other, Dictionary)
            and self.dtype == other.dtype
            and self.refused.keys() == other.refused.keys()
            and np.array_equal(self.entries, other.entries)
            and other._is_distinct
        )

    def check(self, keys: Array) -> None:
        _raise_at_first((keys < 0) | (keys >= len(self.entries)))
        if self.refused:
            _raise_at_first(np.isin(keys, list(self.refused)))

    def labels(self, keys: Array) -> Array:
        self.check(keys)
        return self.entries[keys]

    def value(self, values: Any, index: int) -> Any:
        return self.refused.get(int(values[index]))


class ArrowText(NamedTuple):
    """Arrow strings: offsets into `text`, or views into `Buffers`."""

    entries: Array
    text: Array | Buffers

    @property
    def size(self) -> int:
        return len(self.entries) - (self.entries.ndim == 1)

    def between(self, start: int, stop: int) -> ArrowText:
        return ArrowText(self.entries[start : stop + (self.entries.ndim == 1)], self.text)


class Text(Encoder):
    """Strings, numbered as they come. `dtype` is their U or S dtype, or object if they vary in length."""

    def __init__(self, dtype: np.dtype[Any], binary: bool) -> None:
        super().__init__(dtype)
        self.binary = binary
        self.vocabulary = Vocabulary()

    def matches(self, other: Encoder) -> bool:
        return isinstance(other, Text) and (self.dtype, self.binary) == (other.dtype, other.binary)

    def for_thread(self) -> Encoder:
        return Text(self.dtype, self.binary)

    def adopt(self, other: Encoder) -> Array | None:
        assert isinstance(other, Text)
        return self.vocabulary.encode_vocabulary(other.vocabulary).astype(np.int64)

    def keys(self, values: Any) -> Array:
        if isinstance(values, ArrowText):
            if isinstance(values.text, Buffers):
                return self.vocabulary.encode_views(values.entries, values.text)
            return self.vocabulary.encode_offsets(values.entries, values.text)
        if values.dtype.kind == "O":
            return self.vocabulary.encode_objects(np.require(values, requirements="A"), self.binary)
        if values.dtype.kind == "T":
            return self.vocabulary.encode_string_dtype(values)
        return self.vocabulary.encode_fixed(values)

    def labels(self, keys: Array) -> Array:
        if self.dtype.kind == "O":
            return self.vocabulary.decode(keys, self.binary)
        words = self.vocabulary.decode(keys, True).tolist()  # join takes twice as long over an array
        return np.frombuffer(b"".join(words), self.dtype).astype(object)

    def sorted_labels(self, keys: Array) -> tuple[Array, Array | None]:
        if self.dtype.kind != "O" or len(keys) < 1000:  # NumPy's own strings are not UTF-8
            return super().sorted_labels(keys)
        order = self.vocabulary.order(keys)
        return self.labels(keys[order]), order

    def value(self, values: Any, index: int) -> Any:
        if isinstance(values, ArrowText):
            raise ValueError("The Arrow array is malformed: a string lies outside its buffer.")
        return values[index] if values.dtype.kind == "O" else None


class Chunk(NamedTuple):
    """Stored values, and the encoder that reads them."""

    values: Any  # an array, or ArrowText
    encoder: Encoder
