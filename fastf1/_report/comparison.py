"""Two models on the same rows, as an Evaluation in which A is the baseline."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

import numpy as np

from .._io import compare
from .._metrics.scoring import parse_metric
from .._types import Data
from .evaluate import REPORT_KEYWORDS
from .evaluation import Evaluation
from .job import Job, name_of
from .scoring import no_classes
from .summary import Limits, Measure, Summary, Table

_SCORING = ("cluster", "n_resamples", "threshold", "pos_label", "labels", "exclude_labels", "exact_labels")


def compare_tables(a: Data, b: Data, **options: Any) -> Evaluation:
    if "truth" not in options:
        raise ValueError("A comparison needs `truth=`.")
    given = {keyword: options.pop(keyword) for keyword in REPORT_KEYWORDS if keyword in options}
    if unknown := given.keys() - {*_SCORING, "metrics", "require", "report", "plot"}:
        raise ValueError(f"A comparison does not take `{unknown.pop()}=`.")
    job = Job(**given, is_paired=True)
    job.prepare(a, b, options["truth"])
    options |= {keyword: given[keyword] for keyword in _SCORING if keyword in given}
    measures, details = {}, dict[str, Any]()
    for name in job.asked or ["f1_micro" if options.get("spans") else "f1_macro"]:
        found, n_samples = compare.compare_tables(a, b, metric=name, **options)
        old, new, _, low, high, p_value = (np.array([value]) for value in asdict(found).values())
        paired = Limits(low, high, np.array([found.trusted]), p_value)
        is_gain = parse_metric(name).metric.greater_is_better
        measures[name] = Measure(new, is_gain, None, old, paired, new, old)
        details = details or {
            "metric": name,
            **asdict(found),
            **({} if found.trusted else {"trusted": False}),
        }
    sizes = np.array([n_samples])
    total = Table({}, {"n_samples": sizes}, measures, sizes, None, sizes, np.zeros(1, bool))
    summary = Summary("samples", total, no_classes(), [], list(measures), details=details)
    summary.name, summary.baseline_name = name_of(b), name_of(a)
    return job.finish(summary, None, None)
