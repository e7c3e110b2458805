"""Looking scores up among the positives, against a binary search and a plain count."""

import numpy as np
import pytest
from test_decide import LAYOUTS
from test_sweep import SHAPES

import fastf1
from fastf1._engine import one_vs_rest, sorting
from fastf1._engine.one_vs_rest import positives_in, sum_areas_by_column
from fastf1._kernels import lookup, sweep


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_looking_rows_up_agrees_with_a_binary_search(shape, dtype):
    rng = np.random.default_rng(0)
    for share in (0, 0.001, 0.18, 0.9):
        scores, positive = SHAPES[shape](rng, 9000).astype(dtype), rng.random(9000) < share
        rising, marks = np.sort(scores[positive]), np.unique(-scores[positive])
        places = marks.searchsorted(-scores) + marks.searchsorted(-scores, "right")
        counts, at_marks = lookup.count_around(
            sorting.bits_of(scores[:, None]), sorting.bits_of(rising), np.array([0, len(rising)])
        )
        wanted = np.bincount(places[places < 2 * len(marks)], minlength=counts.size)
        np.testing.assert_array_equal(counts.ravel(), wanted)
        np.testing.assert_array_equal(at_marks, np.bincount(places[positive] // 2, minlength=len(rising)))


@pytest.mark.parametrize("dtype", ["u4", "u8"])
def test_any_bits_can_be_looked_up_among_any_marks(dtype):
    bits = np.frombuffer(np.random.default_rng(0).bytes(40_000) + b"\xff" * 8 + bytes(8), dtype)
    for marks in (bits[::-7].copy(), np.sort(bits), np.sort(bits)[::-1].copy(), bits[-4:]):
        counts, at_marks = lookup.count_around(bits[:, None], marks, np.array([0, len(marks)]))
        assert counts.sum() <= len(bits) and at_marks.sum() == len(marks)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", "i8"])
def test_every_column_agrees_with_its_plain_count(layout, dtype, monkeypatch):
    monkeypatch.setattr(one_vs_rest, "PANEL_COLUMNS", 9)
    monkeypatch.setattr(one_vs_rest, "PANEL_POSITIVES", 150)
    monkeypatch.setattr(one_vs_rest, "THREAD_SCORES", 0)
    monkeypatch.setattr(sorting, "MAX_POSITIVES", 100)
    fastf1.set_num_threads(3)
    rng = np.random.default_rng(0)
    values = rng.normal(size=(600, 30)).round(2)
    scores = LAYOUTS[layout]((values * 100).astype(int) + 2**60 if dtype == "i8" else values.astype(dtype))
    long_tailed = rng.permutation(30)[rng.geometric(0.3, 600).clip(max=29)]
    for true in (long_tailed, LAYOUTS[layout](rng.random((600, 30)) < rng.random(30) ** 6)):
        for column, sums in enumerate(sum_areas_by_column(true, scores)):
            _, counts = sorting.count_distinct_plainly(positives_in(true, column), scores[:, column], None)
            assert sums == pytest.approx(sweep.areas(*counts[::-1]), rel=1e-13)


@pytest.mark.parametrize("columns", [[0, 2], [0, -1], [1, 1], [0, 0.5]])
def test_a_column_is_checked_before_it_is_used(columns):
    bits, out = np.arange(4, dtype="u4").reshape(2, 2), np.zeros(2, "u4")
    assert not lookup.group_by_column(np.array(columns), bits, np.arange(3), out)
    assert lookup.group_by_column(np.array([1, 0]), bits, np.arange(3), out) and out.tolist() == [2, 1]
