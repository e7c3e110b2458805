"""Input with two meanings is an error under the defaults, and its nearest honest neighbour is not."""

import numpy as np
import pytest

import fastf1
from fastf1 import Counts, MultilabelCounts, RankCounts, SpanCounts, ThresholdCounts

PADDED = [-100, 0, 1] * 100, [0, 0, 1] * 100
TAGS = [["B-PER", "B-PER", "B-PER", "B-LOC"]] * 30, [["B-PER", "B-PER", "B-PER", "O"]] * 30


def accuracy_by_site(true, pred, **options):
    table = {"y_true": true, "y_pred": pred, "site": [0] * len(true)}
    return fastf1.count(table, by="site", **options).scores("accuracy")["accuracy"].item()


@pytest.mark.parametrize(
    "accuracy", [lambda *rows, **options: Counts(**options).update(*rows).score("accuracy"), accuracy_by_site]
)
def test_padding_is_no_class(accuracy):
    for pred in PADDED:  # even where the predictions are padded too
        with pytest.raises(ValueError, match=r"`ignore=-100`.*`labels=`"):
            accuracy(PADDED[0], pred)
    assert accuracy(*PADDED, ignore=-100) == 1
    assert accuracy(*PADDED, labels=[-100, 0, 1]) == pytest.approx(2 / 3)
    assert (
        accuracy([-100, -50], [-100, 0]) == accuracy([-1, 0], [-1, 1]) == accuracy([0, 1], [-100, 1]) == 0.5
    )


def test_padding_in_reports_comparisons_and_thresholds():
    for refused in (
        lambda: Counts().update(*PADDED).report(),
        lambda: fastf1.compare(*PADDED, PADDED[1], "accuracy"),
        lambda: ThresholdCounts().update(PADDED[0], PADDED[1]),
        lambda: ThresholdCounts().update([-100, 1], [0.1, 0.9]),
    ):
        with pytest.raises(ValueError, match="`ignore="):
            refused()
    assert fastf1.compare(*PADDED, PADDED[1], "accuracy", n_resamples=100, ignore=-100).a == 1
    assert Counts().update(*PADDED).f1(labels=[-100, 0, 1]) == pytest.approx(5 / 9)


@pytest.mark.parametrize(
    ("score", "true", "pred"),
    [
        (lambda *rows: Counts().update(*rows).score("accuracy"), [0, 1, 1], [0, 1, 0]),
        (
            lambda *rows: MultilabelCounts().update_sets(*rows).score("accuracy"),
            [[0], [1], [1]],
            [[0], [1], [0]],
        ),
        (lambda *rows: RankCounts(1).update(*rows).score("precision@1"), [0, 1, 1], [[0], [1], [0]]),
        (lambda *rows: SpanCounts().update(*rows).recall(), [["B-X"]] * 3, [["B-X"], ["B-X"], ["O"]]),
        (
            lambda *rows: fastf1.count(
                dict(zip(("y_true", "y_pred", "w"), rows, strict=True)) | {"site": [0] * len(rows[0])},
                weight="w",
                by="site",
            ).scores("accuracy")["accuracy"],
            [0, 1, 1],
            [0, 1, 0],
        ),
    ],
)
def test_negative_weights_may_take_rows_back_but_no_more(score, true, pred):
    with pytest.raises(ValueError, match="count of -2"):
        score(true, pred, [5, 5, -2])
    assert score([*true, true[2]], [*pred, pred[2]], [5, 3, -2, 4]) == pytest.approx(0.8)


def test_the_positive_class_must_be_named_unless_it_is_plain():
    for labels in ([0, 1], [-1, 1], [False, True]):
        assert ThresholdCounts().update(labels, [0.1, 0.9]).score("roc_auc") == 1
    ones, twos = ThresholdCounts().update([1], [0.1]), ThresholdCounts().update([2], [0.9])
    for refused in (lambda: ThresholdCounts().update([1, 2], [0.1, 0.9]), lambda: ones + twos):
        with pytest.raises(ValueError, match="`pos_label=2`"):
            refused()
    assert [ThresholdCounts(label).update([1, 2], [0.1, 0.9]).score("roc_auc") for label in (1, 2)] == [0, 1]


def test_the_labels_of_a_matrix_are_not_pooled_into_one_curve():
    true, scores = np.array([[1, 0], [0, 1], [0, 0]]), np.array([[0.3, 0.6], [0.1, 0.9], [0.2, 0.7]])
    with pytest.raises(ValueError, match=r"multilabel=True.*ravel"):
        ThresholdCounts().update(true, scores)
    assert ThresholdCounts().update(true.ravel(), scores.ravel()).score("roc_auc") == 0.75
    assert ThresholdCounts().update(true[:, :1], scores[:, :1]).score("roc_auc") == 1


@pytest.mark.parametrize("counts", [ThresholdCounts(), Counts()], ids=repr)
def test_weights_that_overflow_between_updates_are_refused(counts):
    counts.update([1], [1], [1e308])
    with pytest.raises(ValueError, match="more than float64"):
        counts.update([1], [1], [1e308])
    assert counts.n_samples == 1 and counts.labels.tolist() == [1]


def test_entities_default_to_the_micro_average():
    counts = SpanCounts().update(*TAGS)
    assert (counts.f1(), counts.fbeta(1), counts.recall(), counts.f1("macro")) == (6 / 7, 6 / 7, 0.75, 0.5)
    with pytest.warns(UserWarning, match="trusted"):
        assert SpanCounts().update(TAGS[0][:5], TAGS[1][:5]).interval(n_resamples=100).estimate == 6 / 7
    assert fastf1.compare(*TAGS, TAGS[1], spans=True, n_resamples=100).a == 6 / 7


def test_saving_replaces_only_saved_counts_or_an_empty_file(tmp_path):
    counts, path = Counts().update([0], [0]), tmp_path / "a.csv"
    path.write_bytes(b"y_true,y_pred\n")
    for saved in (counts, fastf1.count({"y_true": [0], "y_pred": [0], "day": [1]}, by="day")):
        with pytest.raises(ValueError, match="something other than saved counts"):
            saved.save(path)
    assert path.read_bytes() == b"y_true,y_pred\n"
    path.write_bytes(b"")
    counts.save(path)
    (counts + counts).save(path)
    assert fastf1.load(path).n_samples == 2


@pytest.mark.parametrize("by", [None, "site"])
@pytest.mark.parametrize("task", ["multilabel", "spans"])
def test_samples_are_saved_only_when_asked_for(task, by, tmp_path):
    true, pred = TAGS if task == "spans" else ([["a", "b"], ["a"]] * 15, [["a"], ["b"]] * 15)
    for keep_samples in (None, True):
        table = {"y_true": true, "y_pred": pred, "site": [0, 1] * 15}
        fastf1.count(table, by=by, keep_samples=keep_samples, **{task: True}).save(tmp_path / "a")
        assert (b"sample_cells" in (tmp_path / "a").read_bytes()) == bool(keep_samples)
