"""Ignored labels, names in reports, and what every count type shares."""

import pickle

import numpy as np
import pytest

import fastf1

TRUE, PRED = [0, 1, 1, 2], [1, 1, 0, 2]


def test_no_mean_of_class_scores_takes_an_ignored_label():
    counts = fastf1.Counts(ignore=0).update(TRUE, PRED)
    assert counts.jaccard() == counts.jaccard(labels=[0, 1, 2]) == counts.recall() == 0.75
    assert counts.jaccard({1: 1, 2: 1}) == counts.jaccard({0: 9, 1: 1, 2: 1}) == 0.75
    assert counts.report(output_dict=True, zero_division=0)["macro avg"]["recall"] == 0.75
    assert counts.jaccard(None).tolist() == [0, 0.5, 1]
    assert counts.jaccard("micro") == 0.5
    assert counts.confusion_matrix().tolist() == [[0, 0, 0], [1, 1, 0], [0, 0, 1]]


def test_groups_intervals_and_comparisons_leave_it_out_too():
    table = {"y_true": TRUE * 100, "y_pred": PRED * 100, "user": np.arange(400) // 4}
    groups = fastf1.count(table, by="user", ignore=0)
    assert set(groups.scores("jaccard_macro")["jaccard_macro"]) == {0.75}
    for counts in (fastf1.count(table | {"user": np.arange(400) // 3}, by="user", ignore=0), groups.total()):
        interval = counts.interval("jaccard_macro", n_resamples=200)
        assert 0.7 < interval.low <= interval.estimate == 0.75 <= interval.high < 0.8
    assert fastf1.compare(TRUE * 100, PRED * 100, TRUE * 100, "jaccard_macro", ignore=0).a == 0.75


def test_target_names():
    counts = fastf1.Counts().update([0, 2, 2], [0, 2, 0])
    by_list, by_label = ["cat", "hen"], {0: "cat", 1: "fish", 2: "hen"}
    expected = fastf1.classification_report([0, 2, 2], [0, 2, 0], target_names=by_list)
    assert counts.report(target_names=by_list) == counts.report(target_names=by_label) == expected
    for names, message in [
        (["a", "b", "c"], "Pass labels"),
        ({0: "a"}, "no name for 2"),
        (["a", "a"], "several"),
    ]:
        with pytest.raises(ValueError, match=message):
            counts.report(target_names=names)


def test_reset_keeps_the_options_and_counts_stay_hashable():
    counts = fastf1.Counts(ignore=9).update([1, 9], [0, 9])
    assert {counts: "found"}[counts.reset()] == "found"
    assert counts.update([1, 9], [1, 0]).scores(["accuracy", "f1"]) == {"accuracy": 1, "f1": 1}


class Mine(fastf1.Counts):
    pass


def test_pickles_name_no_file_that_may_move():
    counts = fastf1.Counts.from_pairs([0, 0], [0, 1], [900, 100])
    for thing in (counts, counts.interval("accuracy"), fastf1.f1_score):
        assert b"_counts" not in pickle.dumps(thing).replace(b"cell_counts", b"")
        assert repr(pickle.loads(pickle.dumps(thing))) == repr(thing)
    assert type(pickle.loads(pickle.dumps(Mine()))) is Mine
