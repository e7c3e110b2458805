"""Scorers for scikit-learn's model selection. scikit-learn calls them, and our functions do the scoring."""

from collections.abc import Callable
from typing import Any, overload

import numpy as np

from .._counts.scores.counts import ScoreCounts
from .._counts.single_label.counts import Counts
from .._counts.thresholds.counts import ThresholdCounts
from .._errors import require
from .._metrics.scoring import SCORE_NEEDS, Scoring, beta_of, check_single_label, parse_metric
from .._metrics.table import METRICS, Needs
from .._sklearn import areas, fscores, losses, overall, top_k
from .._types import Data


def positive_likelihood_ratio(y_true: Data, y_pred: Data) -> float:
    return overall.class_likelihood_ratios(y_true, y_pred, replace_undefined_by=1.0)[0]


def negative_likelihood_ratio(y_true: Data, y_pred: Data) -> float:
    return overall.class_likelihood_ratios(y_true, y_pred, replace_undefined_by=1.0)[1]


def cohen_kappa(y_true: Data, y_pred: Data, *, sample_weight: Data = None) -> float:
    # Metadata routing would take arguments named y1 and y2 for metadata.
    return overall.cohen_kappa_score(y_true, y_pred, sample_weight=sample_weight)


def by_name(y_true: Data, y_pred: Data, *, metric: str, sample_weight: Data = None) -> float:
    """Any other metric of the table."""
    return Counts(pairs=False).update(y_true, y_pred, sample_weight).score(metric)


def by_name_from_scores(y_true: Data, y_score: Data, *, metric: str, sample_weight: Data = None) -> float:
    """The same for a metric of scores. Of two classes, scikit-learn passes only the greater one's."""
    if np.shape(y_true)[1:] not in ((), (1,)):
        return ScoreCounts(multilabel=True).update(y_true, y_score, sample_weight).score(metric)
    classes = Counts(pairs=False).update(y_true, y_true).labels
    if np.ndim(y_score) == 1:
        if not parse_metric(metric).takes_labels:
            return ThresholdCounts(classes[-1]).update(y_true, y_score, sample_weight).score(metric)
        y_score = np.column_stack([1 - y_score, y_score])
    if len(classes) != y_score.shape[1]:
        raise ValueError(
            f"The model has {y_score.shape[1]:,} classes, and these samples {len(classes):,}, so a scorer "
            "cannot tell which column is whose. Split the data with StratifiedKFold."
        )
    return ScoreCounts(classes).update(y_true, y_score, sample_weight).score(metric)


# Pickled scorers name this module and its functions.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "precision": fscores.precision_score,
    "recall": fscores.recall_score,
    "jaccard": fscores.jaccard_score,
    "f1": fscores.f1_score,
    "accuracy": overall.accuracy_score,
    "zero_one_loss": overall.zero_one_loss,
    "hamming_loss": overall.hamming_loss,
    "balanced_accuracy": overall.balanced_accuracy_score,
    "matthews_corrcoef": overall.matthews_corrcoef,
    "cohen_kappa": cohen_kappa,
    "positive_likelihood_ratio": positive_likelihood_ratio,
    "neg_negative_likelihood_ratio": negative_likelihood_ratio,
}
_ANY_SCORES = {"response_method": ("decision_function", "predict_proba")}
_PROBABILITIES: dict[str, Any] = {"response_method": "predict_proba"}
# The scorers that ask a model for its scores, with their options.
_OF_SCORES: dict[str, tuple[Callable[..., Any], dict[str, Any]]] = {
    "roc_auc": (areas.roc_auc_score, _ANY_SCORES),
    "average_precision": (areas.average_precision_score, _ANY_SCORES),
    "top_k_accuracy": (top_k.top_k_accuracy_score, _ANY_SCORES),
    "neg_log_loss": (losses.log_loss, _PROBABILITIES | {"greater_is_better": False}),
    "neg_brier_score": (losses.brier_score_loss, _PROBABILITIES | {"greater_is_better": False}),
    "d2_log_loss_score": (losses.d2_log_loss_score, _PROBABILITIES),
    "d2_brier_score": (losses.d2_brier_score, _PROBABILITIES),
    **{
        f"roc_auc_{way}{suffix}": (
            areas.roc_auc_score,
            _PROBABILITIES | {"multi_class": way, "average": average},
        )
        for way in ("ovr", "ovo")
        for suffix, average in (("", "macro"), ("_weighted", "weighted"))
    },
}


@overload
def get_scorer(scoring: str | Callable[..., float]) -> Callable[..., float]: ...
@overload
def get_scorer(scoring: None) -> None: ...
def get_scorer(scoring: str | Callable[..., float] | None) -> Callable[..., float] | None:
    """A scorer for `scoring=` in scikit-learn, by name: "f1_macro", "f2", "roc_auc" and so on.

    Parameters
    ----------
    scoring : str, callable or None
        A name that `Counts.score` or `ScoreCounts.score` takes, with "neg_" before a loss; "roc_auc_ovo" or
        "roc_auc_ovo_weighted"; "top_k_accuracy"; "d2_log_loss_score" or "d2_brier_score". As in
        scikit-learn, a callable or None is returned as it is.

    Returns
    -------
    callable

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> model = DummyClassifier().fit([[0], [0], [0]], [0, 1, 1])
    >>> fastf1.get_scorer("f1")(model, [[0], [0], [0]], [0, 1, 1])
    0.8
    """
    if scoring is None or callable(scoring):
        return scoring
    make_scorer = require("sklearn.metrics", "sklearn").make_scorer
    if isinstance(scoring, str) and scoring in _OF_SCORES:
        function, given = _OF_SCORES[scoring]
        return make_scorer(function, **given)
    metric = METRICS.get(scoring.removeprefix("neg_")) if isinstance(scoring, str) else None
    name = metric.name if metric and not metric.greater_is_better else scoring
    parsed = parse_metric(name)
    if name == scoring and not parsed.metric.greater_is_better:
        raise ValueError(f"{scoring} is a loss, but a scorer is maximised. Use 'neg_{scoring}'.")
    function, options = _function_for(parsed)
    # The functions of scikit-learn's names that start with neg_ give the value before its sign is turned.
    is_turned = name != scoring or (name in _FUNCTIONS and name.startswith("neg_"))
    return make_scorer(function, greater_is_better=not is_turned, **options)


def _function_for(scoring: Scoring) -> tuple[Callable[..., Any], dict[str, Any]]:
    name, beta = scoring.metric.name, beta_of(scoring.metric.name)
    if scoring.metric.needs in SCORE_NEEDS:
        takes_any = scoring.metric.needs is Needs.THRESHOLDS and not scoring.takes_labels
        return by_name_from_scores, {"metric": scoring.name, **(_ANY_SCORES if takes_any else _PROBABILITIES)}
    if name not in _FUNCTIONS and beta is None:
        check_single_label(scoring)
        return by_name, {"metric": scoring.name}
    options: dict[str, Any] = {"average": scoring.average} if scoring.average else {}
    if scoring.average not in ("binary", None):
        options["pos_label"] = None  # with the default, a scorer would reject two classes named by text
    return (
        (_FUNCTIONS[name], options) if name in _FUNCTIONS else (fscores.fbeta_score, options | {"beta": beta})
    )
