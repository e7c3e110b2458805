"""Sums the log loss, the squared error and the calibration bins of probabilities, in one pass.

The sums are in float64 whatever the probabilities' type, and round alike on any number of threads.
"""

from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any, NamedTuple, NoReturn

import numpy as np

from .._errors import brief, changed_input
from .._inputs.cells import UNKNOWN
from .._inputs.encoders import INTEGERS
from .._inputs.scores import Scores, nan_score, to_numbers
from .._kernels import losses
from .._kernels.decide import greatest
from .._kernels.floats import BFLOAT16
from .._types import Array
from .pairs import check_sums
from .scan import weights_between
from .threads import check_stop, in_threads, share_rows

# The fewest probabilities that are worth a thread, and the most in one call of a kernel.
THREAD_SCORES = 1 << 19
SLICE_SCORES = 1 << 22
LOGITS_ADVICE = "Take the sigmoid or the softmax of logits first."


class LossSums(NamedTuple):
    """Weighted sums over rows. For a matrix of cells, each has a first axis of labels."""

    weight: Any
    log_loss: Any
    squared_error: Any  # of the one probability, or added over all the classes of a row
    bins: Array  # (n_bins, 3): the weight, the probability and the outcome
    max_sum_error: float = 0.0  # the farthest that a row of class probabilities is from adding up to 1

    def plus(self, other: "LossSums") -> "LossSums":
        return LossSums(
            self.weight + other.weight,
            self.log_loss + other.log_loss,
            self.squared_error + other.squared_error,
            self.bins + other.bins,
            max(self.max_sum_error, other.max_sum_error),
        )


# Takes a slice of rows, their probabilities and their weights. Gives None if it meets a bad value.
_SumBlock = Callable[[slice, Array, Array | None], LossSums | None]


def equal_bins(n_bins: int) -> Array:
    """The edges of bins from 0 to 1. A bin holds its upper edge, and the first holds 0 too."""
    return np.linspace(0.0, 1.0, n_bins + 1)


def epsilon_of(probabilities: Scores) -> float:
    """How near to 0 and 1 scikit-learn's log loss lets a probability come: the precision of its type."""
    dtype = probabilities.chunks[0].dtype
    size = 4 if dtype == BFLOAT16 else dtype.itemsize if dtype.kind == "f" else 8
    return 2.0 ** {2: -10, 4: -23}.get(size, -52)


def sum_binary(
    outcomes: Array,
    probabilities: Scores,
    weights: Array | None,
    edges: Array | None = None,
    epsilon: float | None = None,
    advice: str = LOGITS_ADVICE,
) -> LossSums:
    """One probability for each outcome: a vector of 0 and 1, or a byte matrix of 0, 1 and UNKNOWN.

    Without `edges` there are no bins. `advice` ends the error for a value outside 0 to 1.
    """
    clip = epsilon or epsilon_of(probabilities)

    def sum_block(rows: slice, block: Array, block_weights: Array | None) -> LossSums | None:
        if outcomes.ndim == 1:
            sums = losses.sum_binary(INTEGERS.keys(outcomes[rows]), block, block_weights, clip, edges)
        else:
            sums = losses.sum_cells(outcomes[rows].view(np.uint8), block, block_weights, clip, edges)
        return None if sums is None else _unpack(sums)

    return _sum_blocks(sum_block, probabilities, weights) or _explain(probabilities, advice, outcomes)


def sum_multiclass(
    columns: Array,
    probabilities: Scores,
    weights: Array | None,
    edges: Array | None = None,
    epsilon: float | None = None,
    advice: str = LOGITS_ADVICE,
) -> LossSums:
    """A probability for each class, and the column of each row's true class. The bins are the top class's."""
    clip = epsilon or epsilon_of(probabilities)

    def sum_block(rows: slice, block: Array, block_weights: Array | None) -> LossSums | None:
        top = None
        if edges is not None and (top := greatest(block, 0, len(block))[0]) is None:
            return None
        found = losses.sum_multiclass(INTEGERS.keys(columns[rows]), block, block_weights, clip, edges, top)
        return None if found is None else _unpack(*found)

    return _sum_blocks(sum_block, probabilities, weights) or _explain(probabilities, advice, columns)


def _unpack(sums: Array, max_sum_error: float = 0.0) -> LossSums:
    weight, log_loss, squared_error = sums[..., 0, :].T
    return LossSums(weight, log_loss, squared_error, sums[..., 1:, :], max_sum_error)


def _add(first: LossSums | None, second: LossSums | None) -> LossSums | None:
    with np.errstate(over="ignore", invalid="ignore"):
        return first and second and first.plus(second)


def _block_rows(probabilities: Scores, n_scores: int) -> int:
    return max(n_scores // max([1, *probabilities.shape[1:]]), 1)


def _sum_blocks(sum_block: _SumBlock, probabilities: Scores, weights: Array | None) -> LossSums | None:
    n_rows, max_rows = probabilities.shape[0], _block_rows(probabilities, SLICE_SCORES)
    if n_rows == 0:
        return sum_block(slice(0), np.empty(probabilities.shape), None)

    def sum_one(row: int, block: Array) -> LossSums | None:
        check_stop()
        stop = row + len(block)
        return sum_block(slice(row, stop), block, weights_between(weights, row, stop))

    def sum_share(parts: Iterable[tuple[int, int]]) -> LossSums | None:
        blocks = (each for part in parts for each in probabilities.blocks(*part, max_rows))
        return reduce(_add, (sum_one(*each) for each in blocks))

    shares = share_rows(0, n_rows, _block_rows(probabilities, THREAD_SCORES), weighted=True)
    sums = reduce(_add, in_threads(sum_share, shares, len(shares)))
    if sums and weights is not None:
        check_sums(np.array(sums[:3]), weights)
    return sums


def _explain(probabilities: Scores, advice: str, true: Array) -> NoReturn:
    for row, block in probabilities.blocks(0, len(true), _block_rows(probabilities, SLICE_SCORES)):
        values = to_numbers(block)
        is_valid = (values >= 0) & (values <= 1)
        if true.ndim == 2:
            is_valid |= true[row : row + len(block)] == UNKNOWN
        if is_valid.all():
            continue
        first, *others = map(int, np.unravel_index(is_valid.argmin(), is_valid.shape))
        value, place = values[(first, *others)], (row + first, *others)
        if np.isnan(value):
            raise nan_score(probabilities.name, place)
        raise ValueError(
            f"{probabilities.name} holds {brief(value)} at position {place if others else place[0]}, but a "
            f"probability lies from 0 to 1. {advice}"
        )
    raise ValueError(changed_input(f"y_true or {probabilities.name}"))
