"""Rows that give a number for each class by name: structs, maps, and objects written in cells."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from .._errors import LabelError, brief, listing
from .._inputs.labels import objects
from .._types import Array
from .arrow import ArrowColumn, decoded, from_matrix, is_text, to_numpy, unchunked
from .cells import QUOTED, unquoted
from .inference import as_text, integer_of, plain_spelling
from .numbers import numbers_of_text

_ENTRY = rf"({QUOTED}|[^\s,:{{}}'\"]+)\s*:\s*([-+.\deE]+|-?inf|-?Infinity|nan|NaN|null|true|false|True|False)"
_OBJECT = re.compile(rf"\s*\{{(?:\s*{_ENTRY}\s*,?)+\}}\s*")


def in_class_order(column: ArrowColumn, classes: Array | None, name: str, by_name: bool) -> ArrowColumn:
    """Such rows as lists in the order of the classes, and any other column as it is.

    Unless `by_name`, the fields of a struct that are named after no class are taken in their order.
    """
    array = unchunked(column)
    if pa.types.is_struct(array.type):
        names, columns = [field.name for field in array.type], array.flatten()
        if any(pa.types.is_nested(values.type) for values in columns):
            raise LabelError(
                f"{name} holds structs of {listing(names)}. Give a list of numbers for each row."
            )
        values = [numbers_of_text(each) if is_text(each.type) else to_numpy(each, name) for each in columns]
        matrix = np.stack(values, axis=1)
    elif pa.types.is_map(array.type) or _holds_objects(array):
        rows = array.to_pylist() if pa.types.is_map(array.type) else _parsed(decoded(array), name)
        (names, matrix), by_name = _matrix_of(rows), True
    else:
        return column
    known = np.arange(len(names)) if classes is None else classes
    places = {plain_spelling(key): place for place, key in enumerate(names)}
    order = [places.get(plain_spelling(label), -1) for label in as_text(known).tolist()]
    if sorted(order) == list(range(len(names))):
        return from_matrix(matrix[:, order])
    folded = {key.casefold() for key in places}
    is_named = any(label.casefold() in folded for label in as_text(known).tolist())
    if by_name or is_named or any(integer_of(key) is not None for key in names):
        advice = "List them in `classes=`." if classes is None else f"The classes are {listing(classes)}."
        raise LabelError(f"{name} has a value for each of {listing(names)}. {advice}")
    return from_matrix(matrix)


def _holds_objects(array: ArrowColumn) -> bool:
    first = array[0].as_py() if len(array) and not pa.types.is_nested(array.type) else None
    return isinstance(first, str) and bool(_OBJECT.fullmatch(first))


def _parsed(texts: ArrowColumn, name: str) -> list[list[tuple[str, str]]]:
    rows = []
    for text in texts.to_pylist():
        if not _OBJECT.fullmatch(text or ""):
            raise LabelError(f"{name} holds {brief(text)} among rows that name a number for each class.")
        rows.append([(unquoted(key), value) for key, value in re.findall(_ENTRY, text)])
    return rows


def _matrix_of(rows: Sequence[Sequence[tuple[str, object]] | None]) -> tuple[list[str], Array]:
    """The names, and a column for each. A row that lacks one has NaN."""
    entries = [(row, str(key), str(value)) for row, pairs in enumerate(rows) for key, value in pairs or ()]
    numbers, keys, values = zip(*entries, strict=True) if entries else ((), (), ())
    names, columns = np.unique(objects(keys), return_inverse=True)
    matrix = np.full((len(rows), len(names)), np.nan)
    matrix[list(numbers), columns] = numbers_of_text(pa.array(values, pa.string()))
    return names.tolist(), matrix
