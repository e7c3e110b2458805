"""The tasks whose batches go to the `update` of a count type, a group at a time."""

from abc import abstractmethod
from collections.abc import Callable
from copy import copy
from typing import Any

import numpy as np

from ..._inputs.labels import NO_LABELS
from ..._tables.arrow import from_numpy
from ..._types import Array, Data
from ..grouped.counts import GroupedCounts
from ..grouped.store import split_rows
from .base import Batch, Task, Total


class UpdateTask(Task):
    @abstractmethod
    def empty(self) -> Any:
        """The counts of no rows."""

    @abstractmethod
    def count_model(self, batch: Batch, role: str, place: str) -> Total:
        """The counts of the predictions that have that role."""

    def count(self, batch: Batch, place: str = "") -> Total:
        return self.count_model(batch, self.preds[0], place)

    def without_keys_and_weights(self) -> "UpdateTask":
        plain = copy(self)
        plain.keys, plain.request = [], self.request.replace(by=None, weight=None)
        return plain

    def update(
        self, count: Callable[..., Any], columns: list[Data], batch: Batch, place: str, *forms: str
    ) -> Total:
        """`count` gives new counts of the `columns` and the weights."""
        columns = [*columns, self.weights(batch, place)]
        if not self.keys:
            return Total(counts=count(*columns), forms=frozenset(forms))
        keys, order, bounds = split_rows(self.key_columns(batch, place))
        columns = [_take(column, order) for column in columns]
        parts = [
            count(*(None if column is None else column[start:stop] for column in columns))
            for start, stop in zip(bounds[:-1].tolist(), bounds[1:].tolist(), strict=True)
        ]
        groups = GroupedCounts._of_parts(self.by, keys, parts, parts[0].__copy__().reset())
        return Total(counts=groups, forms=frozenset(forms))

    def finish(self, total: Total) -> Any:
        if not self.keys:
            return self.typed([self.empty() if total.counts is None else total.counts], total)[0]
        if total.counts is None:
            return GroupedCounts._of_parts(self.by, [NO_LABELS] * len(self.keys), [], self.empty())
        keys, parts, empty = total.counts._parts()
        *parts, empty = self.typed([*parts, empty], total)
        return GroupedCounts._of_parts(self.by, self.typed_keys(keys), parts, empty)

    def typed(self, parts: list[Any], total: Total) -> list[Any]:
        """The counts of each group in their last form."""
        return parts


def _take(column: Data, rows: Array) -> Data:
    if column is None:
        return None
    return column[rows] if isinstance(column, np.ndarray) else column.take(from_numpy(rows))
