"""How the scores of two models are taken from a table."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ..._inputs.labels import unite
from ..._tables.arrow import is_list, to_numpy
from ..._types import Array
from ..single_label.pairing import LabelPairing
from ..tasks.pairing import Pair, Pairing
from ..tasks.total import Total
from .paired import PairedScores


class _Rows(NamedTuple):
    true: tuple[Array, Array]  # as the keys are; -1 for a row that is left out
    keys: list[tuple[Array, Array]]  # for each column, its distinct values and each row's among them
    scores: list[Array]
    weights: Array | None


class ScorePairing(LabelPairing):
    """A task reads a row as one score, as the class of its greatest score, or as a list of all its scores."""

    def count(self, batch: Mapping[str, Any]) -> list[Total]:
        task = self.task
        forms = {
            (pa.types.is_floating(kind), is_list(kind)) for kind in (batch[role].type for role in task.preds)
        }
        if len(forms) > 1:
            raise ValueError("One model has one score a row, and the other several. Write both in one way.")
        is_one_score, is_listed = forms.pop()
        if not is_one_score:
            return Pairing.count(self, batch) if is_listed else super().count(batch)
        keys = [self._key_codes(batch, name) for name in self._kept_columns]
        scores = [to_numpy(batch[role]) for role in task.preds]
        rows = _Rows(task.true_classes(batch, "")[:2], keys, scores, task.weights(batch, ""))
        return [*self._count_each(self._counted_columns, batch), Total([rows])]

    @property
    def _kept_columns(self) -> list[str]:
        return [*self.by, *([self.cluster] if self.cluster else [])]

    @property
    def _counted_columns(self) -> list[str]:
        return list(dict.fromkeys(self._kept_columns)) if self.has_intervals else self.by

    def finish(self, totals: Sequence[Total]) -> Pair:
        if len(totals) < 3:
            return super().finish(totals) if len(totals) == 1 else Pairing.finish(self, totals)
        counts, parts = self._finished(self._counted_columns, totals), totals[2].counts
        records = [(each.total() if self._counted_columns else each)._record() for each in counts]
        positive = records[0].pos_label
        # The last entry is for the rows that are left out.
        outcomes = [
            np.array([*(label == positive for label in labels), -1], np.int8)[codes]
            for labels, codes in (part.true for part in parts)
        ]
        true, weights = np.concatenate(outcomes), None
        is_kept = true >= 0
        if parts[0].weights is not None:
            weights = np.concatenate([part.weights for part in parts], dtype=np.float64)
            is_kept &= weights > 0
        keys = [
            self._united(name, [part.keys[at] for part in parts])
            for at, name in enumerate(self._kept_columns)
        ]
        clusters = keys.pop()[1] if self.cluster else None
        scores = [np.concatenate(model) for model in zip(*(part.scores for part in parts), strict=True)]
        types = [record.distinct.score_type for record in records]
        paired = PairedScores(true == 1, scores, types, weights, clusters, keys, records[0])
        cluster = self.cluster if self.has_intervals else None
        return Pair(counts, cluster, paired if is_kept.all() else paired.take(is_kept))

    def _united(self, name: str, parts: Sequence[tuple[Array, Array]]) -> tuple[Array, Array]:
        """The keys of a column in the type that they turn out to have, and every row's among them."""
        found, places = unite([keys for keys, _ in parts])
        keys, (typed,) = unite(self._keyed_by([name]).typed_keys([found]))
        typed = typed.astype(np.min_scalar_type(len(keys)))
        return keys, np.concatenate([typed[at][codes] for at, (_, codes) in zip(places, parts, strict=True)])
