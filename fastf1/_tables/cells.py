"""Lists in a column: stored as lists, or written out in cells of text."""

import ast
import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._engine.encoding import encode
from .._errors import LabelError, RowError, brief, listing
from .._inputs.containers import as_column, as_labels
from .._inputs.labels import bad_label
from .._types import Array, Data, Label
from .arrow import ArrowColumn, decoded, from_numpy, is_list, is_text, to_numpy, unchunked
from .checks import COMMON_PADDING
from .inference import as_text, integer_of, plain_spelling

# Lists that were split from text say so in their type, as their labels get theirs at the end.
_UNTYPED = pa.field("untyped", pa.large_string())
_BRACKETED = r"(?s)^\s*(\[.*\]|\{.*\}|\(.*\)|set\(\))\s*$"
QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_ITEM = re.compile(rf"\s*(?:np\.\w+\(({QUOTED}|[^()]*)\)|({QUOTED})(?=[\s,]|$)|([^,]+))\s*,?", re.DOTALL)
_NUMBERS = re.compile(r"(?i)(?:\s*(?:[-+.\d][-+.\de]*|true|false|-?inf|nan)(?=\s|$))+\s*")
_INDICATORS = {"0", "1", "0.0", "1.0", "0.", "1.", "true", "false"}


def as_lists(column: ArrowColumn, name: str, separator: str | None, default: str = "|") -> ArrowColumn:
    """One list a row. A lone label is a list of one, and an empty cell a list of none."""
    array = unchunked(column)
    if isinstance(array.type, pa.FixedShapeTensorType) and sum(n > 1 for n in array.type.shape) < 2:
        array = array.storage
    inner = array.type.value_type if is_list(array.type) else getattr(array.type, "storage_type", array.type)
    if pa.types.is_nested(inner):
        raise LabelError(f"{name} holds {array.type}. Give each row a flat list of labels, or of numbers.")
    if is_list(array.type):
        if array.null_count:
            raise bad_label(name, int(to_numpy(array.is_null()).argmax()), None)
        if (items := array.flatten()).null_count:
            row = bounds_of(array).searchsorted(to_numpy(items.is_null()).argmax(), "right") - 1
            raise RowError(int(row), f"has a missing value in a list. {name} must have none.")
        return _plain_lists(array)
    values = decoded(array)
    if pa.types.is_null(values.type):
        values = values.cast(pa.large_string())
    if not is_text(values.type):
        return pa.LargeListArray.from_arrays(from_numpy(np.arange(len(values) + 1)), values)
    cells = pc.dictionary_encode(values, null_encoding="encode")
    texts = cells.dictionary.cast(pa.large_string())
    if texts.null_count:
        texts = texts.fill_null("")
    return _split(texts, name, separator, default).take(cells.indices)


def _plain_lists(lists: ArrowColumn) -> ArrowColumn:
    """In a layout that PyArrow can take rows from, and with no dictionary to copy along."""
    items = lists.flatten()
    is_view = isinstance(lists.type, pa.ListViewType | pa.LargeListViewType)
    if (plain := decoded(items)) is items and not is_view:
        return lists
    return pa.LargeListArray.from_arrays(from_numpy(bounds_of(lists)), plain)


def without_padding(lists: ArrowColumn, padding: Label) -> ArrowColumn:
    items, text = lists.flatten(), str(padding).strip()
    number = integer_of(text)
    if is_text(items.type):
        spellings = [text] if number is None else [text, str(number), f"{number}.0", f"{number}."]
        is_label = ~to_numpy(pc.is_in(items, pa.array(spellings)))
    elif number is not None and (pa.types.is_integer(items.type) or pa.types.is_floating(items.type)):
        is_label = to_numpy(items) != number
    else:
        return lists
    return keeping_items(lists, items, is_label, pa.large_list(lists.type.value_field))


def keeping_items(lists: ArrowColumn, items: ArrowColumn, is_kept: Array, kind: Any) -> ArrowColumn:
    bounds = np.concatenate([[0], np.cumsum(is_kept, dtype=np.int64)])[bounds_of(lists)]
    return pa.LargeListArray.from_arrays(from_numpy(bounds), items.filter(from_numpy(is_kept)), kind)


def bounds_of(lists: ArrowColumn) -> Array:
    """Row r holds the items bounds[r] to bounds[r + 1] of the flattened lists."""
    if isinstance(lists, pa.ListArray | pa.LargeListArray) and len(lists) and not lists.null_count:
        offsets = to_numpy(lists.offsets)
        return np.subtract(offsets, offsets[0], dtype=np.int64)
    return np.concatenate([[0], np.cumsum(to_numpy(pc.list_value_length(lists)), dtype=np.int64)])


def is_untyped(lists: ArrowColumn) -> bool:
    return bool(lists.type.value_field.name == _UNTYPED.name)


def _split(texts: ArrowColumn, name: str, separator: str | None, default: str) -> ArrowColumn:
    kind = pa.large_list(_UNTYPED)
    # With another separator, brackets are part of the labels, as in [CLS]|[SEP].
    if (separator or ",").strip() in ("", ",") and to_numpy(
        pc.match_substring_regex(texts, _BRACKETED)
    ).any():
        return pa.array([_items(text, name, separator or default) for text in texts.to_pylist()], kind)
    pieces = pc.split_pattern(texts, separator or default)
    items = pc.utf8_trim_whitespace(pieces.flatten())
    return keeping_items(pieces, items, to_numpy(pc.binary_length(items)) > 0, kind)


def _items(text: str, name: str, separator: str) -> list[str]:
    """Those of a list as Python, JSON, NumPy, Spark, DuckDB or PostgreSQL prints one."""
    if not re.match(_BRACKETED, text):
        return [item for item in map(str.strip, text.split(separator)) if item]
    inner = text.strip().removeprefix("set")[1:-1]
    if "," not in inner and _NUMBERS.fullmatch(inner):
        items = inner.split()
    else:
        items = ["".join(groups).strip() for groups in _ITEM.findall(inner)]
    if any(item == "..." or item.startswith(("... ", "[")) for item in items):
        raise LabelError(
            f"{name} holds {brief(text)}, a list that is nested or was cut short when printed. Write each "
            "list flat and in full, as JSON does. If it is no list, pass `label_separator='|'`."
        )
    return [unquoted(item) for item in items if item]


def unquoted(item: str) -> str:
    if not re.fullmatch(QUOTED, item, re.DOTALL):
        return item
    if "\\" not in item:
        return item[1:-1]
    try:
        # JSON writes a slash with a backslash, and a character past U+FFFF as two.
        text = ast.literal_eval(re.sub(r"\\(.)", lambda m: "/" if m[1] == "/" else m[0], item))
        return text.encode("utf-16", "surrogatepass").decode("utf-16")
    except (SyntaxError, ValueError):
        return item[1:-1]


def as_matrix(lists: ArrowColumn, name: str) -> Array:
    """Lists of numbers, all of one length, as the rows of a matrix."""
    lists = unchunked(lists)
    items = lists.flatten()
    if not width_of(lists):
        lengths = np.diff(bounds_of(lists))
        raise ValueError(
            f"{name} has lists of {lengths.min():,} to {lengths.max():,} values. Give each row one number "
            "for every class."
        )
    if is_text(items.type):
        try:
            is_word = pc.ascii_is_alpha(items[:1])[0].as_py() and items[0].as_py().lower() in (
                "true",
                "false",
            )
            items = items.cast(pa.bool_() if is_word else pa.float64())
        except pa.ArrowInvalid as error:
            raise ValueError(f"{name} must hold lists of numbers. {error}.") from error
    return to_numpy(items, name).reshape(len(lists), -1)


def has_rows_of_indicators(lists: ArrowColumn) -> bool:
    """Whether the lists are the rows of a 0/1 matrix. As sets of labels, they would be all but alike."""
    lists = unchunked(lists)
    if (width := width_of(lists) or 0) < 2:
        return False
    if not {str(item).lower() for item in lists[0].as_py()} <= _INDICATORS:
        return False
    # Longer rows repeat a value, which a set does not. Any fault in them is then for the counts to name.
    return bool(width > 2 or len(pc.unique(lists.flatten())) <= 2)


def width_of(lists: ArrowColumn) -> int | None:
    """The length of every list, if they have one."""
    if pa.types.is_fixed_size_list(lists.type):
        return int(lists.type.list_size)
    lengths = to_numpy(pc.list_value_length(lists))
    return int(lengths[0]) if lengths.min() == lengths.max() else None


def as_positions(lists: ArrowColumn, classes: Data, width: int, name: str) -> Array:
    """For the flattened lists, the column of each label in a matrix of `classes`, or of 0, 1 and so on."""
    labels, (codes,) = encode([as_column(unchunked(lists).flatten(), f"{name}, with its lists end to end,")])
    known = np.arange(width) if classes is None else as_labels(classes, "classes")
    if len(known) != width:
        raise ValueError(f"{len(known):,} classes are named, but a row has {width:,} values. Name each.")
    places = {text: place for place, text in enumerate(as_text(known))}
    positions = np.array([places.get(text, -1) for text in as_text(labels)], np.intp)
    if len(strays := np.flatnonzero(positions < 0)):
        places = {plain_spelling(text): place for text, place in places.items()}
        positions[strays] = [places.get(plain_spelling(text), -1) for text in as_text(labels[strays])]
    if len(unknown := labels[positions < 0]):
        advice = "Name the class of each value in order, with `classes=`." * (classes is None)
        if (first := integer_of(str(unknown[0]))) in COMMON_PADDING:
            advice = f"If {first} fills short rows, pass `padding={first}`."
        raise ValueError(
            f"{name} holds {listing(unknown)}, but the other side has values only for {listing(known)}. "
            + (advice or "Give it a value for each, or write the labels alike.")
        )
    return positions[codes]


def as_indicators(lists: ArrowColumn, classes: Data, width: int, name: str, k: int | None = None) -> Array:
    """Lists of labels, or the first `k` of each, as a 0/1 matrix."""
    lists = pc.list_slice(unchunked(lists), 0, k) if k else unchunked(lists)
    matrix = np.zeros((len(lists), width), bool)
    rows = np.repeat(np.arange(len(lists)), np.diff(bounds_of(lists)))
    matrix[rows, as_positions(lists, classes, width, name)] = True
    return matrix
