from collections.abc import Iterable

from .._types import Array

class Counters:
    lanes: int
    weighted: bool
    def __init__(self, planes: int, items: int, lanes: int, weighted: bool) -> None: ...
    def absorb(self, other: Counters) -> None: ...
    def add(self, items: Array, counts: Iterable[Array]) -> None: ...
