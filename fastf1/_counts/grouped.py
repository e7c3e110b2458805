"""GroupedCounts: the counts of many groups in one set of arrays."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._engine.records import ContingencyTable, counts_of_pairs, margins, merge_tables, sum_by
from .._engine.tuples import group_of_tuples
from .._errors import UndefinedMetricWarning, warn
from .._inputs.labels import is_among
from .._metrics.scoring import Average, check_single_label, parse_metric, single_score
from .._types import Array
from .base import check_same_setting
from .counts import Counts
from .fileformat import Fields, ensure, labels_field, numbers_field, value_field
from .resampling import BATCH_VALUES, Bootstrap, Interval, Scores
from .saving import Saveable


class _Layout(NamedTuple):
    labels: Array
    cells: tuple[Array, Array, Array]  # true, predicted and amount
    group: Array  # of each cell
    bounds: Array  # group g owns the cells bounds[g]:bounds[g + 1]


class GroupedCounts(Mapping[Any, Counts], Saveable, saved_as="grouped"):
    """What `count(table, by=...)` returns: a read-only mapping of key to Counts, in the order of the keys.

    A key is a value, or a tuple of them if `by` was a list. Grouped counts add up with `+`.

    >>> table = {"y_true": [1, 0, 1], "y_pred": [1, 0, 0], "site": ["north", "north", "south"]}
    >>> groups = fastf1.count(table, by="site")
    >>> list(groups), groups["north"].f1()
    (['north', 'south'], 1.0)
    """

    def __init__(self) -> None:
        raise TypeError("GroupedCounts come from fastf1.count(table, by=...) and fastf1.load.")

    @classmethod
    def _of(cls, tuples: ContingencyTable, by: str | list[str], ignore: Array | None) -> GroupedCounts:
        groups = cls.__new__(cls)
        groups._set(tuples, by, ignore)
        return groups

    def _set(self, tuples: ContingencyTable, by: str | list[str], ignore: Array | None) -> None:
        self._tuples, self._by, self._ignore = tuples, by, ignore
        labels, (true, pred) = tuples.classes(["y_true", "y_pred"])
        group = group_of_tuples(tuples.codes[:-2])
        bounds = np.append(np.flatnonzero(np.diff(group, prepend=-1)), len(group))
        self._layout = _Layout(labels, (true, pred, tuples.amounts), group, bounds)

    def _key_columns(self) -> dict[str, Array]:
        names, firsts = [self._by] if isinstance(self._by, str) else self._by, self._layout.bounds[:-1]
        columns = zip(names, self._tuples.labels, self._tuples.codes, strict=False)
        return {name: labels[codes[firsts]] for name, labels, codes in columns}

    @cached_property
    def _index(self) -> dict[Any, int]:
        columns = [_plain_values(column) for column in self._key_columns().values()]
        keys = columns[0] if isinstance(self._by, str) else zip(*columns, strict=True)
        return {key: index for index, key in enumerate(keys)}

    def __len__(self) -> int:
        return len(self._layout.bounds) - 1

    def __iter__(self) -> Iterator[Any]:
        return iter(self._index)

    def __contains__(self, key: object) -> bool:
        return key in self._index

    def __getitem__(self, key: Any) -> Counts:
        own = slice(*self._layout.bounds[self._index[key] :][:2])
        true, pred, counts = (array[own] for array in self._layout.cells)
        classes, codes = np.unique(np.concatenate([true, pred]), return_inverse=True)
        n_samples, weighted = int(self._tuples.rows[own].sum()), self._tuples.weights is not None
        return Counts._of(
            counts_of_pairs(
                self._layout.labels[classes],
                codes[: len(true)],
                codes[len(true) :],
                counts,
                n_samples,
                weighted,
            ),
            self._ignore,
        )

    def __add__(self, other: GroupedCounts) -> GroupedCounts:
        if not isinstance(other, GroupedCounts):
            return NotImplemented
        if self._by != other._by:
            raise ValueError(f"Counts by {self._by!r} and counts by {other._by!r} do not belong together.")
        check_same_setting("ignore", self._ignore, other._ignore)
        return self._of(merge_tables([self._tuples, other._tuples]), self._by, self._ignore)

    def __radd__(self, other: int) -> GroupedCounts:
        return self if type(other) is int and other == 0 else NotImplemented  # for sum()

    def __repr__(self) -> str:
        return f"<GroupedCounts of {len(self):,} groups by {self._by!r}>"

    def total(self) -> Counts:
        """The counts of all the groups together.

        >>> fastf1.count({"y_true": [1, 0], "y_pred": [1, 1], "day": [1, 2]}, by="day").total().n_samples
        2
        """
        return Counts._of(self._tuples.class_counts(), self._ignore)

    def scores(
        self, metrics: str | Sequence[str] = ("f1_macro",), *, pos_label: Any = 1, zero_division: Any = "warn"
    ) -> dict[str, Array]:
        """Score every group at once, as a dict of columns that pandas, Polars and Arrow take as a table.

        The columns are the keys, "n_samples", "support" (the same, but weighted) and each metric.
        A group's averages run over the classes that occur in it, as they do in `groups[key]`.

        >>> table = {"y_true": [1, 0, 1], "y_pred": [1, 0, 0], "day": [1, 1, 2]}
        >>> scores = fastf1.count(table, by="day").scores("accuracy")
        >>> scores["day"], scores["support"], scores["accuracy"]
        (array([1, 2]), array([2, 1]), array([1., 0.]))
        """
        names = [metrics] if isinstance(metrics, str) else list(metrics)
        table = self._key_columns()
        for name in table.keys() & {"n_samples", "support", *names}:
            raise ValueError(f"The group column {name!r} is named like a column of scores. Rename it.")
        return table | self._scores(names, pos_label, zero_division)

    def _scores(self, names: Sequence[str], pos_label: Any, zero_division: Any) -> dict[str, Array]:
        labels, cells, group, _ = self._layout
        parsed = [parse_metric(name, pos_label=pos_label, zero_division=zero_division) for name in names]
        table = {
            "n_samples": sum_by(group, self._tuples.rows, len(self)),
            "support": sum_by(group, cells[2], len(self)),
        }
        table |= {name: np.empty(len(self)) for name in names}
        undefined = set()
        for metric in parsed:
            check_single_label(metric)
        bound = [metric.over(labels) for metric in parsed]
        for groups, counts, present in self._batches():
            for metric in bound:
                table[metric.name][groups], is_undefined = metric.evaluate(counts, present)
                if is_undefined and (metric.ratio is None or zero_division == "warn"):
                    undefined.add(metric.name)
        for name in sorted(undefined):
            warn(
                f"{name} is ill-defined in some groups. An undefined class score counts as 0.0 unless "
                "zero_division says otherwise, and any other undefined score is NaN.",
                UndefinedMetricWarning,
            )
        return table

    def _batches(self) -> Iterator[tuple[Array, Array, Array]]:
        """Groups, their counts as (3, groups, classes), and which of those classes each group has.

        Each group's classes are packed to the left, and groups of like size go together, so the work
        follows the occupied cells and not groups times classes. Two classes keep their own columns.
        """
        labels, (true, pred, amounts), group, _ = self._layout
        keys = np.concatenate([group * len(labels) + true, group * len(labels) + pred])
        distinct, codes = np.unique(keys, return_inverse=True)
        counts = margins(codes[: len(true)], codes[len(true) :], amounts, len(distinct))
        owner, classes = np.divmod(distinct, max(len(labels), 1))
        averaged = np.ones(len(labels), bool) if self._ignore is None else ~is_among(labels, self._ignore)
        sizes = np.bincount(owner, minlength=len(self))
        firsts = np.cumsum(sizes) - sizes
        widths = np.full(len(self), len(labels)) if len(labels) <= 2 else 1 << np.frexp(sizes - 1)[1]
        for width in np.unique(widths).tolist():
            alike = np.flatnonzero(widths == width)
            for groups in np.array_split(alike, -(-len(alike) // max(1, BATCH_VALUES // width))):
                row, place = np.nonzero(np.arange(width) < sizes[groups, np.newaxis])
                entries = firsts[groups][row] + place
                column = classes[entries] if len(labels) <= 2 else place
                batch, present = (
                    np.zeros((3, len(groups), width), counts.dtype),
                    np.zeros((len(groups), width), bool),
                )
                batch[:, row, column], present[row, column] = counts[:, entries], averaged[classes[entries]]
                yield groups, batch, present

    def interval(
        self,
        metric: str = "f1_macro",
        confidence: float = 0.95,
        n_resamples: int = 10_000,
        seed: int | None = 0,
        *,
        average: Average = "binary",
        pos_label: Any = 1,
        zero_division: Any = "warn",
    ) -> Interval:
        """A confidence interval for the score of `total()`, from resampling whole groups.

        That is the right interval where rows come in clusters, such as a user's or an image's, and
        where they have weights. The options are those of Counts.interval, but for per-class results.

        >>> import numpy as np
        >>> row = np.arange(1000)
        >>> table = {"y_true": row % 2, "y_pred": (row + (row < 200)) % 2, "user": row // 10}
        >>> interval = fastf1.count(table, by="user").interval("accuracy")
        >>> interval.estimate, round(interval.high - interval.low, 2)
        (0.8, 0.16)
        """
        bootstrap = Bootstrap(confidence, n_resamples, seed)
        labels, cells, group, _ = self._layout
        bound = single_score(parse_metric(metric, average, pos_label, zero_division)).over(
            labels, None, self._ignore
        )
        estimate = self.total().score(
            metric, average=average, pos_label=pos_label, zero_division=zero_division
        )
        bootstrap.check_clusters(len(self))
        bootstrap.check_classes(bound, labels, margins(cells[0], cells[1], self._tuples.rows, len(labels)))
        scores = Scores.of_pairs(bound, len(labels), group, *cells)
        values = bootstrap.resample(np.ones(len(self), np.int64), scores, scores.cost)
        return bootstrap.interval(estimate, values, bound)

    def _fields(self) -> Fields:
        labels, codes, rows, weights = self._tuples
        columns = {f"labels_{i}": array for i, array in enumerate(labels)}
        columns |= {f"codes_{i}": array for i, array in enumerate(codes)}
        return {"by": self._by, "ignore": self._ignore, **columns, "rows": rows, "weights": weights}

    def _restore(self, fields: Fields) -> None:
        by = fields["by"] if type(fields.get("by")) is str else value_field(fields, "by", list)
        names = [by] if isinstance(by, str) else by
        ensure(set(map(type, names)) == {str} and len(set(names)) == len(names), "by is bad")
        rows = numbers_field(fields, "rows", (-1,), whole=True)
        ensure(rows.all() and sum(rows.tolist()) < 2**62, "rows is out of range")
        weights = numbers_field(fields, "weights", rows.shape, whole=False) if "weights" in fields else None
        labels = [
            labels_field(fields, f"labels_{i}", kinds="biumMO" + "f" * (i < len(names)))
            for i in range(len(names) + 2)
        ]
        codes = [
            numbers_field(fields, f"codes_{i}", rows.shape, True, len(own)) for i, own in enumerate(labels)
        ]
        ignore = labels_field(fields, "ignore", ordered=False) if "ignore" in fields else None
        self._set(ContingencyTable(labels, codes, rows, weights).rebuilt(labels, codes), by, ignore)


def _plain_values(column: Array) -> list[Any]:
    """Python values. NumPy would turn nanosecond times into bare integers."""
    if column.dtype.kind in "mM" and np.datetime_data(column.dtype)[0] == "ns":
        coarse = column.astype(f"{column.dtype.kind}8[us]")
        return coarse.tolist() if np.array_equal(coarse, column) else list(column)
    return column.tolist()
