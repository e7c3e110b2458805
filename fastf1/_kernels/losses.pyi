from typing import Any, TypeAlias

from numpy.typing import NDArray

_Array: TypeAlias = NDArray[Any]

def sum_binary(
    outcomes: _Array, probabilities: _Array, weights: _Array | None, epsilon: float, edges: _Array | None
) -> _Array | None: ...
def sum_binary_groups(
    bounds: _Array,
    outcomes: _Array,
    probabilities: _Array,
    weights: _Array | None,
    epsilon: float,
    edges: _Array | None,
) -> _Array | None: ...
def sum_cells(
    cells: _Array, probabilities: _Array, weights: _Array | None, epsilon: float, edges: _Array | None
) -> _Array | None: ...
def sum_multiclass(
    true: _Array,
    probabilities: _Array,
    weights: _Array | None,
    epsilon: float,
    edges: _Array | None,
    top: _Array | None,
) -> tuple[_Array, float] | None: ...
