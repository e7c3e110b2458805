"""JSON Lines, and arrays of objects. Values become text, as in CSV, so 1 and "1" are one label.

PyArrow reads a block whose values have the types of its first ones. Python's decoder reads any other, and
finds the row of a fault.
"""

from __future__ import annotations

import codecs
import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.json

from ..._errors import RowError, brief, listing
from ..._tables.arrow import Table, field_at, table_of, to_numpy, unchunked
from ..._tables.columns import Wanted, plain_name
from ..._tables.numbers import numbers_of_text
from .base import Block, Reader, positions_of
from .files import Bytes, File
from .lines import Lines, open_lines
from .values import checked

Path: TypeAlias = tuple[str, ...]  # the keys that lead to a value

SAMPLE_ROWS = 20_000
_TYPES = {str: pa.string(), bool: pa.bool_(), int: pa.int64(), float: pa.float64()}
_REPEATED = object()  # the value of a key that an object has twice
_BETWEEN = re.compile(r"[\s,]*")


class FileReader(Reader):
    def names(self, file: File) -> list[str] | None:
        with open_lines(file) as lines:
            paths = None if _is_empty(lines) else _paths(file, lines, ())
        return None if paths is None else [name for name, path in paths.items() if len(path) == 1]

    def nested_names(self, file: File) -> list[str]:
        with open_lines(file) as lines:
            return [name for name, path in _paths(file, lines, (), nested=True).items() if len(path) > 1]

    def blocks(self, file: File, wanted: Wanted) -> Iterator[Block]:
        with open_lines(file) as lines:
            if _is_empty(lines):
                return
            prefixes, nested = tuple(self.options.label_prefixes), any("." in n for n in wanted.columns)
            enough = [] if prefixes else [name for name in wanted.columns if name not in file.partitions]
            paths = _paths(file, lines, enough, nested)
            names = list(paths)
            chosen = {name: paths[names[at]] for name, at in positions_of(wanted, names, file).items()}
            parser = _Parser(chosen, wanted, prefixes, frozenset(names if prefixes else ()))
            if not _has_one_object_a_line(lines.data):
                for records in _documents(file, lines):
                    yield Block(file, lines.progress(), parser.of_records, records)
                return
            is_entire_file = lines.is_done
            for data in lines.blocks():
                yield Block(file, lines.progress(), parser, data, is_entire_file)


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


def _nested_paths(record: dict[str, Any], parents: Path = ()) -> Iterator[Path]:
    for key, value in record.items():
        yield *parents, key
        if isinstance(value, dict):
            yield from _nested_paths(value, (*parents, key))


def _paths(file: File, lines: Lines, enough: Iterable[str], nested: bool = False) -> dict[str, Path]:
    """The keys of the first objects. Reading stops once it has met the exact names that are `enough`."""
    file.check_is_text(lines.data[:4096])
    keys: dict[str, Any] = {}
    inner: dict[str, Path] = {}
    needed = set(enough)
    while True:
        text = lines.data.decode(errors="replace").lstrip()
        for record, _ in islice(_values(text, text.startswith("[")), SAMPLE_ROWS):
            if not isinstance(record, dict):
                raise ValueError(
                    f"{file} holds {brief(record)} where a row should be. Write one object a row."
                )
            keys |= record
            if nested:
                inner |= {".".join(path): path for path in _nested_paths(record)}
            if needed and needed <= (inner or keys).keys():
                break
        if keys:
            return inner | {key: (key,) for key in keys}
        if lines.is_done:
            start = brief(text.partition("\n")[0])
            raise ValueError(
                f"{file} cannot be read: it starts with {start}, and not with a JSON object that has keys."
            )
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
        while found := list(islice(values, SAMPLE_ROWS)):  # as Python objects, an entire block is too large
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
    """Turns complete lines into a batch."""

    paths: dict[str, Path]  # of each wanted column
    wanted: Wanted
    label_prefixes: tuple[str, ...]
    known_keys: frozenset[str]  # no other may start with one of those prefixes

    def __call__(self, data: Bytes) -> Table:
        with suppress(ValueError, KeyError, TypeError, RecursionError):
            return checked(self._of_one_type(data), self.wanted, is_text=True)
        return self.of_records(_records(data))

    def _of_one_type(self, data: Bytes) -> Table:
        if not data.isascii():
            data.decode()
        types: dict[Path, Any] = {}
        for line in islice(re.finditer(rb"[^\r\n]+", data), 100):
            record = json.loads(line[0])
            values = {path: _value_at(record, path) for path in self.paths.values()}
            types = {path: _type(value) for path, value in values.items() if value not in ([], None)} | types
            if len(types) == len(values):
                break
        for name in self.wanted.numbers & self.paths.keys():  # a weight of 1 may come before one of 0.5
            path = self.paths[name]
            types[path] = _as_floats(types[path])
        batch = pyarrow.json.read_json(
            pa.BufferReader(data),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1),
            pyarrow.json.ParseOptions(
                pa.schema(_fields({path: types[path] for path in self.paths.values()})),
                unexpected_field_behavior="infer" if self.label_prefixes else "ignore",
            ),
        )
        self._check_no_late_labels(batch.column_names, 0)
        columns = {name: field_at(unchunked(batch[key]), inner) for name, (key, *inner) in self.paths.items()}
        return table_of({name: self._column(name, column) for name, column in columns.items()})

    def _check_no_late_labels(self, keys: Iterable[str], row: int) -> None:
        unknown = sorted(set(keys) - self.known_keys) if self.label_prefixes else ()
        if late := [key for key in unknown if plain_name(key).startswith(self.label_prefixes)]:
            raise RowError(
                row,
                f"has {listing(late)}, which the first rows lack. Give every row a value for each label, or "
                "choose the columns of labels with `label_columns=`.",
            )

    def _column(self, name: str, array: Any) -> Any:
        is_list = pa.types.is_list(array.type)
        items = array.values if is_list else array
        if is_list and (items.null_count or (name in self.wanted.numbers and items.type != pa.float64())):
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
            self._check_no_late_labels(record, row)
            rows.append([_value_at(record, path) for path in self.paths.values()])
        columns = {
            name: self._of_values(name, [row[at] for row in rows]) for at, name in enumerate(self.paths)
        }
        return checked(table_of(columns), self.wanted, is_text=True)

    def _of_values(self, name: str, values: list[Any]) -> Any:
        if name in self.wanted.spare:
            values = [None if isinstance(v, list | dict) or v is _REPEATED else v for v in values]
        if name in self.wanted.labels and self.wanted.matrix and any(map(_has_objects, values)):
            return _of_objects(name, values)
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
                    f"every row, or a flat list in every row, or name a field, as in '{name}.label'.",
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


def _has_objects(value: Any) -> bool:
    return isinstance(value[0] if isinstance(value, list) and value else value, dict)


def _of_objects(name: str, values: list[Any]) -> Any:
    """Scores by class, or rankings whose items have a label and a score. Their values keep their types."""
    try:
        return pa.array(values)
    except (pa.ArrowException, OverflowError) as error:
        raise ValueError(f"Column {name!r} holds objects of different shapes or types: {error}.") from error


def _value_at(record: Any, path: Sequence[str]) -> Any:
    for key in path:
        record = record.get(key) if isinstance(record, dict) else record if record is _REPEATED else None
    return record


def _fields(types: dict[Path, Any]) -> list[Any]:
    """Those of a schema that has these types at these paths."""
    fields = []
    for key in dict.fromkeys(path[0] for path in types):
        inner = {path[1:]: kind for path, kind in types.items() if path[0] == key}
        fields.append(pa.field(key, inner[()] if () in inner else pa.struct(_fields(inner))))
    return fields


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
