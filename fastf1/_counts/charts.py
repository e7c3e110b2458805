"""The numbers behind a report's pictures. They are small, whatever was counted, and hold no row."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from .._types import Array

MAX_CURVE_POINTS = 500


@dataclass(eq=False)
class Curve:
    """`x` rises, and `y` lies from 0 to 1."""

    title: str
    x_name: str
    y_name: str
    x: Array
    y: Array
    x_range: tuple[float, float] = (0, 1)
    guide: tuple[float, float] | None = None  # the heights of a dashed line's ends, such as chance
    marked: tuple[float, float] | None = None  # the point that the threshold gives
    is_continuous: bool = True  # else each point is drawn too


@dataclass(eq=False)
class Confusions:
    """True classes by predicted ones. Where some are left out, a last column holds predictions of those."""

    labels: Array
    matrix: Array
    n_classes: int

    @property
    def title(self) -> str:
        if len(self.labels) == self.n_classes:
            return "Confusion matrix"
        return f"The {len(self.labels)} most confused of {self.n_classes:,} classes"

    @property
    def shares(self) -> Array:
        """Of each cell in its true class."""
        support = self.matrix.sum(axis=1, keepdims=True)
        shares: Array = self.matrix / np.where(support == 0, 1, support)
        return shares


Chart: TypeAlias = Curve | Confusions


def thinned(x: Array, y: Array, max_points: int = MAX_CURVE_POINTS) -> tuple[Array, Array]:
    """Of a long curve, the points on either side of even steps along it. No pixel shows the others."""
    if len(x) <= max_points:
        return x, y
    way = np.append(0, np.cumsum(np.abs(np.diff(x)) + np.abs(np.diff(y))))
    after = way.searchsorted(np.linspace(0, way[-1], max_points // 2))
    points = np.unique(np.concatenate([np.maximum(after - 1, 0), after]))
    return x[points], y[points]


def short_number(value: float) -> str:
    for unit, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= 0.9995 * unit:
            return f"{value / unit:.3g}{suffix}"
    return f"{value:.3g}"
