"""The two records that counting gives, and how they add up. A record never changes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

import numpy as np

from .._inputs.labels import (
    NO_LABELS,
    check_same_kind,
    concatenate,
    ends_with_missing,
    kind_of,
    locate,
    unite,
)
from .._kernels.text import Vocabulary
from .._types import Array

# Whole counts stay in int64 while their total is under this, and go on in float64 beyond.
MAX_INTEGER_TOTAL = 2.0**63 * (1 - 2.0**-40)
# Deferred tables are summed once this many cells wait, or this many parts.
MAX_UNSUMMED_CELLS = 1 << 22
MAX_UNSUMMED_PARTS = 32
PART_OVERHEAD = 256  # in cells
CACHED_VALUES = 1 << 16
# Up to here, marking integers in an array of their range beats sorting or hashing them.
MAX_SPAN_PER_VALUE = 16
MAX_MERGED_RUNS = 8  # more sorted runs are quicker to hash, or to sort anew: see the benchmark merge-shards

# The united labels and each part's places among them, by the ids of the parts' arrays of labels.
_Unions: TypeAlias = dict[tuple[int, ...], tuple[Array, list[Array]]]


class _Cells(NamedTuple):
    labels: list[Array]
    codes: list[Array]
    rows: Array
    weights: Array | None


class ContingencyTable:
    """The cells that occur, in order and each once. Cell i holds labels[c][codes[c][i]] in column c."""

    def __init__(self, labels: list[Array], codes: list[Array], rows: Array, weights: Array | None) -> None:
        self._known = _Cells(labels, codes, rows, weights)

    def _cells(self) -> _Cells:
        return self._known

    def _replace(self, **changes: Any) -> ContingencyTable:
        return ContingencyTable(*self._cells()._replace(**changes))

    def __reduce__(self) -> tuple[object, ...]:
        return ContingencyTable, tuple(self._cells())

    @property
    def labels(self) -> list[Array]:
        """For each column, sorted."""
        return self._cells().labels

    @property
    def codes(self) -> list[Array]:
        return self._cells().codes

    @property
    def rows(self) -> Array:
        """All 0 in a weighted table of (true, predicted) pairs, which keeps the weights alone."""
        return self._cells().rows

    @property
    def weights(self) -> Array | None:
        return self._cells().weights

    @property
    def size(self) -> int:
        return len(self.rows)

    @property
    def counts(self) -> Array:
        return self.rows if self.weights is None else self.weights

    def values(self) -> Array:
        """The cells' labels, one row a column, for a table whose columns all hold integers."""
        return np.stack([labels[codes] for labels, codes in zip(self.labels, self.codes, strict=True)])

    def classes(self, names: Sequence[str]) -> tuple[Array, list[Array]]:
        """The labels of the last len(names) columns as one set of classes, and their codes in it."""
        labels, codes = self.labels[-len(names) :], self.codes[-len(names) :]
        for other, name in zip(labels, names, strict=True):
            check_same_kind(labels[0], other, (names[0], name))
        united, places = _unite(labels, {})
        return united, [place[column] for place, column in zip(places, codes, strict=True)]

    def rebuilt(self, labels: Sequence[Array], codes: Sequence[Array]) -> ContingencyTable:
        """The same rows under other columns, whose labels may be out of order or repeat."""
        return make_table(labels, codes, self.rows, self.weights)

    def sorted_as(self, labels: list[Array], codes: Sequence[Array]) -> ContingencyTable:
        """As `rebuilt`, for labels that are sorted and distinct."""
        return _summed(
            labels, [column.astype(np.intp, copy=False) for column in codes], self.rows, self.weights
        )

    def keeping(self, keep: Array) -> ContingencyTable:
        """Some of the cells, over the labels that those name."""
        used = [np.unique(column[keep], return_inverse=True) for column in self.codes]
        labels = [column[present] for column, (present, _) in zip(self.labels, used, strict=True)]
        weights = None if self.weights is None else self.weights[keep]
        return ContingencyTable(labels, [codes for _, codes in used], self.rows[keep], weights)

    def without_true_labels(self, ignore: Array | None) -> ContingencyTable:
        if ignore is None:
            return self
        check_same_kind(ignore, self.labels[-2], ("ignore", "the data"))
        return self.keeping(~np.isin(self.codes[-2], locate(self.labels[-2], ignore)))

    def class_counts(self) -> ClassCounts:
        """The counts of the last two columns, which are the true and the predicted labels."""
        labels, (true, pred) = self.classes(["y_true", "y_pred"])
        return counts_of_pairs(
            labels, true, pred, self.counts, int(self.rows.sum()), self.weights is not None
        )


class DeferredTable(ContingencyTable):
    """A table that is built when it is first read, which most scores never do. It is the sum of its parts.

    Until then its size is an estimate, of which `summed` is the largest part that is built already.
    """

    def __init__(self, parts: Sequence[Callable[[], ContingencyTable]], size: int, summed: int = 0) -> None:
        self.parts, self._size, self.summed = parts, size, summed

    @staticmethod
    def of(table: ContingencyTable) -> DeferredTable:
        if isinstance(table, DeferredTable):
            return table
        return DeferredTable([lambda: table], table.size, table.size)

    @property
    def size(self) -> int:
        return self._size

    def _cells(self) -> _Cells:
        table = merge_tables([part() for part in self.parts])
        self.parts, self._size, self.summed = [lambda: table], table.size, table.size
        return table._cells()


def _merge_later(tables: Sequence[ContingencyTable]) -> DeferredTable:
    deferred = [DeferredTable.of(table) for table in tables]
    parts = [part for table in deferred for part in table.parts]
    return DeferredTable(parts, sum(t.size for t in deferred), max(t.summed for t in deferred))


def _merge_when_due(tables: Sequence[ContingencyTable]) -> ContingencyTable:
    """Sums once as much is loose as is summed. So memory follows the cells, and time stays linear."""
    merged = _merge_later(tables)
    has_many_parts = len(merged.parts) > max(MAX_UNSUMMED_PARTS, merged.summed // PART_OVERHEAD)
    if has_many_parts or merged.size - merged.summed > max(MAX_UNSUMMED_CELLS, merged.summed):
        merged._cells()
    return merged


def _renumbered(by_sample: ContingencyTable, first: int) -> ContingencyTable:
    return by_sample._replace(labels=[by_sample.labels[0] + first, *by_sample.labels[1:]])


class ClassCounts(NamedTuple):
    """tp, fp and fn by class, with the detail that some answers need.

    With one label a sample, `table` holds the (true, predicted) pairs. With several, it holds the
    outcomes: each (tp, fp, fn) that a sample has. `by_sample` has the columns sample number, class and
    row of `counts`, so that whole samples can be resampled.
    """

    labels: Array  # sorted
    counts: Array  # rows of tp, fp and fn, one column a label
    table: ContingencyTable | None
    n_samples: int
    weighted: bool
    by_sample: ContingencyTable | None = None

    @property
    def size(self) -> int:
        return len(self.labels) + sum(table.size for table in (self.table, self.by_sample) if table)

    def moved(self, labels: Array, places: Array) -> ClassCounts:
        """For one label a sample: the same, where class i is now labels[places[i]]."""
        order = np.empty(len(places), np.intp)
        order[places] = np.arange(len(places))

        def moved(cells: ContingencyTable) -> ContingencyTable:
            return cells.sorted_as([labels, labels], [places[column] for column in cells.codes])

        table = self.table and DeferredTable([partial(moved, self.table)], self.table.size)
        return self._replace(labels=labels, counts=self.counts.take(order, axis=1), table=table)

    def astype(self, dtype: type) -> ClassCounts:
        def converted(table: ContingencyTable) -> ContingencyTable:
            return table._replace(weights=table.counts.astype(dtype))

        table = self.table and DeferredTable([partial(converted, self.table)], self.table.size)
        return self._replace(counts=self.counts.astype(dtype), table=table)


def no_counts(width: int) -> ClassCounts:
    """The counts of no samples, with a table of so many columns."""
    table = ContingencyTable([NO_LABELS] * width, [NO_LABELS] * width, NO_LABELS, None)
    return ClassCounts(NO_LABELS, np.empty((3, 0), np.int64), table, 0, False)


def magnitude(counts: Array) -> float:
    """The total of rows of tp, fp and fn, with no weight cancelling another."""
    return float(np.abs(counts[::2]).sum(dtype=np.float64))


def sum_by(index: Array, values: Array, length: int) -> Array:
    """Like np.bincount, but exact for integers."""
    sums = np.zeros(length, values.dtype)
    np.add.at(sums, index, values)
    return sums


def rank_dense_integers(values: Array) -> tuple[Array, Array] | None:
    """The distinct values and each value's int32 rank among them, if they are integers in a narrow range."""
    if len(values) == 0 or values.dtype.kind != "i":
        return None
    low = int(values.min())
    if (span := int(values.max()) - low + 1) > min(MAX_SPAN_PER_VALUE * len(values), 2**31):
        return None
    slices = [slice(start, start + CACHED_VALUES) for start in range(0, len(values), CACHED_VALUES)]
    occurs, offsets = np.zeros(span, bool), np.empty(len(values), np.int32)
    np.subtract(values, np.int64(low), out=offsets, casting="unsafe")
    for rows in slices:
        occurs[offsets[rows].astype(np.intp)] = True
        if span <= CACHED_VALUES and occurs.all():  # so few, with no gap, are their own ranks
            break
    if len(found := np.flatnonzero(occurs)) < span:
        ranks = np.empty(span, np.int32)
        ranks[found] = np.arange(len(found), dtype=np.int32)
        for rows in slices:
            offsets[rows] = ranks.take(offsets[rows])
    return found + low, offsets


def rank_values(values: Array) -> tuple[Array, Array]:
    """The same for any values that sort."""
    return rank_dense_integers(values) or np.unique(values, return_inverse=True)


def stable_order(indices: Array) -> Array:
    """np.argsort of integers from 0 up. Sorting each in one word with its position is much faster."""
    bits = len(indices).bit_length()
    if int(indices.max(initial=0)).bit_length() + bits > 63:
        return indices.argsort(kind="stable")
    words: Array = np.left_shift(indices, bits, dtype=np.int64)
    words |= np.arange(len(indices))
    words.sort()
    words &= (1 << bits) - 1
    return words


def _distinct(values: Array, in_runs: bool) -> tuple[Array, Array]:
    """Where each distinct value comes, from the least up, and the rank among those of every value."""
    order = (
        values.argsort(kind="stable") if in_runs else stable_order(values)
    )  # merging runs takes linear time
    ordered = values[order]
    is_new = np.concatenate([[True], ordered[1:] != ordered[:-1]])[: len(values)]
    del ordered
    ranks, in_order = np.empty(len(values), np.intp), is_new.astype(np.intp)
    in_order[:1] = 0
    ranks[order] = in_order.cumsum(out=in_order)
    return order[is_new], ranks


def sum_duplicates(
    columns: Sequence[Array], *values: Array, in_runs: bool = False
) -> tuple[list[Array], list[Array]]:
    """The distinct rows of columns of indices, in order, and the sum of each array of values over them.

    `in_runs` says that the rows are a few sorted runs, which is faster.
    """
    key = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        span = int(column.max(initial=0)) + 1
        if (int(key.max(initial=0)) + 1) * span >= 2**63:
            key = np.unique(key, return_inverse=True)[1]
        key *= span
        key += column
    if np.all(key[1:] > key[:-1]):
        return list(columns), list(values)
    if (span := int(key.max()) + 1) <= len(key):  # so few can be added up without a sort
        examples = np.full(span, -1)
        examples[key] = np.arange(len(key))
        found = np.flatnonzero(examples >= 0)
        return [column[examples[found]] for column in columns], [sum_by(key, v, span)[found] for v in values]
    examples, ranks = _distinct(key, in_runs)
    return [column[examples] for column in columns], [sum_by(ranks, v, len(examples)) for v in values]


def margins(true: Array, pred: Array, counts: Array, n_classes: int) -> Array:
    """Rows of tp, fp and fn from (true, predicted) pairs of class numbers."""
    missed = np.where(true == pred, 0, counts)
    sums = [(true, counts - missed), (pred, missed), (true, missed)]
    return np.stack([sum_by(index, values, n_classes) for index, values in sums])


def pair_table(labels: Array, true: Array, pred: Array, counts: Array, weighted: bool) -> ContingencyTable:
    """The table of distinct pairs that are in order."""
    if weighted or counts.dtype.kind == "f":
        return ContingencyTable([labels, labels], [true, pred], np.zeros(len(counts), np.int64), counts)
    return ContingencyTable([labels, labels], [true, pred], counts, None)


def counts_of_pairs(
    labels: Array, true: Array, pred: Array, counts: Array, n_samples: int, weighted: bool
) -> ClassCounts:
    """Takes pairs of indices of sorted labels in any order, maybe repeated."""
    (true, pred), (counts,) = sum_duplicates([true, pred], counts)
    table = pair_table(labels, true, pred, counts, weighted)
    return ClassCounts(labels, margins(true, pred, counts, len(labels)), table, n_samples, weighted)


def _summed(
    labels: list[Array], codes: Sequence[Array], rows: Array, weights: Array | None, in_runs: bool = False
) -> ContingencyTable:
    if rows.sum(dtype=np.float64) >= MAX_INTEGER_TOTAL:
        raise OverflowError("The counts add up to more than 2**63 rows.")
    distinct, sums = sum_duplicates(codes, rows, *([] if weights is None else [weights]), in_runs=in_runs)
    return ContingencyTable(labels, distinct, sums[0], None if weights is None else sums[1])


def make_table(
    labels: Sequence[Array], codes: Sequence[Array], rows: Array, weights: Array | None
) -> ContingencyTable:
    """Takes labels and cells in any order, maybe repeated."""
    united = [unite([array]) for array in labels]
    moved = [place[column] for (_, (place,)), column in zip(united, codes, strict=True)]
    return _summed([distinct for distinct, _ in united], moved, rows, weights)


def table_of_numbers(columns: Sequence[Array], rows: Array, weights: Array | None) -> ContingencyTable:
    """The same for small whole numbers, which serve as their own codes."""
    return _summed([np.arange(column.max(initial=-1) + 1) for column in columns], columns, rows, weights)


def _are_same(first: Array, second: Array) -> bool:
    return first.dtype == second.dtype and np.array_equal(first, second)


def _among_longest(labels: Sequence[Array]) -> tuple[Array, list[Array]] | None:
    """The union of one long array and a few labels, which are found in it without reading it all."""
    longest = max(labels, key=len)
    others = [array for array in labels if array is not longest]
    if 16 * sum(map(len, others)) > len(longest) or any(array.dtype != longest.dtype for array in others):
        return None
    few = np.concatenate(others)
    new = np.unique(few[locate(longest, few) < 0])
    gaps = longest.searchsorted(new)
    united = np.insert(longest, gaps, new) if len(new) else longest
    places = np.delete(np.arange(len(united)), gaps + np.arange(len(new)))
    return united, [places if array is longest else united.searchsorted(array) for array in labels]


def _merge_labels(labels: Sequence[Array]) -> tuple[Array, list[Array]]:
    joined = concatenate([array for array in labels if len(array)] or [NO_LABELS])
    if dense := rank_dense_integers(joined):
        united, ranks = dense[0], dense[1].astype(np.intp)
    elif len(labels) > MAX_MERGED_RUNS and len(joined) and kind_of(joined) == "text":
        codes = (words := Vocabulary()).encode_objects(joined, False)
        order = words.order(np.arange(len(words)))
        united, ranks = words.decode(order, False), stable_order(order)[codes]
    else:
        examples, ranks = _distinct(joined, in_runs=True)
        united = joined[examples]
    return united, np.split(ranks, np.cumsum([len(array) for array in labels[:-1]]))


def _unite(labels: Sequence[Array], known: _Unions) -> tuple[Array, list[Array]]:
    """Unites arrays of sorted labels, once for all the columns that share them."""
    key, first = tuple(map(id, labels)), labels[0]
    if key in known:
        return known[key]
    if all(array is first or _are_same(array, first) for array in labels):
        known[key] = first, [np.arange(len(first))] * len(labels)
    else:
        present = [array for array in labels if len(array)]
        for array in present[1:]:
            check_same_kind(present[0], array, ("one part of the data", "another"))
        has_missing = any(map(ends_with_missing, labels))
        known[key] = unite(labels) if has_missing else _among_longest(labels) or _merge_labels(labels)
    return known[key]


def unite_sorted(labels: Sequence[Array]) -> tuple[Array, list[Array]]:
    """`unite` for arrays that are each sorted and distinct, which is faster."""
    return _unite(labels, {})


def merge_tables(tables: Sequence[ContingencyTable], known: _Unions | None = None) -> ContingencyTable:
    """Adds one or more tables with the same columns."""
    if len(tables) == 1:
        return tables[0]
    known = {} if known is None else known
    labels, codes = [], []
    for column in range(len(tables[0].labels)):
        united, places = _unite([table.labels[column] for table in tables], known)
        labels.append(united)
        codes.append(np.concatenate([at[t.codes[column]] for at, t in zip(places, tables, strict=True)]))
    weights = None
    if any(table.weights is not None for table in tables):
        weights = np.concatenate([table.counts for table in tables])
        if weights.dtype.kind == "i" and np.abs(weights).sum(dtype=np.float64) >= MAX_INTEGER_TOTAL:
            weights = weights.astype(np.float64)
    rows = np.concatenate([table.rows for table in tables])
    return _summed(labels, codes, rows, weights, in_runs=len(tables) <= MAX_MERGED_RUNS)


def merge_counts(parts: Sequence[ClassCounts]) -> ClassCounts:
    """Adds one or more counts whose labels are of one kind. A table is kept if all have it."""
    if len(parts) == 1:
        return parts[0]
    known: _Unions = {}
    labels, places = _unite([part.labels for part in parts], known)
    is_integer = all(part.counts.dtype.kind == "i" for part in parts)
    is_integer = is_integer and sum(magnitude(part.counts) for part in parts) < MAX_INTEGER_TOTAL
    counts = np.zeros((3, len(labels)), np.int64 if is_integer else np.float64)
    for place, part in zip(places, parts, strict=True):
        if len(place) == len(labels):
            counts += part.counts
            continue
        for row, values in zip(counts, part.counts, strict=True):
            np.add.at(row, place, values.astype(counts.dtype, copy=False))

    *firsts, n_samples = accumulate((part.n_samples for part in parts), initial=0)
    tables = [part.table for part in parts if part.table]
    if n_samples >= MAX_INTEGER_TOTAL:
        tables = [t._replace(rows=0 * t.rows, weights=t.counts.astype(np.float64)) for t in tables]
    table = None
    if len(tables) == len(parts):
        is_deferred = any(isinstance(part, DeferredTable) for part in tables)
        table = _merge_when_due(tables) if is_deferred else merge_tables(tables, known)
    numbered = [
        DeferredTable([partial(_renumbered, samples, first)], samples.size) if first else samples
        for first, part in zip(firsts, parts, strict=True)
        if (samples := part.by_sample)
    ]
    by_sample = _merge_later(numbered) if len(numbered) == len(parts) else None
    return ClassCounts(labels, counts, table, n_samples, any(part.weighted for part in parts), by_sample)


class _Sized(Protocol):
    @property
    def size(self) -> int: ...


_Part = TypeVar("_Part", bound=_Sized)


def add_part(parts: Sequence[_Part], part: _Part, merge: Callable[[Sequence[_Part]], _Part]) -> list[_Part]:
    """Adds a part to unmerged ones that halve in size, as a log-structured merge does.

    Merging costs as much as the larger side, so merging each small batch into millions of classes at
    once would take time quadratic in the data.
    """
    tiers = [*parts, part]
    while len(tiers) > 1 and tiers[-2].size <= max(2 * tiers[-1].size, 1024):
        tiers[-2:] = [merge(tiers[-2:])]
    return tiers
