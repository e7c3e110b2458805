"""Counts: one label an element."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Literal, overload

import numpy as np

from ..._engine.small_batches import (
    LabelBatch,
    checked_batch,
    form_of,
    joined_batches,
    plain_batch,
    plain_scored_batch,
    share_of,
)
from ..._engine.tuples import tuples_of_totals
from ..._errors import require
from ..._inputs.alignment import check_row_order
from ..._inputs.containers import as_columns, as_numbers, check_finite, check_same_shape
from ..._inputs.labels import check_same_kind, is_among, kind_of
from ..._inputs.predictions import as_scored_columns
from ..._metrics import formulas
from ..._metrics.options import check_count, check_flag, chosen_labels, ignored_labels
from ..._types import Array, Data, Label
from ..classwise import ClasswiseCounts
from .confusion import dense_matrix
from .groups import GroupTable
from .record import LabelRecord, no_labels

if TYPE_CHECKING:
    from scipy.sparse import csr_array  # type: ignore[import-untyped, unused-ignore]


class Counts(ClasswiseCounts[LabelRecord], record=LabelRecord, saved_as="single-label"):
    """Counts of true against predicted labels, which add up and give every score.

    Parameters
    ----------
    labels : array-like, optional
        The classes that per-class results and averages cover, in order. Other labels still count as
        misses. By default the classes are those seen, sorted.
    ignore : label or list of labels, optional
        Elements with such a true label are dropped, and no average over classes takes it.
    pairs : bool, default True
        False keeps three numbers a class instead of each (true, predicted) cell that occurs, which saves
        memory. That is enough for every score, but not for a confusion matrix or most intervals.

    Examples
    --------
    >>> monday = fastf1.Counts().update(["cat", "hen"], ["cat", "cat"])
    >>> tuesday = fastf1.Counts().update(["hen", "hen"], ["hen", "hen"])
    >>> both = monday + tuesday
    >>> both.labels.tolist(), both.tp.tolist(), both.score("accuracy")
    (['cat', 'hen'], [1, 2], 0.75)
    """

    _group_store = GroupTable

    def __init__(self, labels: Data = None, ignore: Data = None, pairs: bool = True) -> None:
        check_flag("pairs", pairs)
        super().__init__(no_labels(chosen_labels(labels), ignored_labels(ignore), pairs))

    @staticmethod
    def _report_plan() -> type:
        from .report import SingleLabelPlan

        return SingleLabelPlan

    def update(self, y_true: Data, y_pred: Data, sample_weight: Data = None) -> Counts:
        """Count more labels, from arrays of any one shape.

        A call costs what its batch holds, whatever is counted already. One that fails or is interrupted
        changes nothing. Threads may share one object.

        Parameters
        ----------
        y_true, y_pred : array-like of one shape
            Arrays, lists, columns or tensors of integers, bools, strings or dates.
        sample_weight : array-like of that shape, optional

        Returns
        -------
        self

        Examples
        --------
        >>> masks = [[0, 1], [1, 255]], [[0, 1], [0, 1]]
        >>> fastf1.Counts(ignore=255).update(*masks).jaccard(average=None)
        array([0.5, 0.5])
        """
        is_loop = bool(self._state.records)  # a lone update is not worth a copy
        if is_loop and (batch := plain_batch(y_true, y_pred, sample_weight)):
            self._buffer(batch, form_of(batch), share_of(batch))
            return self
        check_row_order(y_true=y_true, y_pred=y_pred, sample_weight=sample_weight)
        columns = as_columns(y_true, y_pred, sample_weight)
        if is_loop and (batch := checked_batch(*columns)):
            self._buffer(batch, form_of(batch), share_of(batch))
        else:
            self._add(self._empty.count(*columns))
        return self

    def update_scores(
        self,
        y_true: Data,
        y_score: Data,
        sample_weight: Data = None,
        *,
        axis: int = -1,
        threshold: float | None = None,
        classes: Data = None,
    ) -> Counts:
        """Count the predictions that logits or probabilities give, without making an array of them.

        The prediction is the class of the greatest score, and the first of equals. Nothing is guessed from
        the range of the scores. NaN is an error, and -inf masks a class, but not all of a sample's.

        Parameters
        ----------
        y_true : array-like of any shape
        y_score : array-like
            The shape of y_true with one more axis, for the classes. Under a threshold, one score a label.
            Arrays, tensors and Arrow lists of float16, bfloat16, float32 or float64 are not copied. From a
            GPU, only the predictions are.
        sample_weight : array-like of the shape of y_true, optional
        axis : int, default -1
            The axis of the classes: 1 for the logits of segmentation masks.
        threshold : float, optional
            A score is positive from here up, at its own precision: 0 for logits, 0.5 for probabilities.
        classes : array-like, optional
            The label of each score along the axis, by default 0, 1 and so on, or the names of a frame's
            columns. Under a threshold, the negative label and then the positive one. A true label that it
            lacks is a miss; without it, that is an error.

        Returns
        -------
        self

        Examples
        --------
        >>> logits = [[2.0, -1.0], [0.5, 0.1], [-3.0, 0.2]]
        >>> fastf1.Counts().update_scores(["cat", "hen", "hen"], logits, classes=["cat", "hen"]).tp
        array([1, 1])
        """
        ignore, is_loop = self._empty.ignore, bool(self._state.records)
        is_plain = is_loop and sample_weight is None and threshold is None and classes is None
        if is_plain and (batch := plain_scored_batch(y_true, y_score, axis, ignore)):
            self._buffer(batch, form_of(batch), share_of(batch))
            return self
        true, pred, weights = as_scored_columns(
            y_true, y_score, sample_weight, axis, threshold, classes, ignore
        )
        if is_loop and (batch := checked_batch(true, pred, weights)):
            labels = np.unique(batch[0])
            if ignore is not None:
                check_same_kind(ignore, labels, ("ignore", "the data"))
                labels = labels[~is_among(labels, ignore)]
            pred.check_classes(labels)
            self._buffer(batch, form_of(batch), share_of(batch))
            return self
        record = self._empty.count(true, pred, weights)
        pred.check_classes(record.labels)
        self._add(record)
        return self

    def _is_sure_to_fit(self, batch: LabelBatch) -> bool:
        return any(kind_of(record.labels) == kind_of(batch[0]) for record in self._state.records)

    def _count(self, batches: Sequence[LabelBatch]) -> Iterator[LabelRecord]:
        return (self._empty.count(*columns) for columns in joined_batches(batches, len(self._state.forms)))

    @classmethod
    def from_pairs(
        cls,
        y_true: Data,
        y_pred: Data,
        n: Data,
        *,
        weight: Data = None,
        labels: Data = None,
        ignore: Data = None,
        pairs: bool = True,
    ) -> Counts:
        """Counts from the result of a GROUP BY: each pair of labels stands for `n` rows.

        Parameters
        ----------
        y_true, y_pred : array-like
            A pair may come more than once.
        n : array-like of integers
        weight : array-like, optional
            For weighted rows, the sum of each pair's weights.
        labels, ignore, pairs
            As for `Counts`.

        Returns
        -------
        Counts

        Examples
        --------
        >>> fastf1.Counts.from_pairs(["a", "a", "b"], ["a", "b", "b"], [70, 10, 20]).score("accuracy")
        0.9
        """
        check_row_order(y_true=y_true, y_pred=y_pred, n=n, weight=weight)
        true, pred, weights = as_columns(y_true, y_pred, weight)
        rows = _numbers_of_rows(n)
        check_same_shape("y_true", true.shape, "n", rows.shape)
        if weights is not None:
            check_finite(weights, "weight")
        counts = cls(labels, ignore, pairs)
        counts._add(counts._empty.of_tuples(tuples_of_totals([true, pred], rows, weights)))
        return counts

    @property
    def tn(self) -> Array:
        """For each class, the samples that neither have it nor were given it.

        Examples
        --------
        >>> fastf1.Counts().update(["a", "a", "b"], ["a", "b", "b"]).tn
        array([1, 1])
        """
        record = self._record()
        return formulas.true_negatives(record.counts_of(record.chosen), record.weight)

    @overload
    def confusion_matrix(self, sparse: Literal[False] = ...) -> Array: ...
    @overload
    def confusion_matrix(self, sparse: Literal[True]) -> csr_array: ...
    @overload
    def confusion_matrix(self, sparse: bool) -> Array | csr_array: ...
    def confusion_matrix(self, sparse: bool = False) -> Array | csr_array:
        """True classes by predicted classes, in the order of `labels`.

        Parameters
        ----------
        sparse : bool, default False
            Gives a SciPy CSR array, which stores only the cells that occur.

        Returns
        -------
        array of shape (classes, classes)

        Examples
        --------
        >>> fastf1.Counts().update([0, 0, 1], [0, 1, 1]).confusion_matrix()
        array([[1, 1],
               [0, 1]])
        """
        check_flag("sparse", sparse)
        record = self._record()
        cells, size = record.cells("A confusion matrix"), len(record.listed)
        if not sparse:
            return dense_matrix(cells)
        return require("scipy.sparse", "sparse").csr_array(
            (cells.counts, tuple(cells.codes)), shape=(size, size)
        )

    def top_confusions(self, n: int = 10) -> list[tuple[Label, Label, float]]:
        """The most frequent mistakes.

        Parameters
        ----------
        n : int, default 10

        Returns
        -------
        list of (true label, predicted label, count)
            The most frequent first, and ties in the order of the labels.

        Examples
        --------
        >>> fastf1.Counts().update(["a", "a", "b"], ["b", "b", "a"]).top_confusions(1)
        [('a', 'b', 2)]
        """
        check_count("n", n, 0)
        record = self._record()
        cells = record.cells("top_confusions")
        (true, pred), counts = cells.codes, cells.counts
        top = np.flatnonzero((true != pred) & (counts != 0))
        top = top[np.argsort(-counts[top], kind="stable")[:n]]
        labels = record.listed
        return list(
            zip(labels[true[top]].tolist(), labels[pred[top]].tolist(), counts[top].tolist(), strict=True)
        )


def _numbers_of_rows(n: Data) -> Array:
    rows = as_numbers(n, "n")
    is_valid = (
        (rows >= 0)
        & (rows < np.float64(2**63))
        & (rows == np.trunc(rows) if rows.dtype.kind == "f" else True)
    )
    if rows.ndim != 1:
        raise ValueError(f"n has shape {rows.shape}. Pass one number of rows for each pair.")
    if not is_valid.all():
        position = int(is_valid.argmin())
        raise ValueError(
            f"n holds {rows[position]} at position {position}, which is no number of rows. "
            "Pass sums of weights as weight=, beside n."
        )
    return rows.astype(np.int64)
