"""Pickles name a public class as users do, so that they outlive a move of its file. This file stays."""

import importlib
from typing import Any, SupportsIndex


def blank(name: str) -> Any:
    public = getattr(importlib.import_module(__package__), name)
    return public.__new__(public)


class PickledByName:
    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        reduced, name = super().__reduce_ex__(2), type(self).__name__
        if getattr(importlib.import_module(__package__), name, None) is not type(self):  # a user's subclass
            return reduced
        return blank, (name,), *reduced[2:]
