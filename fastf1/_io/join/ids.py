"""The ids of a join: their one form, their hashes, and which of them are equal.

Ids are integers or bytes. They match if they read the same without outer spaces, so the integer 7 in
one file is "7" in another, but not "007".
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..._kernels.hashing import KeyTable
from ..._kernels.partition import fold_integers, fold_texts
from ..._kernels.text import Vocabulary
from ..._tables.arrow import (
    ArrowColumn,
    Table,
    bytes_of,
    concatenate,
    decoded,
    from_numpy,
    to_numpy,
    unchunked,
)
from ..._types import Array
from .audit import EXAMPLES, Ids

INTEGERS, BYTES = pa.int64(), pa.large_binary()
DECODED_BYTES = 8 << 20  # ids that come as codes of a dictionary are spelled out this many at a time
# As Spark and R write large integers that they hold as floats. A hexadecimal id such as 1e5 is neither.
WITH_EXPONENT = r"^-?[1-9](\.[0-9]+[eE]\+?|[eE]\+)[0-9]{1,2}$"


def as_ids(column: ArrowColumn, is_untyped: bool = False) -> ArrowColumn:
    """A dictionary of text stays one, for `with_decoded_ids`. In untyped text, 7.0 is 7."""
    ids = unchunked(column)
    if pa.types.is_dictionary(ids.type) and len(ids.dictionary) < len(ids):
        entries = as_ids(ids.dictionary, is_untyped)
        if entries.type == BYTES:
            return pa.DictionaryArray.from_arrays(ids.indices, entries, safe=False)
    ids = decoded(ids)
    kind = ids.type
    if kind == pa.uuid():
        return pa.array([str(value) for value in ids.to_pylist()], BYTES)
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        with suppress(pa.ArrowInvalid):  # fractions, and numbers past int64
            return ids.cast(INTEGERS)
    if pa.types.is_binary(kind) or kind == BYTES or pa.types.is_fixed_size_binary(kind):
        return ids.cast(BYTES)
    if pa.types.is_timestamp(kind):  # which each unit writes with its own number of zeros
        text = ids.cast(pa.timestamp(kind.unit)).cast(pa.large_string())
        return pc.replace_substring_regex(text, r"(\.\d*[1-9])0*$|\.0*$", r"\1").cast(BYTES)
    text = ids if kind in (pa.string(), pa.large_string()) else ids.cast(pa.large_string())
    offsets, data = bytes_of(text)
    lowest = data[offsets[0] : offsets[-1]].min(initial=255)  # most ids are spared a copy
    ids = (pc.ascii_trim_whitespace(text) if lowest <= ord(" ") else text).cast(BYTES)
    is_decimal = pa.types.is_decimal(kind) and kind.scale > 0
    return _plain_integers(ids) if (is_untyped or is_decimal) and lowest <= ord(".") else ids


def with_decoded_ids(tables: Iterable[Table], n_ids: int) -> Iterator[Table]:
    """Few long ids take little memory as codes, but a batch of them may take hundreds of MB as text."""
    for table in tables:
        coded = {at: unchunked(table[at]) for at in range(n_ids) if pa.types.is_dictionary(table[at].type)}
        if not coded:
            yield table
            continue
        row_bytes = sum(ids.dictionary.nbytes // len(ids.dictionary) for ids in coded.values())
        step = DECODED_BYTES // row_bytes + 1
        for start in range(0, len(table), step):
            part = table.slice(start, step)
            for at, ids in coded.items():
                part = part.set_column(at, table.column_names[at], decoded(ids.slice(start, step)))
            yield part


def as_bytes(ids: ArrowColumn) -> ArrowColumn:
    """Ids to compare with those of another type."""
    ids = unchunked(ids)
    return ids.cast(pa.large_string()).cast(BYTES) if ids.type == INTEGERS else _plain_integers(ids)


def _plain_integers(ids: ArrowColumn) -> ArrowColumn:
    """pandas writes 7.0 for 7 in a column that had gaps, Spark 1.0E7 for ten million, and R 1e+07."""
    offsets, data = bytes_of(ids)
    if not (data.take(offsets[:-1], mode="clip") <= ord("9")).any():
        return ids
    text = data[offsets[0] : offsets[-1]]
    if not ((text == ord(".")) | (text == ord("+"))).any():
        return ids
    ids = pc.replace_substring_regex(ids, r"^(-?[0-9]+)\.0*$", r"\1")
    if not pc.any(has_exponent := pc.match_substring_regex(ids, WITH_EXPONENT)).as_py():
        return ids
    written = ids.filter(has_exponent).to_pylist()
    numbers = (Decimal(text.decode()) for text in written)
    plain = [b"%d" % int(n) if n == int(n) else text for n, text in zip(numbers, written, strict=True)]
    return pc.replace_with_mask(ids, has_exponent, pa.array(plain, BYTES))


def hashes_of(columns: Sequence[ArrowColumn]) -> Array:
    """Equal for rows whose ids match, whatever their types."""
    hashes = np.zeros(len(columns[0]), np.uint64)
    for ids in map(unchunked, map(decoded, columns)):
        if ids.type == INTEGERS:
            fold_integers(hashes, to_numpy(ids))
        else:
            fold_texts(hashes, *bytes_of(ids))
    return hashes


def number(columns: Sequence[ArrowColumn]) -> tuple[Array, int]:
    """A code for each row, which counts the distinct ids as they first come, and how many there are."""
    if len(columns[0]) == 0:
        return np.empty(0, np.intp), 0
    keys = [
        to_numpy(ids) if ids.type == INTEGERS else Vocabulary().encode_offsets(*bytes_of(ids))
        for ids in map(unchunked, columns)
    ]
    if len(columns) == 1 and columns[0].type == BYTES:
        codes = keys[0]
    else:
        table = KeyTable(len(keys))
        table.reserve(len(keys[0]) // 4)  # which it doubles: an id mostly comes once on each of two sides
        codes = table.encode(*keys)
    return codes.astype(np.intp), int(codes.max()) + 1


def stack(columns: Sequence[ArrowColumn]) -> ArrowColumn:
    """One id column of several tables, which may have integers in some and bytes in others."""
    is_mixed = len({ids.type for ids in columns}) > 1
    return unchunked(concatenate([as_bytes(ids) for ids in columns] if is_mixed else columns))


def describe(columns: Sequence[ArrowColumn], rows: Array) -> Ids:
    """The ids of some rows, for a message."""
    if len(rows) == 0:
        return Ids()
    names = [str(index) for index in range(len(columns))]
    table = pa.Table.from_arrays(list(columns), names).take(from_numpy(rows))
    # Not bottom_k_unstable, which raises a TypeError in PyArrow 25.
    least = table.take(pc.select_k_unstable(table, EXAMPLES, [(name, "ascending") for name in names]))
    return Ids(len(rows), [tuple(map(readable, row.values())) for row in least.to_pylist()])


def readable(value: Any) -> Any:
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else value
