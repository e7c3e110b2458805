"""The audit of a join. One that quietly loses rows gives a plausible wrong score, often a higher one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from ..._errors import listing, warn
from ..._tables.request import Policy

EXAMPLES = 5


class Ids(NamedTuple):
    """How many ids have some fault, and the least few of them, as tuples of their columns."""

    number: int = 0
    examples: Sequence[tuple[Any, ...]] = ()

    @classmethod
    def total(cls, parts: Sequence[Ids]) -> Ids:
        examples = sorted(example for part in parts for example in part.examples)
        return cls(sum(part.number for part in parts), examples[:EXAMPLES])

    def __str__(self) -> str:
        shown = listing([example[0] if len(example) == 1 else example for example in self.examples])
        return (
            f"{self.number:,} id{'s' * (self.number > 1)} ({shown}{' and more' * (self.number > EXAMPLES)})"
        )


class Findings(NamedTuple):
    """The faults of one side. Those of the truth can only be repeats."""

    repeated: Ids = Ids()
    missing: Ids = Ids()
    extra: Ids = Ids()

    @classmethod
    def total(cls, parts: Sequence[Findings]) -> Findings:
        return cls(*map(Ids.total, zip(*parts, strict=True)))


def audit(titles: Sequence[str], findings: Sequence[Findings], policy: Policy) -> None:
    """Raises an error for a finding that the policy does not allow, and warns of the others."""
    for title, found in zip(titles, findings, strict=True):
        _audit_repeats(title, found.repeated, policy)
    for title, found in zip(titles, findings, strict=True):
        _audit_matches(title, found.missing, found.extra, policy)


def _audit_repeats(title: str, repeated: Ids, policy: Policy) -> None:
    if not repeated.number:
        return
    finding = f"{title} has repeated rows for {repeated}."
    if policy.repeated == "stop":
        raise ValueError(
            f"{finding} If it has one row for each id and label, pass {policy.for_long}. If the rows are "
            "copies or retries, pass `repeated='first'` or `repeated='last'` to keep one of each."
        )
    warn(f"{finding} The {policy.repeated} of each is kept.")


def _audit_matches(title: str, missing: Ids, extra: Ids, policy: Policy) -> None:
    lacks = f"{title} is missing {missing} of the truth."
    adds = f"{title} has extra rows for {extra}, not in the truth."
    stops = []
    if missing.number and policy.missing == "stop" and policy.missing_as is None:
        advice = (
            "`missing_as='[]'` to predict no label"
            if policy.is_long
            else "`missing_as=LABEL` to predict that"
        )
        stops.append(f"{lacks} Pass {advice} for them, or `missing='drop'`.")
    if extra.number and policy.extra == "stop":
        stops.append(f"{adds} Pass `extra='drop'` to leave them out.")
    if stops and missing.number and extra.number:
        stops.append("If these are the same ids written in two ways, such as 7 and 007, mend that instead.")
    if stops and policy.is_long:
        stops.append("An id that has no label needs a row whose label is empty.")
    if stops:
        raise ValueError(" ".join(stops))
    if missing.number and policy.missing_as is None:
        warn(f"{lacks} They are left out, which flatters the score if they are the hard ones.")
    if extra.number:
        warn(f"{adds} They are left out.")
