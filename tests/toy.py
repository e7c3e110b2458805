"""A count type that the package knows nothing of: how far predicted numbers lie from the true ones."""

import math
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum

import numpy as np

from fastf1._counts.base import AbstractCounts
from fastf1._counts.draws import Statistic
from fastf1._counts.fileformat import numbers_field
from fastf1._counts.record import Record
from fastf1._counts.tasks.base import Field, Task
from fastf1._counts.tasks.registry import COUNT_TYPES
from fastf1._metrics.table import METRICS, Metric
from fastf1._tables.options import Option
from fastf1._tables.request import CountType


class Needs(Enum):
    DISTANCES = "distances: use DistanceCounts"


@dataclass(frozen=True)
class DistanceRecord(Record):
    needs = (Needs.DISTANCES,)

    sums: np.ndarray  # of the distances, and of 1

    @property
    def n_samples(self):
        return int(self.sums[1])

    def empty(self):
        return DistanceRecord(np.zeros(2))

    @classmethod
    def sum(cls, records):
        return cls(sum(record.sums for record in records))

    def score(self, scoring):
        return scoring.apply(*self.sums)

    def statistic(self, scoring, clusters, bootstrap):
        sums = [cluster.sums[:, np.newaxis] for cluster in clusters]
        return Statistic.of_clusters(lambda drawn: scoring.apply(*drawn[..., 0].T)[0], sums)

    def fields(self):
        return {"sums": self.sums}

    @classmethod
    def from_fields(cls, fields):
        return cls(numbers_field(fields, "sums", (2,), integer=False))


class DistanceCounts(AbstractCounts, record=DistanceRecord, saved_as="distances"):
    def __init__(self):
        super().__init__(DistanceRecord(np.zeros(2)))

    def update(self, y_true, y_pred, sample_weight=None):
        distances = np.abs(np.subtract(y_true, y_pred))
        self._add(DistanceRecord(np.array([distances.sum(), len(distances)], float)))
        return self


class DistanceTask(Task):
    def empty(self):
        return DistanceCounts()

    def field(self, column, side):
        return Field([column], is_number=True)


@contextmanager
def registered():
    metric = Metric("mean_distance", np.divide, Needs.DISTANCES, (0.0, math.inf), greater_is_better=False)
    count_type = CountType(Option("distances", "Measure distances.", False), [], lambda: DistanceTask)
    METRICS[metric.name] = metric
    COUNT_TYPES.append(count_type)
    try:
        yield
    finally:
        COUNT_TYPES.remove(count_type)
        del METRICS[metric.name]
