"""Adds up the counts in many saved files, in bounded memory."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from .._counts.loading import read_counts
from .._counts.merging import check_merged, check_read_alike, with_one_label_type
from .._progress import progress
from .readers.files import File
from .readers.paths import find_files

if TYPE_CHECKING:
    from .._counts.loading import AnyCounts

# Files are read until they hold this much, and are then added to the total. In memory they take several
# times as much, and each addition looks over the total's labels once.
BATCH_BYTES = 1 << 24


def merge(
    files: str | os.PathLike[str] | Sequence[str | os.PathLike[str]], *, exact_labels: bool = False
) -> AnyCounts:
    """Add up saved counts, to those of one pass over all their rows.

    Memory does not grow with the number of files. Counts that were made with different options are an error.

    Parameters
    ----------
    files : path or list of paths
        Files, globs, folders or ``s3://`` URLs.
    exact_labels : bool, default False
        Keeps labels and keys apart that the files spell in two ways, such as "1" and "1.0", or that look
        alike. Otherwise those are an error.

    Returns
    -------
    counts of the type that was saved

    Examples
    --------
    >>> fastf1.Counts().update([0, 1], [0, 0]).save("monday.counts")
    >>> fastf1.Counts().update([1, 1], [1, 1]).save("tuesday.counts")
    >>> fastf1.merge("*day.counts").score("accuracy")
    0.75
    """
    found = find_files([files] if isinstance(files, str | os.PathLike) else files)
    total: Any = None
    with progress("Merging", len(found)) as work:
        for batch in _batches(found):
            shards = {}
            for file in batch:
                with file.open() as stream:
                    counts = read_counts(stream, str(file))
                # Without a row, a shard could not tell which type of counts its options lead to.
                if len(counts) if hasattr(counts, "__len__") else counts.n_samples:
                    shards[file] = counts
                work.advance()
            total = _sum(total, shards) if shards else total
    if total is not None and len(found) > 1 and not exact_labels:
        check_merged(total)
    return counts if total is None else total


def _batches(files: Sequence[File]) -> Iterator[list[File]]:
    batch, size = list[File](), 0
    for file in files:
        batch.append(file)
        if (size := size + file.size) >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    yield batch


def _sum(total: Any, shards: dict[File, Any]) -> Any:
    total, *others = with_one_label_type([*([] if total is None else [total]), *shards.values()])
    for file, counts in zip(list(shards)[len(shards) - len(others) :], others, strict=True):
        try:
            if type(counts) is not type(total):
                raise ValueError(f"It holds {type(counts).__name__}, and they hold {type(total).__name__}.")
            if {side._context.get("weighted") for side in (total, counts)} == {True, False}:
                raise ValueError("Only one side has weights. Count all of them with `weight=`, or none.")
            check_read_alike(total, counts)
            total += counts
        except ValueError as error:
            raise ValueError(f"{file} cannot be merged with the files before it. {error}") from error
    return total
