"""Many groups with several labels a sample. Their details are each (tp, fp, fn) that a sample has."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..._engine.records import rank_values, sum_by
from ..._metrics.scoring import Scoring
from ..._types import Array
from ..draws import Statistic
from ..grouped.choice import ClassChoice
from ..record import check_not_negative
from ..resampling import Bootstrap
from ..sample_groups import SampleGroups, summed
from .record import MultilabelRecord, is_by_sample

if TYPE_CHECKING:
    from typing_extensions import Self

CHUNK_CELLS = 1 << 16  # of groups by outcomes, which stay in the cache


class LabelSetGroups(SampleGroups):
    @classmethod
    def of_record(
        cls, keys: list[Array], groups: Array, record: MultilabelRecord, weights: Array | None
    ) -> Self:
        (samples, _, planes, counts), n_samples = record.sample_cells(), len(groups)
        outcomes = sum_by(planes * n_samples + samples, counts, 3 * n_samples).reshape(3, -1)
        codes = [groups, *outcomes]
        labels = [np.arange(column.max() + 1) for column in codes]
        details = summed(labels, codes, np.ones(n_samples, np.int64), weights, slice(None))
        return cls.of(keys, groups, record, details, weights)

    def _weights(self) -> Array:
        return sum_by(self.details.codes[0], self.details.counts, len(self))

    @cached_property
    def _outcomes(self) -> tuple[Array, Array]:
        """The distinct ones, and each cell's among them. The codes of outcomes are their values."""
        codes, shape = tuple(self.details.codes[1:]), tuple(map(len, self.details.labels[1:]))
        found, places = rank_values(np.ravel_multi_index(codes, shape))
        return np.stack(np.unravel_index(found, shape)), places

    def _column(self, scoring: Scoring, choice: ClassChoice) -> tuple[Array, bool]:
        if not is_by_sample(scoring):
            return super()._column(scoring, choice)
        check_not_negative(self.details.counts)
        (outcomes, places), groups = self._outcomes, self.details.codes[0]
        n_labels = self._entries.sizes if choice.named is None else np.full(len(self), len(choice.named))
        step, column, is_undefined = CHUNK_CELLS // outcomes.shape[1] + 1, np.empty(len(self)), False
        bounds = groups.searchsorted(np.arange(0, len(self) + step, step))
        for index, start in enumerate(range(0, len(self), step)):
            chunk, cells = slice(start, start + step), slice(*bounds[index : index + 2])
            sums = np.zeros((2, len(column[chunk]), outcomes.shape[1]))
            sums[:, groups[cells] - start, places[cells]] = (
                self.details.counts[cells],
                self.details.rows[cells],
            )
            column[chunk], undefined = scoring.evaluate_samples(outcomes, sums[0], sums[1], n_labels[chunk])
            is_undefined |= undefined
        return column, is_undefined

    def statistic(self, scoring: Scoring, bootstrap: Bootstrap) -> Statistic:
        if not is_by_sample(scoring):
            return super().statistic(scoring, bootstrap)
        (outcomes, places), n_labels = self._outcomes, len(self.total().listed)
        return Statistic.of_items(
            lambda sums: scoring.evaluate_samples(outcomes, sums[:, 0], sums[:, 1], n_labels)[0],
            np.stack([self.details.counts, self.details.rows]),
            self.details.codes[0],
            places,
        )


class MatrixGroups(LabelSetGroups):
    has_every_class = True
