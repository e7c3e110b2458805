from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

def bounds_of_lists(
    sentences: list[Any], as_list: Callable[[Any, int], Iterable[Any]]
) -> NDArray[np.int64]: ...

class TagNumbers:
    tags: list[Any]
    def keys_of(self, sentences: list[Any], skip: int, size: int) -> NDArray[np.int32]: ...
