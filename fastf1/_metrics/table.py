"""The one table of metrics. Scores, groups, intervals, compare, scorers, boosting and the command read it."""

import math
from enum import Enum
from typing import Any, NamedTuple

from . import curves, formulas, losses, ranking

_COUNT_SCORES = (
    "these counts kept only labels. ThresholdCounts (`scores=True`) keep one score a row. ScoreCounts "
    "(`per_class=True` too) keep rows that score every class or label, but not rows that score only some"
)


class Needs(Enum):
    """The counts that a formula takes. Each value says where a user gets them."""

    # The formula is a formulas.Ratio, which scores one class and can be averaged in any way.
    RATIO = "labels: use Counts, MultilabelCounts or SpanCounts, or ThresholdCounts.at"
    # formula(counts), with rows of tp, fp and fn, and one column a class. A column of zeros must change
    # nothing: groups are padded with them, and a resample leaves one for each class that it loses.
    CLASSES = "one label a sample: use Counts, or ThresholdCounts.at"
    # The same, with the negative class and then the positive one.
    TWO_CLASSES = "one of two labels a sample: use Counts, or ThresholdCounts.at"
    # formula(outcomes, weights, n_labels), with each (tp, fp, fn) that a sample has, and how many have it.
    OUTCOMES = "the labels of each sample: use Counts or MultilabelCounts, or ThresholdCounts.at"
    # formula(positives, negatives), with the weights at each distinct score. It too can be averaged.
    THRESHOLDS = f"scores: {_COUNT_SCORES}"
    # formula(table), with a loss table of `_engine.probabilities`.
    LOSSES = f"probabilities: {_COUNT_SCORES}"
    # The formula is a ranking.RankScore.
    RANKS = "ranked labels: use RankCounts, or count with `top_k=`"


class Metric(NamedTuple):
    """A formula takes leading axes too, for resamples or groups, and gives NaN where it is undefined."""

    name: str
    formula: Any
    needs: Enum  # one of Needs, or what a further count type holds
    range: tuple[float, float] = (0.0, 1.0)
    greater_is_better: bool = True
    by_size: bool = False  # classes count by their size, so a few rare ones do not put an interval in doubt


METRICS = {
    metric.name: metric
    for metric in (
        Metric("precision", formulas.PRECISION, Needs.RATIO),
        Metric("recall", formulas.RECALL, Needs.RATIO),
        Metric("f1", formulas.F1, Needs.RATIO),
        Metric("jaccard", formulas.JACCARD, Needs.RATIO),
        Metric("accuracy", formulas.accuracy, Needs.OUTCOMES),
        Metric("zero_one_loss", formulas.zero_one_loss, Needs.OUTCOMES, greater_is_better=False),
        Metric("hamming_loss", formulas.hamming_loss, Needs.OUTCOMES, greater_is_better=False),
        Metric("balanced_accuracy", formulas.balanced_accuracy, Needs.CLASSES),
        Metric("matthews_corrcoef", formulas.matthews_corrcoef, Needs.CLASSES, (-1.0, 1.0), by_size=True),
        Metric("cohen_kappa", formulas.cohen_kappa, Needs.CLASSES, (-1.0, 1.0), by_size=True),
        Metric("specificity", formulas.specificity, Needs.TWO_CLASSES),
        Metric(
            "positive_likelihood_ratio",
            lambda counts: formulas.likelihood_ratios(counts)[0],
            Needs.TWO_CLASSES,
            (0.0, math.inf),
        ),
        Metric(
            "neg_negative_likelihood_ratio",
            lambda counts: -formulas.likelihood_ratios(counts)[1],
            Needs.TWO_CLASSES,
            (-math.inf, 0.0),
        ),
        Metric("precision@k", ranking.PRECISION, Needs.RANKS),
        Metric("recall@k", ranking.RECALL, Needs.RANKS),
        Metric("ndcg@k", ranking.NDCG, Needs.RANKS),
        Metric("mrr@k", ranking.MRR, Needs.RANKS),
        Metric("map@k", ranking.MAP, Needs.RANKS),
        Metric("psp@k", ranking.PSP, Needs.RANKS),
        Metric("psndcg@k", ranking.PSNDCG, Needs.RANKS),
        Metric("roc_auc", curves.roc_auc, Needs.THRESHOLDS),
        Metric("average_precision", curves.average_precision, Needs.THRESHOLDS),
        Metric("log_loss", losses.log_loss, Needs.LOSSES, (0.0, math.inf), greater_is_better=False),
        Metric("brier_score", losses.brier_score, Needs.LOSSES, (0.0, 2.0), greater_is_better=False),
        Metric("calibration_error", losses.calibration_error, Needs.LOSSES, greater_is_better=False),
    )
}
