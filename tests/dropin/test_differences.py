"""Where scikit-learn is wrong or crashes: the table of differences in the docs, against exact arithmetic."""

import enum
import math
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from plain import exact_agreement, noisy_labels
from scipy import sparse

import fastf1


def test_large_ids_are_compared_exactly():
    ids = [2**53, 2**53 + 1]
    assert fastf1.accuracy_score(pd.Series(ids, dtype="Int64"), pd.Series(ids[::-1], dtype="Int64")) == 0
    assert fastf1.f1_score(np.array(ids, "u8"), np.array(ids[::-1]), average="macro") == 0
    assert fastf1.accuracy_score(np.array([2**64 - 1, 1], "u8"), [-1, 1]) == 0.5
    assert fastf1.accuracy_score([2**63, 2**63 + 1, 1], [2**63, 2**63, 1]) == 2 / 3


def test_sums_do_not_take_the_dtype_of_the_weights():
    same = [1, 1, 1]
    assert fastf1.accuracy_score(same, same, normalize=False, sample_weight=np.ones(3, bool)) == 3
    assert fastf1.accuracy_score(same, same, normalize=False, sample_weight=np.full(3, 100, "i1")) == 300
    labels, tenths = np.arange(200_000) % 2, np.full(200_000, 0.1, "f4")
    assert fastf1.zero_one_loss(labels, labels, normalize=False, sample_weight=tenths) == 0
    table = fastf1.multilabel_confusion_matrix(labels, labels, sample_weight=np.ones(200_000, "f2"))
    assert table[0].tolist() == [[100_000, 0], [0, 100_000]]
    ones = np.ones((1, 3), int)
    assert (
        fastf1.multilabel_confusion_matrix(ones, ones, sample_weight=np.array([100], "i1"), samplewise=True)[
            0, 1, 1
        ]
        == 300
    )


def test_huge_whole_weights_stay_exact_and_never_wrap():
    assert fastf1.confusion_matrix([0, 0, 1], [0, 0, 1], sample_weight=[2**60, 1, 1])[0, 0] == 2**60 + 1
    assert fastf1.confusion_matrix([0, 0, 1], [0, 0, 1], sample_weight=[2**62, 2**62, 1])[0, 0] == 2.0**63
    ratios = fastf1.class_likelihood_ratios([0, 0, 1, 1, 1], [0, 1, 1, 1, 0], sample_weight=[2 * 10**9] * 5)
    assert ratios == pytest.approx((4 / 3, 2 / 3))


def test_no_count_is_negative():
    for seed in range(100):
        weights = np.random.default_rng(seed).random(50)
        table = fastf1.multilabel_confusion_matrix(
            noisy_labels(50, 3, seed)[0], [0] * 50, sample_weight=weights
        )
        assert table.min() >= 0


@pytest.mark.parametrize("scale", [1e-170, 1e-90, 1, 1e80, 1e160])
@pytest.mark.parametrize("heaviest", [1, 1e17])
def test_mcc_and_kappa_at_extreme_weights(scale, heaviest):
    true, pred = noisy_labels(40, 3)
    weights = np.random.default_rng(0).random(40) * scale
    weights[np.argmax(true == pred)] *= heaviest
    signed_square, kappa = exact_agreement(true, pred, weights)
    mcc = fastf1.matthews_corrcoef(true, pred, sample_weight=weights)
    assert mcc * abs(mcc) == pytest.approx(float(signed_square), abs=1e-12)
    assert fastf1.cohen_kappa_score(true, pred, sample_weight=weights) == pytest.approx(
        float(kappa), abs=1e-12
    )
    assert fastf1.matthews_corrcoef(true, true, sample_weight=weights) == pytest.approx(1, abs=1e-15)


def test_memory_is_linear_in_the_classes():
    k = 300_000
    true, pred = np.arange(k), np.arange(k) // 2 * 2
    tracemalloc.start()
    scores = [
        function(true, pred)
        for function in (fastf1.matthews_corrcoef, fastf1.cohen_kappa_score, fastf1.balanced_accuracy_score)
    ]
    scores.append(fastf1.cohen_kappa_score(true, pred, weights="quadratic"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert scores == pytest.approx([0.5, 0.5, 0.5, 1], abs=1e-5)
    assert peak < 400 * k
    with pytest.raises(MemoryError, match=r"limit is 32,768 .*sparse=True"):
        fastf1.confusion_matrix(true, pred)


def test_a_wide_sparse_matrix_costs_only_its_entries():
    wide = sparse.csr_array(([1, 1], [5, 10**9 - 1], [0, 1, 2]), (2, 10**9))
    assert fastf1.accuracy_score(wide, wide) == fastf1.f1_score(wide, wide, average="micro") == 1


def test_stored_zeros_are_zeros_and_duplicates_count_once():
    true = sparse.csr_array(([1, 0, 1, 1], [0, 1, 1, 1], [0, 2, 4]), (2, 2))
    for form in (true, sparse.coo_array((true.data, ([0, 0, 1, 1], true.indices)))):
        assert fastf1.multilabel_confusion_matrix(form, np.eye(2)).tolist() == [[[1, 0], [0, 1]]] * 2
        assert fastf1.hamming_loss(form, np.eye(2)) == 0
    assert true.data.tolist() == [1, 0, 1, 1]


@pytest.mark.parametrize(
    ("true", "options", "message"),
    [
        ([[-1, 1], [1, -1]], {}, "holds -1 at row 0, column 0"),
        (np.array([[0, 16], [16, 0]], "u1"), {}, "holds 16"),
        (np.ma.array([0, 1], mask=[0, 1]), {}, "masked at position 1"),
        (np.array(["NaT", "2020-01-01"], "M8[D]"), {}, "missing label .* position 0"),
        (["a", math.nan], {}, "missing label .* position 1"),
        ([0, 1], {"labels": ["0", "1"]}, "labels holds text"),
        (["0", "1"], {"labels": [0, 1]}, "labels holds numbers"),
        (sparse.coo_array(np.array([0, 1])), {}, "sparse with shape"),
    ],
)
def test_refused_by_name(true, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fastf1.f1_score(true, true, average="micro", **options)


Side = enum.Enum("Side", {"left": "x", "right": "y"}, type=str)


@pytest.mark.parametrize(
    "classes",
    [
        np.array(["x", "y"], np.dtypes.StringDType()),
        np.array([b"x", b"y"]),
        np.array([3, 4], object),
        np.array([False, True], object),
        np.array(list(Side), object),
        np.array(["x", "x\0"], object),
    ],
)
def test_accepted_as_well(classes):
    for form in (np.asarray, list):
        assert fastf1.confusion_matrix(form(classes[[0, 1]]), form(classes[[0, 0]])).tolist() == [
            [1, 0],
            [1, 0],
        ]


def test_matrices_that_scipy_would_reject():
    for true in (
        np.eye(2, dtype="f2"),
        np.eye(2, dtype=">i4"),
        pd.DataFrame({"a": [1, 0], "b": [False, True]}),
    ):
        assert fastf1.f1_score(true, [[1, 0], [1, 1]], average="micro") == 0.8


def test_a_class_named_like_a_summary_row_keeps_its_row():
    report = fastf1.classification_report(["accuracy", "b"], ["accuracy", "b"], output_dict=True)
    assert (report["accuracy"], report["accuracy (class)"]["support"]) == (1, 1)


def test_options_that_scikit_learn_misreads():
    assert [fastf1.f1_score([0], [0], zero_division=value) for value in (np.int64(0), np.float32(1))] == [
        0,
        1,
    ]
    assert [fastf1.fbeta_score([1, 1], [1, 0], beta=beta) for beta in (1e154, 1e200, 1e-200)] == [0.5, 0.5, 1]


def test_degenerate_likelihood_ratios():
    for true, labels in (([1, 1], None), ([0, 1], [0, 1, 2])):
        with pytest.raises(ValueError, match="exactly 2 classes"):
            fastf1.class_likelihood_ratios(true, true, labels=labels)
    with pytest.warns(fastf1.UndefinedMetricWarning, match="no positives"):
        assert fastf1.class_likelihood_ratios([0, 0], [0, 1], replace_undefined_by=1.0) == (1, 1)
    assert fastf1.class_likelihood_ratios([0, 0, 1], [0, 1, 1], replace_undefined_by=float("nan")) == (2, 0)
