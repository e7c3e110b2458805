"""Compares two models whose predictions lie in tables, through the same path as `count`."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .._counts.merging import with_one_label_type
from .._counts.resampling import Bootstrap
from .._counts.single_label.task import LabelTask
from .._counts.tasks.base import Batch, Total
from .._counts.tasks.registry import request_for
from .._decisions.comparison import Comparison, compare_counts, compare_tuples
from .._engine.encoding import encode
from .._errors import listing, warn
from .._inputs.labels import check_same_kind, concatenate, is_among, unite
from .._metrics.scoring import parse_metric
from .._progress import progress
from .._tables.inference import label_like
from .._types import Array, Data, Label
from .opening import AnySource, open_sources
from .rows import over_rows
from .tasks import task_for


def compare_tables(
    a: Data,
    b: Data,
    *,
    truth: Data,
    metric: str = "f1_macro",
    pos_label: Label = 1,
    labels: Data = None,
    exclude_labels: Data = None,
    cluster: str | None = None,
    n_resamples: int = 10_000,
    **options: Any,
) -> tuple[Comparison, int]:
    """The comparison, and the number of rows. `options` are those of `count`."""
    bootstrap, scoring = Bootstrap(0.95, n_resamples, 0), parse_metric(metric)
    request = request_for(truth=truth, **options)
    if (request.scores or request.top_k) and not request.multilabel:
        raise ValueError(
            "compare takes labels, sets of labels or tag sequences. Turn scores into labels first. For a "
            "metric such as roc_auc, run `score --scores` on A with --save, and on B with --baseline and "
            "--interval."
        )
    # Without clusters, only rows of one weight are interchangeable.
    by = cluster if request.has_lists else cluster or request.weight
    request = request.replace(by=by, keep_samples=request.has_lists or None)
    with progress("Counting") as work:
        sources = open_sources([truth, a, b], request, work)
        task = task_for(request, sources)
        if isinstance(task, LabelTask):
            cells = task.cells(over_rows(task, sources, task.count, Total.of))
        else:
            (first, second), weights, clusters = _count_samples(task, sources)
    if not isinstance(task, LabelTask):
        chosen = _chosen([first.labels, second.labels], labels, exclude_labels)
        return compare_counts(first, second, scoring, bootstrap, chosen, weights, clusters), first.n_samples
    true = cells.labels[-3]
    if (ignore := task.ignored(true)) is not None:
        check_same_kind(ignore, true, ("ignore", "the data"))
        cells = cells.keeping(~is_among(true, ignore)[cells.codes[-3]])
    scoring, chosen = (
        parse_metric(metric, pos_label=label_like(pos_label, true)),
        _chosen(cells.labels[-3:], labels, exclude_labels),
    )
    return compare_tuples(cells, cluster is not None, scoring, bootstrap, chosen, ignore), int(
        cells.rows.sum()
    )


def _chosen(sides: Sequence[Array], labels: Data, excluded: Data) -> list[Label] | None:
    """The classes that averages run over. Those named may be text, as a command line gives them."""
    if labels is None and excluded is None:
        return None
    seen = unite(sides)[0]
    left_out = [label_like(label, seen) for label in excluded or ()]
    chosen = seen.tolist() if labels is None else [label_like(label, seen) for label in labels]
    known = set(seen.tolist())
    if known.isdisjoint(chosen):
        raise ValueError(f"No row has the labels {listing(chosen)}. The labels are {listing(seen)}.")
    if unknown := [label for label in (*chosen, *left_out) if label not in known]:
        warn(f"No row has the labels {listing(unknown)}. The labels are {listing(seen)}.")
    return [label for label in chosen if label not in left_out]


def _count_samples(task: Any, sources: list[AnySource]) -> tuple[Any, Data, Data]:
    """Each model's counts, which keep their samples, and the samples' weights and clusters."""
    plain = task.without_keys_and_weights()

    def count(batch: Batch) -> tuple[Any, ...]:
        clusters = [
            labels[codes[0]] for labels, codes in (encode([key]) for key in task.key_columns(batch, ""))
        ]
        return *(plain.count_model(batch, role, "") for role in task.preds), task.weights(batch, ""), clusters

    def combine(parts: Iterator[tuple[Any, ...]]) -> tuple[Any, Data, Data]:
        a, b, weights, clusters = list(zip(*parts, strict=True)) or [()] * 4
        totals = Total.of(a), Total.of(b)
        if totals[0].counts is None:
            raise ValueError("There are no rows to compare.")
        both = Total.of(total._replace(counts=None) for total in totals)
        return (
            with_one_label_type([plain.conclude(total.counts, both) for total in totals]),
            None if task.request.weight is None else np.concatenate(weights),
            concatenate([own[0] for own in clusters]) if task.keys else None,
        )

    return over_rows(task, sources, count, combine)
