"""MultilabelCounts: several labels a sample."""

from __future__ import annotations

import numbers
from collections.abc import Iterator, Sequence
from functools import partial

from ..._engine.multilabel_batches import (
    MultilabelBatch,
    batch_of_lists,
    batch_of_matrices,
    batch_of_scores,
    columns_of,
    joined_batches,
    share_of,
)
from ..._errors import invalid_parameter
from ..._inputs.label_lists import as_padding
from ..._metrics import formulas
from ..._metrics.options import check_count, chosen_labels
from ..._types import Array, Data, Label
from ..classwise import ClasswiseCounts
from ..samplewise import checked_keep_samples
from .record import MultilabelRecord, no_label_sets


class MultilabelCounts(ClasswiseCounts[MultilabelRecord], record=MultilabelRecord, saved_as="multilabel"):
    """Counts for samples that each have a set of labels. They score, add up and save as Counts do.

    A macro average runs over every column of the matrices, and over every label that `update_sets` has
    seen, true or predicted. Frames with the same column names are matched by name.

    Parameters
    ----------
    labels : array-like, optional
        Fixes the labels: it names the columns of matrices, and `update_sets` leaves all others out.
    ignore : number, optional
        The value, such as -1 or NaN, that marks unknown cells in a dense `y_true`. No score takes those
        cells, and a sample that has no others is dropped.
    keep_samples : bool, optional
        Whether to keep each sample's labels, which intervals of macro and weighted averages need. By
        default they are kept up to about a million true or predicted labels, or 8 million dense cells,
        and are not saved.

    Examples
    --------
    >>> counts = fastf1.MultilabelCounts().update_sets([["a", "b"], ["a"]], [["a", "b"], ["a", "c"]])
    >>> counts.f1(average=None), counts.f1(labels="true")
    (array([1., 1., 0.]), 1.0)
    """

    def __init__(
        self, labels: Data = None, *, ignore: float | None = None, keep_samples: bool | None = None
    ) -> None:
        if ignore is not None and (not isinstance(ignore, numbers.Real) or ignore in (0, 1)):
            raise invalid_parameter(
                "ignore", ignore, "the number that marks unknown cells, such as -1 or NaN"
            )
        marker = None if ignore is None else _plain_number(ignore)
        super().__init__(no_label_sets(chosen_labels(labels), marker, checked_keep_samples(keep_samples)))

    @staticmethod
    def _report_plan() -> type:
        from .report import MultilabelPlan

        return MultilabelPlan

    def update(
        self, y_true: Data, y_pred: Data, sample_weight: Data = None, *, axis: int | None = None
    ) -> MultilabelCounts:
        """Count 0/1 matrices of samples by labels.

        Parameters
        ----------
        y_true, y_pred : array, tensor, frame or sparse matrix of shape (n_samples, n_labels)
        sample_weight : array-like, optional
            The shape of y_true without the axis of the labels.
        axis : int, optional
            The axis of the labels, for arrays with more than two. Each place along the others is a sample,
            so with `axis=1` masks of shape (images, labels, height, width) count by pixel.

        Returns
        -------
        self

        Examples
        --------
        >>> fastf1.MultilabelCounts().update([[1, 0], [1, 1]], [[1, 0], [0, 1]]).score("accuracy")
        0.5
        """
        return self._update(batch_of_matrices(y_true, y_pred, sample_weight, axis, self._empty.marker))

    def update_scores(
        self,
        y_true: Data,
        y_score: Data,
        sample_weight: Data = None,
        *,
        threshold: Data = None,
        k: int | None = None,
        axis: int | None = None,
    ) -> MultilabelCounts:
        """Count the predictions that logits or probabilities give, without making an array of them.

        Pass `threshold` or `k`. A label whose score is -inf, or that a sparse matrix does not store, is
        never predicted. A NaN is an error.

        Parameters
        ----------
        y_true : 0/1 array, tensor, frame or sparse matrix of shape (n_samples, n_labels)
        y_score : array, tensor, frame, list column or sparse matrix of the same shape
        sample_weight, axis
            As for `update`.
        threshold : float, or array-like with one for each column of y_score, optional
            A label is predicted from here up, at the scores' precision: 0 for logits, 0.5 for probabilities.
        k : int, optional
            Predicts the k labels with the greatest scores in each sample. The first column wins a tie.

        Returns
        -------
        self

        Examples
        --------
        >>> y_true, logits = [[1, 0], [1, 1]], [[2.0, -0.5], [-1.0, 0.3]]
        >>> fastf1.MultilabelCounts().update_scores(y_true, logits, threshold=0).tp
        array([1, 1])
        """
        if (threshold is None) == (k is None):
            raise ValueError(
                "Pass either threshold or k: threshold=0 for logits, threshold=0.5 for probabilities, or "
                "k=5 for each sample's five best labels."
            )
        if k is not None:
            check_count("k", k, 1)
        given = y_true, y_score, sample_weight, axis, self._empty.marker, threshold, k
        return self._update(batch_of_scores(*given, decides_on_device=True))

    def update_sets(
        self,
        y_true: Data,
        y_pred: Data,
        sample_weight: Data = None,
        *,
        k: int | None = None,
        padding: Label | None = None,
    ) -> MultilabelCounts:
        """Count a list of labels for each sample.

        A label that repeats in a list counts once. One that is only ever predicted is a false positive.

        Parameters
        ----------
        y_true, y_pred : lists, sets, list column, or 2-D array with a label in each cell
            A sparse 0/1 matrix stands for the numbers of each row's columns.
        sample_weight : array-like, optional
        k : int, optional
            Takes only the first k of each list of predictions, for scores such as macro F1 at k.
        padding : label, optional
            What fills short rows on either side, such as -1. It is left out. Rows that look padded, or like
            a 0/1 matrix, are an error unless this names the padding, or is False for none.

        Returns
        -------
        self

        Examples
        --------
        >>> counts = fastf1.MultilabelCounts().update_sets([["a", "b"], []], [["a"], ["c", "b"]], k=1)
        >>> counts.labels.tolist(), counts.fp.tolist()
        (['a', 'b', 'c'], [0, 0, 1])
        """
        if k is not None:
            check_count("k", k, 1)
        return self._update(batch_of_lists(y_true, y_pred, sample_weight, k, as_padding(padding)))

    @property
    def tn(self) -> Array:
        """For each class, the samples that are known not to have it and were not given it.

        Examples
        --------
        >>> fastf1.MultilabelCounts().update([[1, 0], [1, 0]], [[1, 0], [0, 1]]).tn
        array([0, 1])
        """
        record = self._record()
        return formulas.true_negatives(record.counts_of(record.chosen), record.known())

    def _update(self, batch: MultilabelBatch) -> MultilabelCounts:
        n_rows = batch.true.shape[0]
        copy = batch.small_copy() if n_rows else None
        if (form := copy and columns_of(copy)) not in self._state.forms:
            for record in (self._empty, *self._state.records):
                record.check_width(batch.width)
        if copy:
            self._buffer(copy, form, share_of(copy))
        elif n_rows:
            self._add(self._record_of(batch))
        return self

    def _record_of(self, batch: MultilabelBatch) -> MultilabelRecord:
        return self._empty.count(batch, partial(self._empty.wants_samples, self._state.records))

    def _count(self, batches: Sequence[MultilabelBatch]) -> Iterator[MultilabelRecord]:
        return map(self._record_of, joined_batches(batches, self._empty.marker is not None))


def _plain_number(value: float) -> float:
    """A whole number stays an integer, which a float might round."""
    return int(value) if abs(float(value)) < 2**63 and value % 1 == 0 else float(value)
