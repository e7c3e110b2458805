"""Counting from logits."""

import numpy as np
from sklearn import metrics

import fastf1

from .data import M
from .harness import Case, Target


def logits(workload, n, k):
    """True labels, and float32 scores whose greatest is the workload's prediction."""
    true, pred = workload.labels(n, k)
    scores = np.random.default_rng(3).random((len(true), k), np.float32)
    scores[np.arange(len(true)), pred] += 1
    return true, scores


def greatest_case(title, true, scores, axis):
    return Case(
        f"update_scores, {title}",
        lambda: fastf1.Counts().update_scores(true, scores, axis=axis).f1(),
        {"argmax first": lambda: fastf1.Counts().update(true, scores.argmax(axis)).f1()},
        [Target("read", 1.5)],
        yardsticks={"read": lambda: (true.max(), scores.max())},
        max_bytes=5e6,
    )


def _top_five(title, true, scores):
    return Case(
        f"top_k_accuracy_score, {title}",
        lambda: fastf1.top_k_accuracy_score(true, scores, k=5),
        {},
        [Target("read", 2)],
        yardsticks={"read": lambda: (true.max(), scores.max())},
        slow_peers={"scikit-learn": lambda: metrics.top_k_accuracy_score(true, scores, k=5)},
        checks={"NumPy": lambda: _top_five_by_counting(true, scores)},
    )


def _top_five_by_counting(true, scores):
    true_score, is_later = (
        scores[np.arange(len(true)), true, None],
        np.arange(scores.shape[1]) > true[:, None],
    )
    return np.mean(((scores > true_score) | ((scores == true_score) & is_later)).sum(axis=1) < 5)


def bench_logits(workload):
    for n, k in [(5 * M, 2), (2 * M, 10), (M // 2, 100)]:
        true, scores = logits(workload, n, k)
        title = f"{len(true):,} x {k} float32"
        yield greatest_case(title, true, scores, -1)
        if k >= 10:
            yield _top_five(title, true, scores)
    height = max(workload.rows(512), 1)
    true, scores = logits(workload, 4 * 1024 * 520, 19)
    pixels = 4 * height * 1024
    scores = np.ascontiguousarray(scores[:pixels].reshape(4, height, 1024, 19).transpose(0, 3, 1, 2))
    yield greatest_case(
        f"4 x 19 x {height} x 1024 on axis 1", true[:pixels].reshape(4, height, 1024), scores, 1
    )
