from .._types import Array

WINDOW: int

def resampled_sums(
    bounds: Array, units: Array, counts: Array, draws: Array, starts: Array, n_resamples: int
) -> Array: ...
