"""GroupedCounts: counts for each value of some key columns."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar, overload

import numpy as np

from ..._engine.threads import in_threads
from ..._errors import UndefinedMetricWarning, invalid_parameter, listing, warn
from ..._inputs.labels import around_missing, kind_of, objects
from ..._metrics.scoring import DEFAULT_POS_LABEL, OneAverage, Scoring, check_one_number, parse_metric
from ..._progress import progress
from ..._types import Array, Data, Label, ZeroDivision
from ..base import AbstractCounts, class_of, counts_of
from ..fileformat import Fields, ensure, value_field
from ..record import Record
from ..resampling import MIN_CLASS_ROWS, Bootstrap, Interval
from ..saving import Saveable, saved_type
from .choice import ClassChoice
from .keys import runs_of_keys
from .store import GroupList, GroupStore

if TYPE_CHECKING:
    import typing_extensions

    from ..single_label.counts import Counts

    _Counts = typing_extensions.TypeVar("_Counts", bound=AbstractCounts[Any], default=Counts)
else:
    _Counts = TypeVar("_Counts")

# In cells: what any merge costs, and what may stay unmerged however little is held.
MIN_SIZE, MAX_UNMERGED = 1 << 10, 1 << 20


class GroupedCounts(Mapping[Any, _Counts], Saveable, Generic[_Counts], saved_as="grouped"):
    """What `count(table, by=...)` returns: a read-only mapping of key to counts, in the order of the keys.

    A key is a value, or a tuple of them if `by` was a list. The counts are of the type that `count` gives
    without `by`. Grouped counts add up with `+`, and save and pickle as other counts do.

    Examples
    --------
    >>> table = {"y_true": [1, 0, 1], "y_pred": [1, 0, 0], "site": ["north", "north", "south"]}
    >>> groups = fastf1.count(table, by="site")
    >>> list(groups), groups["north"].f1()
    (['north', 'south'], 1.0)
    """

    _by: str | list[str]
    _stores: list[Any]  # of one class, and merged when an answer is asked for
    _unmerged = 0  # the size of all but the first

    def __init__(self) -> None:
        raise TypeError("GroupedCounts come from fastf1.count(table, by=...) and fastf1.load.")

    @staticmethod
    def _of(by: str | list[str], *stores: GroupStore) -> GroupedCounts[Any]:
        groups: GroupedCounts[Any] = GroupedCounts.__new__(GroupedCounts)
        groups._by, groups._stores = by, list(stores)
        return groups

    def _holding(self, by: str | list[str], *stores: GroupStore) -> GroupedCounts[Any]:
        """Other groups in the same context."""
        groups = self._of(by, *stores)
        groups._context = self._context
        return groups

    def __copy__(self) -> GroupedCounts[_Counts]:
        return self._holding(self._by, self._store)

    def _mapped(self, change: Callable[[Any], Record]) -> GroupedCounts[Any]:
        return self._holding(self._by, self._store.mapped(change))

    @property
    def _store(self) -> GroupStore:
        stores = self._stores
        if len(stores) > 1:
            self._stores = stores = [stores[0].sum(stores)]
        store: GroupStore = stores[0]
        return store

    @property
    def _empty(self) -> Record:
        empty: Record = self._stores[0].empty
        return empty

    @property
    def _settings(self) -> Mapping[str, Any]:
        return self._empty.settings

    def _counts_of(self, record: Record) -> Any:
        return counts_of(record, self._context)

    @property
    def _names(self) -> list[str]:
        return [self._by] if isinstance(self._by, str) else self._by

    def _renamed(self, by: list[str]) -> GroupedCounts[_Counts]:
        return self._holding(by, self._store)

    def _key_columns(self) -> dict[str, Array]:
        return dict(zip(self._names, self._store.keys, strict=True))

    @cached_property
    def _index(self) -> dict[Any, int]:
        columns = [_plain_values(column) for column in self._store.keys]
        keys = columns[0] if isinstance(self._by, str) else zip(*columns, strict=True)
        return {key: index for index, key in enumerate(keys)}

    def __len__(self) -> int:
        return len(self._store)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._index)

    def __contains__(self, key: object) -> bool:
        return key in self._index

    def __getitem__(self, key: Any) -> _Counts:
        return self._counts_of(self._store[self._index[key]])

    def __add__(self, other: GroupedCounts[_Counts]) -> GroupedCounts[_Counts]:
        if not isinstance(other, GroupedCounts):
            return NotImplemented
        if self._by != other._by:
            raise ValueError(f"Counts by {self._by!r} and counts by {other._by!r} do not belong together.")
        if type(self._empty) is not type(other._empty):
            kinds = " and groups of ".join(class_of(side._empty).__name__ for side in (self, other))
            raise ValueError(f"Groups of {kinds} do not belong together.")
        self._check_alike(other)
        stores, added = self._stores, other._store
        if not (added.size and stores[0].size):
            return other if added.size else self
        if type(stores[0]) is not type(added):
            stores, added = [self._store.as_list()], added.as_list()
        # A merge costs as much as all that it takes, so it waits until as much again has come.
        stores, unmerged = [*stores, added.aligned(stores[0])], self._unmerged + max(added.size, MIN_SIZE)
        if unmerged > max(stores[0].size, MAX_UNMERGED):
            stores, unmerged = [added.sum(stores)], 0
        groups = self._of(self._by, *stores)
        groups._unmerged, groups._context = unmerged, {**self._context, **other._context}
        return groups

    def __radd__(self, other: int) -> GroupedCounts[_Counts]:
        return self if type(other) is int and other == 0 else NotImplemented  # for sum()

    def __repr__(self) -> str:
        return f"<GroupedCounts of {len(self):,} groups by {self._by!r}>"

    def _columns_of(self, name: str, given: Any) -> list[int]:
        names = list(given) if isinstance(given, list | tuple) else [given]
        if not (names and all(key in self._names for key in names) and len(set(names)) == len(names)):
            raise invalid_parameter(name, given, f"different ones of the key columns {listing(self._names)}")
        return [*map(self._names.index, names)]

    @overload
    def total(self, by: None = None) -> _Counts: ...
    @overload
    def total(self, by: str | Sequence[str]) -> GroupedCounts[_Counts]: ...
    def total(self, by: str | Sequence[str] | None = None) -> AbstractCounts[Any] | GroupedCounts[_Counts]:
        """The counts of all the groups together, or of coarser groups.

        Parameters
        ----------
        by : str or list of str, optional
            The key columns to keep.

        Returns
        -------
        counts, or GroupedCounts with `by`

        Examples
        --------
        >>> table = {"y_true": [1, 0], "y_pred": [1, 1], "site": ["north", "north"], "day": [1, 2]}
        >>> groups = fastf1.count(table, by=["site", "day"])
        >>> groups.total().n_samples, list(groups.total(by="site"))
        (2, ['north'])
        """
        if by is None:
            return self._counts_of(self._store.total())
        store = self._store.regrouped(self._columns_of("by", by))
        return self._holding(by if isinstance(by, str) else list(by), store)

    def at(self, threshold: float) -> GroupedCounts[Counts]:
        """For groups of scores, the counts of labels that one threshold gives in each.

        Parameters
        ----------
        threshold : float
            A score from this one up is positive.

        Returns
        -------
        GroupedCounts

        Examples
        --------
        >>> table = {"y_true": [1, 0, 1], "y_pred": [0.9, 0.2, 0.4], "day": [1, 1, 2]}
        >>> fastf1.count(table, by="day", scores=True).at(0.5).scores("accuracy")["accuracy"]
        array([1., 0.])
        """
        return self._holding(self._by, self._store.at(threshold))

    def scores(
        self,
        metrics: str | Sequence[str] | None = None,
        *,
        pos_label: Label = DEFAULT_POS_LABEL,
        zero_division: ZeroDivision = "warn",
        labels: Data = None,
        exclude_labels: Data = None,
        confidence: float | None = None,
        n_resamples: int = 10_000,
        seed: int | None = 0,
        clusters: str | None = None,
    ) -> dict[str, Array]:
        """Score every group at once.

        A group's averages run over the classes that occur in it, as they do in `groups[key]`.

        Parameters
        ----------
        metrics : str or list of str, default "f1_macro", or "f1_micro" for entities
        pos_label, zero_division
            As for `Counts.score`.
        labels : array-like, "true" or "predicted", optional
            The classes that averages run over. One that is named and that a group lacks scores
            `zero_division` there.
        exclude_labels : array-like, optional
            Classes to leave out of averages. A group with no other class scores NaN.
        confidence : float, optional
            Such as 0.95, for a bootstrap interval in each group of 20 samples or more.
        n_resamples, seed
            As for `Counts.interval`.
        clusters : str, optional
            A key column, such as the user. It then makes no groups: each group's interval resamples
            its whole clusters. Weighted rows need it.

        Returns
        -------
        dict of arrays
            A table that pandas, Polars and Arrow take. The columns are the keys, "n_samples", "support"
            (the same, but weighted; for weighted spans, the weight of tp, fp and fn) and each metric.
            `confidence` adds columns such as "f1_macro_low", "f1_macro_high" and "f1_macro_trusted".

        Examples
        --------
        >>> table = {"y_true": [1, 0, 1], "y_pred": [1, 0, 0], "day": [1, 1, 2]}
        >>> scores = fastf1.count(table, by="day").scores("accuracy")
        >>> scores["day"], scores["support"], scores["accuracy"]
        (array([1, 2]), array([2, 1]), array([1., 0.]))
        """
        metrics = self._empty.default_metric if metrics is None else metrics
        names = list(dict.fromkeys([metrics] if isinstance(metrics, str) else metrics))
        scorings = [parse_metric(name, pos_label=pos_label, zero_division=zero_division) for name in names]
        choice = ClassChoice.checked(labels, exclude_labels)
        for scoring in scorings:
            if not (choice.is_default or scoring.takes_labels):
                raise ValueError(f"labels and exclude_labels have no meaning for {scoring.name}.")
        groups, units = self, None
        if clusters is not None:
            (cluster,) = self._columns_of("clusters", [clusters])
            others = [column for column in range(len(self._names)) if column != cluster]
            if not others:
                raise ValueError(
                    f"{clusters!r} is the only key column. For the total's interval, use interval."
                )
            groups = self.total([self._names[column] for column in others])
            units = self._store.regrouped([*others, cluster])

        store, keys = groups._store, groups._key_columns()
        table = dict(zip(("n_samples", "support"), store.sizes(), strict=True))
        for scoring, (column, undefined) in zip(scorings, store.scores(scorings, choice), strict=True):
            table[scoring.name] = column
            if undefined and (zero_division == "warn" or not scoring.takes_fill):
                warn(
                    f"{scoring.name} is ill-defined in some groups. Unless zero_division says otherwise, a "
                    "class's undefined F-score, precision or recall is 0.0. Any other such score is NaN.",
                    UndefinedMetricWarning,
                )
        if confidence is not None:
            table |= _intervals(store, units, scorings, choice, table, (confidence, n_resamples, seed))
        for name in keys.keys() & table.keys():
            raise ValueError(f"The group column {name!r} is named like a column of scores. Rename it.")
        return {name: column.copy() for name, column in keys.items()} | table

    def interval(
        self,
        metric: str | None = None,
        confidence: float = 0.95,
        n_resamples: int = 10_000,
        seed: int | None = 0,
        *,
        average: OneAverage = "binary",
        pos_label: Label = DEFAULT_POS_LABEL,
        zero_division: ZeroDivision = "warn",
        labels: Data = None,
    ) -> Interval:
        """A confidence interval for the score of `total()`, from resampling whole groups.

        That is the right interval where rows come in clusters, such as a user's or an image's, and where
        they have weights. For an interval in each group, see `scores`.

        Parameters
        ----------
        metric, confidence, n_resamples, seed, average, pos_label, zero_division, labels
            As for `Counts.interval`, but for one score, not one a class.

        Returns
        -------
        Interval

        Examples
        --------
        >>> import numpy as np
        >>> row = np.arange(1000)
        >>> table = {"y_true": row % 2, "y_pred": (row + (row < 200)) % 2, "user": row // 10}
        >>> interval = fastf1.count(table, by="user").interval("accuracy")
        >>> interval.estimate, round(interval.high - interval.low, 2)
        (0.8, 0.16)
        """
        bootstrap = Bootstrap(confidence, n_resamples, seed)
        metric = self._empty.default_metric if metric is None else metric
        scoring = parse_metric(metric, average, pos_label, zero_division)
        check_one_number(scoring)
        options = {"labels": labels, "pos_label": pos_label, "zero_division": zero_division}
        self.total().score(metric, average=average, **options)  # which warns if the estimate is undefined
        return self._store.interval(scoring, labels, bootstrap)

    def _fields(self, with_samples: bool = True) -> Fields:
        store = self._store if with_samples else self._store.without_samples()
        return {"by": self._by, "of": class_of(store.empty)._saved_as, **store.fields()}

    def _restore(self, fields: Fields) -> None:
        self._by = fields["by"] if type(fields.get("by")) is str else value_field(fields, "by", list)
        names = self._names
        ensure(set(map(type, names)) == {str} and len(set(names)) == len(names), "by is bad")
        kind: Any = saved_type(value_field({"of": "single-label", **fields}, "of", str))
        ensure(issubclass(kind, AbstractCounts), "its groups hold an unknown type of counts")
        store = GroupList if "groups" in fields else kind._group_store
        self._stores = [store.from_fields(fields, len(names), kind._record_type)]


def _intervals(
    groups: GroupStore,
    clusters: GroupStore | None,
    scorings: Sequence[Scoring],
    choice: ClassChoice,
    table: Mapping[str, Array],
    options: tuple[float, int, int | None],
) -> dict[str, Array]:
    """The columns of limits for a table of scores. `clusters` has the groups' keys and then one more."""
    Bootstrap(*options)
    bounds = None if clusters is None else runs_of_keys(clusters.keys[:-1])[2]
    if bounds is None and groups.total().weighted:
        raise ValueError(
            "An interval of weighted rows needs clusters: a further key column, such as the user or a row id."
        )
    is_large = table["n_samples"] >= MIN_CLASS_ROWS
    if bounds is not None:
        is_large &= (np.diff(bounds) > 1) & (table["support"] != 0)
    limits = np.full((len(scorings), 2, len(groups)), np.nan)
    trusted = np.zeros((len(scorings), len(groups)), bool)

    def resample(group: int) -> None:
        record = groups[group]
        labels = choice.labels_of(record)
        for row, scoring in enumerate(scorings):
            if np.isnan(estimate := table[scoring.name][group]):
                continue
            bootstrap = Bootstrap(*options, warns=False)
            if clusters is None or bounds is None:
                found = record.interval(record.bind(scoring, labels), estimate, bootstrap)
            else:
                found = clusters.between(*bounds[group : group + 2]).interval(scoring, labels, bootstrap)
            limits[row, :, group], trusted[row, group] = (found.low, found.high), found.trusted

    with progress("Resampling groups", int(is_large.sum())) as work:
        for _ in in_threads(resample, np.flatnonzero(is_large).tolist(), ahead=4):
            work.advance()
    if doubtful := np.count_nonzero(~trusted.all(axis=0)):
        warn(
            f"In {doubtful:,} of {len(groups):,} groups, an interval cannot be trusted, for too few samples, "
            "clusters, mistakes or samples of some class. It is marked so, or missing in the smallest groups."
        )
    columns: dict[str, Array] = {}
    for scoring, (low, high), is_trusted in zip(scorings, limits, trusted, strict=True):
        columns |= {f"{scoring.name}_low": low, f"{scoring.name}_high": high}
        columns[f"{scoring.name}_trusted"] = is_trusted
    return columns


def _plain_values(column: Array) -> list[Any]:
    """Python values. NumPy would turn nanosecond times into bare integers."""
    if column.dtype.kind == "O" and len(column) and kind_of(column) in ("dates", "durations"):
        return around_missing(lambda times: objects(_plain_values(times)), column).tolist()
    if column.dtype.kind in "mM" and np.datetime_data(column.dtype)[0] == "ns":
        coarse = column.astype(f"{column.dtype.kind}8[us]")
        return coarse.tolist() if np.array_equal(coarse, column) else list(column)
    return column.tolist()
