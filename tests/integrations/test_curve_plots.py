import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot

import fastf1

matplotlib.use("agg")


@pytest.fixture
def counts():
    rng = np.random.default_rng(0)
    true = rng.random(30_000) < 0.2
    yield fastf1.ThresholdCounts().update(true, rng.normal(size=len(true)) + true)
    pyplot.close("all")


def test_the_areas_under_the_drawn_curves_are_the_scores(counts):
    fpr, tpr = fastf1.plot_roc_curve(counts).lines[-1].get_data()
    assert len(fpr) <= 4000 and fastf1.auc(fpr, tpr) == pytest.approx(counts.score("roc_auc"), abs=1e-4)
    steps = fastf1.plot_precision_recall_curve(counts).lines[-1].get_path().vertices
    assert fastf1.auc(*steps.T) == pytest.approx(counts.score("average_precision"), abs=1e-3)


def test_models_share_axes_and_their_names_stay_text(counts):
    ax = fastf1.plot_roc_curve(counts, label=r"$\bad$")
    fastf1.plot_roc_curve(fastf1.ThresholdCounts().update([0, 1], [0, 1]), label="_child", ax=ax)
    ax.figure.canvas.draw()
    names = [text.get_text() for text in ax.get_legend().get_texts()]
    assert names == [rf"$\bad$ (AUC {counts.score('roc_auc'):.3f})", "_child (AUC 1.000)"]


def test_the_threshold_plot_takes_counts(counts):
    best = counts.best("f2")
    mark = fastf1.plot_thresholds(counts, beta=2).lines[-1]
    assert mark.get_xydata().tolist() == [[best.threshold, best.score]]
    with pytest.raises(ValueError, match="Pass only `beta=`"):
        fastf1.plot_thresholds(counts, 2)


@pytest.mark.parametrize("plot", [fastf1.plot_roc_curve, fastf1.plot_precision_recall_curve])
def test_refusals(plot):
    with pytest.raises(ValueError, match="no positive"):
        plot(fastf1.ThresholdCounts().update([0], [1]))
    with pytest.raises(ValueError, match="ThresholdCounts"):
        plot(fastf1.Counts())
