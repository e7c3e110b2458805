"""The difference between two models whose predictions lie in memory, for each kind of prediction."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from .._counts.differences import Difference, check_differing, from_resamples
from .._counts.draws import Statistic
from .._counts.grouped.choice import ClassChoice
from .._counts.grouped.keys import runs_of_keys
from .._counts.grouped.store import GroupList
from .._counts.paired import PairedBlocks, deal
from .._counts.ranks.counts import RankCounts, rank_hits, score_hits
from .._counts.ranks.record import ratio_statistic
from .._counts.resampling import Bootstrap
from .._counts.scores.counts import ScoreCounts
from .._counts.single_label.pairing import PairedLabels
from .._counts.single_label.record import no_labels
from .._counts.thresholds.counts import ThresholdCounts
from .._counts.thresholds.paired import PairedScores
from .._engine.encoding import encode
from .._engine.records import merge_tables
from .._engine.scored_rows import kept_rows, read_rows
from .._engine.tuples import count_tuples
from .._inputs.column import Column
from .._inputs.containers import as_array, as_column, as_keys, check_same_shape, is_sparse
from .._inputs.scores import as_finite_weights, read_scores
from .._metrics.options import (
    check_default_positive,
    ignored_labels,
    positive_class,
)
from .._metrics.scoring import (
    Scoring,
)
from .._types import Array, Data, Label

N_BLOCKS = 500


@dataclass
class TwoModels:
    true: Data
    preds: tuple[Data, Data]
    weights: Data
    clusters: Data
    scoring: Scoring
    choice: ClassChoice
    bootstrap: Bootstrap

    def _units(self, n_samples: int) -> Array:
        """The number of each sample's cluster, or of the sample itself."""
        if self.clusters is None:
            return np.arange(n_samples)
        keys = as_keys(self.clusters, "clusters")
        check_same_shape("y_true", (n_samples,), "clusters", (keys.size,))
        return encode([keys])[1][0]

    def _resampled(self, a: Statistic, b: Statistic, units: Array, differing: Array) -> Difference:
        sizes = np.ones(int(units.max()) + 1, np.int64)
        if self.clusters is not None:
            self.bootstrap.check_clusters(len(sizes))
        check_differing(
            len(np.unique(units[differing])), "rows" if self.clusters is None else "clusters", self.bootstrap
        )
        return from_resamples(a, b, sizes, self.scoring, self.bootstrap)

    def of_labels(self, ignore: Data) -> Difference:
        given = zip((self.true, *self.preds), ("y_true", "pred_a", "pred_b"), strict=True)
        columns = [_one_label_a_row(data, name) for data, name in given]
        weights = as_finite_weights(self.weights, columns[0].size)
        keys = [] if weights is None else [as_keys(weights, "sample_weight")]  # rows of one weight are alike
        keys = keys if self.clusters is None else [as_keys(self.clusters, "clusters")]
        for column in (*keys, *columns):
            check_same_shape("y_true", (columns[0].size,), column.name, (column.size,))
        table, empty = count_tuples([*keys, *columns], weights), no_labels(None, ignored_labels(ignore))
        paired = PairedLabels(table, empty, 0 if keys else None, self.clusters is not None)
        return paired.difference(self.scoring, self.choice, self.bootstrap)

    def of_samples(self, count: Callable[[Data], Any]) -> Difference:
        """`count` gives a model's counts without weights, with `keep_samples=True`."""
        a, b = records = [count(pred)._scorable() for pred in self.preds]
        check_same_shape("pred_a", (a.n_samples,), "pred_b", (b.n_samples,))
        given, units = as_finite_weights(self.weights, a.n_samples), self._units(a.n_samples)
        weights = np.ones(a.n_samples) if given is None else given
        if weights.sum() == 0:
            raise ValueError("The sample weights add up to zero, so there is nothing to compare.")
        bound = [record.bind(self.scoring, self.choice.labels_of(record)) for record in records]
        if self.scoring.average != "samples":
            for scoring, record in zip(bound, records, strict=True):
                self.bootstrap.check_classes(scoring, record.labels, record.classes.counts)
        ours, theirs = (record.classes.by_sample for record in records)
        cells = merge_tables([ours, theirs._replace(rows=-theirs.rows)])
        differing = cells.labels[0][cells.codes[0][cells.rows != 0]]
        return self._resampled(
            a.sample_statistic(bound[0], units, weights),
            b.sample_statistic(bound[1], units, weights),
            units,
            differing,
        )

    def of_rankings(
        self, inverse_propensity: Data, are_scores: bool, classes: Data, padding: Label
    ) -> Difference:
        assert self.scoring.k
        counts = RankCounts(self.scoring.k, inverse_propensity=inverse_propensity)
        options, fractions = counts._options()._replace(by_sample=True), []
        for pred in self.preds:
            if are_scores:
                hits = score_hits(self.true, pred, self.weights, classes, padding, "average", options)
            else:
                hits = rank_hits(self.true, pred, self.weights, padding, options)
            record = replace(counts._empty, hits=hits)
            record.check_scorable()
            record.bind(self.scoring, None)
            fractions.append(
                np.array(self.scoring.metric.formula.fractions(hits, self.scoring.k, self.scoring.fill))
            )
        units = self._units(fractions[0].shape[1])
        a, b = (ratio_statistic(each, units) for each in fractions)
        return self._resampled(a, b, units, fractions[0][0] != fractions[1][0])

    def of_scores(self, logits: bool | None, ignore: Data) -> Difference:
        empty = ThresholdCounts(self.scoring.pos_label, ignore=ignore, logits=bool(logits))._empty
        true = _one_label_a_row(self.true, "y_true")
        given = zip(self.preds, ("pred_a", "pred_b"), strict=True)
        a, b = (read_rows(true, read_scores(pred, name), self.weights, empty.ignore) for pred, name in given)
        if a.size == 0 or (a.weights is not None and not a.weights.any()):
            raise ValueError("There are no rows to compare, or their weights add up to zero.")
        if empty.is_default_positive:
            check_default_positive(a.labels)
        is_positive = a.is_second.view(np.int8) == positive_class(a.labels, empty.pos_label)[0]
        clusters, kept = (
            None if self.clusters is None else self._units(true.size),
            kept_rows(true, empty.ignore),
        )
        clusters = clusters if clusters is None or kept is None else clusters[kept]
        scores, types = [a.scores, b.scores], [a.score_type, b.score_type]
        paired = PairedScores(is_positive, scores, types, a.weights, clusters, (), empty)
        paired = paired if a.weights is None else paired.take(a.weights > 0)
        return paired.difference(self.scoring, self.choice, self.bootstrap)

    def of_class_scores(self, classes: Data, logits: bool | None, ignore: Data) -> Difference:
        new = partial(ScoreCounts, classes, is_matrix(self.true), bool(logits), ignore=ignore)
        for pred in self.preds:
            new(curves=False).update(
                self.true, pred, self.weights
            )  # so that an error has the sample's position
        units = self._units(len(self.true))
        keys, order, bounds = runs_of_keys([deal(int(units.max()) + 1, N_BLOCKS)[units]])
        sides = [self.true, *self.preds, self.weights]
        true, *preds, weights = (
            [_take(data, rows) for rows in np.split(order, bounds[1:-1])] for data in _indexable(sides)
        )
        a, b = (
            GroupList.of(
                keys,
                [new().update(*block)._record() for block in zip(true, pred, weights, strict=True)],
                new()._empty,
            )
            for pred in preds
        )
        return PairedBlocks(a, b, self.clusters is not None).difference(
            self.scoring, self.choice, self.bootstrap
        )


def _indexable(sides: list[Data]) -> list[Data]:
    """Frames stay as they are, since the names of their columns count."""
    return [
        data if data is None or hasattr(data, "columns") else as_array(data, "The input") for data in sides
    ]


def _take(data: Data, rows: Array) -> Data:
    if data is None:
        return None
    return data.take(rows) if hasattr(data, "columns") and hasattr(data, "take") else data[rows]


def is_matrix(data: Data) -> bool:
    first: Any = data[0] if isinstance(data, list | tuple) and data else None
    if np.ndim(first) or isinstance(first, set):
        if any(isinstance(row, set) or np.shape(row) != np.shape(first) for row in data):
            raise ValueError(
                "y_true holds lists of several lengths. If each is a sample's set of labels, pass sets=True. "
                "If each is a sentence's tags, pass spans=True."
            )
        return np.size(first) > 1
    shape = tuple(getattr(data, "shape", ()))
    return is_sparse(data) or (len(shape) == 2 and shape[1] > 1)


def _one_label_a_row(data: Data, name: str) -> Column:
    column = None if is_sparse(data) else as_column(data, name)
    if column is None or column.shape[1:] not in ((), (1,)):
        raise ValueError(
            f"{name} has shape {tuple(np.shape(data))}. Pass one label a sample in all three, or 0/1 "
            "matrices of samples by labels in all three. Only masks, with one class a pixel, are to be "
            "flattened, with each pixel's image as clusters."
        )
    return column
