"""The sums that log loss, Brier score and calibration error are made of, from probabilities or logits.

A loss table is an array that adds up. Its first row is the weight, the log loss and the squared error.
Each other row is a bin of probabilities: the weight, the probability and the outcome.
"""

import math

import numpy as np

from .._errors import changed_input
from .._inputs.cells import UNKNOWN
from .._inputs.scores import Scores
from .._kernels.class_rows import normalise
from .._kernels.losses import sum_binary_groups
from .._types import Array
from .losses import LossSums, equal_bins, sum_binary, sum_multiclass
from .threads import check_stop, in_threads

N_BINS = 15
BIN_EDGES = equal_bins(N_BINS)
TABLE_SHAPE = 1 + N_BINS, 3
SOFTMAX_SCORES = 1 << 16  # at a time, which stay in the cache from one step to the next
LOGITS_ADVICE = "If the scores are logits, count with `logits=True`."


def epsilon_for(score_type: str) -> float:
    """How near to 0 a probability counts. float16's own precision would cap a row's log loss at 6.9."""
    return 2.0**-52 if score_type == "float64" else 2.0**-23


def sigmoid(logits: Array) -> Array:
    with np.errstate(over="ignore"):
        probabilities: Array = 1 / (1 + np.exp(-logits, dtype=np.float64))
    return probabilities


def softmax(logits: Array, true: Array, top: Array) -> tuple[Array, Array]:
    """The probabilities, and each row's log loss. `true` and `top` are columns.

    They are float64, as float32 would tie every row whose top class leads by 17 or more.
    """
    probabilities, losses = np.empty(logits.shape), np.empty(len(logits))
    step = max(SOFTMAX_SCORES // logits.shape[1], 1)

    def convert(start: int) -> None:
        check_stop()
        block = slice(start, start + step)
        values = probabilities[block]
        values[...] = logits[block]
        firsts = np.arange(0, values.size, values.shape[1])
        with np.errstate(over="ignore"):
            values -= values.take(firsts + top[block])[:, np.newaxis]
        true_logits = values.take(firsts + true[block])
        losses[block] = np.log(normalise(np.exp(values, out=values))) - true_logits

    starts = list(range(0, len(logits), step))
    list(in_threads(convert, starts, len(starts)))
    # A true class that is masked costs what a probability of 0 does.
    losses[np.isinf(losses)] = -math.log(epsilon_for("float64"))
    return probabilities, losses


def binary_losses(
    outcomes: Array, scores: Array, weights: Array | None, score_type: str, logits: bool
) -> Array:
    """The table of a vector of 0 and 1, or one for each column of a matrix of 0, 1 and UNKNOWN."""
    probabilities = Scores("y_score", [sigmoid(scores) if logits else scores])
    table = _table(
        sum_binary(outcomes, probabilities, weights, BIN_EDGES, epsilon_for(score_type), LOGITS_ADVICE)
    )
    if logits:  # which need no clipping
        losses = _losses_of_logits(outcomes, scores)
        losses[outcomes == UNKNOWN] = 0
        table[..., 0, 1] = weighted_sum(losses, weights)
    return table


def binary_losses_of_groups(
    bounds: Array, outcomes: Array, scores: Array, weights: Array | None, score_type: str, logits: bool
) -> Array:
    """The table of the rows between each two bounds. The outcomes are booleans, and the scores are valid."""
    probabilities = sigmoid(scores) if logits else scores
    tables = sum_binary_groups(bounds, outcomes, probabilities, weights, epsilon_for(score_type), BIN_EDGES)
    if tables is None:
        raise ValueError(changed_input("y_score"))
    if logits:
        groups, losses = np.arange(len(tables)).repeat(np.diff(bounds)), _losses_of_logits(outcomes, scores)
        weighted_sum(losses, weights)  # which refuses an overflow
        tables[:, 0, 1] = np.bincount(groups, losses if weights is None else losses * weights, len(tables))
    return tables


def _losses_of_logits(outcomes: Array, logits: Array) -> Array:
    margins = np.where(outcomes == 1, -logits, logits).astype(np.float64, copy=False)
    losses: Array = np.maximum(margins, 0) + np.log1p(np.exp(-np.abs(margins)))
    return losses


def multiclass_losses(
    true: Array, probabilities: Array, weights: Array | None, score_type: str
) -> tuple[Array, float]:
    """The table, whose bins are the top class's, and the farthest that a row is from adding up to 1."""
    scores = Scores("y_score", [probabilities])
    sums = sum_multiclass(true, scores, weights, BIN_EDGES, epsilon_for(score_type), LOGITS_ADVICE)
    table = _table(sums)
    if probabilities.shape[1] == 2:  # as in scikit-learn, so that it equals that of one column
        table[0, 2] /= 2
    return table, sums.max_sum_error


def weighted_sum(values: Array, weights: Array | None) -> Array:
    """Over the first axis."""
    with np.errstate(over="ignore"):
        total: Array = (values if weights is None else (values.T * weights).T).sum(axis=0)
    if np.isinf(total).any():
        raise ValueError("The log loss adds up to more than float64 holds. Scale the logits or weights down.")
    return total


def _table(sums: LossSums) -> Array:
    totals = np.stack([sums.weight, sums.log_loss, sums.squared_error], axis=-1)
    return np.concatenate([totals[..., np.newaxis, :], sums.bins], axis=-2)
