from typing import Any

import numpy as np
from numpy.typing import NDArray

BFLOAT16: np.dtype[np.void]

def widen(halves: NDArray[Any]) -> NDArray[np.float32]: ...
