"""What to count in a table, and how the counts of its parts add up. Every reader works through this."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

from .._counts.counts import Counts
from .._counts.grouped import GroupedCounts
from .._engine.records import ContingencyTable, add_part, merge_tables
from .._engine.tuples import count_tuples
from .._errors import invalid_parameter, listing
from .._inputs.containers import as_column, as_keys, as_numbers, check_finite, check_same_shape, flatten
from .._inputs.labels import rows_from
from .._kernels.hashing import MAX_COLUMNS
from .._types import Array, Data

# The counts of some rows: tuples of keys and labels where there are groups.
Part: TypeAlias = Counts | ContingencyTable


class Request(NamedTuple):
    true: str
    pred: str
    weight: str | None = None
    by: str | list[str] | None = None
    ignore: Array | None = None
    pairs: bool = True

    @classmethod
    def checked(
        cls,
        true: Any,
        pred: Any,
        weight: Any,
        by: Any,
        ignore: Data = None,
        pairs: bool = True,
        apart: bool = False,
    ) -> Request:
        """`apart` says that the true and the predicted labels lie in different tables."""
        by = list(by) if isinstance(by, tuple) else by
        request = cls(true, pred, weight, by, Counts(ignore=ignore, pairs=pairs)._ignore, pairs)
        keys = by if isinstance(by, list) else [] if by is None else [by]
        for name, given in (("true", [true]), ("pred", [pred]), ("weight", request.weights), ("by", keys)):
            for value in given:
                if not isinstance(value, str):
                    raise invalid_parameter(name, value, "the name of a column, as a string")
        if by is not None and not 0 < len(set(keys)) == len(keys) <= MAX_COLUMNS - 2:
            raise invalid_parameter("by", by, f"1 to {MAX_COLUMNS - 2} different columns")
        if plain_name(true) == plain_name(pred) and not apart:
            raise ValueError(f"The true and the predicted labels are both {true!r}. Name two columns.")
        return request

    @property
    def keys(self) -> list[str]:
        return [self.by] if isinstance(self.by, str) else self.by or []

    @property
    def weights(self) -> list[str]:
        return [] if self.weight is None else [self.weight]

    @property
    def tuple_columns(self) -> list[str]:
        return [*self.keys, self.true, self.pred]

    @property
    def columns(self) -> list[str]:
        return [*self.tuple_columns, *self.weights]

    def count_batch(self, data: Sequence[Data], place: str = "", first_row: int = 0) -> Part:
        """Counts one batch, given as `columns`. Messages name its `place`, and count from `first_row`."""
        names = [f"Column {name!r}{place}" for name in self.columns]
        readers = [as_keys] * len(self.keys) + [as_column] * 2
        with rows_from(first_row):
            columns = [read(*given) for read, *given in zip(readers, data, names, strict=False)]
            for column in columns:
                check_same_shape(columns[-2].name, columns[-2].shape, column.name, column.shape)
            weights = None
            if self.weight is not None:
                weights = as_numbers(data[-1], names[-1])
                check_same_shape(columns[-2].name, columns[-2].shape, names[-1], weights.shape)
                check_finite(weights, names[-1], first_row)
                weights = flatten(weights, "C")
            if self.keys:
                return count_tuples(columns, weights)
            return self._new_counts()._update(columns[0], columns[1], weights)

    def _new_counts(self) -> Counts:
        return Counts(ignore=self.ignore, pairs=self.pairs)

    def part_of(self, tuples: ContingencyTable) -> Part:
        return tuples if self.keys else self._new_counts()._add_tuples(tuples)

    def add(self, parts: Iterable[Part]) -> Part:
        counts, pile = self._new_counts(), list[ContingencyTable]()
        for part in parts:
            if isinstance(part, Counts):
                counts += part
            else:
                pile = add_part(pile, part, merge_tables)
        if not self.keys:
            return counts
        return merge_tables(pile) if pile else self.count_batch([[]] * len(self.columns))

    def finish(self, part: Part) -> Counts | GroupedCounts:
        if isinstance(part, Counts):
            return part
        assert self.by
        return GroupedCounts._of(part.without_true_labels(self.ignore), self.by, self.ignore)


def plain_name(name: object) -> str:
    return str(name).strip().casefold()


def matching_columns(names: Sequence[Any], wanted: str) -> list[int]:
    """The columns of exactly that name or, failing those, of that name but for case and outer spaces."""
    exact = [index for index, name in enumerate(names) if name == wanted]
    return exact or [index for index, name in enumerate(names) if plain_name(name) == plain_name(wanted)]


def find_columns(names: Sequence[Any], wanted: Sequence[str], table: str = "The table") -> list[int]:
    found = []
    for name in wanted:
        matches = matching_columns(names, name)
        if not matches:
            raise ValueError(
                f"{table} has no column {name!r}. Its columns are: {listing(names, 40) or 'none'}."
            )
        if len(matches) > 1:
            raise ValueError(f"{table} has {len(matches)} columns named like {name!r}. Rename all but one.")
        found.append(matches[0])
    return found


def own_names(names: Iterable[Any], wanted: Sequence[str], table: str = "The table") -> list[Any]:
    """The wanted columns as the table spells them."""
    known = list(names)
    return [known[index] for index in find_columns(known, wanted, table)]
