"""Counts as a training loop uses them: many small batches, and many classes."""

import importlib.util
from functools import partial

import numpy as np

import fastf1

from . import peers
from .data import M
from .harness import Case, Target, faster
from .probabilities import probabilities

BATCH_ROWS = 256


def updated(batches):
    counts = fastf1.Counts()
    for true, pred in batches:
        counts.update(true, pred)
    return counts.f1()


def added_at(batches, k):
    matrix = np.zeros((k, k), np.int64)
    for batch in batches:
        np.add.at(matrix, batch, 1)
    return peers.macro_f1_of_matrix(matrix)


def torchmetrics_f1(batches, k):
    from torchmetrics.classification import MulticlassF1Score

    metric = MulticlassF1Score(k)
    for true, pred in batches:
        metric.update(pred, true)
    return metric.compute().item()


def bench_small_batches(workload):
    for k in (5, 100, 1000):
        sides = workload.labels(2000 * BATCH_ROWS, k)
        batches = list(zip(*(np.array_split(side, len(side) // BATCH_ROWS) for side in sides), strict=True))
        title = f"{len(batches):,} updates of {BATCH_ROWS} rows, {k:,} classes"
        yield Case(
            title,
            lambda batches=batches: updated(batches),
            {"np.add.at": lambda batches=batches, k=k: added_at(batches, k)},
            [Target("np.add.at", 1.5)],
        )
        if importlib.util.find_spec("torchmetrics"):
            import torch

            tensors = [tuple(map(torch.from_numpy, batch)) for batch in batches]
            yield Case(
                f"{title}, tensors",
                lambda tensors=tensors: updated(tensors),
                {"torchmetrics": lambda tensors=tensors, k=k: torchmetrics_f1(tensors, k)},
                [faster("torchmetrics", 10)],
            )


def updated_with_scores(batches):
    counts = fastf1.Counts()
    for true, scores in batches:
        counts.update_scores(true, scores)
    return counts.f1()


def through_torch_metrics(batches, name, **options):
    metric = fastf1.torch.Metrics(name, **options)
    for true, scores in batches:
        metric.update(scores, true)
    return metric.compute().item()


def bench_training_loop(workload):
    if not importlib.util.find_spec("torchmetrics"):
        return
    import torch

    true, scores = map(torch.from_numpy, probabilities(workload, 2000 * 128, 10))
    batches = list(zip(true.split(128), scores.log().split(128), strict=True))
    title, peer = (
        f"{len(batches):,} x 128 x 10 logits",
        {"torchmetrics": partial(torchmetrics_f1, batches, 10)},
    )
    yield Case(
        f"update_scores of {title}",
        partial(updated_with_scores, batches),
        peer | {"argmax and update": lambda: updated((true, scores.argmax(1)) for true, scores in batches)},
        [faster("torchmetrics", 10), Target("argmax and update", 1)],
    )
    # torchmetrics' wrapper around every update takes the rest.
    ours = partial(through_torch_metrics, batches, "f1_macro")
    yield Case(f"fastf1.torch.Metrics of {title}", ours, peer, [faster("torchmetrics", 5)])


def bench_pairs(workload):
    for k in (1000, 10_000, M):
        sides = workload.labels(10 * M, k)
        yield Case(
            f"Counts with pairs, {k:,} classes",
            lambda sides=sides: fastf1.Counts().update(*sides).f1(),
            {"pairs=False": lambda sides=sides: fastf1.Counts(pairs=False).update(*sides).f1()},
            [Target("pairs=False", 4)],
            checks={"three bincounts": peers.three_bincounts(*sides, k)},
        )
