"""MultilabelCounts: several labels a sample."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._engine.multilabel import MultilabelTally, Samples, count_indicators, count_label_lists, merge
from .._inputs.containers import as_weights, check_same_shape
from .._inputs.indicators import as_indicators, as_label_lists
from .._metrics import formulas
from .._metrics.scoring import HIT_OR_MISS, Metric
from .._types import Array, Data
from .base import BaseCounts
from .fileformat import Fields, ensure, numbers_field, value_field
from .resampling import Bootstrap, Interval, warn_of_rare_classes, warn_of_rare_outcomes


def counts_of_columns(tally: MultilabelTally, width: int) -> Array:
    """The counts of every column of a matrix, also those that no row names."""
    if len(tally.labels) == width:
        return tally.counts
    counts = np.zeros((3, width), tally.counts.dtype)
    counts[:, tally.labels] = tally.counts
    return counts


class MultilabelCounts(BaseCounts[MultilabelTally], saved_as="multilabel"):
    """Counts for samples that each have a set of labels. They score, add up and save as Counts do.

    A macro average runs over every column given to `update`, and over every label that `update_sets`
    has seen, true or predicted. `labels` fixes them instead: it names the columns for `update`, and
    `update_sets` leaves all other labels out. Scoring methods can narrow them with their own `labels`.

    >>> counts = fastf1.MultilabelCounts().update_sets([["a", "b"], ["a"]], [["a", "b"], ["a", "c"]])
    >>> counts.f1(average=None), counts.f1(labels="true")
    (array([1., 1., 0.]), 1.0)
    """

    def __init__(self, labels: Data = None) -> None:
        super().__init__(labels)
        self._width: int | None = None if self._chosen is None else len(self._chosen)

    def update(self, y_true: Data, y_pred: Data, sample_weight: Data = None) -> MultilabelCounts:
        """Count 0/1 matrices of samples by labels, dense or sparse, and return self.

        >>> fastf1.MultilabelCounts().update([[1, 0], [1, 1]], [[1, 0], [0, 1]]).score("accuracy")
        0.5
        """
        true, pred = as_indicators(y_true, "y_true"), as_indicators(y_pred, "y_pred")
        check_same_shape("y_true", true.shape, "y_pred", pred.shape)
        rows, width = true.shape
        self._check_width(width)
        tally = count_indicators(true, pred, as_weights(sample_weight, (rows,)), by_sample=True)
        labels, counts = np.arange(width), counts_of_columns(tally, width)
        if self._chosen is not None:
            order = np.argsort(self._chosen)
            labels, counts = self._chosen[order], counts[:, order]
        self._add_matrix(tally._replace(labels=labels, counts=counts), width)
        return self

    def update_sets(self, y_true: Data, y_pred: Data, sample_weight: Data = None) -> MultilabelCounts:
        """Count a list of labels for each sample, from Python lists or list columns, and return self.

        A label that repeats in a list counts once. One that is only ever predicted is a false positive.

        >>> counts = fastf1.MultilabelCounts().update_sets([["a", "b"], []], [["a"], ["c"]])
        >>> counts.labels.tolist(), counts.fp.tolist()
        (['a', 'b', 'c'], [0, 0, 1])
        """
        true, pred = as_label_lists(y_true, "y_true"), as_label_lists(y_pred, "y_pred")
        shape = (len(true[0]) - 1,)
        check_same_shape("y_true", shape, "y_pred", (len(pred[0]) - 1,))
        only = None if self._chosen is None else np.sort(self._chosen)
        self._add(count_label_lists(true, pred, as_weights(sample_weight, shape), only))
        return self

    def _check_width(self, width: int | None) -> None:
        if width == 0:
            raise ValueError("The matrices have no columns. Pass one column for each label.")
        if width is not None and self._width not in (None, width):
            raise ValueError(f"These counts are of {self._width:,} label columns, and cannot take {width:,}.")

    def _add_matrix(self, tally: MultilabelTally, width: int | None) -> None:
        with self._lock:
            self._check_width(width)
            self._add(tally)
            if tally.n_samples:
                self._width = width or self._width

    def _merge(self, tallies: Sequence[MultilabelTally]) -> MultilabelTally:
        return merge(tallies)

    def _absorb(self, other: MultilabelCounts) -> None:
        self._add_matrix(other._tally(), other._width)

    def _total(self, tally: MultilabelTally) -> Any:
        assert tally.samples
        return tally.samples.amounts.sum()

    def _n_labels(self, tally: MultilabelTally) -> int:
        return len(tally.labels if self._chosen is None else self._chosen)

    def _bind(self, metric: Metric, tally: MultilabelTally, labels: Data) -> Metric:
        if metric.average == "binary" or (metric.ratio is None and metric.name not in HIT_OR_MISS):
            raise ValueError(
                f"{metric.name} is for one label a sample. With several, use accuracy, hamming_loss, or a "
                "micro, macro, weighted or samples average such as f1_samples."
            )
        bound = super()._bind(metric, tally, labels)
        # Labels outside the chosen ones were never counted, so pooling needs no selection.
        return metric if labels is None and metric.average in ("micro", "samples") else bound

    def _evaluate(self, metric: Metric, tally: MultilabelTally) -> tuple[Any, bool]:
        if metric.ratio is None or metric.average == "samples":
            assert tally.samples
            return metric.evaluate_samples(tally.samples, self._n_labels(tally))
        return metric.evaluate(tally.counts)

    def _interval(
        self, metric: Metric, tally: MultilabelTally, estimate: float, bootstrap: Bootstrap
    ) -> Interval:
        if metric.is_per_class:
            warn_of_rare_classes(metric, tally.labels, tally.counts)
            return bootstrap.interval_by_class(metric, tally.counts, tally.n_samples)
        if not metric.is_pooled and metric.average != "samples":
            raise ValueError(
                f"An interval of {metric.name} needs to know which labels come together in a sample, and "
                "multilabel counts do not keep that. Use a micro or samples average of all the labels, "
                "accuracy, hamming_loss, or average=None."
            )
        assert tally.samples
        kinds, rows, _ = tally.samples
        right = formulas.is_exact(kinds)
        warn_of_rare_outcomes(
            int(rows[right if metric.ratio is None else kinds[0] > 0].sum()), int(rows[~right].sum())
        )
        values = bootstrap.resample(
            rows,
            lambda drawn: metric.evaluate_samples(Samples(kinds, drawn, drawn), self._n_labels(tally))[0],
        )
        return bootstrap.interval(estimate, values, metric)

    def _fields(self) -> Fields:
        with self._lock:
            tally, width = self._tally(), self._width
        assert tally.samples
        kinds = dict(zip(("kind_counts", "kind_rows", "kind_weights"), tally.samples, strict=True))
        return {**self._shared_fields(tally), "width": width, **kinds}

    def _restore(self, fields: Fields) -> None:
        labels, counts, n_samples, weighted = self._restore_shared(fields)
        self._width = value_field(fields, "width", int) if "width" in fields else None
        rows = numbers_field(fields, "kind_rows", (-1,), whole=True)
        kinds = numbers_field(fields, "kind_counts", (3, len(rows)), whole=True, below=len(labels) + 1)
        amounts = numbers_field(fields, "kind_weights", rows.shape, whole=not weighted)
        ensure(
            sum(rows.tolist()) == n_samples and (weighted or np.array_equal(rows, amounts)),
            "n_samples is off",
        )
        ensure(self._chosen is None or self._width == len(self._chosen), "width is off")
        self._add(MultilabelTally(labels, counts, Samples(kinds, rows, amounts), n_samples, weighted))
