from typing import Any

from sklearn.metrics.pairwise import *  # type: ignore[import-untyped]  # noqa: F403

def __getattr__(name: str) -> Any: ...
