"""The kernels for rankings, Python lists and dense cells against their plain twins, and on bad input."""

from itertools import pairwise

import numpy as np
import pytest
from plain_ranks import ideal_scores, plain_ranking, plain_scores, random_rankings

import fastf1
from fastf1._counts.ranks.counts import rank_hits
from fastf1._engine import ranks
from fastf1._kernels.cells import reach_thresholds, read_cells
from fastf1._kernels.lists import join_integers, join_objects
from fastf1._kernels.ranking import rank_dense, rank_sparse
from fastf1._kernels.ranks import RankCounters
from fastf1._metrics.table import METRICS

pytestmark = pytest.mark.usefixtures("each_instruction_set")

LAYOUTS = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "padded": lambda matrix: np.hstack([matrix, matrix])[:, : matrix.shape[1]],
    "padded F": lambda matrix: np.asfortranarray(np.vstack([matrix, matrix]))[: len(matrix)],
    "strided": lambda matrix: np.repeat(matrix[::-1], 2, axis=1)[::-1, ::2],
}


def rows_of(bounds, values):
    return [list(values[start:stop]) for start, stop in pairwise(bounds)]


@pytest.mark.parametrize(("rows", "labels", "k"), [(600, 5, 3), (600, 11, 9), (60, 400, 50)])
@pytest.mark.parametrize("shift", [0, 32, 52])
@pytest.mark.parametrize("threads", [1, 3])
def test_hits_of_short_and_long_rows(rows, labels, k, shift, threads, monkeypatch):
    monkeypatch.setattr(ranks, "BLOCK_ENTRIES", 256)
    fastf1.set_num_threads(threads)
    true, ranked = (
        [[(label - 2) << shift for label in row] for row in side] for side in random_rankings(rows, labels, 1)
    )
    for weights in (None, np.arange(rows) % 5):
        counts = fastf1.RankCounts(k).update(true, ranked, weights)
        for name in (f"precision@{k}", f"recall@{k - 1}", f"ndcg@{k}", f"mrr@{k}", f"map@{k - 1}"):
            expected = np.average(plain_scores(true, ranked, name), weights=weights)
            assert counts.score(name, zero_division=0) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(("labels", "k"), [(5, 2), (9, 5), (9, 8), (12, 11), (60, 20)])
def test_gains_of_short_and_long_rows(labels, k):
    true, ranked = random_rankings(300, labels, 2)
    true[::2] = [list(dict.fromkeys(row)) for row in true[::2]]  # no vector code takes a repeat
    gains = np.random.default_rng(0).integers(0, 20, labels) / 4
    for weights in (None, np.arange(300) % 5):
        counts = fastf1.RankCounts(k, inverse_propensity=gains).update(true, ranked, weights)
        for name in (f"psp@{k}", f"psndcg@{k}", "psp@1"):
            sums = plain_scores(true, ranked, name, 0, gains), ideal_scores(true, name, gains)
            gained, ideal = np.average(sums, axis=1, weights=weights)
            assert counts.score(name) == pytest.approx(gained / ideal, abs=1e-12)


def test_each_sample_as_a_group(monkeypatch):
    monkeypatch.setattr(ranks, "BLOCK_ENTRIES", 256)
    (true, ranked), gains = random_rankings(300, 10, 3), np.arange(1.0, 11)
    options = ranks.RankOptions(4, gains.take, by_sample=True)
    hits = rank_hits(true, ranked, None, None, options)
    for name, given in (("map", None), ("psndcg", gains)):
        each, _ = METRICS[f"{name}@k"].formula.fractions(hits, 3, 0)
        np.testing.assert_allclose(each, plain_scores(true, ranked, f"{name}@3", 0, given), 1e-12)


def test_sides_of_two_widths_compare_all_their_bits():
    true, ranked = np.array([[1, -2]], np.int32), np.array([[1 + 2**32, 2**32 - 2, -2]])
    assert fastf1.RankCounts(3).update(true, ranked).scores(["recall@2", "recall@3"]) == {
        "recall@2": 0,
        "recall@3": 0.5,
    }


@pytest.mark.parametrize("length", [2, 8, 9, 700])
def test_a_repeat_is_found_at_any_rank(length):
    ranked = np.tile(np.arange(length), (3, 1))
    ranked[2, -1] = 0
    with pytest.raises(ValueError, match="position 2 of y_pred names 0 more"):
        fastf1.RankCounts(1).update([5, 5, 5], ranked, padding=False)


def test_bounds_that_point_anywhere():
    rng, labels = np.random.default_rng(0), np.arange(12)
    for _ in range(300):
        bounds = rng.choice([-(2**62), -1, 0, 3, 5, 12, 13, 2**62], 4)
        valid = (bounds[:-1] >= 0) & (bounds[:-1] <= bounds[1:]) & (bounds[1:] <= 12)
        counted = RankCounters(*np.ones((2, 2)), False).count(bounds, labels, bounds, labels, None)
        assert counted == (3 if valid.all() else valid.argmin())
        assert (rank_sparse(bounds, labels, np.ones(12), 2) is None) == (not valid.all())


@pytest.mark.parametrize("width", [1, 15, 16, 50, 300, 2048, 4200])
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_the_greatest_scores_of_each_row(width, dtype):
    rng = np.random.default_rng(width)
    scores = rng.normal(size=(7, width)).astype(dtype)
    scores[1], scores[2], scores[3] = np.sort(scores[1]), 0, rng.choice([-np.inf, -0.0, 0, np.inf], width)
    scores[4, 1:], scores[5] = -np.inf, np.finfo(dtype).min
    rankings = [plain_ranking(row.tolist()) for row in scores]
    shuffled = np.concatenate([rng.permutation(width) for _ in scores])
    entries = np.arange(8) * width, shuffled, scores[np.arange(7).repeat(width), shuffled]
    for k in (1, 5, 12, 13, 100):
        expected = [ranking[:k] for ranking in rankings]
        tied = np.full(7, 2, np.uint8)
        are_tied = [
            (row[r[:k], None] == row).sum() > len(r[:k]) for row, r in zip(scores, rankings, strict=True)
        ]
        assert rows_of(*rank_sparse(*entries, k, tied)) == expected and tied.tolist() == are_tied
        for layout in LAYOUTS.values():
            assert rows_of(*rank_dense(layout(scores), k, tied)) == expected and tied.tolist() == are_tied
    for column in {0, width // 2, width - 1}:
        spoilt = scores.copy()
        spoilt[6, column] = np.nan
        assert (
            rank_dense(spoilt, 1) is rank_dense(spoilt, 20) is reach_thresholds(spoilt, np.zeros(1)) is None
        )


@pytest.mark.parametrize("shape", [(1, 1), (700, 3), (3, 2100), (2100, 2)], ids=str)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_cells_and_thresholds_in_every_layout(shape, layout):
    rng = np.random.default_rng(0)
    for dtype in ("f2", "f4", "f8"):
        scores = LAYOUTS[layout](rng.integers(0, 4, shape).astype(dtype))
        for thresholds in (np.array([2.0]), rng.integers(0, 4, shape[1]).astype(float)):
            assert np.array_equal(reach_thresholds(scores, thresholds), scores >= thresholds)
    expected = rng.integers(0, 3, shape)
    expected[-1, -1] = 2
    for dtype, marker in [("i1", -1), ("u2", 256), (">i4", -100), ("i8", 2**32), ("f4", np.nan), ("f8", 0.5)]:
        values = LAYOUTS[layout](np.where(expected == 2, marker, expected).astype(dtype))
        assert np.array_equal(read_cells(values, marker), expected)
        assert read_cells(values, None) is read_cells(values, 7) is None
        assert np.array_equal(read_cells(LAYOUTS[layout]((expected & 1).astype(dtype)), None), expected & 1)


@pytest.mark.parametrize("shape", [(5, 3, 40, 30), (300, 3, 2, 2), (3, 4, 6, 7, 50)], ids=str)
@pytest.mark.usefixtures("each_thread_count")
def test_cropped_masks_in_blocks(shape, monkeypatch):
    monkeypatch.setattr("fastf1._engine.multilabel_batches.SMALL_BATCH", 0)
    rng, others = np.random.default_rng(0), (0, *range(2, len(shape)))
    true, scores = rng.integers(-1, 2, shape)[..., 1:], rng.normal(size=shape)[..., 1:]
    counts = fastf1.MultilabelCounts(ignore=-1).update_scores(true, scores, threshold=0, axis=1)
    for found, is_true, is_predicted in (
        (counts.tp, 1, 1),
        (counts.fp, 0, 1),
        (counts.fn, 1, 0),
        (counts.tn, 0, 0),
    ):
        assert found.tolist() == ((true == is_true) & ((scores >= 0) == is_predicted)).sum(others).tolist()


def test_lists_of_integers_are_joined():
    rng = np.random.default_rng(0)
    rows = [rng.integers(-9, 9, size).tolist() for size in (0, 1, 0, *rng.integers(0, 9, 300), 5000)]
    for extra in ([], [[2**31]], [np.array([-(2**63), 2**63 - 1]), (1, 2), np.array([3], np.int32)]):
        for container in (list, lambda items: np.fromiter(items, object)):
            assert rows_of(*join_integers(container(rows + extra))) == [list(row) for row in rows + extra]


@pytest.mark.parametrize(
    "row",
    [
        [2**63],
        [True],
        [1.0],
        ["a"],
        [[1]],
        {1},
        np.arange(6)[::2],
        np.ones(2, ">i8"),
        np.ones(1, "u8"),
        range(2),
    ],
    ids=str,
)
def test_other_rows_are_joined_as_objects(row):
    assert join_integers([[1], row]) is None
    assert rows_of(*join_objects([[1], row], lambda own, _: own)) == [[1], list(row)]
