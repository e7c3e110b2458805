"""Slow and obvious twins of the kernels for ranked lists."""

import math
from itertools import chain, groupby, permutations, product

import numpy as np


def random_rankings(rows, labels, seed):
    """True lists, which may be empty or repeat a label, and rankings, both of any length."""
    rng = np.random.default_rng(seed)
    true = [rng.integers(0, labels, rng.integers(0, labels)).tolist() for _ in range(rows)]
    return true, [rng.permutation(labels)[: rng.integers(0, labels + 1)].tolist() for _ in range(rows)]


def plain_ranking(scores):
    return sorted((j for j, score in enumerate(scores) if score > -math.inf), key=lambda j: -scores[j])


def tied_rankings(scores):
    """Every order of the labels that their scores allow."""
    runs = [permutations(list(run)) for _, run in groupby(plain_ranking(scores), key=scores.__getitem__)]
    return [list(chain(*order)) for order in product(*runs)]


def plain_score(labels, ranking, name, k, fill=0, gains=None):
    """Of one sample. With `gains`, it is not yet normalised."""
    hits = [rank for rank, label in enumerate(ranking[:k], 1) if label in labels]
    worth = {rank: 1 if gains is None else gains[ranking[rank - 1]] for rank in hits}
    if name in ("precision", "psp"):
        return sum(worth.values()) / k
    if not labels:
        return fill
    if name in ("ndcg", "psndcg"):
        ideal = sum(1 / math.log2(rank + 2) for rank in range(min(k, len(labels))))
        return sum(gain / math.log2(rank + 1) for rank, gain in worth.items()) / ideal
    if name == "mrr":
        return 1 / hits[0] if hits else 0
    if name == "map":
        return sum(n / rank for n, rank in enumerate(hits, 1)) / min(k, len(labels))
    return len(hits) / len(labels)


def plain_scores(true, ranked, metric, fill=0, gains=None):
    """The score of each sample."""
    name, k = metric.split("@")
    pairs = zip(map(set, true), ranked, strict=True)
    return [plain_score(labels, ranking, name, int(k), fill, gains) for labels, ranking in pairs]


def ideal_scores(true, metric, gains):
    """What each sample adds to the denominator of a propensity-scored metric."""
    best = [sorted(set(labels), key=lambda label: -gains[label]) for labels in true]
    return plain_scores(true, best, metric, 0, gains)
