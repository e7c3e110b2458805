from typing import Any

import numpy as np
from numpy.typing import NDArray

def checked_copies(
    true: NDArray[Any], scores: NDArray[Any], low: float, high: float
) -> tuple[NDArray[np.int64], NDArray[Any]] | None: ...
def normalise(values: NDArray[np.float64]) -> NDArray[np.float64]: ...
