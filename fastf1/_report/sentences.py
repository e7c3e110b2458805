"""What a report says in words: the verdict, what each gate found, and what a metric means."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from .._errors import brief
from .._types import Array
from .gates import ROUNDING, gated_values, margins
from .summary import CONFIDENCE, MET, SKIPPED, TOO_SMALL, UNMET, Measure, Requirement, Summary, Table, Verdict
from .writers import plain

MAX_NAMED = 10
INTERVAL = f"{CONFIDENCE:.0%} interval"
DOUBT = "?"
DOUBT_NOTE = f"An interval marked {DOUBT} rests on too few samples to be trusted."
_PLURALS = {"class": "classes", "group": "groups"}
_MEANINGS = {
    "accuracy": "The share of samples that are wholly right",
    "balanced_accuracy": "Accuracy, with each class counting the same",
    "precision": "The share of predictions that are right",
    "recall": "The share of true cases that are found",
    "f1": "Precision and recall in one number",
    "roc_auc": "How often a positive outranks a negative",
    "average_precision": "Precision, averaged over all thresholds",
    "log_loss": "The cost of confident mistakes; lower is better",
    "brier_score": "The squared error of the probabilities; lower is better",
    "calibration_error": "How far probabilities lie from observed rates; lower is better",
    "ndcg": "How near the top the true labels are ranked",
}


def meaning(metric: str) -> str:
    bare = metric.partition("@")[0]
    if bare.endswith("_macro") and (found := _MEANINGS.get(bare.removesuffix("_macro"))):
        return f"{found}, with each class counting the same"
    return _MEANINGS.get(bare.removesuffix("_micro"), "")


def score_text(value: float | None, form: str = ".4f") -> str:
    return "undefined" if value is None or math.isnan(value) else format(value, form)


def direction(measure: Measure, row: int) -> str:
    """ "better", "worse", or nothing. Where there is a paired interval, it must show that."""
    assert measure.baseline is not None
    change = measure.values[row] - measure.baseline[row]
    if paired := measure.paired:
        change = change if paired.trusted[row] and paired.low[row] * paired.high[row] > 0 else 0
    if not abs(change) > ROUNDING:
        return ""
    return "better" if (change > 0) == measure.greater_is_better else "worse"


def rows_of(tables: Sequence[Table], places: Array) -> Iterator[tuple[Table, int]]:
    """Each table and row, for places in the tables laid end to end."""
    ends = np.cumsum([len(table) for table in tables])
    for place, index in zip(places.tolist(), ends.searchsorted(places, "right").tolist(), strict=True):
        yield tables[index], place - int(ends[index]) + len(tables[index])


def key_of(table: Table, row: int) -> dict[str, object]:
    return {name: plain(column[row : row + 1])[0] for name, column in table.keys.items()}


def _name(gate: Requirement, table: Table, row: int) -> str:
    key = key_of(table, row)
    if gate.each == "class":
        return brief(key["label"])
    return " ".join(f"{column}={brief(value)}" for column, value in key.items())


def _value(gate: Requirement, table: Table, row: int, form: str) -> str:
    measure = table.measures[gate.metric]
    assert measure.strict is not None
    value = score_text(measure.strict[row], form)
    if not gate.is_relative:
        return value
    if table.is_new is None:
        return "only in the baseline"
    if table.is_new[row]:
        return "not in the baseline"
    assert measure.strict_baseline is not None
    return f"{value}, against {score_text(measure.strict_baseline[row], form)}"


def _listed(names: list[str], n_found: int) -> str:
    more = f" and {n_found - len(names):,} more, which JSON lists" if n_found > len(names) else ""
    return ", ".join(names) + more


def finding(verdict: Verdict, summary: Summary, form: str = ".4f") -> str:
    """What a gate found, with the furthest from it first. It reads on from the gate's condition."""
    gate, n_unmet, n_judged = verdict.requirement, verdict.count(UNMET), verdict.count(MET, UNMET)
    if gate.each is None:
        found = f"is {_value(gate, summary.total, 0, form)}{' in the baseline' * gate.is_relative}"
        return f"{found}{', on too few samples to judge' * (n_judged == 0)}."
    plural, tables = _PLURALS[gate.each], summary.judged_by(gate)
    outcomes = np.concatenate([[], *verdict.outcomes])
    if n_unmet:
        unmet = np.flatnonzero(outcomes == UNMET)
        values = np.concatenate([gated_values(gate, table) for table in tables])[unmet]
        worst = unmet[np.argsort(margins(gate, values), kind="stable")[:MAX_NAMED]]
        names = [f"{_name(gate, *at)} ({_value(gate, *at, form)})" for at in rows_of(tables, worst)]
        text = f"fails in {n_unmet:,} of {n_judged:,} {plural}: {_listed(names, n_unmet)}."
    elif n_judged:
        text = f"holds in {n_judged:,} of {n_judged:,} {plural}."
    else:
        text = f"shows nothing, as none of the {plural} could be judged."
    if len(too_small := np.flatnonzero(outcomes == TOO_SMALL)):
        names = [_name(gate, *at) for at in rows_of(tables, too_small[:MAX_NAMED])]
        text += f" Too small to judge: {_listed(names, len(too_small))}."
    if gate.is_relative and (n_unmatched := _count_unmatched(verdict, summary, SKIPPED)):
        text += f" Left out, as only one side has them: {n_unmatched:,}."
    return text


def _count_unmatched(verdict: Verdict, summary: Summary, outcome: int) -> int:
    gate, n_found = verdict.requirement, 0
    for table, outcomes in zip(summary.judged_by(gate), verdict.outcomes, strict=True):
        before = table.measures[gate.metric].strict_baseline
        assert before is not None
        is_unmatched = (np.isnan(before) | (table.is_new is None)) & (outcomes == outcome)
        n_found += int(
            is_unmatched.sum() if table.is_covered is None else is_unmatched[table.is_covered].sum()
        )
    return n_found


def failure(verdict: Verdict, summary: Summary) -> str:
    gate = verdict.requirement
    text = f"{gate}{'' if gate.each else ': it'} {finding(verdict, summary, '.10g')}"
    if gate.each and gate.is_relative and _count_unmatched(verdict, summary, UNMET):
        text += " To leave out those that only one side has a score for, pass `allow_unmatched=True`."
    return text


def verdict_sentence(summary: Summary) -> str:
    n_gates, n_unmet = len(summary.verdicts), sum(not verdict.is_met for verdict in summary.verdicts)
    if n_gates == 1:
        return f"The requirement is {'not ' * n_unmet}met."
    if n_unmet:
        return f"{n_unmet} of {n_gates} requirements {'is' if n_unmet == 1 else 'are'} not met."
    return f"All {n_gates} requirements are met."


def paired_sentence(summary: Summary) -> str:
    """Which model leads on the first metric."""
    measure = summary.total.measures[summary.main[0]]
    assert measure.paired
    if math.isnan(measure.change[0]):
        return f"The models cannot be compared in {summary.main[0]}, which is undefined."
    found, caveat = "No clear difference", ""
    if measure.paired.low[0] > 0 or measure.paired.high[0] < 0:
        leader = "B" if measure.paired.low[0] > 0 else "A"
        found = f"{leader} scores higher{'' if measure.greater_is_better else ', which is worse,'}"
        caveat = "" if measure.paired.trusted[0] else " The interval that shows it cannot be trusted."
    which = f" in {summary.main[0]}" if len(summary.main) > 1 else ""
    return f"{found} on these {summary.n_samples:,} {summary.unit}{which}.{caveat}"
