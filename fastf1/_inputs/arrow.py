"""Arrow data, from any library that speaks the PyCapsule interface, as labels, numbers or lists."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from .._errors import LabelError
from .._kernels import arrow
from .._kernels.blocks import UnreadableLabel
from .._kernels.text import Buffers
from .._types import Array
from .arrays import dictionary_of
from .column import Column
from .encoders import ArrowText, Chunk, Dictionary, Encoder, Text, encoder_of_numbers
from .labels import LIST_ADVICE, bad_label, objects

_NUMBERS = dict(zip("cCsSiIlLefg", "i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8".split(), strict=True))  # noqa: SIM905
_TIME_UNITS = {"s": "s", "m": "ms", "u": "us", "n": "ns"}
_TEXT_OFFSETS = {"u": "i4", "z": "i4", "U": "i8", "Z": "i8"}
_LIST_OFFSETS = {"+l": "i4", "+L": "i8"}
_LIST_VIEW_OFFSETS = {"+vl": "i4", "+vL": "i8"}
# pandas numbers the periods of these frequencies as NumPy numbers its dates.
_PERIOD_UNITS = {"Y-DEC": "Y", "min": "m"} | {unit: unit for unit in ("M", "D", "h", "s", "ms", "us", "ns")}


def _malformed(reason: str) -> ValueError:
    return ValueError(f"The Arrow array is malformed: {reason}.")


class ArrowSlice(NamedTuple):
    """Elements start to stop of an array's buffers."""

    array: arrow.Array
    start: int
    stop: int

    @property
    def size(self) -> int:
        return self.stop - self.start

    def part(self, child: arrow.Array, start: int, stop: int) -> ArrowSlice:
        if not 0 <= start <= stop <= child.length:
            raise _malformed("it points outside its child")
        return ArrowSlice(child, child.offset + start, child.offset + stop)

    def field(self, index: int) -> ArrowSlice:
        """One column of a record batch."""
        return self.part(self.array.children[index], self.start, self.stop)

    def numbers(self, dtype: str, extra: int = 0, buffer: int = 1) -> Array:
        return self.array.buffer(buffer, dtype, self.stop + extra)[self.start :]

    def bits(self, buffer: int) -> Array:
        packed = self.array.buffer(buffer, np.uint8, (self.stop + 7) // 8)[self.start // 8 :]
        bits = np.unpackbits(packed, bitorder="little")
        return bits[self.start % 8 :][: self.size].view(bool)

    def entries(self) -> ArrowSlice | None:
        """What the rows of a dictionary or of a run-end encoded array point to. None for any other."""
        if self.array.format == "+r":
            return self.part(self.array.children[1], *self._runs()[0])
        return None if self.array.dictionary is None else _all_of(self.array.dictionary)

    def codes(self) -> Array:
        """Each row's index among the entries, checked."""
        if self.array.format == "+r":
            ends = self._runs()[1]
            if np.any(ends[1:] <= ends[:-1]):
                raise _malformed("its run ends do not rise")
            lengths = np.diff(ends.clip(self.start, self.stop), prepend=self.start)
            return np.repeat(np.arange(len(ends), dtype=np.min_scalar_type(len(ends))), lengths)
        assert self.array.dictionary is not None
        codes = self.numbers(_NUMBERS[self.array.format])
        codes = codes * self.bits(0) if self.array.may_have_nulls else codes
        if self.size and not 0 <= codes.min() <= codes.max() < self.array.dictionary.length:
            raise _malformed("it points outside its dictionary")
        return codes

    def _runs(self) -> tuple[tuple[int, int], Array]:
        """The range of runs that the rows lie in, and the ends of those runs."""
        child = self.array.children[0]
        ends = _all_of(child).numbers(_NUMBERS[child.format])
        if self.size == 0:
            return (0, 0), ends[:0].astype(np.int64)
        if len(ends) == 0 or int(ends[-1]) < self.stop:
            raise _malformed("its runs end before its rows do")
        first, last = ends.searchsorted(np.array([self.start, self.stop - 1], ends.dtype), "right").tolist()
        return (first, last + 1), ends[first : last + 1].astype(np.int64)

    def nulls(self) -> Array | None:
        """Which rows are null or point to a null. None means that no row is."""
        if self.array.format == "n":
            return np.ones(self.size, bool)
        nulls = ~self.bits(0) if self.array.may_have_nulls else None
        entries = self.entries()
        if entries is None or (null_entries := entries.nulls()) is None or not null_entries.any():
            return nulls
        return null_entries[self.codes()] if nulls is None else null_entries[self.codes()] | nulls


class ArrowSlices(list[ArrowSlice]):
    """Arrow data that is already imported."""


def is_arrow(data: Any) -> bool:
    return (
        hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__") or type(data) is ArrowSlices
    )


def _all_of(array: arrow.Array) -> ArrowSlice:
    return ArrowSlice(array, array.offset, array.offset + array.length)


def slices_of(data: Any) -> Iterator[ArrowSlice]:
    if isinstance(data, ArrowSlices):
        yield from data
    elif hasattr(data, "__arrow_c_stream__"):  # a chunked array may offer both, and fail as one array
        yield from map(_all_of, arrow.import_stream(data.__arrow_c_stream__()))
    else:
        yield _all_of(arrow.import_array(*data.__arrow_c_array__()))


class _Rows(NamedTuple):
    """The rows of a slice that `picked` lists, or all of them."""

    sliced: ArrowSlice
    picked: Array | None = None

    def pick(self, values: Array) -> Array:
        return values if self.picked is None else values[self.picked]


def _complete(parts: Iterable[_Rows], name: str) -> Iterator[_Rows]:
    """The parts that hold anything, after a check for nulls."""
    row = 0
    for part in parts:
        size = part.sliced.size if part.picked is None else len(part.picked)
        if size:
            if (nulls := part.sliced.nulls()) is not None and (nulls := part.pick(nulls)).any():
                raise bad_label(name, row + int(nulls.argmax()), None)
            yield part
        row += size


def _check_extension(array: arrow.Array, name: str, *known: str) -> None:
    """An extension type gives its storage another meaning, so it is never read as that."""
    if array.extension and array.extension not in known:
        raise LabelError(
            f"{name} has the Arrow extension type {array.extension!r}, which cannot be read here. "
            "Convert it to plain numbers or strings."
        )


def _decimals(sliced: ArrowSlice) -> Array:
    """Decimals as int64 if they have no scale and all fit, or else as float64."""
    form = "d:39,0" if sliced.array.format == "_pli128" else sliced.array.format  # Polars' Int128
    _, scale, bits = map(int, f"{form[2:]},128".split(",")[:3])
    words = sliced.numbers(f"V{bits // 8}").view(f"i{min(bits, 64) // 8}").reshape(-1, max(bits // 64, 1))
    # A word read as signed lacks 2**64 if it is negative, which the next word makes up for.
    upper = words[:, 1:].astype(np.float64) + (words[:, :-1] < 0)
    if sliced.array.may_have_nulls:
        upper[~sliced.bits(0)] = 0
    if scale == 0 and not upper.any():
        return words[:, 0].astype(np.int64)
    return (words[:, 0] + (upper * 2.0 ** (64 * np.arange(1, words.shape[1]))).sum(axis=1)) / 10.0**scale


def _plain_numbers(sliced: ArrowSlice) -> Array | None:
    """None unless the array stores numbers or booleans."""
    form = sliced.array.format
    if form in _NUMBERS:
        values = sliced.numbers(_NUMBERS[form])
        return values != 0 if sliced.array.extension == "arrow.bool8" else values
    if form.startswith(("d:", "_pli128")):
        return _decimals(sliced)
    return sliced.bits(1) if form == "b" else None


class _FixedBytes(Text):
    """Binary of one size, last zeros included. Unless `binary`, UUIDs, whose labels are their text."""

    def for_thread(self) -> Encoder:
        return _FixedBytes(self.dtype, self.binary)

    def labels(self, keys: Array) -> Array:
        stored = self.vocabulary.decode(keys, True)
        if self.binary:
            return stored
        digits = map(bytes.hex, stored)
        return objects([f"{d[:8]}-{d[8:12]}-{d[12:16]}-{d[16:20]}-{d[20:]}" for d in digits])


def _plain_chunk(sliced: ArrowSlice, name: str) -> Chunk:
    array, form = sliced.array, sliced.array.format
    if array.extension == "pandas.period":
        frequency = re.search(r'"freq":\s*"(.*?)"', array.extension_metadata)
        if frequency and frequency[1] in _PERIOD_UNITS:
            return Chunk(sliced.numbers("i8"), Encoder(np.dtype(f"M8[{_PERIOD_UNITS[frequency[1]]}]")))
    _check_extension(array, name, "arrow.bool8", "arrow.uuid")
    if (values := _plain_numbers(sliced)) is not None:
        if values.dtype.kind == "f" and form not in _NUMBERS:
            raise LabelError(
                f"{name} holds decimals with a scale or past 64 bits. Cast it to integers or strings."
            )
        return Chunk(values, encoder_of_numbers(values.dtype))
    if form in _TEXT_OFFSETS:
        offsets = np.require(sliced.numbers(_TEXT_OFFSETS[form], extra=1), requirements="A")
        text = ArrowText(offsets, array.buffer(2, np.uint8, int(offsets[-1])))
        return Chunk(text, Text(np.dtype(object), binary=form in "zZ"))
    if form in ("vu", "vz"):
        sizes = array.buffer(array.n_buffers - 1, np.int64, array.n_buffers - 3).tolist()
        buffers = Buffers(array.buffer(2 + i, np.uint8, size) for i, size in enumerate(sizes))
        views = np.require(array.buffer(1, np.int32, 4 * sliced.stop), requirements="A").reshape(-1, 4)
        return Chunk(ArrowText(views[sliced.start :], buffers), Text(np.dtype(object), binary=form == "vz"))
    if form.startswith("w:") and form != "w:0":
        encoder = _FixedBytes(np.dtype(f"V{form[2:]}"), binary=array.extension != "arrow.uuid")
        return Chunk(sliced.numbers(f"S{form[2:]}"), encoder)
    if form == "tdD":
        return Chunk(sliced.numbers("i4"), Encoder(np.dtype("M8[D]")))
    if form[:2] in ("td", "ts", "tD"):
        unit = f"{'m' if form[1] == 'D' else 'M'}8[{_TIME_UNITS[form[2]]}]"
        return Chunk(sliced.numbers("i8"), Encoder(np.dtype(unit)))
    hint = "Cast it to integers or strings."
    if is_list(sliced):
        hint = f"{LIST_ADVICE} Stack rows of 0 and 1 into a matrix."
    raise LabelError(f"{name} has the Arrow type {form!r}, which holds no single labels. {hint}")


class _ChunkReader:
    """Not closures: those that call each other would keep the Arrow data until the garbage collector runs."""

    def __init__(self, name: str) -> None:
        self.name, self.chunks = name, list[Chunk]()
        self.dictionaries: dict[tuple[Any, ...], tuple[Encoder, ArrowSlice]] = {}

    def shared(self, encoder: Encoder) -> Encoder:
        """Chunks that share an encoder are counted together."""
        return (
            self.chunks[-1].encoder if self.chunks and encoder.matches(self.chunks[-1].encoder) else encoder
        )

    def pick(self, sliced: ArrowSlice, rows: Array) -> Chunk:
        values, encoder = self.read(sliced)
        if isinstance(encoder, Text):  # it is numbered first, so that no string is copied
            text = encoder.for_thread()
            values = text.keys(values)
            encoder = self.shared(Dictionary(text.labels(np.arange(int(values.max()) + 1)), {}))
        return Chunk(values[rows], encoder)

    def read(self, sliced: ArrowSlice) -> Chunk:
        if (entries := sliced.entries()) is None:
            values, encoder = _plain_chunk(sliced, self.name)
            return Chunk(values, self.shared(encoder))
        _check_extension(sliced.array, self.name)
        if sliced.array.dictionary is None or entries.entries() is not None:
            return self.pick(entries, sliced.codes())
        # These are equal for two arrays only if they are the same data, so long as both are kept alive.
        memory = entries.array.format, entries.start, entries.stop, entries.array.addresses
        if memory not in self.dictionaries:
            self.dictionaries[memory] = self.shared(dictionary_of(_plain_chunk(entries, self.name))), entries
        return Chunk(sliced.numbers(_NUMBERS[sliced.array.format]), self.dictionaries[memory][0])


def _column(parts: Iterable[_Rows], name: str) -> Column:
    reader = _ChunkReader(name)
    for sliced, picked in _complete(parts, name):
        try:
            reader.chunks.append(reader.read(sliced) if picked is None else reader.pick(sliced, picked))
        except UnreadableLabel:
            raise ValueError(f"{name} is a malformed Arrow array: its entries cannot be read.") from None
    return Column(name, reader.chunks)


def column_of_arrow(data: Any, name: str) -> Column:
    return _column(map(_Rows, slices_of(data)), name)


def valid_rows_of_arrow(data: Any, name: str) -> tuple[Column, Array]:
    """The column without its nulls, and which rows it has."""
    slices = list(slices_of(data))
    masks = [np.ones(each.size, bool) if (nulls := each.nulls()) is None else ~nulls for each in slices]
    return _column(map(_Rows, slices, map(np.flatnonzero, masks)), name), np.concatenate(masks)


def _numbers(sliced: ArrowSlice, name: str) -> Array:
    form = sliced.array.format
    if is_list(sliced):
        values = _matrix(sliced, name)
    elif (entries := sliced.entries()) is not None:
        _check_extension(sliced.array, name)
        values = _numbers(entries, name)[sliced.codes()]
    else:
        _check_extension(sliced.array, name, "arrow.bool8")
        if form == "+s":
            fields = map(sliced.field, range(len(sliced.array.children)))
            values = np.stack([_numbers(field, name) for field in fields], axis=1)
        elif (plain := np.zeros(sliced.size) if form == "n" else _plain_numbers(sliced)) is not None:
            values = plain
        else:
            kind = "text" if form in (*_TEXT_OFFSETS, "vu", "vz") else f"the Arrow type {form!r}"
            raise ValueError(f"{name} must hold numbers, not {kind}. Cast it to float64.")
    nulls = sliced.nulls()
    return values if nulls is None or not nulls.any() else np.where(nulls, np.nan, values.T).T


def _matrix(sliced: ArrowSlice, name: str) -> Array:
    """Lists of one length, with a row for each."""
    if (nulls := sliced.nulls()) is not None and nulls.any():
        raise ValueError(f"{name} has a missing list. Fill it in, or drop that row.")
    if sliced.array.format.startswith("+w:"):  # needs no array of bounds
        _check_list_extension(sliced.array, name)
        width = int(sliced.array.format[3:])
        items = _Rows(sliced.part(sliced.array.children[0], sliced.start * width, sliced.stop * width))
    else:
        bounds, items = _lists(sliced, name)
        width, lengths = int(bounds[1]), np.diff(bounds)
        if (other := lengths[(lengths != width).argmax()]) != width:
            raise ValueError(
                f"{name} has lists of {width} and of {other} numbers. They must be of one length."
            )
    if items.sliced.array.format == "+s":  # whose fields' names would be lost
        raise ValueError(f"{name} holds lists of structs. Pass one struct a row, or lists of numbers.")
    values = items.pick(_numbers(items.sliced, name)) if width else np.empty(0)
    return values.reshape(sliced.size, width, *values.shape[1:])


def numbers_of_arrow(data: Any, name: str) -> Array:
    """Weights or scores as one array, with NaN for nulls. Lists of one length make a further axis."""
    arrays = [_numbers(sliced, name) for sliced in slices_of(data) if sliced.size]
    if len(shapes := sorted({array.shape[1:] for array in arrays})) > 1:
        raise ValueError(
            f"{name} has rows of the shapes {shapes[0]} and {shapes[1]}. They must be of one length."
        )
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays or [np.empty(0)])


def is_list(sliced: ArrowSlice) -> bool:
    if (entries := sliced.entries()) is not None:
        return is_list(entries)
    return sliced.array.format.startswith((*_LIST_OFFSETS, *_LIST_VIEW_OFFSETS, "+w:"))


def _check_list_extension(array: arrow.Array, name: str) -> None:
    is_vector = re.search(r'"shape":\s*\[\s*\d+\s*\]', array.extension_metadata)
    _check_extension(array, name, *(["arrow.fixed_shape_tensor"] if is_vector else []))


def _lists(sliced: ArrowSlice, name: str) -> tuple[Array, _Rows]:
    """The bounds of the lists, from 0, and their items end to end."""
    _check_list_extension(sliced.array, name)
    form = sliced.array.format
    if (entries := sliced.entries()) is not None:
        (bounds, items), codes = _lists(entries, name), sliced.codes()
        if np.any(bounds[1:] < bounds[:-1]):
            raise _malformed("the offsets of its lists fall")
        return _gathered(bounds[codes], np.diff(bounds)[codes], items)
    child = sliced.array.children[0]
    if form in _LIST_VIEW_OFFSETS:
        starts, sizes = (sliced.numbers(_LIST_VIEW_OFFSETS[form], buffer=i).astype(np.int64) for i in (1, 2))
        if np.any((starts < 0) | (sizes < 0) | (sizes > child.length - starts)):
            raise _malformed("it points outside its child")
        first, last = int(starts.min(initial=child.length)), int((starts + sizes).max(initial=0))
        return _gathered(starts - first, sizes, _Rows(sliced.part(child, min(first, last), last)))
    if form in _LIST_OFFSETS:
        offsets = sliced.numbers(_LIST_OFFSETS[form], extra=1)
    else:
        offsets = np.arange(sliced.start, sliced.stop + 1) * int(form[3:])
    first, last = int(offsets[0]), int(offsets[-1])
    return np.subtract(offsets, first, dtype=np.int64), _Rows(sliced.part(child, first, last))


def _gathered(starts: Array, sizes: Array, items: _Rows) -> tuple[Array, _Rows]:
    """Lists that may lie in any order among their items, and overlap."""
    bounds = np.concatenate([[0], np.cumsum(sizes)])
    if items.picked is None and bounds[-1] == items.sliced.size and np.array_equal(starts, bounds[:-1]):
        return bounds, items
    places = np.repeat(starts - bounds[:-1], sizes) + np.arange(bounds[-1])
    return bounds, _Rows(items.sliced, places if items.picked is None else items.picked[places])


def lists_of_arrow(data: Any, name: str) -> tuple[Array, Column]:
    """A list column as the bounds of its rows, from 0, and the labels that they hold."""
    all_bounds, parts, total = [np.zeros(1, np.int64)], [], 0
    for sliced, _ in _complete(map(_Rows, slices_of(data)), name):
        if not is_list(sliced):
            form = sliced.array.format
            raise LabelError(f"{name} must be a list column, not the Arrow type {form!r}. Use Counts.update.")
        bounds, items = _lists(sliced, name)
        parts.append(items)
        all_bounds.append(bounds[1:] + total if total else bounds[1:])
        total += int(bounds[-1])
    return np.concatenate(all_bounds), _column(parts, f"{name}, with its lists end to end,")
