"""Connections to DuckDB, and SQL in which users' text stays text."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .._engine.threads import get_num_threads
from .._errors import require
from .._inputs.containers import is_instance

# DuckDB spills to disk past this, which keeps the whole process under 500 MB on two threads.
MEGABYTES, MEGABYTES_A_THREAD, MEGABYTES_A_COLUMN = 96, 64, 1
SPACES = " \t\r\n\u00a0\u3000"
UNSPLIT = (
    "its rows do not split into columns at commas, semicolons, tabs or bars. Look for another separator, "
    "an unclosed quote, or mixed line ends."
)
_ADVICE = r"\n+(?:Possible|LINE \d|The search space|Try |Stack Trace)"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def is_blank(text: str) -> str:
    may_be = f"({text} < '!' OR {text} >= '\u00a0')"  # which is far quicker than trimming
    return f"({text} IS NULL OR ({may_be} AND trim({text}, {literal(SPACES)}) = ''))"


def as_number(text: str) -> str:
    """A finite number, or NULL. A decimal comma is read as such unless it could group thousands."""
    is_ambiguous = f"regexp_full_match({text}, '[-+ ]*[1-9][0-9]{{0,2}},[0-9]{{3}} *')"
    with_comma = f"CASE WHEN NOT {is_ambiguous} THEN TRY_CAST(replace({text}, ',', '.') AS DOUBLE) END"
    number = f"coalesce(TRY_CAST({text} AS DOUBLE), {with_comma})"
    return f"CASE WHEN isfinite({number}) THEN {number} END"


def _memory_limit(columns: int) -> str:
    a_thread = max(MEGABYTES_A_THREAD, MEGABYTES_A_COLUMN * columns)
    return f"{MEGABYTES + a_thread * max(get_num_threads(), 2)}MB"


def make_room(connection: Any, columns: int) -> None:
    """DuckDB holds vectors for every column that a query names, and cannot spill those."""
    if MEGABYTES_A_COLUMN * columns > MEGABYTES_A_THREAD:
        connection.execute(f"SET memory_limit = '{_memory_limit(columns)}'")


@contextmanager
def connect() -> Iterator[Any]:
    """A database of its own, which fetches no extensions and leaves no files."""
    duckdb = require("duckdb", "cli")
    with tempfile.TemporaryDirectory(prefix="fastf1-") as folder:
        settings = {
            "threads": get_num_threads(),
            "memory_limit": _memory_limit(0),
            "temp_directory": folder,
            "autoinstall_known_extensions": False,
        }
        with duckdb.connect(config=settings) as connection:
            connection.execute("SET enable_progress_bar = true; SET enable_progress_bar_print = false")
            yield connection


@contextmanager
def reading(what: str) -> Iterator[None]:
    """Turns the readers' errors into ours, without their advice on options that we do not have."""
    try:
        yield
    except Exception as error:
        is_theirs = is_instance(error, "duckdb", "Error") or is_instance(error, "pyarrow", "ArrowException")
        if not (is_theirs or isinstance(error, OSError)):
            raise
        lines = re.split(_ADVICE, str(error))[0].splitlines()
        reason = "; ".join(line.strip()[:200] for line in lines if line.strip())
        if "automatically detect" in reason:
            reason = UNSPLIT
        elif spaces := re.search(r"Line: (\d+); Original Line:; Expected", reason):
            reason = f"line {spaces[1]} holds only spaces. Remove them."
        raise ValueError(f"{what} cannot be read: {re.sub(r'^[A-Za-z ]+ Error: ', '', reason)}") from error
