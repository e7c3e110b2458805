"""The container that counts are saved in: a versioned JSON header, raw arrays and a checksum.

docs/limits-and-formats.md describes it. What is in it is checked by the type that reads it.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import IO, Any, TypeAlias

import numpy as np

from .._inputs.labels import ends_with_missing, kind_of, objects, split_missing, with_missing
from .._types import Array

MAGIC = b"fastf1-counts "
VERSION = 1
KEY_KINDS = "biufmMO"
_DTYPES = r"\|b1|<[iuf]8|<[Mm]8(\[[0-9]{0,9}[A-Za-z]{1,2}\])?"

Path: TypeAlias = str | os.PathLike[str]
# JSON values and arrays by name. A field that is None is left out of the file.
Fields: TypeAlias = Mapping[str, Any]


class DamagedError(ValueError):
    """The content breaks a rule of the format."""


def ensure(condition: object, rule: str) -> None:
    if not condition:
        raise DamagedError(rule)


def encode(fields: Fields) -> Iterator[bytes | memoryview]:
    import json
    import zlib

    values, arrays, buffers = {}, {}, list[memoryview]()
    for name, value in fields.items():
        flags = {"then_missing": True} if isinstance(value, np.ndarray) and ends_with_missing(value) else {}
        if isinstance(value, np.ndarray) and value.dtype.kind == "O" and len(value):
            value = split_missing(value)[0] if flags or kind_of(value) != "text" else value
        if isinstance(value, np.ndarray) and value.dtype.kind == "O" and len(value):
            kind = kind_of(value)
            items = [item.hex() for item in value] if kind == "bytes" else value.tolist()
            arrays[name] = {"dtype": kind, "items": items, **flags}
        elif isinstance(value, np.ndarray):
            dtype = "<i8" if value.dtype.kind in "iO" else value.dtype.newbyteorder("<").str
            arrays[name] = {"dtype": dtype, "shape": list(value.shape), **flags}
            buffers.append(np.ascontiguousarray(value, dtype).reshape(-1).view(np.uint8).data)
        elif value is not None:
            values[name] = value
    header = b"%s%d\n%s\n" % (MAGIC, VERSION, json.dumps({"values": values, "arrays": arrays}).encode())
    checksum = 0
    for part in (memoryview(header), *buffers):
        checksum = zlib.crc32(part, checksum)
        yield part
    yield checksum.to_bytes(4, "little")


def decode(file: IO[bytes], name: str) -> dict[str, Any]:
    import json
    import zlib

    first = file.readline(len(MAGIC) + 10)
    match = re.fullmatch(MAGIC + rb"([1-9][0-9]*)\n", first)
    ensure(match or not (first.startswith(MAGIC) or MAGIC.startswith(first)), "it is cut short or altered")
    if not match:
        raise ValueError(f"{name} is not a file of fastf1 counts. Those are written by save() and --save.")
    if int(match[1]) > VERSION:
        raise ValueError(
            f"{name} has format version {int(match[1])}, which is newer than this fastf1 reads ({VERSION}). "
            "Upgrade fastf1-metrics."
        )
    header, rest = file.readline(), memoryview(file.read())
    checksum = zlib.crc32(rest[:-4], zlib.crc32(first + header))
    ensure(rest[-4:] == checksum.to_bytes(4, "little"), "it is truncated or altered, as its checksum shows")
    try:
        content = json.loads(header)
        fields, rest = {**content["values"]}, rest[:-4]
        for key, entry in content["arrays"].items():
            fields[key], rest = _read_array(entry, rest)
            if entry.get("then_missing"):
                fields[key] = with_missing(fields[key], np.arange(len(fields[key]) + 1) == len(fields[key]))
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError) as error:
        raise DamagedError(f"its header cannot be read ({error})") from error
    ensure(len(rest) == 0, "it holds more than its header describes")
    return fields


def _read_array(entry: Any, rest: memoryview) -> tuple[Array, memoryview]:
    if "items" in entry:
        items, kind = entry["items"], {"text": str, "bytes": str, "numbers": int}[entry["dtype"]]
        ensure(type(items) is list and set(map(type, items)) == {kind}, "labels of mixed types")
        return objects([bytes.fromhex(item) for item in items] if entry["dtype"] == "bytes" else items), rest
    ensure(re.fullmatch(_DTYPES, entry["dtype"]), "an unknown type of array")
    ensure(all(type(length) is int and length >= 0 for length in entry["shape"]), "a bad shape")
    stored = np.ndarray(entry["shape"], entry["dtype"], rest)
    return stored.astype(stored.dtype.newbyteorder("=")), rest[stored.nbytes :]


def check_replaceable(path: Path) -> None:
    """A slip in the arguments, such as a forgotten name, must not put counts in the place of data."""
    if os.path.isfile(path):
        with open(path, "rb") as file:
            if not MAGIC.startswith(file.read(len(MAGIC))):
                raise ValueError(
                    f"{os.fspath(path)!r} holds something other than saved counts, so it is not replaced. "
                    "Save to another name, such as one that ends in .counts."
                )


@contextmanager
def atomic_writer(path: Path) -> Iterator[IO[bytes]]:
    """A file that replaces `path` once it is complete and on disk, and otherwise leaves no trace."""
    target = os.path.realpath(path)
    if os.path.exists(target) and not os.path.isfile(target):
        raise OSError(f"{os.fspath(path)!r} is not a regular file, so it cannot be replaced.")
    draft = os.path.join(os.path.dirname(target), f".fastf1-{os.urandom(8).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            with suppress(FileNotFoundError):
                os.chmod(draft, os.stat(target).st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        if error.errno and error.filename in (draft, None):
            error.filename = os.fspath(path)
        raise
    finally:
        with suppress(OSError):
            os.unlink(draft)


def labels_field(fields: Fields, name: str, ordered: bool = True, kinds: str = "biumMO") -> Array:
    labels = fields.get(name)
    ensure(
        isinstance(labels, np.ndarray) and labels.ndim == 1 and labels.dtype.kind in kinds, f"{name} is bad"
    )
    assert isinstance(labels, np.ndarray)
    in_order = labels[:-1] if kinds == KEY_KINDS and ends_with_missing(labels) else labels
    ensure(not ends_with_missing(in_order), f"{name} has a missing label")
    in_order = in_order if ordered else np.sort(in_order)
    ensure(np.all(in_order[1:] > in_order[:-1]) and np.all(labels == labels), f"{name} are out of order")
    return labels


def numbers_field(
    fields: Fields, name: str, shape: tuple[int, ...], integer: bool, below: float = np.inf
) -> Array:
    """Finite numbers of a shape, where -1 is any length. `integer` ones lie in [0, below)."""
    array = fields.get(name)
    ensure(isinstance(array, np.ndarray) and array.dtype.kind in ("i" if integer else "if"), f"{name} is bad")
    assert isinstance(array, np.ndarray)
    fits = array.ndim == len(shape) and all(n in (-1, m) for n, m in zip(shape, array.shape, strict=True))
    ensure(fits, f"{name} has the wrong shape")
    ensure(
        np.all((array >= 0) & (array < below) if integer else np.isfinite(array)), f"{name} is out of range"
    )
    return array


def value_field(fields: Fields, name: str, kind: type) -> Any:
    ensure(type(fields.get(name)) is kind, f"{name} is bad")
    ensure(kind is not int or fields[name] >= 0, f"{name} is negative")
    return fields[name]


def optional_labels_field(fields: Fields, name: str) -> Array | None:
    """The labels that an option names, in the user's order."""
    labels = labels_field(fields, name, ordered=False) if name in fields else None
    ensure(labels is None or len(labels), f"{name} is empty")
    return labels
