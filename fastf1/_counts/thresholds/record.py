"""The record of one score a sample."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np

from ..._engine.records import counts_of_pairs
from ..._engine.scored_rows import SCORE_TYPES, ScoredRows, check_two_classes, kept_rows, read_rows
from ..._engine.sweep import (
    NO_SCORES,
    BinaryCounts,
    DistinctScores,
    count_rows,
    merge_distinct_scores,
    unite_labels,
)
from ..._errors import brief, invalid_parameter
from ..._inputs.containers import as_column, as_labels
from ..._inputs.labels import check_same_kind, is_among, kind_of, locate
from ..._inputs.scores import Scores, read_scores
from ..._metrics.options import check_default_positive, positive_class
from ..._metrics.scoring import DEFAULT_POS_LABEL, Scoring, check_needs
from ..._metrics.table import Needs
from ..._types import Array, Data, Label
from ..draws import Statistic
from ..fileformat import Fields, ensure, labels_field, numbers_field, optional_labels_field, value_field
from ..record import Record
from ..resampling import Bootstrap, Interval
from ..single_label.record import LabelRecord, no_labels
from .resampling import interval_of_scores, statistic_of_clusters

MAX_DECIMALS = 15


@dataclass(frozen=True, eq=False)
class ThresholdRecord(Record):
    needs = (Needs.THRESHOLDS,)

    distinct: DistinctScores
    positive: Array  # the one label that high scores stand for
    is_default_positive: bool  # nobody named it, so it holds only beside 0 or -1
    decimals: int | None
    ignore: Array | None

    @property
    def n_samples(self) -> int:
        return self.distinct.n_samples

    @property
    def settings(self) -> Mapping[str, Any]:
        return {"pos_label": self.pos_label, "decimals": self.decimals, "ignore": self.ignore}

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

    def count(self, rows: ScoredRows) -> ThresholdRecord:
        """The record of some rows, under these settings."""
        return replace(self, distinct=count_rows(rows, self.decimals))

    def count_totals(self, y_true: Data, y_score: Data, rows: Array | None, weights: Data) -> ThresholdRecord:
        """For tables, where pos_label is matched at the end, and each entry may stand for several `rows`."""
        true = as_column(y_true, "y_true")
        record = self.count(
            read_rows(true, read_scores(y_score), rows if weights is None else weights, self.ignore)
        )
        if rows is None:
            return record
        kept = kept_rows(true, self.ignore)
        n_samples = int((rows if kept is None else rows[kept]).sum())
        return replace(
            self, distinct=record.distinct._replace(n_samples=n_samples, weighted=weights is not None)
        )

    def empty(self) -> ThresholdRecord:
        return replace(self, distinct=NO_SCORES)

    @classmethod
    def sum(cls, records: Sequence[ThresholdRecord]) -> ThresholdRecord:
        distinct = merge_distinct_scores([record.distinct for record in records])
        _check_classes(distinct.labels, records)
        is_default = all(record.is_default_positive for record in records)
        return replace(records[0], distinct=distinct, is_default_positive=is_default)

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
        return replace(
            self,
            distinct=self.distinct._replace(labels=labels, counts=counts),
            positive=positive,
            is_default_positive=self.is_default_positive and positive.tolist() == [1],
            ignore=None if self.ignore is None else np.unique(convert(self.ignore)),
        )

    def at(self, threshold: float, total: ThresholdRecord) -> LabelRecord:
        if not isinstance(threshold, numbers.Real) or math.isnan(threshold):
            raise invalid_parameter("threshold", threshold, "a number, such as 0.5")
        if self.n_samples == 0:
            return no_labels()
        scores, *sides = self.binary()
        cut = Scores("", [np.empty(0, SCORE_TYPES[self.distinct.score_type])]).rounded(threshold)
        above = len(scores) - int(scores[::-1].searchsorted(cut.astype(scores.dtype)))
        cells = np.array(
            [part.sum() for side in sides for part in (side[:above], side[above:])], self.count_type
        )
        labels = total._both_labels() if cells[1:3].any() else self.labels  # a group may lack a class
        (positive,) = positive_class(labels, self.pos_label)
        negative, occurs = int(positive == 0), cells != 0
        true, pred = np.array([[positive, positive, negative, negative], [positive, negative] * 2])[:, occurs]
        return no_labels().holding(
            counts_of_pairs(labels, true, pred, cells[occurs], self.n_samples, self.weighted)
        )

    def _both_labels(self) -> Array:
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
        is_ours = scoring.pos_label is DEFAULT_POS_LABEL or scoring.pos_label == self.pos_label
        if labels is not None or not is_ours:
            raise ValueError(
                f"These scores are of the class {brief(self.pos_label)}, so {scoring.name} takes neither "
                "labels nor another pos_label. Give pos_label to ThresholdCounts."
            )
        return scoring

    def score(self, scoring: Scoring) -> tuple[Any, bool]:
        return scoring.apply(*self.binary()[1:])

    def statistic(
        self, scoring: Scoring, clusters: Sequence[ThresholdRecord], bootstrap: Bootstrap
    ) -> Statistic:
        return statistic_of_clusters(
            scoring, self.binary(), [cluster.binary() for cluster in clusters], bootstrap
        )

    def interval(self, scoring: Scoring, estimate: Any, bootstrap: Bootstrap) -> Interval:
        return interval_of_scores(scoring, self.binary(), estimate, bootstrap)

    def fields(self) -> Fields:
        return {
            **self.distinct._asdict(),
            "scores": self.distinct.scores.astype(np.float64, copy=False),
            "pos_label": self.positive,
            "default_pos_label": self.is_default_positive or None,
            "decimals": self.decimals,
            "ignore": self.ignore,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> ThresholdRecord:
        positive, decimals = labels_field(fields, "pos_label"), fields.get("decimals")
        ensure(
            decimals is None or (type(decimals) is int and abs(decimals) <= MAX_DECIMALS), "decimals is bad"
        )
        labels, score_type = labels_field(fields, "labels"), value_field(fields, "score_type", str)
        n_samples, weighted = value_field(fields, "n_samples", int), value_field(fields, "weighted", bool)
        ensure(len(positive) == 1 and len(labels) <= 2, "it has too many classes")
        ensure(score_type in SCORE_TYPES, "score_type is bad")
        with np.errstate(over="ignore"):
            scores = numbers_field(fields, "scores", (-1,), integer=False)
            scores = scores.astype(np.float64 if score_type == "float64" else np.float32, copy=False)
            counts = numbers_field(fields, "counts", (len(labels), len(scores)), integer=False).astype(
                np.float64
            )
            total = counts.sum()
        ensure(np.all(scores[1:] < scores[:-1]) and np.isfinite(scores).all(), "the scores are out of order")
        ensure(
            np.all(counts >= 0) and np.isfinite(total) and counts.any(axis=0).all(), "counts is out of range"
        )
        adds_up = abs(int(total) - n_samples) <= n_samples >> 40 and np.all(counts == np.trunc(counts))
        ensure(
            (weighted or adds_up) and bool(n_samples) == bool(len(labels)),
            "counts does not add up to n_samples",
        )
        distinct = DistinctScores(labels, scores, counts, score_type, n_samples, weighted)
        return cls(
            distinct,
            positive,
            "default_pos_label" in fields,
            decimals,
            optional_labels_field(fields, "ignore"),
        )


def _check_classes(labels: Array, records: Sequence[ThresholdRecord]) -> None:
    check_two_classes(labels)
    if all(record.is_default_positive for record in records):
        check_default_positive(labels)
