"""The field's own metrics at 500,000 labels, and thresholds from sparse scores."""

import numpy as np
from scipy import sparse
from sklearn import metrics

import fastf1

from .harness import Case, faster, installed


def tagged_rows(workload, n_rows, n_labels, n_ranked, seed=0):
    """A sparse truth of about five labels a row, and each row's candidates, best first, with their scores."""
    rng, n_rows = np.random.default_rng(seed), workload.rows(n_rows)
    # Each place of a row draws from labels of its own, so that none comes twice.
    width = n_ranked + 3
    labels = width * workload.classes(rng, n_rows * width, n_labels // width).reshape(n_rows, width)
    labels = rng.permuted(labels + np.arange(width), axis=1)
    scores = np.sort(rng.random((n_rows, n_ranked), np.float32), axis=1)[:, ::-1]
    is_true = np.column_stack(
        [rng.random(scores.shape) < scores ** (n_ranked / 3), rng.random((n_rows, 3)) < 0.7]
    )
    cells = np.nonzero(is_true)[0], labels[is_true]
    true = sparse.csr_matrix((np.ones(len(cells[0]), np.float32), cells), (n_rows, n_labels))
    return true, np.ascontiguousarray(labels[:, :n_ranked]), scores


def bench_propensities(workload):
    true, ranked, _ = tagged_rows(workload, 100_000, 500_000, 5)
    gains = fastf1.inverse_propensity(tagged_rows(workload, 500_000, 500_000, 5, seed=1)[0])
    lists = [row.tolist() for row in np.split(true.indices, true.indptr[1:-1])], ranked.tolist()

    values = np.asarray(gains)

    def napkin():
        from napkinxc.metrics import psprecision_at_k

        return psprecision_at_k(*lists, values, k=5)[-1]

    peers = installed({"napkinXC": napkin})
    for name, sides in {"a sparse truth and an array": (true, ranked), "Python lists": lists}.items():
        yield Case(
            f"psp@5, {len(ranked):,} rows, 500,000 labels, {name}",
            lambda sides=sides: fastf1.RankCounts(5, inverse_propensity=gains).update(*sides).score("psp@5"),
            peers,
            [faster(peer, 100) for peer in peers if sides is not lists],
        )


def bench_sparse_scores(workload):
    true, ranked, values = tagged_rows(workload, 100_000, 200_000, 100)
    bounds = np.arange(len(ranked) + 1) * ranked.shape[1]
    scores = sparse.csr_matrix((values.ravel() + 0.01, ranked.ravel(), bounds), true.shape)
    scores.sort_indices()
    # scikit-learn takes one dense column at a time, so it gets a thousandth of the labels.
    some = np.flatnonzero(true.getnnz(axis=0))[::1000]
    columns = [side[:, some].toarray().T for side in (true, scores)]

    def best_f1(true, scores):
        precision, recall, thresholds = metrics.precision_recall_curve(true, scores)
        return (2 * precision * recall / np.maximum(precision + recall, 1e-30))[:-1][thresholds > 0].max(
            initial=0
        )

    title = f"{scores.nnz:,} sparse scores of 200,000 labels, beside {len(some):,} of the labels"
    yield Case(
        f"a threshold for each label, {title}",
        lambda: fastf1.best_threshold(true, scores, min_support=1).score[some],
        {"scikit-learn": lambda: np.array([*map(best_f1, *columns)])},
        [faster("scikit-learn", 1)],
    )
    named = true.getnnz(axis=0) > 0
    true, scores, some = true[:, named], scores[:, named], np.cumsum(named)[some] - 1
    yield Case(
        f"average precision by label, {title}",
        lambda: fastf1.average_precision_score(true, scores, average=None)[some],
        {"scikit-learn": lambda: np.array([*map(metrics.average_precision_score, *columns)])},
        [faster("scikit-learn", 1)],
    )
