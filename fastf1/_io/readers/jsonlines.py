"""JSON Lines, and arrays of objects. Values become text, as in CSV, so 1 and "1" are one label.

PyArrow reads a block whose values have the types of its first ones. Python's decoder reads any other, and
finds the row of a fault.
"""

from __future__ import annotations

import codecs
import json
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from ..._errors import RowError, brief
from ..._tables.arrow import Table, table_of, to_numpy, whole
from ..._tables.numbers import numbers_of_text
from .base import Block, Bytes, Reader, Wanted
from .files import File
from .lines import Lines, open_lines
from .values import checked

SAMPLE_ROWS = 20_000
_TYPES = {str: pa.string(), bool: pa.bool_(), int: pa.int64(), float: pa.float64()}
_REPEATED = object()  # the value of a key that an object has twice
_BETWEEN = re.compile(r"[\s,]*")


class FileReader(Reader):
    def names(self, file: File) -> list[str] | None:
        with open_lines(file) as lines:
            return None if _is_empty(lines) else _keys(file, lines, ())

    def blocks(self, file: File, wanted: Wanted) -> Iterator[Block]:
        with open_lines(file) as lines:
            if _is_empty(lines):
                return
            names = _keys(file, lines, [name for name in wanted.columns if name not in file.partitions])
            parser = _Parser({name: names[at] for name, at in wanted.positions(names, file).items()}, wanted)
            if not _has_one_object_a_line(lines.data):
                for records in _documents(file, lines):
                    yield Block(file, lines.progress(), parser.of_records, records)
                return
            is_whole = lines.is_done
            for data in lines.blocks():
                yield Block(file, lines.progress(), parser, data, is_whole)


def _is_empty(lines: Lines) -> bool:
    return lines.is_done and bool(re.fullmatch(rb"\s*(\[\s*\]\s*)?", lines.data))


def _has_one_object_a_line(head: Bytes) -> bool:
    return bool(re.match(rb"\s*\{[^\r\n]*\}[ \t]*([\r\n]|$)", head))


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        record |= {key: _REPEATED for key, value in pairs if record[key] is not value}
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_object)


def _values(text: str, start: int = 0) -> Iterator[tuple[Any, int]]:
    """The values of some text, each with its end, up to the first that is cut short or malformed."""
    with suppress(ValueError, RecursionError):
        while True:
            value, start = _DECODER.raw_decode(text, _BETWEEN.match(text, start).end())  # type: ignore[union-attr]
            yield value, start


def _keys(file: File, lines: Lines, enough: Iterable[str]) -> list[str]:
    """Those of the first objects. Reading stops once it has met the exact names that are `enough`."""
    file.check_is_text(lines.data[:4096])
    keys: dict[str, Any] = {}
    needed = set(enough)
    while True:
        text = lines.data.decode(errors="replace").lstrip()
        for record, _ in islice(_values(text, text.startswith("[")), SAMPLE_ROWS):
            if not isinstance(record, dict):
                raise ValueError(
                    f"{file} holds {brief(record)} where a row should be. Write one object a row."
                )
            keys |= record
            if needed and needed <= keys.keys():
                break
        if keys:
            return list(keys)
        if lines.is_done:
            raise ValueError(f"{file} cannot be read: it does not start with a JSON object that has keys.")
        lines.read_more()


def _documents(file: File, lines: Lines) -> Iterator[list[Any]]:
    """The objects of an array, or those that each take several lines, some at a time."""
    lines.data = lines.data.lstrip()
    closing = b"]" if lines.data.startswith(b"[") else b""
    lines.data = lines.data[len(closing) :]
    while True:
        try:
            text = codecs.getincrementaldecoder("utf-8")().decode(lines.data)
        except UnicodeDecodeError:
            raise ValueError(f"{file} is not UTF-8 text. Save it in UTF-8.") from None
        values, end = _values(text), 0
        while found := list(islice(values, SAMPLE_ROWS)):  # as Python objects, a whole block is too large
            end = found[-1][1]
            yield [record for record, _ in found]
        del lines.data[: len(text[:end].encode())]
        if lines.is_done:
            break
        lines.read_more()
    if lines.data.strip() != closing:
        rest = lines.data.strip()[:200].decode(errors="replace")
        raise ValueError(f"{file} cannot be read: its JSON is malformed or cut short at {brief(rest)}.")


@dataclass(frozen=True)
class _Parser:
    """Turns whole lines into a batch. `keys` has the key of each wanted column."""

    keys: dict[str, str]
    wanted: Wanted

    def __call__(self, data: Bytes) -> Table:
        with suppress(ValueError, KeyError, TypeError, RecursionError):
            return checked(self._of_one_type(data), self.wanted, is_text=True)
        return self.of_records(_records(data))

    def _of_one_type(self, data: Bytes) -> Table:
        if not data.isascii():
            data.decode()
        types: dict[str, Any] = {}
        for line in islice(re.finditer(rb"[^\r\n]+", data), 100):
            record = json.loads(line[0])
            types = {key: _type(record[key]) for key in self.keys.values() if record[key] != []} | types
            if len(types) == len(self.keys):
                break
        for name in self.wanted.numbers & self.keys.keys():  # a weight of 1 may come before one of 0.5
            key = self.keys[name]
            types[key] = _as_floats(types[key])
        batch = pyarrow.json.read_json(
            pa.BufferReader(data),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1),
            pyarrow.json.ParseOptions(pa.schema(types), unexpected_field_behavior="ignore"),
        )
        return table_of({name: self._column(name, whole(batch[key])) for name, key in self.keys.items()})

    def _column(self, name: str, array: Any) -> Any:
        is_list = pa.types.is_list(array.type)
        items = array.values if is_list else array
        if items.null_count or (name in self.wanted.numbers and is_list and items.type != pa.float64()):
            raise TypeError("The rows need a closer look.")
        if items.type == pa.string() or name in self.wanted.numbers:
            return array
        if items.type == pa.float64():  # outside this range, PyArrow writes it otherwise than Python
            sizes = np.abs(to_numpy(items))
            if not ((sizes == 0) | ((sizes >= 1e-4) & (sizes < 1e9))).all():
                raise TypeError("The rows need a closer look.")
        return array.cast(pa.list_(pa.string()) if is_list else pa.string())

    def of_records(self, records: Iterable[Any]) -> Table:
        rows = []
        for row, record in enumerate(records):
            if not isinstance(record, dict):
                raise RowError(row, f"is {brief(record)}, and no JSON object. Write one object a row.")
            rows.append([record.get(key) for key in self.keys.values()])
        columns = {
            name: self._of_values(name, [row[at] for row in rows]) for at, name in enumerate(self.keys)
        }
        return checked(table_of(columns), self.wanted, is_text=True)

    def _of_values(self, name: str, values: list[Any]) -> Any:
        if name in self.wanted.spare:
            values = [None if isinstance(v, list | dict) or v is _REPEATED else v for v in values]
        are_lists = isinstance(next((value for value in values if value is not None), None), list)
        texts: list[Any] = []
        for row, value in enumerate(values):
            if value is _REPEATED:
                raise RowError(row, f"has the key {name!r} twice. Remove one.")
            items = value if are_lists and isinstance(value, list) else [value]
            if value is not None and (
                isinstance(value, list) != are_lists or any(isinstance(item, list | dict) for item in items)
            ):
                raise RowError(
                    row,
                    f"has {brief(value)} in column {name!r}, which holds lists or objects. Give one value in "
                    "every row, or a flat list in every row.",
                )
            texts.append(list(map(_text, items)) if isinstance(value, list) else _text(value))
        array = pa.array(texts, pa.list_(pa.string()) if are_lists else pa.string())
        if are_lists and name in self.wanted.numbers:
            numbers = pa.array(numbers_of_text(array.values))
            return pa.ListArray.from_arrays(array.offsets, numbers, mask=array.is_null())
        return array


def _records(data: Bytes) -> Iterator[Any]:
    row = 0
    for line in data.splitlines():
        try:
            text = line.decode().strip().removeprefix("\ufeff")
        except UnicodeDecodeError:
            raise RowError(row, "is not UTF-8 text. Save the file in UTF-8.") from None
        end = 0
        for record, end in _values(text) if text else ():  # noqa: B007
            yield record
            row += 1
        if end < len(text):
            raise RowError(row, f"cannot be read as JSON: {brief(text[end:])}.")


def _type(value: Any) -> Any:
    return pa.list_(_TYPES[type(value[0])]) if isinstance(value, list) else _TYPES[type(value)]


def _as_floats(kind: Any) -> Any:
    return {pa.int64(): pa.float64(), pa.list_(pa.int64()): pa.list_(pa.float64())}.get(kind, kind)


def _text(value: Any) -> str | None:
    """As PyArrow writes it. NaN is how Python writes a missing number."""
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="backslashreplace").decode()
    if isinstance(value, float):
        return None if not math.isfinite(value) else repr(value).removesuffix(".0")
    return None if value is None else str(value).lower()
