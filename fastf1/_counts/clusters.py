"""Intervals from resampling whole clusters, each of which has a record of counts.

Every formula takes sums. So each record becomes amounts in the total's slots, and none is merged again.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._inputs.labels import unite
from .._metrics.scoring import Scoring
from .._metrics.table import Needs
from .._types import Array, Data
from .base import AbstractCounts
from .draws import Statistic
from .multilabel.counts import MultilabelCounts
from .resampling import LEAST_CLUSTERS, Bootstrap, Interval

SCORE_BINS = 512  # for each of the two classes


def interval_of_clusters(
    total: AbstractCounts[Any], records: Sequence[Any], scoring: Scoring, labels: Data, bootstrap: Bootstrap
) -> Interval:
    whole = total._scorable()
    scoring = total._bind(scoring, whole, labels)
    estimate = float(total._evaluate(scoring, whole)[0])
    bootstrap.check_clusters(len(records))
    if scoring.metric.needs is Needs.THRESHOLDS:
        scores = _of_thresholds(total, records, scoring, estimate, bootstrap)
    elif scoring.metric.needs is Needs.RANKS:
        scores = _of_ranks(whole, records, scoring)
    elif isinstance(total, MultilabelCounts) and (scoring.ratio is None or scoring.average == "samples"):
        scores = _of_outcomes(total, records, scoring)
    else:
        if not whole.weighted:
            bootstrap.check_classes(scoring, whole.labels, whole.counts)
        scores = _of_classes(whole.labels, records, scoring)
    values = bootstrap.resample(np.ones(len(records), np.int64), scores)
    if np.ptp(values) == 0 and not bootstrap.doubts:
        bootstrap.doubt("All the clusters score alike, so this interval cannot be trusted: it has no width.")
    return bootstrap.interval(estimate, values, scoring)


def _entries(columns: Array, n_columns: int, planes: Sequence[Array]) -> tuple[Array, Array, Array]:
    """Slots, clusters and amounts, from each cluster's (planes, items) and all the items' columns."""
    clusters = np.repeat(np.arange(len(planes)), [own.shape[1] for own in planes])
    amounts = np.concatenate(planes, axis=1)
    plane, item = np.nonzero(amounts)
    return plane * n_columns + columns[item], clusters[item], amounts[plane, item]


def _of_classes(labels: Array, records: Sequence[Any], scoring: Scoring) -> Statistic:
    classes = np.concatenate(unite([labels, *(record.labels for record in records)])[1][1:])
    # The last plane shows that a cluster has the class, even with no weight.
    planes = [np.vstack([record.counts, np.ones(len(record.labels))]) for record in records]
    return Statistic.of_classes(scoring, len(labels), *_entries(classes, len(labels), planes))


def _of_outcomes(total: MultilabelCounts, records: Sequence[Any], scoring: Scoring) -> Statistic:
    whole: Any = total._record()
    tables = [whole.table, *(record.table for record in records)]
    # Only a table of samples with unknown cells has a column for their number.
    outcomes = [
        np.pad(own.values(), [(0, len(whole.table.codes) - len(own.codes)), (0, 0)]) for own in tables
    ]
    size = whole.table.size
    columns = np.unique(np.concatenate(outcomes, axis=1), axis=1, return_inverse=True)[1].ravel()[size:]
    return Statistic(
        lambda sums: total._evaluate_outcomes(scoring, whole, *np.hsplit(sums, 2))[0],
        2 * size,
        *_entries(columns, size, [np.stack([own.amounts, own.rows]) for own in tables[1:]]),
    )


def _of_ranks(whole: Any, records: Sequence[Any], scoring: Scoring) -> Statistic:
    assert scoring.k
    columns = whole.n_true.searchsorted(np.concatenate([record.n_true for record in records]))
    planes = [np.vstack([record.amounts, record.hits[:, : scoring.k].T]) for record in records]

    def evaluate(sums: Array) -> Any:
        sums = sums.reshape(len(sums), -1, whole.size)
        return scoring.apply(sums[:, 1:].swapaxes(1, 2), sums[:, 0], whole.n_true, scoring.fill)[0]

    return Statistic(evaluate, (scoring.k + 1) * whole.size, *_entries(columns, whole.size, planes))


def _of_thresholds(
    total: Any, records: Sequence[Any], scoring: Scoring, estimate: float, bootstrap: Bootstrap
) -> Statistic:
    """Neighbouring scores share a bin. Bins keep the metric's spread, and its level is put back."""
    scores, *sides = total._binary(total._record())
    marks = [
        np.cumsum(side).searchsorted(np.linspace(0, side.sum(), SCORE_BINS, endpoint=False)) for side in sides
    ]
    starts = np.unique(np.concatenate([*marks, *(own + 1 for own in marks)]).clip(max=len(scores) - 1))
    shift = estimate - scoring.apply(*(np.add.reduceat(side, starts) for side in sides))[0]

    parts = [total._binary(record) for record in records]
    planes = [np.stack(part[1:]) for part in parts]
    fewest = np.sum([own.any(axis=1) for own in planes], axis=0).min()
    if fewest < LEAST_CLUSTERS <= len(records):
        bootstrap.doubt(f"One class is in only {fewest} clusters, too few for this interval to be trusted.")
    bins = (-scores[starts]).searchsorted(-np.concatenate([part.scores for part in parts]), "right") - 1
    return Statistic(
        lambda sums: scoring.apply(*np.hsplit(sums, 2))[0] + shift,
        2 * len(starts),
        *_entries(bins, len(starts), planes),
    )
