from typing import Any

from sklearn.metrics import *  # type: ignore[import-untyped]  # noqa: F403

from .. import accuracy_score as accuracy_score
from .. import auc as auc
from .. import average_precision_score as average_precision_score
from .. import balanced_accuracy_score as balanced_accuracy_score
from .. import brier_score_loss as brier_score_loss
from .. import class_likelihood_ratios as class_likelihood_ratios
from .. import classification_report as classification_report
from .. import cohen_kappa_score as cohen_kappa_score
from .. import confusion_matrix as confusion_matrix
from .. import confusion_matrix_at_thresholds as confusion_matrix_at_thresholds
from .. import coverage_error as coverage_error
from .. import d2_brier_score as d2_brier_score
from .. import d2_log_loss_score as d2_log_loss_score
from .. import dcg_score as dcg_score
from .. import det_curve as det_curve
from .. import f1_score as f1_score
from .. import fbeta_score as fbeta_score
from .. import get_scorer as get_scorer
from .. import hamming_loss as hamming_loss
from .. import jaccard_score as jaccard_score
from .. import label_ranking_average_precision_score as label_ranking_average_precision_score
from .. import label_ranking_loss as label_ranking_loss
from .. import log_loss as log_loss
from .. import matthews_corrcoef as matthews_corrcoef
from .. import metric_at_thresholds as metric_at_thresholds
from .. import multilabel_confusion_matrix as multilabel_confusion_matrix
from .. import ndcg_score as ndcg_score
from .. import precision_recall_curve as precision_recall_curve
from .. import precision_recall_fscore_support as precision_recall_fscore_support
from .. import precision_score as precision_score
from .. import recall_score as recall_score
from .. import roc_auc_score as roc_auc_score
from .. import roc_curve as roc_curve
from .. import top_k_accuracy_score as top_k_accuracy_score
from .. import zero_one_loss as zero_one_loss

def __getattr__(name: str) -> Any: ...
