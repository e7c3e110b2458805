"""ScoreCounts: a score for each class or label."""

from __future__ import annotations

import numbers
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from ..._engine.class_rows import (
    MAX_BUFFERED_LOGIT,
    ClassRows,
    join_class_rows,
    plain_rows,
    read_multiclass,
    read_multilabel,
)
from ..._engine.small_batches import MAX_BUFFERED_WEIGHT, SMALL_SCORES
from ..._errors import brief, invalid_parameter, listing
from ..._metrics import losses
from ..._metrics.options import check_flag, column_of_label, distinct_labels, ignored_labels
from ..._types import Array, Data, Label
from ..base import AbstractCounts, counts_of
from ..multilabel.counts import MultilabelCounts
from ..samplewise import checked_keep_samples
from ..single_label.counts import Counts
from ..thresholds.counts import ThresholdCounts
from ..thresholds.record import checked_decimals
from .record import ScoreRecord
from .sums import ScoreOptions

MAX_BUFFERED_SCORES = 1 << 22
BATCH_OVERHEAD = 128  # the memory of its arrays, in scores
BLOCK_SCORES = 1 << 22  # at a time, where rows are not kept, so that a large batch takes little memory

# The class of each column, or None for 0, 1 and so on; and the rows.
_Batch = tuple[Array | None, ClassRows]


class ScoreCounts(AbstractCounts[ScoreRecord], record=ScoreRecord, saved_as="scores"):
    """A probability or a logit for each class or label, counted a batch at a time.

    They give ROC AUC and average precision of each class against the rest, with their averages; log loss,
    Brier score and calibration error; and every metric of the top class. `counts[label]` is one class's
    `ThresholdCounts`, for its curves and its best threshold.

    Parameters
    ----------
    classes : array-like, optional
        The class of each column. By default they are a frame's column names, or 0, 1 and so on.
    multilabel : bool, default False
        Whether `y_true` is a 0/1 matrix, so that a sample has any number of labels.
    logits : bool, default False
        Whether the scores are logits. Those of classes go through a softmax; those of labels stay as they
        are, and so are their thresholds. Otherwise, a score outside 0 to 1 is an error.
    curves : bool, default True
        False keeps only what takes constant memory: the losses and the metrics of labels.
    decimals : int, optional
        Rounds the scores of the curves, which bounds the memory. The losses and the labels stay exact.
    ignore : label or list of labels, optional
        Samples with such a true label are dropped. With `multilabel`, the number that marks unknown cells.
    threshold : float, optional
        With `multilabel`, the least score of a predicted label, for metrics of labels such as F1. The scores
        may then be margins too, which give all but the losses.
    keep_samples : bool, optional
        Whether to keep each sample's scores, which intervals of averaged areas and of losses need. By
        default they are kept, but not saved, unless counts of the distinct scores take less memory.

    Examples
    --------
    >>> counts = fastf1.ScoreCounts(["cat", "dog", "hen"])
    >>> _ = counts.update(["cat", "dog"], [[0.5, 0.25, 0.25], [0.5, 0.25, 0.25]])
    >>> _ = counts.update(["dog", "hen"], [[0.125, 0.75, 0.125], [0.25, 0.25, 0.5]])
    >>> counts.scores(["roc_auc_weighted", "accuracy"])
    {'roc_auc_weighted': 0.8333333333333334, 'accuracy': 0.75}
    >>> counts["hen"].best("f1").threshold
    0.5
    """

    __iter__ = None  # Python would otherwise iterate by asking for the classes 0, 1 and so on

    def __init__(
        self,
        classes: Data = None,
        multilabel: bool = False,
        logits: bool = False,
        curves: bool = True,
        decimals: int | None = None,
        ignore: Data = None,
        *,
        threshold: float | None = None,
        keep_samples: bool | None = None,
    ) -> None:
        for name, flag in (("multilabel", multilabel), ("logits", logits), ("curves", curves)):
            check_flag(name, flag)
        if threshold is not None and not multilabel:
            raise ValueError("The greatest score decides a class, so `threshold=` needs `multilabel=True`.")
        if not (threshold is None or (isinstance(threshold, numbers.Real) and threshold == threshold)):
            raise invalid_parameter("threshold", threshold, "a number, such as 0 for logits")
        if multilabel and ignore is not None:
            ignore = np.array([MultilabelCounts(ignore=ignore)._empty.marker])
        options = ScoreOptions(
            None if classes is None else distinct_labels(classes, "classes"),
            bool(multilabel),
            bool(logits),
            bool(curves),
            checked_decimals(decimals),
            ignore if multilabel else ignored_labels(ignore),
            None if threshold is None else float(threshold),
            checked_keep_samples(keep_samples),
        )
        super().__init__(ScoreRecord.of(options))

    @staticmethod
    def _report_plan() -> type:
        from .report import ScorePlan

        return ScorePlan

    def update(
        self, y_true: Data, y_score: Data, sample_weight: Data = None, *, axis: int = -1
    ) -> ScoreCounts:
        """Count more samples. A call that fails changes nothing, and threads may share one object.

        Parameters
        ----------
        y_true : array-like
            A label for each sample, in any shape. With `multilabel`, 0 or 1 in the shape of y_score.
        y_score : array, tensor, frame or list column
            With one more axis, for the classes. A logit of -inf masks a class. Frames are matched by name.
        sample_weight : array-like, optional
            A weight of 0 or more for each sample.
        axis : int, default -1
            The axis of the classes: 1 for the logits of segmentation masks.

        Returns
        -------
        self

        Examples
        --------
        >>> counts = fastf1.ScoreCounts(multilabel=True, logits=True)
        >>> _ = counts.update([[1, 0], [0, 1], [0, 0]], [[-1, 2], [-3, 4], [-2, 5]])
        >>> counts.score("roc_auc", average=None)
        array([1. , 0.5])
        """
        options = self._empty.options
        is_plain = sample_weight is None and axis == -1 and self._empty.labels_are_columns
        rows = plain_rows(y_true, y_score, options.logits) if is_plain else None
        if rows and (options.classes is None or len(options.classes) == rows.scores.shape[1]):
            self._buffer((None, rows), rows.scores.shape[1], _share_of(rows))
            return self
        given = y_true, y_score, sample_weight, axis, options.classes
        if options.multilabel:
            is_any_scale = options.logits or options.threshold is not None
            classes, rows = read_multilabel(*given, options.marker, is_any_scale)
        else:
            classes, rows = read_multiclass(*given, options.ignore, options.logits)
        if len(rows.true) == 0:
            return self
        if _is_small(rows):
            self._buffer((classes, rows.copy()), (classes.dtype, *classes.tolist()), _share_of(rows))
        elif options.keeps_rows:
            self._add(self._empty.count(classes, rows.copy()))
        else:
            step, total = max(BLOCK_SCORES // len(classes), 1), counts_of(self._empty)
            for start in range(0, len(rows.true), step):
                total._add(self._empty.count(classes, rows.take(slice(start, start + step))))
            self._add(total._record())
        return self

    def _count(self, batches: Sequence[_Batch]) -> Iterator[ScoreRecord]:
        def form(batch: _Batch) -> Any:
            return None if batch[0] is None else batch[0].tolist(), batch[1].score_type

        for _, alike in groupby(batches, form):
            named, parts = zip(*alike, strict=True)
            rows = join_class_rows(parts)
            yield self._empty.count(np.arange(rows.scores.shape[1]) if named[0] is None else named[0], rows)

    def __getitem__(self, label: Label) -> ThresholdCounts:
        """One class against the rest, with the labels False and True."""
        record = self._record()
        record.check_curves("A class's curve")
        if (column := column_of_label(record.listed, label)) < 0:
            raise KeyError(
                f"{brief(label)} is not one of the classes: {listing(record.listed) or 'none yet'}."
            )
        counts: ThresholdCounts = counts_of(record.of_column(column))
        return counts

    @property
    def labels(self) -> Array:
        """The class of each column, which is the order of every result by class.

        >>> fastf1.ScoreCounts(["hen", "cat"]).labels.tolist()
        ['hen', 'cat']
        """
        return self._record().listed.copy()

    @property
    def support(self) -> Array:
        """The number or the weight of each class's true samples.

        >>> fastf1.ScoreCounts().update([1, 1], [[0.4, 0.6], [0.7, 0.3]]).support
        array([0, 2])
        """
        record = self._record()
        return record.support.astype(np.float64 if record.weighted else np.int64)

    def decided(self) -> Counts | MultilabelCounts:
        """The counts of the predicted labels, for their report and their confusion matrix.

        Returns
        -------
        Counts of the top class, which is the first of equals; or MultilabelCounts at `threshold`

        Examples
        --------
        >>> fastf1.ScoreCounts().update([1, 1], [[0.4, 0.6], [0.7, 0.3]]).decided().confusion_matrix()
        array([[0, 0],
               [1, 1]])
        """
        counts: Counts | MultilabelCounts = self._mapped(lambda record: record.decided("decided()"))
        return counts

    def calibration_curve(self) -> tuple[Array, Array]:
        """The reliability curve of the top class, or of all the labels together, in 15 equal bins.

        Returns
        -------
        prob_true, prob_pred : arrays
            The share that came true and the mean probability in each bin that has samples.

        Examples
        --------
        >>> fastf1.ScoreCounts().update([0, 1], [[0.25, 0.75], [0.25, 0.75]]).calibration_curve()
        (array([0.5]), array([0.75]))
        """
        return losses.calibration_curve(self._scorable().losses)

    def __repr__(self) -> str:
        record = self._record()
        kind = "labels" if record.options.multilabel else "classes"
        return f"<ScoreCounts of {record.n_samples:,} samples and {len(record.listed):,} {kind}>"


def _share_of(rows: ClassRows) -> float:
    return (rows.scores.size + BATCH_OVERHEAD) / MAX_BUFFERED_SCORES


def _is_small(rows: ClassRows) -> bool:
    if rows.scores.size > SMALL_SCORES or not (
        rows.weights is None or rows.weights.max() < MAX_BUFFERED_WEIGHT
    ):
        return False
    return rows.scores.itemsize == 4 or bool(np.abs(rows.scores).max() < MAX_BUFFERED_LOGIT)
