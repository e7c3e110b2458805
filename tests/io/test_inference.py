"""The type that labels from text get, and the warnings about them."""

import numpy as np
import pytest

from fastf1._tables.inference import infer_labels


def inferred(*sides):
    arrays = [np.array(side, object) if isinstance(side, list) else side for side in sides]
    return [side.tolist() for side in infer_labels(arrays, [isinstance(side, list) for side in sides])]


@pytest.mark.parametrize(
    ("true", "pred", "expected"),
    [
        (["0", "1"], ["False", "TRUE"], [[0, 1], [0, 1]]),
        (["true"], ["0.0", "1"], [[1], [0, 1]]),
        (np.array([False, True]), ["True"], [[0, 1], [1]]),
        (["false", "true"], ["true"], [["false", "true"], ["true"]]),
        (["0", "12"], ["0.000000000000000000e+00", "1.200000000000000000e+01"], [[0, 12], [0, 12]]),
        (np.array([1, 2]), ["1.0"], [[1, 2], [1]]),
        (np.array([1, 2]), ["1", "x", "y"], [["1", "2"], ["1", "x", "y"]]),
        (np.array(["1", "2"], object), ["1"], [["1", "2"], ["1"]]),
    ],
)
def test_both_sides_get_one_kind(true, pred, expected):
    assert inferred(true, pred) == expected


def test_true_is_no_number_beside_other_numbers():
    with pytest.warns(UserWarning, match="No predicted label"):
        assert inferred(["0", "2"], ["false", "true"]) == [["0", "2"], ["false", "true"]]


@pytest.mark.parametrize(
    ("true", "pred", "advice"),
    [
        (["a b", "c"], ["b a", "c"], "--multilabel --label-separator ' '"),
        (["a", "b"], ["a|b", "b"], r"--multilabel --label-separator '\|'"),
        (["a", "b"], ["a, b", "b"], "--multilabel --label-separator ','"),
        (["['a']", "[]"], ["[]"], r"--multilabel\.$"),
    ],
)
def test_labels_that_look_like_lists(true, pred, advice):
    with pytest.warns(UserWarning, match=advice):
        inferred(true, pred)


@pytest.mark.parametrize(
    "labels", [["very good", "good", "very bad"], ["[PAD]", "a"], ["Cause(e1,e2)", "Cause(e2,e1)"]]
)
def test_labels_that_do_not(labels):
    assert inferred(labels, labels) == [labels, labels]
