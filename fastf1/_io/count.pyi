from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, TypedDict, overload

from typing_extensions import Unpack

from .._counts.grouped.counts import GroupedCounts
from .._counts.multilabel.counts import MultilabelCounts
from .._counts.ranks.counts import RankCounts
from .._counts.scores.counts import ScoreCounts
from .._counts.single_label.counts import Counts
from .._counts.spans.counts import SpanCounts
from .._counts.thresholds.counts import ThresholdCounts
from .._types import Data, Label

Names: TypeAlias = str | Sequence[str]
AnyCounts: TypeAlias = Counts | MultilabelCounts | ThresholdCounts | ScoreCounts | RankCounts | SpanCounts

# The keywords that have no bearing on the type of the result.
class _Options(TypedDict, total=False):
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
    logits: bool
    scheme: str | None
    keep_samples: bool | None
    exact_labels: bool
    by_position: bool
    flatten: bool
    ties: Literal["average", "first"]
    inverse_propensity: Data
    train_labels: Data
    propensity_a: float
    propensity_b: float
    padding: Label
    long: bool
    score: str | None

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
    scores: Literal[True], per_class: Literal[True], multilabel: bool = ..., **options: Unpack[_Options]
) -> ScoreCounts: ...
@overload
def count(
    table: Data, true: str = ..., pred: str = ..., weight: str | None = ..., *, by: Names,
    scores: Literal[True], per_class: Literal[True], multilabel: bool = ..., **options: Unpack[_Options]
) -> GroupedCounts[ScoreCounts]: ...
@overload
def count(
    table: Data, true: str = ..., pred: str = ..., weight: str | None = ..., by: None = ..., *,
    multilabel: bool = ..., scores: bool = ..., top_k: int | None = ..., spans: bool = ...,
    per_class: bool = ..., **options: Unpack[_Options]
) -> AnyCounts: ...
@overload
def count(
    table: Data, true: str = ..., pred: str = ..., weight: str | None = ..., by: Names = ..., *,
    multilabel: bool = ..., scores: bool = ..., top_k: int | None = ..., spans: bool = ...,
    per_class: bool = ..., **options: Unpack[_Options]
) -> GroupedCounts[Any]: ...
@overload
def count(
    table: Data, true: str = ..., pred: str = ..., weight: str | None = ..., by: Names | None = ..., *,
    multilabel: bool = ..., scores: bool = ..., top_k: int | None = ..., spans: bool = ...,
    per_class: bool = ..., **options: Unpack[_Options]
) -> AnyCounts | GroupedCounts[Any]: ...
