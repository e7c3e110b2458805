"""Two models on the same samples: a paired bootstrap of their counts."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._counts.classwise import ClasswiseCounts
from .._counts.draws import Statistic
from .._counts.multilabel.counts import MultilabelCounts
from .._counts.resampling import LEAST_OUTCOMES, Bootstrap, Resampled, unbiased
from .._counts.spans.counts import SpanCounts
from .._engine.encoding import encode
from .._engine.records import ClassCounts, ContingencyTable, margins, merge_tables
from .._engine.tuples import count_tuples, group_of_tuples
from .._inputs.alignment import check_row_order
from .._inputs.column import Column
from .._inputs.containers import as_column, as_keys, check_same_shape, is_sparse
from .._inputs.labels import check_same_kind, is_among
from .._inputs.scores import as_finite_weights
from .._metrics.formulas import support
from .._metrics.options import check_choice, check_flag, check_no_padding, distinct_labels, ignored_labels
from .._metrics.scoring import (
    Average,
    Scoring,
    check_one_number,
    check_takes_labels,
    parse_metric,
    single_score,
)
from .._types import Array, Data, Label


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
    pos_label: Label = 1,
    labels: Data = None,
    ignore: Data = None,
    sets: bool = False,
    spans: bool = False,
    scheme: str | None = None,
    tags: Data = None,
) -> Comparison:
    """Is model b better than model a? Both are scored on the same resamples of the samples.

    Parameters
    ----------
    y_true, pred_a, pred_b : array-like
        One label a sample, or 0/1 matrices of samples by labels.
    metric : str, default "f1_macro", or "f1_micro" with `spans`
        A name that `Counts.score` takes. An undefined class score counts as 0.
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
    bootstrap = Bootstrap(confidence, n_resamples, seed)
    scoring = parse_metric(
        ("f1_micro" if spans else "f1_macro") if metric is None else metric, average, pos_label
    )
    check_flag("sets", sets)
    check_flag("spans", spans)
    if sets and spans:
        raise ValueError(
            "Lists are either sets of labels or sequences of tags. Pass sets or spans, not both."
        )
    if spans:
        tagged = [
            SpanCounts(scheme, tags=tags, ignore=ignore, keep_samples=True).update(y_true, pred)
            for pred in (pred_a, pred_b)
        ]
        return compare_counts(tagged[0], tagged[1], scoring, bootstrap, labels, sample_weight, clusters)
    if scheme is not None or tags is not None:
        raise ValueError("scheme and tags are for tag sequences. Pass spans=True.")
    if not (sets or _is_matrix(y_true)):
        given = {"y_true": y_true, "pred_a": pred_a, "pred_b": pred_b}
        columns = [_one_label_a_row(data, name) for name, data in given.items()]
        weights = as_finite_weights(sample_weight, columns[0].size)
        keys = [] if weights is None else [as_keys(weights, "sample_weight")]  # rows of one weight are alike
        keys = keys if clusters is None else [as_keys(clusters, "clusters")]
        for column in (*keys, *columns):
            check_same_shape("y_true", (columns[0].size,), column.name, (column.size,))
        tuples = count_tuples([*keys, *columns], weights)
        return compare_tuples(tuples, clusters is not None, scoring, bootstrap, labels, ignore)

    if ignore is not None:
        raise ValueError("ignore is for one label a sample. To leave labels out of an average, pass labels.")
    a, b = MultilabelCounts(keep_samples=True), MultilabelCounts(keep_samples=True)
    for counts, pred in ((a, pred_a), (b, pred_b)):
        (counts.update_sets if sets else counts.update)(y_true, pred)
    return compare_counts(a, b, scoring, bootstrap, labels, sample_weight, clusters)


def _is_matrix(data: Data) -> bool:
    first: Any = data[0] if isinstance(data, list | tuple) and data else None
    if np.ndim(first) or isinstance(first, set):
        if any(isinstance(row, set) or np.shape(row) != np.shape(first) for row in data):
            raise ValueError(
                "y_true holds lists of several lengths. If each is a sample's set of labels, pass sets=True. "
                "If each is a sentence's tags, pass spans=True."
            )
        return np.size(first) > 1
    shape = tuple(getattr(data, "shape", ()))
    return is_sparse(data) or (len(shape) == 2 and shape[1] > 1)


def _one_label_a_row(data: Data, name: str) -> Column:
    column = None if is_sparse(data) else as_column(data, name)
    if column is None or column.shape[1:] not in ((), (1,)):
        raise ValueError(
            f"{name} has shape {tuple(np.shape(data))}. Pass one label a sample in all three, or 0/1 "
            "matrices of samples by labels in all three. Only masks, with one class a pixel, are to be "
            "flattened, with each pixel's image as clusters."
        )
    return column


def compare_tuples(
    tuples: ContingencyTable,
    clustered: bool,
    scoring: Scoring,
    bootstrap: Bootstrap,
    labels: Data = None,
    ignore: Data = None,
) -> Comparison:
    """The tuples end in (true, a, b). They start with the cluster, or else with any weight."""
    ignored = ignored_labels(ignore)
    if ignored is not None:
        check_same_kind(ignored, tuples.labels[-3], ("ignore", "the data"))
        tuples = tuples.keeping(~is_among(tuples.labels[-3], ignored)[tuples.codes[-3]])
    if tuples.amounts.sum() == 0:
        raise ValueError("There are no rows to compare, or their weights add up to zero.")
    classes, (true, a, b) = tuples.classes(["y_true", "pred_a", "pred_b"])
    rows = margins(true, a, tuples.rows, len(classes))
    chosen = _chosen(scoring, labels, classes[support(rows) > 0])
    check_no_padding(classes, support(rows), None if isinstance(labels, str) else chosen)
    scoring = single_score(scoring).over(classes, chosen, ignored)
    if clustered:
        units, amounts = group_of_tuples(tuples.codes[:1]), tuples.amounts
        sizes = np.ones(units[-1] + 1, np.int64)
    else:
        units, amounts, sizes = np.arange(tuples.size), tuples.amounts / tuples.rows, tuples.rows
    # Hits and misses may be rare for either model alone: what must not be rare is their disagreement.
    bootstrap.check_classes(scoring, classes, rows, outcomes=False)
    first, second = (Statistic.of_pairs(scoring, len(classes), units, true, pred, amounts) for pred in (a, b))
    return _compare(first, second, sizes, units[a != b], clustered, scoring, bootstrap)


def _chosen(scoring: Scoring, labels: Data, true_classes: Array) -> Array | None:
    if labels is None:
        return None
    check_takes_labels(scoring, labels)
    if not isinstance(labels, str):
        return distinct_labels(labels, "labels")
    check_choice("labels", labels, ["true"])  # each model predicts classes of its own
    return true_classes


def compare_counts(
    a: ClasswiseCounts[Any],
    b: ClasswiseCounts[Any],
    scoring: Scoring,
    bootstrap: Bootstrap,
    labels: Data = None,
    sample_weight: Data = None,
    clusters: Data = None,
) -> Comparison:
    """Two models' unweighted counts of the same samples in the same order, each with `keep_samples=True`."""
    check_one_number(scoring)
    records = a._scorable(), b._scorable()
    n_samples = records[0].n_samples
    check_same_shape("pred_a", (n_samples,), "pred_b", (records[1].n_samples,))
    given, units = as_finite_weights(sample_weight, n_samples), np.arange(n_samples)
    weights = np.ones(n_samples) if given is None else given
    if weights.sum() == 0:
        raise ValueError("The sample weights add up to zero, so there is nothing to compare.")
    if clusters is not None:
        keys = as_keys(clusters, "clusters")
        check_same_shape("y_true", (n_samples,), "clusters", (keys.size,))
        (units,) = encode([keys])[1]
    classes = records[0].classes, records[1].classes
    chosen = _chosen(scoring, labels, classes[0].labels[support(classes[0].counts) > 0])
    bound = [record.bind(scoring, chosen) for record in records]
    first, second = (
        record.sample_statistic(each, units, weights) for record, each in zip(records, bound, strict=True)
    )
    if scoring.average != "samples":
        bootstrap.check_classes(bound[0], classes[0].labels, classes[0].counts, outcomes=False)
    sizes, differing = np.ones(int(units.max()) + 1, np.int64), units[_differing_samples(classes)]
    return _compare(first, second, sizes, differing, clusters is not None, scoring, bootstrap)


def _differing_samples(records: tuple[ClassCounts, ClassCounts]) -> Array:
    a, b = (record.by_sample for record in records)
    assert a and b
    difference = merge_tables([a, b._replace(rows=-b.rows)])
    return difference.labels[0][difference.codes[0][difference.rows != 0]]


def _compare(
    a: Statistic,
    b: Statistic,
    sizes: Array,
    differing: Array,
    clustered: bool,
    scoring: Scoring,
    bootstrap: Bootstrap,
) -> Comparison:
    """`sizes` is the number of samples in each unit, and `differing` lists those where the models differ."""
    if clustered:
        bootstrap.check_clusters(len(sizes))
    if 0 < (count := sizes[np.unique(differing)].sum()) < LEAST_OUTCOMES:
        bootstrap.doubt(
            f"The models differ on only {count} {'clusters' if clustered else 'rows'}, too few for the "
            "interval and the p-value to be trusted."
        )
    first, second = (score(sizes[np.newaxis]).item() for score in (a, b))
    difference, values = second - first, bootstrap.resample(sizes, b.minus(a))
    bootstrap.check_resamples(values if difference == difference else np.array([np.nan]), scoring)
    span = scoring.metric.range[1] - scoring.metric.range[0]
    low, high = bootstrap.limits(difference, values, (-span, span)).tolist()
    return bootstrap.marked(Comparison(first, second, difference, low, high, _p_value(difference, values)))


def _p_value(difference: float, values: Array) -> float:
    """One minus the confidence at which the interval just reaches zero."""
    moved = unbiased(difference, values[~np.isnan(values)])
    beyond = np.count_nonzero(moved * np.sign(difference) <= 1e-15)
    return min(1.0, 2 * (int(beyond) + 1) / (len(moved) + 1))
