"""What the count types with several labels or entities a sample share: resampling whole samples."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._engine.records import ClassCounts, ContingencyTable, make_table, sum_by
from .._inputs.labels import locate
from .._metrics.options import check_flag
from .._metrics.scoring import Scoring
from .._types import Array, Data
from .classwise import ClasswiseCounts
from .draws import Statistic
from .fileformat import Fields, ensure, numbers_field, value_field
from .resampling import Bootstrap, Interval

# By default each sample's counts are kept up to this many cells, of 32 bytes each.
MOST_SAMPLE_CELLS = 1 << 20


class SamplewiseCounts(ClasswiseCounts):
    """Keeps `by_sample` in its records: always, never, or by default while that is small."""

    def __init__(self, labels: Data, keep_samples: bool | None = None) -> None:
        super().__init__(labels)
        if keep_samples is not None:
            check_flag("keep_samples", keep_samples)
        self._keep_samples = None if keep_samples is None else bool(keep_samples)

    def _wants_samples(self, n_cells: int) -> bool:
        """Whether a batch with about so many cells should come with its `by_sample`."""
        held = [part.by_sample for part in self._parts]
        if self._keep_samples is False or not all(held):
            return False
        return self._keep_samples or n_cells + sum(t.size for t in held if t) <= MOST_SAMPLE_CELLS

    def _add(self, record: ClassCounts) -> None:
        with self._lock:
            if record.by_sample and not self._wants_samples(record.by_sample.size):
                record = record._replace(by_sample=None)
            super()._add(record)

    def _n_labels(self, record: ClassCounts) -> int:
        return len(record.labels if self._chosen is None else self._chosen)

    def _sample_scores(
        self, scoring: Scoring, record: ClassCounts, units: Array, weights: Array
    ) -> Statistic:
        """Scores resamples of units. `units` and `weights` have one value for each sample."""
        if not record.by_sample:
            raise ValueError(
                f"To resample {scoring.name}, the counts of each sample are needed, and these counts do not "
                "hold them all. Count with keep_samples=True."
            )
        samples, classes, planes = _cells(record.by_sample, record.labels)
        rows, n_classes = record.by_sample.rows, len(record.labels)
        if scoring.ratio is not None and scoring.average != "samples":
            # A matrix's column without any 1 is in every average, as it is in the estimate.
            unused = np.asarray(~record.counts.any(axis=0))
            entries = planes * n_classes + classes, units[samples], rows * weights[samples]
            return Statistic.of_classes(scoring, n_classes, *entries, unused)
        each = sum_by(planes * record.n_samples + samples, rows, 3 * record.n_samples).reshape(3, -1)
        outcomes, slots = np.unique(each, axis=1, return_inverse=True)
        n_labels = self._n_labels(record)

        def evaluate(amounts: Array) -> Array:
            return scoring.evaluate_samples(outcomes, amounts, amounts, n_labels)[0]

        return Statistic(evaluate, outcomes.shape[1], slots.reshape(-1), units, weights)

    def _interval_by_sample(
        self, scoring: Scoring, record: ClassCounts, estimate: Any, bootstrap: Bootstrap
    ) -> Interval:
        ones = np.ones(record.n_samples, np.int64)
        scores = self._sample_scores(scoring, record, np.arange(record.n_samples), ones)
        bootstrap.check_classes(scoring, record.labels, record.counts)
        return bootstrap.interval(estimate, bootstrap.resample(ones, scores), scoring)

    def _sample_fields(self, record: ClassCounts) -> Fields:
        fields: dict[str, Any] = {"keep_samples": self._keep_samples}
        if table := record.by_sample:
            fields |= {"sample_cells": np.stack(_cells(table, record.labels)), "sample_counts": table.rows}
        return fields

    def _restore_samples(self, fields: Fields, record: ClassCounts) -> ClassCounts:
        """The record with its `by_sample`, if that was saved."""
        self._keep_samples = value_field(fields, "keep_samples", bool) if "keep_samples" in fields else None
        if "sample_cells" not in fields:
            return record
        rows = numbers_field(fields, "sample_counts", (-1,), whole=True)
        samples, classes, planes = cells = numbers_field(fields, "sample_cells", (3, len(rows)), whole=True)
        n_classes = len(record.labels)
        ensure(np.all(cells < [[record.n_samples], [n_classes], [3]]), "sample_cells is out of range")
        sums = sum_by(planes * n_classes + classes, rows, 3 * n_classes).reshape(3, -1)
        ensure(record.weighted or np.array_equal(sums, record.counts), "sample_counts is off")
        numbers, codes = np.unique(samples, return_inverse=True)
        table = make_table([numbers, record.labels, np.arange(3)], [codes, classes, planes], rows, None)
        return record._replace(by_sample=table)


def _cells(by_sample: ContingencyTable, labels: Array) -> list[Array]:
    """For each cell, its sample, its place among the labels, and its row of the counts."""
    numbers, classes, planes = by_sample.labels
    values = numbers, locate(labels, classes), planes
    return [own[codes] for own, codes in zip(values, by_sample.codes, strict=True)]
