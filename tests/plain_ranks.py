"""Slow and obvious twins of the kernels for ranked lists."""

import math

import numpy as np


def random_rankings(rows, labels, seed):
    """True lists, which may be empty or repeat a label, and rankings, both of any length."""
    rng = np.random.default_rng(seed)
    true = [rng.integers(0, labels, rng.integers(0, labels)).tolist() for _ in range(rows)]
    return true, [rng.permutation(labels)[: rng.integers(0, labels + 1)].tolist() for _ in range(rows)]


def plain_ranking(scores):
    return sorted((j for j, score in enumerate(scores) if score > -math.inf), key=lambda j: -scores[j])


def plain_scores(true, ranked, metric, fill=0):
    """The score of each sample."""
    name, k = metric.split("@")
    gains = [1 / math.log2(rank + 2) if name == "ndcg" else 1 for rank in range(int(k))]
    scores = []
    for labels, ranking in zip(map(set, true), ranked, strict=True):
        gained = sum(gain for gain, label in zip(gains, ranking, strict=False) if label in labels)
        divisor = {"precision": len(gains), "recall": len(labels), "ndcg": sum(gains[: len(labels)])}[name]
        scores.append(gained / divisor if divisor else fill)
    return scores
