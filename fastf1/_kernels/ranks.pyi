from .._types import Array

class RankCounters:
    def __init__(self, gains: Array, weighted: bool) -> None: ...
    def count(
        self,
        true_bounds: Array,
        true_labels: Array,
        ranked_bounds: Array,
        ranked_labels: Array,
        weight: Array | None,
    ) -> int: ...
    def counts(self) -> tuple[Array, Array, Array, Array | None]: ...
