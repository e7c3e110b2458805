"""Pairs predictions with the truth in another file, by position or by an id, and audits the pairing.

Each side is loaded into a table of DuckDB's, which spills to disk where it must.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._errors import brief, listing, require, warn
from .._inputs.column import flat_slice
from .paths import File
from .progress import Progress
from .queries import BATCH_ROWS
from .sheets import Sheet, lines_sheet, open_sheet
from .sql import is_blank, literal, reading

EXAMPLES = 5
_HEADER_WORDS = (
    r"(?i)\s*((y|true|gold|pred(icted)?)[ _]?)?(label|class|target|truth|pred(iction)?|true)?s?\s*"
)


class Policy(NamedTuple):
    """What to do about ids that do not pair one to one."""

    missing: str = "stop"
    missing_as: str | None = None
    extra: str = "stop"
    repeated: str = "stop"


class Side(NamedTuple):
    """A loaded table, whose column `id` pairs it, and whose columns v0, v1... hold `names`."""

    table: str
    title: str
    names: list[str]

    def value(self, name: str) -> str:
        return f"{self.table}.v{self.names.index(name)}"


class Pairing:
    def __init__(self, connection: Any, on: str | None, policy: Policy, progress: Progress) -> None:
        self.connection, self.on, self.policy, self.progress = connection, on, policy, progress
        self.sides: list[Side] = []
        self.shapes: dict[str, tuple[int, ...]] = {}  # of the .npy files
        self.with_gaps: list[File] = []  # files of one label a line that have empty lines within

    def _rows(self, query: str) -> list[Any]:
        with reading("The paired rows"):
            return self.connection.sql(query).fetchall()

    def open(self, file: File, label: str | None) -> Sheet:
        """A table, or without an id also a bare list of what `label` names."""
        if self.on is not None and file.format == "npy":
            raise ValueError(f"{file} has no ids. Leave out --on, to pair the rows by position.")
        if file.format == "npy" and label is not None:
            return self._open_array(file, label)
        wanted = [name for name in (self.on, label) if name is not None]
        sheet = open_sheet(self.connection, file, wanted)
        is_list = self.on is None and label and file.format == "csv" and sheet.stored == 1
        return self._open_lines(file, label) if label and is_list and not sheet.has(label) else sheet

    def _open_array(self, file: File, label: str) -> Sheet:
        try:
            array = np.load(file.path, mmap_mode="r")
        except (ValueError, EOFError) as error:
            raise ValueError(f"{file} is not a .npy file of numbers or strings: {error}") from error
        self.shapes[str(file)] = array.squeeze().shape
        shapes = set(self.shapes.values())
        if array.dtype.kind not in "biufU" or (len(shapes) > 1 and max(map(len, shapes)) > 1):
            raise ValueError(f"{file} holds {array.dtype} of shape {array.shape}. Give labels of one shape.")
        pyarrow, table = require("pyarrow", "cli"), f"array{len(self.shapes)}"
        self.connection.execute(f"CREATE OR REPLACE TEMP TABLE {table} (c0 VARCHAR)")
        for start in range(0, array.size, BATCH_ROWS):
            values = flat_slice(np.atleast_1d(array), start, min(start + BATCH_ROWS, array.size))
            values = values.astype(
                {"b": "u1", "f": "f8"}.get(values.dtype.kind, values.dtype.newbyteorder("="))
            )
            self.connection.from_arrow(
                pyarrow.table([pyarrow.array(values, from_pandas=True)], ["c0"])
            ).insert_into(table)
        return Sheet(file, [label], ["c0"], table, 1)

    def _open_lines(self, file: File, label: str) -> Sheet:
        sheet = lines_sheet(file, label)
        numbered = f"(SELECT c0, row_number() OVER () AS line, {is_blank('c0')} AS blank FROM {sheet.source})"
        with reading(str(file)):
            ((first, rows, span, words),) = self.connection.sql(
                "SELECT arg_min(c0, line), count(*), max(line) - min(line) + 1, "
                f"count(*) FILTER (TRY_CAST(c0 AS DOUBLE) IS NULL) FROM {numbered} WHERE NOT blank"
            ).fetchall()
        if rows < span:
            self.with_gaps.append(file)
        if len(self.with_gaps) > 1:
            raise ValueError(
                f"{self.with_gaps[0]} and {file} both have empty lines between labels, so the rows may not "
                "line up. Fill those lines in, or remove them."
            )
        ((repeats,),) = self._rows(f"SELECT count(*) FROM {sheet.source} WHERE c0 = {literal(first)}")
        if repeats == 1 < rows and not re.fullmatch(r"[-+.\deE ]+", first):
            if words == 1 or (len(first) > 1 and re.fullmatch(_HEADER_WORDS, first)):
                raise ValueError(
                    f"{file} starts with {brief(first)}, which looks like a header. Name it with --true-col "
                    "or --pred-col, or remove that line."
                )
            warn(
                f"{brief(first)} is only on the first line of {file}. It counts as a label, not as a header."
            )
        return sheet

    def load(self, sheets: Sequence[Sheet], labels: Sequence[str], numbers: Sequence[str]) -> Side:
        """Adds a side. The first is the truth."""
        title = str(sheets[0].file) + (f" and {len(sheets) - 1:,} more" if len(sheets) > 1 else "")
        side, ids = Side(f"side{len(self.sides)}", title, [*labels, *numbers]), [self.on] if self.on else []
        columns = ["id"] * len(ids) + [f"v{index}" for index in range(len(side.names))]
        self.connection.execute(
            f"CREATE TEMP TABLE {side.table} ({', '.join(f'{c} VARCHAR' for c in columns)})"
        )
        for sheet in sheets:
            with self.progress.query(self.connection, sheet.file.size):
                sheet.check(self.connection, [*ids, *labels], numbers)
                values = [f"trim({value})" for value in sheet.select(ids)] + sheet.select(side.names)
                with reading(str(sheet.file)):
                    self.connection.execute(
                        f"INSERT INTO {side.table} SELECT {', '.join(values)} FROM {sheet.source} "
                        f"WHERE NOT {sheet.is_empty_row}"
                    )
        self.sides.append(side)
        return side

    def prediction(self, side: Side, name: str) -> str:
        fill = self.policy.missing_as
        return side.value(name) if fill is None else f"coalesce({side.value(name)}, {literal(fill)})"

    def source(self, in_order: bool) -> str:
        """The paired rows as SQL, once the audit has passed. Sums of weights need them in a fixed order."""
        truth, *others = self.sides
        if self.on is None:
            for side in others:
                self._audit_lengths(truth, side)
            return " POSITIONAL JOIN ".join(side.table for side in self.sides)
        for side in self.sides:
            self._audit_repeats(side)
        for side in others:
            self._audit_ids(truth, side)
        join = "JOIN" if self.policy.missing_as is None else "LEFT JOIN"
        joins = "".join(f" {join} {side.table} ON {truth.table}.id = {side.table}.id" for side in others)
        return truth.table + joins + (f" ORDER BY {truth.table}.rowid" if in_order else "")

    def _audit_lengths(self, truth: Side, side: Side) -> None:
        true_rows, rows = (self._rows(f"SELECT count(*) FROM {each.table}")[0][0] for each in (truth, side))
        if true_rows != rows:
            gaps = "".join(f" {file} has empty lines between its labels." for file in self.with_gaps)
            raise ValueError(
                f"{truth.title} has {true_rows:,} rows and {side.title} has {rows:,}, so they cannot be "
                f"paired by position.{gaps} If both have an id column, name it with --on."
            )

    def _find(self, ids: str) -> str | None:
        """How many ids a query gives, with a few of them, or None if it gives none."""
        ((count, examples),) = self._rows(f"SELECT count(*), min(id, {EXAMPLES}) FROM ({ids})")
        more = " and more" if count > EXAMPLES else ""
        return f"{count:,} id{'s' * (count > 1)} ({listing(examples)}{more})" if count else None

    def _audit_repeats(self, side: Side) -> None:
        if not (ids := self._find(f"SELECT id FROM {side.table} GROUP BY id HAVING count(*) > 1")):
            return
        finding, choice = f"{side.title} has repeated rows for {ids}.", self.policy.repeated
        if choice == "stop":
            raise ValueError(f"{finding} Pass --repeated first or --repeated last to keep one of each.")
        warn(f"{finding} The {choice} of each is kept.")
        kept = f"SELECT {'min' if choice == 'first' else 'max'}(rowid) FROM {side.table} GROUP BY id"
        with reading(side.title):
            self.connection.execute(f"DELETE FROM {side.table} WHERE rowid NOT IN ({kept})")

    def _audit_ids(self, truth: Side, side: Side) -> None:
        missing = self._find(f"SELECT id FROM {truth.table} ANTI JOIN {side.table} USING (id)")
        extra = self._find(f"SELECT id FROM {side.table} ANTI JOIN {truth.table} USING (id)")
        lacks, adds = (
            f"{side.title} is missing {missing} of the truth.",
            f"{side.title} has extra rows for {extra}, not in the truth.",
        )
        policy, stops = self.policy, []
        if missing and policy.missing == "stop" and policy.missing_as is None:
            stops.append(f"{lacks} Pass --missing-as LABEL to predict that for them, or --missing drop.")
        if extra and policy.extra == "stop":
            stops.append(f"{adds} Pass --extra drop to leave them out.")
        if stops:
            raise ValueError(" ".join(stops))
        if missing and policy.missing_as is None:
            warn(f"{lacks} They are left out, which flatters the score if they are the hard ones.")
        elif missing:
            warn(f"{lacks} They count as predictions of {policy.missing_as!r}.")
        if extra:
            warn(f"{adds} They are left out.")
