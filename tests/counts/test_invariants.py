"""What holds for every count type, and so also for one that is defined only in the tests."""

import copy
import itertools
import pickle
import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest
import toy

import fastf1
from fastf1._counts import base

N = 400
RANDOM = np.random.default_rng(0)
GROUPS = np.arange(N) % 32
LABELS = RANDOM.integers(4, size=N)
GUESSES = np.where(RANDOM.random(N) < 0.7, LABELS, RANDOM.integers(4, size=N))
SCORES = (RANDOM.random(N) * 0.7 + LABELS % 2 * 0.3).round(2)
SETS, RANKINGS = ([RANDOM.permutation(5)[: RANDOM.integers(1, 4)].tolist() for _ in range(N)] for _ in "ab")
TAGS = np.array(["O", "B-X", "I-X", "B-Y"])[RANDOM.integers(4, size=(N, 5))]
GUESSED_TAGS = np.where(RANDOM.random(TAGS.shape) < 0.8, TAGS, "O")
PROBABILITIES = (RANDOM.dirichlet(np.ones(4), N) * 0.7 + np.eye(4)[GUESSES] * 0.3).tolist()


class Case(NamedTuple):
    new: Callable
    true: list
    pred: list
    metrics: list[str]
    options: dict  # of count

    def counted(self, rows=slice(None), counts=None):
        return (self.new() if counts is None else counts).update(self.true[rows], self.pred[rows])

    def state(self, counts):
        return {"n_samples": counts.n_samples} | counts.scores(self.metrics, zero_division=0)

    def holds(self, counts, expected):
        return self.state(counts) == pytest.approx(self.state(expected))

    def table(self, rows=slice(None)):
        return {"y_true": self.true[rows], "y_pred": self.pred[rows], "user": GROUPS[rows]}


CASES = {
    "labels": Case(fastf1.Counts, LABELS, GUESSES, ["f1_macro", "accuracy", "cohen_kappa"], {}),
    "multilabel": Case(
        fastf1.MultilabelCounts,
        *(np.array([np.isin(range(5), row) for row in side], np.int8).tolist() for side in (SETS, RANKINGS)),
        ["f1_macro", "f1_samples", "hamming_loss"],
        {"multilabel": True},
    ),
    "thresholds": Case(
        fastf1.ThresholdCounts,
        LABELS % 2,
        SCORES,
        ["roc_auc", "average_precision", "brier_score"],
        {"scores": True},
    ),
    "scores": Case(
        fastf1.ScoreCounts,
        LABELS,
        PROBABILITIES,
        ["roc_auc_ovr", "average_precision_weighted", "log_loss", "f1_macro"],
        {"scores": True, "per_class": True},
    ),
    "ranks": Case(lambda: fastf1.RankCounts(2), SETS, RANKINGS, ["ndcg@2", "precision@1"], {"top_k": 2}),
    "spans": Case(
        fastf1.SpanCounts, TAGS.tolist(), GUESSED_TAGS.tolist(), ["f1_micro", "recall_macro"], {"spans": True}
    ),
    "toy": Case(toy.DistanceCounts, LABELS, GUESSES, ["mean_distance"], {"distances": True}),
}


@pytest.fixture(params=CASES.values(), ids=CASES)
def case(request):
    with toy.registered():
        yield request.param


def test_every_type_has_a_case():
    assert {type(case.new()) for case in CASES.values()} == set(base._CLASSES.values())


@pytest.mark.parametrize("seed", range(3))
def test_any_split_gives_the_result_of_one_pass(case, seed):
    cuts = [0, *sorted(np.random.default_rng(seed).choice(range(1, N), 12, replace=False)), N]
    parts, looped = [slice(*ends) for ends in itertools.pairwise(cuts)], case.new()
    for rows in parts:
        case.counted(rows, looped)
    assert case.holds(looped, case.counted())
    assert case.holds(sum(case.counted(rows) for rows in reversed(parts)) + case.new(), looped)


def test_saving_pickling_and_copying_keep_all(case, tmp_path):
    counts = case.new()
    for start in range(0, N, 100):  # the last are still in the buffer
        case.counted(slice(start, start + 100), counts)
    counts.save(tmp_path / "a.counts")
    for twin in (fastf1.load(tmp_path / "a.counts"), pickle.loads(pickle.dumps(counts)), copy.copy(counts)):
        assert type(twin) is type(counts) and case.holds(twin, case.counted())
        assert case.holds(case.counted(counts=twin), counts + counts) and counts.n_samples == N
        assert case.holds(case.counted(counts=twin.reset()), counts)
    assert pickle.dumps(pickle.loads(pickle.dumps(counts))) == pickle.dumps(counts)


def interrupted(action, line):
    """Runs the action, with Ctrl-C before the nth line that the count types run. Says whether it came."""
    lines = itertools.count()

    def trace(frame, event, _):
        if event == "line" and next(lines) == line:
            raise KeyboardInterrupt
        return trace if "_counts" in frame.f_code.co_filename else None

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        action()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(before)
    return False


@pytest.mark.parametrize("step", ["update", "add", "read"])
def test_an_interrupt_at_any_point_counts_nothing_twice_and_loses_nothing(case, step):
    expected = {n: pytest.approx(case.state(case.counted(slice(n)))) for n in (80, 100)}
    added = case.counted(slice(80, 100))
    actions = {
        "update": lambda: case.counted(slice(80, 100), counts),
        "add": lambda: counts.__iadd__(added),
        "read": lambda: counts.score(case.metrics[0], zero_division=0),
    }
    for line in itertools.count():
        counts = case.new()
        for start in range(0, 80, 20):
            case.counted(slice(start, start + 20), counts)
        if not interrupted(actions[step], line):
            break
        assert case.state(counts) in (expected[80], expected[80 if step == "read" else 100]), line
    assert line > 3 and case.state(counts) == expected[80 if step == "read" else 100]


def test_groups(case, tmp_path):
    halves = [
        fastf1.count(case.table(rows), by="user", **case.options) for rows in (slice(150), slice(150, N))
    ]
    sum(halves).save(tmp_path / "a.counts")
    groups = fastf1.load(tmp_path / "a.counts")
    assert case.holds(groups.total(), case.counted())
    table = groups.scores(case.metrics, zero_division=0)
    for user in (0, 17):
        rows = np.flatnonzero(user == GROUPS)
        alone = case.new().update([case.true[row] for row in rows], [case.pred[row] for row in rows])
        assert case.holds(groups[user], alone)
        assert {name: table[name][user] for name in ("n_samples", *case.metrics)} == pytest.approx(
            case.state(alone)
        )


def test_intervals_of_clusters(case):
    groups, total = fastf1.count(case.table(), by="user", **case.options), case.counted()
    for metric in case.metrics:
        interval = groups.interval(metric, n_resamples=200)
        assert interval.low < interval.estimate == pytest.approx(total.score(metric))
        assert interval.estimate < interval.high < interval.low + 0.3


def test_files_and_dask(case, tmp_path):
    dask, pa = pytest.importorskip("dask.dataframe"), pytest.importorskip("pyarrow")
    from pandas import ArrowDtype
    from pyarrow import parquet

    parquet.write_table(table := pa.table(case.table()), tmp_path / "rows.parquet", row_group_size=150)
    frame = dask.from_pandas(table.to_pandas(types_mapper=ArrowDtype), npartitions=3)
    for source in (tmp_path / "rows.parquet", frame):
        assert case.holds(fastf1.count(source, **case.options), case.counted())
