from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Codes: TypeAlias = NDArray[np.int32]
_Numbers: TypeAlias = NDArray[np.int64]

IGNORED: int
INVALID: int
STARTS: int
CONTINUES: int
ENDS: int
ILLEGAL: int

def codes_of_ids(ids: NDArray[Any], table: _Codes, low: int) -> _Codes: ...
def bounds_of_lists(sentences: list[Any], as_list: Callable[[Any, int], Iterable[Any]]) -> _Numbers: ...
def codes_of_lists(sentences: list[Any], size: int, code_of: Mapping[Any, int]) -> _Codes: ...
def match(
    true: _Codes, pred: _Codes, bounds: _Numbers, rules: bytes, n_types: int, by_sentence: bool
) -> tuple[_Numbers, _Numbers, _Numbers]: ...
