"""Classification metrics from counts, about as fast as memory can be read.

>>> fastf1.f1_score([0, 0, 1, 1], [0, 0, 1, 1], average="macro")
1.0
"""

try:
    from ._kernels import simd as _simd  # noqa: F401
except ImportError as error:
    raise ImportError(
        f"The compiled kernels of fastf1 are not in {__path__[0]}. If that is a checkout, build them there "
        'with "pip install -e .", or start Python in another folder to use an installed copy.'
    ) from error

from . import seqeval as seqeval
from ._config import show_config
from ._counts.counts import Counts
from ._counts.grouped import GroupedCounts
from ._counts.multilabel import MultilabelCounts
from ._counts.ranks import RankCounts
from ._counts.resampling import Interval
from ._counts.saving import load
from ._counts.spans import SpanCounts
from ._counts.thresholds import ThresholdCounts
from ._decisions.comparison import Comparison, compare
from ._decisions.offsets import Offsets, tune_offsets
from ._decisions.thresholds import Threshold, best_threshold
from ._engine.threads import get_num_threads, set_num_threads
from ._errors import UndefinedMetricWarning
from ._integrations.boosting import lightgbm_metric, xgboost_metric
from ._integrations.curve_plots import plot_precision_recall_curve, plot_roc_curve, plot_thresholds
from ._integrations.plots import plot_confusion_matrix, plot_f1_by_class
from ._integrations.scorers import get_scorer
from ._io.count import count
from ._sklearn.areas import auc, average_precision_score, roc_auc_score
from ._sklearn.curves import (
    confusion_matrix_at_thresholds,
    det_curve,
    metric_at_thresholds,
    precision_recall_curve,
    roc_curve,
)
from ._sklearn.fscores import (
    f1_score,
    fbeta_score,
    jaccard_score,
    precision_recall_fscore_support,
    precision_score,
    recall_score,
)
from ._sklearn.matrices import confusion_matrix, multilabel_confusion_matrix
from ._sklearn.overall import (
    accuracy_score,
    balanced_accuracy_score,
    class_likelihood_ratios,
    cohen_kappa_score,
    hamming_loss,
    matthews_corrcoef,
    zero_one_loss,
)
from ._sklearn.report import classification_report
from ._sklearn.top_k import top_k_accuracy_score
from ._version import __version__ as __version__

__all__ = [
    "Comparison",
    "Counts",
    "GroupedCounts",
    "Interval",
    "MultilabelCounts",
    "Offsets",
    "RankCounts",
    "SpanCounts",
    "Threshold",
    "ThresholdCounts",
    "UndefinedMetricWarning",
    "accuracy_score",
    "auc",
    "average_precision_score",
    "balanced_accuracy_score",
    "best_threshold",
    "class_likelihood_ratios",
    "classification_report",
    "cohen_kappa_score",
    "compare",
    "confusion_matrix",
    "confusion_matrix_at_thresholds",
    "count",
    "det_curve",
    "f1_score",
    "fbeta_score",
    "get_num_threads",
    "get_scorer",
    "hamming_loss",
    "jaccard_score",
    "lightgbm_metric",
    "load",
    "matthews_corrcoef",
    "metric_at_thresholds",
    "multilabel_confusion_matrix",
    "plot_confusion_matrix",
    "plot_f1_by_class",
    "plot_precision_recall_curve",
    "plot_roc_curve",
    "plot_thresholds",
    "precision_recall_curve",
    "precision_recall_fscore_support",
    "precision_score",
    "recall_score",
    "roc_auc_score",
    "roc_curve",
    "set_num_threads",
    "show_config",
    "top_k_accuracy_score",
    "tune_offsets",
    "xgboost_metric",
    "zero_one_loss",
]

# Pickles name a function by its module, and must outlive a move of its file. A class keeps its own module,
# where inspect looks for its source, and is pickled by name in another way.
for _name in __all__:
    if not isinstance(globals()[_name], type):
        globals()[_name].__module__ = __name__
del _name
