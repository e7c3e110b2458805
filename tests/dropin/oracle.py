"""Runs one call through scikit-learn and through us, and compares all that a caller can see."""

import functools
import inspect
import warnings

import numpy as np
import sklearn
from sklearn import calibration, metrics

import fastf1

# The module of scikit-learn that each of our functions stands in for.
HOMES = {name: metrics for name in fastf1.__all__ if name in metrics.__all__ and name != "get_scorer"}
HOMES["calibration_curve"] = calibration
NAMES = list(HOMES)
OF_LABELS = [
    name
    for name in NAMES
    if [*inspect.signature(getattr(HOMES[name], name)).parameters][1] in ("y_pred", "y2")
]
# The functions behave as in 1.9. What 1.10 changed is allowed for here, and listed in docs/scikit-learn.md.
IS_1_10 = tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 10)
IN_THE_TYPE_OF_SCORES = {"confusion_matrix_at_thresholds", "precision_recall_curve", "roc_curve", "det_curve"}
IN_THE_TYPE_OF_SCORES |= {"roc_auc_score", "average_precision_score", "label_ranking_average_precision_score"}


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


def reference(name):
    """scikit-learn's function, without the changes of 1.10."""
    function = getattr(HOMES[name], name)

    def with_float64_counts(y_true, y_score, *args, **options):
        dtype = np.asarray(y_score).dtype
        if dtype not in (np.float16, np.float32):
            return function(y_true, y_score, *args, **options)
        result = function(y_true, np.asarray(y_score, np.float64), *args, **options)
        if name in ("confusion_matrix_at_thresholds", "precision_recall_curve"):
            return *result[:-1], result[-1].astype(dtype)  # their thresholds are the scores as given
        return result

    def with_a_numpy_sum(*args, **options):
        is_sum = options.get("sample_weight") is not None and not options.get("normalize", True)
        return (np.float64 if is_sum else float)(function(*args, **options))

    as_before = dict.fromkeys(IN_THE_TYPE_OF_SCORES, with_float64_counts) | {
        "precision_recall_fscore_support": functools.partial(function, average=None),
        "calibration_curve": functools.partial(function, n_bins=5, strategy="uniform"),
        "zero_one_loss": with_a_numpy_sum,
    }
    return as_before.get(name, function) if IS_1_10 else function


def assert_same(name, *args, **options):
    """Returns whether the call gave a result."""
    theirs, their_warnings = outcome(reference(name), *args, **options)
    ours, our_warnings = outcome(getattr(fastf1, name), *args, **options)
    try:
        if isinstance(theirs, Exception):
            assert isinstance(ours, type(theirs))
            return False
        if isinstance(ours, Exception):
            raise ours
        if IS_1_10 and name == "roc_auc_score" and type(theirs) is float:
            ours = float(ours)  # 1.9 lets a NumPy number or the integer 0 through
        assert_equal(ours, theirs)
        assert len(our_warnings) == len(their_warnings)
        assert all(map(issubclass, our_warnings, their_warnings))
    except AssertionError as error:
        call = f"{name}{args} {options}"
        raise AssertionError(
            f"{call}\nours: {ours!r} {our_warnings}\ntheirs: {theirs!r} {their_warnings}"
        ) from error
    return True
