"""Runs one call through scikit-learn and through us, and compares all that a caller can see."""

import warnings

import numpy as np
from sklearn import metrics

import fastf1

NAMES = [name for name in fastf1.__all__ if name in metrics.__all__ and name != "get_scorer"]


def outcome(function, *args, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = function(*args, **options)
        except Exception as error:
            return error, []
    # NumPy's own warnings are accidents of the arithmetic.
    return result, [warning.category for warning in caught if warning.category is not RuntimeWarning]


def assert_equal(ours, theirs):
    assert type(ours) is type(theirs)
    if isinstance(theirs, dict):
        assert list(ours) == list(theirs)
        assert_equal(tuple(ours.values()), tuple(theirs.values()))
    elif isinstance(theirs, tuple):
        for mine, other in zip(ours, theirs, strict=True):
            assert_equal(mine, other)
    elif theirs is None or isinstance(theirs, str):
        assert ours == theirs
    else:
        np.testing.assert_allclose(ours, theirs, rtol=1e-12, atol=1e-12, strict=True)


def assert_same(name, *args, **options):
    """Returns whether the call gave a result."""
    theirs, their_warnings = outcome(getattr(metrics, name), *args, **options)
    ours, our_warnings = outcome(getattr(fastf1, name), *args, **options)
    try:
        if isinstance(theirs, Exception):
            assert isinstance(ours, type(theirs))
            return False
        if isinstance(ours, Exception):
            raise ours
        assert_equal(ours, theirs)
        assert len(our_warnings) == len(their_warnings)
        assert all(map(issubclass, our_warnings, their_warnings))
    except AssertionError as error:
        call = f"{name}{args} {options}"
        raise AssertionError(
            f"{call}\nours: {ours!r} {our_warnings}\ntheirs: {theirs!r} {their_warnings}"
        ) from error
    return True
