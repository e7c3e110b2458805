"""Losses, one-vs-rest AUC and ranking scores, and a whole evaluation script."""

from functools import partial

import numpy as np
from sklearn import metrics

import fastf1

from .data import M
from .harness import Case, Target, faster

SHAPES = [(M // 2, 10), (50_000, 1000)]


def probabilities(workload, n, k):
    """True labels, and a float32 softmax whose top class is about as often right as the workload says.

    The true class's logit leads by a margin, so positives and negatives overlap as a model's do.
    """
    true, _ = workload.labels(n, k)
    true[:k] = np.arange(k)  # every class occurs
    rng = np.random.default_rng(3)
    scores = rng.standard_normal((len(true), k), np.float32)
    margins = rng.standard_normal((1000, k - 1)).max(axis=1) - rng.standard_normal(1000)
    scores[np.arange(len(true)), true] += np.quantile(margins, max(workload.accuracy, 1.2 / k))
    np.exp(2 * scores, out=scores)
    scores /= scores.sum(axis=1, keepdims=True)
    return true, scores


def _against_read(name, true, scores, max_ratio, **options):
    return Case(
        f"{name}, {' x '.join(f'{size:,}' for size in scores.shape)}, {true.dtype} labels",
        partial(getattr(fastf1, name), true, scores, **options),
        {},
        [Target("read", max_ratio)],
        yardsticks={"read": lambda: (true.max(), scores.max())},
        slow_peers={"scikit-learn": partial(getattr(metrics, name), true, scores, **options)},
        tolerance=1e-9 if name == "roc_auc_score" else 1e-5,  # scikit-learn sums the losses in float32
    )


def bench_losses(workload):
    true, scores = probabilities(workload, 10 * M, 2)
    inputs = [(true.astype(dtype), scores[:, 1].copy()) for dtype in (np.int8, np.int64)]
    for true, scores in [*inputs, *(probabilities(workload, 50_000, k) for k in (100, 1000))]:
        for name in ("log_loss", "brier_score_loss"):
            yield _against_read(name, true, scores, 2)


def bench_one_vs_rest(workload):
    for n, k in SHAPES:
        yield _against_read("roc_auc_score", *probabilities(workload, n, k), 15, multi_class="ovr")


def _script(library, true, proba):
    """As it is written for scikit-learn."""
    pred = proba.argmax(axis=1)
    report = library.classification_report(true, pred, output_dict=True, zero_division=0)
    return [
        report["macro avg"]["f1-score"],
        *library.confusion_matrix(true, pred).diagonal(),
        library.roc_auc_score(true, proba, multi_class="ovr"),
        library.top_k_accuracy_score(true, proba, k=5),
        library.log_loss(true, proba),
        library.brier_score_loss(true, proba),
    ]


def bench_evaluation_script(workload):
    """The report, the matrix, one-vs-rest AUC, top-5 accuracy and both losses. Only the import differs."""
    for n, k in SHAPES:
        true, proba = probabilities(workload, n, k)
        yield Case(
            f"an evaluation script, {len(true):,} x {k:,} probabilities",
            partial(_script, fastf1.metrics, true, proba),
            {"scikit-learn": partial(_script, metrics, true, proba)},
            [faster("scikit-learn", 50)],
            yardsticks={"its argmax alone": partial(proba.argmax, axis=1)},
            tolerance=1e-5,
        )


def _ranking(name, title, true, scores, times):
    ours, theirs = (partial(getattr(library, name), true, scores) for library in (fastf1, metrics))
    title = f"{name}, {len(true):,} x {true.shape[1]}, {title}"
    return Case(title, ours, {"scikit-learn": theirs}, [faster("scikit-learn", times)])


def _ranked_rows(workload):
    rng, shape = np.random.default_rng(0), (workload.rows(20_000), 100)
    few, graded = (rng.random(shape) < 0.05).astype(np.int64), rng.integers(0, 5, shape)
    return few, graded, rng.standard_normal(shape, np.float32) + few.astype(np.float32)


def bench_label_ranking(workload):
    few, graded, scores = _ranked_rows(workload)
    for title, true in (("5 true labels a row", few), ("40 a row", graded > 2)):
        yield _ranking("label_ranking_average_precision_score", title, true, scores, 200)


def bench_ndcg(workload):
    few, graded, scores = _ranked_rows(workload)
    for title, true in (("5 relevant a row", few), ("grades of 0 to 4", graded)):
        yield _ranking("ndcg_score", title, true, scores, 50)
