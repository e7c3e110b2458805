"""MultilabelCounts: several labels a sample."""

from __future__ import annotations

import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..._engine.by_sample import with_samples
from ..._engine.multilabel import counts_of_columns
from ..._engine.multilabel_batches import (
    Backlog,
    Batch,
    batch_of_lists,
    batch_of_matrices,
    batch_of_scores,
    example_labels,
    form_of,
)
from ..._engine.records import ClassCounts, ContingencyTable, merge_counts, no_counts, table_of_numbers
from ..._errors import invalid_parameter
from ..._inputs.indicators import order_of_names
from ..._inputs.label_lists import as_padding
from ..._inputs.labels import locate, objects
from ..._metrics import formulas
from ..._metrics.options import check_count, take_classes
from ..._metrics.scoring import Scoring, check_needs
from ..._metrics.table import Needs
from ..._types import Array, Data, Label
from ..fileformat import Fields, ensure, labels_field, numbers_field, value_field
from ..resampling import Bootstrap, Interval
from ..samplewise import SamplewiseCounts


class MultilabelCounts(SamplewiseCounts, saved_as="multilabel"):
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
        default they are kept up to about a million true or predicted labels, or 8 million dense cells.

    Examples
    --------
    >>> counts = fastf1.MultilabelCounts().update_sets([["a", "b"], ["a"]], [["a", "b"], ["a", "c"]])
    >>> counts.f1(average=None), counts.f1(labels="true")
    (array([1., 1., 0.]), 1.0)
    """

    _sorting: tuple[Array, Array, Array] | None = None  # the chosen labels, and what `_sorted` gave for them

    def __init__(
        self, labels: Data = None, *, ignore: float | None = None, keep_samples: bool | None = None
    ) -> None:
        if ignore is not None and (not isinstance(ignore, numbers.Real) or ignore in (0, 1)):
            raise invalid_parameter(
                "ignore", ignore, "the number that marks unknown cells, such as -1 or NaN"
            )
        super().__init__(labels, keep_samples)
        self._marker = None if ignore is None else _plain_number(ignore)
        self.reset()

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
        return self._update(batch_of_matrices(y_true, y_pred, sample_weight, axis, self._marker))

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
        return self._update(batch_of_scores(y_true, y_score, sample_weight, axis, self._marker, threshold, k))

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
            What fills short rows on either side, such as -1. It is left out.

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
        counts = self.__copy__()
        record, unknown = counts._record(), counts._unknown
        known = counts._total(record)
        if unknown is not None:
            known = known - take_classes(unknown, locate(counts._matrix_labels(len(unknown)), counts.labels))
        return formulas.true_negatives(counts._counts(record, self._chosen), known)

    def reset(self) -> MultilabelCounts:
        """Forget all that was counted, and the matrices' columns. Keep the options.

        Returns
        -------
        self

        Examples
        --------
        >>> fastf1.MultilabelCounts().update([[1, 0]], [[1, 1]]).reset().update([[1]], [[1]]).labels
        array([0])
        """
        with self._lock:
            self._width = None if self._chosen is None else len(self._chosen)
            self._names: tuple[str, ...] | None = None  # of the columns, once a frame has given them
            self._unknown: Array | None = None  # the unknown cells of each of the sorted labels of matrices
            self._backlog: Backlog | None = None
            return super().reset()

    def _update(self, batch: Batch) -> MultilabelCounts:
        self._check_width(batch.width)
        if batch.true.shape[0] == 0:
            return self
        if (copy := batch.small_copy()) is None:
            self._add_counted(self._count(batch), batch.width, batch.names)
            return self
        with self._lock:
            if self._backlog is None or self._backlog.room <= 0 or self._backlog.form != form_of(copy):
                self._settle()
                labels = self._matrix_labels(1) if copy.width else example_labels(copy)
                self._check(no_counts(3)._replace(labels=labels))
                names, order = self._match(copy.width, copy.names)
                self._backlog, self._width, self._names = (
                    Backlog(copy, order),
                    copy.width or self._width,
                    names,
                )
            self._backlog.append(copy)
        return self

    def _count(self, batch: Batch) -> ClassCounts:
        only = None if self._chosen is None else self._sorted[0]
        record = batch.counted(only, self._wants_samples)
        if self._marker is not None and record.table and len(record.table.codes) == 3:
            labels, codes = record.table.labels, record.table.codes
            table = record.table._replace(
                labels=[*labels, np.zeros(1, np.int64)], codes=[*codes, 0 * codes[0]]
            )
            return record._replace(table=table)
        return record

    def _settle(self) -> None:
        backlog, self._backlog = self._backlog, None
        if backlog is not None:
            try:
                batch = backlog.joined(self._marker is not None)
                self._add_columns(self._count(batch), batch.width, backlog.order)
            except BaseException:  # Ctrl-C must not lose rows that were taken
                self._backlog = backlog
                raise

    def _add_counted(self, record: ClassCounts, width: int | None, names: tuple[str, ...] | None) -> None:
        with self._lock:
            self._settle()
            names, order = self._match(width, names)
            self._add_columns(record, width, order)
            self._width, self._names = width or self._width, names

    def _add_columns(self, record: ClassCounts, width: int | None, order: Array | None) -> None:
        """Adds the counts of lists, or labels and adds those of matrices, whose columns lie at `order`."""
        if width is None:
            return self._add(record)
        counts, labels = counts_of_columns(record, width), self._matrix_labels(width)
        if self._chosen is not None:
            order = self._sorted[1] if order is None else order[self._sorted[1]]
        if order is not None:
            counts = counts[:, order]
            if table := record.by_sample:
                record = with_samples(record, lambda: _relabelled(table, labels, order), table.size)
        self._add(record._replace(labels=labels, counts=counts[:3]))
        if len(counts) == 4 and record.n_samples:
            self._unknown = counts[3] if self._unknown is None else self._unknown + counts[3]
        return None

    def _check_width(self, width: int | None) -> None:
        if width is not None and self._width not in (None, width):
            raise ValueError(f"These counts are of {self._width:,} label columns, and cannot take {width:,}.")

    def _match(
        self, width: int | None, names: tuple[str, ...] | None
    ) -> tuple[tuple[str, ...] | None, Array | None]:
        """The names of our columns once new ones are added, and the place of each among those."""
        self._check_width(width)
        ours = self._names
        if ours is None and names and self._chosen is not None:
            labels = tuple(map(str, self._chosen.tolist()))
            ours = None if set(labels).isdisjoint(names) else labels
        return ours or names, order_of_names(names, ours, ("what is added", "these counts"))

    @property
    def _sorted(self) -> tuple[Array, Array]:
        """The chosen labels in order, and the place of each among them."""
        assert self._chosen is not None
        if self._sorting is None or self._sorting[0] is not self._chosen:
            order = np.argsort(self._chosen)
            self._sorting = self._chosen, self._chosen[order], order
        return self._sorting[1:]

    def _matrix_labels(self, width: int) -> Array:
        return np.arange(width) if self._chosen is None else self._sorted[0]

    def _settings(self) -> Mapping[str, Any]:
        return {"labels": self._chosen, "ignore": "nan" if self._marker != self._marker else self._marker}

    def _merge(self, records: Sequence[ClassCounts]) -> ClassCounts:
        return merge_counts(records) if records else no_counts(3 if self._marker is None else 4)

    def _absorb(self, other: MultilabelCounts) -> None:
        record, unknown = other._record(), other._unknown
        with self._lock:
            self._settle()
            names, order = self._match(other._width, other._names if self._chosen is None else None)
            if order is not None and len(record.labels) != len(order):
                raise ValueError(
                    "These counts mix lists of labels with frames whose columns differ in order."
                )
            self._add_columns(record, None if order is None else other._width, order)
            self._width, self._names = other._width or self._width, names
            if unknown is not None:
                unknown = unknown if order is None else unknown[order]
                self._unknown = unknown if self._unknown is None else self._unknown + unknown

    def _summaries(self, covers_all: bool) -> tuple[str, ...]:
        # The outcomes hold every label, so they cannot give a samples average of only some.
        return ("micro", "macro", "weighted", "samples")[: 4 if covers_all else 3]

    def _total(self, record: ClassCounts) -> Any:
        assert record.table
        return record.table.amounts.sum()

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
            return self._evaluate_outcomes(scoring, record, record.table.amounts, record.table.rows)
        return scoring.evaluate(record.counts)

    def _evaluate_outcomes(
        self, scoring: Scoring, record: ClassCounts, amounts: Array, rows: Array
    ) -> tuple[Any, bool]:
        assert record.table
        outcomes, n_labels = record.table.values(), self._n_labels(record)
        if scoring.ratio is None and len(outcomes) == 4 and n_labels:
            known = n_labels - (amounts * outcomes[3]).sum(axis=-1) / amounts.sum(axis=-1)
            return scoring.apply(outcomes[:3], amounts, known)
        return scoring.evaluate_samples(outcomes[:3], amounts, rows, n_labels)

    def _interval(
        self, scoring: Scoring, record: ClassCounts, estimate: float, bootstrap: Bootstrap
    ) -> Interval:
        if scoring.is_per_class:
            bootstrap.check_classes(scoring, record.labels, record.counts)
            return bootstrap.interval_by_class(scoring, record.counts, record.n_samples)
        if not scoring.is_pooled and scoring.average != "samples":
            return self._interval_by_sample(scoring, record, estimate, bootstrap)
        assert record.table
        outcomes, rows = record.table.values(), record.table.rows
        right = formulas.is_exact(outcomes)
        bootstrap.check_outcomes(
            int(rows[right if scoring.ratio is None else outcomes[0] > 0].sum()), int(rows[~right].sum())
        )
        values = bootstrap.resample(
            rows, lambda drawn: self._evaluate_outcomes(scoring, record, drawn, drawn)[0]
        )
        return bootstrap.interval(estimate, values, scoring)

    def _fields(self) -> Fields:
        counts = self.__copy__()
        record = counts._record()
        assert record.table
        return {
            **self._shared_fields(record),
            "width": counts._width,
            "kind_counts": record.table.values(),
            "kind_rows": record.table.rows,
            "kind_weights": record.table.amounts,
            "columns": None if counts._names is None else objects(counts._names),
            "unknown_value": None if self._marker is None else np.array([self._marker]),
            "unknown": counts._unknown,
            **self._sample_fields(record),
        }

    def _restore(self, fields: Fields) -> None:
        labels, counts, n_samples, weighted = self._restore_shared(fields)
        marker = fields.get("unknown_value")
        is_number = isinstance(marker, np.ndarray) and marker.shape == (1,) and marker.dtype.kind in "iuf"
        ensure(marker is None or (is_number and marker not in (0, 1)), "unknown_value is bad")
        self._marker = None if marker is None else marker.item()
        self.reset()
        width = value_field(fields, "width", int) if "width" in fields else None
        ensure(self._chosen is None or width == len(self._chosen), "width is off")
        self._width = width
        if "columns" in fields:
            self._names = tuple(map(str, labels_field(fields, "columns", ordered=False)))
            ensure(len(self._names) == width, "columns is off")
        if "unknown" in fields:
            self._unknown = numbers_field(fields, "unknown", (width or 0,), whole=not weighted)
        rows = numbers_field(fields, "kind_rows", (-1,), whole=True)
        shape = 3 if marker is None else 4, len(rows)
        outcomes = numbers_field(fields, "kind_counts", shape, whole=True, below=len(labels) + 1)
        amounts = numbers_field(fields, "kind_weights", rows.shape, whole=not weighted)
        ensure(
            sum(rows.tolist()) == n_samples and (weighted or np.array_equal(rows, amounts)),
            "n_samples is off",
        )
        table = table_of_numbers(list(outcomes), rows, amounts if weighted else None)
        self._add(self._restore_samples(fields, ClassCounts(labels, counts, table, n_samples, weighted)))


def _plain_number(value: float) -> float:
    """A whole number stays an integer, which a float might round."""
    return int(value) if abs(float(value)) < 2**63 and value % 1 == 0 else float(value)


def _relabelled(by_sample: ContingencyTable, labels: Array, order: Array) -> ContingencyTable:
    numbers, columns, planes = by_sample.labels
    return by_sample.rebuilt([numbers, labels[np.argsort(order)[columns]], planes], by_sample.codes)
