from typing import Any, TypeAlias

from numpy.typing import NDArray

_Array: TypeAlias = NDArray[Any]

def rank_labels(truth: _Array, scores: _Array, rising: _Array | None) -> _Array: ...
def discount_gains(
    gains: _Array, scores: _Array, rising: _Array | None, discount_before: _Array
) -> _Array: ...
