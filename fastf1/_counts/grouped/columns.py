"""What the stores share that hold all groups' sums in a few long arrays, and so run no Python for each."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._inputs.labels import concatenate
from ..._types import Array
from ..record import Record
from .keys import groups_of_keys
from .store import GroupStore, check_key_kinds

if TYPE_CHECKING:
    from typing_extensions import Self


@dataclass(eq=False)
class GroupColumns(GroupStore):
    keys: list[Array]
    summary: Any  # a small record that adds up as the total does, with its settings and classes

    @classmethod
    @abstractmethod
    def merged(cls, keys: list[Array], stores: Sequence[Self], places: Sequence[Array]) -> Self:
        """The groups of these keys. Group g of stores[i] is added to group places[i][g]."""

    @cached_property
    def empty(self) -> Record:  # type: ignore[override]
        empty: Record = self.summary.empty()
        return empty

    def __getitem__(self, group: int) -> Record:
        return self.between(group, group + 1).total()

    def keys_between(self, start: int, stop: int) -> list[Array]:
        return [column[start:stop] for column in self.keys]

    def rekeyed(self, keys: Sequence[Array]) -> Self:
        if len(keys) == len(self.keys) and all(new is old for new, old in zip(keys, self.keys, strict=True)):
            return replace(self)
        distinct, places = groups_of_keys(keys)
        return self.merged(distinct, [self], [places])

    def aligned(self, held: Self) -> Self:
        check_key_kinds(held.keys, self.keys)
        return replace(self, summary=self.summary.aligned([held.empty, held.summary]))

    @classmethod
    def sum(cls, stores: Sequence[Self]) -> Self:
        columns = zip(*(store.keys for store in stores), strict=True)
        keys, places = groups_of_keys(list(map(concatenate, columns)))
        return cls.merged(keys, stores, np.split(places, np.cumsum(list(map(len, stores)))[:-1]))


def summary_of(stores: Sequence[GroupColumns]) -> Any:
    return stores[0].summary.sum([store.summary for store in stores])
