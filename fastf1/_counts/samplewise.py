"""What the records with several labels or entities a sample share: resampling whole samples."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from .._engine.records import ClassCounts, ContingencyTable, make_table, sum_by
from .._inputs.labels import locate
from .._metrics.options import check_flag
from .._metrics.scoring import Scoring
from .._types import Array
from . import record as contract
from .class_record import ClassRecord
from .draws import Statistic
from .fileformat import Fields, ensure, numbers_field, value_field
from .resampling import Bootstrap, Interval

if TYPE_CHECKING:
    from typing_extensions import Self


@dataclass(frozen=True, eq=False)
class SampleRecord(ClassRecord):
    """Its classes have their `by_sample`: always, never, or by default while that is small."""

    keep_samples: bool | None = None

    @property
    def n_sample_cells(self) -> int:
        table = self.classes.by_sample
        return 0 if self.keep_samples or not table else table.size

    def without_samples(self) -> Self:
        if self.keep_samples or not self.classes.by_sample:
            return self
        return replace(self, classes=self.classes._replace(by_sample=None))

    def wants_samples(self, held: Sequence[Self], n_cells: int) -> bool:
        """Whether a batch with about so many cells should be counted with its `by_sample`."""
        if self.keep_samples is False or not all(record.classes.by_sample for record in held):
            return False
        n_cells += sum(record.n_sample_cells for record in held)
        return self.keep_samples or n_cells <= contract.MAX_SAMPLE_CELLS

    def keeping_samples(self, keep_samples: bool | None) -> Self:
        record = self if keep_samples is self.keep_samples else replace(self, keep_samples=keep_samples)
        return record.without_samples() if keep_samples is False else record

    def aligned(self, held: Sequence[Self]) -> Self:
        return super().aligned(held).keeping_samples(held[0].keep_samples)

    def sample_cells(self) -> list[Array]:
        """For each cell of the samples: its sample, its class, its row of the counts, and its count."""
        assert self.classes.by_sample
        return [*_cells(self.classes.by_sample, self.labels), self.classes.by_sample.rows]

    def mistakes_by_sample(self) -> Array:
        """How many labels or entities each sample has too many or too few."""
        samples, _, planes, counts = self.sample_cells()
        return np.bincount(samples, counts * (planes > 0), self.n_samples)

    def sample_statistic(self, scoring: Scoring, units: Array, weights: Array) -> Statistic:
        """Scores resamples of units. `units` and `weights` have one value for each sample."""
        if not (table := self.classes.by_sample):
            raise ValueError(
                f"To resample {scoring.name}, the counts of each sample are needed, and these counts do not "
                "hold them all. Count with `keep_samples=True`."
            )
        samples, classes, planes = _cells(table, self.labels)
        n_classes, n_labels = len(self.labels), len(self.listed)
        if scoring.ratio is not None and scoring.average != "samples":
            # A matrix's column without any 1 is in every average, as it is in the estimate.
            unused = np.asarray(~self.classes.counts.any(axis=0))
            entries = planes * n_classes + classes, units[samples], table.rows * weights[samples]
            return Statistic.of_classes(scoring, n_classes, *entries, unused)
        each = sum_by(planes * self.n_samples + samples, table.rows, 3 * self.n_samples).reshape(3, -1)
        outcomes, slots = np.unique(each, axis=1, return_inverse=True)

        def evaluate(counts: Array) -> Array:
            return scoring.evaluate_samples(outcomes, counts, counts, n_labels)[0]

        return Statistic(evaluate, outcomes.shape[1], slots.reshape(-1), units, weights)

    def interval(self, scoring: Scoring, estimate: Any, bootstrap: Bootstrap) -> Interval:
        ones = np.ones(self.n_samples, np.int64)
        statistic = self.sample_statistic(scoring, np.arange(self.n_samples), ones)
        bootstrap.check_classes(scoring, self.labels, self.classes.counts)
        return bootstrap.interval(estimate, bootstrap.resample(ones, statistic), scoring)

    def fields(self) -> Fields:
        fields = {**super().fields(), "keep_samples": self.keep_samples}
        if table := self.classes.by_sample:
            fields |= {
                "sample_cells": np.stack(_cells(table, self.labels)),
                "sample_counts": table.rows,
            }
        return fields


def checked_keep_samples(keep_samples: bool | None) -> bool | None:
    if keep_samples is None:
        return None
    check_flag("keep_samples", keep_samples)
    return bool(keep_samples)


def read_samples(fields: Fields, classes: ClassCounts) -> tuple[ClassCounts, bool | None]:
    """The counts with their `by_sample`, if that was saved, and the option `keep_samples`."""
    keep_samples = value_field(fields, "keep_samples", bool) if "keep_samples" in fields else None
    if "sample_cells" not in fields:
        return classes, keep_samples
    rows = numbers_field(fields, "sample_counts", (-1,), integer=True)
    samples, columns, planes = cells = numbers_field(fields, "sample_cells", (3, len(rows)), integer=True)
    n_classes = len(classes.labels)
    ensure(np.all(cells < [[classes.n_samples], [n_classes], [3]]), "sample_cells is out of range")
    sums = sum_by(planes * n_classes + columns, rows, 3 * n_classes).reshape(3, -1)
    ensure(
        classes.weighted or np.array_equal(sums, classes.counts), "sample_counts does not add up to counts"
    )
    numbers, codes = np.unique(samples, return_inverse=True)
    table = make_table([numbers, classes.labels, np.arange(3)], [codes, columns, planes], rows, None)
    return classes._replace(by_sample=table), keep_samples


def _cells(by_sample: ContingencyTable, labels: Array) -> list[Array]:
    """For each cell, its sample, its place among the labels, and its row of the counts."""
    numbers, classes, planes = by_sample.labels
    values = numbers, locate(labels, classes), planes
    return [column[codes] for column, codes in zip(values, by_sample.codes, strict=True)]
