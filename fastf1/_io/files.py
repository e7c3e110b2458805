"""Counts files: Parquet through PyArrow and our kernels, text through DuckDB."""

import os
from collections.abc import Iterable

from .parquet import count_parquet
from .paths import find_files
from .progress import Progress
from .queries import tuples_of_sheets
from .request import Part, Request
from .sheets import open_sheet
from .spelling import as_typed, warn_of_spelling
from .sql import connect


def count_files(
    patterns: Iterable[str | os.PathLike[str]], request: Request, progress: Progress | None = None
) -> Part:
    files, progress = find_files(patterns), progress or Progress()
    progress.total = sum(file.size for file in files)
    parts = []
    if parquet := [file for file in files if file.format == "parquet"]:
        parts.append(count_parquet(parquet, request, progress))
    if text := [file for file in files if file.format != "parquet"]:
        with connect() as connection:
            sheets = (open_sheet(connection, file, request.columns) for file in text)
            tuples = tuples_of_sheets(connection, sheets, request, progress)
        parts.append(request.part_of(as_typed(tuples, len(request.keys))))
    total = request.add(parts)
    warn_of_spelling(total, len(request.keys))
    return total
