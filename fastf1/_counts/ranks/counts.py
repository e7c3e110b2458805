"""RankCounts: precision, recall and nDCG at k."""

from __future__ import annotations

import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..._engine.label_sets import true_columns
from ..._engine.ranks import GAIN_UNIT, RankHits, count_rankings, count_top_scores, merge_hits, whole_gains
from ..._errors import UndefinedMetricWarning, invalid_parameter, warn
from ..._inputs.containers import as_array, as_weights, check_same_shape
from ..._inputs.indicators import as_label_scores, column_names, order_of_names
from ..._inputs.label_lists import as_label_lists, as_padding, warn_of_other_layouts
from ..._metrics.scoring import Average, Scoring
from ..._metrics.table import Needs
from ..._types import Array, Data, Label, ZeroDivision
from ..base import AbstractCounts
from ..classwise import distinct_labels
from ..fileformat import Fields, ensure, numbers_field, value_field
from ..resampling import Bootstrap, Interval

MOST_RANKS = 10_000


class RankCounts(AbstractCounts[RankHits], saved_as="ranks"):
    """Counts of ranked lists, which give "precision@k", "recall@k" and "ndcg@k" for every k up to theirs.

    Each is a mean over the samples. Precision divides a sample's hits by k, even where fewer labels were
    ranked, and recall divides them by its number of true labels. A sample with no true label has a
    precision of 0, and scores `zero_division` in recall and nDCG.

    Parameters
    ----------
    k : int, default 5
        The last rank that is counted, up to 10,000.

    Examples
    --------
    >>> counts = fastf1.RankCounts(k=2).update([["a", "b"], ["c"]], [["a", "c"], ["b", "c"]])
    >>> counts.scores(["precision@1", "recall@2"])
    {'precision@1': 0.5, 'recall@2': 0.75}
    """

    def __init__(self, k: int = 5) -> None:
        if isinstance(k, bool) or not isinstance(k, numbers.Integral) or not 1 <= k <= MOST_RANKS:
            raise invalid_parameter("k", k, f"a whole number from 1 to {MOST_RANKS:,}")
        super().__init__()
        self._k: int = int(k)

    @property
    def k(self) -> int:
        """The last rank that is counted.

        Examples
        --------
        >>> fastf1.RankCounts(k=10).k
        10
        """
        return self._k

    def update(
        self, y_true: Data, y_pred: Data, sample_weight: Data = None, *, padding: Label | None = None
    ) -> RankCounts:
        """Count a ranking of labels for each sample.

        Parameters
        ----------
        y_true : lists, list column, 2-D array, sparse 0/1 matrix, or one label a sample
            The true labels of each sample. One that repeats counts once.
        y_pred : lists, list column or 2-D array
            Each sample's predicted labels, best first, in any number. One that repeats is an error.
        sample_weight : array-like, optional
        padding : label, optional
            What fills short rows on either side, such as -1. It is left out.

        Returns
        -------
        self

        Examples
        --------
        >>> fastf1.RankCounts(k=3).update([7, 9], [[4, 7, 1], [2, -1, -1]], padding=-1).score("recall@3")
        0.5
        """
        true = as_label_lists(y_true, "y_true", single=True)
        ranked = as_label_lists(y_pred, "y_pred", ranked=True)
        check_same_shape("y_true", (true.n_rows,), "y_pred", (ranked.n_rows,))
        weights = as_weights(sample_weight, (true.n_rows,))
        record = count_rankings(true, ranked, self._k, weights, as_padding(padding))
        advice = "Pass it as scipy.sparse.csr_array(y_true), or with the scores to update_scores."
        warn_of_other_layouts({"y_true": true}, padding is not None, advice)
        self._add(record)
        return self

    def update_scores(
        self,
        y_true: Data,
        y_score: Data,
        sample_weight: Data = None,
        *,
        classes: Data = None,
        padding: Label | None = None,
    ) -> RankCounts:
        """Rank each sample's labels by their scores, and count those rankings.

        The first column wins a tie. A label whose score is -inf, or that a sparse matrix does not store,
        is not ranked. A NaN is an error.

        Parameters
        ----------
        y_true : 0/1 matrix, lists, list column, or one label a sample
            The true labels. Rows of numbers that are all as long as those of `y_score` are a 0/1 matrix.
        y_score : array, tensor, list column or sparse matrix of shape (n_samples, n_labels)
        sample_weight : array-like, optional
        classes : array-like, optional
            The label of each column, if column j is not label j. A true label that it lacks is a miss.
        padding : label, optional
            What fills short lists of true labels, such as -1. It is left out.

        Returns
        -------
        self

        Examples
        --------
        >>> scores = [[0.1, 0.7, 0.2], [0.5, 0.1, 0.4]]
        >>> fastf1.RankCounts(k=2).update_scores([[0, 1, 1], [0, 0, 1]], scores).score("precision@2")
        0.75
        """
        scores = as_label_scores(y_score)
        order = order_of_names(column_names(y_true), column_names(y_score), ("y_true", "y_score"))
        y_true = y_true if order is None else as_array(y_true, "y_true")[:, order]
        classes = None if classes is None else distinct_labels(classes, "classes")
        true = true_columns(y_true, scores.shape, classes, as_padding(padding))
        self._add(count_top_scores(true, scores, self._k, as_weights(sample_weight, scores.shape[:1])))
        return self

    def interval(
        self,
        metric: str = "precision@1",
        confidence: float = 0.95,
        n_resamples: int = 10_000,
        seed: int | None = 0,
        *,
        average: Average = "binary",
        labels: Data = None,
        pos_label: Label = 1,
        zero_division: ZeroDivision = "warn",
    ) -> Interval:
        """A confidence interval, for samples that are independent and have no weights.

        The counts hold the variance of each score between samples, so nothing is resampled: this is
        Wilson's interval, for the number of hits or misses that would give the mean the same variance.

        Parameters
        ----------
        metric : str, default "precision@1"
        confidence : float, default 0.95
        zero_division : "warn", 0, 1 or nan, default "warn"
            What a sample with no true label scores. With nan it is left out.
        n_resamples, seed, average, labels, pos_label
            Those of the other count types, which have no effect on these.

        Returns
        -------
        Interval

        Examples
        --------
        >>> interval = fastf1.RankCounts(k=2).update([0] * 80 + [1] * 20, [[0, 1]] * 100).interval()
        >>> interval.estimate, round(interval.low, 2), round(interval.high, 2)
        (0.8, 0.71, 0.87)
        """
        return super().interval(
            metric, confidence, n_resamples, seed, average=average, labels=labels, zero_division=zero_division
        )

    def __repr__(self) -> str:
        return f"<RankCounts of {self.n_samples:,} samples to rank {self._k:,}>"

    def _merge(self, records: Sequence[RankHits]) -> RankHits:
        return merge_hits(records, self._k)

    def _settings(self) -> Mapping[str, Any]:
        return {"k": self._k}

    def _total(self, record: RankHits) -> Any:
        return record.amounts.sum()

    def _bind(self, scoring: Scoring, record: RankHits, labels: Data) -> Scoring:
        if scoring.metric.needs is not Needs.RANKS or scoring.k is None:
            raise ValueError(
                f"{scoring.name} needs {scoring.metric.needs.value}. Ranked lists give scores at a rank, "
                f"such as precision@{self._k}."
            )
        if scoring.k > self._k:
            raise ValueError(
                f"These counts end at rank {self._k}. For {scoring.name}, count with k={scoring.k}."
            )
        if labels is not None:
            raise ValueError(f"labels has no meaning for {scoring.name}, which is a mean over samples.")
        return scoring

    def _evaluate(self, scoring: Scoring, record: RankHits) -> tuple[Any, bool]:
        score, _ = scoring.apply(record.hits[:, : scoring.k], record.amounts, record.n_true, scoring.fill)
        return score, not scoring.metric.formula.divisors(record.n_true, scoring.k).all()

    def _value(self, scoring: Scoring, record: RankHits, zero_division: Any) -> float:
        score, undefined = self._evaluate(scoring, record)
        if undefined and zero_division == "warn":
            warn(
                f"{scoring.name} is ill-defined for samples with no true label ({record.rows[0]:,} of "
                f"{record.n_samples:,}), which score 0. Pass zero_division=0 to say so, or nan to leave "
                "them out.",
                UndefinedMetricWarning,
            )
        return float(score)

    def _interval(
        self, scoring: Scoring, record: RankHits, estimate: float, bootstrap: Bootstrap
    ) -> Interval:
        if math.isnan(estimate):
            raise ValueError(f"No sample has a true label, so {scoring.name} has no interval.")
        assert scoring.k
        hits = int(record.hits[:, : scoring.k].sum())
        bootstrap.check_outcomes(hits, int(record.rows @ np.minimum(record.n_true, scoring.k)) - hits)
        n_samples, variance = _spread(scoring, record)
        limits = _wilson_limits(estimate, variance, n_samples, bootstrap.confidence)
        return bootstrap.marked(Interval(estimate, *limits))

    def _fields(self) -> Fields:
        record = self._record()
        cells = record.cells.reshape(record.size, 3 * self._k)
        return {"k": self._k, **record._asdict(), "cells": cells}

    def _restore(self, fields: Fields) -> None:
        k = value_field(fields, "k", int)
        ensure(1 <= k <= MOST_RANKS, "k is out of range")
        RankCounts.__init__(self, k)
        n_true = numbers_field(fields, "n_true", (-1,), whole=True)
        rows = numbers_field(fields, "rows", n_true.shape, whole=True)
        cells = numbers_field(fields, "cells", (len(rows), 3 * k), whole=True).reshape(len(rows), k, 3)
        weights = numbers_field(fields, "weights", (len(rows), k + 1), False) if "weights" in fields else None
        ensure(np.all(n_true[1:] > n_true[:-1]), "n_true is out of order")
        ensure(rows.all() and sum(rows.tolist()) < 2**63, "rows is out of range")
        hits = cells[..., 0]
        possible = hits.sum(axis=1, dtype=float) <= n_true * rows.astype(float)
        ensure(possible.all() and np.all(rows >= hits.T), "cells holds more hits than there can be")
        self._add(RankHits(n_true, rows, cells, weights))


def _spread(scoring: Scoring, record: RankHits) -> tuple[int, float]:
    """The number of samples that a score is the mean of, and the variance of their own scores."""
    k, formula = scoring.k, scoring.metric.formula
    assert k
    # The squares are of rounded gains. So is this mean, or the difference would be mostly rounding.
    gains: Array = record.hits[:, :k] @ (whole_gains(k) * GAIN_UNIT if formula.discounted else np.ones(k))
    divisors = formula.divisors(record.n_true, k)
    defined = divisors > 0
    n_samples = int(record.rows[defined].sum()) if math.isnan(scoring.fill) else record.n_samples
    ones = record.rows[~defined].sum() if scoring.fill == 1 else 0
    mean = ((gains[defined] / divisors[defined]).sum() + ones) / n_samples
    squares = (record.squared_gains(k, formula.discounted)[defined] / divisors[defined] ** 2.0).sum() + ones
    return n_samples, float(squares / n_samples - mean**2)


def _wilson_limits(mean: float, variance: float, n_samples: int, confidence: float) -> tuple[float, float]:
    from statistics import NormalDist  # slow to import

    z, most = NormalDist().inv_cdf((1 + confidence) / 2), max(mean * (1 - mean), 0)
    # Samples that all score alike say nothing of the variance, so it is taken to be the greatest.
    trials = n_samples * (most / variance if variance > 1e-12 and most > 0 else 1)
    pull = z * z / trials
    centre, reach = mean + pull / 2, math.sqrt(pull * most + pull * pull / 4)
    return max(min((centre - reach) / (1 + pull), mean), 0), min(max((centre + reach) / (1 + pull), mean), 1)
