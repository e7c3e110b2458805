"""Counts: one label an element."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np

from ..._engine.pairs import count_pairs
from ..._engine.records import (
    ClassCounts,
    ContingencyTable,
    DeferredTable,
    add_part,
    margins,
    merge_counts,
    no_counts,
    pair_table,
)
from ..._engine.small_batches import Backlog, Batch, checked_batch, plain_batch
from ..._engine.tuples import tuples_of_totals
from ..._errors import require, warn
from ..._inputs.column import Column
from ..._inputs.containers import as_columns, as_numbers, check_finite, check_same_shape
from ..._inputs.labels import is_among, kind_of
from ..._inputs.predictions import as_scored_columns
from ..._metrics import formulas
from ..._metrics.options import check_count, check_flag
from ..._metrics.scoring import Scoring, check_single_label
from ..._types import Array, Data, Label
from ..classwise import ClasswiseCounts, ignored_labels
from ..draws import Statistic
from ..fileformat import Fields, ensure, labels_field, numbers_field
from ..resampling import Bootstrap, Interval
from .confusion import cells_among, dense_matrix

if TYPE_CHECKING:
    from scipy.sparse import csr_array  # type: ignore[import-untyped, unused-ignore]

# What PyTorch's losses and Transformers' collators mark padding with.
PADDING = -100


def warn_of_padding(labels: Array, counts: Array, chosen: Array | None) -> None:
    if labels.dtype.kind == "i" and labels[0] <= PADDING <= labels[-1]:
        at = labels.searchsorted(PADDING)
        tp, fp, fn = counts[:, at]
        if labels[at] == PADDING and fn and not (tp or fp or (chosen is not None and PADDING in chosen)):
            warn(
                f"The true label {PADDING} is never predicted, and counts as a miss each time. If it marks "
                f"padding, count with ignore={PADDING} (--ignore {PADDING}). If it is a class, list it in "
                "labels."
            )


class Counts(ClasswiseCounts, saved_as="single-label"):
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

    # Small batches. They lapse when `_parts` is replaced, so one assignment both counts and drops them.
    _backlog: Backlog | None = None

    def __init__(self, labels: Data = None, ignore: Data = None, pairs: bool = True) -> None:
        super().__init__(labels)
        check_flag("pairs", pairs)
        self._pairs = bool(pairs)
        self._ignore = ignored_labels(ignore)

    def update(self, y_true: Data, y_pred: Data, sample_weight: Data = None) -> Counts:
        """Count more labels, from arrays of any one shape.

        A call costs what its batch holds, whatever is counted already. One that fails or is interrupted
        changes nothing. Threads may share one object.

        Parameters
        ----------
        y_true, y_pred : array-like of one shape
            Arrays, lists, columns or CPU tensors of whole numbers, bools, strings or dates.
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
        if self._parts and sample_weight is None and self._put_off(plain_batch(y_true, y_pred)):
            return self
        columns = as_columns(y_true, y_pred, sample_weight)
        return self if self._parts and self._put_off(checked_batch(*columns)) else self._update(*columns)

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
        the range of the scores. NaN is an error, and -inf masks a class.

        Parameters
        ----------
        y_true : array-like of any shape
        y_score : array-like
            The shape of y_true with one more axis, for the classes. Under a threshold, one score a label.
            Arrays, CPU tensors and Arrow lists of float16, bfloat16, float32 or float64 are not copied.
        sample_weight : array-like of the shape of y_true, optional
        axis : int, default -1
            The axis of the classes: 1 for the logits of segmentation masks.
        threshold : float, optional
            A score is positive from here up, at its own precision: 0 for logits, 0.5 for probabilities.
        classes : array-like, optional
            The label of each score along the axis, by default 0, 1 and so on. Under a threshold, the
            negative label and then the positive one.

        Returns
        -------
        self

        Examples
        --------
        >>> logits = [[2.0, -1.0], [0.5, 0.1], [-3.0, 0.2]]
        >>> fastf1.Counts().update_scores(["cat", "hen", "hen"], logits, classes=["cat", "hen"]).tp
        array([1, 1])
        """
        true, pred, weights = as_scored_columns(y_true, y_score, sample_weight, axis, threshold, classes)
        if self._parts and (batch := checked_batch(true, pred, weights)) and self._is_of_kind(batch):
            labels = np.unique(batch[0])
            pred.check_classes(labels if self._ignore is None else labels[~is_among(labels, self._ignore)])
            return self if self._put_off(batch) else self._update(true, pred, weights)
        record = count_pairs(true, pred, weights, self._pairs, self._ignore)
        pred.check_classes(record.labels)
        self._add(record)
        return self

    def _update(self, true: Column, pred: Column, weights: Array | None) -> Counts:
        self._add(count_pairs(true, pred, weights, self._pairs, self._ignore))
        return self

    def _is_of_kind(self, batch: Batch) -> bool:
        """Whether it goes with what is counted, and so with the options too."""
        return any(kind_of(part.labels) == kind_of(batch[0]) for part in self._parts[:1])

    def _put_off(self, batch: Batch | None) -> bool:
        """Keeps a small batch to be counted with others, and says whether it did."""
        if batch is None:
            return False
        with self._lock:
            backlog = self._backlog
            if backlog and backlog.after is self._parts and backlog.append(batch):
                return True
            self._settle()
            if is_of_kind := self._is_of_kind(batch):
                self._backlog = Backlog(self._parts, batch)
            return is_of_kind

    def _settle(self) -> None:
        if self._backlog and self._backlog.after is self._parts:
            record = self._as_held(count_pairs(*self._backlog.columns(), self._pairs, self._ignore))
            self._parts = add_part(self._parts, record, self._merge) if record.n_samples else [*self._parts]
        self._backlog = None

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
        n : array-like of whole numbers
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
        true, pred, weights = as_columns(y_true, y_pred, weight)
        rows = _numbers_of_rows(n)
        check_same_shape("y_true", true.shape, "n", rows.shape)
        if weights is not None:
            check_finite(weights, "weight")
        return cls(labels, ignore, pairs)._add_tuples(tuples_of_totals([true, pred], rows, weights))

    def _add_tuples(self, tuples: ContingencyTable) -> Counts:
        self._add(tuples.without_true_labels(self._ignore).class_counts())
        return self

    @classmethod
    def _of(cls, record: ClassCounts, ignore: Array | None) -> Counts:
        counts = cls(ignore=ignore)
        counts._add(record)
        return counts

    def _as_held(self, record: ClassCounts) -> ClassCounts:
        """The pairs are held deferred, so that no merge sorts them before they are read."""
        return record._replace(table=DeferredTable.of(record.table) if self._pairs and record.table else None)

    def _add(self, record: ClassCounts) -> None:
        super()._add(self._as_held(record))

    def _merge(self, records: Sequence[ClassCounts]) -> ClassCounts:
        return merge_counts(records) if records else no_counts(2)

    def _absorb(self, other: Counts) -> None:
        with self._lock:
            self._add(other._record())
            self._pairs = self._pairs and (other._pairs or other.n_samples == 0)

    def _total(self, record: ClassCounts) -> Any:
        return formulas.support(record.counts).sum()

    def _scorable(self) -> ClassCounts:
        record = super()._scorable()
        warn_of_padding(record.labels, record.counts, self._chosen)
        return record

    def _summaries(self, covers_all: bool) -> tuple[str, ...]:
        return "accuracy" if covers_all else "micro", "macro", "weighted"

    def _bind(self, scoring: Scoring, record: ClassCounts, labels: Data) -> Scoring:
        check_single_label(scoring)
        return super()._bind(scoring, record, labels)

    def _evaluate(self, scoring: Scoring, record: ClassCounts) -> tuple[Any, bool]:
        return scoring.evaluate(record.counts)

    def _cells(self, record: ClassCounts, purpose: str) -> ContingencyTable:
        if not self._pairs or record.table is None:
            raise ValueError(
                f"{purpose} needs the (true, predicted) cells, which are lost in counts made or merged "
                "with pairs=False. Count with pairs=True."
            )
        return cells_among(record, self._chosen)

    @property
    def tn(self) -> Array:
        """For each class, the samples that neither have it nor were given it.

        Examples
        --------
        >>> fastf1.Counts().update(["a", "a", "b"], ["a", "b", "b"]).tn
        array([1, 1])
        """
        record = self._record()
        return formulas.true_negatives(self._counts(record, self._chosen), self._total(record))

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
            Gives a SciPy CSR array, whose memory follows the cells that occur.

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
        cells = self._cells(record, "A confusion matrix")
        size = len(record.labels if self._chosen is None else self._chosen)
        if not sparse:
            return dense_matrix(cells)
        return require("scipy.sparse", "sparse").csr_array(
            (cells.amounts, tuple(cells.codes)), shape=(size, size)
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
        cells = self._cells(record, "top_confusions")
        (true, pred), counts = cells.codes, cells.amounts
        top = np.flatnonzero((true != pred) & (counts != 0))
        top = top[np.argsort(-counts[top], kind="stable")[:n]]
        labels = record.labels if self._chosen is None else self._chosen
        return list(
            zip(labels[true[top]].tolist(), labels[pred[top]].tolist(), counts[top].tolist(), strict=True)
        )

    def _interval(
        self, scoring: Scoring, record: ClassCounts, estimate: float, bootstrap: Bootstrap
    ) -> Interval:
        bootstrap.check_classes(scoring, record.labels, record.counts)
        if scoring.is_per_class:
            return bootstrap.interval_by_class(scoring, record.counts, record.n_samples)
        (tp, _, fn), n_classes = record.counts, len(record.labels)
        if scoring.is_pooled:
            true, pred, rows, n_classes = (
                np.array([0, 0]),
                np.array([0, 1]),
                np.array([tp.sum(), fn.sum()]),
                2,
            )
        elif record.table is None and n_classes <= 2:
            classes = np.arange(n_classes)
            true, pred, rows = np.tile(classes, 2), np.append(classes, classes[::-1]), np.append(tp, fn)
        else:
            cells = record.table or self._cells(record, f"An interval of {scoring.name}")
            (true, pred), rows = cells.codes, cells.amounts
        scores = Statistic.of_pairs(scoring, n_classes, np.arange(len(rows)), true, pred, np.ones_like(rows))
        return bootstrap.interval(estimate, bootstrap.resample(rows, scores), scoring)

    def _fields(self) -> Fields:
        with self._lock:
            record, pairs = self._record(), self._pairs
        fields = {**self._shared_fields(record), "ignore": self._ignore}
        if pairs and (cells := record.table):
            fields |= {"cell_true": cells.codes[0], "cell_pred": cells.codes[1], "cell_counts": cells.amounts}
        return fields

    def _restore(self, fields: Fields) -> None:
        labels, counts, n_samples, weighted = self._restore_shared(fields)
        self._ignore = labels_field(fields, "ignore", ordered=False) if "ignore" in fields else None
        self._pairs, cells = "cell_counts" in fields, None
        if self._pairs:
            amounts = numbers_field(fields, "cell_counts", (-1,), whole=False)
            true = numbers_field(fields, "cell_true", amounts.shape, whole=True, below=len(labels))
            pred = numbers_field(fields, "cell_pred", amounts.shape, whole=True, below=len(labels))
            cells = pair_table(labels, true, pred, amounts, weighted)
            ensure(np.all(np.diff(true * len(labels) + pred) > 0), "the cells are out of order")
            ensure(
                weighted or np.allclose(margins(true, pred, amounts, len(labels)), counts, 1e-12, 0),
                "the cells are off",
            )
        total = formulas.support(counts).sum(dtype=np.float64)
        ensure(weighted or abs(int(total) - n_samples) <= n_samples >> 40, "n_samples is off")
        self._add(ClassCounts(labels, counts, cells, n_samples, weighted))


def _numbers_of_rows(n: Data) -> Array:
    rows = as_numbers(n, "n")
    whole = (
        (rows >= 0)
        & (rows < np.float64(2**63))
        & (rows == np.trunc(rows) if rows.dtype.kind == "f" else True)
    )
    if rows.ndim != 1:
        raise ValueError(f"n has shape {rows.shape}. Pass one number of rows for each pair.")
    if not whole.all():
        position = int(whole.argmin())
        raise ValueError(
            f"n holds {rows[position]} at position {position}, which is no number of rows. "
            "Pass sums of weights as weight=, beside n."
        )
    return rows.astype(np.int64)
