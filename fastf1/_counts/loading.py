"""Reading saved counts of any type."""

from __future__ import annotations

import os
from typing import IO, TYPE_CHECKING, Any, TypeAlias, cast

from . import fileformat
from .fileformat import DamagedError, Path
from .saving import saved_type

if TYPE_CHECKING:
    from .grouped.counts import GroupedCounts
    from .multilabel.counts import MultilabelCounts
    from .ranks.counts import RankCounts
    from .scores.counts import ScoreCounts
    from .single_label.counts import Counts
    from .spans.counts import SpanCounts
    from .thresholds.counts import ThresholdCounts

    AnyCounts: TypeAlias = (
        Counts | MultilabelCounts | ThresholdCounts | ScoreCounts | RankCounts | SpanCounts | GroupedCounts
    )


def read_counts(file: IO[bytes], name: str) -> Any:
    try:
        fields = fileformat.decode(file, name)
        kind = saved_type(fileformat.value_field(fields, "type", str))
        counts = kind.__new__(kind)
        counts._decode(fields)
    except DamagedError as error:
        raise ValueError(f"{name} is damaged: {error}. Restore it from a copy, or count again.") from error
    return counts


def load(path: Path | IO[bytes]) -> AnyCounts:
    """Read the counts that `save` wrote. No code in the file is run.

    Parameters
    ----------
    path : str, path or binary file

    Returns
    -------
    counts of the type that was saved

    Examples
    --------
    >>> fastf1.Counts().update([0, 1], [0, 0]).save("monday.counts")
    >>> fastf1.load("monday.counts").score("accuracy")
    0.5
    """
    if hasattr(path, "readline"):
        return read_counts(cast(IO[bytes], path), repr(getattr(path, "name", "The file")))
    with open(os.fspath(path), "rb") as file:
        return read_counts(file, repr(os.fspath(path)))
