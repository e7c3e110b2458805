"""ScoreCounts, in a training loop and on whole arrays."""

from functools import partial

import fastf1

from .harness import Case, Target, faster
from .probabilities import SHAPES, probabilities


def _streamed(batches, **options):
    counts = fastf1.ScoreCounts(**options)
    for true, scores in batches:
        counts.update(true, scores)
    return counts.score("roc_auc_ovr")


def _torchmetrics(batches):
    from torchmetrics.classification import MulticlassAUROC

    metric = MulticlassAUROC(batches[0][1].shape[1])
    for true, scores in batches:
        metric.update(scores, true)
    return metric.compute().item()


def bench_streamed_auc(workload):
    import torch

    true, scores = map(torch.from_numpy, probabilities(workload, 2000 * 128, 10))
    for logits in (False, True):
        batches = list(zip(true.split(128), (scores.log() if logits else scores).split(128), strict=True))
        yield Case(
            f"one-vs-rest AUC of {len(batches):,} x 128 x 10 {'logits' if logits else 'probabilities'}",
            partial(_streamed, batches, logits=logits),
            {"torchmetrics": partial(_torchmetrics, batches)},
            [] if logits else [faster("torchmetrics", 10)],
            tolerance=1e-5,  # torchmetrics sums in float32
        )


def bench_score_counts(workload):
    """The counts also copy the scores, and sum the losses and the top class."""
    for n, k in SHAPES:
        true, scores = probabilities(workload, n, k)
        yield Case(
            f"ScoreCounts of {len(true):,} x {k:,}, to one-vs-rest AUC",
            partial(_streamed, [(true, scores)]),
            {"roc_auc_score": partial(fastf1.roc_auc_score, true, scores, multi_class="ovr")},
            [Target("roc_auc_score", 3)],
        )
