"""Counts: one label an element."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._engine.pairs import count_pairs
from .._engine.tally import Cells, Tally, margins, merge
from .._engine.tuples import TupleTally, tuples_of_totals
from .._errors import require
from .._inputs.column import Column
from .._inputs.containers import as_columns, as_numbers, check_finite, check_same_shape
from .._metrics import formulas
from .._metrics.options import check_count, check_flag
from .._metrics.scoring import Metric, refuse_samples_average
from .._types import Array, Data
from .base import BaseCounts, check_same_setting, distinct_labels
from .confusion import cells_among, dense_matrix
from .fileformat import Fields, ensure, labels_field, numbers_field
from .resampling import Bootstrap, Interval, Scores, warn_of_rare_classes


class Counts(BaseCounts[Tally], saved_as="single-label"):
    """Counts of true against predicted labels, which add up and give every score.

    `labels` fixes the classes that per-class results and averages cover, and their order. Other labels
    still count as misses. By default the classes are those seen, sorted.
    `ignore` is a label, or a list of them: elements with that true label are dropped.
    `pairs=False` keeps three numbers a class instead of each (true, predicted) cell that occurs. That
    is enough for every score, but not for a confusion matrix or most intervals.

    >>> monday = fastf1.Counts().update(["cat", "hen"], ["cat", "cat"])
    >>> tuesday = fastf1.Counts().update(["hen", "hen"], ["hen", "hen"])
    >>> both = monday + tuesday
    >>> both.labels.tolist(), both.tp.tolist(), both.score("accuracy")
    (['cat', 'hen'], [1, 2], 0.75)
    """

    def __init__(self, labels: Data = None, ignore: Data = None, pairs: bool = True) -> None:
        super().__init__(labels)
        check_flag("pairs", pairs)
        self._pairs = bool(pairs)
        self._ignore = _ignored_labels(ignore)

    def update(self, y_true: Data, y_pred: Data, sample_weight: Data = None) -> Counts:
        """Count more labels, from arrays of any one shape, and return self.

        A call that fails or is interrupted changes nothing. Threads may share one object.

        >>> masks = [[0, 1], [1, 255]], [[0, 1], [0, 1]]
        >>> fastf1.Counts(ignore=255).update(*masks).jaccard(average=None)
        array([0.5, 0.5])
        """
        return self._update(*as_columns(y_true, y_pred, sample_weight))

    def _update(self, true: Column, pred: Column, weights: Array | None) -> Counts:
        self._add(count_pairs(true, pred, weights, self._pairs, self._ignore))
        return self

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

        For weighted rows, `weight` is the sum of each pair's weights.

        >>> fastf1.Counts.from_pairs(["a", "a", "b"], ["a", "b", "b"], [70, 10, 20]).score("accuracy")
        0.9
        """
        true, pred, weights = as_columns(y_true, y_pred, weight)
        rows = _numbers_of_rows(n)
        check_same_shape("y_true", true.shape, "n", rows.shape)
        if weights is not None:
            check_finite(weights, "weight")
        return cls(labels, ignore, pairs)._add_tuples(tuples_of_totals([true, pred], rows, weights))

    def _add_tuples(self, tuples: TupleTally) -> Counts:
        self._add(tuples.without_true_labels(self._ignore).pairs())
        return self

    @classmethod
    def _of(cls, tally: Tally, ignore: Array | None) -> Counts:
        counts = cls(ignore=ignore)
        counts._add(tally)
        return counts

    def _add(self, tally: Tally) -> None:
        super()._add(tally if self._pairs else tally._replace(cells=None))

    def _merge(self, tallies: Sequence[Tally]) -> Tally:
        return merge(tallies)

    def _absorb(self, other: Counts) -> None:
        check_same_setting("ignore", self._ignore, other._ignore)
        with self._lock:
            self._add(other._tally())
            self._pairs = self._pairs and (other._pairs or other.n_samples == 0)

    def _total(self, tally: Tally) -> Any:
        return formulas.support(tally.counts).sum()

    def _evaluate(self, metric: Metric, tally: Tally) -> tuple[Any, bool]:
        refuse_samples_average(metric)
        return metric.evaluate(tally.counts)

    def _cells(self, tally: Tally, purpose: str) -> Cells:
        if tally.cells is None or not self._pairs:
            raise ValueError(
                f"{purpose} needs the (true, predicted) cells, which are lost in counts made or merged "
                "with pairs=False. Count with pairs=True."
            )
        return cells_among(tally, self._chosen)

    def confusion_matrix(self, sparse: bool = False) -> Any:
        """True classes by predicted classes, in the order of `labels`. `sparse` gives a SciPy CSR array.

        >>> fastf1.Counts().update([0, 0, 1], [0, 1, 1]).confusion_matrix()
        array([[1, 1],
               [0, 1]])
        """
        check_flag("sparse", sparse)
        tally = self._tally()
        cells = self._cells(tally, "A confusion matrix")
        size = len(tally.labels if self._chosen is None else self._chosen)
        if not sparse:
            return dense_matrix(cells, size)
        return require("scipy.sparse", "sparse").csr_array((cells.counts, cells[:2]), shape=(size, size))

    def top_confusions(self, n: int = 10) -> list[tuple[Any, Any, Any]]:
        """The n most frequent mistakes as (true label, predicted label, count), ties in label order.

        >>> fastf1.Counts().update(["a", "a", "b"], ["b", "b", "a"]).top_confusions(1)
        [('a', 'b', 2)]
        """
        check_count("n", n, 0)
        tally = self._tally()
        true, pred, counts = self._cells(tally, "top_confusions")
        top = np.flatnonzero((true != pred) & (counts != 0))
        top = top[np.argsort(-counts[top], kind="stable")[:n]]
        labels = tally.labels if self._chosen is None else self._chosen
        return list(
            zip(labels[true[top]].tolist(), labels[pred[top]].tolist(), counts[top].tolist(), strict=True)
        )

    def _interval(self, metric: Metric, tally: Tally, estimate: float, bootstrap: Bootstrap) -> Interval:
        (tp, _, fn), cells, n_classes = tally.counts, tally.cells, len(tally.labels)
        if metric.is_pooled:
            cells, n_classes = Cells(np.array([0, 0]), np.array([0, 1]), np.array([tp.sum(), fn.sum()])), 2
        elif cells is None and n_classes <= 2:
            classes = np.arange(n_classes)
            cells = Cells(
                np.tile(classes, 2), np.concatenate([classes, classes[::-1]]), np.concatenate([tp, fn])
            )
        elif cells is None and not metric.is_per_class:
            self._cells(tally, f"An interval of {metric.name}")
        warn_of_rare_classes(metric, tally.labels, tally.counts)
        if metric.is_per_class:
            return bootstrap.interval_by_class(metric, tally.counts, tally.n_samples)
        assert cells
        each_once = cells._replace(counts=np.ones_like(cells.counts))
        scores = Scores(metric, n_classes, np.arange(len(cells.counts)), each_once)
        return bootstrap.interval(estimate, bootstrap.resample(cells.counts, scores, scores.cost), metric)

    def _fields(self) -> Fields:
        with self._lock:
            tally, pairs = self._tally(), self._pairs
        cells = dict(zip(("cell_true", "cell_pred", "cell_counts"), tally.cells or (), strict=False))
        return {**self._shared_fields(tally), "ignore": self._ignore, **(cells if pairs else {})}

    def _restore(self, fields: Fields) -> None:
        labels, counts, n_samples, weighted = self._restore_shared(fields)
        self._ignore = labels_field(fields, "ignore", ordered=False) if "ignore" in fields else None
        self._pairs, cells = "cell_counts" in fields, None
        if self._pairs:
            amounts = numbers_field(fields, "cell_counts", (-1,), whole=False)
            true = numbers_field(fields, "cell_true", amounts.shape, whole=True, below=len(labels))
            pred = numbers_field(fields, "cell_pred", amounts.shape, whole=True, below=len(labels))
            cells = Cells(true, pred, amounts)
            ensure(np.all(np.diff(true * len(labels) + pred) > 0), "the cells are out of order")
            ensure(
                weighted or np.allclose(margins(*cells, len(labels)), counts, 1e-12, 0), "the cells are off"
            )
        total = formulas.support(counts).sum(dtype=np.float64)
        ensure(weighted or abs(int(total) - n_samples) <= n_samples >> 40, "n_samples is off")
        self._add(Tally(labels, counts, cells, n_samples, weighted))


def _ignored_labels(ignore: Data) -> Array | None:
    if np.isscalar(ignore):
        ignore = [ignore]
    elif isinstance(ignore, set | frozenset):
        ignore = list(ignore)
    elif getattr(ignore, "ndim", None) == 0:
        ignore = ignore.reshape(1)
    return None if ignore is None or len(ignore) == 0 else distinct_labels(ignore, "ignore")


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
