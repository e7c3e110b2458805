"""Arrow data, from any library that speaks the PyCapsule interface, as chunks of a column."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._errors import LabelError
from .._kernels import arrow
from .._kernels.blocks import UnreadableLabel
from .._kernels.text import Buffers
from .._types import Array
from .arrays import dictionary_of
from .column import Column
from .encoders import BOOLEANS, ArrowText, Chunk, Dictionary, Encoder, Text, encoder_of_numbers
from .labels import bad_label

_NUMBERS = dict(zip("cCsSiIlLefg", "i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8".split(), strict=True))  # noqa: SIM905
_TIME_UNITS = {"s": "s", "m": "ms", "u": "us", "n": "ns"}
_TEXT_OFFSETS = {"u": "i4", "z": "i4", "U": "i8", "Z": "i8"}
_LIST_OFFSETS = {"+l": "i4", "+L": "i8"}


class ArrowSlice(NamedTuple):
    """Elements start to stop of an array's buffers."""

    array: arrow.Array
    start: int
    stop: int

    def part(self, child: arrow.Array, start: int, stop: int) -> "ArrowSlice":
        if not 0 <= start <= stop <= child.length:
            raise ValueError("The Arrow array is malformed: it points outside its child.")
        return ArrowSlice(child, child.offset + start, child.offset + stop)

    def field(self, index: int) -> "ArrowSlice":
        """One column of a record batch."""
        return self.part(self.array.children[index], self.start, self.stop)

    def numbers(self, dtype: str, extra: int = 0) -> Array:
        return self.array.buffer(1, dtype, self.stop + extra)[self.start :]

    def bits(self, buffer: int) -> Array:
        packed = self.array.buffer(buffer, np.uint8, (self.stop + 7) // 8)[self.start // 8 :]
        bits = np.unpackbits(packed, bitorder="little")
        return bits[self.start % 8 :][: self.stop - self.start].view(bool)

    def nulls(self) -> Array | None:
        if self.array.format == "n":
            return np.ones(self.stop - self.start, bool)
        return ~self.bits(0) if self.array.may_have_nulls else None


class ArrowSlices(list[ArrowSlice]):
    """Arrow data that is already imported."""


def is_arrow(data: Any) -> bool:
    return (
        hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__") or type(data) is ArrowSlices
    )


def _whole(array: arrow.Array) -> ArrowSlice:
    return ArrowSlice(array, array.offset, array.offset + array.length)


def slices_of(data: Any) -> Iterator[ArrowSlice]:
    if isinstance(data, ArrowSlices):
        yield from data
    elif hasattr(data, "__arrow_c_array__"):
        yield _whole(arrow.import_array(*data.__arrow_c_array__()))
    else:
        yield from map(_whole, arrow.import_stream(data.__arrow_c_stream__()))


def _complete(data: Any, name: str) -> Iterator[ArrowSlice]:
    """The slices that hold anything, after a check for nulls."""
    row = 0
    for sliced in slices_of(data):
        nulls = sliced.nulls()
        if nulls is not None and nulls.any():
            raise bad_label(name, row + int(nulls.argmax()), None)
        row += sliced.stop - sliced.start
        if sliced.stop > sliced.start:
            yield sliced


def _plain_chunk(sliced: ArrowSlice, name: str) -> Chunk:
    array, form = sliced.array, sliced.array.format
    if form in _NUMBERS:
        values = sliced.numbers(_NUMBERS[form])
        return Chunk(values, encoder_of_numbers(values.dtype))
    if form == "b":
        return Chunk(sliced.bits(1), BOOLEANS)
    if form in _TEXT_OFFSETS:
        offsets = np.require(sliced.numbers(_TEXT_OFFSETS[form], extra=1), requirements="A")
        text = ArrowText(offsets, array.buffer(2, np.uint8, int(offsets[-1])))
        return Chunk(text, Text(np.dtype(object), binary=form in "zZ"))
    if form in ("vu", "vz"):
        sizes = array.buffer(array.n_buffers - 1, np.int64, array.n_buffers - 3).tolist()
        buffers = Buffers(array.buffer(2 + i, np.uint8, size) for i, size in enumerate(sizes))
        views = np.require(array.buffer(1, np.int32, 4 * sliced.stop), requirements="A").reshape(-1, 4)
        return Chunk(ArrowText(views[sliced.start :], buffers), Text(np.dtype(object), binary=form == "vz"))
    if form == "tdD":
        return Chunk(sliced.numbers("i4"), Encoder(np.dtype("M8[D]")))
    if form[:2] in ("td", "ts", "tD"):
        unit = f"{'m' if form[1] == 'D' else 'M'}8[{_TIME_UNITS[form[2]]}]"
        return Chunk(sliced.numbers("i8"), Encoder(np.dtype(unit)))
    hint = "Cast it to integers or strings."
    if is_list(sliced):
        hint = "Pass lists of labels to MultilabelCounts.update_sets, or stack rows of 0 and 1 into a matrix."
    raise LabelError(f"{name} has the Arrow type {form!r}, which holds no single labels. {hint}")


def _memory_of(array: arrow.Array) -> tuple[Any, ...]:
    """Equal for two live arrays only if they are the same data."""
    return array.format, array.offset, array.length, array.addresses


def column_of_arrow(data: Any, name: str) -> Column:
    chunks: list[Chunk] = []
    dictionaries: dict[tuple[Any, ...], Encoder] = {}

    def shared(encoder: Encoder) -> Encoder:
        """Chunks that share an encoder are counted together."""
        return chunks[-1].encoder if chunks and encoder.matches(chunks[-1].encoder) else encoder

    for sliced in _complete(data, name):
        values, encoder = _plain_chunk(sliced, name)
        if (entries := sliced.array.dictionary) is None:
            chunks.append(Chunk(values, shared(encoder)))
            continue
        if _memory_of(entries) not in dictionaries:
            dictionaries[_memory_of(entries)] = shared(_dictionary(_whole(entries), name))
        chunks.append(Chunk(values, dictionaries[_memory_of(entries)]))
    return Column(name, chunks)


def _dictionary(entries: ArrowSlice, name: str) -> Dictionary:
    try:
        return dictionary_of(_plain_chunk(entries, name), entries.nulls())
    except UnreadableLabel:
        raise ValueError(f"{name} is a malformed Arrow array: its dictionary cannot be read.") from None


def numbers_of_arrow(slices: ArrowSlices, name: str) -> Array:
    """Weights or scores as one array, with NaN for nulls."""
    arrays = []
    for sliced in slices:
        form = sliced.array.format
        if sliced.array.dictionary is not None or form not in (*_NUMBERS, "b"):
            kind = "decimals" if form.startswith("d:") else f"the Arrow type {form!r}"
            raise ValueError(f"{name} must hold integers or floats, not {kind}. Cast it to float64.")
        values, nulls = sliced.bits(1) if form == "b" else sliced.numbers(_NUMBERS[form]), sliced.nulls()
        arrays.append(values if nulls is None or not nulls.any() else np.where(nulls, np.nan, values))
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays or [np.empty(0)])


def is_list(sliced: ArrowSlice) -> bool:
    return sliced.array.format in _LIST_OFFSETS or sliced.array.format.startswith("+w:")


def lists_of_arrow(data: Any, name: str) -> tuple[Array, Column]:
    """A list column as the bounds of its rows, from 0, and the labels that they hold."""
    bounds, items, total = [np.zeros(1, np.int64)], ArrowSlices(), 0
    for sliced in _complete(data, name):
        form = sliced.array.format
        if not is_list(sliced):
            raise LabelError(f"{name} must be a list column, not the Arrow type {form!r}. Use Counts.update.")
        if form in _LIST_OFFSETS:
            offsets = sliced.numbers(_LIST_OFFSETS[form], extra=1)
        else:
            offsets = np.arange(sliced.start, sliced.stop + 1) * int(form[3:])
        first, last = int(offsets[0]), int(offsets[-1])
        items.append(sliced.part(sliced.array.children[0], first, last))
        bounds.append(np.add(offsets[1:], total - first, dtype=np.int64))
        total += last - first
    return np.concatenate(bounds), column_of_arrow(items, f"{name}, with its lists end to end,")
