"""Adds up the counts in many saved files, in bounded memory."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from copy import copy
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from .._counts.loading import read_counts
from .._counts.merging import check_merged, check_read_alike, with_one_label_type
from .._progress import progress
from .readers.files import File
from .readers.paths import find_files

if TYPE_CHECKING:
    from .._counts.loading import AnyCounts

# Files are read until they hold this much, or as much as the total does, and are then added to it. So memory
# follows the total's size, and time is linear.
MIN_BATCH_BYTES = 1 << 25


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
    shards: list[tuple[File, Any]] = []  # the sum so far, and then those that wait to be added
    room = MIN_BATCH_BYTES
    with progress("Merging", len(found)) as work:
        for file in found:
            if room <= 0:
                shards = [(file, total := _sum(shards))]
                # Its fields also build what a sum defers, which would keep every shard's labels alive.
                room = max(MIN_BATCH_BYTES, sum(getattr(f, "nbytes", 0) for f in total._fields().values()))
            with file.open() as stream:
                counts = read_counts(stream, str(file))
            # Without a row, a shard could not tell which type of counts its options lead to.
            if len(counts) if isinstance(counts, Mapping) else counts.n_samples:
                shards.append((file, counts))
                room -= file.size
            work.advance()
        total = _sum(shards) if shards else counts
    if shards and len(found) > 1 and not exact_labels:
        check_merged(total)
    return total


def _sum(shards: Sequence[tuple[File, Any]]) -> Any:
    typed = with_one_label_type([counts for _, counts in shards])
    total = copy(typed[0])
    for (file, _), (before, counts) in zip(shards[1:], pairwise(typed), strict=True):
        try:
            if type(counts) is not type(total):
                raise ValueError(f"It holds {type(counts).__name__}, and they hold {type(total).__name__}.")
            if {side._context.get("weighted") for side in (total, counts)} == {True, False}:
                raise ValueError("Only one side has weights. Count all of them with `weight=`, or none.")
            check_read_alike(before, counts)  # to look into the total would add it up each time
            total += counts
        except ValueError as error:
            raise ValueError(f"{file} cannot be merged with the files before it. {error}") from error
    return total
