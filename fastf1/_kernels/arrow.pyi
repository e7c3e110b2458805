from collections.abc import Iterator
from typing import Any

from numpy.typing import DTypeLike, NDArray

class Array:
    format: str
    name: str
    extension: str
    extension_metadata: str
    length: int
    offset: int
    null_count: int
    n_buffers: int
    children: list[Array]
    dictionary: Array | None
    addresses: tuple[int, ...]
    may_have_nulls: bool
    def buffer(self, index: int, dtype: DTypeLike, count: int) -> NDArray[Any]: ...

def import_array(schema_capsule: object, array_capsule: object) -> Array: ...
def import_stream(capsule: object) -> Iterator[Array]: ...
