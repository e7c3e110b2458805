"""The record of several labels a sample."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..._engine.by_sample import with_samples
from ..._engine.multilabel import counts_of_columns
from ..._engine.multilabel_batches import MultilabelBatch
from ..._engine.records import ClassCounts, ContingencyTable, merge_counts, no_counts, table_of_numbers
from ..._inputs.alignment import order_of_names
from ..._inputs.labels import locate, objects
from ..._metrics import formulas
from ..._metrics.options import take_classes
from ..._metrics.scoring import Scoring, check_needs
from ..._metrics.table import Needs
from ..._types import Array, Data
from ..class_record import read_classes
from ..draws import Statistic
from ..fileformat import Fields, ensure, labels_field, numbers_field, value_field
from ..record import check_not_negative
from ..resampling import Bootstrap, Interval
from ..samplewise import SampleRecord, read_samples

_SIDES = "what is added", "these counts"


@dataclass(frozen=True, eq=False)
class MultilabelRecord(SampleRecord):
    """The table of its classes holds each (tp, fp, fn) that a sample has, and then its unknown cells."""

    needs = Needs.RATIO, Needs.OUTCOMES

    marker: float | None = None  # of unknown cells
    width: int | None = None  # of the matrices, once one has come or `chosen` gives it
    names: tuple[str, ...] | None = None  # of the columns, once a frame has given them
    unknown: Array | None = None  # the unknown cells of each of `matrix_labels`

    @property
    def settings(self) -> Mapping[str, Any]:
        return {"labels": self.chosen, "ignore": "nan" if self.marker != self.marker else self.marker}

    @property
    def outcomes(self) -> ContingencyTable:
        assert self.classes.table
        return self.classes.table

    @cached_property
    def weight(self) -> Any:
        return self.outcomes.counts.sum()

    @cached_property
    def _sorted_chosen(self) -> tuple[Array, Array]:
        """The chosen labels in order, and the column of each."""
        assert self.chosen is not None
        order = np.argsort(self.chosen)
        return self.chosen[order], order

    def matrix_labels(self, width: int) -> Array:
        """The labels that columns stand for, sorted."""
        return np.arange(width) if self.chosen is None else self._sorted_chosen[0]

    def _sorted_names(self) -> tuple[str, ...] | None:
        """The column's name for each of `matrix_labels`."""
        if self.names is None or self.chosen is None:
            return self.names
        return tuple(objects(self.names)[self._sorted_chosen[1]])

    def known(self) -> Any:
        """For each listed class, the samples, or their weight, whose cell is known."""
        if self.unknown is None:
            return self.weight
        columns = locate(self.matrix_labels(len(self.unknown)), self.listed)
        return self.weight - take_classes(self.unknown, columns)

    def summaries(self, covers_all: bool) -> tuple[str, ...]:
        # The outcomes hold every label, so they cannot give a samples average of only some.
        return ("micro", "macro", "weighted", "samples")[: 4 if covers_all else 3]

    def check_width(self, width: int | None) -> None:
        if width is not None and self.width not in (None, width):
            raise ValueError(f"These counts are of {self.width:,} label columns, and cannot take {width:,}.")

    def count(self, batch: MultilabelBatch, wants_samples: Callable[[int], bool]) -> MultilabelRecord:
        """The record of a batch, under the settings of this empty one."""
        classes = batch.counted(None if self.chosen is None else self._sorted_chosen[0], wants_samples)
        if self.marker is not None and (table := classes.table) and len(table.codes) == 3:
            keys, codes = [*table.labels, np.zeros(1, np.int64)], [*table.codes, 0 * table.codes[0]]
            classes = classes._replace(table=table._replace(labels=keys, codes=codes))
        if (width := batch.width) is None:
            return replace(self, classes=classes)
        classes = classes._replace(labels=np.arange(width), counts=counts_of_columns(classes, width))
        names = batch.names
        if self.chosen is not None:
            labels, order = self._sorted_chosen
            if names and not set(chosen_names := tuple(map(str, self.chosen.tolist()))).isdisjoint(names):
                by_name, names = order_of_names(names, chosen_names, _SIDES), chosen_names
                order = order if by_name is None else by_name[order]
            classes = _reordered(classes, labels, order)
        unknown = classes.counts[3] if len(classes.counts) == 4 else None
        classes = classes._replace(counts=classes.counts[:3])
        return replace(self, classes=classes, width=width, names=names, unknown=unknown)

    def empty(self) -> MultilabelRecord:
        return no_label_sets(self.chosen, self.marker, self.keep_samples)

    @classmethod
    def sum(cls, records: Sequence[MultilabelRecord]) -> MultilabelRecord:
        unknown = [record.unknown for record in records if record.unknown is not None]
        return replace(
            records[0],
            classes=merge_counts([record.classes for record in records]),
            width=next((record.width for record in records if record.width), None),
            names=next((record.names for record in records if record.names), None),
            unknown=sum(unknown[1:], unknown[0]) if unknown else None,
        )

    def aligned(self, held: Sequence[MultilabelRecord]) -> MultilabelRecord:
        """Columns that have names are matched by them."""
        for other in held:
            other.check_width(self.width)
        record, named = super().aligned(held), next((other for other in held if other.names), None)
        is_same_order = self.chosen is record.chosen or np.array_equal(self.chosen, record.chosen)  # type: ignore[arg-type]
        if self.names is None or (is_same_order and (named is None or named.names == self.names)):
            return record
        if named is None:
            return replace(record, names=None)
        if (order := order_of_names(self._sorted_names(), named._sorted_names(), _SIDES)) is None:
            return replace(record, names=named.names)
        if len(self.labels) != len(order):
            raise ValueError("These counts mix lists of labels with frames whose columns differ in order.")
        classes, unknown = _reordered(record.classes, self.labels, order), self.unknown
        return replace(
            record, classes=classes, names=named.names, unknown=unknown if unknown is None else unknown[order]
        )

    def relabel(self, convert: Callable[[Array], Array]) -> MultilabelRecord:
        record = super().relabel(convert)
        if self.unknown is None:
            return record
        return replace(
            record, unknown=self.unknown[np.argsort(convert(self.matrix_labels(len(self.unknown))))]
        )

    def check_scorable(self) -> None:
        super().check_scorable()
        check_not_negative(self.outcomes.counts)

    def bind(self, scoring: Scoring, labels: Data) -> Scoring:
        if scoring.average == "binary" or scoring.metric.needs in (Needs.CLASSES, Needs.TWO_CLASSES):
            raise ValueError(
                f"{scoring.name} is for one label a sample. With several, use accuracy, hamming_loss, or a "
                "micro, macro, weighted or samples average such as f1_samples."
            )
        check_needs(scoring, *self.needs)
        bound = super().bind(scoring, labels)
        # Labels outside the chosen ones were never counted, so pooling needs no selection.
        return scoring if labels is None and scoring.average in ("micro", "samples") else bound

    def score(self, scoring: Scoring) -> tuple[Any, bool]:
        if is_by_sample(scoring):
            return self._score_outcomes(scoring, self.outcomes.counts, self.outcomes.rows)
        return super().score(scoring)

    def _score_outcomes(self, scoring: Scoring, weights: Array, rows: Array) -> tuple[Any, bool]:
        outcomes, n_labels = self.outcomes.values(), len(self.listed)
        if scoring.ratio is None and len(outcomes) == 4 and n_labels:
            known = n_labels - (weights * outcomes[3]).sum(axis=-1) / weights.sum(axis=-1)
            return scoring.apply(outcomes[:3], weights, known)
        return scoring.evaluate_samples(outcomes[:3], weights, rows, n_labels)

    def statistic(
        self, scoring: Scoring, clusters: Sequence[MultilabelRecord], bootstrap: Bootstrap
    ) -> Statistic:
        if not is_by_sample(scoring):
            return super().statistic(scoring, clusters, bootstrap)
        tables = [cluster.outcomes for cluster in clusters]
        outcomes = np.concatenate([table.values() for table in tables], axis=1)
        return Statistic.of_clusters(
            lambda sums: self._score_outcomes(scoring, sums[:, 0], sums[:, 1])[0],
            [np.stack([table.counts, table.rows]) for table in tables],
            np.unique(outcomes, axis=1, return_inverse=True)[1].ravel(),
        )

    def interval(self, scoring: Scoring, estimate: float, bootstrap: Bootstrap) -> Interval:
        if scoring.is_per_class:
            bootstrap.check_classes(scoring, self.labels, self.classes.counts)
            return bootstrap.interval_by_class(scoring, self.classes.counts, self.n_samples)
        if not scoring.is_pooled and scoring.average != "samples":
            return super().interval(scoring, estimate, bootstrap)
        outcomes, rows = self.outcomes.values(), self.outcomes.rows
        right = formulas.is_exact(outcomes)
        bootstrap.check_outcomes(
            int(rows[right if scoring.ratio is None else outcomes[0] > 0].sum()), int(rows[~right].sum())
        )
        values = bootstrap.resample(rows, lambda drawn: self._score_outcomes(scoring, drawn, drawn)[0])
        return bootstrap.interval(estimate, values, scoring)

    def fields(self) -> Fields:
        return {
            **super().fields(),
            "width": self.width,
            "kind_counts": self.outcomes.values(),
            "kind_rows": self.outcomes.rows,
            "kind_weights": self.outcomes.counts,
            "columns": None if self.names is None else objects(self.names),
            "unknown_value": None if self.marker is None else np.array([self.marker]),
            "unknown": self.unknown,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> MultilabelRecord:
        classes, chosen = read_classes(fields)
        marker, weighted, names, unknown = fields.get("unknown_value"), classes.weighted, None, None
        is_number = isinstance(marker, np.ndarray) and marker.shape == (1,) and marker.dtype.kind in "iuf"
        ensure(marker is None or (is_number and marker not in (0, 1)), "unknown_value is bad")
        width = value_field(fields, "width", int) if "width" in fields else None
        ensure(chosen is None or width == len(chosen), "width is not the number of chosen labels")
        if "columns" in fields:
            names = tuple(map(str, labels_field(fields, "columns", ordered=False)))
            ensure(len(names) == width, "width is not the number of columns")
        if "unknown" in fields:
            unknown = numbers_field(fields, "unknown", (width or 0,), integer=not weighted)
        rows = numbers_field(fields, "kind_rows", (-1,), integer=True)
        shape = 3 if marker is None else 4, len(rows)
        outcomes = numbers_field(fields, "kind_counts", shape, integer=True, below=len(classes.labels) + 1)
        weights = numbers_field(fields, "kind_weights", rows.shape, integer=not weighted)
        ensure(
            sum(rows.tolist()) == classes.n_samples and (weighted or np.array_equal(rows, weights)),
            "kind_rows does not add up to n_samples",
        )
        table = table_of_numbers(list(outcomes), rows, weights if weighted else None)
        classes, keep_samples = read_samples(fields, classes._replace(table=table))
        return cls(
            classes,
            chosen,
            None,
            keep_samples,
            None if marker is None else marker.item(),
            width,
            names,
            unknown,
        )


def no_label_sets(labels: Array | None, marker: float | None, keep_samples: bool | None) -> MultilabelRecord:
    """The empty record with these settings."""
    classes, width = no_counts(3 if marker is None else 4), None if labels is None else len(labels)
    return MultilabelRecord(classes, labels, keep_samples=keep_samples, marker=marker, width=width)


def is_by_sample(scoring: Scoring) -> bool:
    return scoring.ratio is None or scoring.average == "samples"


def _reordered(classes: ClassCounts, labels: Array, order: Array) -> ClassCounts:
    """Gives labels[i] the counts of column order[i]."""
    old, table = classes.labels, classes.by_sample

    def by_sample() -> ContingencyTable:
        assert table
        samples, columns, planes = table.labels
        return table.rebuilt([samples, labels[np.argsort(order)[locate(old, columns)]], planes], table.codes)

    classes = classes._replace(labels=labels, counts=classes.counts[:, order])
    return with_samples(classes, by_sample, table.size) if table else classes
