"""What a user's type checker knows. CI runs mypy on this file, and the tests run it."""

from typing import Any, assert_type

import numpy as np

import fastf1

Array = np.ndarray[Any, np.dtype[Any]]
true, pred = [0, 1, 1, 0] * 20, [0, 1, 0, 1] * 20
table = {"y_true": true, "y_pred": pred, "day": [1, 2] * 40}

assert_type(fastf1.f1_score(true, pred, average="macro"), float)
assert_type(fastf1.f1_score(true, pred, average=None, zero_division=0), Array)
assert_type(fastf1.fbeta_score(true, pred, beta=2), float)
assert_type(fastf1.precision_recall_fscore_support(true, pred)[3], Array)
assert_type(fastf1.precision_recall_fscore_support(true, pred, average="macro")[0], float)
assert_type(fastf1.classification_report(true, pred), str)
assert_type(fastf1.classification_report(true, pred, output_dict=True), dict[str, Any])

counts = fastf1.Counts().reset().update(true, pred)
assert_type(counts + counts, fastf1.Counts)
assert_type(counts.f1(), float)
assert_type(counts.recall(None, zero_division=0), Array)
assert_type(counts.score("accuracy"), float)
assert_type(counts.scores(["accuracy"]), dict[str, float])
assert_type(counts.report(), str)
assert_type(counts.interval(), fastf1.Interval)
assert_type(fastf1.compare(true, pred, true).p_value, float)
assert_type(fastf1.count(table), fastf1.Counts)
assert_type(fastf1.count(table, by="day"), fastf1.GroupedCounts)
assert_type(fastf1.count(table, by="day")[1].f1(zero_division=0), float)
assert_type(fastf1.ThresholdCounts().update(true, pred).at(0.5), fastf1.Counts)
assert_type(fastf1.roc_auc_score(true, pred), float)
assert_type(fastf1.SpanCounts().update([["B-PER"]], [["B-PER"]]).f1("micro"), float)
