"""How far a job has come, for whoever draws it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class Progress:
    """Readers add to `done`, in bytes of input. Another thread may ask for `fraction` at any time."""

    def __init__(self) -> None:
        self.total = self.done = 0.0
        self._query: tuple[Any, float] | None = None

    @contextmanager
    def query(self, connection: Any, size: float) -> Iterator[None]:
        """Follows the queries of a DuckDB connection, which read `size` bytes."""
        self._query = connection, size
        try:
            yield
        finally:
            self._query = None
        self.done += size

    def fraction(self) -> float:
        query = self._query
        running = max(query[0].query_progress(), 0) / 100 * query[1] if query else 0
        return min((self.done + running) / (self.total or 1), 1)
