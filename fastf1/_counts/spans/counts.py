"""SpanCounts: whole entities in sentences of tags."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..._engine.records import ClassCounts, make_table, merge_counts, no_counts
from ..._engine.spans import SIDES, count_spans
from ..._errors import brief, invalid_parameter
from ..._inputs.containers import as_labels
from ..._inputs.labels import kind_of
from ..._inputs.sentences import Sentences, as_sentences, sentences_of_scores
from ..._inputs.tags import SCHEMES, TagCodes, scheme_name
from ..._metrics.options import check_choice
from ..._metrics.scoring import Scoring, check_takes_labels
from ..._types import Array, Data
from ..fileformat import Fields, ensure, labels_field, numbers_field, value_field
from ..resampling import Bootstrap, Interval
from ..samplewise import SamplewiseCounts

# Each sentence's counts cost more than the rest, so a batch that might hold too many does not start on them.
TAGS_A_CELL = 2


class SpanCounts(SamplewiseCounts, saved_as="spans"):
    """Counts of whole entities by type, from tags such as B-PER. They score, add up and save as Counts do.

    An entity is right only if its first word, its last word and its type all are. The classes are the types,
    and the samples are the sentences.

    Parameters
    ----------
    scheme : {"IOB1", "IOB2", "IOE1", "IOE2", "IOBES", "BILOU"}, optional
        Counts only the entities that are well formed in this scheme. By default conlleval's rules apply,
        under which an I- that continues nothing starts an entity.
    tags : list or mapping, optional
        The tag of each id, such as a model's `id2label`. Ids and logits need it.
    ignore : id, tag or list of them, optional
        Positions with such a true value are skipped, so an entity runs on across them.
    labels : list of str, optional
        The types that per-class results and averages cover, and their order. By default those seen, sorted.
    keep_samples : bool, optional
        Whether to keep each sentence's counts, which intervals need. By default they are kept up to about a
        million entities, and not for an update of more than two million tags.

    Examples
    --------
    >>> true = [["B-PER", "I-PER", "O", "B-LOC"], ["B-LOC"]]
    >>> pred = [["B-PER", "O", "O", "B-LOC"], ["B-LOC"]]
    >>> counts = fastf1.SpanCounts().update(true, pred)
    >>> counts.labels.tolist(), counts.f1(average=None), round(counts.f1("micro"), 2)
    (['LOC', 'PER'], array([1., 0.]), 0.67)
    """

    def __init__(
        self,
        scheme: str | type | None = None,
        *,
        tags: Data = None,
        ignore: Data = None,
        labels: Data = None,
        keep_samples: bool | None = None,
    ) -> None:
        super().__init__(labels, keep_samples)
        if self._chosen is not None and kind_of(self._chosen) != "text":
            raise invalid_parameter("labels", labels, "types of entity, such as ['PER', 'LOC']")
        self._code_of = TagCodes(scheme_name(scheme), _tags_by_id(tags), _ignored(ignore))

    def update(self, y_true: Data, y_pred: Data, sample_weight: Data = None) -> SpanCounts:
        """Count more sentences. A call that fails changes nothing, and threads may share one object.

        Parameters
        ----------
        y_true, y_pred : list of lists, list column or 2-D array
            The tags of each sentence, or their ids.
        sample_weight : array-like, optional
            One weight a sentence.

        Returns
        -------
        self

        Examples
        --------
        >>> counts = fastf1.SpanCounts(tags=["O", "B-PER", "I-PER"], ignore=-100)
        >>> counts.update([[-100, 1, -100, 2, 0]], [[0, 1, 0, 2, 0]]).tp
        array([1])
        """
        return self._update(as_sentences(y_true, "y_true"), as_sentences(y_pred, "y_pred"), sample_weight)

    def update_scores(
        self, y_true: Data, y_score: Data, sample_weight: Data = None, *, axis: int = -1
    ) -> SpanCounts:
        """Count the tags with the greatest scores, and the first of equals, without making an array of them.

        Parameters
        ----------
        y_true : 2-D array or list of lists
            Ids or tags, padded to the length of the scores.
        y_score : array-like of shape (sentences, positions, tags)
            A score for each of `tags`. NaN is an error, and -inf masks a tag.
        sample_weight : array-like, optional
            One weight a sentence.
        axis : int, default -1
            The axis of the tags.

        Returns
        -------
        self

        Examples
        --------
        >>> logits = [[[0.1, 2.0], [1.5, 0.2], [0.0, 3.0]]]
        >>> fastf1.SpanCounts(tags=["O", "B-PER"], ignore=-100).update_scores([[1, 0, -100]], logits).f1()
        1.0
        """
        if len(self._code_of.tags) < 2:
            raise ValueError("update_scores needs the tag of each score. Make SpanCounts(tags=[...]).")
        pred = sentences_of_scores(y_score, axis, len(self._code_of.tags))
        return self._update(as_sentences(y_true, "y_true"), pred, sample_weight)

    def _update(self, true: Sentences, pred: Sentences, sample_weight: Data) -> SpanCounts:
        by_sample = self._wants_samples(true.n_tags // TAGS_A_CELL)
        self._add(count_spans(true, pred, self._code_of, sample_weight, by_sample))
        return self

    @property
    def scheme(self) -> str | None:
        """The name of the strict scheme, or None for conlleval's rules.

        Examples
        --------
        >>> fastf1.SpanCounts("iob2").scheme
        'IOB2'
        """
        return self._code_of.scheme

    def illegal_transitions(self, side: str = "y_pred") -> dict[tuple[str, str], int]:
        """How often a tag follows one that it may not. Lenient and strict scores differ only there.

        With no scheme, these are the I-, E- and L- tags that continue no entity. The start and the end of
        a sentence count as O.

        Parameters
        ----------
        side : {"y_pred", "y_true"}, default "y_pred"

        Returns
        -------
        dict
            Each pair of tags and its number, whatever the weights, with the most frequent first.

        Examples
        --------
        >>> fastf1.SpanCounts().update([["O", "B-PER"]], [["O", "I-PER"]]).illegal_transitions()
        {('O', 'I-PER'): 1}
        """
        check_choice("side", side, SIDES.tolist())
        table = self._record().table
        assert table
        sides, firsts, seconds = (
            own[codes].tolist() for own, codes in zip(table.labels, table.codes, strict=True)
        )
        cells = sorted(
            zip(sides, firsts, seconds, table.rows.tolist(), strict=True), key=lambda cell: -cell[3]
        )
        return {(first, second): n for own, first, second, n in cells if own == side}

    def __repr__(self) -> str:
        return f"<SpanCounts of {self.n_samples:,} sentences with {len(self.labels):,} types of entity>"

    def _settings(self) -> Mapping[str, Any]:
        return {"scheme": self.scheme, "labels": self._chosen}

    def _merge(self, records: Sequence[ClassCounts]) -> ClassCounts:
        return merge_counts(records) if records else no_counts(3)

    def _total(self, record: ClassCounts) -> Any:
        """The weight of the entities. Sentences that have none weigh nothing in any score."""
        return np.abs(record.counts).sum() if len(record.labels) else record.n_samples

    def _choose(self, record: ClassCounts, labels: Data) -> Array | None:
        if labels is None and self._chosen is None and len(record.labels) == 0:
            raise ValueError(
                "No sentence has an entity, so there are no types to score. Name them in labels."
            )
        return super()._choose(record, labels)

    def _bind(self, scoring: Scoring, record: ClassCounts, labels: Data) -> Scoring:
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
            if scoring.pos_label not in record.labels.tolist():
                raise ValueError(f"pos_label={brief(scoring.pos_label)} is not a type of these entities.")
            return scoring._replace(columns=np.flatnonzero(record.labels == scoring.pos_label))
        if scoring.average == "micro" and labels is None and self._chosen is None:
            return scoring  # which needs no types: with no entities it is zero_division
        return super()._bind(scoring, record, labels)

    def _evaluate(self, scoring: Scoring, record: ClassCounts) -> tuple[Any, bool]:
        return scoring.evaluate(record.counts)

    def _interval(
        self, scoring: Scoring, record: ClassCounts, estimate: Any, bootstrap: Bootstrap
    ) -> Interval:
        return self._interval_by_sample(scoring, record, estimate, bootstrap)

    def _fields(self) -> Fields:
        record, code_of = self._record(), self._code_of
        assert record.table
        return {
            **self._shared_fields(record),
            **self._sample_fields(record),
            "scheme": self.scheme,
            "tags": list(code_of.tags),
            "ignore": list(code_of.ignore),
            **dict(zip(_ILLEGAL_LABELS, record.table.labels, strict=True)),
            "illegal_cells": np.stack(record.table.codes),
            "illegal_counts": record.table.rows,
        }

    def _restore(self, fields: Fields) -> None:
        labels, counts, n_samples, weighted = self._restore_shared(fields)
        scheme = value_field(fields, "scheme", str) if "scheme" in fields else None
        tags, ignore = value_field(fields, "tags", list), value_field(fields, "ignore", list)
        ensure(scheme in SCHEMES, "scheme is bad")
        ensure(set(map(type, tags)) <= {str} and set(map(type, ignore)) <= {str, int}, "the tags are bad")
        self._code_of = TagCodes(scheme, tags, ignore)
        names = [labels_field(fields, name) for name in _ILLEGAL_LABELS]
        texts = [labels, *names, *([] if self._chosen is None else [self._chosen])]
        ensure(all(kind_of(own) == "text" for own in texts if len(own)), "a type or a tag is not text")
        rows = numbers_field(fields, "illegal_counts", (-1,), whole=True)
        cells = numbers_field(fields, "illegal_cells", (3, len(rows)), whole=True)
        ensure(np.all(cells < [[len(own)] for own in names]), "illegal_cells is out of range")
        record = ClassCounts(labels, counts, make_table(names, list(cells), rows, None), n_samples, weighted)
        self._add(self._restore_samples(fields, record))


_ILLEGAL_LABELS = ("illegal_sides", "illegal_firsts", "illegal_seconds")


def _tags_by_id(tags: Data) -> list[str]:
    if tags is None:
        return []
    expected = "the tag of each id from 0 up, as a list or as a mapping such as id2label"
    listed = tags
    if isinstance(tags, Mapping):
        by_id = {str(key): tag for key, tag in tags.items()}  # JSON makes its keys text
        listed = [by_id.get(str(number), number) for number in range(len(tags))]
    names = list(listed) if isinstance(listed, list | tuple) else as_labels(listed, "tags").tolist()
    if not names or not all(isinstance(name, str) for name in names):
        raise invalid_parameter("tags", tags, expected)
    return [str.__str__(name) for name in names]


def _ignored(ignore: Data) -> list[Any]:
    if ignore is None:
        return []
    items = [ignore] if np.ndim(ignore) == 0 and not isinstance(ignore, set | frozenset) else list(ignore)
    values = [item.item() if hasattr(item, "item") else item for item in items]
    if not set(map(type, values)) <= {int, str}:
        raise invalid_parameter("ignore", ignore, "an id such as -100, a tag, or a list of them")
    return values
