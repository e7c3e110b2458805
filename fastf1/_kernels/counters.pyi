from collections.abc import Iterable

from .._types import Array

class Counters:
    storage: Array
    weighted: bool
    def __init__(self, planes: int, items: int, lanes: int, weighted: bool) -> None: ...
    def add(self, items: Array, counts: Iterable[Array]) -> None: ...
