"""Finds the cells that hold nothing.

A full column is checked through its buffers, as importing pyarrow.compute takes longer than a small job.
"""

import numpy as np
import pyarrow as pa

from .._types import Array
from .arrow import ArrowColumn, bytes_of, decoded, to_numpy, unchunked
from .numbers import SPACES


def find_gaps(column: ArrowColumn, is_text: bool) -> Array | None:
    """Which rows are null, NaN or, in a file of text, blank. None if no row is."""
    if pa.types.is_run_end_encoded(column.type):
        column = decoded(column)
    gaps: Array | None
    if pa.types.is_floating(column.type):
        gaps = np.isnan(to_numpy(column))
    else:
        gaps = to_numpy(column.is_null()) if column.null_count else None
        if pa.types.is_dictionary(column.type):
            empty = _gaps_of_entries(unchunked(column), is_text)
        else:
            empty = _blanks(unchunked(column)) if is_text and column.type == pa.string() else None
        gaps = empty if gaps is None else gaps if empty is None else gaps | empty
    return gaps if gaps is not None and gaps.any() else None


def _gaps_of_entries(coded: ArrowColumn, is_text: bool) -> Array | None:
    return None if find_gaps(coded.dictionary, is_text) is None else find_gaps(decoded(coded), is_text)


def _blanks(text: ArrowColumn) -> Array | None:
    offsets, data = bytes_of(text)
    first = data.take(offsets[:-1], mode="clip")
    # The two spaces beyond ASCII start with 0xC2 and 0xE3.
    if not ((offsets[1:] == offsets[:-1]) | (first <= ord(" ")) | (first == 0xC2) | (first == 0xE3)).any():
        return None
    import pyarrow.compute as pc

    return np.diff(bytes_of(pc.utf8_trim(text, SPACES))[0]) == 0
