"""Two models on the same rows: a paired bootstrap of the (true, a, b) counts."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._counts.resampling import (
    LEAST_OUTCOMES,
    Bootstrap,
    Resampled,
    Scores,
    unbiased,
)
from .._engine.records import ContingencyTable, margins
from .._engine.tuples import count_tuples, group_of_tuples
from .._inputs.column import Column
from .._inputs.containers import as_column, as_keys, check_same_shape, is_sparse
from .._inputs.scores import as_finite_weights
from .._metrics.scoring import Average, Scoring, parse_metric, single_score
from .._types import Array, Data


@dataclass(frozen=True, repr=False)
class Comparison(Resampled):
    """Two scores, their difference b - a, its confidence limits, and the two-sided p-value of no difference.

    >>> fastf1.compare([0, 1] * 50, [0, 0] * 50, [0, 1] * 50, "accuracy").difference
    0.5
    """

    a: float
    b: float
    difference: float
    low: float
    high: float
    p_value: float


def compare(
    y_true: Data,
    pred_a: Data,
    pred_b: Data,
    metric: str = "f1_macro",
    seed: int | None = 0,
    *,
    confidence: float = 0.95,
    n_resamples: int = 10_000,
    sample_weight: Data = None,
    clusters: Data = None,
    average: Average = "binary",
    pos_label: Any = 1,
) -> Comparison:
    """Is model b better than model a? Both are scored on the same resamples of the rows.

    `clusters` gives each row's user, image or the like, where rows are not independent: whole clusters
    are then resampled. The other options are those of Counts.interval. An undefined class score is 0.

    >>> y_true = [0, 1] * 500
    >>> pred_a, pred_b = [1] * 200 + y_true[200:], y_true[:900] + [0] * 100
    >>> result = fastf1.compare(y_true, pred_a, pred_b, "accuracy")
    >>> result.a, result.b, result.low > 0, result.p_value < 0.01
    (0.9, 0.95, True, True)
    """
    bootstrap = Bootstrap(confidence, n_resamples, seed)
    parsed = parse_metric(metric, average, pos_label)
    columns = [
        _one_label_a_row(*pair) for pair in ((y_true, "y_true"), (pred_a, "pred_a"), (pred_b, "pred_b"))
    ]
    rows = columns[0].size
    weights = as_finite_weights(sample_weight, rows)
    if clusters is not None:
        columns.insert(0, as_keys(clusters, "clusters"))
    elif weights is not None:  # only rows of one weight are interchangeable
        columns.insert(0, as_keys(weights, "sample_weight"))
    for column in columns:
        check_same_shape("y_true", (rows,), column.name, (column.size,))
    return compare_tuples(count_tuples(columns, weights), clusters is not None, parsed, bootstrap)


def _one_label_a_row(data: Data, name: str) -> Column:
    column = None if is_sparse(data) else as_column(data, name)
    if column is None or column.shape[1:] not in ((), (1,)):
        raise ValueError(
            f"compare takes one label a row, not multilabel matrices or masks such as {name}. Flatten "
            "them, and pass each element's sample or image as clusters."
        )
    return column


def compare_tuples(
    tuples: ContingencyTable, clustered: bool, scoring: Scoring, bootstrap: Bootstrap
) -> Comparison:
    """The tuples end in (true, a, b). They start with the cluster, or else with any weight."""
    if tuples.amounts.sum() == 0:
        raise ValueError("There are no rows to compare, or their weights add up to zero.")
    labels, (true, a, b) = tuples.classes(["y_true", "pred_a", "pred_b"])
    scoring = single_score(scoring).over(labels)
    if clustered:
        units, amounts = group_of_tuples(tuples.codes[:1]), tuples.amounts
        sizes = np.ones(units[-1] + 1, np.int64)
        bootstrap.check_clusters(len(sizes))
    else:
        units, amounts, sizes = np.arange(tuples.size), tuples.amounts / tuples.rows, tuples.rows
    # Hits and misses may be rare for either model alone: what must not be rare is their disagreement.
    bootstrap.check_classes(scoring, labels, margins(true, a, tuples.rows, len(labels)), outcomes=False)
    disagreeing = np.unique(units[a != b])
    if 0 < (count := sizes[disagreeing].sum()) < LEAST_OUTCOMES:
        bootstrap.doubt(
            f"The models differ on only {count} {'clusters' if clustered else 'rows'}, too few for the "
            "interval and the p-value to be trusted."
        )
    score_a, score_b = (Scores.of_pairs(scoring, len(labels), units, true, pred, amounts) for pred in (a, b))

    def difference_of(drawn: Array) -> Array:
        return score_b(drawn) - score_a(drawn)

    first, second = (score(sizes[np.newaxis]).item() for score in (score_a, score_b))
    values = bootstrap.resample(sizes, difference_of, score_a.cost)
    bootstrap.check_resamples(values if second - first == second - first else np.array([np.nan]), scoring)
    span = scoring.metric.range[1] - scoring.metric.range[0]
    low, high = bootstrap.limits(second - first, values, (-span, span)).tolist()
    return bootstrap.marked(
        Comparison(first, second, second - first, low, high, _p_value(second - first, values))
    )


def _p_value(difference: float, values: Array) -> float:
    """One minus the confidence at which the interval just reaches zero."""
    moved = unbiased(difference, values[~np.isnan(values)])
    beyond = np.count_nonzero(moved * np.sign(difference) <= 1e-15)
    return min(1.0, 2 * (int(beyond) + 1) / (len(moved) + 1))
