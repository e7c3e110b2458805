from .._types import Array

BLOCK_ROWS: int

class UnreadableLabel(Exception): ...

def key_range(array: Array) -> tuple[int, int]: ...
