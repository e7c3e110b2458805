"""The record of one score a sample."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np

from ..._engine.probabilities import LOGITS_ADVICE, TABLE_SHAPE, binary_losses
from ..._engine.records import counts_of_pairs
from ..._engine.scored_rows import SCORE_TYPES, ScoredRows, check_two_classes
from ..._engine.sweep import (
    NO_SCORES,
    ROUNDED_ROWS,
    BinaryCounts,
    DistinctScores,
    count_rows,
    merge_distinct_scores,
    unite_labels,
)
from ..._errors import brief, invalid_parameter
from ..._inputs.containers import as_labels
from ..._inputs.labels import check_same_kind, is_among, kind_of, locate
from ..._inputs.scores import Scores
from ..._metrics.options import check_default_positive, column_of_label, positive_class
from ..._metrics.scoring import DEFAULT_POS_LABEL, SCORE_NEEDS, Scoring, check_needs
from ..._metrics.table import Needs
from ..._types import Array, Data, Label
from ..draws import Statistic
from ..fileformat import Fields, ensure, labels_field, numbers_field, optional_labels_field, value_field
from ..losses import losses_field, statistic_of_losses
from ..record import Record
from ..resampling import Bootstrap, Interval
from ..single_label.record import LabelRecord, no_labels
from .resampling import interval_of_losses, interval_of_scores, statistic_of_clusters

MAX_DECIMALS = 15


@dataclass(frozen=True, eq=False)
class ThresholdRecord(Record):
    needs = SCORE_NEEDS

    distinct: DistinctScores
    positive: Array  # the one label that high scores stand for
    is_default_positive: bool  # nobody named it, so it holds only beside 0 or -1
    decimals: int | None
    ignore: Array | None
    logits: bool = False
    exact_losses: Array | None = None  # the loss table of the scores before they were rounded, if it is known

    @property
    def n_samples(self) -> int:
        return self.distinct.n_samples

    @property
    def settings(self) -> Mapping[str, Any]:
        return {
            "pos_label": self.pos_label,
            "decimals": self.decimals,
            "ignore": self.ignore,
            "logits": self.logits,
        }

    @property
    def size(self) -> int:
        return self.distinct.size

    @property
    def weighted(self) -> bool:
        return self.distinct.weighted

    @cached_property
    def weight(self) -> Any:
        return self.distinct.counts.sum()

    @property
    def labels(self) -> Array:
        return self.distinct.labels

    @property
    def pos_label(self) -> Label:
        return self.positive[0] if self.positive.dtype.kind in "mM" else self.positive.item()

    @property
    def count_type(self) -> type:
        return np.float64 if self.weighted or self.n_samples >> 62 else np.int64

    def binary(self) -> BinaryCounts:
        return self.distinct.binary(positive_class(self.labels, self.pos_label)[0])

    def stray(self, scores: Array) -> Any:
        """A score that shows the scores to be no probabilities, or None."""
        ends = () if self.logits or len(scores) == 0 else (scores.min(), scores.max())
        return next((score for score in ends if not 0 <= score <= 1), None)

    @property
    def has_losses(self) -> bool:
        if self.decimals is None:
            return self.stray(self.distinct.scores[:: max(self.size - 1, 1)]) is None  # they are sorted
        return self.exact_losses is not None

    @cached_property
    def losses(self) -> Array:
        """The loss table."""
        self._check_losses()
        if self.exact_losses is not None:
            return self.exact_losses
        scores, *sides = self.binary()
        return self.losses_of(scores, 1, sides[0]) + self.losses_of(scores, 0, sides[1])

    def losses_of(self, scores: Array, outcome: int, weights: Array) -> Array:
        outcomes = np.full(len(scores), outcome, np.uint8)
        return binary_losses(outcomes, scores, weights, self.distinct.score_type, self.logits)

    def check_probabilities(self, scores: Array) -> None:
        if (stray := self.stray(scores)) is not None:
            raise ValueError(
                f"The scores include {stray:g}, but a probability lies from 0 to 1. {LOGITS_ADVICE}"
            )

    def _check_losses(self) -> None:
        if self.has_losses:
            return
        self.check_probabilities(self.distinct.scores)
        raise ValueError(
            "These counts hold only the scores that `decimals=` rounded, which give no exact loss. Count "
            f"again, with probabilities from 0 to 1.{f' {LOGITS_ADVICE}' * (not self.logits)}"
        )

    def count(self, rows: ScoredRows) -> ThresholdRecord:
        """The record of some rows, under these settings."""
        record = replace(self, distinct=count_rows(rows, self.decimals))
        if self.decimals is None or self.stray(rows.scores) is not None:
            return record
        positive, table = column_of_label(rows.labels, self.pos_label), np.zeros(TABLE_SHAPE)
        for start in range(0, rows.size, ROUNDED_ROWS):
            part = slice(start, start + ROUNDED_ROWS)
            weights = None if rows.weights is None else rows.weights[part]
            outcomes = rows.is_second[part].view(np.int8) == positive
            table += binary_losses(outcomes, rows.scores[part], weights, rows.score_type, self.logits)
        return replace(record, exact_losses=table)

    def count_repeated(self, rows: ScoredRows, repeats: Array | None) -> ThresholdRecord:
        """The same where each row stands for so many, and its weight for the sum of theirs."""
        if repeats is None:
            return self.count(rows)
        record = self.count(rows if rows.weighted else rows._replace(weights=repeats.astype(np.float64)))
        distinct = record.distinct._replace(n_samples=int(repeats.sum()), weighted=rows.weighted)
        return replace(record, distinct=distinct)

    def empty(self) -> ThresholdRecord:
        return replace(self, distinct=NO_SCORES, exact_losses=None)

    @classmethod
    def sum(cls, records: Sequence[ThresholdRecord]) -> ThresholdRecord:
        distinct = merge_distinct_scores([record.distinct for record in records])
        _check_classes(distinct.labels, records)
        is_default = all(record.is_default_positive for record in records)
        tables = [record.exact_losses for record in records if record.exact_losses is not None]
        exact = np.sum(tables, axis=0) if len(tables) == len(records) else None
        return replace(records[0], distinct=distinct, is_default_positive=is_default, exact_losses=exact)

    def aligned(self, held: Sequence[ThresholdRecord]) -> ThresholdRecord:
        labels = reduce(unite_labels, (other.labels for other in held if other.n_samples), self.labels)
        _check_classes(labels, [*held, self])
        return self

    def relabel(self, convert: Callable[[Array], Array]) -> ThresholdRecord:
        """The two classes may get one label."""
        new, counts = convert(self.labels) if len(self.labels) else self.labels, self.distinct.counts
        labels = unite_labels(new[:1], new[1:]) if len(new) > 1 else new
        counts = counts[::-1] if locate(labels, new[:1]).any() else counts
        counts = counts.sum(axis=0, keepdims=True) if len(labels) < len(new) else counts
        positive = convert(self.positive)
        was_positive = [label == self.pos_label for label in self.labels]
        keeps_sides = [label == positive[0] for label in new] == was_positive
        return replace(
            self,
            distinct=self.distinct._replace(labels=labels, counts=counts),
            positive=positive,
            is_default_positive=self.is_default_positive and positive.tolist() == [1],
            ignore=None if self.ignore is None else np.unique(convert(self.ignore)),
            exact_losses=self.exact_losses if keeps_sides else None,
        )

    def cut(self, threshold: float) -> Array:
        """The threshold as NumPy compares it with scores of this type."""
        if not isinstance(threshold, numbers.Real) or math.isnan(threshold):
            raise invalid_parameter("threshold", threshold, "a number, such as 0.5")
        like = Scores("", [np.empty(0, SCORE_TYPES[self.distinct.score_type])])
        return like.rounded(threshold).astype(self.distinct.scores.dtype)

    def at(self, threshold: float, total: ThresholdRecord) -> LabelRecord:
        cut = self.cut(threshold)
        if self.n_samples == 0:
            return no_labels()
        scores, *sides = self.binary()
        above = len(scores) - int(scores[::-1].searchsorted(cut))
        cells: Array = np.array(
            [part.sum() for side in sides for part in (side[:above], side[above:])], self.count_type
        )
        labels = total.both_labels() if cells[1:3].any() else self.labels  # a group may lack a class
        (positive,) = positive_class(labels, self.pos_label)
        negative, occurs = int(positive == 0), cells != 0
        true, pred = np.array([[positive, positive, negative, negative], [positive, negative] * 2])[:, occurs]
        return no_labels().holding(
            counts_of_pairs(labels, true, pred, cells[occurs], self.n_samples, self.weighted)
        )

    def both_labels(self) -> Array:
        labels = self.labels
        check_same_kind(self.positive, labels, ("pos_label", "y_true"))
        if len(labels) == 2:
            return labels
        if not is_among(labels, self.positive).any():
            return unite_labels(labels, self.positive)
        if kind_of(labels) not in ("numbers", "text"):
            raise ValueError("y_true has only positives, so the other class has no name. Count some of it.")
        other = f"not {labels[0]}" if kind_of(labels) == "text" else not labels[0]
        return unite_labels(labels, as_labels([other], "pos_label"))

    def bind(self, scoring: Scoring, labels: Data) -> Scoring:
        check_needs(scoring, *self.needs)
        if scoring.takes_labels:
            raise ValueError(
                f"These counts hold one score a sample, so {scoring.metric.name} takes no average. Use the "
                f"bare {scoring.metric.name}. ScoreCounts takes a score for each class."
            )
        if scoring.metric.needs is Needs.LOSSES:
            self._check_losses()
        is_ours = scoring.pos_label is DEFAULT_POS_LABEL or scoring.pos_label == self.pos_label
        if labels is not None or not is_ours:
            raise ValueError(
                f"These scores are of the class {brief(self.pos_label)}, so {scoring.name} takes neither "
                "labels nor another pos_label. Give pos_label to ThresholdCounts."
            )
        return scoring

    def score(self, scoring: Scoring) -> tuple[Any, bool]:
        if scoring.metric.needs is Needs.LOSSES:
            return scoring.apply(self.losses)
        return scoring.apply(*self.binary()[1:])

    def statistic(
        self, scoring: Scoring, clusters: Sequence[ThresholdRecord], bootstrap: Bootstrap
    ) -> Statistic:
        if scoring.metric.needs is Needs.LOSSES:
            tables = np.array([cluster.losses for cluster in clusters])
            return statistic_of_losses(scoring, self.n_samples, tables, bootstrap)
        joined = BinaryCounts(
            *map(np.concatenate, zip(*(cluster.binary() for cluster in clusters), strict=True))
        )
        bounds = np.cumsum([0, *(cluster.size for cluster in clusters)])
        return statistic_of_clusters(scoring, self.binary(), joined, bounds, bootstrap)

    def interval(self, scoring: Scoring, estimate: Any, bootstrap: Bootstrap) -> Interval:
        if scoring.metric.needs is not Needs.LOSSES:
            return interval_of_scores(scoring, self.binary(), estimate, bootstrap)
        counts = self.binary()
        if self.decimals is not None and not self.logits:  # what was rounded to 0 was seldom that sure
            margin = 10.0 ** -max(self.decimals, 0) / 4
            counts = counts._replace(scores=counts.scores.clip(margin, 1 - margin))
        return interval_of_losses(scoring, counts, self.logits, self.losses_of, self.losses, bootstrap)

    def fields(self) -> Fields:
        return {
            **distinct_fields(self.distinct),
            "pos_label": self.positive,
            "default_pos_label": self.is_default_positive or None,
            "decimals": self.decimals,
            "ignore": self.ignore,
            "logits": self.logits or None,
            "losses": self.exact_losses,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> ThresholdRecord:
        positive, decimals = labels_field(fields, "pos_label"), decimals_field(fields)
        ensure(len(positive) == 1, "it has too many classes")
        return cls(
            read_distinct(fields),
            positive,
            "default_pos_label" in fields,
            decimals,
            optional_labels_field(fields, "ignore"),
            "logits" in fields and value_field(fields, "logits", bool),
            losses_field(fields) if "losses" in fields else None,
        )


def distinct_fields(distinct: DistinctScores) -> Fields:
    return {**distinct._asdict(), "scores": distinct.scores.astype(np.float64, copy=False)}


def read_distinct(fields: Fields, bounds: Array | None = None) -> DistinctScores:
    """With the rising `bounds` of groups, the scores fall only between each two."""
    labels, score_type = labels_field(fields, "labels"), value_field(fields, "score_type", str)
    n_samples, weighted = value_field(fields, "n_samples", int), value_field(fields, "weighted", bool)
    ensure(len(labels) <= 2, "it has too many classes")
    ensure(score_type in SCORE_TYPES, "score_type is bad")
    with np.errstate(over="ignore"):
        scores = numbers_field(fields, "scores", (-1,), integer=False)
        scores = scores.astype(np.float64 if score_type == "float64" else np.float32, copy=False)
        counts = numbers_field(fields, "counts", (len(labels), len(scores)), integer=False).astype(np.float64)
        total = counts.sum()
    bounds = np.array([0, len(scores)]) if bounds is None else bounds
    falls = np.isin(np.flatnonzero(scores[1:] >= scores[:-1]) + 1, bounds).all()
    ensure(falls and bounds[-1] == len(scores) and np.isfinite(scores).all(), "the scores are out of order")
    ensure(np.all(counts >= 0) and np.isfinite(total) and counts.any(axis=0).all(), "counts is out of range")
    adds_up = abs(int(total) - n_samples) <= n_samples >> 40 and np.all(counts == np.trunc(counts))
    ensure(
        (weighted or adds_up) and bool(n_samples) == bool(len(labels)),
        "counts does not add up to n_samples",
    )
    return DistinctScores(labels, scores, counts, score_type, n_samples, weighted)


def checked_decimals(decimals: Any) -> int | None:
    is_integer = isinstance(decimals, numbers.Integral) and not isinstance(decimals, bool)
    if decimals is not None and not (is_integer and abs(decimals) <= MAX_DECIMALS):
        raise invalid_parameter("decimals", decimals, f"a whole number up to {MAX_DECIMALS}, or None")
    return None if decimals is None else int(decimals)


def decimals_field(fields: Fields) -> int | None:
    decimals = fields.get("decimals")
    ensure(decimals is None or (type(decimals) is int and abs(decimals) <= MAX_DECIMALS), "decimals is bad")
    return decimals


def _check_classes(labels: Array, records: Sequence[ThresholdRecord]) -> None:
    check_two_classes(labels)
    if all(record.is_default_positive for record in records):
        check_default_positive(labels)
