"""The report of rankings."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from ..._metrics.ranking import PSP
from ..charts import Chart, Curve
from ..plan import DefaultMetrics, ReportPlan

METRICS = ("precision", "recall", "ndcg")
DEFAULT_RANKS = (1, 3, 5, 10, 20, 50, 100)
MAX_DRAWN_RANKS = 20


class RankPlan(ReportPlan):
    free_settings = ("k",)

    @cached_property
    def _metrics(self) -> tuple[str, ...]:
        return (*METRICS, "psp", "psndcg") if self.counts._record().has(PSP) else METRICS

    @cached_property
    def defaults(self) -> DefaultMetrics:
        last = self.counts.k
        ranks = [*(k for k in DEFAULT_RANKS if k < last), last]
        at_last = [f"{name}@{last}" for name in self._metrics]
        return DefaultMetrics([f"{name}@{k}" for name in self._metrics for k in ranks], at_last, at_last)

    def undefined(self) -> Iterator[str]:
        record = self.counts._record()
        if record.hits.n_true[0] == 0:
            yield (
                f"{record.hits.rows[0]:,} of {record.n_samples:,} rows have no true label, so their recall "
                "and nDCG are undefined. They score 0. Pass `zero_division=nan` to leave them out of those."
            )

    def charts(self) -> list[Chart]:
        last = self.counts.k
        ranks = np.unique(np.linspace(1, last, MAX_DRAWN_RANKS).round().astype(int))

        def curve(name: str) -> Curve:
            scores = [self.counts.score(f"{name}@{k}", zero_division=self.choices.fill) for k in ranks]
            title = f"{name}@k"
            return Curve(title, "k", title, ranks, np.array(scores), (1, last), is_continuous=False)

        return [*map(curve, self._metrics)] if last > 1 else []
