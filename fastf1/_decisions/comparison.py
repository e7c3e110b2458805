"""`compare`: two models on the same samples, by a test that pairs them."""

from dataclasses import dataclass
from typing import Any

from .._counts.grouped.choice import ClassChoice
from .._counts.multilabel.counts import MultilabelCounts
from .._counts.resampling import Bootstrap, Resampled
from .._counts.spans.counts import SpanCounts
from .._inputs.alignment import check_row_order
from .._metrics.options import (
    check_choice,
    check_flag,
)
from .._metrics.scoring import (
    DEFAULT_POS_LABEL,
    SCORE_NEEDS,
    Average,
    check_one_number,
    check_takes_labels,
    parse_metric,
)
from .._metrics.table import Needs
from .._types import Data, Label
from .pairs import TwoModels, is_matrix


@dataclass(frozen=True, repr=False)
class Comparison(Resampled):
    """Two scores, their difference b - a, its confidence limits, and the two-sided p-value of no difference.

    Attributes
    ----------
    a, b, difference, low, high, p_value : float
    trusted : bool
        False where the data are too few for the limits and the p-value to hold.

    Examples
    --------
    >>> fastf1.compare([0, 1] * 50, [0, 0] * 50, [0, 1] * 50, "accuracy").difference
    0.5
    """

    a: float
    b: float
    difference: float
    low: float
    high: float
    p_value: float


def compare(
    y_true: Data,
    pred_a: Data,
    pred_b: Data,
    metric: str | None = None,
    seed: int | None = 0,
    *,
    confidence: float = 0.95,
    n_resamples: int = 10_000,
    sample_weight: Data = None,
    clusters: Data = None,
    average: Average = "binary",
    pos_label: Label = DEFAULT_POS_LABEL,
    labels: Data = None,
    ignore: Data = None,
    sets: bool = False,
    spans: bool = False,
    scheme: str | None = None,
    tags: Data = None,
    scores: bool = False,
    logits: bool = False,
    classes: Data = None,
    padding: Label | None = None,
    inverse_propensity: Data = None,
) -> Comparison:
    """Is model b better than model a? The test pairs the two, sample by sample.

    It is DeLong's for the ROC AUC of one score a sample, and a paired mean for the other metrics of such
    scores. All else is scored on the same resamples.

    Parameters
    ----------
    y_true, pred_a, pred_b : array-like
        What the metric takes: one label a sample, 0/1 matrices of samples by labels, one score a sample or
        a class, or rankings.
    metric : str, default "f1_macro", or "f1_micro" with `spans`
        The name of a metric. An undefined class score counts as 0.
    seed, confidence, n_resamples, average, pos_label, labels
        As for `Counts.interval`.
    sample_weight : array-like, optional
    clusters : array-like, optional
        Each sample's user, image or the like, where samples are not independent. Whole clusters are then
        resampled.
    ignore : label or list of labels, optional
        With one label a sample, the samples that have such a true label are dropped.
    sets : bool, default False
        Whether each sample has a list of labels, as for `MultilabelCounts.update_sets`.
    spans : bool, default False
        Whether each sample is a sentence's tags, whose whole entities are scored.
    scheme, tags
        With `spans`, these and `ignore` are as for `SpanCounts`.
    scores : bool, default False
        For a metric of rankings, whether the predictions are scores, as for `RankCounts.update_scores`.
    logits, classes
        For scores, as for `ScoreCounts`.
    padding, inverse_propensity
        For lists of labels, as for `RankCounts`.

    Returns
    -------
    Comparison
        Its difference is b - a, so for a loss b is the better where that is below 0.

    Examples
    --------
    >>> y_true = [0, 1] * 500
    >>> pred_a, pred_b = [1] * 200 + y_true[200:], y_true[:900] + [0] * 100
    >>> result = fastf1.compare(y_true, pred_a, pred_b, "accuracy")
    >>> result.a, result.b, result.low > 0, result.p_value < 0.01
    (0.9, 0.95, True, True)
    """
    check_row_order(
        y_true=y_true, pred_a=pred_a, pred_b=pred_b, sample_weight=sample_weight, clusters=clusters
    )
    bootstrap = Bootstrap(confidence, n_resamples, seed, is_paired=True)
    metric = ("f1_micro" if spans else "f1_macro") if metric is None else metric
    scoring = parse_metric(metric, average, pos_label)
    check_one_number(scoring)
    check_takes_labels(scoring, labels)
    if isinstance(labels, str):
        check_choice("labels", labels, ["true"])  # each model predicts classes of its own
    for name, flag in (("sets", sets), ("spans", spans), ("scores", scores), ("logits", logits)):
        check_flag(name, flag)
    if sets and spans:
        raise ValueError(
            "Lists are either sets of labels or sequences of tags. Pass sets or spans, not both."
        )
    if not spans and (scheme is not None or tags is not None):
        raise ValueError("scheme and tags are for tag sequences. Pass spans=True.")
    if sets and scoring.metric.needs in SCORE_NEEDS:
        raise ValueError(f"{scoring.name} takes scores, and no sets of labels. Leave out `sets=True`.")
    pair = TwoModels(
        y_true,
        (pred_a, pred_b),
        sample_weight,
        clusters,
        scoring,
        ClassChoice.checked(labels, None),
        bootstrap,
    )
    needs, given = scoring.metric.needs, {"ignore": ignore, "classes": classes, "padding": padding}
    given |= {"inverse_propensity": inverse_propensity, "logits": logits or None, "scores": scores or None}

    def taking(*names: str) -> list[Any]:
        for name in [name for name, value in given.items() if value is not None and name not in names]:
            raise ValueError(f"{name} has no meaning for {scoring.name} of these predictions. Leave it out.")
        return [given[name] for name in names]

    if spans:
        taking("ignore")
        found = pair.of_samples(
            lambda pred: SpanCounts(scheme, tags=tags, ignore=ignore, keep_samples=True).update(y_true, pred)
        )
    elif needs is Needs.RANKS:
        found = pair.of_rankings(*taking("inverse_propensity", "scores", "classes", "padding"))
    elif needs in SCORE_NEEDS and is_matrix(pred_a):
        found = pair.of_class_scores(*taking("classes", "logits", "ignore", "scores")[:3])
    elif needs in SCORE_NEEDS:
        found = pair.of_scores(*taking("logits", "ignore", "scores")[:2])
    elif sets:
        taking("padding")
        found = pair.of_samples(
            lambda pred: MultilabelCounts(keep_samples=True).update_sets(y_true, pred, padding=padding)
        )
    elif is_matrix(y_true):
        if ignore is not None:
            raise ValueError(
                "ignore is for one label a sample. To leave labels out of an average, pass labels."
            )
        taking()
        found = pair.of_samples(lambda pred: MultilabelCounts(keep_samples=True).update(y_true, pred))
    else:
        found = pair.of_labels(*taking("ignore"))
    a, b, low, high, p_value = map(float, found[:5])
    return bootstrap.marked(Comparison(a, b, b - a, low, high, p_value))
