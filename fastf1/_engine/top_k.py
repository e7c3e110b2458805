"""Counts the rows whose class is among their k greatest scores. It needs no sort: only the scores above."""

import math
from collections.abc import Iterable
from typing import NoReturn

import numpy as np

from .._errors import changed_input
from .._inputs.containers import check_finite
from .._inputs.scores import Scores, to_numbers
from .._kernels.decide import among_top
from .._types import Array
from .threads import check_stop, in_threads, share_rows

# The fewest scores that are worth a thread, and the most in one call of the kernel.
THREAD_SCORES = 1 << 20
SLICE_SCORES = 1 << 21


def count_top_k(columns: Array, scores: Scores, k: int, weights: Array | None) -> float:
    """The number of such rows, or their weight. `columns` is the column of each row's class."""
    n_rows, width = scores.shape
    max_rows = max(SLICE_SCORES // width, 1)

    def count(parts: Iterable[tuple[int, int]]) -> float:
        total = 0.0
        for row, block in (each for part in parts for each in scores.blocks(*part, max_rows)):
            check_stop()
            rows = slice(row, row + len(block))
            hits = among_top(block, columns[rows], k)
            if hits is None:
                _explain(scores, max_rows)
            total += np.count_nonzero(hits) if weights is None else (weights[rows] * hits).sum()
        return total

    shares = share_rows(0, n_rows, max(THREAD_SCORES // width, 1), weights is not None)
    return math.fsum(in_threads(count, shares))


def _explain(scores: Scores, max_rows: int) -> NoReturn:
    for row, block in scores.blocks(max_rows=max_rows):
        check_finite(to_numbers(block), scores.name, row)
    raise ValueError(changed_input("y_true or y_score"))
