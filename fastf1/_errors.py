"""The exceptions and warnings that every layer shares."""

import importlib
import sys
import warnings
from functools import cache
from types import FrameType, ModuleType
from typing import Any, TypeVar

_Class = TypeVar("_Class", bound=type)


class UndefinedMetricWarning(UserWarning):
    """A score would divide by zero, and was replaced.

    Where scikit-learn is loaded, filters on its class of this name catch this warning too.

    >>> import warnings
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("ignore", fastf1.UndefinedMetricWarning)
    ...     fastf1.precision_score([0, 1], [0, 0])
    0.0
    """


class InvalidParameterError(ValueError, TypeError):
    """An argument has a value or a type that the function does not take."""


class LabelError(ValueError, TypeError):
    """A value cannot be a label. scikit-learn raises either base, depending on the container."""

    culprit: tuple[str, Any, Any] | None = None  # the argument, the position and the value


class RowError(ValueError):
    """A fault in a row of a batch. `problem` goes on from "Row 5 of 'a.csv'"."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(row, problem)
        self.row, self.problem = row, problem

    def __str__(self) -> str:
        return f"Row {self.row + 1} {self.problem}"


class TooLargeError(MemoryError, ValueError):
    """The result would pass a stated limit on size."""


_SKLEARN_MODULES: dict[type, str] = {
    UndefinedMetricWarning: "sklearn.exceptions",
    InvalidParameterError: "sklearn.utils._param_validation",
}


def catchable(ours: _Class) -> _Class:
    """`ours`, or a class that is also scikit-learn's of the same name if a caller could be naming that."""
    theirs = getattr(sys.modules.get(_SKLEARN_MODULES.get(ours, "")), ours.__name__, None)
    return ours if theirs is None else _inherit_both(ours, theirs)  # type: ignore[return-value]


@cache
def _inherit_both(ours: type, theirs: type) -> type:
    members = {"__module__": ours.__module__, "__reduce__": lambda self: (_rebuild, (ours, self.args))}
    return type(ours.__name__, (ours, theirs), members)


def _rebuild(ours: type, args: tuple[Any, ...]) -> Any:
    return catchable(ours)(*args)


def invalid_parameter(name: str, value: object, expected: str) -> InvalidParameterError:
    return catchable(InvalidParameterError)(f"{name}={brief(value)} is not valid. Pass {expected}.")


def changed_input(name: str) -> str:
    """For a fault that a kernel met and that is gone when it is looked for."""
    return f"{name} changed while it was being counted. Pass a copy that nothing writes to."


def brief(value: Any) -> str:
    """A value as a message shows it: a plain Python literal, cut short if it is long."""
    is_number_or_text = getattr(value, "shape", None) == () and getattr(value.dtype, "kind", "O") in "biufUS"
    text = repr(value.item() if is_number_or_text else value)
    return text if len(text) <= 80 else text[:77] + "..."


def listing(values: Any, max_shown: int = 8) -> str:
    shown = ", ".join(brief(value) for value in values[:max_shown])
    return shown if len(values) <= max_shown else f"{shown} and {len(values) - max_shown:,} more"


def warn(message: str, category: type[Warning] = UserWarning, module: str | None = None) -> None:
    """Warns at the caller's line, on every call. `module` is what filters on a module will see."""
    frame: FrameType = sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(f"{__package__}."):
        frame = frame.f_back
    module = module or frame.f_globals.get("__name__", "<unknown>")
    warnings.warn_explicit(message, catchable(category), frame.f_code.co_filename, frame.f_lineno, module)


def require(module: str, extra: str) -> ModuleType:
    """Imports an optional dependency, or says how to get it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(missing_extra(error, extra), name=error.name) from error


def missing_extra(error: ModuleNotFoundError, extra: str) -> str:
    return (
        f"This needs {(error.name or '').partition('.')[0]}, which comes with the {extra!r} extra of "
        f'fastf1-metrics. In a checkout of the project, run: pip install ".[{extra}]"'
    )
