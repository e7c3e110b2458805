"""A file as DuckDB reads it: columns of text, exactly as typed."""

from __future__ import annotations

import codecs
import glob
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from .._errors import brief, require
from .paths import File
from .request import find_columns, matching_columns, plain_name
from .sql import SPACES, UNSPLIT, as_number, identifier, is_blank, literal, make_room, reading

BOM = "\ufeff"
MOST_TITLE_LINES = 100
HEAD_BYTES = 1 << 21  # DuckDB's longest line
# Left to guess, DuckDB could take the label #1 for a comment, and 'tis for a quote.
_DIALECT = """quote = '"', escape = '"', comment = ''"""
_AS_TOLD = "auto_detect = false, hive_partitioning = false"
_listed = ", ".join


class Sheet(NamedTuple):
    """`source` is a table in SQL, and `values` gives the text of each of its named columns."""

    file: File
    names: list[str]
    values: list[str]
    source: str
    stored: int  # how many of the columns the file holds; its folders give the others

    def select(self, wanted: Sequence[str]) -> list[str]:
        return [self.values[index] for index in find_columns(self.names, wanted, str(self.file))]

    def has(self, name: str) -> bool:
        return bool(matching_columns(self.names, name))

    @property
    def is_empty_row(self) -> str:
        """A condition for rows such as ",,". In Parquet and JSON a row of nulls is still a row."""
        if self.file.format != "csv":
            return "false"
        return (
            f"({is_blank(self.values[0])} AND {is_blank(f'concat({_listed(self.values[: self.stored])})')})"
        )

    def check(self, connection: Any, labels: Sequence[str], numbers: Sequence[str]) -> None:
        """Raises an error for the first row that lacks a label or a number, or that repeats the header."""
        names, values = [*labels, *numbers], self.select([*labels, *numbers])
        faults = [
            *map(is_blank, self.select(labels)),
            *(f"{as_number(v)} IS NULL" for v in self.select(numbers)),
        ]
        is_header = " AND ".join(
            f"{self.values[index]} IN ({literal(self.names[index])}, {literal(BOM + self.names[index])})"
            for index in find_columns(self.names, names[:2])
        )
        wrong = f"WHERE ({' OR '.join(faults)} OR {is_header}) AND NOT {self.is_empty_row}"
        with reading(str(self.file)):
            # Numbering the rows takes one thread, so it waits until there is a fault to find.
            if not connection.sql(f"SELECT 1 FROM {self.source} {wrong} LIMIT 1").fetchall():
                return
            found = connection.sql(
                f"SELECT fastf1_row, {is_header}, [{_listed(faults)}], [{_listed(values)}] "
                f"FROM (SELECT *, row_number() OVER () AS fastf1_row FROM {self.source}) {wrong} "
                "ORDER BY fastf1_row LIMIT 1"
            ).fetchall()
        for row, repeats_header, faulty, texts in found:
            place = f"Row {row} of {self.file}" + (
                " (not counting the header)" if self.file.format == "csv" else ""
            )
            if repeats_header:
                raise ValueError(f"{place} repeats the header. Remove it, or pass the files one by one.")
            name, text = names[faulty.index(True)], texts[faulty.index(True)]
            if not (text or "").strip(SPACES):
                raise ValueError(f"{place} is empty in column {name!r}. Fill it in, or drop that row.")
            raise ValueError(f"{place} has {brief(text)} in column {name!r}. Write a number such as 1500.25.")


def open_sheet(connection: Any, file: File, wanted: Sequence[str]) -> Sheet:
    """In CSV, the header is the first line that has the wanted columns."""
    if file.format == "npy":
        raise ValueError(f"{file} holds one array, not a table. Pair it with another through --truth.")
    with reading(str(file)):
        _check_is_whole(file)
        if file.format == "csv":
            names, source = _open_csv(connection, file, wanted)
            values = [f"c{index}" for index in range(len(names))]
        else:
            names, values, source = (_open_json if file.format == "json" else _open_parquet)(connection, file)
    partitions = {name: value for name, value in file.partitions.items() if not matching_columns(names, name)}
    return Sheet(
        file, [*names, *partitions], [*values, *map(literal, partitions.values())], source, len(names)
    )


def _path(file: File) -> str:
    return literal(glob.escape(str(file.path.absolute())))


def _options(file: File) -> str:
    return f"{_path(file)}, compression = '{file.compression or 'uncompressed'}'"


def head_lines(file: File) -> list[str]:
    with require("pyarrow", "cli").input_stream(file.path, compression=file.compression) as stream:
        head = stream.read(HEAD_BYTES)
    if b"\0" not in head:
        with suppress(UnicodeDecodeError):  # the head may end within a character, which is no error
            text = codecs.getincrementaldecoder("utf-8-sig")().decode(head)
            return re.split(r"\r\n?|\n", text, maxsplit=MOST_TITLE_LINES + 1)[: MOST_TITLE_LINES + 1]
    raise ValueError(f"{file} is not UTF-8 text. Save another encoding or a workbook as CSV in UTF-8.")


def _open_csv(connection: Any, file: File, wanted: Sequence[str]) -> tuple[list[str], str]:
    lines = [plain_name(line).replace('""', '"') for line in head_lines(file)]
    filled = [skip for skip, line in enumerate(lines) if line.strip('",;|\t ')]
    if not filled:
        raise ValueError(f"{file} is empty: it has no header and no rows.")
    make_room(connection, max(sum(map(line.count, ",;|\t")) for line in lines))
    # A title may mention the columns too, so each line that does is tried, the fullest first.
    mentions = {skip: sum(plain_name(name) in lines[skip] for name in wanted) for skip in filled}
    tried = []
    for skip in sorted(filter(mentions.get, filled), key=lambda skip: -mentions[skip]) or filled[:1]:
        names, source = _sniff(connection, file, skip)
        found = sum(bool(matching_columns(names, name)) for name in wanted)
        tried.append((found, len(names), -skip, names, source))
        if found == mentions[skip]:
            break
    found, width, _, names, source = max(tried)
    if width == 1 and not found and max(mentions.values()) > 1:
        raise ValueError(f"{file} cannot be read: {UNSPLIT}")
    return names, source


def _sniff(connection: Any, file: File, skip: int) -> tuple[list[str], str]:
    """DuckDB finds the separator. The rows are then read strictly, so that none is skipped or padded."""
    options = f"{_options(file)}, skip = {skip}, {_DIALECT}"
    loosely = "header = false, ignore_errors = true"
    sniffer = f"sniff_csv({options}, {loosely}, all_varchar = true, sample_size = 100)"
    ((separator, columns),) = connection.sql(f"SELECT Delimiter, Columns FROM {sniffer}").fetchall()
    types = ", ".join(f"c{index}: 'VARCHAR'" for index in range(len(columns)))
    options += f", delim = {literal(separator)}, columns = {{{types}}}, {_AS_TOLD}"
    (header,) = connection.sql(f"FROM read_csv({options}, {loosely}) LIMIT 1").fetchall() or [[""]]
    return [name or "" for name in header], f"read_csv({options}, header = true)"


def lines_sheet(file: File, name: str) -> Sheet:
    """A file of one label a line, without a header."""
    source = (
        f"read_csv({_options(file)}, {_DIALECT}, delim = chr(31), columns = {{c0: 'VARCHAR'}}, "
        f"header = false, {_AS_TOLD})"
    )
    return Sheet(file, [name], ["c0"], source, 1)


def _open_json(connection: Any, file: File) -> tuple[list[str], list[str], str]:
    """Values are read as JSON and not as the types that DuckDB would guess, which rewrite dates."""
    reader = f"read_json({_options(file)}, hive_partitioning = false"
    names = connection.sql(f"FROM {reader})").columns
    make_room(connection, len(names))
    types = ", ".join(f"{identifier(name)}: 'JSON'" for name in names)
    values = [
        f"CASE WHEN CAST({identifier(name)} AS VARCHAR)[1] IN ('[', '{{') "
        f"THEN error({literal(_nested(name))}) ELSE {identifier(name)} ->> '$' END"
        for name in names
    ]
    return names, values, f"{reader}, records = true, columns = {{{types}}})"


def _open_parquet(connection: Any, file: File) -> tuple[list[str], list[str], str]:
    source = f"read_parquet({_path(file)}, hive_partitioning = false)"
    table = connection.sql(f"FROM {source}")
    make_room(connection, len(table.columns))
    values = [_parquet_value(name, kind.id) for name, kind in zip(table.columns, table.types, strict=True)]
    return table.columns, [f"CAST({value} AS VARCHAR)" for value in values], source


def _parquet_value(name: str, kind: str) -> str:
    if kind in ("list", "array", "struct", "map"):
        return f"error({literal(_nested(name))})"
    return f"CAST({identifier(name)} AS TINYINT)" if kind == "boolean" else identifier(name)


def _nested(name: str) -> str:
    return f"column {name!r} holds lists or objects. Give one value a row."


def _check_is_whole(file: File) -> None:
    """DuckDB takes a zstd file that is cut short for one that ends there, and before 2.0 a gzip file too."""
    checks_gzip = not require("duckdb", "cli").__version__.startswith("1.")
    if not file.compression or (file.compression == "gzip" and checks_gzip):
        return
    with require("pyarrow", "cli").input_stream(file.path, compression=file.compression) as stream:
        while stream.read(HEAD_BYTES):
            pass
