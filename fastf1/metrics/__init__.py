"""All of `sklearn.metrics`: our function where there is one, and else scikit-learn's own.

scikit-learn is imported when one of its names is first used.

>>> from fastf1 import metrics
>>> metrics.f1_score is fastf1.f1_score
True
>>> metrics.r2_score.__module__
'sklearn.metrics._regression'
"""

import importlib as _importlib
import typing as _typing

from .._errors import require as _require

_package = _importlib.import_module("..", __name__)
# scikit-learn keeps calibration_curve in another module.
_OURS = {name for name, home in _package._HOMES.items() if "._sklearn." in home} - {"calibration_curve"}


def get_scorer(scoring: _typing.Any) -> _typing.Any:
    """`fastf1.get_scorer`, and scikit-learn's for the names that it lacks, such as "r2"."""
    try:
        return _package.get_scorer(scoring)
    except ValueError:
        return _require("sklearn.metrics", "sklearn").get_scorer(scoring)


def __dir__() -> list[str]:
    try:
        theirs = [*_importlib.import_module("sklearn.metrics").__all__]
    except ModuleNotFoundError:
        theirs = []
    return sorted({*_OURS, "get_scorer", *theirs})


def __getattr__(name: str) -> object:
    if name == "__all__":
        return __dir__()
    if name in _OURS:
        home = _package
    elif name.startswith("_"):  # tools probe for such names, which is no reason to load scikit-learn
        home = None
    else:
        try:
            home = _require("sklearn.metrics", "sklearn")
        except ModuleNotFoundError as error:
            raise ModuleNotFoundError(f"fastf1 has no {name} of its own. {error}", name=error.name) from None
    if home is None or not hasattr(home, name):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(home, name)
    return globals()[name]
