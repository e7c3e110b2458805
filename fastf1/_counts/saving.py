"""Saving, pickling and loading, for every type of counts."""

from __future__ import annotations

import io
import os
from abc import ABC, abstractmethod
from typing import IO, TYPE_CHECKING, Any, ClassVar, TypeAlias, cast

from .._pickling import PickledByName
from . import fileformat
from .fileformat import DamagedError, Fields, Path

if TYPE_CHECKING:
    from .grouped.counts import GroupedCounts
    from .multilabel.counts import MultilabelCounts
    from .ranks.counts import RankCounts
    from .single_label.counts import Counts
    from .spans.counts import SpanCounts
    from .thresholds.counts import ThresholdCounts

    AnyCounts: TypeAlias = (
        Counts | MultilabelCounts | ThresholdCounts | RankCounts | SpanCounts | GroupedCounts
    )


class Saveable(PickledByName, ABC):
    _types: ClassVar[dict[str, type[Saveable]]] = {}
    _saved_as: ClassVar[str]

    def __init_subclass__(cls, saved_as: str | None = None) -> None:
        super().__init_subclass__()
        if saved_as:
            cls._saved_as = saved_as
            Saveable._types[saved_as] = cls

    @abstractmethod
    def _fields(self) -> Fields: ...

    @abstractmethod
    def _restore(self, fields: Fields) -> None:
        """Initialises from fields that may break any rule."""

    def save(self, path: Path) -> None:
        """Write the counts to a file that `fastf1.load` reads. It is replaced whole or not at all.

        Parameters
        ----------
        path : str or path

        Examples
        --------
        >>> fastf1.Counts().update([0, 1], [0, 0]).save("monday.counts")
        """
        with fileformat.atomic_writer(path) as file:
            file.writelines(fileformat.encode({"type": self._saved_as, **self._fields()}))

    def __getstate__(self) -> bytes:
        return b"".join(fileformat.encode({"type": self._saved_as, **self._fields()}))

    def __setstate__(self, state: bytes) -> None:
        self._restore(_decode(io.BytesIO(state), "The pickle"))


def _decode(file: IO[bytes], name: str) -> Fields:
    # The fields may name any type, and a type is known once it is imported.
    from .grouped import counts as grouped  # noqa: F401
    from .multilabel import counts as multilabel  # noqa: F401
    from .ranks import counts as ranks  # noqa: F401
    from .single_label import counts  # noqa: F401
    from .spans import counts as spans  # noqa: F401
    from .thresholds import counts as thresholds  # noqa: F401

    return fileformat.decode(file, name)


def read_counts(file: IO[bytes], name: str) -> Any:
    try:
        fields = _decode(file, name)
        kind = Saveable._types.get(fileformat.value_field(fields, "type", str))
        if kind is None:
            raise DamagedError("it holds an unknown type of counts")
        restored = kind.__new__(kind)
        restored._restore(fields)
    except DamagedError as error:
        raise ValueError(f"{name} is damaged: {error}. Restore it from a copy, or count again.") from error
    return restored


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
