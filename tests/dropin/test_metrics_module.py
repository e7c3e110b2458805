"""fastf1.metrics in place of sklearn.metrics."""

import ast
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import sklearn.metrics
from matplotlib.figure import Figure
from oracle import NAMES
from sklearn.calibration import CalibrationDisplay
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

import fastf1
from fastf1 import metrics

X, Y = make_classification(80, 5, random_state=0)
MODEL = LogisticRegression().fit(X, Y)
PROBA = MODEL.predict_proba(X)[:, 1]


def python(program):
    folder = Path(fastf1.__file__).parents[1]
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, cwd=folder)


def test_every_name_is_ours_or_else_scikit_learns():
    imported = {}
    exec("from fastf1.metrics import *", imported)
    assert sorted(imported.keys() - {"__builtins__"}) == dir(metrics) == sorted(sklearn.metrics.__all__)
    for name in set(sklearn.metrics.__all__) - {"get_scorer"}:
        assert imported[name] is getattr(fastf1 if name in NAMES else sklearn.metrics, name)
    with pytest.raises(ImportError, match=r"cannot import name 'f3_score' from 'fastf1\.metrics'"):
        from fastf1.metrics import f3_score  # noqa: F401


def test_submodules():
    from fastf1.metrics.cluster import contingency_matrix
    from fastf1.metrics.pairwise import cosine_similarity

    assert (
        cosine_similarity is metrics.pairwise.cosine_similarity is sklearn.metrics.pairwise.cosine_similarity
    )
    assert contingency_matrix is sklearn.metrics.cluster.contingency_matrix


def test_type_checkers_see_our_functions():
    stub = ast.parse(Path(metrics.__file__ + "i").read_text(encoding="utf-8")).body
    ours = {node.names[0].asname for node in stub if isinstance(node, ast.ImportFrom) and node.level}
    assert ours == {*NAMES, "get_scorer"} - {"calibration_curve"}


def test_our_functions_do_not_load_scikit_learn():
    program = (
        "import fastf1, sys; from fastf1.metrics import log_loss; hasattr(fastf1.metrics, '_repr_html_')"
    )
    assert python(f"{program}; print('sklearn' in sys.modules)").stdout == "False\n"


def test_without_scikit_learn():
    run = python(
        "import sys; sys.modules['sklearn'] = None; from fastf1.metrics import *\n"
        "print(f1_score([1], [1])); from fastf1.metrics import r2_score"
    )
    assert run.stdout == "1.0\n"
    assert "ModuleNotFoundError: fastf1 has no r2_score of its own. This needs sklearn" in run.stderr


@pytest.mark.filterwarnings("ignore")
def test_get_scorer_takes_all_of_scikit_learns_names():
    for name in metrics.get_scorer_names():
        if not name.endswith(("_samples", "gamma_deviance", "poisson_deviance")):
            expected = sklearn.metrics.get_scorer(name)(MODEL, X, Y)
            assert metrics.get_scorer(name)(MODEL, X, Y) == pytest.approx(expected, rel=1e-12), name
    assert metrics.get_scorer("f1")._score_func is fastf1.f1_score
    with pytest.raises(ValueError, match="not a valid scoring value"):
        metrics.get_scorer("f1_macor")


@pytest.mark.parametrize("name", ["log_loss", "brier_score_loss", "d2_log_loss_score", "d2_brier_score"])
def test_make_scorer(name):
    options = {"response_method": "predict_proba"} | ({"pos_label": "no"} if "brier" in name else {})
    ours, theirs = (
        cross_val_score(
            MODEL, X, np.array(["no", "yes"])[Y], cv=2, scoring=pickle.loads(pickle.dumps(scorer))
        )
        for scorer in (
            each.make_scorer(getattr(each, name), **options) for each in (metrics, sklearn.metrics)
        )
    )
    np.testing.assert_allclose(ours, theirs, rtol=1e-12, equal_nan=False)


@pytest.mark.filterwarnings("ignore:The default value of:FutureWarning")  # of calibration curves, in 1.10
def test_displays_draw_our_results():
    fpr, tpr, _ = metrics.roc_curve(Y, PROBA)
    precision, recall, _ = metrics.precision_recall_curve(Y, PROBA)
    for display in (
        metrics.RocCurveDisplay(fpr=fpr, tpr=tpr, roc_auc=metrics.auc(fpr, tpr)),
        metrics.PrecisionRecallDisplay(precision, recall),
        CalibrationDisplay(*fastf1.calibration_curve(Y, PROBA), PROBA),
    ):
        theirs = type(display).from_predictions(Y, PROBA, ax=Figure().subplots())
        drawn = display.plot(ax=Figure().subplots())
        np.testing.assert_allclose(drawn.line_.get_xydata(), theirs.line_.get_xydata())
    matrix = metrics.confusion_matrix(Y, MODEL.predict(X))
    drawn = metrics.ConfusionMatrixDisplay(matrix).plot(ax=Figure().subplots())
    assert [text.get_text() for text in drawn.text_.flat] == list(map(str, matrix.flat))
