"""Finds columns by name. The exact name wins; failing that, case and outer spaces do not matter."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from .._errors import listing


class Wanted(NamedTuple):
    """What to read of a source. A batch has `columns`, named as they are spelled here, with no gap."""

    columns: Sequence[str]
    numbers: frozenset[str] = frozenset()  # finite ones
    optional: frozenset[str] = frozenset()  # these may have gaps
    spare: frozenset[str] = frozenset()  # optional ones that are null where a file lacks or nests them
    labels: frozenset[str] = frozenset()  # the truth and the predictions
    matrix: bool = False  # the rows of a 2-D array stay together, as lists


def plain_name(name: object) -> str:
    return str(name).strip().casefold()


def matching_columns(names: Sequence[Any], wanted: str) -> list[int]:
    if exact := [index for index, name in enumerate(names) if name == wanted]:
        return exact
    plain = plain_name(wanted)
    return [index for index, name in enumerate(names) if plain_name(name) == plain]


def find_columns(names: Sequence[Any], wanted: Sequence[str], table: str = "The table") -> list[int]:
    """The position of each wanted column."""
    positions: dict[Any, list[int]] = {}
    for index, name in enumerate(names):
        positions.setdefault(name, []).append(index)
    found = []
    for name in wanted:
        matches = positions.get(name) or matching_columns(names, name)
        if not matches:
            raise ValueError(
                f"{table} has no column {name!r}. Its columns are: {listing(names, 40) or 'none'}."
            )
        if len(matches) > 1:
            raise ValueError(f"{table} has {len(matches)} columns named like {name!r}. Rename all but one.")
        found.append(matches[0])
    return found


def stored_names(names: Iterable[Any], wanted: Sequence[str], table: str = "The table") -> list[Any]:
    """The wanted columns as the table spells them."""
    known = list(names)
    return [known[index] for index in find_columns(known, wanted, table)]
