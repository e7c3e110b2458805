"""Two models' answers on the same samples. Any count type has them as its counts of the same blocks."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from .._metrics.scoring import Scoring
from .._types import Array
from .differences import Difference, check_differing, from_resamples
from .draws import Statistic
from .grouped.choice import ClassChoice
from .grouped.keys import runs_of_keys
from .grouped.store import GroupStore
from .record import Record
from .resampling import Bootstrap


class Paired(ABC):
    @abstractmethod
    def groups(self, columns: Sequence[int]) -> tuple[list[Array], Iterator[Paired]]:
        """The keys of the groups by some key columns, in order, and each group's samples."""

    @abstractmethod
    def difference(self, scoring: Scoring, choice: ClassChoice, bootstrap: Bootstrap) -> Difference:
        """Over all the samples. It tells `bootstrap` of any doubts."""

    def at(self, threshold: float) -> Paired:
        """The labels that a threshold on the scores gives."""
        raise NotImplementedError


@dataclass(frozen=True)
class PairedBlocks(Paired):
    """The last key is the block. Samples, or whole clusters, are dealt to the blocks at random.

    Resampling the blocks then has the spread of resampling what is in them, and no sample is kept.
    """

    a: GroupStore
    b: GroupStore
    is_clustered: bool

    def groups(self, columns: Sequence[int]) -> tuple[list[Array], Iterator[Paired]]:
        a, b = (store.regrouped([*columns, len(store.keys) - 1]) for store in (self.a, self.b))
        keys, _, bounds = runs_of_keys(a.keys[:-1])
        return keys, (replace(self, a=a.between(*ends), b=b.between(*ends)) for ends in pairwise(bounds))

    def difference(self, scoring: Scoring, choice: ClassChoice, bootstrap: Bootstrap) -> Difference:
        stores = [store.regrouped([len(store.keys) - 1]) for store in (self.a, self.b)]
        n_blocks = len(stores[0])
        if self.is_clustered:
            bootstrap.check_clusters(n_blocks)
        a, b = (store.statistic(bound(store.total(), scoring, choice), bootstrap) for store in stores)
        check_differing(_n_differing(a, b, n_blocks), "clusters" if self.is_clustered else "rows", bootstrap)
        return from_resamples(a, b, np.ones(n_blocks, np.int64), scoring, bootstrap)


def bound(record: Record, scoring: Scoring, choice: ClassChoice) -> Scoring:
    record.check_scorable()
    return record.bind(scoring, choice.labels_of(record))


def _n_differing(a: Statistic, b: Statistic, n_units: int) -> int:
    """About how many units the models differ on. A sum that tells the slots apart stands for a unit."""
    if a.n_slots != b.n_slots:  # the slots do not match, so only the counts can
        marks = [each.counts**2 for each in (a, b)]
    else:
        marks = [each.counts * np.log(each.slots + 2.0) for each in (a, b)]
    ours, theirs = (
        [np.bincount(each.units, values, n_units) for values in (each.counts, mark)]
        for each, mark in zip((a, b), marks, strict=True)
    )
    return int((~np.isclose(ours, theirs, 1e-12, 0)).any(axis=0).sum())


def deal(n_items: int, n_blocks: int) -> Array:
    """A block for each item, evenly and at random, but the same on every run."""
    return np.random.default_rng(n_items).permutation(n_items) % n_blocks
