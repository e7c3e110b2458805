"""Classification metrics from counts, about as fast as memory can be read.

>>> fastf1.f1_score([0, 0, 1, 1], [0, 0, 1, 1], average="macro")
1.0
"""

import importlib as _importlib
import sys as _sys

try:
    from ._kernels import simd as _simd  # noqa: F401
except ImportError as error:
    raise ImportError(
        f"The compiled kernels of fastf1 are not in {__path__[0]}. If that is a checkout, build them there "
        'with "pip install -e .", or start Python in another folder to use an installed copy.'
    ) from error

from ._version import __version__ as __version__

# A module is imported when one of its names is first used. Type checkers read __init__.pyi instead.
_NAMES = {
    "_config": ["show_config"],
    "_counts.single_label.counts": ["Counts"],
    "_counts.grouped.counts": ["GroupedCounts"],
    "_counts.multilabel.counts": ["MultilabelCounts"],
    "_counts.ranks.counts": ["RankCounts"],
    "_counts.ranks.propensity": ["InversePropensity", "inverse_propensity"],
    "_counts.resampling": ["Interval"],
    "_counts.loading": ["load"],
    "_counts.scores.counts": ["ScoreCounts"],
    "_counts.spans.counts": ["SpanCounts"],
    "_counts.thresholds.counts": ["ThresholdCounts"],
    "_decisions.comparison": ["Comparison", "compare"],
    "_decisions.offsets": ["Offsets", "tune_offsets"],
    "_decisions.thresholds": ["best_threshold"],
    "_engine.threads": ["get_num_threads", "set_num_threads"],
    "_errors": ["UndefinedMetricWarning"],
    "_metrics.tuning": ["Threshold"],
    "_integrations.boosting": ["lightgbm_metric", "xgboost_metric"],
    "_integrations.curve_plots": [
        "plot_calibration_curve",
        "plot_precision_recall_curve",
        "plot_roc_curve",
        "plot_thresholds",
    ],
    "_integrations.plots": ["plot_confusion_matrix", "plot_f1_by_class"],
    "_integrations.scorers": ["get_scorer"],
    "_io.count": ["count"],
    "_io.saved": ["merge"],
    "_report.comparison": ["compare_tables"],
    "_report.evaluate": ["evaluate", "evaluate_tables"],
    "_report.evaluation": ["Evaluation"],
    "_sklearn.areas": ["auc", "average_precision_score", "roc_auc_score"],
    "_sklearn.curves": [
        "confusion_matrix_at_thresholds",
        "det_curve",
        "metric_at_thresholds",
        "precision_recall_curve",
        "roc_curve",
    ],
    "_sklearn.fscores": [
        "f1_score",
        "fbeta_score",
        "jaccard_score",
        "precision_recall_fscore_support",
        "precision_score",
        "recall_score",
    ],
    "_sklearn.losses": [
        "brier_score_loss",
        "calibration_curve",
        "d2_brier_score",
        "d2_log_loss_score",
        "log_loss",
    ],
    "_sklearn.matrices": ["confusion_matrix", "multilabel_confusion_matrix"],
    "_sklearn.overall": [
        "accuracy_score",
        "balanced_accuracy_score",
        "class_likelihood_ratios",
        "cohen_kappa_score",
        "hamming_loss",
        "matthews_corrcoef",
        "zero_one_loss",
    ],
    "_sklearn.rankings": [
        "coverage_error",
        "dcg_score",
        "label_ranking_average_precision_score",
        "label_ranking_loss",
        "ndcg_score",
    ],
    "_sklearn.report": ["classification_report"],
    "_sklearn.top_k": ["top_k_accuracy_score"],
}
_HOMES = {name: f"{__name__}.{module}" for module, names in _NAMES.items() for name in names}
_MODULES = ("metrics", "seqeval")
_OPTIONAL_MODULES = ("torch",)  # not in dir(), or help() would import them

__all__ = sorted(_HOMES)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__, *_MODULES})


def __getattr__(wanted: str) -> object:
    if wanted in _MODULES or wanted in _OPTIONAL_MODULES:
        return _importlib.import_module(f"{__name__}.{wanted}")
    if wanted not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {wanted!r}")
    found = getattr(_importlib.import_module(_HOMES[wanted]), wanted)
    # Pickles name a function by its module, and must outlive a move of its file: also a function that
    # came along, as those in a scorer do. A class keeps its module, where inspect looks for its source.
    for name, home in _HOMES.items():
        if thing := getattr(_sys.modules.get(home), name, None):
            if not isinstance(thing, type):
                thing.__module__ = __name__
            globals()[name] = thing
    return found
