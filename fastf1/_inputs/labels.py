"""Arrays of distinct labels: their one form, and how sets of them are compared and united.

Numbers are int64, or bool where all are. Past the range of int64 they are uint64, or Python integers
if some are negative too. Text is an object array of str or of bytes. Times keep their dtype.
The keys of groups may also be None, which sorts last. All the keys of that column are then objects.
"""

import numbers
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any

import numpy as np

from .._errors import LabelError, brief, listing
from .._types import Array

NO_LABELS: Array = np.empty(0, np.int64)

# Lists of labels look alike whatever they mean, and each meaning has another score.
LIST_ADVICE = (
    "If a row is a sample's set of labels, use MultilabelCounts.update_sets, or RankCounts for a ranking. "
    "If it is a sentence's tags, use SpanCounts or fastf1.seqeval to score entities, or join the rows into "
    "one list to score each tag."
)


def objects(items: Sequence[Any]) -> Array:
    return np.fromiter(items, object, len(items))


def kind_of(labels: Array) -> str:
    """What labels are, in words. Labels of different kinds are never compared."""
    if labels.dtype.kind == "O":
        if len(labels) and type(labels[0]) is str:
            return "text"
        first = next((label for label in labels if label is not None), None)
        if isinstance(first, np.generic) and first.dtype.kind in "mM":
            return kind_of(np.array([first]))
        if first is None:
            return "missing keys"
        return "text" if isinstance(first, str) else "bytes" if isinstance(first, bytes) else "numbers"
    return {"M": "dates", "m": "durations"}.get(labels.dtype.kind, "numbers")


def check_same_kind(first: Array, second: Array, names: tuple[str, str]) -> None:
    if len(first) and len(second) and len({kind_of(first), kind_of(second)} - {"missing keys"}) > 1:
        raise LabelError(
            f"Labels of different kinds never match: {names[0]} holds {kind_of(first)}, such as "
            f"{brief(first[0])}, and {names[1]} holds {kind_of(second)}, such as {brief(second[0])}. "
            "Convert one to the type of the other."
        )


def integers(values: Sequence[int]) -> Array:
    """Python integers in the first of int64, uint64 and object that holds them all."""
    low, high = min(values, default=0), max(values, default=0)
    if low >= -(2**63) and high < 2**63:
        return np.array(values, np.int64)
    return np.array(values, np.uint64) if low >= 0 and high < 2**64 else objects(values)


def concatenate(arrays: Sequence[Array]) -> Array:
    kinds = {array.dtype.kind for array in arrays}
    if len(kinds) > 1 and kinds & {"u", "O"}:  # NumPy would round them to float64
        items = [label for array in arrays for label in _items(array)]
        return objects(items) if None in items else _narrowed(items)
    if kinds in ({"M"}, {"m"}) and len({array.dtype for array in arrays}) > 1:
        return _concatenate_times(arrays)
    return np.concatenate(arrays)


def _concatenate_times(arrays: Sequence[Array]) -> Array:
    """In the finest unit that holds them all. NumPy takes the finest, and lets far dates wrap around."""
    units = sorted(
        {np.result_type(*(array.dtype for array in arrays)), *(array.dtype for array in arrays)}, reverse=True
    )
    for unit in units:
        if not any(len(_lost_in(unit, array)) for array in arrays):
            return np.concatenate([array.astype(unit) for array in arrays])
    far = next(lost[0] for array in arrays if len(lost := _lost_in(units[0], array)))
    raise LabelError(
        f"The label {far} does not fit in {units[0]}, the unit of other labels. Convert all of them to a "
        f"coarser unit, such as {units[-1]}."
    )


def _lost_in(unit: np.dtype[Any], times: Array) -> Array:
    try:
        return times[(times.astype(unit).astype(times.dtype) != times) & ~np.isnat(times)]
    except OverflowError:  # newer NumPy refuses what older NumPy wraps around
        return times[[np.abs(times.view(np.int64)).argmax()]]


def _items(labels: Array) -> list[Any]:
    return list(labels) if labels.dtype.kind in "mM" else labels.tolist()  # which would lose nanoseconds


def _narrowed(items: list[Any]) -> Array:
    """Labels of one kind in the form that they have without a missing key."""
    types = set(map(type, items))
    if types <= {int, bool} and types != {bool}:
        return integers(list(map(int, items)))
    return objects(items) if isinstance(items[0], str | bytes) else np.array(items)


def ends_with_missing(keys: Array) -> bool:
    """For sorted keys."""
    return keys.dtype.kind == "O" and len(keys) > 0 and keys[-1] is None


def split_missing(keys: Array) -> tuple[Array, Array]:
    """The keys that are not None, and which are."""
    if keys.dtype.kind != "O":
        return keys, np.zeros(len(keys), bool)
    is_none = np.equal(keys, np.array(None))
    present = keys[~is_none] if is_none.any() else keys
    is_text = len(present) and isinstance(present[0], str | bytes)
    return present if is_text else _narrowed(present.tolist()), is_none


def with_missing(present: Array, is_none: Array) -> Array:
    """The inverse of `split_missing`."""
    if not is_none.any():
        return present
    keys = np.full(len(is_none), None, object)
    keys[~is_none] = objects(_items(present))
    return keys


def around_missing(convert: Callable[[Array], Array], keys: Array) -> Array:
    present, is_none = split_missing(keys)
    return with_missing(convert(present), is_none)


def unite(arrays: Sequence[Array]) -> tuple[Array, list[Array]]:
    """The sorted distinct labels of arrays of one kind, and where each array's labels are among them."""
    merged = concatenate([array for array in arrays if len(array)] or [NO_LABELS])
    if merged.dtype.kind == "O":
        items = merged.tolist()
        found = dict.fromkeys(items)
        distinct = [*sorted(found.keys() - {None}), None] if None in found else sorted(found)
        place = dict(zip(distinct, range(len(distinct)), strict=True))
        labels, places = objects(distinct), np.fromiter(map(place.__getitem__, items), np.intp, len(items))
    else:
        labels, places = np.unique(merged, return_inverse=True)
    ends = np.cumsum([len(array) for array in arrays]).tolist()
    return labels, [places[start:stop] for start, stop in zip(chain([0], ends), ends, strict=False)]


def check_distinct(labels: Array, name: str) -> None:
    distinct, (places,) = unite([labels])
    if len(distinct) < len(labels):
        raise ValueError(f"{name} names {listing(distinct[np.bincount(places) > 1])} more than once.")


def locate(labels: Array, wanted: Array) -> Array:
    """The index of each wanted label among sorted labels of the same kind, or -1."""
    if len(labels) == 0 or len(wanted) == 0:
        return np.full(len(wanted), -1, np.intp)
    if labels.dtype != wanted.dtype:
        merged = concatenate([labels, wanted])
        labels, wanted = merged[: len(labels)], merged[len(labels) :]
    places = np.minimum(labels.searchsorted(wanted), len(labels) - 1)
    return np.where(labels[places] == wanted, places, -1)


def is_among(labels: Array, others: Array) -> Array:
    """Whether each label is one of the others, which are of the same kind and in any order."""
    return locate(np.sort(others), labels) >= 0


def is_missing(value: Any) -> bool:
    if value is None or type(value).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return True
    return isinstance(value, float | np.floating | np.datetime64 | np.timedelta64) and bool(value != value)


def bad_label(name: str, position: object, value: Any) -> LabelError:
    """The error for a value that cannot be a label."""
    error = LabelError(_describe(name, position, value))
    error.culprit = name, position, value
    return error


@contextmanager
def rows_from(first: int) -> Iterator[None]:
    """Makes the position of a bad label in a batch its position in the whole."""
    try:
        yield
    except LabelError as error:
        if not error.culprit or not isinstance(error.culprit[1], int):
            raise
        name, position, value = error.culprit
        raise bad_label(name, first + position, value) from None


def _describe(name: str, position: object, value: Any) -> str:
    if is_missing(value):
        shown = "" if value is None else f" ({brief(value)})"
        return f"{name} has a missing label{shown} at position {position}. Fill it in, or drop that row."
    number = float(value) if isinstance(value, np.floating) else value
    size = abs(number) if isinstance(number, int | float) else 0
    if 0 < size < 2**63 and value % 1:
        problem = (
            "which is not a whole number. If these are probabilities or scores, turn them into labels first, "
            "for example with `scores >= 0.5` or `scores.argmax(axis=1)`."
        )
    elif size >= 2**63:
        problem = "which does not fit in 64 bits with the others. Mend that row, or use text for such ids."
    elif isinstance(value, str | bytes | numbers.Real | np.bool_):
        problem = "among labels of another type. Convert them all to one type."
    else:
        problem = "but a label is a whole number, a bool, a string or a datetime64."
        if isinstance(value, Collection):
            problem += f" {LIST_ADVICE}"
    return f"{name} holds {brief(value)} at position {position}, {problem}"
