"""What the readers share: what they are asked for, and what they give."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from ..._tables.columns import Wanted, find_columns, matching_columns
from .files import File

HEAD_BYTES, BLOCK_BYTES = 1 << 21, 1 << 23  # of text: the first block of a file, and the others
BATCH_ROWS, BATCH_VALUES = 1 << 20, 1 << 22  # of typed data


class Options(NamedTuple):
    """Those of a Source, which it shares with its readers."""

    files: list[File]
    hints: tuple[str, ...]
    header: bool
    bare: str | None
    exact_labels: bool
    with_gaps: list[File]  # readers add to it
    label_prefixes: list[str]  # a column whose name starts with one holds a label, so it may not come late


def bare_name(file: File, options: Options) -> str:
    """That of the one column of an array."""
    if options.bare is None:
        raise ValueError(
            f"{file} holds one array, not a table, and has no ids. Pair it with another by position: "
            "through `truth=`, and without `on=`."
        )
    return options.bare


def positions_of(wanted: Wanted, names: Sequence[str], file: File) -> dict[str, int]:
    """Where the file stores each wanted column. Those that only its folders give are left out."""
    known = [*names, *(name for name in file.partitions if not matching_columns(names, name))]
    needed = [n for n in wanted.columns if n not in wanted.spare or len(matching_columns(names, n)) == 1]
    found = zip(needed, find_columns(known, needed, str(file)), strict=True)
    positions = {name: index for name, index in found if index < len(names)}
    if not positions:
        raise ValueError(f"{file} stores none of the columns that are asked for: its folders give them all.")
    return positions


class Block(NamedTuple):
    """A part of a file: `read(data)` gives its checked batch, on any thread."""

    file: File
    size: float  # its share of the file's bytes
    read: Callable[[Any], Any]
    data: Any
    is_entire_file: bool = False  # all the rows of a text file, which can be read with those of others


class Reader(ABC):
    """Reads the files of one format, one after another."""

    def __init__(self, options: Options) -> None:
        self.options = options

    @abstractmethod
    def names(self, file: File) -> list[str] | None:
        """The columns that a file stores, or None if it is empty."""

    @abstractmethod
    def blocks(self, file: File, wanted: Wanted) -> Iterator[Block]: ...

    def nested_names(self, file: File) -> list[str]:
        """Those of the fields within its columns, such as doc.label."""
        return []

    def is_text(self, file: File) -> bool:
        return True

    def shape(self, file: File) -> tuple[int, ...] | None:
        return None

    def sparse_width(self, file: File) -> int | None:
        """The number of its columns, if it is a sparse matrix."""
        return None

    def is_zeros_and_ones(self, file: File) -> bool:
        """Asked only of a file that has a shape."""
        return False

    def place(self, file: File, row: int) -> str:
        return f"Row {row} of {file}"
