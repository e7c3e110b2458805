"""RankCounts: the scores of ranked lists at each rank."""

from __future__ import annotations

import numbers
from dataclasses import replace
from typing import Literal

from ..._engine.label_sets import true_columns
from ..._engine.ranks import RankHits, RankOptions, count_rankings, count_top_scores
from ..._errors import LabelError, invalid_parameter, listing
from ..._inputs.alignment import check_row_order, column_names, order_of_names
from ..._inputs.containers import as_array, as_weights, check_same_shape
from ..._inputs.indicators import as_label_scores
from ..._inputs.label_lists import as_label_lists, as_padding
from ..._inputs.predictions import classes_of_columns, names_as_labels
from ..._metrics.options import check_choice, distinct_labels
from ..._metrics.scoring import Average
from ..._types import Data, Label, ZeroDivision
from ..base import AbstractCounts
from ..fileformat import Fields
from ..record import check_same_settings
from ..resampling import Interval
from .propensity import as_propensity
from .record import MAX_RANKS, RankRecord, no_rankings


class RankCounts(AbstractCounts[RankRecord], record=RankRecord, saved_as="ranks"):
    """Counts of ranked lists, which give their scores at every rank up to `k`.

    "precision@k", "recall@k", "ndcg@k", "mrr@k" and "map@k" are means over the samples. Precision divides a
    sample's hits by k, even where fewer labels were ranked, and recall divides them by its number of true
    labels. A sample with no true label has a precision of 0, and scores `zero_division` in the others.

    "psp@k" and "psndcg@k" weigh each hit by its label's inverse propensity, and are divided by what the best
    rankings would score.

    Parameters
    ----------
    k : int, default 5
        The last rank that is counted, up to 10,000.
    inverse_propensity : InversePropensity, dict or array-like, optional
        What `fastf1.inverse_propensity` gives, or your own value for every true label. An array holds that
        of label j at j.

    Examples
    --------
    >>> counts = fastf1.RankCounts(k=2).update([["a", "b"], ["c"]], [["a", "c"], ["b", "c"]])
    >>> counts.scores(["precision@1", "recall@2", "mrr@2"])
    {'precision@1': 0.5, 'recall@2': 0.75, 'mrr@2': 0.75}
    """

    def __init__(self, k: int = 5, *, inverse_propensity: Data = None) -> None:
        if isinstance(k, bool) or not isinstance(k, numbers.Integral) or not 1 <= k <= MAX_RANKS:
            raise invalid_parameter("k", k, f"an integer from 1 to {MAX_RANKS:,}")
        super().__init__(no_rankings(int(k), as_propensity(inverse_propensity)))

    @property
    def k(self) -> int:
        """The last rank that is counted.

        Examples
        --------
        >>> fastf1.RankCounts(k=10).k
        10
        """
        return self._empty.k

    @staticmethod
    def _report_plan() -> type:
        from .report import RankPlan

        return RankPlan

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
            What fills short rows on either side, such as -1. It is left out. Rows that look padded, or like
            a 0/1 matrix, are an error unless this names the padding, or is False for none.

        Returns
        -------
        self

        Examples
        --------
        >>> fastf1.RankCounts(k=3).update([7, 9], [[4, 7, 1], [2, -1, -1]], padding=-1).score("recall@3")
        0.5
        """
        return self._added(rank_hits(y_true, y_pred, sample_weight, padding, self._options()))

    def update_scores(
        self,
        y_true: Data,
        y_score: Data,
        sample_weight: Data = None,
        *,
        classes: Data = None,
        padding: Label | None = None,
        ties: Literal["average", "first"] = "average",
    ) -> RankCounts:
        """Rank each sample's labels by their scores, and count those rankings.

        A label whose score is -inf, or that a sparse matrix does not store, is not ranked. A NaN is an error.

        Parameters
        ----------
        y_true : 0/1 matrix, lists, list column, or one label a sample
            The true labels. Rows of numbers that are all as long as those of `y_score` are a 0/1 matrix.
        y_score : array, tensor, list column or sparse matrix of shape (n_samples, n_labels)
            Frames, struct columns and rows of dicts go by the names of their columns.
        sample_weight : array-like, optional
        classes : array-like, optional
            The label of each column, if column j is not label j. A true label that it lacks is a miss.
        padding : label, optional
            What fills short lists of true labels, such as -1. It is left out.
        ties : {"average", "first"}, default "average"
            A sample with equal scores gets its mean over all their orders, as in scikit-learn's
            `ndcg_score`. With "first", the first column wins, as in a stable sort.

        Returns
        -------
        self

        Examples
        --------
        >>> scores = [[0.1, 0.7, 0.2], [0.5, 0.1, 0.4]]
        >>> fastf1.RankCounts(k=2).update_scores([[0, 1, 1], [0, 0, 1]], scores).score("precision@2")
        0.75
        """
        check_choice("ties", ties, ("average", "first"))
        if self._state.records:
            check_same_settings(self._context, {"ties": ties})
        self._added(score_hits(y_true, y_score, sample_weight, classes, padding, ties, self._options()))
        self._context = {**self._context, "ties": ties}
        return self

    def _options(self) -> RankOptions:
        propensity = self._empty.propensity
        return RankOptions(self.k, None if propensity is None else propensity._of)

    def _added(self, hits: RankHits) -> RankCounts:
        self._add_later(replace(self._empty, hits=hits))
        return self

    def _fields(self, with_samples: bool = True) -> Fields:
        propensity = self._empty.propensity
        return {**self._record().fields(), **({} if propensity is None else propensity._fields())}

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
        return f"<RankCounts of {self.n_samples:,} samples to rank {self.k:,}>"


def rank_hits(
    y_true: Data, y_pred: Data, sample_weight: Data, padding: Label | None, options: RankOptions
) -> RankHits:
    check_row_order(y_true=y_true, y_pred=y_pred, sample_weight=sample_weight)
    true = as_label_lists(y_true, "y_true", single=True)
    ranked = as_label_lists(y_pred, "y_pred", ranked=True)
    check_same_shape("y_true", (true.n_rows,), "y_pred", (ranked.n_rows,))
    weights = as_weights(sample_weight, (true.n_rows,))
    return count_rankings(true, ranked, weights, as_padding(padding), options)


def score_hits(
    y_true: Data,
    y_score: Data,
    sample_weight: Data,
    classes: Data,
    padding: Label | None,
    ties: str,
    options: RankOptions,
) -> RankHits:
    check_row_order(y_true=y_true, y_score=y_score, sample_weight=sample_weight)
    names, scores = column_names(y_score), as_label_scores(y_score)
    true_names = column_names(y_true) if getattr(y_true, "shape", ())[1:] == scores.shape[1:] else None
    if true_names is not None:
        order = order_of_names(true_names, names, ("y_true", "y_score"))
        if order is not None:
            y_true, true_names = as_array(y_true, "y_true")[:, order], names
    has_given_classes = classes is not None
    if names and (has_given_classes or true_names is None):
        classes = classes_of_columns(names, classes, as_label_lists(y_true, "y_true", single=True).labels)
    classes = None if classes is None else distinct_labels(classes, "classes")
    true, labels = true_columns(y_true, scores.shape, classes, as_padding(padding))
    if labels is not None and len(strays := labels[scores.shape[1] :]) and not has_given_classes:
        raise LabelError(
            f"y_true holds {listing(strays)}, but the columns of y_score are {listing(classes)}. Name the "
            "label of each column with `classes=`; a true label that it lacks is then a miss."
        )
    if labels is None and true_names is not None and options.gains_of:
        labels = names_as_labels(true_names)
    weights = as_weights(sample_weight, scores.shape[:1])
    return count_top_scores(true, labels, scores, weights, options, ties == "average")
