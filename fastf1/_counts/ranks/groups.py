"""Many groups of ranked lists, in one table of sums."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..._engine.ranks import KEY_SHIFT, RankHits, merge_hits, without_repeats
from ..._metrics.scoring import Scoring
from ..._types import Array
from ..draws import Statistic
from ..grouped.choice import ClassChoice
from ..grouped.columns import GroupColumns, summary_of
from ..grouped.store import Convert
from ..resampling import Bootstrap
from .record import RankRecord, ratio_statistic


@dataclass(eq=False)
class RankGroups(GroupColumns):
    summary: RankRecord  # the empty one
    hits: RankHits  # whose `n_true` has the group in its high bits

    @property
    def size(self) -> int:
        return self.hits.terms.size

    @cached_property
    def _groups(self) -> Array:
        return self.hits.n_true >> KEY_SHIFT

    @cached_property
    def _unsummed(self) -> RankRecord:
        """A record that keeps the groups' entries apart, so that a number of true labels may repeat."""
        return replace(self.summary, hits=self._moved(np.zeros(len(self), np.int64)))

    def _moved(self, places: Array) -> RankHits:
        shifts = (places - np.arange(len(self))) << KEY_SHIFT
        return self.hits._replace(n_true=self.hits.n_true + shifts[self._groups])

    def between(self, start: int, stop: int) -> RankGroups:
        entries = slice(*self._groups.searchsorted([start, stop]))
        hits = self.hits.of_groups(entries)
        hits = hits._replace(n_true=hits.n_true - (int(start) << KEY_SHIFT))
        return RankGroups(self.keys_between(start, stop), self.summary, hits)

    def total(self) -> RankRecord:
        return replace(self.summary, hits=without_repeats(self._unsummed.hits))

    @classmethod
    def merged(cls, keys: list[Array], stores: Sequence[RankGroups], places: Sequence[Array]) -> RankGroups:
        parts = map(without_repeats, map(cls._moved, stores, places))
        return cls(keys, summary_of(stores), merge_hits(list(parts)))

    def relabel(self, convert: Convert, convert_keys: Sequence[Convert]) -> RankGroups:
        return self.rekeyed(self.converted_keys(convert_keys))

    def sizes(self) -> tuple[Array, Array]:
        return self._by_group(self.hits.rows), self._by_group(self.hits.sizes)

    def _by_group(self, values: Array) -> Array:
        return np.add.reduceat(values, self._groups.searchsorted(np.arange(len(self))))

    def scores(self, scorings: Sequence[Scoring], choice: ClassChoice) -> list[tuple[Array, bool]]:
        record, columns = self._unsummed, []
        if record.weight != 0:
            record.check_scorable()
        for scoring in scorings:
            fractions = record.fractions(record.bind(scoring, None))
            numerators, denominators = map(self._by_group, fractions)
            column = np.full(len(self), scoring.fill)
            np.divide(numerators, denominators, out=column, where=denominators != 0)
            is_undefined = not denominators.all() if scoring.metric.formula.is_normalised else False
            columns.append((column, bool(is_undefined or record.score(scoring)[1] or np.isnan(column).any())))
        return columns

    def statistic(self, scoring: Scoring, bootstrap: Bootstrap) -> Statistic:
        return ratio_statistic(np.stack(self._unsummed.fractions(scoring)), self._groups)
