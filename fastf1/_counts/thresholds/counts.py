"""ThresholdCounts: the positives and the negatives at each distinct score."""

from __future__ import annotations

import numbers
from collections.abc import Mapping, Sequence

import numpy as np

from ..._engine.scored_rows import ScoredRows, read_rows
from ..._engine.small_batches import BATCH_OVERHEAD, MAX_BUFFERED_ROWS, MAX_BUFFERED_WEIGHT
from ..._engine.sweep import NO_SCORES, join_rows
from ..._errors import UndefinedMetricWarning, brief, invalid_parameter, warn
from ..._inputs.alignment import check_row_order
from ..._inputs.containers import as_column, as_labels
from ..._inputs.scores import read_scores
from ..._metrics import curves, losses
from ..._metrics.options import check_default_positive, check_flag, ignored_labels, positive_class
from ..._metrics.scoring import DEFAULT_POS_LABEL, SCORE_NEEDS, check_single_label, parse_metric
from ..._metrics.tuning import Threshold, cost_scoring, find_best
from ..._types import Array, Data, Label
from ..base import AbstractCounts
from ..resampling import Interval
from ..single_label.counts import Counts
from .groups import ThresholdGroups
from .record import ThresholdRecord, checked_decimals

SMALL_BATCH = 1 << 12  # up to here, a batch is only checked and copied, to be counted with others


class ThresholdCounts(AbstractCounts[ThresholdRecord], record=ThresholdRecord, saved_as="thresholds"):
    """The positives and the negatives at each distinct score of a binary classifier.

    They add up over batches and shards, and give ROC AUC, average precision, the curves and the best
    threshold exactly. Probabilities or logits also give log loss, Brier score and calibration error.
    A score from the threshold up is positive.

    Parameters
    ----------
    pos_label : label, default 1
        The class that high scores stand for. It must be named unless the labels are 0 and 1, -1 and 1, or
        False and True.
    decimals : int, optional
        Rounds the scores first, which bounds the memory: probabilities have at most 10**decimals + 1
        distinct values. The losses stay exact, and every other result is that of the rounded scores.
    ignore : label or list of labels, optional
        Samples with such a true label are dropped.
    logits : bool, default False
        Says that the scores are logits, which only the losses need to know. Thresholds are logits then too.

    Examples
    --------
    >>> monday = fastf1.ThresholdCounts().update([0, 1], [0.1, 0.35])
    >>> tuesday = fastf1.ThresholdCounts().update([0, 1], [0.4, 0.8])
    >>> (monday + tuesday).score("roc_auc")
    0.75
    """

    _group_store = ThresholdGroups

    def __init__(
        self,
        pos_label: Label = DEFAULT_POS_LABEL,
        decimals: int | None = None,
        *,
        ignore: Data = None,
        logits: bool = False,
    ) -> None:
        if pos_label is None or np.ndim(pos_label):
            raise invalid_parameter("pos_label", pos_label, "the label of the positive class")
        check_flag("logits", logits)
        positive, is_default = as_labels([pos_label], "pos_label"), pos_label is DEFAULT_POS_LABEL
        options = checked_decimals(decimals), ignored_labels(ignore), bool(logits)
        super().__init__(ThresholdRecord(NO_SCORES, positive, is_default, *options))

    @staticmethod
    def _report_plan() -> type:
        from .report import ThresholdPlan

        return ThresholdPlan

    def update(self, y_true: Data, y_score: Data, sample_weight: Data = None) -> ThresholdCounts:
        """Count more samples. A call that fails changes nothing, and threads may share one object.

        Parameters
        ----------
        y_true : array-like
            Labels, of at most two classes over all calls: a column, or masks with three axes or more.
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
        check_row_order(y_true=y_true, y_score=y_score, sample_weight=sample_weight)
        true, empty = as_column(y_true, "y_true"), self._empty
        if len(true.shape) == 2 and true.shape[1] > 1:
            raise ValueError(
                f"y_true has shape {true.shape}. If its columns are labels, count them apart with "
                "ScoreCounts(multilabel=True). If every cell is a sample of one task, as in a mask, pass "
                "each array with .ravel()."
            )
        rows = read_rows(true, read_scores(y_score), sample_weight, empty.ignore)
        if (form := (rows.labels.dtype, *rows.labels.tolist())) not in self._state.forms:
            if empty.is_default_positive:
                check_default_positive(rows.labels)
            positive_class(rows.labels, self.pos_label)
        if 0 < rows.size <= SMALL_BATCH and (
            rows.weights is None or rows.weights.max() < MAX_BUFFERED_WEIGHT
        ):
            share = (rows.size + BATCH_OVERHEAD) / MAX_BUFFERED_ROWS
            self._buffer(rows.copy(), form, share)
        else:
            self._add(empty.count(rows))
        return self

    def _count(self, batches: Sequence[ScoredRows]) -> list[ThresholdRecord]:
        return [self._empty.count(batches[0] if len(batches) == 1 else join_rows(batches))]

    @property
    def pos_label(self) -> Label:
        """The class that high scores stand for.

        >>> fastf1.ThresholdCounts("spam").pos_label
        'spam'
        """
        return self._empty.pos_label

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
        return self._record().distinct.scores.copy()

    @property
    def positives(self) -> Array:
        """The number or the weight of the positive samples that have each of `thresholds` as their score.

        >>> fastf1.ThresholdCounts().update([0, 1, 1], [0.2, 0.2, 0.9]).positives
        array([1, 1])
        """
        record = self._record()
        return record.binary().positives.astype(record.count_type)

    @property
    def negatives(self) -> Array:
        """The same for the negative samples.

        >>> fastf1.ThresholdCounts().update([0, 1, 1], [0.2, 0.2, 0.9]).negatives
        array([0, 1])
        """
        record = self._record()
        return record.binary().negatives.astype(record.count_type)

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
        metric : str, default "roc_auc"
            Or "average_precision", "log_loss", "brier_score" or "calibration_error".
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
        return super().interval(metric, confidence, n_resamples, seed)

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
        counts: Counts = self._mapped(lambda record: record.at(threshold, record))
        return counts

    def best(
        self,
        metric: str = "f1",
        *,
        min_precision: float | None = None,
        min_recall: float | None = None,
        max_fpr: float | None = None,
        cost: Mapping[str, float] | None = None,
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
        max_fpr : float, optional
            Only thresholds at which no more than this share of the negatives is flagged are tried.
        cost : dict, optional
            In place of a metric, what one "fp", "fn", "tp" or "tn" costs. The lowest total cost is best.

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
        >>> counts.best(cost={"fp": 1, "fn": 20})
        Threshold(threshold=0.35, score=1.0, precision=0.6666666666666666, recall=1.0)
        """
        if cost is not None and metric != "f1":
            raise ValueError(f"`cost=` takes the place of a metric. Leave out {brief(metric)}, or the cost.")
        scoring = parse_metric(metric) if cost is None else cost_scoring(cost)
        if scoring.metric.needs in SCORE_NEEDS:
            raise ValueError(
                f"{metric} does not depend on a threshold. Pass a metric of labels, such as 'f1'."
            )
        check_single_label(scoring)
        for name, bound in (
            ("min_precision", min_precision),
            ("min_recall", min_recall),
            ("max_fpr", max_fpr),
        ):
            if bound is not None and not (isinstance(bound, numbers.Real) and 0 <= bound <= 1):
                raise invalid_parameter(name, bound, "a number from 0 to 1")
        counts = self._scorable().binary()
        if not counts.positives.any():
            warn_of_no_positives(self.pos_label)
        return find_best(
            counts, scoring, min_precision or 0, min_recall or 0, 1 if max_fpr is None else max_fpr
        )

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
        return curves.roc_curve(self._scorable().binary(), drop_intermediate)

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
        return curves.precision_recall_curve(self._scorable().binary(), drop_intermediate)

    def calibration_curve(self) -> tuple[Array, Array]:
        """The reliability curve, as `fastf1.calibration_curve` gives it for 15 equal bins.

        Returns
        -------
        prob_true, prob_pred : arrays
            The share of positives and the mean probability in each bin that has samples.

        Examples
        --------
        >>> fastf1.ThresholdCounts().update([0, 1, 1], [0.25, 0.25, 0.9]).calibration_curve()
        (array([0.5, 1. ]), array([0.25, 0.9 ]))
        """
        return losses.calibration_curve(self._scorable().losses)

    def __repr__(self) -> str:
        record = self._record()
        return f"<ThresholdCounts of {record.n_samples:,} samples at {record.size:,} distinct scores>"


def warn_of_no_positives(pos_label: Label) -> None:
    warn(f"The threshold is ill-defined, as y_true has no {brief(pos_label)}.", UndefinedMetricWarning)
