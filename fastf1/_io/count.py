"""`count`, the one way from tables of any kind to counts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict, overload

from .._counts.grouped import GroupedCounts
from .._counts.multilabel.counts import MultilabelCounts
from .._counts.ranks.counts import RankCounts
from .._counts.single_label.counts import Counts
from .._counts.spans.counts import SpanCounts
from .._counts.thresholds.counts import ThresholdCounts
from .._types import Data, Label

if TYPE_CHECKING:
    from typing_extensions import Unpack

Names: TypeAlias = str | Sequence[str]
AnyCounts: TypeAlias = Counts | MultilabelCounts | ThresholdCounts | RankCounts | SpanCounts


class _Options(TypedDict, total=False):
    """The keywords that have no bearing on the type of the result."""

    labels: Data
    ignore: Data
    pairs: bool
    header: bool
    truth: Data
    on: Names | None
    missing: Literal["stop", "drop"]
    missing_as: Label
    extra: Literal["stop", "drop"]
    repeated: Literal["stop", "first", "last"]
    label_columns: Names | None
    label_separator: str | None
    threshold: float | None
    classes: Data
    pos_label: Label
    decimals: int | None
    scheme: str | None
    keep_samples: bool | None
    exact_labels: bool
    by_position: bool
    flatten: bool
    padding: Label


# fmt: off
@overload
def count(
    table: Data, true: str = ..., pred: str = ..., weight: str | None = ..., by: None = ..., *,
    multilabel: Literal[False] = ..., scores: Literal[False] = ..., top_k: None = ...,
    spans: Literal[False] = ..., **options: Unpack[_Options]
) -> Counts: ...
@overload
def count(
    table: Data, true: str = ..., pred: str = ..., weight: str | None = ..., *, by: Names,
    multilabel: Literal[False] = ..., scores: Literal[False] = ..., top_k: None = ...,
    spans: Literal[False] = ..., **options: Unpack[_Options]
) -> GroupedCounts[Counts]: ...
@overload
def count(
    table: Data, true: str = ..., pred: str = ..., weight: str | None = ..., by: None = ..., *,
    multilabel: Literal[True], scores: bool = ..., top_k: int | None = ..., **options: Unpack[_Options]
) -> MultilabelCounts: ...
@overload
def count(
    table: Data, true: str = ..., pred: str = ..., weight: str | None = ..., *, by: Names,
    multilabel: Literal[True], scores: bool = ..., top_k: int | None = ..., **options: Unpack[_Options]
) -> GroupedCounts[MultilabelCounts]: ...
@overload
def count(
    table: Data, true: str = ..., pred: str = ..., weight: str | None = ..., by: None = ..., *, top_k: int,
    scores: bool = ..., **options: Unpack[_Options]
) -> RankCounts: ...
@overload
def count(
    table: Data, true: str = ..., pred: str = ..., weight: str | None = ..., *, by: Names, top_k: int,
    scores: bool = ..., **options: Unpack[_Options]
) -> GroupedCounts[RankCounts]: ...
@overload
def count(
    table: Data, true: str = ..., pred: str = ..., weight: str | None = ..., by: None = ..., *,
    spans: Literal[True], **options: Unpack[_Options]
) -> SpanCounts: ...
@overload
def count(
    table: Data, true: str = ..., pred: str = ..., weight: str | None = ..., *, by: Names,
    spans: Literal[True], **options: Unpack[_Options]
) -> GroupedCounts[SpanCounts]: ...
@overload
def count(
    table: Data, true: str = ..., pred: str = ..., weight: str | None = ..., by: None = ..., *,
    scores: Literal[True], **options: Unpack[_Options]
) -> ThresholdCounts | Counts: ...
@overload
def count(
    table: Data, true: str = ..., pred: str = ..., weight: str | None = ..., *, by: Names,
    scores: Literal[True], **options: Unpack[_Options]
) -> GroupedCounts[ThresholdCounts] | GroupedCounts[Counts]: ...
@overload
def count(
    table: Data, true: str = ..., pred: str = ..., weight: str | None = ..., by: None = ..., *,
    multilabel: bool = ..., scores: bool = ..., top_k: int | None = ..., spans: bool = ...,
    **options: Unpack[_Options]
) -> AnyCounts: ...
@overload
def count(
    table: Data, true: str = ..., pred: str = ..., weight: str | None = ..., by: Names = ..., *,
    multilabel: bool = ..., scores: bool = ..., top_k: int | None = ..., spans: bool = ...,
    **options: Unpack[_Options]
) -> GroupedCounts[Any]: ...
@overload
def count(
    table: Data, true: str = ..., pred: str = ..., weight: str | None = ..., by: Names | None = ..., *,
    multilabel: bool = ..., scores: bool = ..., top_k: int | None = ..., spans: bool = ...,
    **options: Unpack[_Options]
) -> AnyCounts | GroupedCounts[Any]: ...
# fmt: on
def count(
    table: Data,
    true: str = "y_true",
    pred: str = "y_pred",
    weight: str | None = None,
    by: Names | None = None,
    *,
    ignore: Data = None,
    pairs: bool = True,
    labels: Data = None,
    header: bool = True,
    truth: Data = None,
    on: Names | None = None,
    missing: Literal["stop", "drop"] = "stop",
    missing_as: Label = None,
    extra: Literal["stop", "drop"] = "stop",
    repeated: Literal["stop", "first", "last"] = "stop",
    multilabel: bool = False,
    label_columns: Names | None = None,
    label_separator: str | None = None,
    scores: bool = False,
    threshold: float | None = None,
    classes: Data = None,
    pos_label: Label = 1,
    decimals: int | None = None,
    top_k: int | None = None,
    spans: bool = False,
    scheme: str | None = None,
    keep_samples: bool | None = None,
    exact_labels: bool = False,
    by_position: bool = False,
    flatten: bool = False,
    padding: Label = None,
) -> AnyCounts | GroupedCounts[Any]:
    """Count the true and the predicted labels in files or in a data frame.

    Files and streams are read a batch at a time, and a join spills to the temporary folder, so tables may
    be larger than memory.

    Parameters
    ----------
    table : path, list of paths or data frame
        A path, glob, folder or ``s3://`` URL of Parquet, CSV, TSV, JSON Lines or .npy files, or "-" for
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
        Predict this for them instead.
    extra : "stop" or "drop", default "stop"
        For predictions whose id is not in the truth.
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
    threshold : float, optional
        The least score that is positive. With `multilabel` it is 0.5 by default, for scores from 0 to 1.
    classes : array-like, optional
        The class of each place in a list of scores, by default 0, 1 and so on. With `spans`, the tag of
        each number.
    pos_label, decimals
        As for `ThresholdCounts`, where there is one score a row.
    top_k : int, optional
        The predictions are ranked lists, or scores to rank, of which the first `top_k` count.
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

    Returns
    -------
    Counts, MultilabelCounts, ThresholdCounts, RankCounts or SpanCounts
        The type that the options ask for. `scores` gives ThresholdCounts for one score a row and no
        `threshold`, and otherwise Counts. With `by`, the result is GroupedCounts of that type.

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
    options = {name: value for name, value in locals().items() if name not in ("table", "truth")}
    # Imported when used, to keep `import fastf1` quick.
    from .._tables.request import Request
    from .rows import count_tables

    return count_tables(
        [table] if truth is None else [truth, table], Request(apart=truth is not None, **options)
    )
