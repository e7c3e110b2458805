import math
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from plain_ranks import plain_ranking, plain_scores, random_rankings
from scipy import sparse, stats
from sklearn.metrics import ndcg_score

import fastf1
from fastf1 import RankCounts

TRUE, RANKED = random_rankings(300, 12, seed=0)
NAMES = [f"{name}@{k}" for name in ("precision", "recall", "ndcg") for k in (1, 3, 6)]


def expected(true=TRUE, ranked=RANKED, weights=None):
    means = {name: np.average(plain_scores(true, ranked, name), weights=weights) for name in NAMES}
    return pytest.approx(means, abs=1e-12)


def scores(counts):
    return counts.scores(NAMES, zero_division=0)


def as_text(rows):
    return [[f"tag {label}" for label in row] for row in rows]


def as_matrix(rows, width=12):
    return np.array([[label in row for label in range(width)] for row in rows])


def padded(rows):
    return np.array([[*row, *[-1] * (24 - len(row))] for row in rows], np.int8)


FORMS = {
    "lists": list,
    "tuples": lambda rows: tuple(map(tuple, rows)),
    "text": as_text,
    "huge ids": lambda rows: [[2**63 + label for label in row] for row in rows],
    "scattered ids": lambda rows: [[(label - 5) << 50 for label in row] for row in rows],
    "Arrow": lambda rows: pa.chunked_array([rows[:7], rows[7:]], pa.list_(pa.int16())),
    "Polars text": lambda rows: pl.Series(as_text(rows)),
    "pandas lists": pd.Series,
    "pandas arrays": lambda rows: pa.array(rows).to_pandas(),
    "pandas text arrays": lambda rows: pa.array(as_text(rows)).to_pandas(),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("weights", [None, np.random.default_rng(0).random(300)], ids=["plain", "weighted"])
def test_batches_of_any_container_add_up(form, weights):
    first, second = RankCounts(6), RankCounts(6)
    for counts, rows in ((first, slice(0, 90)), (second, slice(90, 250)), (first, slice(250, 300))):
        counts.update(
            FORMS[form](TRUE[rows]), FORMS[form](RANKED[rows]), None if weights is None else weights[rows]
        )
    assert scores(first + second) == expected(weights=weights)


def test_padding_and_a_sparse_truth():
    assert scores(RankCounts(6).update(padded(TRUE), padded(RANKED), padding=-1)) == expected()
    assert scores(RankCounts(6).update(sparse.csc_array(as_matrix(TRUE)), RANKED)) == expected()
    assert RankCounts(1).update_scores([[1, -1]], [[0, 1]], padding=-1).score("recall@1") == 1
    counts = RankCounts(2).update([["a", ""]], [["", "a"]], padding="")
    assert counts.score("recall@1") == 1


@pytest.mark.parametrize("container", [list, np.array, pd.Series, pl.Series, pa.array, pd.Categorical])
def test_one_true_label_a_row(container):
    counts = RankCounts(2).update(container(["a", "b", "c"]), [["a", "b"], ["a", "b"], []])
    assert counts.scores(["recall@1", "recall@2", "precision@2"]) == pytest.approx(
        {"recall@1": 1 / 3, "recall@2": 2 / 3, "precision@2": 1 / 3}
    )


def test_agrees_with_napkinxc():
    napkin = pytest.importorskip("napkinxc.metrics")
    true = [sorted(set(row)) for row in TRUE]
    counts = RankCounts(6).update(true, RANKED)
    for name in ("precision", "recall", "ndcg"):
        ours = [counts.score(f"{name}@{k}", zero_division=0) for k in range(1, 7)]
        assert ours == pytest.approx(getattr(napkin, f"{name}_at_k")(true, RANKED, k=6))


@pytest.mark.parametrize("weights", [None, np.arange(300) % 5], ids=["plain", "weighted"])
def test_agrees_with_sklearn_on_scores_without_ties(weights):
    truth, y_score = as_matrix(TRUE), np.random.default_rng(1).normal(size=(300, 12))
    counts = RankCounts(20).update_scores(truth, y_score, weights)
    for k in (1, 2, 5, 12, 20):
        theirs = ndcg_score(truth, y_score, k=k, sample_weight=weights)
        assert counts.score(f"ndcg@{k}", zero_division=0) == pytest.approx(theirs, abs=1e-12)


@pytest.mark.parametrize(
    "truth",
    [as_matrix(TRUE), as_matrix(TRUE).astype(int).tolist(), pl.Series(as_matrix(TRUE)), TRUE, pa.array(TRUE)],
    ids=["matrix", "lists of 0 and 1", "a column of those", "lists", "Arrow"],
)
def test_every_form_of_truth_with_tied_and_masked_scores(truth):
    y_score = np.random.default_rng(2).choice([-np.inf, -1, 0, 0.5, np.inf], (300, 12))
    chunked = pa.chunked_array([y_score[:70].tolist(), y_score[70:].tolist()], pa.list_(pa.float32(), 12))
    for form in (y_score, np.asfortranarray(y_score, np.float16), chunked):
        assert scores(RankCounts(6).update_scores(truth, form, ties="first")) == expected(
            ranked=[*map(plain_ranking, y_score)]
        )


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil"])
def test_sparse_scores_rank_only_what_is_stored(form):
    y_score = np.random.default_rng(3).choice([0, 0, 0, -2, 1, 3], (300, 12))
    ranked = [plain_ranking(np.where(row == 0, -np.inf, row)) for row in y_score]
    for truth in (sparse.csr_matrix(as_matrix(TRUE)), as_matrix(TRUE), TRUE):
        counts = RankCounts(6).update_scores(truth, sparse.coo_array(y_score).asformat(form), ties="first")
        assert scores(counts) == expected(ranked=ranked)


def test_a_sparse_cell_that_is_stored_twice_holds_the_sum():
    y_score = sparse.csr_array(([0.3, 0.5, 0.3], [2, 0, 2], [0, 3]), shape=(1, 3))
    assert RankCounts(2).update_scores([2], y_score).score("precision@1") == 1
    assert y_score.nnz == 3


def test_classes_name_the_columns_and_others_are_misses():
    counts = RankCounts(2).update_scores(
        [["z", "new", "newer", "z"]], [[0.2, 0.1, 0.7]], classes=["z", "a", "m"]
    )
    assert counts.scores(["recall@1", "recall@2"]) == {"recall@1": 0, "recall@2": 1 / 3}
    assert RankCounts(1).update_scores([2, 1], [[0, 1], [0, 1]], classes=[1, 2]).score("recall@1") == 0.5
    assert RankCounts(1).update_scores([["b", "a"]], [[0, 1]], classes=["a", "b"]).score("recall@1") == 0.5
    assert RankCounts(1).update_scores([[]], [[0, 1]], classes=["a", "b"]).score("precision@1") == 0


def test_rows_with_no_true_label():
    counts = RankCounts(1).update([[], [1]], [[1], [1]])
    assert counts.score("precision@1") == 0.5
    with pytest.warns(fastf1.UndefinedMetricWarning, match=r"no true label \(1 of 2\)"):
        assert counts.score("ndcg@1") == 0.5
    assert [counts.score("recall@1", zero_division=fill) for fill in (0, 1, math.nan)] == [0.5, 1, 1]


@pytest.mark.parametrize(
    ("true", "message"),
    [
        ([[0, 1, 0]], "looks like a 0/1 matrix"),
        (np.array([[2, -1]]), "padding=-1"),
        ([-100], "drop them"),
    ],
)
def test_a_truth_in_another_layout_is_refused(true, message):
    with pytest.raises(ValueError, match=message + ".*`padding=False`"):
        RankCounts().update(true, [[1, 2]])
    assert RankCounts().update(true, [[1, 2]], padding=False).n_samples == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda c: c.update([[1], [1]], [[1], [2, 3, 2]]), "position 1 of y_pred names 2 more than once"),
        (lambda c: c.update([["a"]], [[*"abcdefghijk", "c"]]), "names 'c' more than once"),
        (lambda c: c.update([[1]], [{1, 2}]), "holds a set"),
        (lambda c: c.update([1], [1]), "must be a list"),
        (lambda c: c.update([[1]], [["1"]]), "different kinds"),
        (lambda c: c.update([[1]], [[1]], padding=""), "different kinds"),
        (lambda c: c.update([[1]], [[0.3, 0.7]]), "not a whole number"),
        (lambda c: c.update([[1]], sparse.csr_array([[0.3, 0.7]])), "update_scores"),
        (lambda c: c.update([[1]], [[1], [2]]), "1 samples and y_pred has 2"),
        (lambda c: c.update([[1]], [[1]], [np.nan]), "finite"),
        (lambda c: c.update_scores([0, 1], [[0, 1], [1, np.nan]]), r"NaN .* \(1, 1\)"),
        (lambda c: c.update_scores([0, 1], sparse.csr_array([[0, 1], [0, np.nan]])), r"NaN .* \(1, 1\)"),
        (lambda c: c.update_scores([0, 1], [0.2, 0.4]), "matrix of samples by labels"),
        (lambda c: c.update_scores([2], [[0.2, 0.4]]), "holds 2, but the columns .* `classes="),
        (lambda c: c.update_scores([[1, -1]], [[0.2, 0.4, 0]]), "padding=-1"),
        (lambda c: c.update_scores(["a"], [[0.2, 0.4]]), "holds 'a', but the columns .* `classes="),
        (lambda c: c.update_scores([0], [[0.2, 0.4]], classes=["a", "b"]), "different kinds"),
        (lambda c: c.update_scores([0], [[0.2, 0.4]], classes=[0]), "2 columns"),
        (lambda c: c.update_scores([[3, 0, 1]], [[0.2, 0.4, 0]]), "holds 3 at row 0, column 0"),
        (lambda c: c.score("precision@7"), "count with k=7"),
        (lambda c: c.score("f1_macro"), "such as precision@6"),
        (lambda c: c.score("precision@1", labels=[1]), "no meaning"),
        (lambda c: c + RankCounts(5), "k=6` and with `k=5"),
        (lambda c: RankCounts(10_001), "from 1 to 10,000"),
    ],
)
def test_refusals_change_nothing(call, message):
    counts = RankCounts(6).update(TRUE, RANKED)
    with pytest.raises(ValueError, match=message):
        call(counts)
    assert scores(counts) == expected()


@pytest.mark.parametrize("weights", [None, np.arange(300) / 7], ids=["plain", "weighted"])
def test_saving_and_pickling(tmp_path, weights):
    for counts in (RankCounts(6), RankCounts(6).update([], []), RankCounts(6).update(TRUE, RANKED, weights)):
        counts.save(tmp_path / "ranks.counts")
        for loaded in (fastf1.load(tmp_path / "ranks.counts"), pickle.loads(pickle.dumps(counts))):
            assert (loaded.k, loaded.n_samples) == (6, counts.n_samples)
            assert scores(loaded.update(TRUE, RANKED, weights)) == expected(weights=weights)


def test_shards_add_up_to_the_same_bytes():
    shards = [RankCounts(6).update(TRUE[first::3], RANKED[first::3]) for first in range(3)]
    assert pickle.dumps(sum(shards)) == pickle.dumps(RankCounts(6).update(TRUE, RANKED))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("fill", [0, 1, math.nan])
def test_an_interval_has_the_width_that_the_samples_variance_gives(name, fill):
    own = np.tile(plain_scores(TRUE, RANKED, name, fill), 100)
    own = own[~np.isnan(own)]
    interval = sum([RankCounts(6).update(TRUE, RANKED)] * 100).interval(name, zero_division=fill)
    assert interval.estimate == pytest.approx(own.mean())
    assert interval.high - interval.low == pytest.approx(2 * 1.959964 * own.std() / len(own) ** 0.5, rel=2e-4)


def test_an_interval_of_hits_and_misses_is_wilsons():
    interval = RankCounts(1).update([0] * 30 + [1] * 12, [[0]] * 42).interval("ndcg@1", 0.9)
    assert (interval.low, interval.high) == pytest.approx(
        stats.binomtest(30, 42).proportion_ci(0.9, "wilson")
    )
    with pytest.warns(UserWarning, match="interval"):
        perfect = RankCounts(2).update([[0, 2]] * 42, [[2, 0]] * 42).interval("ndcg@2")
    assert not perfect.trusted
    assert (perfect.low, perfect.high) == pytest.approx(stats.binomtest(42, 42).proportion_ci(0.95, "wilson"))


def test_memory_follows_neither_the_labels_nor_the_scores():
    entries = ([0.5, 0.7], [7, 2**40], [0, 2])
    wide, dense = sparse.csr_array(entries, shape=(1, 2**41)), np.zeros((200_000, 20), np.float32)
    labels = np.zeros(len(dense), np.int32)
    fastf1.set_num_threads(2)
    tracemalloc.start()
    counts = RankCounts().update_scores([[2**40]], wide).update_scores(labels, dense)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert counts.score("precision@1") == pytest.approx((1 + 200_000 / 20) / 200_001)
    assert peak < 5e6
    assert len(pickle.dumps(counts)) < 1000
