"""ThresholdCounts: the positives and the negatives at each distinct score."""

from __future__ import annotations

import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..._engine.records import add_part, counts_of_pairs
from ..._engine.scored_rows import SCORE_TYPES, ScoredRows, check_two_classes, kept_rows, read_rows
from ..._engine.sweep import (
    BinaryCounts,
    ScoreCounts,
    count_rows,
    join_rows,
    merge_score_counts,
    unite_labels,
)
from ..._errors import UndefinedMetricWarning, brief, invalid_parameter, warn
from ..._inputs.containers import as_column, as_labels
from ..._inputs.labels import NO_LABELS, check_same_kind, is_among, kind_of, locate
from ..._inputs.scores import Scores, read_scores
from ..._metrics import curves
from ..._metrics.options import check_flag, positive_class
from ..._metrics.scoring import DEFAULT_POS_LABEL, Scoring, check_needs, check_single_label, parse_metric
from ..._metrics.table import Needs
from ..._metrics.tuning import Threshold, find_best
from ..._types import Array, Data, Label
from ..base import AbstractCounts
from ..classwise import ignored_labels
from ..fileformat import Fields, ensure, labels_field, numbers_field, value_field
from ..resampling import Bootstrap, Interval
from ..single_label.counts import Counts
from .resampling import interval_of_scores

MOST_DECIMALS = 15
# Batches up to this size are only checked and copied. So many of them are then counted together.
SMALL_BATCH, MOST_WAITING = 1 << 12, 64


class ThresholdCounts(AbstractCounts[Any], saved_as="thresholds"):
    """The positives and the negatives at each distinct score of a binary classifier.

    They add up over batches and shards, and give ROC AUC, average precision, the curves and the best
    threshold exactly. A score from the threshold up is positive.

    Parameters
    ----------
    pos_label : label, default 1
        The class that high scores stand for.
    decimals : int, optional
        Rounds the scores first, which bounds the memory: probabilities have at most 10**decimals + 1
        distinct values. Every result, thresholds too, is then that of the rounded scores.
    ignore : label or list of labels, optional
        Samples with such a true label are dropped.

    Examples
    --------
    >>> monday = fastf1.ThresholdCounts().update([0, 1], [0.1, 0.35])
    >>> tuesday = fastf1.ThresholdCounts().update([0, 1], [0.4, 0.8])
    >>> (monday + tuesday).score("roc_auc")
    0.75
    """

    def __init__(self, pos_label: Label = 1, decimals: int | None = None, *, ignore: Data = None) -> None:
        super().__init__()
        if pos_label is None or np.ndim(pos_label):
            raise invalid_parameter("pos_label", pos_label, "the label of the positive class")
        is_whole = isinstance(decimals, numbers.Integral) and not isinstance(decimals, bool)
        if decimals is not None and not (is_whole and abs(decimals) <= MOST_DECIMALS):
            raise invalid_parameter("decimals", decimals, f"a whole number up to {MOST_DECIMALS}, or None")
        self._positive = as_labels([pos_label], "pos_label")
        self._decimals = None if decimals is None else int(decimals)
        self._ignore = ignored_labels(ignore)

    def update(self, y_true: Data, y_score: Data, sample_weight: Data = None) -> ThresholdCounts:
        """Count more samples. A call that fails changes nothing, and threads may share one object.

        Parameters
        ----------
        y_true : array-like of any shape
            Labels, of at most two classes over all calls.
        y_score : array-like of the same shape
            Finite probabilities, logits or margins of the positive class.
        sample_weight : array-like of the same shape, optional
            Weights of 0 or more.

        Returns
        -------
        self

        Examples
        --------
        >>> fastf1.ThresholdCounts("spam").update(["ham", "spam", "spam"], [0.2, 0.2, 0.9]).positives
        array([1, 1])
        """
        rows = read_rows(as_column(y_true, "y_true"), read_scores(y_score), sample_weight, self._ignore)
        positive_class(rows.labels, self.pos_label)
        self._add(rows.copy() if rows.size <= SMALL_BATCH else count_rows(rows, self._decimals))
        return self

    def _add_totals(self, y_true: Data, y_score: Data, rows: Array | None, weights: Data) -> ThresholdCounts:
        """For tables, where pos_label is matched at the end, and each entry may stand for several rows."""
        true, amounts = as_column(y_true, "y_true"), rows if weights is None else weights
        record = count_rows(read_rows(true, read_scores(y_score), amounts, self._ignore), self._decimals)
        if rows is not None:
            kept = kept_rows(true, self._ignore)
            total = int((rows if kept is None else rows[kept]).sum())
            record = record._replace(n_samples=total, weighted=weights is not None)
        self._add(record)
        return self

    def _add(self, record: ScoreCounts | ScoredRows) -> None:
        """The parts are counts, and then the small batches that wait to be counted."""
        if not record.n_samples:
            return
        with self._lock:
            self._check(record)
            if isinstance(record, ScoreCounts):
                self._parts = add_part(self._counted(self._parts), record, self._merge)
                return
            parts = [*self._parts, record]
            is_full = len(parts) >= MOST_WAITING and isinstance(parts[-MOST_WAITING], ScoredRows)
            self._parts = self._counted(parts) if is_full else parts

    def _counted(self, parts: list[Any]) -> list[Any]:
        waiting = [part for part in parts if isinstance(part, ScoredRows)]
        if not waiting:
            return parts
        return add_part(parts[: -len(waiting)], count_rows(join_rows(waiting), self._decimals), self._merge)

    def _check(self, record: ScoreCounts | ScoredRows) -> None:
        held = NO_LABELS
        for part in reversed(self._parts):
            held = unite_labels(held, part.labels) if len(held) else part.labels
            if len(held) == 2:
                break
        check_two_classes(unite_labels(held, record.labels))

    def _record(self) -> ScoreCounts:
        with self._lock:
            self._parts = self._counted(self._parts)
            record: ScoreCounts = super()._record()
            return record

    def _merge(self, records: Sequence[ScoreCounts]) -> ScoreCounts:
        return merge_score_counts(records)

    def _relabelled(self, labels: Array, pos_label: Label) -> ThresholdCounts:
        """The same counts with each of `self.labels` renamed. Two may get one name."""
        record, renamed = self._record(), ThresholdCounts(pos_label, self._decimals, ignore=self._ignore)
        distinct = unite_labels(labels[:1], labels[1:]) if len(labels) > 1 else labels
        counts = record.counts[::-1] if locate(distinct, labels[:1]).any() else record.counts
        counts = counts.sum(axis=0, keepdims=True) if len(distinct) < len(labels) else counts
        renamed._add(record._replace(labels=distinct, counts=counts))
        return renamed

    def _settings(self) -> Mapping[str, Any]:
        return {"pos_label": self.pos_label, "decimals": self._decimals, "ignore": self._ignore}

    def _total(self, record: ScoreCounts) -> Any:
        return record.counts.sum()

    def _binary(self, record: ScoreCounts) -> BinaryCounts:
        return record.binary(positive_class(record.labels, self.pos_label)[0])

    def _amounts(self, side: str) -> Array:
        record = self._record()
        amounts: Array = getattr(self._binary(record), side)
        return amounts.astype(np.float64 if record.weighted or record.n_samples >> 62 else np.int64)

    @property
    def pos_label(self) -> Label:
        """The class that high scores stand for.

        >>> fastf1.ThresholdCounts("spam").pos_label
        'spam'
        """
        return self._positive[0] if self._positive.dtype.kind in "mM" else self._positive.item()

    @property
    def labels(self) -> Array:
        """The classes that were seen, sorted.

        >>> fastf1.ThresholdCounts("spam").update(["spam", "ham"], [0.9, 0.2]).labels.tolist()
        ['ham', 'spam']
        """
        return self._record().labels.copy()

    @property
    def thresholds(self) -> Array:
        """The distinct scores, falling.

        >>> fastf1.ThresholdCounts().update([0, 1, 1], [0.2, 0.2, 0.9]).thresholds
        array([0.9, 0.2])
        """
        return self._record().scores.copy()

    @property
    def positives(self) -> Array:
        """The number or the weight of the positive samples that have each of `thresholds` as their score.

        >>> fastf1.ThresholdCounts().update([0, 1, 1], [0.2, 0.2, 0.9]).positives
        array([1, 1])
        """
        return self._amounts("positives")

    @property
    def negatives(self) -> Array:
        """The same for the negative samples.

        >>> fastf1.ThresholdCounts().update([0, 1, 1], [0.2, 0.2, 0.9]).negatives
        array([0, 1])
        """
        return self._amounts("negatives")

    def _bind(self, scoring: Scoring, record: ScoreCounts, labels: Data) -> Scoring:
        check_needs(scoring, Needs.THRESHOLDS)
        is_own = scoring.pos_label is DEFAULT_POS_LABEL or scoring.pos_label == self.pos_label
        if labels is not None or not is_own:
            raise ValueError(
                f"These scores are of the class {brief(self.pos_label)}, so {scoring.name} takes neither "
                "labels nor another pos_label. Give pos_label to ThresholdCounts."
            )
        return scoring

    def _evaluate(self, scoring: Scoring, record: ScoreCounts) -> tuple[Any, bool]:
        return scoring.apply(*self._binary(record)[1:])

    def interval(  # type: ignore[override]
        self,
        metric: str = "roc_auc",
        confidence: float = 0.95,
        n_resamples: int = 10_000,
        seed: int | None = 0,
    ) -> Interval:
        """A bootstrap confidence interval, for independent samples without weights.

        For a metric at one threshold, use `at(threshold).interval`.

        Parameters
        ----------
        metric : "roc_auc" or "average_precision", default "roc_auc"
        confidence : float, default 0.95
        n_resamples : int, default 10,000
        seed : int or None, default 0
            None gives other resamples on each call.

        Returns
        -------
        Interval

        Examples
        --------
        >>> counts = fastf1.ThresholdCounts().update([0, 1, 0, 1] * 100, [0.1, 0.35, 0.4, 0.8] * 100)
        >>> interval = counts.interval()
        >>> interval.estimate, round(interval.high - interval.low, 1)
        (0.75, 0.1)
        """
        if self._scorable().weighted:
            raise ValueError(
                "ThresholdCounts with a sample_weight no longer hold what an interval needs. Count without "
                "weights; if the weights are numbers of rows, repeat the rows."
            )
        return super().interval(metric, confidence, n_resamples, seed)

    def _interval(
        self, scoring: Scoring, record: ScoreCounts, estimate: Any, bootstrap: Bootstrap
    ) -> Interval:
        return interval_of_scores(scoring, self._binary(record), estimate, bootstrap)

    def at(self, threshold: float) -> Counts:
        """The counts of labels that a threshold gives, and so every score, the report and the matrix.

        Parameters
        ----------
        threshold : float
            A score from this one up is positive. As in NumPy, it is first rounded to the scores' type.

        Returns
        -------
        Counts
            With the labels of `y_true`. If that had only positives, the other class is 0 (1 where
            `pos_label` is 0), or for text "not " and `pos_label`.

        Examples
        --------
        >>> fastf1.ThresholdCounts().update([0, 1, 0, 1], [0.1, 0.35, 0.4, 0.8]).at(0.5).confusion_matrix()
        array([[2, 0],
               [1, 1]])
        """
        return self._at(threshold, None)

    def _at(self, threshold: float, labels: Array | None) -> Counts:
        """`labels` name the two classes, for a part of the data that may lack one."""
        if not isinstance(threshold, numbers.Real) or math.isnan(threshold):
            raise invalid_parameter("threshold", threshold, "a number, such as 0.5")
        record = self._record()
        if record.n_samples == 0:
            return Counts()
        scores, *amounts = self._binary(record)
        cut = Scores("", [np.empty(0, SCORE_TYPES[record.score_type])]).rounded(threshold)
        above = len(scores) - int(scores[::-1].searchsorted(cut.astype(scores.dtype)))
        cells = np.array([part.sum() for side in amounts for part in (side[:above], side[above:])])
        cells = cells if record.weighted or record.n_samples >> 62 else cells.astype(np.int64)
        known = record.labels if labels is None else labels
        labels = self._both_labels(known) if cells[1:3].any() else record.labels
        (positive,) = positive_class(labels, self.pos_label)
        negative, occurs = int(positive == 0), cells != 0
        true, pred = np.array([[positive, positive, negative, negative], [positive, negative] * 2])[:, occurs]
        pairs = counts_of_pairs(labels, true, pred, cells[occurs], record.n_samples, record.weighted)
        return Counts._of(pairs, None)

    def _both_labels(self, labels: Array) -> Array:
        check_same_kind(self._positive, labels, ("pos_label", "y_true"))
        if len(labels) == 2:
            return labels
        if not is_among(labels, self._positive).any():
            return unite_labels(labels, self._positive)
        if kind_of(labels) not in ("numbers", "text"):
            raise ValueError("y_true has only positives, so the other class has no name. Count some of it.")
        other = f"not {labels[0]}" if kind_of(labels) == "text" else not labels[0]
        return unite_labels(labels, as_labels([other], "pos_label"))

    def best(
        self, metric: str = "f1", *, min_precision: float | None = None, min_recall: float | None = None
    ) -> Threshold:
        """The threshold at which a metric of labels is best. Of equally good ones, the highest wins.

        Every distinct score is tried. The result is that of these samples, so it flatters: judge the
        threshold on others.

        Parameters
        ----------
        metric : str, default "f1"
            A name that `Counts.score` takes, such as "f2", "f1_macro" or "matthews_corrcoef".
        min_precision, min_recall : float, optional
            Only thresholds that reach these are tried. If none does, the error says what can be reached.

        Returns
        -------
        Threshold
            Its threshold is inf where predicting no positive at all is better than any other choice,
            and, with a warning, where there is no positive sample.

        Examples
        --------
        >>> counts = fastf1.ThresholdCounts().update([0, 1, 0, 1], [0.1, 0.35, 0.4, 0.8])
        >>> counts.best("recall", min_precision=0.9)
        Threshold(threshold=0.8, score=0.5, precision=1.0, recall=0.5)
        """
        scoring = parse_metric(metric)
        if scoring.metric.needs is Needs.THRESHOLDS:
            raise ValueError(
                f"{metric} does not depend on a threshold. Pass a metric of labels, such as 'f1'."
            )
        check_single_label(scoring)
        for name, least in (("min_precision", min_precision), ("min_recall", min_recall)):
            if least is not None and not (isinstance(least, numbers.Real) and 0 <= least <= 1):
                raise invalid_parameter(name, least, "a number from 0 to 1")
        counts = self._binary(self._scorable())
        if not counts.positives.any():
            warn_of_no_positives(self.pos_label)
        return find_best(counts, scoring, min_precision or 0, min_recall or 0)

    def roc_curve(self, drop_intermediate: bool = True) -> tuple[Array, Array, Array]:
        """The ROC curve, as `fastf1.roc_curve` gives it.

        Parameters
        ----------
        drop_intermediate : bool, default True
            Leaves out points that lie evenly between their neighbours.

        Returns
        -------
        fpr, tpr, thresholds : arrays

        Examples
        --------
        >>> fastf1.ThresholdCounts().update([0, 1, 1], [0.2, 0.2, 0.9]).roc_curve()
        (array([0., 0., 1.]), array([0. , 0.5, 1. ]), array([inf, 0.9, 0.2]))
        """
        check_flag("drop_intermediate", drop_intermediate)
        return curves.roc_curve(self._binary(self._scorable()), drop_intermediate)

    def precision_recall_curve(self, drop_intermediate: bool = False) -> tuple[Array, Array, Array]:
        """The precision-recall curve, as `fastf1.precision_recall_curve` gives it.

        Parameters
        ----------
        drop_intermediate : bool, default False
            Keeps only the ends of each stretch over which recall does not change.

        Returns
        -------
        precision, recall, thresholds : arrays

        Examples
        --------
        >>> fastf1.ThresholdCounts().update([0, 1, 0, 1], [0.2, 0.2, 0.2, 0.9]).precision_recall_curve()
        (array([0.5, 1. , 1. ]), array([1. , 0.5, 0. ]), array([0.2, 0.9]))
        """
        check_flag("drop_intermediate", drop_intermediate)
        return curves.precision_recall_curve(self._binary(self._scorable()), drop_intermediate)

    def __repr__(self) -> str:
        record = self._record()
        return f"<ThresholdCounts of {record.n_samples:,} samples at {record.size:,} distinct scores>"

    def _fields(self) -> Fields:
        record = self._record()
        settings = {"pos_label": self._positive, "decimals": self._decimals, "ignore": self._ignore}
        return {**record._asdict(), "scores": record.scores.astype(np.float64, copy=False), **settings}

    def _restore(self, fields: Fields) -> None:
        super().__init__()
        self._positive, self._decimals = labels_field(fields, "pos_label"), fields.get("decimals")
        self._ignore = labels_field(fields, "ignore", ordered=False) if "ignore" in fields else None
        is_decimals = type(self._decimals) is int and abs(self._decimals) <= MOST_DECIMALS
        ensure(self._decimals is None or is_decimals, "decimals is bad")
        labels, score_type = labels_field(fields, "labels"), value_field(fields, "score_type", str)
        n_samples, weighted = value_field(fields, "n_samples", int), value_field(fields, "weighted", bool)
        ensure(len(self._positive) == 1 and len(labels) <= 2, "it has too many classes")
        ensure(score_type in SCORE_TYPES, "score_type is bad")
        with np.errstate(over="ignore"):
            scores = numbers_field(fields, "scores", (-1,), whole=False)
            scores = scores.astype(np.float64 if score_type == "float64" else np.float32, copy=False)
            counts = numbers_field(fields, "counts", (len(labels), len(scores)), whole=False).astype(
                np.float64
            )
            total = counts.sum()
        ensure(np.all(scores[1:] < scores[:-1]) and np.isfinite(scores).all(), "the scores are out of order")
        ensure(
            np.all(counts >= 0) and np.isfinite(total) and counts.any(axis=0).all(), "counts is out of range"
        )
        is_whole = abs(int(total) - n_samples) <= n_samples >> 40 and np.all(counts == np.trunc(counts))
        ensure((weighted or is_whole) and bool(n_samples) == bool(len(labels)), "n_samples is off")
        self._add(ScoreCounts(labels, scores, counts, score_type, n_samples, weighted))


def warn_of_no_positives(pos_label: Label) -> None:
    warn(f"The threshold is ill-defined, as y_true has no {brief(pos_label)}.", UndefinedMetricWarning)
