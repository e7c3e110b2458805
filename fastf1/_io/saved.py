"""Adds up the counts in many saved files, in bounded memory."""

from __future__ import annotations

import io
import os
import zlib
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
_SUM = "sum "


def merge(
    files: str | os.PathLike[str] | Sequence[str | os.PathLike[str]], *, exact_labels: bool = False
) -> AnyCounts:
    """Add up saved counts, to those of one pass over all their rows.

    Memory does not grow with the number of files. Counts that were made with different options are an error,
    and so is an earlier sum beside its own shards.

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
    room, origins = MIN_BATCH_BYTES, _Origins()
    with progress("Merging", len(found)) as work:
        for file in found:
            if room <= 0:
                shards = [(file, total := _sum(shards))]
                # Its fields also build what a sum defers, which would keep every shard's labels alive.
                room = max(MIN_BATCH_BYTES, sum(getattr(f, "nbytes", 0) for f in total._fields().values()))
            with file.open() as stream:
                content = stream.read()
            counts = read_counts(io.BytesIO(content), str(file))
            # Without a row, a shard could not tell which type of counts its options lead to.
            if len(counts) if isinstance(counts, Mapping) else counts.n_samples:
                origins.add(file, content, counts)
                shards.append((file, counts))
                room -= file.size
            work.advance()
        total = _sum(shards) if shards else counts
    if shards and len(found) > 1 and not exact_labels:
        check_merged(total)
    return total._with_context(**origins.context) if len(found) > 1 else total


class _Origins:
    """A sum remembers its shards, so that it is never added to them, as it would be if saved among them."""

    def __init__(self) -> None:
        self._holders: dict[str, File] = {}  # the file that holds the rows of each shard
        self._read: list[str] = []

    def add(self, file: File, content: bytes, counts: Any) -> None:
        path = file.name if file.name.startswith("s3://") else os.path.realpath(file.name)
        mark = f"{zlib.crc32(os.fsencode(path)):08x}{content[-4:].hex()}"  # the content ends in its checksum
        earlier = (shard for key, marks in counts._context.items() if key.startswith(_SUM) for shard in marks)
        for shard in (mark, *earlier):
            if (holder := self._holders.setdefault(shard, file)) is not file:
                raise ValueError(
                    f"{holder} and {file} hold some of the same rows, which an earlier merge added up, so "
                    "those would count twice. Leave out that sum, or else its shards."
                )
        self._read.append(mark)

    @property
    def context(self) -> dict[str, list[str]]:
        """Each sum has a key of its own, as counts that are added must agree on the keys that both have."""
        return {f"{_SUM}{zlib.crc32(''.join(self._read).encode()):08x}": self._read}


def _check_same_positive(*contexts: Mapping[str, Any]) -> None:
    """A job saves `pos_label` only if it was given. Counts that no job saved say nothing of it."""
    named = {context.get("pos_label", "1") for context in contexts if "weighted" in context}
    if len(named) > 1 and not all("pos_label" in context for context in contexts):
        raise ValueError(
            f"Only one side was counted with `pos_label={(named - {'1'}).pop()!r}`. Count all of them with "
            "it, or none."
        )


def _sum(shards: Sequence[tuple[File, Any]]) -> Any:
    typed = with_one_label_type([counts for _, counts in shards])
    total = copy(typed[0])
    for (file, _), (before, counts) in zip(shards[1:], pairwise(typed), strict=True):
        try:
            if type(counts) is not type(total):
                raise ValueError(f"It holds {type(counts).__name__}, and they hold {type(total).__name__}.")
            if {side._context.get("weighted") for side in (total, counts)} == {True, False}:
                raise ValueError("Only one side has weights. Count all of them with `weight=`, or none.")
            _check_same_positive(total._context, counts._context)
            check_read_alike(before, counts)  # to look into the total would add it up each time
            total += counts
        except ValueError as error:
            raise ValueError(f"{file} cannot be merged with the files before it. {error}") from error
    return total
