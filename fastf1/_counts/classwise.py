"""What the count types with tp, fp and fn by class share: those arrays, the F-scores and the report."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, TypeVar, overload

from .._inputs.labels import is_among
from .._metrics import formulas
from .._metrics.formulas import Ratio
from .._metrics.options import check_beta, check_count, check_flag
from .._metrics.scoring import Average, OneAverage, ratio_scoring
from .._types import Array, Data, Label, ScoreOptions, ZeroDivision
from .base import AbstractCounts
from .class_record import ClassRecord
from .report import Report, ReportText, make_report, names_of_classes, printable

if TYPE_CHECKING:
    from typing_extensions import Unpack

_Record = TypeVar("_Record", bound=ClassRecord)


def _read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view


class ClasswiseCounts(AbstractCounts[_Record]):
    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.n_samples:,} samples in {len(self.labels):,} classes>"

    def _repr_html_(self) -> str | None:
        record = self._record()
        return _report(record, None, 0).as_html(2) if record.classes.counts.any() else None

    def _counts(self) -> Array:
        record = self._record()
        return _read_only(record.counts_of(record.chosen))

    @property
    def labels(self) -> Array:
        """The classes, in the order of every per-class result: those given, or those seen, sorted.

        >>> fastf1.Counts().update(["a", "a", "b"], ["a", "b", "b"]).labels
        array(['a', 'b'], dtype=object)
        """
        return _read_only(self._record().listed)

    @property
    def tp(self) -> Array:
        """For each class, the samples that have it and were given it.

        >>> fastf1.Counts().update(["a", "a", "b"], ["a", "b", "b"]).tp
        array([1, 1])
        """
        return self._counts()[0]

    @property
    def fp(self) -> Array:
        """For each class, the samples that were given it wrongly.

        >>> fastf1.Counts().update(["a", "a", "b"], ["a", "b", "b"]).fp
        array([0, 1])
        """
        return self._counts()[1]

    @property
    def fn(self) -> Array:
        """For each class, the samples that have it and were not given it.

        >>> fastf1.Counts().update(["a", "a", "b"], ["a", "b", "b"]).fn
        array([1, 0])
        """
        return self._counts()[2]

    @property
    def support(self) -> Array:
        """For each class, the samples that have it.

        >>> fastf1.Counts().update(["a", "a", "b"], ["a", "b", "b"]).support
        array([2, 1])
        """
        return formulas.support(self._counts())

    def _ratio(
        self, ratio: Ratio, average: Average, labels: Data, pos_label: Label, zero_division: Any
    ) -> Any:
        scoring = ratio_scoring(ratio, average, 1 if pos_label is None else pos_label, zero_division)
        if pos_label is not None and scoring.average != "binary":
            raise ValueError(f"pos_label has no meaning with average={average!r}. Pass average='binary'.")
        return self._score(scoring, labels, zero_division)

    @overload
    def f1(self, average: OneAverage = ..., **options: Unpack[ScoreOptions]) -> float: ...
    @overload
    def f1(self, average: None, **options: Unpack[ScoreOptions]) -> Array: ...
    def f1(
        self,
        average: Average = "macro",
        *,
        labels: Data = None,
        pos_label: Label = None,
        zero_division: ZeroDivision = "warn",
    ) -> float | Array:
        """2PR / (P + R) of each class, averaged.

        The default is the macro average, and for entities the micro average, as in seqeval and conlleval.
        `score("f1")` is binary, as scikit-learn's scorer is.

        Parameters
        ----------
        average : str, mapping or None, default "macro", or "micro" for entities
            "macro", "weighted", "micro", "binary" (the class `pos_label`), "samples" (multilabel only),
            a mapping of each class to its importance, or None for one score a class.
        labels : array-like, "true" or "predicted", optional
            Narrows the classes to a list, or to those that occur as true or as predicted.
        pos_label : label, optional
            The class that `average="binary"` scores, by default 1.
        zero_division : "warn", 0, 1 or nan, default "warn"
            What an undefined score becomes. nan is left out of means, and "warn" is 0 with a warning.

        Returns
        -------
        float, or an array with one score a class for `average=None`

        Examples
        --------
        >>> counts = fastf1.Counts().update(["out", "out", "out", "hit"], ["out", "hit", "hit", "hit"])
        >>> counts.f1(), counts.f1(average={"out": 1, "hit": 3})
        (0.5, 0.5)
        """
        return self._ratio(formulas.F1, average, labels, pos_label, zero_division)

    @overload
    def precision(self, average: OneAverage = ..., **options: Unpack[ScoreOptions]) -> float: ...
    @overload
    def precision(self, average: None, **options: Unpack[ScoreOptions]) -> Array: ...
    def precision(
        self,
        average: Average = "macro",
        *,
        labels: Data = None,
        pos_label: Label = None,
        zero_division: ZeroDivision = "warn",
    ) -> float | Array:
        """tp / (tp + fp) of each class, averaged.

        Parameters
        ----------
        average, labels, pos_label, zero_division
            As for `f1`.

        Returns
        -------
        float, or an array with one score a class for `average=None`

        Examples
        --------
        >>> fastf1.Counts().update([0, 0, 1], [0, 1, 1]).precision(average=None)
        array([1. , 0.5])
        """
        return self._ratio(formulas.PRECISION, average, labels, pos_label, zero_division)

    @overload
    def recall(self, average: OneAverage = ..., **options: Unpack[ScoreOptions]) -> float: ...
    @overload
    def recall(self, average: None, **options: Unpack[ScoreOptions]) -> Array: ...
    def recall(
        self,
        average: Average = "macro",
        *,
        labels: Data = None,
        pos_label: Label = None,
        zero_division: ZeroDivision = "warn",
    ) -> float | Array:
        """tp / (tp + fn) of each class, averaged.

        Parameters
        ----------
        average, labels, pos_label, zero_division
            As for `f1`.

        Returns
        -------
        float, or an array with one score a class for `average=None`

        Examples
        --------
        >>> fastf1.Counts().update([0, 0, 1], [0, 1, 1]).recall()
        0.75
        """
        return self._ratio(formulas.RECALL, average, labels, pos_label, zero_division)

    @overload
    def fbeta(self, beta: float, average: OneAverage = ..., **options: Unpack[ScoreOptions]) -> float: ...
    @overload
    def fbeta(self, beta: float, average: None, **options: Unpack[ScoreOptions]) -> Array: ...
    def fbeta(
        self,
        beta: float,
        average: Average = "macro",
        *,
        labels: Data = None,
        pos_label: Label = None,
        zero_division: ZeroDivision = "warn",
    ) -> float | Array:
        """The F-score in which recall matters `beta` times as much as precision.

        Parameters
        ----------
        beta : float
        average, labels, pos_label, zero_division
            As for `f1`.

        Returns
        -------
        float, or an array with one score a class for `average=None`

        Examples
        --------
        >>> round(fastf1.Counts().update([0, 0, 1], [0, 1, 1]).fbeta(2, "binary"), 3)
        0.833
        """
        check_beta(beta)
        return self._ratio(formulas.f_beta(beta), average, labels, pos_label, zero_division)

    @overload
    def jaccard(self, average: OneAverage = ..., **options: Unpack[ScoreOptions]) -> float: ...
    @overload
    def jaccard(self, average: None, **options: Unpack[ScoreOptions]) -> Array: ...
    def jaccard(
        self,
        average: Average = "macro",
        *,
        labels: Data = None,
        pos_label: Label = None,
        zero_division: ZeroDivision = "warn",
    ) -> float | Array:
        """tp / (tp + fp + fn) of each class, averaged. It is also called intersection over union.

        Parameters
        ----------
        average, labels, pos_label, zero_division
            As for `f1`.

        Returns
        -------
        float, or an array with one score a class for `average=None`

        Examples
        --------
        >>> fastf1.Counts().update([0, 0, 1], [0, 1, 1]).jaccard()
        0.5
        """
        return self._ratio(formulas.JACCARD, average, labels, pos_label, zero_division)

    @overload
    def report(
        self,
        *,
        output_dict: Literal[False] = ...,
        labels: Data = ...,
        target_names: Data = ...,
        digits: int = ...,
        zero_division: ZeroDivision = ...,
    ) -> str: ...
    @overload
    def report(
        self,
        *,
        output_dict: Literal[True],
        labels: Data = ...,
        target_names: Data = ...,
        digits: int = ...,
        zero_division: ZeroDivision = ...,
    ) -> dict[str, Any]: ...
    def report(
        self,
        *,
        labels: Data = None,
        digits: int = 2,
        output_dict: bool = False,
        zero_division: ZeroDivision = "warn",
        target_names: Data = None,
    ) -> str | dict[str, Any]:
        """Precision, recall, F1 and support by class, with their averages. A notebook shows it as a table.

        Parameters
        ----------
        labels, zero_division
            As for `f1`.
        digits : int, default 2
        output_dict : bool, default False
        target_names : list or mapping, optional
            A name for each row of classes, in their order, or a mapping of label to name such as `id2label`.

        Returns
        -------
        str, or a dict of dicts with `output_dict`

        Examples
        --------
        >>> print(fastf1.Counts().update([0, 0, 1], [0, 1, 1]).report(target_names=["cat", "hen"]))
                      precision    recall  f1-score   support
        <BLANKLINE>
                 cat       1.00      0.50      0.67         2
                 hen       0.50      1.00      0.67         1
        <BLANKLINE>
            accuracy                           0.67         3
           macro avg       0.75      0.75      0.67         3
        weighted avg       0.83      0.67      0.67         3
        <BLANKLINE>
        """
        check_count("digits", digits, 0)
        check_flag("output_dict", output_dict)
        record = self._scorable()
        record.bind(ratio_scoring(formulas.F1, None, 1, zero_division), labels)  # for its checks
        report = _report(record, labels, zero_division)
        if target_names is not None:
            chosen = record.choose(labels)
            report = report._replace(
                names=names_of_classes(record.labels if chosen is None else chosen, target_names)
            )
        if output_dict:
            return report.as_dict()
        report = report._replace(names=list(map(printable, report.names)))
        text = ReportText(report.as_text(digits))
        text.html = report.as_html(digits)
        return text


def _report(record: ClassRecord, labels: Data, zero_division: Any) -> Report:
    chosen = record.choose(labels)
    covers_all = chosen is None or bool(is_among(record.labels, chosen).all())

    def score(ratio: Ratio, average: str | None) -> Any:
        scoring = ratio_scoring(ratio, average, 1, zero_division).over(record.labels, chosen, record.ignore)
        return record.value(scoring, zero_division if average in (None, "samples") else 0)

    names = list(map(str, record.labels if chosen is None else chosen))
    return make_report(names, formulas.support(record.counts_of(chosen)), score, record.summaries(covers_all))
