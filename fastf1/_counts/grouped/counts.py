"""GroupedCounts: counts for each value of some key columns."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar, overload

import numpy as np

from ..._engine.records import ContingencyTable
from ..._engine.threads import in_threads
from ..._errors import UndefinedMetricWarning, invalid_parameter, listing, warn
from ..._metrics.scoring import DEFAULT_POS_LABEL, OneAverage, Scoring, check_one_number, parse_metric
from ..._progress import progress
from ..._types import Array, Data, Label, ZeroDivision
from ..base import AbstractCounts
from ..fileformat import Fields, ensure, value_field
from ..resampling import LEAST_CLASS_ROWS, Bootstrap, Interval
from ..saving import Saveable
from ..single_label.counts import Counts
from ..single_label.groups import GroupTable
from .store import ClassChoice, GroupList, runs_of_keys

if TYPE_CHECKING:
    import typing_extensions

    from ..thresholds.counts import ThresholdCounts

    _Counts = typing_extensions.TypeVar("_Counts", bound=AbstractCounts[Any], default=Counts)
else:
    _Counts = TypeVar("_Counts")

_Store: TypeAlias = GroupTable | GroupList

# In cells: what any merge costs, and what may wait to be merged however little is held.
LEAST_SIZE, MOST_WAITING = 1 << 10, 1 << 20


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
    _waiting = 0  # the size of all but the first

    def __init__(self) -> None:
        raise TypeError("GroupedCounts come from fastf1.count(table, by=...) and fastf1.load.")

    @staticmethod
    def _holding(by: str | list[str], *stores: _Store) -> GroupedCounts[Any]:
        groups: GroupedCounts[Any] = GroupedCounts.__new__(GroupedCounts)
        groups._by, groups._stores = by, list(stores)
        return groups

    @staticmethod
    def _of(
        table: ContingencyTable, by: str | list[str], ignore: Array | None, labels: Data = None
    ) -> GroupedCounts[Counts]:
        """From a table of the keys, the true label and the predicted one."""
        return GroupedCounts._holding(by, GroupTable(table, Counts(labels, ignore)))

    @staticmethod
    def _of_parts(
        by: str | list[str], keys: Sequence[Array], parts: Sequence[Any], empty: Any
    ) -> GroupedCounts[Any]:
        """From counts of any one type, and their keys by column. Parts with the same key are added up."""
        return GroupedCounts._holding(by, GroupList.of(keys, parts, empty))

    @property
    def _store(self) -> _Store:
        stores = self._stores
        if len(stores) > 1:
            self._stores = stores = [stores[0].merge(stores)]
        store: _Store = stores[0]
        return store

    @property
    def _table(self) -> ContingencyTable | None:
        """What `_of` took, or None for groups that `_parts` describes."""
        return self._store.table if isinstance(self._store, GroupTable) else None

    def _parts(self) -> tuple[list[Array], Sequence[Any], Any]:
        """What `_of_parts` takes."""
        store = self._store.as_list()
        return store.keys, store.parts, store.empty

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
        return self._store[self._index[key]]  # type: ignore[return-value]

    def __add__(self, other: GroupedCounts[_Counts]) -> GroupedCounts[_Counts]:
        if not isinstance(other, GroupedCounts):
            return NotImplemented
        if self._by != other._by:
            raise ValueError(f"Counts by {self._by!r} and counts by {other._by!r} do not belong together.")
        stores = self._stores
        added: Any = other._store
        first, second = stores[0].empty, added.empty
        if first._saved_as != second._saved_as:
            kinds = " and groups of ".join(type(empty).__name__ for empty in (first, second))
            raise ValueError(f"Groups of {kinds} do not belong together.")
        sum([second], first)  # which compares their settings
        if not (added.size and stores[0].size):
            return other if added.size else self
        if type(stores[0]) is not type(added):
            stores, added = [self._store.as_list()], added.as_list()
        stores[0].check_addable(added)
        # A merge costs as much as all that it takes, so it waits until as much again has come.
        waiting = self._waiting + max(added.size, LEAST_SIZE)
        if waiting > max(stores[0].size, MOST_WAITING):
            return self._holding(self._by, added.merge([*stores, added]))
        groups = self._holding(self._by, *stores, added)
        groups._waiting = waiting
        return groups

    def __radd__(self, other: int) -> GroupedCounts[_Counts]:
        return self if type(other) is int and other == 0 else NotImplemented  # for sum()

    def __repr__(self) -> str:
        return f"<GroupedCounts of {len(self):,} groups by {self._by!r}>"

    def _columns_of(self, name: str, given: Any) -> list[int]:
        names = list(given) if isinstance(given, list | tuple) else [given]
        if not (names and all(own in self._names for own in names) and len(set(names)) == len(names)):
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
            return self._store.total()
        store = self._store.regrouped(self._columns_of("by", by))
        return self._holding(by if isinstance(by, str) else list(by), store)

    def at(self: GroupedCounts[ThresholdCounts], threshold: float) -> GroupedCounts[Counts]:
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
        total = self.total()
        if not hasattr(total, "at"):
            raise TypeError(f"These groups hold {type(total).__name__}, not scores. Count with scores=True.")
        # A group may lack a class, whose name then comes from the total.
        labels, (keys, parts, _) = total.at(threshold).labels, self._parts()
        return self._of_parts(self._by, keys, [part._at(threshold, labels) for part in parts], Counts())

    def scores(
        self,
        metrics: str | Sequence[str] = ("f1_macro",),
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
        metrics : str or list of str, default "f1_macro"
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
            if undefined and (scoring.ratio is None or zero_division == "warn"):
                warn(
                    f"{scoring.name} is ill-defined in some groups. An undefined class score counts as 0.0 "
                    "unless zero_division says otherwise, and any other undefined score is NaN.",
                    UndefinedMetricWarning,
                )
        if confidence is not None:
            table |= _intervals(store, units, scorings, choice, table, (confidence, n_resamples, seed))
        for name in keys.keys() & table.keys():
            raise ValueError(f"The group column {name!r} is named like a column of scores. Rename it.")
        return {name: column.copy() for name, column in keys.items()} | table

    def interval(
        self,
        metric: str = "f1_macro",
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
        scoring = parse_metric(metric, average, pos_label, zero_division)
        check_one_number(scoring)
        options = {"labels": labels, "pos_label": pos_label, "zero_division": zero_division}
        self.total().score(metric, average=average, **options)  # which warns if the estimate is undefined
        return self._store.interval(scoring, labels, bootstrap)

    def _fields(self) -> Fields:
        return {"by": self._by, **self._store.fields()}

    def _restore(self, fields: Fields) -> None:
        self._by = fields["by"] if type(fields.get("by")) is str else value_field(fields, "by", list)
        names = self._names
        ensure(set(map(type, names)) == {str} and len(set(names)) == len(names), "by is bad")
        self._stores = [(GroupList if "of" in fields else GroupTable).restored(fields, len(names))]


def _intervals(
    groups: _Store,
    clusters: _Store | None,
    scorings: Sequence[Scoring],
    choice: ClassChoice,
    table: Mapping[str, Array],
    options: tuple[float, int, int | None],
) -> dict[str, Array]:
    """The columns of limits for a table of scores. `clusters` has the groups' keys and then one more."""
    Bootstrap(*options)
    bounds = None if clusters is None else runs_of_keys(clusters.keys[:-1])[2]
    if bounds is None and groups.total()._record().weighted:
        raise ValueError(
            "An interval of weighted rows needs clusters: a further key column, such as the user or a row id."
        )
    is_large = table["n_samples"] >= LEAST_CLASS_ROWS
    if bounds is not None:
        is_large &= (np.diff(bounds) > 1) & (table["support"] != 0)
    limits = np.full((len(scorings), 2, len(groups)), np.nan)
    trusted = np.zeros((len(scorings), len(groups)), bool)

    def resample(group: int) -> None:
        counts = groups[group]
        record, labels = counts._record(), choice.labels_of(counts)
        for row, scoring in enumerate(scorings):
            if np.isnan(estimate := table[scoring.name][group]):
                continue
            bootstrap = Bootstrap(*options, warns=False)
            if clusters is None or bounds is None:
                found = counts._interval(counts._bind(scoring, record, labels), record, estimate, bootstrap)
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
    if column.dtype.kind in "mM" and np.datetime_data(column.dtype)[0] == "ns":
        coarse = column.astype(f"{column.dtype.kind}8[us]")
        return coarse.tolist() if np.array_equal(coarse, column) else list(column)
    return column.tolist()
