from .._types import Array

BLOCK_ROWS: int

class UnreadableLabel(Exception): ...

def key_range(array: Array) -> tuple[int, int]: ...
def without_keys(
    true: Array, pred: Array, weight: Array | None, start: int, stop: int, ignored: Array
) -> tuple[Array, Array, Array | None]: ...
