"""The record of ranked lists."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._engine.ranks import GAIN_UNIT, RankHits, merge_hits, whole_gains
from ..._metrics.scoring import Scoring
from ..._metrics.table import Needs
from ..._types import Array, Data, ZeroDivision
from ..draws import Statistic
from ..fileformat import Fields, ensure, numbers_field, value_field
from ..record import Record, check_not_negative
from ..resampling import Bootstrap, Interval

MAX_RANKS = 10_000


@dataclass(frozen=True, eq=False)
class RankRecord(Record):
    needs = (Needs.RANKS,)

    hits: RankHits
    k: int

    @property
    def n_samples(self) -> int:
        return self.hits.n_samples

    @property
    def settings(self) -> Mapping[str, Any]:
        return {"k": self.k}

    @property
    def size(self) -> int:
        return self.hits.size

    @property
    def weighted(self) -> bool:
        return self.hits.weighted

    @property
    def weight(self) -> Any:
        return self.hits.amounts.sum()

    def empty(self) -> RankRecord:
        return no_rankings(self.k)

    @classmethod
    def sum(cls, records: Sequence[RankRecord]) -> RankRecord:
        return cls(merge_hits([record.hits for record in records], records[0].k), records[0].k)

    def check_scorable(self) -> None:
        super().check_scorable()
        if (weights := self.hits.weights) is not None:
            misses = weights[:, -1] * np.minimum(self.hits.n_true, self.k) - weights[:, :-1].sum(axis=1)
            check_not_negative(np.column_stack([weights, weights[:, -1:] - weights[:, :-1], misses]))

    def bind(self, scoring: Scoring, labels: Data) -> Scoring:
        if scoring.metric.needs is not Needs.RANKS or scoring.k is None:
            raise ValueError(
                f"{scoring.name} needs {scoring.metric.needs.value}. Ranked lists give scores at a rank, "
                f"such as precision@{self.k}."
            )
        if scoring.k > self.k:
            raise ValueError(
                f"These counts end at rank {self.k}. For {scoring.name}, count with k={scoring.k}."
            )
        if labels is not None:
            raise ValueError(f"labels has no meaning for {scoring.name}, which is a mean over samples.")
        return scoring

    def score(self, scoring: Scoring) -> tuple[Any, bool]:
        hits = self.hits
        score, _ = scoring.apply(hits.hits[:, : scoring.k], hits.amounts, hits.n_true, scoring.fill)
        return score, not scoring.metric.formula.divisors(hits.n_true, scoring.k).all()

    def undefined_message(self, scoring: Scoring, zero_division: ZeroDivision) -> str | None:
        if zero_division != "warn":
            return None
        return (
            f"{scoring.name} is ill-defined for samples with no true label ({self.hits.rows[0]:,} of "
            f"{self.n_samples:,}), which score 0. Pass `zero_division=0` to say so, or nan to leave them out."
        )

    def statistic(self, scoring: Scoring, clusters: Sequence[RankRecord], bootstrap: Bootstrap) -> Statistic:
        n_true, parts = self.hits.n_true, [cluster.hits for cluster in clusters]
        return Statistic.of_clusters(
            lambda sums: scoring.apply(sums[:, 1:].swapaxes(1, 2), sums[:, 0], n_true, scoring.fill)[0],
            [np.vstack([part.amounts, part.hits[:, : scoring.k].T]) for part in parts],
            n_true.searchsorted(np.concatenate([part.n_true for part in parts])),
        )

    def interval(self, scoring: Scoring, estimate: float, bootstrap: Bootstrap) -> Interval:
        if math.isnan(estimate):
            raise ValueError(f"No sample has a true label, so {scoring.name} has no interval.")
        assert scoring.k
        hits = int(self.hits.hits[:, : scoring.k].sum())
        bootstrap.check_outcomes(hits, int(self.hits.rows @ np.minimum(self.hits.n_true, scoring.k)) - hits)
        n_samples, variance = _spread(scoring, self.hits)
        limits = _wilson_limits(estimate, variance, n_samples, bootstrap.confidence)
        return bootstrap.marked(Interval(estimate, *limits))

    def fields(self) -> Fields:
        return {"k": self.k, **self.hits._asdict(), "cells": self.hits.cells.reshape(self.size, 3 * self.k)}

    @classmethod
    def from_fields(cls, fields: Fields) -> RankRecord:
        k = value_field(fields, "k", int)
        ensure(1 <= k <= MAX_RANKS, "k is out of range")
        n_true = numbers_field(fields, "n_true", (-1,), integer=True)
        rows = numbers_field(fields, "rows", n_true.shape, integer=True)
        cells = numbers_field(fields, "cells", (len(rows), 3 * k), integer=True).reshape(len(rows), k, 3)
        weights = numbers_field(fields, "weights", (len(rows), k + 1), False) if "weights" in fields else None
        ensure(np.all(n_true[1:] > n_true[:-1]), "n_true is out of order")
        ensure(rows.all() and sum(rows.tolist()) < 2**63, "rows is out of range")
        hits = cells[..., 0]
        possible = hits.sum(axis=1, dtype=float) <= n_true * rows.astype(float)
        ensure(possible.all() and np.all(rows >= hits.T), "cells holds more hits than there can be")
        return cls(RankHits(n_true, rows, cells, weights), k)


def no_rankings(k: int) -> RankRecord:
    return RankRecord(merge_hits([], k), k)


def _spread(scoring: Scoring, record: RankHits) -> tuple[int, float]:
    """The number of samples that a score is the mean of, and the variance of their own scores."""
    k, formula = scoring.k, scoring.metric.formula
    assert k
    # The squares are of rounded gains. So is this mean, or the difference would be max_variancely rounding.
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

    z, max_variance = NormalDist().inv_cdf((1 + confidence) / 2), max(mean * (1 - mean), 0)
    # Samples that all score alike say nothing of the variance, so it is taken to be the greatest.
    trials = n_samples * (max_variance / variance if variance > 1e-12 and max_variance > 0 else 1)
    pull = z * z / trials
    centre, reach = mean + pull / 2, math.sqrt(pull * max_variance + pull * pull / 4)
    return max(min((centre - reach) / (1 + pull), mean), 0), min(max((centre + reach) / (1 + pull), mean), 1)
