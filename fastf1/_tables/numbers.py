"""Numbers that are written as text."""

import math
import re
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from .._types import Array
from .arrow import to_numpy
from .inference import SPACES as SPACES

_GROUPS_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")
_TRUTH_VALUES = {"true": 1.0, "t": 1.0, "yes": 1.0, "y": 1.0, "false": 0.0, "f": 0.0, "no": 0.0, "n": 0.0}


def numbers_of_text(text: Any) -> Array:
    """Strings as float64, with NaN for what is no number. True and false are 1 and 0."""
    with suppress(pa.ArrowInvalid):
        return to_numpy(text.cast(pa.float64()))
    encoded = text.dictionary_encode(null_encoding="encode")
    numbers = np.array([_number(value or "") for value in encoded.dictionary.to_pylist()])
    return numbers[to_numpy(encoded.indices)]


def _number(text: str) -> float:
    """A decimal comma is read as such unless it could group thousands."""
    text = text.strip(SPACES)
    try:
        return math.nan if _GROUPS_THOUSANDS.fullmatch(text) else float(text.replace(",", "."))
    except ValueError:
        return _TRUTH_VALUES.get(text.lower(), math.nan)
