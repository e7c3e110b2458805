"""`evaluate` and `evaluate_tables`: the command's report, baselines and gates."""

from __future__ import annotations

import inspect
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from .._types import Data, Label, ZeroDivision
from .evaluation import Evaluation
from .job import Job
from .options import counts_of, name_of

if TYPE_CHECKING:
    from .._counts.base import AbstractCounts
    from .._counts.grouped.counts import GroupedCounts

Path: TypeAlias = str | os.PathLike[str]
Names: TypeAlias = str | Sequence[str]
CountsOrFiles: TypeAlias = "AbstractCounts[Any] | GroupedCounts[Any] | Path | Sequence[Path]"


def evaluate(
    counts: CountsOrFiles,
    *,
    metrics: Names | None = None,
    baseline: CountsOrFiles | None = None,
    require: Names | None = None,
    require_each_class: Names | None = None,
    require_each_group: Names | None = None,
    min_support: float | None = None,
    allow_unmatched: bool = False,
    by: Names | None = None,
    slices: bool = False,
    interval: bool = False,
    cluster: str | None = None,
    n_resamples: int | None = None,
    threshold: float | None = None,
    pos_label: Label = None,
    labels: Data = None,
    exclude_labels: Data = None,
    zero_division: ZeroDivision = "warn",
    exact_labels: bool = False,
    save: Path | None = None,
    report: Path | None = None,
    plot: Path | None = None,
) -> Evaluation:
    """Report on counts, set them beside a baseline, and judge requirements, as `fastf1 merge` does.

    Parameters
    ----------
    counts : counts of any type, or the files of saved ones
        Files are added up as by `merge`. GroupedCounts give a report on each group too.
    metrics : str or list of str, optional
        Further metrics. With those of the requirements, they get the intervals and lead the page.
    baseline : counts or files, optional
        Another model's counts, made with the same options. They may be by more columns.
    require, require_each_class, require_each_group : str or list of str, optional
        Conditions such as "f1_macro>=0.9" or "recall>=baseline-0.01", on all rows together, on each class
        that the averages cover, or on each group. An undefined score meets none.
    min_support : float, optional
        Classes and groups with less support are too small to judge. For scores, a group's rarer class counts.
    allow_unmatched : bool, default False
        Leaves out the classes and groups that only one side has a score for. Otherwise they fail a
        condition on the baseline.
    by : str or list of str, optional
        The key columns to report by. By default all but `cluster`.
    slices : bool, default False
        Reports by each of those columns alone too.
    interval : bool, default False
        Adds 95% intervals, for the total and for each group.
    cluster : str, optional
        A key column, such as the user, whose whole clusters the intervals resample. Weights need it.
    n_resamples : int, default 10,000
    threshold : float, optional
        For counts of scores, adds the metrics of the labels that this least positive score gives.
    pos_label : label, optional
        The positive one of two classes: by default the one that the counts were saved with, or else 1.
    labels, exclude_labels : label or list of labels, optional
        The classes that the averages cover, or those that they leave out. No row is dropped.
    zero_division : "warn", 0, 1 or nan, default "warn"
        What an undefined score becomes. With "warn" it shows as 0, and meets no requirement.
    exact_labels : bool, default False
        Takes `labels` and `exclude_labels` as they are, even where one resembles another class, and
        merges files as `merge` does with it.
    save, report, plot : str or path, optional
        Where to write the counts, the page (.html or .md) and a picture (.png, .svg or .pdf). All are
        written or none is, whether or not the requirements are met.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> old = fastf1.Counts().update(["cat", "cat", "hen", "hen"], ["cat", "hen", "hen", "hen"])
    >>> new = fastf1.Counts().update(["cat", "cat", "hen", "hen"], ["cat", "cat", "hen", "cat"])
    >>> result = fastf1.evaluate(new, baseline=old, require_each_class="recall>=baseline")
    >>> result.passed, result.failures
    (False, ["recall>=baseline fails in 1 of 2 classes: 'hen' (0.5, against 1)."])
    """
    job = Job(**{keyword: value for keyword, value in locals().items() if keyword != "counts"})
    before = job.prepare(counts)
    return job.evaluate(counts_of(counts, "counts", exact_labels), before, name_of(counts))


def evaluate_tables(
    table: Data,
    *,
    errors: Path | None = None,
    max_errors: int | None = None,
    error_columns: Names | None = None,
    **options: Any,
) -> Evaluation:
    """Count files or a data frame and evaluate the counts, as `fastf1 score` does.

    Every option is checked before a row is read.

    Parameters
    ----------
    table : path, list of paths or data frame
        As for `count`.
    errors : str or path, optional
        A .parquet, .csv or .jsonl file for the rows that the model gets wrong, the most confident first.
    max_errors : int, default 1000
        The most rows that it holds.
    error_columns : str or list of str, optional
        Further columns to write there, such as the text that was classified.
    **options
        The keywords of `count` and of `evaluate`. `labels` and `threshold` are those of `evaluate`, and
        `by` and `cluster` name columns of the table. `pairs=False` drops the confusions unless an option
        needs them, which saves time on very many classes.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> table = {"y_true": [1, 0, 1, 0], "y_pred": [1, 0, 0, 0], "site": ["north", "north", "south", "south"]}
    >>> fastf1.evaluate_tables(table, by="site", require_each_group="accuracy>=0.8", zero_division=0).failures
    ["accuracy>=0.8 fails in 1 of 2 groups: site='south' (0.5)."]
    """
    from .._io.rows import count_table

    reporting = {keyword: options.pop(keyword) for keyword in REPORT_KEYWORDS if keyword in options}
    job = Job(**reporting, errors=errors, max_errors=max_errors, error_columns=error_columns)
    job.check_groups(job.by)
    counting = job.counting_options(options)
    before = job.prepare(table, options.get("truth"))
    is_private = counting.get("keep_samples") and not options.get("keep_samples")
    return job.evaluate(
        count_table(table, counting, job.finder), before, name_of(table), drop_samples=bool(is_private)
    )


REPORT_KEYWORDS = list(inspect.signature(evaluate).parameters)[1:]
ERROR_KEYWORDS = ("errors", "max_errors", "error_columns")
