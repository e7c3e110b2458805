from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

IGNORED: int
INVALID: int
STARTS: int
CONTINUES: int
ENDS: int
ILLEGAL: int

class CodeTable:
    def __init__(self, codes: Sequence[int] | NDArray[np.int32], low: int) -> None: ...

class Matcher:
    counts: NDArray[np.int64]
    def __init__(
        self,
        bounds: NDArray[np.int64],
        rules: Sequence[int],
        by_sentence: bool,
        take: Callable[[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]], None],
    ) -> None: ...
    def add(
        self,
        first_row: int,
        true_keys: NDArray[Any],
        true_table: CodeTable,
        pred_keys: NDArray[Any],
        pred_table: CodeTable,
    ) -> tuple[NDArray[np.int64], NDArray[np.int64]] | None: ...
