"""Files of any format as one run of Arrow batches, read on several threads."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa

from .._engine.threads import in_threads, usable_threads
from .._errors import LabelError, RowError, listing
from .._inputs.labels import bad_label
from .._progress import Progress
from .._tables.arrow import Table, as_text, table_of
from .._tables.columns import Wanted, matching_columns, plain_name
from .readers import open_reader
from .readers.base import HEAD_BYTES, Block, Options, Reader
from .readers.files import File, reading
from .readers.paths import find_files
from .readers.values import with_constants

_Result = TypeVar("_Result")

AHEAD = 4  # batches for each thread, whose results wait for the caller


class Source:
    """The rows of files, globs, folders, URLs or standard input.

    `hints` are names that the header may hold, which tell it from titles above it. `bare` names the column of
    a .npy file or of one label a line. `reread` keeps a copy of a pipe, so that it can be read twice.
    With `conll`, text files other than CSV and JSON are read as CoNLL. `exact_labels` takes no row for sums.
    """

    is_files = can_reread = True
    is_duckdb = False

    def __init__(
        self,
        patterns: Iterable[str | os.PathLike[str]],
        hints: Sequence[str] = (),
        *,
        header: bool = True,
        bare: str | None = None,
        conll: bool = False,
        reread: bool = False,
        exact_labels: bool = False,
        progress: Progress | None = None,
    ) -> None:
        self.files = find_files(patterns)
        self.size = sum(file.size for file in self.files)
        self.title = str(self.files[0]) + (f" and {len(self.files) - 1:,} more" * (len(self.files) > 1))
        self.place = f" of {self.title}"  # follows the names of its columns in messages
        self._options = Options(self.files, tuple(hints), header, bare, exact_labels, [], [])
        self._conll = conll
        self._readers: dict[str, Reader] = {}
        self._progress = progress or Progress()
        self._progress.total += self.size
        for file in self.files:
            if reread and file.is_pipe:
                file.keep_copy()

    def _reader(self, file: File) -> Reader:
        if (format := self._format(file)) not in self._readers:
            self._readers[format] = open_reader(format, self._options)
        return self._readers[format]

    def _format(self, file: File) -> str:
        is_conll = self._conll and file.format == "delimited" and file.suffix != ".csv"
        return "conll" if is_conll else file.format

    @property
    def is_conll(self) -> bool:
        return self._format(self._first[0]) == "conll"

    @cached_property
    def _first(self) -> tuple[File, list[str]]:
        for first in self.names_by_file():
            return first
        raise ValueError(f"{self.files[0]} is empty: it has no header and no rows.")

    @property
    def names(self) -> list[str]:
        """The columns that the first file stores."""
        return self._first[1]

    @property
    def shape(self) -> tuple[int, ...] | None:
        """That of the first file, without axes of length 1, if it is a .npy array."""
        file = self._first[0]
        return self._reader(file).shape(file)

    @property
    def with_gaps(self) -> list[File]:
        """The files of one label a line in which reading skipped empty lines between labels."""
        return list(dict.fromkeys(self._options.with_gaps))

    def has(self, name: str) -> bool:
        return self._stores(name) or bool(matching_columns(list(self._first[0].partitions), name))

    def _stores(self, name: str) -> bool:
        return bool(
            matching_columns(self.names, name) or ("." in name and matching_columns(self._nested, name))
        )

    @cached_property
    def _nested(self) -> list[str]:
        with reading(file := self._first[0]):
            return self._reader(file).nested_names(file)

    def is_text(self, name: str) -> bool:
        """Whether a column comes as text that has yet to get its type."""
        return self._has_text or not self._stores(name)

    def is_bfloat16(self, name: str) -> bool:
        return False

    def sparse_width(self, name: str) -> int | None:
        with reading(file := self._first[0]):
            return self._reader(file).sparse_width(file)

    def is_indicator_matrix(self, name: str) -> bool:
        """Whether a column is a 2-D array of 0 and 1."""
        if len(self.shape or ()) != 2:
            return False
        with self._unchanged(), reading(self.title):
            return all(file.is_empty or self._reader(file).is_zeros_and_ones(file) for file in self.files)

    @cached_property
    def _has_text(self) -> bool:
        return any(not file.is_empty and self._reader(file).is_text(file) for file in self.files)

    def names_by_file(self) -> Iterator[tuple[File, list[str]]]:
        """The columns that each file stores. Engines write empty parts beside the others, which have none."""
        for file in self.files:
            with reading(file):
                names = None if file.is_empty else self._reader(file).names(file)
            if names is not None:
                yield file, names

    def refuse_later_columns(self, prefix: str) -> None:
        """Only the first rows' columns are read, so no later one may start as those of labels do."""
        known = {"", *map(plain_name, self.names)}
        self._options.label_prefixes.append(prefix)
        for file, names in self.names_by_file():
            if later := [n for n in names if plain_name(n) not in known and plain_name(n).startswith(prefix)]:
                raise ValueError(
                    f"The columns {listing(later)} are in {file}, but not in the first file. Choose the "
                    "columns of labels with `label_columns=`."
                )

    def map(
        self, work: Callable[[Table], _Result], wanted: Wanted, ahead: int = AHEAD
    ) -> Generator[_Result, None, None]:
        """Yields `work` of each batch, in order. The thread that read a batch works on it.

        A thread holds up to `ahead` results that wait for their turn.
        A RowError or LabelError from `work` reaches the caller with its file and its row there.
        """
        text = {name for name in set(wanted.columns) - wanted.numbers - wanted.spare if self.is_text(name)}
        file, first_row = self._first[0], 0
        with self._unchanged(), closing(self._blocks(wanted)) as blocks:
            run = partial(self._run, work, wanted, text)
            for outcome in _pipeline(run, _gathered(blocks), ahead):
                if outcome.file is not file:
                    file, first_row = outcome.file, 0
                with self._located(file, first_row):
                    if outcome.error:
                        raise outcome.error
                first_row += outcome.rows
                yield from outcome.results

    @contextmanager
    def _unchanged(self) -> Iterator[None]:
        """A file that changes under the read gives a mixture of versions, or an error that misleads."""
        try:
            yield
        except (ValueError, OSError):
            with suppress(OSError):
                self._check_unchanged()
            raise
        with reading(self.title):
            self._check_unchanged()

    def _check_unchanged(self) -> None:
        for file in self.files:
            file.check_unchanged()

    def _blocks(self, wanted: Wanted) -> Generator[Block, None, None]:
        for file in self.files:
            with reading(file):
                if not file.is_empty:
                    yield from self._reader(file).blocks(file, wanted)

    def _run(
        self, work: Callable[[Table], _Result], wanted: Wanted, text: set[str], blocks: list[Block]
    ) -> _Outcome:
        file, _, read, data, _ = blocks[0]
        try:
            with reading(file):
                batch = read(data if len(blocks) == 1 else b"".join(block.data for block in blocks))
                if batch.num_columns < len(wanted.columns):
                    batch = _with_partitions(batch, file, wanted)
                if text and not self._reader(file).is_text(file):  # among text files, or a folder's column
                    batch = table_of(
                        {n: as_text(batch[n]) if n in text else batch[n] for n in wanted.columns}
                    )
            results = [work(batch)] if batch.num_rows else []
        except ValueError as error:
            alone = (self._run(work, wanted, text, [block]) for block in blocks if len(blocks) > 1)
            return next((outcome for outcome in alone if outcome.error), _Outcome(file, 0, [], error))
        self._progress.advance(sum(block.size for block in blocks))
        return _Outcome(file, batch.num_rows, results, None)

    @contextmanager
    def _located(self, file: File, first_row: int) -> Iterator[None]:
        """Only now that the batches before it are read is it known where a bad row lies."""
        try:
            yield
        except RowError as error:
            place = self._reader(file).place(file, first_row + error.row + 1)
            raise ValueError(f"{place} {error.problem}") from None
        except LabelError as error:
            if not error.culprit or not isinstance(error.culprit[1], int):
                raise
            name, position, value = error.culprit
            raise bad_label(f"{name} of {file}", first_row + position, value) from None


class _Outcome(NamedTuple):
    file: File
    rows: int
    results: list[Any]  # none for a batch without rows
    error: ValueError | None


def _with_partitions(batch: Table, file: File, wanted: Wanted) -> Table:
    absent = [name for name in wanted.columns if name not in batch.column_names]
    values = {name: file.partition(name) for name in absent if name not in wanted.spare}
    for name in wanted.spare.intersection(absent):
        batch = batch.append_column(name, pa.nulls(batch.num_rows, pa.string()))
    return with_constants(batch, values, wanted).select(wanted.columns)


def _gathered(blocks: Iterable[Block]) -> Iterator[list[Block]]:
    """Puts small text files of one layout together, since each batch has a fixed cost."""
    group: list[Block] = []
    size = 0
    for block in blocks:
        if group and not (
            block.is_entire_file
            and block.read == group[0].read
            and block.file.partitions == group[0].file.partitions
        ):
            yield group
            group, size = [], 0
        group.append(block)
        size += len(block.data) if block.is_entire_file else HEAD_BYTES
        if size >= HEAD_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group


def _pipeline(work: Callable[[Any], _Result], tasks: Iterator[Any], ahead: int) -> Iterator[_Result]:
    """As `in_threads`, but each thread fetches its next task itself, so fetching overlaps with work."""
    lock, numbered = threading.Lock(), enumerate(tasks)

    def step(_: int) -> tuple[int, _Result] | None:
        with lock:
            task = next(numbered, None)
        return task and (task[0], work(task[1]))

    steps = range(ahead * usable_threads())
    while results := dict(filter(None, in_threads(step, steps, ahead))):
        yield from (results.pop(number) for number in sorted(results))
