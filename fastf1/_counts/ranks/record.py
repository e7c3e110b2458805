"""The record of ranked lists."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._engine.ranks import HIT, WEIGHT_UNIT, RankHits, discounts, merge_hits, no_hits, rounded
from ..._metrics.ranking import RankScore
from ..._metrics.scoring import Scoring
from ..._metrics.table import Needs
from ..._types import Array, Data, ZeroDivision
from ..draws import Statistic
from ..fileformat import Fields, ensure, numbers_field, value_field
from ..record import Record, check_not_negative, check_same_settings
from ..resampling import Bootstrap, Interval
from .propensity import InversePropensity

MAX_RANKS = 10_000


@dataclass(frozen=True, eq=False)
class RankRecord(Record):
    """Of the inverse propensities, every record saves the digest. Only the empty one saves the table."""

    needs = (Needs.RANKS,)

    hits: RankHits
    digest: str | None = None
    propensity: InversePropensity | None = None

    @property
    def k(self) -> int:
        return int(self.hits.terms.shape[1])

    @property
    def n_samples(self) -> int:
        return int(self.hits.rows.sum())

    @property
    def settings(self) -> Mapping[str, Any]:
        return {"k": self.k} | ({} if self.digest is None else {"inverse_propensity": self.digest})

    @property
    def size(self) -> int:
        return len(self.hits.rows)

    @property
    def weighted(self) -> bool:
        return self.hits.weights is not None

    @property
    def weight(self) -> Any:
        return self.hits.sizes.sum()

    def empty(self) -> RankRecord:
        return replace(self, hits=no_hits(self.k))

    def aligned(self, held: Sequence[RankRecord]) -> RankRecord:
        first = next((record for record in held if record.digest is not None), None)
        if first is None:
            return self
        check_same_settings(first.settings, self.settings)
        is_lacking = self.propensity is None and self.digest == first.digest
        return replace(self, propensity=first.propensity) if is_lacking else self

    @classmethod
    def sum(cls, records: Sequence[RankRecord]) -> RankRecord:
        first = next((record for record in records if record.digest is not None), records[0])
        return replace(first, hits=merge_hits([record.hits for record in records]))

    def check_scorable(self) -> None:
        super().check_scorable()
        if (weights := self.hits.weights) is not None:
            hits = self.hits.terms[..., HIT]
            misses = weights * np.minimum(self.hits.n_true, self.k) - hits.sum(axis=1)
            check_not_negative(np.column_stack([weights, hits, weights[:, None] - hits, misses]))

    def bind(self, scoring: Scoring, labels: Data) -> Scoring:
        if scoring.metric.needs is not Needs.RANKS or scoring.k is None:
            raise ValueError(
                f"{scoring.name} needs {scoring.metric.needs.value}. Ranked lists give scores at a rank, "
                f"such as precision@{self.k}."
            )
        if scoring.k > self.k:
            raise ValueError(
                f"These counts end at rank {self.k}. For {scoring.name}, count with k={scoring.k}, "
                f"which for a table is `top_k={scoring.k}`."
            )
        if labels is not None:
            raise ValueError(f"labels has no meaning for {scoring.name}, which is a mean over samples.")
        if not self.has(formula := scoring.metric.formula):
            raise ValueError(
                f"{scoring.name} needs propensities, and rows were counted without them. Count all the rows "
                "again: a table with `train_labels=`, or arrays with RankCounts(k, inverse_propensity=...)."
                if formula.is_normalised
                else f"These counts hold rows that were saved by an earlier release, without what "
                f"{scoring.name} needs. Count those rows again."
            )
        return scoring

    def has(self, formula: RankScore) -> bool:
        """Whether it holds the sums that a metric needs."""
        return bool(formula.term < self.hits.terms.shape[2])

    def score(self, scoring: Scoring) -> tuple[Any, bool]:
        formula, k = _formula(scoring)
        if formula.is_normalised:  # a sample with no true label adds nothing to either sum
            is_undefined = not formula.fractions(self.hits, k, scoring.fill)[1].any()
        else:
            is_undefined = not formula.divisors(self.hits.n_true, k).all()
        return formula(self.hits, k, scoring.fill), is_undefined

    def undefined_message(self, scoring: Scoring, zero_division: ZeroDivision) -> str | None:
        if zero_division != "warn":
            return None
        return (
            f"{scoring.name} is ill-defined for samples with no true label ({self.hits.rows[0]:,} of "
            f"{self.n_samples:,}), which score 0. Pass `zero_division=0` to say so, or nan to leave them out."
        )

    def fractions(self, scoring: Scoring) -> tuple[Array, Array]:
        formula, k = _formula(scoring)
        return formula.fractions(self.hits, k, scoring.fill)

    def statistic(self, scoring: Scoring, clusters: Sequence[RankRecord], bootstrap: Bootstrap) -> Statistic:
        sums = [np.sum(part.fractions(scoring), axis=1) for part in clusters]
        return ratio_statistic(np.transpose(sums), np.arange(len(sums)))

    def interval(self, scoring: Scoring, estimate: float, bootstrap: Bootstrap) -> Interval:
        (formula, k), hits = _formula(scoring), self.hits
        counts_all = not (math.isnan(scoring.fill) or formula.is_normalised)
        n_samples = int(hits.rows[(formula.divisors(hits.n_true, k) > 0) | counts_all].sum())
        if not formula.fractions(hits, k, scoring.fill)[1].any():
            raise ValueError(f"No sample has a true label, so {scoring.name} has no interval.")
        n_hits = round(hits.terms[:, :k, HIT].sum())
        bootstrap.check_outcomes(n_hits, int(hits.rows @ np.minimum(hits.n_true, k)) - n_hits)
        variance = n_samples * formula.squared_error(hits, k, scoring.fill)
        limits = _wilson_limits(estimate, variance, n_samples, bootstrap.confidence)
        return bootstrap.marked(Interval(estimate, *limits))

    def fields(self) -> Fields:
        hits = self.hits
        table = self.propensity._fields() if self.propensity is not None and self.n_samples == 0 else {}
        return {
            "k": self.k,
            "n_true": hits.n_true,
            "rows": hits.rows,
            "group_weights": hits.weights,
            "terms": hits.terms,
            "moments": hits.moments,
            "propensity": self.digest,
            **table,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> RankRecord:
        k = value_field(fields, "k", int)
        ensure(1 <= k <= MAX_RANKS, "k is out of range")
        n_true = numbers_field(fields, "n_true", (-1,), integer=True)
        rows = numbers_field(fields, "rows", n_true.shape, integer=True)
        ensure(np.all(n_true[1:] > n_true[:-1]), "n_true is out of order")
        ensure(rows.all() and sum(rows.tolist()) < 2**63, "rows is out of range")
        weights, terms, moments = (_sums_of_cells if "cells" in fields else _sums)(fields, len(rows), k)
        if weights is None and len(rows):
            hits, slack = terms[..., HIT], 1 + 1e-9  # the shares of tied hits are rounded
            possible = hits.sum(axis=1) <= n_true * slack * rows
            ensure(possible.all() and np.all(rows * slack >= hits.T), "it holds more hits than there can be")
            ensure(terms.min() >= 0, "terms is out of range")
        digest = value_field(fields, "propensity", str) if "propensity" in fields else None
        propensity = InversePropensity._from_fields(fields) if "gains" in fields else None
        ensure(propensity is None or propensity._digest == digest, "gains does not match its checksum")
        return cls(RankHits(n_true, rows, weights, terms, moments), digest, propensity)


def no_rankings(k: int, propensity: InversePropensity | None = None) -> RankRecord:
    return RankRecord(no_hits(k), None if propensity is None else propensity._digest, propensity)


def ratio_statistic(fractions: Array, units: Array) -> Statistic:
    """Scores resamples, from two rows of what each item adds to the numerator and to the denominator."""

    def ratio(sums: Array) -> Array:
        with np.errstate(invalid="ignore", divide="ignore"):
            return sums[:, 0] / sums[:, 1]

    return Statistic(ratio, 2, np.arange(2).repeat(len(units)), np.tile(units, 2), fractions.reshape(-1))


def _formula(scoring: Scoring) -> tuple[RankScore, int]:
    assert scoring.k
    return scoring.metric.formula, scoring.k


def _sums(fields: Fields, n_groups: int, k: int) -> tuple[Array | None, Array, Array]:
    weights = (
        numbers_field(fields, "group_weights", (n_groups,), False) if "group_weights" in fields else None
    )
    terms, moments = (numbers_field(fields, name, (n_groups, k, -1), False) for name in ("terms", "moments"))
    n_moments = {1: 2, 3: 4, 5: 10}.get(terms.shape[2])
    fits = n_moments is not None and moments.shape[2] == n_moments * (weights is None)
    ensure(fits or n_groups == 0, "terms and moments do not match")
    return weights, terms.astype(np.float64), moments.astype(np.float64)


def _sums_of_cells(fields: Fields, n_groups: int, k: int) -> tuple[Array | None, Array, Array]:
    """An earlier release saved the hits at each rank, and the number and the discounts of those above."""
    cells = numbers_field(fields, "cells", (n_groups, 3 * k), integer=True).reshape(n_groups, k, 3)
    if "weights" in fields:
        weights = numbers_field(fields, "weights", (n_groups, k + 1), False).astype(np.float64)
        return weights[:, -1], weights[:, :-1, np.newaxis], np.zeros((n_groups, k, 0))
    hits, hits_above, discounts_above = np.moveaxis(cells.astype(np.float64), -1, 0)
    squares = hits + 2 * hits_above, hits * rounded(discounts(k)) + 2 * discounts_above * WEIGHT_UNIT
    return None, hits[..., np.newaxis], np.stack(squares, axis=-1)


def _wilson_limits(mean: float, variance: float, n_samples: int, confidence: float) -> tuple[float, float]:
    from statistics import NormalDist  # slow to import

    z, max_variance = NormalDist().inv_cdf((1 + confidence) / 2), max(mean * (1 - mean), 0)
    # Samples that all score alike say nothing of the variance, so it is taken to be the greatest.
    trials = n_samples * (max_variance / variance if variance > 1e-12 and max_variance > 0 else 1)
    pull = z * z / trials
    centre, reach = mean + pull / 2, math.sqrt(pull * max_variance + pull * pull / 4)
    return max(min((centre - reach) / (1 + pull), mean), 0), min(max((centre + reach) / (1 + pull), mean), 1)
