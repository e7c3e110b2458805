"""Counts.update_scores gives what update gives after an argmax or a comparison."""

import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import fastf1
from fastf1 import Counts


def assert_same(ours, expected):
    assert ours.labels.tolist() == expected.labels.tolist() and ours.labels.dtype == expected.labels.dtype
    assert ours.n_samples == expected.n_samples
    np.testing.assert_allclose([ours.tp, ours.fp, ours.fn], [expected.tp, expected.fp, expected.fn], 1e-12)


@pytest.mark.usefixtures("each_thread_count")
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", ">f4", "i2", "?"])
@pytest.mark.parametrize(
    ("shape", "axis"), [((3000, 5), -1), ((5, 3000), 0), ((3, 7, 20, 33), 1), ((9, 300), 1)]
)
@pytest.mark.parametrize("pairs", [True, False])
def test_the_greatest_score(dtype, shape, axis, pairs):
    rng = np.random.default_rng(0)
    scores = rng.integers(0, 4, shape).astype(dtype)
    pred = scores.argmax(axis)
    true = np.where(rng.random(pred.shape) < 0.1, -100, rng.integers(0, shape[axis], pred.shape))
    for weights in (None, rng.random(pred.shape), rng.integers(0, 5, pred.shape)):
        ours = Counts(ignore=-100, pairs=pairs).update_scores(true, scores, weights, axis=axis)
        assert_same(ours, Counts(ignore=-100).update(true, pred, weights))


@pytest.mark.usefixtures("each_thread_count")
@pytest.mark.parametrize("container", [list, np.array, pd.Categorical, pa.array])
def test_named_classes_and_arrow_chunks(container):
    rng = np.random.default_rng(1)
    classes, scores = np.array(["hen", "cat", "owl"]), rng.random((3000, 3), np.float32)
    true = rng.choice(classes, 3000).tolist()
    lists = pa.FixedSizeListArray.from_arrays(scores.reshape(-1), 3)
    ours = Counts().update_scores(
        container(true), pa.chunked_array([lists[:700], lists[700:]]), classes=classes
    )
    assert_same(ours, Counts().update(true, classes[scores.argmax(1)]))


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize("kind", [bool, int])
@pytest.mark.parametrize(
    ("true_shape", "score_shape", "axis"),
    [
        ((60,), (60,), -1),
        ((60,), (60, 1), -1),
        ((60, 1), (60,), -1),
        ((2, 5, 6), (2, 1, 5, 6), 1),
        ((6, 10), (6, 10), -1),
    ],
)
def test_a_threshold_cuts_where_numpy_does(dtype, kind, true_shape, score_shape, axis):
    rng = np.random.default_rng(2)
    true, scores = rng.integers(0, 2, 60).astype(kind), (rng.integers(0, 11, 60) / 10).astype(dtype)
    ours = Counts().update_scores(
        true.reshape(true_shape), scores.reshape(score_shape), axis=axis, threshold=0.7
    )
    assert_same(ours, Counts().update(true, scores >= 0.7))


@pytest.mark.parametrize("frame", [pd.DataFrame, pa.table])
def test_a_frame_is_matched_by_name(frame):
    columns = [[0, 0.9, 0], [0, 0, 0.9], [0.9, 0, 0]]
    for true, classes in [(["cat", "dog", "hen"], ["cat", "dog", "hen"]), ([0, 1, 2], None)]:
        named = frame(dict(zip(map(str, true[1:] + true[:1]), columns, strict=True)))
        assert Counts().update_scores(true, named, classes=classes).f1() == 1
    assert Counts().update_scores([2, 0, 1], frame(dict(zip("xyz", columns, strict=True)))).f1() == 1


def test_a_threshold_with_classes():
    counts = Counts().update_scores(
        ["spam", "ham", "ham"], [0, -np.inf, 2], threshold=0, classes=["ham", "spam"]
    )
    assert counts.confusion_matrix().tolist() == [[1, 1], [0, 1]]


def test_masks_may_keep_their_channel_axis():
    scores = np.random.default_rng(3).random((2, 3, 4, 5))
    assert Counts().update_scores(scores.argmax(1, keepdims=True), scores, axis=1).score("accuracy") == 1


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_tensors_with_gradients(dtype):
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    logits = torch.randn(4, 31, 9, requires_grad=True).to(getattr(torch, dtype))[:, :-1]
    true = torch.randint(9, (4, 31))[:, 1:]
    assert_same(Counts().update_scores(true, logits), Counts().update(true, logits.argmax(-1)))


def test_empty_batches():
    counts = (
        Counts().update_scores([], np.empty((0, 3))).update_scores([], []).update_scores([], [], threshold=0)
    )
    assert counts.n_samples == 0


@pytest.mark.parametrize(
    ("true", "scores", "options", "message"),
    [
        ([0, 1], [[0, 1], [np.nan, 0]], {}, r"NaN or a missing value at position \(1, 0\)"),
        ([0, 1], [[0, 1], [np.nan, 0]], {"axis": 0}, r"position \(1, 0\)"),
        ([0, 1], [0, np.nan], {"threshold": 0}, "position 1"),
        ([0, 1], [0.2, 0.9], {}, "needs a threshold"),
        ([0, 1], [[0.2], [0.9]], {}, "needs a threshold"),
        ([[0], [1]], [[0.2], [0.9]], {}, "needs a threshold"),
        ([0], [0.9], {}, "needs a threshold"),
        ([0, 1], [[0, 1], [1, 0]], {"threshold": 0.5}, r"proba\[:, 1\]"),
        ([0, 1], [0.2, 0.9], {"threshold": np.nan}, "threshold=nan"),
        ([0, 1], [0.2, 0.9], {"threshold": "0.5"}, "threshold='0.5'"),
        ([0, 1], [0.2, 0.9, 1], {"threshold": 0.5}, "2 samples and y_score has 3"),
        (np.zeros((2, 4, 5)), np.zeros((2, 3, 4, 5)), {}, "Pass `axis=1`"),
        ([0, 1], np.zeros((3, 4)), {}, "must match one to one"),
        ([0, 1], np.zeros((2, 0)), {}, "must match one to one"),
        ([0, 1], np.eye(2), {"axis": 2}, "axis=2"),
        (["a", "b"], np.eye(2), {}, "classes="),
        (["a", "b"], np.eye(2), {"classes": [0, 1]}, "y_true holds text.* classes holds numbers"),
        (["a", "b"], np.eye(2), {"classes": ["a"]}, "classes has 1 labels"),
        (["a", "b"], np.eye(2), {"classes": ["a", "a"]}, "more than once"),
        ([0, 0.5], np.eye(2), {}, "y_true holds 0.5 at position 1"),
        ([0, 1], [["a", "b"], ["c", "d"]], {}, "must hold numbers"),
        ([0], 0.5, {}, "y_score"),
    ],
)
def test_bad_input_changes_nothing(true, scores, options, message):
    counts = Counts()
    with pytest.raises(ValueError, match=message):
        counts.update_scores(true, scores, **options)
    assert counts.n_samples == 0


@pytest.mark.parametrize(
    ("true", "scores", "threshold"),
    [([1, 2, 3], np.eye(3), None), ([-1, 1], [-2, 2], 0), ([1, 2], [-2, 2], 0)],
)
def test_labels_that_are_not_the_columns_need_classes(true, scores, threshold):
    for counts in (Counts(), Counts().update([1], [1])):  # the second buffers a small batch
        before = counts.n_samples
        with pytest.raises(ValueError, match="`classes=`"):
            counts.update_scores(true, scores, threshold=threshold)
        assert counts.n_samples == before
        assert counts.update_scores(true, scores, threshold=threshold, classes=true).score("accuracy") == 1


def test_a_label_that_the_model_never_learned_is_a_miss():
    assert Counts().update_scores(["a", "c"], np.eye(2), classes=["a", "b"]).score("accuracy") == 0.5
    assert Counts().update_scores([0, 2], np.eye(2), classes=range(2)).score("accuracy") == 0.5
    with pytest.raises(ValueError, match="`ignore=-100`"):
        Counts().update_scores([0, -100], np.eye(2))
    assert Counts(ignore=-100).update_scores([0, -100], np.eye(2)).score("accuracy") == 1


@pytest.mark.parametrize(
    ("rows", "width", "dtype"), [(3_000_000, 2, "f2"), (100_000, 100, "f4"), (200_000, 10, "i1")]
)
def test_memory_does_not_follow_the_rows(rows, width, dtype):
    fastf1.set_num_threads(2)
    true, scores = np.arange(rows) % width, np.zeros((rows, width), dtype)
    tracemalloc.start()
    counts = Counts(ignore=-100).update_scores(true, scores)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert counts.tp[0] == rows // width and peak < 2.5e6


@pytest.mark.parametrize("score_type", ["f2", "f4", "f8", ">f4", "i4"])
@pytest.mark.parametrize("label_type", ["i1", "u1", ">i4", "i8", "u8"])
def test_a_loop_of_small_matrices_gives_the_counts_of_one_call(score_type, label_type):
    random = np.random.default_rng(0)
    true, scores = random.integers(5, size=90), random.integers(3, size=(90, 5)).astype(score_type)
    true[::7] = 100
    true, counts = true.astype(label_type), fastf1.Counts(ignore=100)
    expected = fastf1.Counts(ignore=100).update(true, scores.argmax(1)).confusion_matrix()
    for rows in np.split(np.arange(90), 9):
        batch = true[rows], scores[rows]
        counts.update_scores(*batch)
        batch[0][:] = 0
    assert counts.confusion_matrix().tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("label", "scores", "message"),
    [
        (2, [0.0, 1.0], "y_true holds 2"),
        (-1, [0.0, 1.0], "y_true holds -1"),
        (0, [0.0, np.nan], "NaN"),
        (0, [-np.inf, -np.inf], "Every score"),
    ],
)
@pytest.mark.parametrize("ignore", [None, -100])
def test_a_loop_refuses_a_bad_batch_at_once(label, scores, message, ignore):
    counts = fastf1.Counts(ignore=ignore)
    for _ in range(3):
        counts.update_scores(np.array([1]), np.array([[-np.inf, 1.0]]))
    with pytest.raises(ValueError, match=message):
        counts.update_scores(np.array([label]), np.array([scores]))
    assert counts.n_samples == 3
