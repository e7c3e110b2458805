"""Rows and columns that carry names. They are matched by name, or refused where position would mislead."""

from collections.abc import Mapping, Sequence
from itertools import combinations, takewhile
from typing import Any

import numpy as np

from .._errors import brief
from .._types import Array, Data
from .arrays import is_instance
from .arrow import slices_of
from .containers import is_arrow_column, pandas_values

_NEVER_INDEXED = frozenset([np.ndarray, list, type(None)])


def check_row_order(**arguments: Data) -> None:
    """Refuses pandas objects that name the same rows in different orders, as rows are paired by position."""
    if _NEVER_INDEXED.issuperset(map(type, arguments.values())):
        return
    indexed = [
        (name, data.index)
        for name, data in arguments.items()
        if hasattr(type(data), "iloc") and is_instance(data, "pandas", "Series", "DataFrame")
    ]
    for (name, index), (other_name, other) in combinations(indexed, 2):
        if is_reordered(index, other):
            by_index = f"pass {other_name}.loc[{name}.index]" if index.is_unique else "sort both by it"
            raise ValueError(
                f"The indexes of {name} and {other_name} hold the same values in another order. To pair the "
                f"rows by index, {by_index}. To pair them by position, pass {other_name}.to_numpy()."
            )


def is_reordered(first: Any, second: Any) -> bool:
    """Whether two pandas indexes hold the same values in another order."""
    if len(first) != len(second) or first.nlevels != second.nlevels or first.equals(second):
        return False
    # A pass over each rules out nearly all other indexes, such as that of a split beside 0, 1, 2.
    are_integers = first.dtype.kind in "iu" and second.dtype.kind in "iu"
    if are_integers and not (first.hasnans or second.hasnans):
        if (first.min(), first.max()) != (second.min(), second.max()):
            return False
    elif not second.isin(first[:1]).any():
        return False
    codes = first.append(second).factorize(use_na_sentinel=False)[0].reshape(2, -1)
    return not np.array_equal(*codes) and np.array_equal(np.bincount(codes[0]), np.bincount(codes[1]))


def mapping_rows(data: Data) -> Sequence[Mapping[Any, Any]] | None:
    """The rows of a list or a column of dicts. None for anything else."""
    is_objects = getattr(data, "ndim", None) == 1 and getattr(data, "dtype", None) == np.dtype(object)
    rows = np.asarray(data) if is_objects else data if isinstance(data, list | tuple) else ()
    return rows if len(rows) and isinstance(rows[0], Mapping) else None  # type: ignore[return-value]


def column_names(data: Data, ndim: int = 2) -> tuple[str, ...] | None:
    """The names of a frame's columns, of a struct's fields or of the keys of dict rows.

    With ndim=1, those of a pandas Series' items. None where they are 0, 1, 2 by default, or one repeats.
    """
    if type(data) is np.ndarray and data.dtype != object:
        return None
    found = (
        _column_names(data) if ndim == 2 else data.index if is_instance(data, "pandas", "Series") else None
    )
    if found is None or (is_instance(found, "pandas", "RangeIndex") and (found.start, found.step) == (0, 1)):
        return None
    names = tuple(map(str, found))
    return names if len(set(names)) == len(names) > 0 else None


def _column_names(data: Data) -> Any:
    if is_instance(data, "pyarrow", "Table", "RecordBatch", "RecordBatchReader"):
        return data.schema.names
    if len(getattr(data, "shape", ())) > 1:
        return getattr(data, "columns", None)
    if (rows := mapping_rows(data)) is not None:
        return rows[0].keys()
    if hasattr(data, "__len__") and is_arrow_column(column := pandas_values(data)):
        first = next(slices_of(column), None)
        if first and first.array.format == "+s":
            return [field.name for field in first.array.children]
    return None


def order_of_names(
    names: tuple[str, ...] | None, wanted: tuple[str, ...] | None, sides: tuple[str, str]
) -> Array | None:
    """The place among `names` of each wanted one, if they are the same names in another order.

    Other names are matched by position, unless they show that the columns are in another order.
    """
    if names is None or wanted is None or names == wanted or len(names) != len(wanted):
        return None
    places = _places(names)
    if places.keys() == set(wanted):
        return np.array([places[name] for name in wanted])
    folded = [[name.strip().casefold() for name in side] for side in (names, wanted)]
    stems = [_without_affixes(side) for side in folded]
    # A shared stem alone shows nothing: label_1 and label_2 may well go with p0 and p1.
    ours, theirs = stems if set(stems[0]) == set(stems[1]) else folded
    places = _places(ours)
    for place, name in enumerate(theirs):
        if name != ours[place] and name in places:
            raise ValueError(
                f"{brief(names[places[name]])} is column {places[name]} of {sides[0]}, and "
                f"{brief(wanted[place])} is column {place} of {sides[1]}. To match the columns by name, give "
                "both the same names. To match them by position, pass the frame's .to_numpy()."
            )
    return None


def _places(names: Sequence[str]) -> dict[str, int]:
    return dict(zip(names, range(len(names)), strict=True))


def _without_affixes(names: list[str]) -> list[str]:
    """Drops what all the names start and end with, as in p_cat and p_dog."""
    for _ in ("start", "end"):
        shared = takewhile(lambda pair: pair[0] == pair[1], zip(min(names), max(names), strict=False))
        length = len(list(shared))
        names = [name[length:][::-1] for name in names]
    return names
