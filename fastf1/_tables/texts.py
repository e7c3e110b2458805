"""Searches many short strings at once, so that Python looks only at the few that need it."""

from functools import cached_property

import numpy as np

from .._types import Array

END = "\0"
DIGITS = b"0123456789"
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class Texts:
    """Strings as one run of UTF-8, with END after each. A search gives one bool a string."""

    def __init__(self, joined: str) -> None:
        self.joined, self._encoded = joined, joined.encode(errors="surrogatepass")
        self.data = np.frombuffer(self._encoded, np.uint8)
        self.ends = np.flatnonzero(self.data == 0)

    @classmethod
    def of(cls, strings: Array) -> "Texts":
        items = [*strings.tolist(), ""]
        texts = cls(END.join(items))
        if len(texts.ends) == len(strings):
            return texts
        return cls(END.join(item.replace(END, "\1") for item in items))

    @cached_property
    def offsets(self) -> Array:
        return np.append(0, self.ends + 1)

    @cached_property
    def lengths(self) -> Array:
        """In bytes."""
        return np.diff(self.offsets) - 1

    @cached_property
    def _first(self) -> Array:
        return self.data[self.offsets[:-1]]

    def starting_with(self, characters: bytes) -> Array:
        return _is_among(self._first, characters)

    def ending_with(self, characters: bytes) -> Array:
        return _is_among(self.data[self.ends - 1], characters)

    def containing(self, characters: bytes) -> Array:
        if not any(character in self._encoded for character in characters):
            return np.zeros(len(self.ends), bool)
        return self._lengths_without(characters) < self.lengths

    def made_of(self, characters: bytes) -> Array:
        may_be = self.starting_with(characters)
        return may_be & (self._lengths_without(characters) == 0) if may_be.any() else may_be

    def may_repeat(self, chosen: Array) -> Array:
        """The chosen strings that may equal one of the rest, and those. A hash of the ends rules out most."""
        words = np.ndarray(
            len(self.data) + 1, "<u8", bytes(8) + self._encoded, strides=(1,)
        )  # ending at each byte
        spare_bits = (8 * (8 - np.minimum(self.lengths, 8))).astype(np.uint64)
        head = words[np.minimum(self.offsets[:-1] + 8, self.ends)] >> spare_bits
        mixed = (head * _MULTIPLIER + (words[self.ends] >> spare_bits)) * _MULTIPLIER
        bits = len(mixed).bit_length() + 4
        slots = (mixed >> np.uint64(64 - bits)).view(np.int64)
        is_taken = np.zeros((2, 1 << bits), bool)
        is_taken[0, slots[chosen]] = True
        found = ~chosen & is_taken[0, slots]
        is_taken[1, slots[found]] = True
        found[chosen] = is_taken[1, slots[chosen]]
        return found

    def _lengths_without(self, characters: bytes) -> Array:
        rest = np.frombuffer(self._encoded.translate(None, characters), np.uint8)
        return np.diff(np.flatnonzero(rest == 0), prepend=-1) - 1


def _is_among(values: Array, characters: bytes) -> Array:
    table = np.zeros(256, bool)
    table[list(characters)] = True
    return table.take(values)
