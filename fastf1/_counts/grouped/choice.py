"""Which classes the averages of each group run over."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..._inputs.labels import check_same_kind, concatenate, is_among
from ..._metrics.options import check_choice, distinct_labels
from ..._types import Array, Data


class ClassChoice(NamedTuple):
    """The classes that a group's averages run over. By default they are those that occur in it."""

    named: Array | None = None  # these, whether they occur or not
    side: str | None = None  # only those that occur as "true", or as "predicted"
    excluded: Array | None = None

    @classmethod
    def checked(cls, labels: Data, exclude_labels: Data) -> ClassChoice:
        excluded = None if exclude_labels is None else distinct_labels(exclude_labels, "exclude_labels")
        if isinstance(labels, str):
            check_choice("labels", labels, ("true", "predicted"))
            return cls(None, labels, excluded)
        return cls(None if labels is None else distinct_labels(labels, "labels"), None, excluded)

    @property
    def is_default(self) -> bool:
        return all(option is None for option in self)

    @property
    def n_fixed(self) -> int | None:
        """The number of classes, if it is the same in every group."""
        return None if self.named is None or self.side else int(self.allows(self.named).sum())

    def without(self, labels: Array | None) -> ClassChoice:
        given = [each for each in (self.excluded, labels) if each is not None]
        return self._replace(excluded=concatenate(given) if given else None)

    def allows(self, labels: Array) -> Array:
        allowed = np.ones(len(labels), bool)
        for name, given, wanted in (("labels", self.named, True), ("exclude_labels", self.excluded, False)):
            if given is not None:
                check_same_kind(given, labels, (name, "the data"))
                allowed &= is_among(labels, given) == wanted
        return allowed

    def occurs(self, counts: Array) -> Any:
        return self.side is None or counts[0] + counts[2 if self.side == "true" else 1] != 0

    def labels_of(self, record: Any) -> Array | None:
        """The `labels` option that makes this choice in one group's ClassRecord."""
        if self.is_default:
            return None
        if self.named is not None:
            return self.named[self.allows(self.named)]
        labels: Array = record.listed
        return labels[self.allows(labels) & self.occurs(record.counts_of(record.chosen))]
