from typing import Any

from sklearn.metrics.cluster import *  # type: ignore[import-untyped]  # noqa: F403

def __getattr__(name: str) -> Any: ...
