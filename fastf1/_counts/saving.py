"""Saving and pickling, for every type of counts."""

from __future__ import annotations

import importlib
import io
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, ClassVar

from .._pickling import PickledByName
from . import fileformat
from .fileformat import Fields, Path, ensure
from .record import Record, check_same_settings

if TYPE_CHECKING:
    from typing_extensions import Self

_TYPES: dict[str, type[Saveable]] = {}


class Saveable(PickledByName, ABC):
    _saved_as: ClassVar[str]
    # The options, by keyword, that shaped the counts from outside, such as a threshold. Values are JSON's.
    _context: Mapping[str, Any] = {}

    def __init_subclass__(cls, saved_as: str | None = None) -> None:
        super().__init_subclass__()
        if saved_as:
            cls._saved_as = saved_as
            _TYPES[saved_as] = cls

    @abstractmethod
    def __copy__(self) -> Self: ...

    @abstractmethod
    def _fields(self, with_samples: bool = True) -> Fields: ...

    @abstractmethod
    def _restore(self, fields: Fields) -> None:
        """Initialises from fields that may break any rule."""

    @abstractmethod
    def _mapped(self, change: Callable[[Any], Record]) -> Any: ...

    @property
    @abstractmethod
    def _settings(self) -> Mapping[str, Any]: ...

    def _with_context(self, **context: Any) -> Self:
        counts = self.__copy__()
        counts._context = {**self._context, **context}
        return counts

    def _check_alike(self, other: Saveable) -> None:
        """Refuses counts whose numbers mean something else, and so can neither be added nor compared."""
        check_same_settings(self._context, other._context)
        check_same_settings({**self._context, **self._settings}, {**other._context, **other._settings})

    def save(self, path: Path) -> None:
        """Write the counts to a file that `fastf1.load` reads. It is written whole or not at all.

        Each sample's own labels are saved only under `keep_samples=True`.

        Parameters
        ----------
        path : str or path
            A file that exists already must hold saved counts or be empty.

        Examples
        --------
        >>> fastf1.Counts().update([0, 1], [0, 0]).save("monday.counts")
        """
        fileformat.check_replaceable(path)
        with fileformat.atomic_writer(path) as file:
            file.write(self._encode(with_samples=False))

    def _encode(self, with_samples: bool) -> bytes:
        fields = {"type": self._saved_as, **self._fields(with_samples), "context": self._context or None}
        return b"".join(fileformat.encode(fields))

    def _decode(self, fields: Fields) -> None:
        self._restore(fields)
        if "context" in fields:
            self._context = fileformat.value_field(fields, "context", dict)

    def __getstate__(self) -> bytes:
        """A pickle keeps the samples too, as it is how counts travel between processes."""
        return self._encode(with_samples=True)

    def __setstate__(self, state: bytes) -> None:
        self._decode(fileformat.decode(io.BytesIO(state), "The pickle"))


def saved_type(name: str) -> type[Saveable]:
    """A type is known once it is imported, and each of ours lives in a folder of its name."""
    if name not in _TYPES and re.fullmatch("[a-z-]+", name):
        with suppress(ModuleNotFoundError):
            importlib.import_module(f".{name.replace('-', '_')}.counts", __package__)
    ensure(name in _TYPES, "it holds an unknown type of counts")
    return _TYPES[name]
