"""The contract of a count type: one immutable record, which adds up, scores and saves."""

from __future__ import annotations

import io
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from .._errors import UndefinedMetricWarning, brief, listing, warn
from .._inputs.labels import NO_LABELS
from .._metrics.options import undefined_message
from .._metrics.scoring import Scoring, check_needs, check_takes_labels
from .._types import Array, Data, ZeroDivision
from .draws import Statistic
from .fileformat import Fields, decode, encode
from .resampling import Bootstrap, Interval

if TYPE_CHECKING:
    from typing_extensions import Self

# Unless the user asks for them, each sample's counts are kept up to this many cells, of 32 bytes each.
MAX_SAMPLE_CELLS = 1 << 20


class Record(ABC):
    """All that was counted, with the settings that give it its meaning. It never changes.

    A type must give the abstract members. The others have defaults that suit a few plain sums.
    """

    needs: ClassVar[tuple[Enum, ...]]  # it serves the metrics in the table that need one of these
    default_metric: ClassVar[str] = "f1_macro"  # of its groups

    @property
    @abstractmethod
    def n_samples(self) -> int: ...

    @abstractmethod
    def empty(self) -> Self:
        """The record of no samples, with the same settings."""

    @classmethod
    @abstractmethod
    def sum(cls, records: Sequence[Self]) -> Self:
        """Adds one or more records, each of which is `aligned` with those before it."""

    @abstractmethod
    def score(self, scoring: Scoring) -> tuple[Any, bool]:
        """The score of a bound metric, and whether any of it was undefined."""

    @abstractmethod
    def statistic(self, scoring: Scoring, clusters: Sequence[Self], bootstrap: Bootstrap) -> Statistic:
        """Scores resamples of the clusters whose sum this is. It tells `bootstrap` of any doubts."""

    @abstractmethod
    def fields(self) -> Fields:
        """What is saved."""

    @classmethod
    @abstractmethod
    def from_fields(cls, fields: Fields) -> Self:
        """Takes fields that may break any rule, and then raises DamagedError."""

    @property
    def settings(self) -> Mapping[str, Any]:
        """The options, by keyword, that two records must share to be added or compared."""
        return {}

    @property
    def size(self) -> int:
        """About what adding it to another costs, in cells."""
        return 1

    @property
    def weighted(self) -> bool:
        return False

    @property
    def weight(self) -> Any:
        """The number of samples, or their weight."""
        return self.n_samples

    @property
    def labels(self) -> Array:
        """The classes that were seen, sorted."""
        return NO_LABELS

    @property
    def n_sample_cells(self) -> int:
        """The size of what `without_samples` drops."""
        return 0

    def without_samples(self) -> Self:
        """Without anything about single samples, unless the user asked to keep that."""
        return self

    def keeping_samples(self, keep_samples: bool | None) -> Self:
        """The same under another value of the option `keep_samples`, if the type has it."""
        return self

    def aligned(self, held: Sequence[Self]) -> Self:
        """The same in the terms of records with the same settings. Refuses what cannot be added to them."""
        return self

    def relabel(self, convert: Callable[[Array], Array]) -> Self:
        """The same with every array of labels converted, those of the settings too."""
        return self

    def at(self, threshold: float, total: Self) -> Record:
        """The record of labels that a threshold on the scores gives. `total` holds this record's rows."""
        raise TypeError("These counts hold no scores, so they take no threshold. Count with `scores=True`.")

    def __reduce__(self) -> tuple[Any, ...]:
        return _decoded, (type(self), b"".join(encode(self.fields())))

    def check_scorable(self) -> None:
        if self.n_samples == 0:
            raise ValueError("These counts are empty, so there is nothing to score. Call update first.")
        if self.weighted and self.weight == 0:
            raise ValueError("The sample weights add up to zero, so there is nothing to score.")

    def bind(self, scoring: Scoring, labels: Data) -> Scoring:
        """Refuses a metric that this record cannot give, and finds the classes that its options name."""
        check_needs(scoring, *self.needs)
        check_takes_labels(scoring, labels)
        return scoring

    def value(self, scoring: Scoring, zero_division: ZeroDivision) -> Any:
        """The score as users get it, with a warning if it is undefined."""
        score, undefined = self.score(scoring)
        if undefined and (message := self.undefined_message(scoring, zero_division)):
            warn(message, UndefinedMetricWarning)
        return score if scoring.is_per_class else float(score)

    def undefined_message(self, scoring: Scoring, zero_division: ZeroDivision) -> str | None:
        """None where the user has chosen the value."""
        if scoring.ratio is None:
            return f"{scoring.name} is ill-defined on these counts, and is NaN."
        if zero_division != "warn":
            return None
        size = 1 if scoring.average in ("binary", "micro") else 2
        return undefined_message(scoring.ratio, size, scoring.average == "samples")

    def interval(self, scoring: Scoring, estimate: Any, bootstrap: Bootstrap) -> Interval:
        """For independent samples without weights."""
        raise ValueError(
            f"These counts do not hold what an interval of {scoring.name} needs. Keep the rows apart, by "
            "naming a row or cluster id with `by=`."
        )


def _decoded(kind: type[Record], content: bytes) -> Record:
    return kind.from_fields(decode(io.BytesIO(content), "The pickle"))


def check_same_settings(first: Mapping[str, Any], second: Mapping[str, Any]) -> None:
    """Compares the options that both sides know. An array is a set of labels, in any order."""
    for name in filter(second.__contains__, first):
        values = first[name], second[name]
        one, other = (set(value.tolist()) if isinstance(value, np.ndarray) else value for value in values)
        if one != other:
            shown = [f"[{listing(v)}]" if isinstance(v, np.ndarray) else brief(v) for v in values]
            raise ValueError(
                f"Counts with `{name}={shown[0]}` and with `{name}={shown[1]}` do not belong together."
            )


def check_not_negative(counts: Array) -> None:
    """A negative weight may take back a row that was counted, but no more than that."""
    if counts.size and (lowest := counts.min()) < 0 and -lowest > 1e-12 * counts.max():  # past rounding
        raise ValueError(
            f"Negative weights leave a count of {lowest:g}, so the scores would have no meaning. Give each "
            "row a weight of 0 or more."
        )


def within_sample_limit(records: Sequence[Any]) -> Sequence[Any]:
    if sum(record.n_sample_cells for record in records) <= MAX_SAMPLE_CELLS:
        return records
    return [record.without_samples() for record in records]
