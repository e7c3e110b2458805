"""Finds columns by name. The exact name wins; failing that, case and outer spaces do not matter."""

from collections.abc import Iterable, Sequence
from typing import Any

from .._errors import listing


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


def own_names(names: Iterable[Any], wanted: Sequence[str], table: str = "The table") -> list[Any]:
    """The wanted columns as the table spells them."""
    known = list(names)
    return [known[index] for index in find_columns(known, wanted, table)]
