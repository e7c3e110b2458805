"""Threads that share counts lose nothing. On a free-threaded build they really run at once."""

import os
import pickle
import subprocess
import sys
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from plain import noisy_indicators, noisy_labels

import fastf1

THREADS, BATCHES, ROWS = 4, 60, 50
TAGS = np.array(["O", "B-PER", "I-PER", "B-LOC"])


def labels(seed):
    return noisy_labels(ROWS, 5 + 40 * seed, seed)  # later batches bring new classes


def scores(seed, *shape):
    return np.random.default_rng(seed).random((ROWS, *shape))


def lists(seed):
    return [[[label, label + 1] for label in side.tolist()] for side in labels(seed)]


def sentences(seed):
    return [TAGS[side].reshape(ROWS, 6).tolist() for side in noisy_labels(6 * ROWS, 4, seed)]


# The type, the method, a metric, and what makes the arguments of a batch.
JOBS = {
    "labels": ("Counts", "update", "f1_macro", labels),
    "ids": ("Counts", "update", "f1_macro", lambda seed: [side << 40 for side in labels(seed)]),
    "text": ("Counts", "update", "f1_macro", lambda seed: [s.astype(str).tolist() for s in labels(seed)]),
    "logits": ("Counts", "update_scores", "f1_macro", lambda seed: (labels(0)[0], scores(seed, 5))),
    "matrices": ("MultilabelCounts", "update", "f1_micro", lambda seed: noisy_indicators(ROWS, 9, seed)),
    "sets": ("MultilabelCounts", "update_sets", "f1_micro", lists),
    "thresholds": ("ThresholdCounts", "update", "roc_auc", lambda seed: (labels(0)[0] > 1, scores(seed))),
    "ranks": ("RankCounts", "update", "precision@2", lists),
    "spans": ("SpanCounts", "update", "f1_micro", sentences),
}


@pytest.fixture
def _frequent_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


@pytest.mark.usefixtures("_frequent_switches")
@pytest.mark.parametrize(("kind", "method", "metric", "make_batch"), JOBS.values(), ids=JOBS)
def test_threads_update_add_and_read_at_once(kind, method, metric, make_batch):
    new, batches = getattr(fastf1, kind), [make_batch(seed) for seed in range(BATCHES)]
    shared, alone, start = new(), new(), threading.Barrier(THREADS)

    def work(thread):
        start.wait()
        for index, batch in enumerate(batches, thread):
            if index % 5:
                getattr(shared, method)(*batch)
            else:
                shared.__iadd__(getattr(new(), method)(*batch))
            if index % 13 == 0:
                assert pickle.loads(pickle.dumps(shared)).n_samples % ROWS == 0
                assert 0 <= shared.score(metric, zero_division=0) <= 1

    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(work, range(THREADS)))
    for batch in batches * THREADS:
        getattr(alone, method)(*batch)
    assert shared.n_samples == THREADS * BATCHES * ROWS
    assert shared.score(metric, zero_division=0) == pytest.approx(
        alone.score(metric, zero_division=0), rel=1e-12
    )


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="needs a free-threaded Python")
def test_no_kernel_turns_the_gil_on():
    code = """if True:
        import importlib, pkgutil, sys
        from fastf1 import _kernels
        for kernel in pkgutil.iter_modules(_kernels.__path__):
            importlib.import_module(f"{_kernels.__name__}.{kernel.name}")
        sys.exit(sys._is_gil_enabled())
    """
    environment = {name: value for name, value in os.environ.items() if name != "PYTHON_GIL"}
    assert subprocess.run([sys.executable, "-c", code], env=environment).returncode == 0
