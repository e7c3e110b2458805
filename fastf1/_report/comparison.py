"""`compare_tables`: two models on the same rows, as an Evaluation in which A is the baseline."""

from __future__ import annotations

from typing import Any

from .._counts.tasks.registry import request_for
from .._metrics.options import check_flag
from .._types import Data
from .changes import add_changes
from .evaluate import ERROR_KEYWORDS, REPORT_KEYWORDS
from .evaluation import Evaluation
from .job import Job
from .options import name_of
from .scoring import Scorer
from .summary import Summary


def compare_tables(a: Data, b: Data, *, truth: Data, significant: bool = False, **options: Any) -> Evaluation:
    """Is model B better than model A, and where is it worse? This is `fastf1 compare`.

    Each change has a 95% interval and a p-value, in total and in every group, from a test that pairs the
    two models row by row.

    Parameters
    ----------
    a, b : path, list of paths or data frame
        The predictions of the old model, which is the baseline, and of the new one.
    truth : path, list of paths or data frame
        The true labels, with any columns of groups, clusters and weights.
    significant : bool, default False
        A requirement on the baseline fails only where the interval of the change shows it broken. The
        intervals are widened for the number of classes or groups that it judges, and one that is too
        small for an interval is listed as such.
    **options
        The keywords of `evaluate_tables`, but for `baseline` and `save`. `errors` lists B's mistakes.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> truth = {"y_true": [0, 1] * 500}
    >>> old, new = {"y_pred": [0, 1] * 450 + [0] * 100}, {"y_pred": [1] * 200 + [0, 1] * 400}
    >>> result = fastf1.compare_tables(old, new, truth=truth, require="accuracy>=baseline", significant=True)
    >>> result.passed, round(result.to_dict()["difference"], 2)
    (False, -0.05)
    """
    from .._io.compare import count_pair

    check_flag("significant", significant)
    for keyword in options.keys() & {"baseline", "save"}:
        raise ValueError(f"A comparison takes no `{keyword}=`: model A is its baseline.")
    job = Job(
        **{key: options.pop(key) for key in (*REPORT_KEYWORDS, *ERROR_KEYWORDS) if key in options},
        is_paired=True,
    )
    if significant and not any(gate.is_relative for gate in job.gates):
        raise ValueError("`significant=True` needs a requirement on the baseline, such as 'f1>=baseline'.")
    job.check_groups(job.by)
    request = request_for(**job.counting_options({**options, "truth": truth}))
    job.prepare(a, b, truth)
    pair = count_pair([truth, a, b], request, job.by, job.cluster, job.interval, job.finder)
    job.cluster = pair.cluster

    new = job.scorer(pair.counts[1])
    old = Scorer(pair.counts[0], new.choices)
    summary = job.summarise(new, old)
    summary.main = job.asked or list(dict.fromkeys([*new.plan.compared, *summary.main]))
    summary.name, summary.baseline_name, summary.is_significant = name_of(b), name_of(a), significant
    add_changes(summary, pair.paired, new.plan, job.by, job.gates if significant else [], job.n_resamples)
    summary.details |= _first_change(summary)
    return job.finish(summary, new, old)


def _first_change(summary: Summary) -> dict[str, Any]:
    """The comparison of the first metric stands at the top of the JSON too."""
    name = summary.main[0]
    found = {key: column.item() for key, column in summary.total.measures[name].columns().items()}
    names = {
        "a": "baseline",
        "b": "value",
        "difference": "change",
        "low": "change_low",
        "high": "change_high",
    }
    change = {"metric": name, **{key: found[column] for key, column in names.items()}}
    return change | {"p_value": found["p_value"]} | ({} if found["change_trusted"] else {"trusted": False})
