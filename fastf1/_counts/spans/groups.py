"""Many groups of sentences. Their details are the illegal transitions."""

import numpy as np

from ..._engine.records import sum_by
from ..._metrics.scoring import Scoring
from ..._types import Array
from ..grouped.choice import ClassChoice
from ..sample_groups import SampleGroups


class SpanGroups(SampleGroups):
    @property
    def _has_no_entity(self) -> Array:
        return np.bincount(self.cells.codes[0], minlength=len(self)) == 0

    def _weights(self) -> Array:
        weights = sum_by(self.cells.codes[0], np.abs(self.cells.counts), len(self))
        return np.where(self._has_no_entity, self.rows, weights)

    def _column(self, scoring: Scoring, choice: ClassChoice) -> tuple[Array, bool]:
        column, undefined = super()._column(scoring, choice)
        if scoring.average == "micro" and choice.is_default:  # which needs no types
            column[self._has_no_entity] = scoring.fill
        return column, undefined
