import io

import numpy as np
import pytest
from matplotlib.figure import Figure
from plain import noisy_labels

import fastf1


@pytest.fixture
def ax():
    axes = Figure().subplots()
    yield axes
    axes.figure.savefig(io.BytesIO(), format="png")  # which fails on a label that is typeset


def ticks(labels):
    return [label.get_text() for label in labels]


def test_labels_stay_text(ax):
    labels = [r"$\frac{$", "two\nlines"]
    counts = fastf1.Counts.from_pairs(labels * 2, labels + labels[::-1], [90, 60, 10, 40])
    assert fastf1.plot_confusion_matrix(counts, ax=ax) is ax
    assert ticks(ax.get_yticklabels()) == [r"$\frac{$", r"two\nlines"]
    assert ax.images[0].get_array().tolist() == [[0.9, 0.1], [0.4, 0.6]]
    fastf1.plot_f1_by_class(counts, ax=ax)


def test_of_1000_classes_the_most_confused_are_shown(ax):
    true, pred = noisy_labels(60_000, 1000)
    pred[true == 123] = 877
    fastf1.plot_confusion_matrix(fastf1.Counts().update(true, pred), ax=ax)
    names, shares = ticks(ax.get_yticklabels()), ax.images[0].get_array()
    assert len(names) == 20 and shares[names.index("123"), names.index("877")] == 1
    assert np.allclose(shares.sum(axis=1), 1)


def test_f1_by_class_is_worst_first_with_intervals(ax):
    counts = fastf1.Counts().update(*noisy_labels(3000, 12))
    fastf1.plot_f1_by_class(counts, top=5, ax=ax)
    assert ax.lines[0].get_xdata().tolist() == sorted(counts.f1(None))[:5]
    for score, ((low, _), (high, _)) in zip(
        ax.lines[0].get_xdata(), ax.collections[0].get_segments(), strict=True
    ):
        assert low < score < high


@pytest.mark.parametrize("shared", [False, True], ids=["one axes", "a shared y axis"])
def test_two_models_keep_each_mark_with_its_class(shared):
    left, right = Figure().subplots(1, 2, sharey=True)
    true, axes = list("aabbccdd"), [left, right if shared else left]
    models = [fastf1.Counts().update(true, list(pred)) for pred in ("bbbbccdd", "aabbcccc")]
    for counts, ax in zip(models, axes, strict=True):
        fastf1.plot_f1_by_class(counts, top=2, confidence=None, name="$x^$", ax=ax)
    left.figure.savefig(io.BytesIO(), format="png")
    names = ticks(left.get_yticklabels())
    assert names == ["a (2)", "b (2)", "d (2)", "c (2)"]
    for counts, marks in zip(models, [left.lines[0], axes[1].lines[-2]], strict=True):
        drawn = {names[int(row)][0]: score for score, row in marks.get_xydata()}
        assert drawn.items() <= dict(zip(counts.labels, counts.f1(None), strict=True)).items()
    assert len(drawn) == 4


def test_the_macro_line_leaves_out_an_ignored_label(ax):
    counts = fastf1.Counts(ignore=0).update([0, 1, 1, 2], [1, 1, 0, 2])
    fastf1.plot_f1_by_class(counts, confidence=None, ax=ax)
    assert ax.lines[1].get_xdata()[0] == pytest.approx((2 / 3 + 1) / 2)


def test_thresholds_mark_the_best(ax):
    rng = np.random.default_rng(0)
    true = rng.random(20_000) < 0.2
    scores = rng.normal(true, 1)
    fastf1.plot_thresholds(true, scores, 2, ax=ax)
    best = fastf1.best_threshold(true, scores, 2)
    assert ax.lines[3].get_xydata().tolist() == [[best.threshold, best.score]]
    assert ax.lines[2].get_ydata().max() == best.score and len(ax.lines[2].get_xdata()) < 5000
