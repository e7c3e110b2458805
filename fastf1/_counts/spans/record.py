"""The record of whole entities."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..._engine.records import ContingencyTable, make_table
from ..._errors import brief
from ..._inputs.labels import kind_of, objects
from ..._inputs.tags import SCHEMES, TagCodes
from ..._metrics.scoring import Scoring, check_takes_labels
from ..._metrics.table import Needs
from ..._types import Array, Data
from ..class_record import read_classes
from ..fileformat import Fields, ensure, labels_field, numbers_field, value_field
from ..samplewise import SampleRecord, read_samples

_ILLEGAL_LABELS = ("illegal_sides", "illegal_firsts", "illegal_seconds")


@dataclass(frozen=True, eq=False)
class SpanRecord(SampleRecord):
    """Its classes are the types of entity, and its samples the sentences."""

    needs = (Needs.RATIO,)
    default_metric = "f1_micro"

    code_of: TagCodes = field(kw_only=True)

    @property
    def settings(self) -> Mapping[str, Any]:
        # Ids only spell tags, and an ignored one is padding, so neither changes what the counts mean.
        ignored = [tag for tag in self.code_of.ignore if isinstance(tag, str)]
        return {
            "scheme": self.code_of.scheme,
            "labels": self.chosen,
            "ignore": objects(ignored) if ignored else None,
        }

    @property
    def weight(self) -> Any:
        """That of the entities. Sentences that have none weigh nothing in any score."""
        return np.abs(self.classes.counts).sum() if len(self.labels) else self.n_samples

    @property
    def illegal_transitions(self) -> ContingencyTable:
        """Its columns are the side, a tag, and the tag that follows."""
        assert self.classes.table
        return self.classes.table

    def aligned(self, held: Sequence[SpanRecord]) -> SpanRecord:
        record = super().aligned(held)
        return record if self.code_of is held[0].code_of else replace(record, code_of=held[0].code_of)

    def relabel(self, convert: Callable[[Array], Array]) -> SpanRecord:
        return self  # a type is a part of a tag, and so text even where it looks like a number

    def choose(self, labels: Data) -> Array | None:
        if labels is None and len(self.listed) == 0:
            raise ValueError(
                "No sentence has an entity, so there are no types to score. Name them in labels."
            )
        return super().choose(labels)

    def bind(self, scoring: Scoring, labels: Data) -> Scoring:
        if scoring.ratio is None or scoring.average == "samples":
            raise ValueError(
                f"{scoring.name} is no score of entities. Use a micro, macro or weighted average of "
                "precision, recall or an F-score, such as f1_micro, or Counts to score each tag."
            )
        if scoring.average == "binary" and not isinstance(scoring.pos_label, str):
            raise ValueError(
                f"A bare {scoring.name} is the score of one type, which pos_label names. For all entities, "
                "use a micro average such as f1_micro."
            )
        if scoring.average == "binary":  # of one type, however many there are
            check_takes_labels(scoring, labels)
            if scoring.pos_label not in self.labels.tolist():
                raise ValueError(f"pos_label={brief(scoring.pos_label)} is not a type of these entities.")
            return scoring._replace(columns=np.flatnonzero(self.labels == scoring.pos_label))
        if scoring.average == "micro" and labels is None and self.chosen is None:
            return scoring  # which needs no types: with no entities it is zero_division
        return super().bind(scoring, labels)

    def fields(self) -> Fields:
        illegal = self.illegal_transitions
        return {
            **super().fields(),
            "scheme": self.code_of.scheme,
            "tags": list(self.code_of.tags),
            "ignore": list(self.code_of.ignore),
            **dict(zip(_ILLEGAL_LABELS, illegal.labels, strict=True)),
            "illegal_cells": np.stack(illegal.codes),
            "illegal_counts": illegal.rows,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> SpanRecord:
        classes, chosen = read_classes(fields)
        scheme = value_field(fields, "scheme", str) if "scheme" in fields else None
        tags, ignore = value_field(fields, "tags", list), value_field(fields, "ignore", list)
        ensure(scheme in SCHEMES, "scheme is bad")
        ensure(set(map(type, tags)) <= {str} and set(map(type, ignore)) <= {str, int}, "the tags are bad")
        names = [labels_field(fields, name) for name in _ILLEGAL_LABELS]
        texts = [classes.labels, *names, *([] if chosen is None else [chosen])]
        ensure(all(kind_of(side) == "text" for side in texts if len(side)), "a type or a tag is not text")
        rows = numbers_field(fields, "illegal_counts", (-1,), integer=True)
        cells = numbers_field(fields, "illegal_cells", (3, len(rows)), integer=True)
        ensure(np.all(cells < [[len(side)] for side in names]), "illegal_cells is out of range")
        table = make_table(names, list(cells), rows, None)
        classes, keep_samples = read_samples(fields, classes._replace(table=table))
        return cls(classes, chosen, keep_samples=keep_samples, code_of=TagCodes(scheme, tags, ignore))
