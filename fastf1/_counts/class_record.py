"""What the records with tp, fp and fn by class share."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from .._engine.by_sample import with_samples
from .._engine.records import ClassCounts, ContingencyTable, merge_counts, no_counts
from .._errors import listing
from .._inputs.labels import check_same_kind, unite
from .._metrics.options import check_choice, distinct_labels, find_classes, take_classes
from .._metrics.scoring import Scoring, check_takes_labels
from .._types import Array, Data
from .draws import Statistic, score_planes
from .fileformat import Fields, ensure, labels_field, numbers_field, optional_labels_field, value_field
from .record import Record, check_not_negative
from .resampling import Bootstrap

if TYPE_CHECKING:
    from typing_extensions import Self


@dataclass(frozen=True, eq=False)
class ClassRecord(Record):
    classes: ClassCounts
    chosen: Array | None = None  # the `labels` option
    ignore: Array | None = None  # the classes that no average takes

    @property
    def n_samples(self) -> int:
        return self.classes.n_samples

    @property
    def settings(self) -> Mapping[str, Any]:
        return {"labels": self.chosen, "ignore": self.ignore}

    @property
    def size(self) -> int:
        return self.classes.size

    @property
    def weighted(self) -> bool:
        return self.classes.weighted

    @property
    def labels(self) -> Array:
        return self.classes.labels

    @property
    def listed(self) -> Array:
        """The classes of every per-class result."""
        return self.labels if self.chosen is None else self.chosen

    def counts_of(self, labels: Array | None) -> Array:
        """Rows of tp, fp and fn for those classes, or for all that were seen."""
        columns = None if labels is None else find_classes(self.labels, labels, "labels")
        return take_classes(self.classes.counts, columns)

    def summaries(self, covers_all: bool) -> tuple[str, ...]:
        """The last rows of a report, which has a row for every class or only for some."""
        return "micro", "macro", "weighted"

    def empty(self) -> Self:
        return replace(self, classes=no_counts(3))

    @classmethod
    def sum(cls, records: Sequence[Self]) -> Self:
        return replace(records[0], classes=merge_counts([record.classes for record in records]))

    def aligned(self, held: Sequence[Self]) -> Self:
        if self.chosen is not None:
            check_same_kind(self.chosen, self.labels, ("labels", "the data"))
        for record in held:
            check_same_kind(record.labels, self.labels, ("what is counted", "what is added"))
        return self if self.chosen is held[0].chosen else replace(self, chosen=held[0].chosen)

    def relabel(self, convert: Callable[[Array], Array]) -> Self:
        chosen, ignore = (
            None if option is None else _without_repeats(convert(option))
            for option in (self.chosen, self.ignore)
        )
        classes = self._relabel_classes(convert(self.labels)) if len(self.labels) else self.classes
        return replace(self, classes=classes, chosen=chosen, ignore=ignore)

    def _relabel_classes(self, new: Array) -> ClassCounts:
        """`new` has a label for each class."""
        is_sorted = np.all(new[1:] > new[:-1])
        labels, (places,) = (new, [np.arange(len(new))]) if is_sorted else unite([new])
        if len(labels) < len(new):
            raise ValueError(
                f"The labels {listing(self.labels[np.bincount(places)[places] > 1])} were counted apart, and "
                "these counts cannot join them. Write them alike, and count again."
            )
        classes = self.classes._replace(labels=labels, counts=self.classes.counts[:, np.argsort(places)])
        table, counted = classes.by_sample, self.labels

        def by_sample() -> ContingencyTable:
            assert table
            samples, old, planes = table.labels
            return table.rebuilt([samples, new[find_classes(counted, old, "labels")], planes], table.codes)

        return with_samples(classes, by_sample, table.size) if table else classes

    def check_scorable(self) -> None:
        super().check_scorable()
        if self.weighted:
            check_not_negative(self.classes.counts)

    def choose(self, labels: Data) -> Array | None:
        """The classes that the `labels` option of a scoring method names."""
        if labels is None and len(self.listed) == 0:
            raise ValueError("No sample has any label, so there are no classes to score. Pass `labels=`.")
        if labels is None:
            return self.chosen
        if not isinstance(labels, str):
            return distinct_labels(labels, "labels")
        check_choice("labels", labels, ("true", "predicted"))
        tp, fp, fn = self.counts_of(self.chosen)
        occurs = tp + (fn if labels == "true" else fp) != 0
        if not occurs.any():
            raise ValueError(f"labels={labels!r} leaves no classes to score, as no label is {labels}.")
        return self.listed[occurs]

    def bind(self, scoring: Scoring, labels: Data) -> Scoring:
        check_takes_labels(scoring, labels)
        if scoring.takes_labels:
            return scoring.over(self.labels, self.choose(labels), self.ignore)
        return scoring.over(self.labels)

    def score(self, scoring: Scoring) -> tuple[Any, bool]:
        return scoring.evaluate(self.classes.counts)

    def statistic(self, scoring: Scoring, clusters: Sequence[Self], bootstrap: Bootstrap) -> Statistic:
        columns = np.concatenate(unite([self.labels, *(cluster.labels for cluster in clusters)])[1][1:])
        # The last plane shows that a cluster has the class, even with no weight.
        planes = [np.vstack([cluster.classes.counts, np.ones(len(cluster.labels))]) for cluster in clusters]
        rows = self.classes.counts
        if self.weighted:  # weights do not tell the number of rows, but a cluster with a count has one
            has_rows = np.hstack(planes)[:3] != 0
            rows = np.array([np.bincount(columns, plane, len(self.labels)) for plane in has_rows])
        bootstrap.check_classes(scoring, self.labels, rows)
        return Statistic.of_clusters(partial(score_planes, scoring), planes, columns)

    def fields(self) -> Fields:
        return {
            "n_samples": self.n_samples,
            "weighted": self.weighted,
            "chosen": self.chosen,
            "labels": self.labels,
            "counts": self.classes.counts,
        }


def read_classes(fields: Fields) -> tuple[ClassCounts, Array | None]:
    """The counts, without their tables, and the chosen labels that `ClassRecord.fields` gave."""
    labels, weighted = labels_field(fields, "labels"), value_field(fields, "weighted", bool)
    counts = numbers_field(fields, "counts", (3, len(labels)), integer=False)
    ensure(weighted or counts.min(initial=0) >= 0, "counts is negative")
    classes = ClassCounts(labels, counts, None, value_field(fields, "n_samples", int), weighted)
    return classes, optional_labels_field(fields, "chosen")


def _without_repeats(labels: Array) -> Array:
    return labels[np.sort(np.unique(labels, return_index=True)[1])]
