from .._types import Array

class SetCounters:
    def __init__(self, width: int, weighted: bool) -> None: ...
    def count(
        self,
        true_bounds: Array,
        true_indices: Array,
        pred_bounds: Array,
        pred_indices: Array,
        weight: Array | None,
    ) -> Array | None: ...
    def merge(self, other: SetCounters) -> None: ...
    def counts(self, only_named: bool) -> tuple[Array, Array]: ...
