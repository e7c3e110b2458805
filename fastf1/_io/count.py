"""`count`, the one way from tables of any kind to counts. Type checkers read count.pyi instead."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from .._counts.tasks.registry import COUNT_TYPES
from .._tables.options import PRED, TRUE
from .._tables.request import options_of
from .._types import Data
from .rows import count_table

if TYPE_CHECKING:
    from .._counts.loading import AnyCounts


def count(
    table: Data,
    true: str = TRUE.default,
    pred: str = PRED.default,
    weight: str | None = None,
    by: str | Sequence[str] | None = None,
    **options: Any,
) -> AnyCounts:
    """Count the true and the predicted labels in files or in a data frame.

    Files and streams are read a batch at a time, and a join spills to the temporary folder, so tables may
    be larger than memory.

    Parameters
    ----------
    table : path, list of paths or data frame
        A path, glob, folder or ``s3://`` URL of Parquet, CSV, TSV, JSON Lines, .npy or .npz files, or "-" for
        standard input; a pandas, Polars, Arrow, DuckDB, Dask or Spark table; or a dict of columns, which
        may be arrays or Dask arrays of any shape.
    true, pred : str, default "y_true" and "y_pred"
        The columns of the true labels and of the predictions.
    weight : str, optional
        The column of the rows' weights.
    by : str or list of str, optional
        The columns whose values make groups, each with counts of its own.
    ignore, pairs, labels
        As for `Counts`. For files they may be text, such as "255", which takes the type of the labels.
    header : bool, default True
        False says that text files have no header. Their columns are then named "1", "2" and so on.
    truth : path, list of paths or data frame, optional
        Another table that holds the true labels. Rows are paired by position, unless `on` is given.
    on : str or list of str, optional
        The columns that identify a row in both tables. Ids that do not pair one to one are an error,
        unless the next four options allow them.
    missing : "stop" or "drop", default "stop"
        For ids of the truth that have no prediction.
    missing_as : label, optional
        Predict this for them instead, and for rows whose prediction is null, which needs no `truth`.
    extra : "stop" or "drop", default "stop"
        For predictions whose id is not in the truth, or whose true label is null.
    repeated : "stop", "first" or "last", default "stop"
        Which row to keep of an id that has several.
    multilabel : bool, default False
        A row has a set of labels: a list, a list written in a cell, a row of a 0/1 matrix, or one column
        a label. Such columns are named like y_true_cat and y_pred_cat, or alike in `table` and `truth`.
    label_columns : str or list of str, optional
        The labels to read, where each has a column.
    label_separator : str, optional
        What stands between the labels in a cell: by default "|", or a space between tags.
    scores : bool, default False
        The predictions are scores: one a row, or a list of one a class, whose greatest is the prediction.
        A `pred` such as "p_*" names one column a class, and the star stands for the class.
    per_class : bool, default False
        With `scores`, keeps the score of every class or label, in ScoreCounts.
    threshold : float, optional
        The least score that is positive. With `multilabel` it is 0.5 by default, for scores from 0 to 1.
    classes : array-like, optional
        The class of each place in a list of scores, by default 0, 1 and so on. With `spans`, the tag of
        each number.
    pos_label, decimals, logits
        As for `ThresholdCounts`, where there is one score a row, and for `ScoreCounts`.
    top_k : int, optional
        The predictions are ranked lists, or scores to rank, of which the first `top_k` count.
    ties, inverse_propensity
        With `top_k`, as for `RankCounts`.
    train_labels : path, list of paths or data frame, optional
        With `top_k`, the training set's labels, laid out as the true ones are. They give the propensities.
    propensity_a, propensity_b : float, default 0.55 and 1.5
        `a` and `b` of `inverse_propensity`, for `train_labels`.
    spans : bool, default False
        A row is a sentence with a list of tags. Text files other than CSV and JSON are read as CoNLL.
    scheme : str, optional
        As for `SpanCounts`.
    keep_samples : bool, optional
        As for `MultilabelCounts` and `SpanCounts`.
    exact_labels : bool, default False
        Compares labels as they are typed, and takes none for a mistake.
    by_position : bool, default False
        Pairs rows with `truth` by position even where a column that both have differs.
    flatten : bool, default False
        Scores each element of 2-D arrays of 0 and 1, as in masks.
    padding : label, optional
        What fills short lists, such as -1. It is left out.
    long : bool, default False
        The tables have one row for each id and label, in any order. It needs `on`.
    score : str, optional
        With `long`, the column of the predicted labels' scores, which `top_k` ranks or `threshold` cuts.

    Returns
    -------
    Counts, MultilabelCounts, ThresholdCounts, ScoreCounts, RankCounts or SpanCounts
        The type that the options ask for. `scores` gives ThresholdCounts for one score a row and no
        `threshold`. Several give Counts, or with `per_class` ScoreCounts. With `by`, the result is
        GroupedCounts of that type.

    Examples
    --------
    >>> table = {"y_true": ["cat", "hen", "hen"], "y_pred": ["cat", "hen", "cat"], "day": [1, 1, 2]}
    >>> fastf1.count(table).tp, fastf1.count(table, by="day")[1].f1()
    (array([1, 1]), 1.0)
    >>> truth = {"id": [7, 8], "y_true": ["cat|hen", "owl"]}
    >>> guesses = {"id": [8, 7], "y_pred": ["owl", "cat"]}
    >>> fastf1.count(guesses, truth=truth, on="id", multilabel=True).f1("micro")
    0.8
    """
    return count_table(table, {"true": true, "pred": pred, "weight": weight, "by": by, **options})


def _spelled_out(signature: inspect.Signature) -> inspect.Signature:
    """With each keyword and its default in the place of `**options`, for help() and for completion."""
    *positional, _ = signature.parameters.values()
    keywords = [
        inspect.Parameter(keyword, inspect.Parameter.KEYWORD_ONLY, default=option.default)
        for keyword, option in options_of(COUNT_TYPES).items()
        if keyword not in signature.parameters
    ]
    return signature.replace(parameters=[*positional, *keywords])


count.__signature__ = _spelled_out(inspect.signature(count))
