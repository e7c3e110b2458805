"""Plain twins of the kernels and the formulas, in exact arithmetic, and labels to try them on."""

import os
from collections import Counter
from fractions import Fraction

import numpy as np

import fastf1

FUZZ_RUNS = int(os.environ.get("FASTF1_FUZZ_RUNS", "300"))


def noisy_labels(n, k, seed=0, accuracy=0.7):
    rng = np.random.default_rng(seed)
    true = rng.integers(0, k, n)
    return true, np.where(rng.random(n) < accuracy, true, rng.integers(0, k, n))


def noisy_indicators(n, k, seed=0, density=0.3):
    rng = np.random.default_rng(seed)
    true = rng.random((n, k)) < density
    return true, true ^ (rng.random((n, k)) < 0.2 * density)


def values(data):
    return data.ravel().tolist() if isinstance(data, np.ndarray) else list(data)


def cells(true, pred, weights=None):
    found = Counter()
    for t, p, w in zip(
        values(true),
        values(pred),
        values(weights) if weights is not None else [1] * len(values(true)),
        strict=True,
    ):
        found[t, p] += w
    return dict(found)


def classes(found):
    """Each label's [tp, fp, fn], in order."""
    counts = {label: [0, 0, 0] for label in sorted({label for cell in found for label in cell})}
    for (t, p), n in found.items():
        if t == p:
            counts[t][0] += n
        else:
            counts[p][1] += n
            counts[t][2] += n
    return counts


def classes_of(counts):
    return dict(
        zip(counts.labels.tolist(), np.stack([counts.tp, counts.fp, counts.fn], 1).tolist(), strict=True)
    )


def cells_of(counts):
    record = counts._record().classes
    (true, pred), weights = record.table.codes, record.table.counts
    return dict(
        zip(
            zip(record.labels[true].tolist(), record.labels[pred].tolist(), strict=True),
            weights.tolist(),
            strict=True,
        )
    )


def assert_counts(true, pred, weights=None, expected=None):
    """Both ways of counting give what the twin does. Weights must add up without rounding."""
    expected = cells(true, pred, weights) if expected is None else expected
    for pairs in (False, True):
        counts = fastf1.Counts(pairs=pairs).update(true, pred, weights)
        assert list(classes_of(counts).items()) == list(classes(expected).items())
    assert cells_of(counts) == expected


def exact_agreement(true, pred, weights):
    """MCC squared with its sign, and kappa."""
    counts = classes(cells(true, pred, [Fraction(w) for w in weights])).values()
    total, hits = sum(tp + fn for tp, _, fn in counts), sum(tp for tp, _, _ in counts)
    chance = sum((tp + fn) * (tp + fp) for tp, fp, fn in counts)
    spreads = [total**2 - sum((row[0] + row[side]) ** 2 for row in counts) for side in (1, 2)]
    covariance = hits * total - chance
    return covariance * abs(covariance) / (spreads[0] * spreads[1]), covariance / (total**2 - chance)
