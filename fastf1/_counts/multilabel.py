"""MultilabelCounts: several labels a sample."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._engine.multilabel import count_indicators, count_label_lists
from .._engine.records import ClassCounts, merge_counts, no_counts, table_of_numbers
from .._inputs.containers import as_weights, check_same_shape
from .._inputs.indicators import as_indicators
from .._inputs.label_lists import as_label_lists, as_padding, warn_of_other_layouts
from .._metrics import formulas
from .._metrics.options import check_count
from .._metrics.scoring import Scoring, check_needs
from .._metrics.table import Needs
from .._types import Array, Data, Label
from .classwise import ClasswiseCounts
from .fileformat import Fields, ensure, numbers_field, value_field
from .resampling import Bootstrap, Interval


def counts_of_columns(record: ClassCounts, width: int) -> Array:
    """The counts of every column of a matrix, also those that no row names."""
    if len(record.labels) == width:
        return record.counts
    counts = np.zeros((3, width), record.counts.dtype)
    counts[:, record.labels] = record.counts
    return counts


class MultilabelCounts(ClasswiseCounts, saved_as="multilabel"):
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
        record = count_indicators(true, pred, as_weights(sample_weight, (rows,)), by_sample=True)
        labels, counts = np.arange(width), counts_of_columns(record, width)
        if self._chosen is not None:
            order = np.argsort(self._chosen)
            labels, counts = self._chosen[order], counts[:, order]
        self._add_matrix(record._replace(labels=labels, counts=counts), width)
        return self

    def update_sets(
        self,
        y_true: Data,
        y_pred: Data,
        sample_weight: Data = None,
        *,
        k: int | None = None,
        padding: Label | None = None,
    ) -> MultilabelCounts:
        """Count a list of labels for each sample, from Python lists or list columns, and return self.

        A label that repeats in a list counts once. One that is only ever predicted is a false positive.

        >>> counts = fastf1.MultilabelCounts().update_sets([["a", "b"], []], [["a"], ["c"]])
        >>> counts.labels.tolist(), counts.fp.tolist()
        (['a', 'b', 'c'], [0, 0, 1])
        """
        if k is not None:
            check_count("k", k, 1)
        true, pred = as_label_lists(y_true, "y_true"), as_label_lists(y_pred, "y_pred", ranked=k is not None)
        shape = (true.n_rows,)
        check_same_shape("y_true", shape, "y_pred", (pred.n_rows,))
        advice = "Pass 0/1 matrices to update, not to update_sets."
        warn_of_other_layouts({"y_true": true, "y_pred": pred}, padding is not None, advice)
        only = None if self._chosen is None else np.sort(self._chosen)
        self._add(
            count_label_lists(true, pred, as_weights(sample_weight, shape), only, k, as_padding(padding))
        )
        return self

    @property
    def tn(self) -> Array:
        """For each class, the samples that neither have it nor were given it.

        >>> fastf1.MultilabelCounts().update([[1, 0], [1, 0]], [[1, 0], [0, 1]]).tn
        array([0, 1])
        """
        record = self._record()
        return formulas.true_negatives(self._counts(record, self._chosen), self._total(record))

    def reset(self) -> MultilabelCounts:
        with self._lock:
            self._width = None if self._chosen is None else len(self._chosen)
            return super().reset()

    def _summaries(self, covers_all: bool) -> tuple[str, ...]:
        # The outcomes hold every label, so they cannot give a samples average of only some.
        return ("micro", "macro", "weighted", "samples")[: 4 if covers_all else 3]

    def _check_width(self, width: int | None) -> None:
        if width == 0:
            raise ValueError("The matrices have no columns. Pass one column for each label.")
        if width is not None and self._width not in (None, width):
            raise ValueError(f"These counts are of {self._width:,} label columns, and cannot take {width:,}.")

    def _add_matrix(self, record: ClassCounts, width: int | None) -> None:
        with self._lock:
            self._check_width(width)
            self._add(record)
            if record.n_samples:
                self._width = width or self._width

    def _merge(self, records: Sequence[ClassCounts]) -> ClassCounts:
        return merge_counts(records) if records else no_counts(3)

    def _absorb(self, other: MultilabelCounts) -> None:
        self._add_matrix(other._record(), other._width)

    def _total(self, record: ClassCounts) -> Any:
        assert record.table
        return record.table.amounts.sum()

    def _n_labels(self, record: ClassCounts) -> int:
        return len(record.labels if self._chosen is None else self._chosen)

    def _bind(self, scoring: Scoring, record: ClassCounts, labels: Data) -> Scoring:
        if scoring.average == "binary" or scoring.metric.needs in (Needs.CLASSES, Needs.TWO_CLASSES):
            raise ValueError(
                f"{scoring.name} is for one label a sample. With several, use accuracy, hamming_loss, or a "
                "micro, macro, weighted or samples average such as f1_samples."
            )
        check_needs(scoring, Needs.RATIO, Needs.OUTCOMES)
        bound = super()._bind(scoring, record, labels)
        # Labels outside the chosen ones were never counted, so pooling needs no selection.
        return scoring if labels is None and scoring.average in ("micro", "samples") else bound

    def _evaluate(self, scoring: Scoring, record: ClassCounts) -> tuple[Any, bool]:
        if scoring.ratio is None or scoring.average == "samples":
            assert record.table
            return scoring.evaluate_samples(
                record.table.values(), record.table.amounts, record.table.rows, self._n_labels(record)
            )
        return scoring.evaluate(record.counts)

    def _interval(
        self, scoring: Scoring, record: ClassCounts, estimate: float, bootstrap: Bootstrap
    ) -> Interval:
        if scoring.is_per_class:
            bootstrap.check_classes(scoring, record.labels, record.counts)
            return bootstrap.interval_by_class(scoring, record.counts, record.n_samples)
        if not scoring.is_pooled and scoring.average != "samples":
            raise ValueError(
                f"An interval of {scoring.name} needs to know which labels come together in a sample, and "
                "multilabel counts do not keep that. Use a micro or samples average of all the labels, "
                "accuracy, hamming_loss, or average=None."
            )
        assert record.table
        outcomes, rows = record.table.values(), record.table.rows
        right = formulas.is_exact(outcomes)
        bootstrap.check_outcomes(
            int(rows[right if scoring.ratio is None else outcomes[0] > 0].sum()), int(rows[~right].sum())
        )
        values = bootstrap.resample(
            rows,
            lambda drawn: scoring.evaluate_samples(outcomes, drawn, drawn, self._n_labels(record))[0],
        )
        return bootstrap.interval(estimate, values, scoring)

    def _fields(self) -> Fields:
        with self._lock:
            record, width = self._record(), self._width
        assert record.table
        outcomes = {
            "kind_counts": record.table.values(),
            "kind_rows": record.table.rows,
            "kind_weights": record.table.amounts,
        }
        return {**self._shared_fields(record), "width": width, **outcomes}

    def _restore(self, fields: Fields) -> None:
        labels, counts, n_samples, weighted = self._restore_shared(fields)
        self._width = value_field(fields, "width", int) if "width" in fields else None
        rows = numbers_field(fields, "kind_rows", (-1,), whole=True)
        outcomes = numbers_field(fields, "kind_counts", (3, len(rows)), whole=True, below=len(labels) + 1)
        amounts = numbers_field(fields, "kind_weights", rows.shape, whole=not weighted)
        ensure(
            sum(rows.tolist()) == n_samples and (weighted or np.array_equal(rows, amounts)),
            "n_samples is off",
        )
        ensure(self._chosen is None or self._width == len(self._chosen), "width is off")
        self._add(
            ClassCounts(
                labels,
                counts,
                table_of_numbers(list(outcomes), rows, amounts if weighted else None),
                n_samples,
                weighted,
            )
        )
