"""What a report shows of counts. Each count type may refine this plan in its `report.py`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from .._metrics.table import METRICS
from .._types import Array, Label
from .charts import Chart


class Choices(NamedTuple):
    """The options that say how counts are scored. Labels may be text, as a command line gives them."""

    threshold: float | None = None
    pos_label: Label = None
    labels: Sequence[Label] = ()
    exclude_labels: Sequence[Label] = ()
    zero_division: float | None = None
    exact_labels: bool = False
    has_clusters: bool = False

    @property
    def fill(self) -> float:
        return self.zero_division or 0


class DefaultMetrics(NamedTuple):
    """The metrics that are reported unasked."""

    total: list[str]
    groups: list[str]
    main: list[str]  # which get intervals, and lead the page
    secondary: Sequence[str] = ()  # those of the total that only programs are given


class ReportPlan:
    """As it is, this reports every metric that the counts can give, and no classes."""

    unit = "samples"
    classes: Any = None  # a ClassSelection
    threshold: float | None = None  # at which the report turns scores into labels
    compared: Sequence[str] = ()  # what leads a comparison unasked, before the main metrics
    free_settings: Sequence[str] = ()  # those that change no score, in which a baseline may differ

    def __init__(self, counts: Any, choices: Choices) -> None:
        """`counts` is the total of all groups, and is not empty."""
        self.counts, self.choices = counts, choices

    def check_choices(self) -> None:
        """Refuses the options that these counts would leave unused."""
        choices = self.choices
        if self.classes is None and (choices.labels or choices.exclude_labels):
            raise ValueError(
                "`labels=` and `exclude_labels=` choose among classes, and this report has none."
            )
        if choices.threshold is not None and self.threshold is None:
            raise ValueError(
                "These counts hold no scores, only the labels that were predicted or that scored highest, "
                "so `threshold=` has no meaning."
            )
        if choices.pos_label is not None:
            self.check_binary("`pos_label=`")

    def check_binary(self, what: str) -> None:
        """Refuses a metric or an option that needs a positive class, unless there is one."""
        raise ValueError(
            f"{what} is for one of two labels a row. Name a metric such as {self.defaults.main[0]}."
        )

    @property
    def pos_label(self) -> Label:
        """The class that binary scores are of, if there is one."""
        return None

    @cached_property
    def defaults(self) -> DefaultMetrics:
        names = [name for name, metric in METRICS.items() if metric.needs in self.counts._empty.needs]
        return DefaultMetrics(names, names, names[:1])

    def threshold_for(self, metric: str) -> float | None:
        """The threshold at which `counts.at` gives a metric, or None where the counts themselves do."""
        return None

    def options(self, metric: str) -> dict[str, Any]:
        """The keywords that score a metric. One that the report cannot give is refused."""
        return {"zero_division": self.choices.fill}

    def gate_support(self, groups: Any) -> Array | None:
        """What `min_support` counts in each group, if not its support."""
        return None

    def undefined(self) -> Iterator[str]:
        """Warnings of the undefined scores that count as 0."""
        return iter(())

    def notes(self) -> Iterator[str]:
        return iter(())

    def details(self) -> dict[str, Any]:
        """Further keys of the JSON."""
        return {}

    def charts(self) -> list[Chart]:
        return []
