"""The sort and the sweeps against NumPy."""

import threading
from unittest import mock

import numpy as np
import pytest

import fastf1
from fastf1._engine import sorting
from fastf1._engine.sorting import count_distinct, count_distinct_plainly
from fastf1._kernels import sweep

SHAPES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "ties": lambda rng, n: rng.integers(-6, 6, n) / 3,
    "constant": lambda rng, n: np.full(n, -2.5),
    "zeros": lambda rng, n: rng.choice([0.0, -0.0, 5e-324, -5e-324, 1e-45], n),
    "sorted": lambda rng, n: np.linspace(0, 1, n),
    "clusters": lambda rng, n: (
        rng.choice([1e-30, 1, 1e4], n) * (1 + rng.random(n) * 10.0 ** -rng.integers(1, 16, n))
    ),
    "saturated": lambda rng, n: 1 / (1 + np.exp(20 * rng.normal(size=n))),
}


def assert_as_plain(rng, scores):
    positive = rng.random(len(scores)) < rng.choice([0, 0.3, 1], p=[0.1, 0.8, 0.1])
    for weights in (None, rng.normal(size=len(scores))):
        found, wanted = (
            count(positive, scores, weights) for count in (count_distinct, count_distinct_plainly)
        )
        for ours, plain in zip(found, wanted, strict=True):
            np.testing.assert_array_equal(ours, plain, strict=True)
    if len(scores):
        negatives, positives = count_distinct_plainly(positive, scores, None)[1]
        for max_positives in (-1, len(scores)):  # by sorting, and by looking up
            with mock.patch.multiple(sorting, MAX_POSITIVES=max_positives, MAX_POSITIVE_SHARE=1):
                sums = sorting.sum_areas(positive, scores)
            assert sums == pytest.approx(sweep.areas(positives, negatives), rel=1e-13)


@pytest.fixture(params=["by sign", "in buckets"])
def either_way(request, monkeypatch):
    if request.param == "in buckets":
        monkeypatch.setattr(sorting, "MIN_ROWS_FOR_BUCKETS", 20)
        monkeypatch.setattr(sorting, "BUCKET_ROWS", 100)
        monkeypatch.setattr(sorting, "LOOKUP_THREAD_ROWS", 20)
    fastf1.set_num_threads(3)
    yield
    fastf1.set_num_threads(None)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_the_sort_agrees_with_the_plain_count(shape, dtype, either_way):
    rng = np.random.default_rng(0)
    for n in (0, 1, 2, 24, 25, 50, 333, 5000):
        assert_as_plain(rng, SHAPES[shape](rng, n).astype(dtype))


@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_any_finite_bits_are_sorted(dtype, either_way):
    rng = np.random.default_rng(0)
    scores = np.frombuffer(rng.bytes(80_000), dtype)
    assert_as_plain(rng, scores[np.isfinite(scores)])


@pytest.mark.parametrize("dtype", ["f2", "?", "u1", "i2", "i4", "u8", "i8", ">f8", ">f4", "g"])
def test_other_types_and_layouts_keep_their_type(dtype):
    rng = np.random.default_rng(0)
    scores = rng.integers(0, 100, 400).astype(dtype)
    unaligned = np.frombuffer(b"\0" + scores.tobytes(), dtype, offset=1)
    for layout in (scores, scores[::-2], unaligned):
        assert_as_plain(rng, layout)


def test_many_rows_at_the_real_limits():
    rng = np.random.default_rng(0)
    assert_as_plain(rng, rng.standard_normal(3 * sorting.MIN_ROWS_FOR_BUCKETS, "f4"))


def test_scores_that_change_meanwhile_give_counts_or_an_error(either_way):
    scores, stop = np.random.default_rng(0).normal(size=50_000), threading.Event()

    def flip():
        while not stop.is_set():
            np.negative(scores[::3], out=scores[::3])

    writer = threading.Thread(target=flip)
    writer.start()
    try:
        for _ in range(5):
            try:
                assert count_distinct(np.arange(len(scores)) % 2 == 0, scores, None)[1].sum() == len(scores)
            except ValueError as error:
                assert "changed while" in str(error)
    finally:
        stop.set()
        writer.join()


@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_merged_scores_are_the_union(dtype):
    rng = np.random.default_rng(0)
    for _ in range(100):
        parts = [np.unique(rng.integers(-9, 9, rng.integers(12)))[::-1].astype(dtype) for _ in "ab"]
        scores, places = sweep.merge_scores(*parts)
        assert scores.tolist() == np.union1d(*parts)[::-1].tolist()
        assert [scores[own].tolist() for own in places] == [part.tolist() for part in parts]


@pytest.mark.parametrize("n", [1, 1024, 2500])
def test_the_sweeps_agree_with_cumsum(n):
    positives, negatives = np.random.default_rng(0).random((2, n))
    tp, fp = positives.cumsum(), negatives.cumsum()
    np.testing.assert_array_equal(sweep.running_sums(positives, negatives, 0, 0)[:2], [tp, fp])
    expected = tp[-1], fp[-1], negatives @ (tp - positives / 2), positives @ (tp / (tp + fp))
    assert sweep.areas(positives, negatives) == pytest.approx(expected, rel=1e-12)


def test_arrays_that_do_not_fit_are_refused():
    words, ones, two = np.arange(0, 8, 2, dtype="u4"), np.ones(4), np.ones(2)
    classes, buckets, cursors = np.zeros(4, "u1"), np.arange(2, dtype="u2"), np.zeros(2, "i8")
    for call in (
        lambda: sweep.histogram(words, 3),
        lambda: sweep.scatter(words, classes[:3], None, buckets, cursors, words.copy(), None),
        lambda: sweep.scatter(words, classes, None, buckets, cursors[:1], words.copy(), None),
        lambda: sweep.scatter(words, classes, ones, buckets, cursors, words.copy(), None),
        lambda: sweep.sort_buckets(words, None, np.array([0, 5], "i8")),
        lambda: sweep.sort_buckets(words, two, np.array([0, 4], "i8")),
        lambda: sweep.count_runs(words, None, False, words[:2].copy(), two, two.copy()),
        lambda: sweep.areas(ones, two),
        lambda: sweep.running_sums(ones, two, 0, 0),
    ):
        with pytest.raises(ValueError, match="do not fit"):
            call()
