"""From files to PSP@5 and a threshold for each label, on a made-up tagger with 500,000 labels.

It needs SciPy and PyArrow. Give it a folder to keep the files in, and after that a smaller number of labels.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy import sparse

import fastf1

CANDIDATES = 20


def simulate(n_rows, n_labels, rng):
    """The true labels of each row, and the tagger's scores for its candidates.

    A few labels are common and most are rare. The tagger is less sure of the rare ones, and each label's
    scores run high or low by an amount of their own.
    """
    ranks = (n_labels / CANDIDATES) ** rng.random((n_rows, CANDIDATES))
    labels = (ranks.astype(np.int64) - 1) * CANDIDATES + np.arange(CANDIDATES)
    is_true = rng.random(labels.shape) < 0.2
    is_true[np.arange(n_rows), rng.integers(CANDIDATES, size=n_rows)] = True
    logits = is_true * (3.5 - 0.2 * np.log(ranks)) + np.sin(labels) + rng.normal(-2, 1, labels.shape)
    cells, shape = (np.arange(n_rows).repeat(CANDIDATES), labels.ravel()), (n_rows, n_labels)
    true = sparse.csr_array((is_true.ravel(), cells), shape)
    true.eliminate_zeros()
    return true, sparse.csr_array((1 / (1 + np.exp(-logits.ravel())), cells), shape, np.float32)


def write_files(folder, n_labels):
    rng = np.random.default_rng(0)
    train, _ = simulate(n_labels // 2, n_labels, rng)
    truth, scores = simulate(n_labels // 2, n_labels, rng)
    for name, matrix in {"train": train, "truth": truth, "scores": scores}.items():
        sparse.save_npz(folder / f"{name}.npz", matrix, compressed=False)


def score_rankings(folder):
    counts = fastf1.count(
        folder / "scores.npz",
        truth=folder / "truth.npz",
        top_k=5,
        scores=True,
        train_labels=folder / "train.npz",
    )
    print(f"{counts.n_samples:,} rows")
    for metric in ("precision@1", "precision@5", "ndcg@5", "psp@1", "psp@5", "psndcg@5"):
        interval = counts.interval(metric)
        print(f"  {metric:12} {interval.estimate:.3f}  ({interval.low:.3f} to {interval.high:.3f})")


def choose_thresholds(folder):
    """They are chosen on one half of the rows, and judged on the other."""
    truth, scores = (sparse.load_npz(folder / f"{name}.npz") for name in ("truth", "scores"))
    tuning, held_out = slice(truth.shape[0] // 2), slice(truth.shape[0] // 2, None)
    print("F1 on held-out rows")
    for name, min_support in {
        "one threshold for all": truth.shape[0],
        "one for every label seen": 1,
        "one from 10 positives up": 10,
    }.items():
        best = fastf1.best_threshold(truth[tuning], scores[tuning], min_support=min_support)
        counts = fastf1.MultilabelCounts().update_scores(
            truth[held_out], scores[held_out], threshold=best.threshold
        )
        print(f"  {name:25} micro {counts.f1('micro'):.3f}, macro {counts.f1(labels='true'):.3f}")

    seen = np.flatnonzero(truth.sum(axis=0))
    by_label = fastf1.average_precision_score(truth[:, seen], scores[:, seen], average=None)
    print(f"Mean average precision of the {len(seen):,} labels that occur: {by_label.mean():.3f}")


with tempfile.TemporaryDirectory() as scratch:
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else scratch)
    write_files(folder, int(sys.argv[2]) if len(sys.argv) > 2 else 500_000)
    score_rankings(folder)
    choose_thresholds(folder)
