from collections.abc import Callable, Iterable
from typing import Any

from .._types import Array

def join_integers(rows: list[Any] | Array) -> tuple[Array, Array] | None: ...
def join_objects(
    rows: list[Any] | Array, as_list: Callable[[Any, int], Iterable[Any]]
) -> tuple[Array, list[Any]]: ...
