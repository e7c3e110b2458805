"""MultilabelCounts on what models emit: scores, masks, unknown cells, frames and small batches."""

import pickle
import threading
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from plain import classes_of, noisy_indicators
from plain_ranks import plain_ranking
from scipy import sparse
from sklearn import metrics

import fastf1
from fastf1 import MultilabelCounts
from fastf1._engine import multilabel_batches

TRUE, PRED = noisy_indicators(240, 6)
SCORES = np.random.default_rng(0).choice([-np.inf, -2, 0.25, 0.5, 0.75, 3], TRUE.shape)
WEIGHTS = np.arange(240) % 7 / 4
NAMES = list("abcdef")


@pytest.fixture(params=["waiting", "at once"], autouse=True)
def _each_way_to_count(request, monkeypatch):
    if request.param == "at once":
        monkeypatch.setattr(multilabel_batches, "SMALL_BATCH", 0)


def summary(counts):
    scores = counts.scores(["accuracy", "hamming_loss", "f1_samples"], zero_division=0)
    return np.concatenate([counts.tp, counts.fp, counts.fn, counts.tn, [*scores.values(), counts.n_samples]])


def plain_summary(true, pred, weights=None, known=None):
    known = np.ones(true.shape, bool) if known is None else known
    kept = known.any(axis=1)
    weights = (np.ones(len(true)) if weights is None else weights)[kept]
    cells = (np.stack([true & pred, ~true & pred, true & ~pred, ~true & ~pred]) & known)[:, kept]
    tp, fp, fn, _ = cells.sum(axis=2)
    scores = [
        np.average(fp + fn == 0, weights=weights),
        weights @ (fp + fn) / (weights @ known[kept].sum(axis=1)),
        np.average(2 * tp / np.maximum(2 * tp + fp + fn, 1), weights=weights),
    ]
    return pytest.approx([*(weights @ cells).ravel(), *scores, kept.sum()], abs=1e-9)


def top(scores, k):
    return np.array([np.isin(range(len(row)), plain_ranking(row)[:k]) for row in scores])


DECISIONS = {
    "threshold": ({"threshold": 0.5}, SCORES >= 0.5),
    "masked": ({"threshold": -np.inf}, -np.inf < SCORES),
    "thresholds": ({"threshold": [0, 0.5, 1, -3, 0.3, 9]}, np.array([0, 0.5, 1, -3, 0.3, 9]) <= SCORES),
    "k": ({"k": 2}, top(SCORES, 2)),
    "all k": ({"k": 9}, -np.inf < SCORES),
}
FORMS = {
    "array": lambda scores: scores,
    "float16 F": lambda scores: np.asfortranarray(scores, np.float16),
    "strided": lambda scores: np.repeat(scores.astype(np.float32), 2, axis=1)[:, ::2],
    "Arrow": lambda s: pa.chunked_array([s[:9].tolist(), s[9:].tolist()], pa.list_(pa.float32(), 6)),
    "sparse": lambda s: sparse.csc_array(np.where(s == -np.inf, 0, s)),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("decision", DECISIONS)
def test_scores_count_as_their_decisions_do(form, decision):
    options, pred = DECISIONS[decision]
    for truth, weights in ((TRUE, None), (sparse.csr_array(TRUE), WEIGHTS), (pl.Series(1 * TRUE), None)):
        counts = MultilabelCounts().update_scores(truth, FORMS[form](SCORES), weights, **options)
        assert summary(counts) == plain_summary(TRUE, pred, weights)


def test_tensors_and_a_threshold_at_their_precision():
    torch = pytest.importorskip("torch")
    for dtype in (torch.bfloat16, torch.float16, torch.float32):
        scores = torch.tensor([[0.7, 0.69]], dtype=dtype, requires_grad=True)
        counts = MultilabelCounts().update_scores(torch.ones(1, 2), scores, threshold=0.7)
        assert counts.tp.tolist() == [1, 0]


@pytest.mark.parametrize("axis", [0, 1, 2, -1])
@pytest.mark.parametrize("decision", DECISIONS)
def test_masks_count_by_pixel(axis, decision):
    def masks(matrix):
        return np.ascontiguousarray(np.moveaxis(matrix.reshape(4, 5, 12, 6), -1, axis))

    options, pred = DECISIONS[decision]
    for weights in (None, WEIGHTS):
        by_pixel = None if weights is None else weights.reshape(4, 5, 12)
        expected = plain_summary(TRUE, pred, weights)
        counts = MultilabelCounts().update_scores(masks(TRUE), masks(SCORES), by_pixel, axis=axis, **options)
        assert summary(counts) == expected
        assert summary(MultilabelCounts().update(masks(TRUE), masks(pred), by_pixel, axis=axis)) == expected


@pytest.mark.parametrize(
    ("marker", "dtype"),
    [(-1, "i1"), (255, "u1"), (-100, "i8"), (np.nan, "f4"), (0.5, "f2"), (np.nan, object)],
)
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
def test_unknown_cells_take_no_part(marker, dtype, weights):
    known = np.random.default_rng(1).random(TRUE.shape) < 0.7
    known[::9] = False
    truth = np.where(known, TRUE.astype(int), marker).astype(dtype)
    first, second = (MultilabelCounts(NAMES[::-1], ignore=marker) for _ in range(2))
    for counts, rows in ((first, slice(0, 1)), (first, slice(1, 100)), (second, slice(100, 240))):
        counts.update_scores(truth[rows], SCORES[rows], None if weights is None else weights[rows], k=2)
    total = first + pickle.loads(pickle.dumps(second))
    assert summary(total) == plain_summary(TRUE, top(SCORES, 2), weights, known)


def test_unknown_cells_beside_other_input():
    counts = MultilabelCounts(ignore=-100).update(np.array([[1, 156]], "u1") & 1, [[1, 1]])
    counts.update([[-100, 1]], sparse.csr_array([[1, 1]])).update_sets([[1]], [[0]])
    assert (classes_of(counts), counts.tn.tolist()) == ({0: [1, 1, 0], 1: [1, 1, 1]}, [0, 0])
    assert counts.score("hamming_loss") == pytest.approx(3 / 5)
    with pytest.raises(ValueError, match="holds 156"):
        counts.update(np.array([[1, 156]], "u1"), [[1, 1]])
    with pytest.raises(ValueError, match="do not belong together"):
        counts + MultilabelCounts()


def test_an_interval_of_hamming_loss_runs_over_the_known_cells():
    truth = np.column_stack([TRUE, np.full(240, -1)])
    counts = MultilabelCounts(ignore=-1).update(truth, np.column_stack([PRED, np.ones(240)]))
    interval, expected = (
        own.interval("hamming_loss") for own in (counts, MultilabelCounts().update(TRUE, PRED))
    )
    assert (interval.low, interval.high) == pytest.approx((expected.low, expected.high))


def frame(kind, matrix, names):
    return kind({name: matrix[:, NAMES.index(name)] for name in names})


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pa.table])
def test_frames_are_matched_by_name(kind):
    expected = plain_summary(TRUE, PRED)
    counts = MultilabelCounts().update(frame(kind, TRUE, NAMES), frame(kind, PRED, "cabfed"))
    assert (summary(counts), counts.labels.tolist()) == (expected, [0, 1, 2, 3, 4, 5])
    named = MultilabelCounts(NAMES).update(frame(kind, TRUE, "bcdefa"), frame(kind, PRED, "cabfed"))
    assert summary(named) == expected

    head = MultilabelCounts().update(frame(kind, TRUE[:50], NAMES), PRED[:50])
    tail = frame(kind, TRUE[50:], "bcdefa"), frame(kind, PRED[50:], "cabfed")
    for total in (head + MultilabelCounts().update(*tail), pickle.loads(pickle.dumps(head)).update(*tail)):
        assert summary(total) == expected
        assert total.interval("f1_macro", n_resamples=100) == counts.interval("f1_macro", n_resamples=100)


def test_thresholds_follow_the_columns_of_a_frame_of_scores():
    options, pred = DECISIONS["thresholds"]
    by_name = pd.Series(options["threshold"], list(NAMES))
    truth, scores = frame(pd.DataFrame, TRUE, NAMES), frame(pd.DataFrame, SCORES, "cabfed")
    for thresholds in (by_name[list("cabfed")].to_numpy(), by_name[list("fedabc")]):
        counts = MultilabelCounts().update_scores(truth, scores, threshold=thresholds)
        assert summary(counts) == plain_summary(TRUE, pred)
    ranked = fastf1.RankCounts(1).update_scores(truth, frame(pd.DataFrame, 1.0 * TRUE, "cabfed"))
    assert ranked.score("precision@1") == TRUE.any(axis=1).mean()


def test_other_names_are_matched_by_position():
    truth = pd.DataFrame({"cat": [1], "dog": [0]})
    assert MultilabelCounts().update(truth, truth.add_prefix("is_")).score("accuracy") == 1
    assert MultilabelCounts([1, 0]).update(pd.DataFrame([[1, 0]]), [[1, 0]]).tp.tolist() == [1, 0]
    with pytest.raises(ValueError, match="'dog' is column 0 of y_pred, and 'dog' is column 1 of y_true"):
        MultilabelCounts().update(truth, pd.DataFrame({"dog": [0], "hen": [1]}))


@pytest.mark.parametrize("container", [np.asarray, np.ndarray.tolist, pd.DataFrame, pl.Series])
@pytest.mark.parametrize("width", [2, 3])
def test_update_sets_refuses_indicator_matrices(container, width):
    true = np.eye(width, dtype=int)
    with pytest.raises(ValueError, match="Pass 0/1 matrices to update,"):
        MultilabelCounts().update_sets(container(true), container(np.roll(true, 1, 0)))


def test_update_sets_at_k_and_with_padding():
    true, ranked = np.array([[4, -1], [2, 3]]), np.array([[-1, 4, 9], [3, 3, 2]])
    counts = MultilabelCounts().update_sets(true, ranked, k=1, padding=-1)
    assert classes_of(counts) == {2: [0, 0, 1], 3: [1, 0, 0], 4: [1, 0, 0]}
    assert MultilabelCounts(["b"]).update_sets([["b"]], [["a", "b"]], k=1).tp.tolist() == [0]
    with pytest.raises(ValueError, match="padding=-1"):
        MultilabelCounts().update_sets(true, ranked)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda c: c.update_scores(TRUE, SCORES), "either threshold or k"),
        (lambda c: c.update_scores(TRUE, SCORES, threshold=0, k=1), "either threshold or k"),
        (lambda c: c.update_scores(TRUE, SCORES, k=0), "k=0"),
        (lambda c: c.update_scores(TRUE, SCORES, threshold=[0, 1]), "each of the 6 labels"),
        (lambda c: c.update_scores(TRUE, SCORES, threshold=np.nan), "threshold=nan"),
        (lambda c: c.update_scores(TRUE, SCORES[:, :5], k=1), "must match"),
        (lambda c: c.update_scores(TRUE[:1], [[0, 0, 0, np.nan, 0, 0]], k=1), r"NaN .* \(0, 3\)"),
        (lambda c: c.update_scores(TRUE[:1], [[0, 0, 0, np.nan, 0, 0]], threshold=0), r"NaN .* \(0, 3\)"),
        (lambda c: c.update_scores(TRUE[:1], sparse.eye(1, 6, 3) * np.nan, threshold=0), r"NaN .* \(0, 3\)"),
        (lambda c: c.update_scores(-np.eye(6), np.eye(6), k=1), r"MultilabelCounts\(ignore=-1"),
        (lambda c: c.update(np.zeros((2, 6, 6)), np.zeros((2, 6, 6))), "axis=1"),
        (lambda c: c.update(np.zeros((2, 6, 3)), np.zeros((2, 6, 3)), axis=3), "axis=3"),
        (lambda c: c.update(np.zeros((1, 6, 3)), 2 * np.eye(6, 3, -4)[None], axis=1), r"\(0, 4, 0\)"),
        (lambda c: c.update(TRUE, PRED, np.full(240, np.nan)), "finite"),
        (lambda c: c.update(TRUE, PRED, np.full(240, 1e308)), "sample_weight"),
        (lambda c: c.update([list("OBOOOO")], [list("BOOOOO")]), "SpanCounts"),
        (lambda c: c.update_sets([["a"]], [["a"]]), "different kinds"),
        (lambda c: c.update_sets([[1]], [{1, 2}], k=1), "holds a set"),
        (lambda c: MultilabelCounts(ignore=0), "marks unknown cells"),
    ],
)
def test_refusals_change_nothing(call, message):
    counts = MultilabelCounts().update(TRUE, PRED)
    with pytest.raises(ValueError, match=message):
        call(counts)
    assert summary(counts) == plain_summary(TRUE, PRED)


def lists(matrix):
    return [np.flatnonzero(row).tolist() for row in matrix]


def test_batches_of_every_form_are_copied_and_keep_their_samples_in_order():
    counts, whole = MultilabelCounts(), MultilabelCounts().update(TRUE, PRED)
    for start in range(0, 240, 10):
        true, pred = TRUE[start : start + 10].copy(), np.asfortranarray(PRED[start : start + 10])
        if start % 90 < 30:
            counts.update(true, pred)
        elif start % 90 < 60:
            counts.update(true := sparse.csr_array(true), sparse.csr_array(pred))
        else:
            counts.update_sets(lists(true), lists(pred))
        (true.indices if sparse.issparse(true) else true)[:] = 0
    assert summary(counts) == plain_summary(TRUE, PRED)
    for own in (counts, pickle.loads(pickle.dumps(counts))):
        assert own.interval("f1_macro", n_resamples=100) == whole.interval("f1_macro", n_resamples=100)


@pytest.mark.parametrize("average", ["macro", "weighted"])
def test_an_interval_resamples_whole_samples(average):
    """Labels that are copies of one another vary together, and do not average each other out."""
    true, pred = (np.repeat(side[:, :2], 10, axis=1) for side in (TRUE, PRED))
    interval = MultilabelCounts().update(true, pred).interval(f"f1_{average}", n_resamples=4000)
    draws = np.random.default_rng(0).multinomial(240, np.full(240, 1 / 240), 4000)
    support = draws @ true
    scores = 2 * (draws @ (true & pred)) / (support + draws @ pred)
    values = np.average(scores, axis=1, weights=support if average == "weighted" else None)
    assert interval.estimate == pytest.approx(metrics.f1_score(true, pred, average=average))
    assert (interval.low, interval.high) == pytest.approx(np.quantile(values, [0.025, 0.975]), abs=0.008)


def test_samples_are_kept_only_while_they_are_few(monkeypatch):
    monkeypatch.setattr("fastf1._counts.record.MAX_SAMPLE_CELLS", 1000)
    counts = {keep: MultilabelCounts(keep_samples=keep) for keep in (None, True, False)}
    for own in [*counts.values()] * 5:
        own.update(TRUE, PRED)
    assert counts[True].interval("f1_macro", n_resamples=100).trusted
    for keep in (None, False):
        assert len(pickle.dumps(counts[keep])) < 4000
        with pytest.raises(ValueError, match="keep_samples=True"):
            counts[keep].interval("f1_macro")


def test_threads_share_counts():
    counts = MultilabelCounts()

    def work(first):
        for row in range(first, 240, 4):
            counts.update(TRUE[row : row + 1], PRED[row : row + 1])
            assert row % 7 or counts.n_samples

    threads = [threading.Thread(target=work, args=(first,)) for first in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert summary(counts) == plain_summary(TRUE, PRED)
    assert counts.update(TRUE, PRED).reset().update([[1]], [[1]]).n_samples == 1


def peak_bytes(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_small_update_of_wide_counts_takes_little_memory():
    row, labels = sparse.eye_array(2, 10**6, format="csr"), np.arange(10**6)[::-1]
    for counts in (MultilabelCounts().update(row, row), MultilabelCounts(labels).update(row, row)):
        assert len(counts.tp) == 10**6
        assert peak_bytes(lambda counts=counts: counts.update(row, row, [1, 2])) < 100_000
        assert counts.tp.sum() == 5


@pytest.mark.parametrize("shape", [(150_000, 100), (2, 3, 1000, 1000)], ids=str)
@pytest.mark.parametrize("options", [{"threshold": 0}, {"k": 2}], ids=str)
def test_scores_take_no_array_of_predictions(shape, options):
    truth, scores = np.broadcast_to(np.int64(1), shape), np.broadcast_to(np.float16(1), shape)
    fastf1.set_num_threads(1)
    counts = MultilabelCounts(keep_samples=False)
    assert peak_bytes(lambda: counts.update_scores(truth, scores, axis=1, **options)) < 5e6
