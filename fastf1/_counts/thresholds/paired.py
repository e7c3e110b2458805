"""Two models with one score a sample. Every sample is kept, as its two ranks must be seen together."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from ..._engine.records import make_table
from ..._engine.scored_rows import SCORE_TYPES
from ..._engine.sweep import rounded
from ..._engine.threads import in_threads
from ..._inputs.scores import Scores
from ..._metrics.influence import calibration_gaps, influence
from ..._metrics.losses import calibration_error
from ..._metrics.options import positive_class
from ..._metrics.scoring import Scoring, check_needs
from ..._metrics.table import Needs
from ..._types import Array
from ..differences import Difference, from_variance
from ..grouped.choice import ClassChoice
from ..grouped.keys import runs_of_codes
from ..losses import allow_for_calibration_noise
from ..paired import Paired
from ..resampling import MIN_CLUSTERS, Bootstrap
from ..single_label.pairing import PairedLabels
from ..single_label.record import no_labels
from .record import ThresholdRecord

# With fewer samples in a class, simulated limits of a difference hold less often than they claim.
MIN_CLASS_ROWS = 20
THREAD_ROWS = 1 << 15

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class PairedScores(Paired):
    is_positive: Array
    scores: Sequence[Array]  # of each model
    score_types: Sequence[str]
    weights: Array | None  # all above 0
    clusters: Array | None  # a number for each sample
    keys: Sequence[tuple[Array, Array]]  # for each key column, its sorted keys and each sample's among them
    record: ThresholdRecord  # which has the settings, and for `at` the labels

    def take(self, rows: Array) -> PairedScores:
        weights, clusters = (None if each is None else each[rows] for each in (self.weights, self.clusters))
        scores, keys = [each[rows] for each in self.scores], [(key, codes[rows]) for key, codes in self.keys]
        return PairedScores(
            self.is_positive[rows], scores, self.score_types, weights, clusters, keys, self.record
        )

    def groups(self, columns: Sequence[int]) -> tuple[list[Array], Iterator[Paired]]:
        keys, order, bounds = runs_of_codes(*zip(*(self.keys[column] for column in columns), strict=True))
        rows = replace(self, keys=())
        return keys, (rows.take(order[start:stop]) for start, stop in pairwise(bounds))

    def at(self, threshold: float) -> PairedLabels:
        labels = self.record.both_labels()
        (positive,) = positive_class(labels, self.record.pos_label)
        sides = [self.is_positive]
        for scores, score_type in zip(self._rounded(), self.score_types, strict=True):
            cut = Scores("", [np.empty(0, SCORE_TYPES[score_type])]).rounded(threshold)
            sides.append(scores >= cut.astype(scores.dtype))
        units = self.weights if self.clusters is None else self.clusters
        columns = [*self.keys, *([] if units is None else [np.unique(units, return_inverse=True)])]
        columns += [(labels if positive else labels[::-1], side.view(np.uint8)) for side in sides]
        distinct, codes = zip(*columns, strict=True)
        table = make_table(distinct, codes, np.ones(len(sides[0]), np.int64), self.weights)
        return PairedLabels(
            table, no_labels(), None if units is None else len(self.keys), self.clusters is not None
        )

    def _rounded(self) -> Sequence[Array]:
        decimals = self.record.decimals
        return self.scores if decimals is None else [rounded(scores, decimals) for scores in self.scores]

    @cached_property
    def _ranked(self) -> list[tuple[Array, Array, Array]]:
        return self._each_model(self._rank, self._rounded())

    def _each_model(self, work: Callable[..., _Result], *arguments: Sequence[Any]) -> list[_Result]:
        tasks = list(zip(*arguments, strict=True))
        if len(self.is_positive) < THREAD_ROWS:
            return [work(*task) for task in tasks]
        return list(in_threads(lambda task: work(*task), tasks))

    def _rank(self, scores: Array) -> tuple[Array, Array, Array]:
        """The distinct scores, falling; the weights of both classes at each; and each sample's cell there."""
        order = _falling_order(scores)
        ordered, cells = scores[order], np.empty(len(scores), np.intp)
        is_new = np.append(True, ordered[1:] != ordered[:-1])
        distinct = ordered[is_new]
        cells[order] = is_new.cumsum() - 1
        cells += len(distinct) * self.is_positive
        weights = np.bincount(cells, self.weights, 2 * len(distinct)).astype(np.float64, copy=False)
        return distinct, weights.reshape(2, -1), cells

    def difference(self, scoring: Scoring, choice: ClassChoice, bootstrap: Bootstrap) -> Difference:
        """DeLong's test for ROC AUC, with Obuchowski's variance for clusters, and likewise for the others."""
        is_area = scoring.metric.needs is Needs.THRESHOLDS
        check_needs(scoring, *self.record.needs)
        is_exact = is_area or self.record.decimals is None  # rounding leaves the losses alone
        ranked = self._ranked if is_exact else self._each_model(self._rank, self.scores)

        def influences(ranks: tuple[Array, Array, Array], score_type: str) -> tuple[float, Array]:
            distinct, weights, cells = ranks
            if not is_area:
                self.record.check_probabilities(distinct)
            found = influence(scoring.metric.formula, distinct, weights, score_type, self.record.logits)
            return found[0], found[1].take(cells)

        (a, of_a), (b, of_b) = self._each_model(influences, ranked, self.score_types)
        if math.isnan(a):
            raise ValueError(f"{scoring.name} is undefined on these samples, so it has no interval.")
        if scoring.metric.formula is calibration_error:
            for distinct, weights, cells in ranked:
                rows = weights * (len(cells) / weights.sum())
                allow_for_calibration_noise(*calibration_gaps(distinct, rows, self.record.logits), bootstrap)
        changes = of_b - of_a if self.weights is None else (of_b - of_a) * self.weights
        variance, degrees = self._variance(changes, is_area, bootstrap)
        # DeLong's own reference is the normal distribution.
        reference = math.inf if self.clusters is None else degrees
        return from_variance(a, b, variance, reference, bootstrap.confidence)._replace(
            degrees_of_freedom=degrees
        )

    def _variance(self, changes: Array, is_area: bool, bootstrap: Bootstrap) -> tuple[float, int]:
        """That of the sum of the samples' changes, and its degrees of freedom."""
        n_positives = int(np.count_nonzero(self.is_positive))
        sizes = len(changes) - n_positives, n_positives
        if min(sizes) < MIN_CLASS_ROWS:
            bootstrap.doubt(
                f"One class has only {min(sizes)} samples, too few for this interval to be trusted."
            )
        if self.clusters is None:
            squares = np.bincount(self.is_positive, changes * changes, 2)
            # An area's influences add up to 0 in each class, and a loss's over all the samples.
            n = np.maximum(sizes if is_area else len(changes), 2)
            return float((squares * n / (n - 1)).sum()), max(min(sizes) - 1, 1)
        clusters = np.unique(self.clusters, return_inverse=True)[1]
        sums = np.bincount(clusters, changes)
        bootstrap.check_clusters(len(sums))
        fewest = min(len(np.unique(clusters[self.is_positive == side])) for side in (False, True))
        if fewest < MIN_CLUSTERS <= len(sums):
            bootstrap.doubt(
                f"One class is in only {fewest} clusters, too few for this interval to be trusted."
            )
        return float(sums @ sums) * len(sums) / (len(sums) - 1), len(sums) - 1


def _falling_order(scores: Array) -> Array:
    """float32 scores are sorted with their row numbers in one word, which is thrice as fast as argsort."""
    if scores.dtype != np.float32 or len(scores) >> 32:
        return scores.argsort()[::-1]
    bits = scores.view(np.int32)
    words = (bits ^ (bits >> 31 & 0x7FFFFFFF)).astype(np.int64) << 32 | np.arange(len(scores))
    words.sort()
    return words[::-1] & 0xFFFFFFFF
