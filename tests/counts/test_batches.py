"""Small batches wait and the pairs are sorted late. Neither may show in any result or error."""

import copy
import pickle
import threading
import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from plain import cells, cells_of, classes, classes_of, noisy_labels

from fastf1 import Counts
from fastf1._engine import pairs, records, small_batches

FORMS = {
    "int64": lambda labels: labels,
    "int16 matrix": lambda labels: np.asfortranarray(labels.astype(np.int16).reshape(-1, 5)),
    "bool": lambda labels: labels % 2 == 0,
    "uint64": lambda labels: labels.astype(np.uint64) + np.uint64(2**63 - 300),
    "float": lambda labels: labels.astype(np.float32),
    "list": lambda labels: labels.tolist(),
    "text": lambda labels: np.array(labels.astype(str).tolist()),
    "bytes": lambda labels: labels.astype("S4"),
    "Arrow text": lambda labels: pa.array(labels.astype(str)),
    "categorical": lambda labels: pd.Categorical(labels.astype(str)),
    "dates": lambda labels: labels.astype("M8[D]"),
}


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr(small_batches, "MAX_BUFFERED_ROWS", 700)
    monkeypatch.setattr(records, "MAX_UNSUMMED_CELLS", 2000)


def started():
    """Counts with one batch counted and one waiting."""
    return Counts().update([0], [0]).update(np.array([1]), np.array([0]))


@pytest.mark.parametrize("weights", [None, np.arange(4000) % 3 + 1, np.arange(4000) % 5 / 4 + 1])
@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_batches_save_as_the_whole_does(form, weights):
    true, pred = noisy_labels(4000, 600)

    def batch(rows):
        shape = np.shape(form(true[rows]))
        return form(true[rows]), form(pred[rows]), None if weights is None else weights[rows].reshape(shape)

    counts = Counts()
    for start in range(0, 4000, 100):
        counts.update(*batch(slice(start, start + 100)))
        if start == 2000:
            assert counts.n_samples == 2100
    assert pickle.dumps(counts) == pickle.dumps(Counts().update(*batch(slice(None))))


def test_types_may_change_between_batches():
    counts = started().update(np.array([2**63], np.uint64), np.array([1], np.uint64))
    counts.update(np.array([True]), np.array([-1])).update([1], [1], [0.5]).update([1], [1])
    assert cells_of(counts) == {(0, 0): 1, (1, 0): 1, (2**63, 1): 1, (1, -1): 1, (1, 1): 1.5}


def test_the_caller_may_reuse_its_arrays():
    labels, weights, counts = np.zeros(3, int), np.ones(3), Counts().update([9], [9])
    for label in (1, 2):
        labels[:] = label
        counts.update(labels, labels)
    counts.update(labels, labels, weights)
    labels[:], weights[:] = 7, 7
    assert classes_of(counts) == {1: [3, 0, 0], 2: [6, 0, 0], 9: [1, 0, 0]}


def test_tensors():
    torch = pytest.importorskip("torch")
    labels, counts = torch.tensor([[1, 2]]), started()
    counts.update(labels, labels).update(labels.float().requires_grad_(), labels.bfloat16())
    labels[:] = 7
    assert classes_of(counts) == {0: [1, 1, 0], 1: [2, 0, 1], 2: [2, 0, 0]}
    with pytest.raises(TypeError, match="meta device"):
        counts.update(labels, labels.to("meta"))


@pytest.mark.parametrize(
    ("batch", "message"),
    [
        ((np.array([0, 1]), np.array([0])), "match one to one"),
        ((np.zeros((2, 3), int), np.zeros((3, 2), int)), "match one to one"),
        (([0, 0.5], [0, 1]), "position 1"),
        ((["a"], ["a"]), "different kinds"),
        (([0], ["a"]), "different kinds"),
        ((pd.Categorical([1, None]), [1, 1]), "missing label"),
        ((np.ma.array([1], mask=[1]), np.ma.array([1])), "masked"),
        (([0], [0], [np.nan]), "finite"),
        (([0, 0], [0, 0], [1e308, 1e308]), "more than float64"),
    ],
)
def test_a_bad_batch_is_refused_at_once(batch, message):
    counts = started()
    with pytest.raises(ValueError, match=message):
        counts.update(*batch)
    assert cells_of(counts) == {(0, 0): 1, (1, 0): 1}


def test_numbers_do_not_wait_behind_text():
    counts = Counts().update(["a"], ["a"]).update(["b"], ["b"])
    for other in (np.array([1]), [b"a"]):
        with pytest.raises(ValueError, match="different kinds"):
            counts.update(other, other)


def test_waiting_rows_are_copied_added_and_reset():
    counts = started()
    twin = copy.copy(counts)
    counts.update([1], [1])
    assert (twin.n_samples, (counts + started()).n_samples, counts.n_samples) == (2, 5, 3)
    assert classes_of(started().reset().update(["a"], ["a"])) == {"a": [1, 0, 0]}
    assert Counts(ignore=1).update([0], [0]).update([1], [2]).labels.tolist() == [0]


def test_threads_lose_no_batch():
    true, pred = noisy_labels(40, 500)
    counts = Counts()

    def work(reads):
        for _ in range(300):
            counts.update(true, pred)
            assert not reads or counts.support.sum() % 40 == 0

    threads = [threading.Thread(target=work, args=[index == 0]) for index in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert cells_of(counts) == {cell: 1200 * n for cell, n in cells(true, pred).items()}


@pytest.mark.parametrize("name", [int, str])
def test_a_few_labels_join_many(name):
    many, few = (
        [name(label) for label in range(10, 4000, 2)],
        [name(label) for label in (0, 11, 12, 13, 9999)],
    )
    counts = Counts().update(many, many[::-1]).update(few, few[::-1])
    expected = cells(many + few, many[::-1] + few[::-1])
    assert (list(classes_of(counts).items()), cells_of(counts)) == (list(classes(expected).items()), expected)


def test_the_memory_of_pairs_follows_the_cells(monkeypatch):
    monkeypatch.setattr(pairs, "ROWS_BY_MISTAKES", 20_000)
    true = np.arange(2_000_000) % 3000
    pred = (true + 1) % 3000
    tracemalloc.start()
    counts = Counts().update(true, pred)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * len(true) and counts.top_confusions(1) == [(0, 1, 667)]
