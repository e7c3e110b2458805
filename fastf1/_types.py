"""Type names that every layer shares."""

from typing import Any, Literal, TypeAlias, TypedDict

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]

# A NumPy array, a list, or a pandas, Polars, Arrow, SciPy or PyTorch object: no one protocol covers them.
Data: TypeAlias = Any

# A number, a bool, a string, bytes or a NumPy scalar.
Label: TypeAlias = Any

ZeroDivision: TypeAlias = Literal["warn"] | float


class ScoreOptions(TypedDict, total=False):
    """The keywords that do not change the type of a score, for overloads."""

    labels: Data
    pos_label: Label
    zero_division: ZeroDivision
