from .._types import Array

class Ties:
    def __init__(
        self, tied: Array, scores: Array, bounds: Array | None = None, columns: Array | None = None
    ) -> None: ...

class RankCounters:
    met_negative: bool
    def __init__(
        self,
        discounts: Array,
        reciprocals: Array,
        weighted: bool,
        has_gains: bool = False,
        by_sample: bool = False,
        by_key: bool = False,
    ) -> None: ...
    def count(
        self,
        true_bounds: Array,
        true_labels: Array,
        ranked_bounds: Array,
        ranked_labels: Array,
        weight: Array | None,
        gains: Array | None = None,
        ties: Ties | None = None,
        keys: Array | None = None,
    ) -> int: ...
    def counts(self) -> tuple[Array, Array, Array | None, Array, Array]: ...
