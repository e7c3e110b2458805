"""SpanCounts: whole entities in sentences of tags."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from types import FunctionType
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._engine.records import no_counts
from ..._engine.spans import SIDES, count_spans
from ..._errors import invalid_parameter
from ..._inputs.alignment import check_row_order
from ..._inputs.containers import as_labels
from ..._inputs.labels import kind_of
from ..._inputs.sentences import Sentences, as_sentences, sentences_of_scores
from ..._inputs.tags import TagCodes, scheme_name
from ..._metrics.options import check_choice, chosen_labels
from ..._types import Data
from ..classwise import ClasswiseCounts
from ..samplewise import checked_keep_samples
from .record import SpanRecord

# Each sentence's counts cost more than the rest, so a batch that might hold too many does not start on them.
TAGS_A_CELL = 2


def _with_default(method: FunctionType, first: str) -> FunctionType:
    """A copy of a method whose first default is another, as its signature then shows."""
    defaults = (first, *(method.__defaults__ or ())[1:])
    copy = FunctionType(method.__code__, method.__globals__, None, defaults, method.__closure__)
    copy.__kwdefaults__, copy.__annotations__ = method.__kwdefaults__, method.__annotations__
    return copy


class SpanCounts(ClasswiseCounts[SpanRecord], record=SpanRecord, saved_as="spans"):
    """Counts of whole entities by type, from tags such as B-PER. They score, add up and save as Counts do.

    An entity is right only if its first word, its last word and its type all are. The classes are the types,
    and the samples are the sentences. Scores are micro averages by default, as in seqeval and conlleval.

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
        million entities, and not for an update of more than two million tags, and are not saved.

    Examples
    --------
    >>> true = [["B-PER", "I-PER", "O", "B-LOC"], ["B-LOC"]]
    >>> pred = [["B-PER", "O", "O", "B-LOC"], ["B-LOC"]]
    >>> counts = fastf1.SpanCounts().update(true, pred)
    >>> counts.labels.tolist(), counts.f1(average=None), round(counts.f1(), 2)
    (['LOC', 'PER'], array([1., 0.]), 0.67)
    """

    if not TYPE_CHECKING:
        f1 = _with_default(ClasswiseCounts.f1, "micro")
        precision = _with_default(ClasswiseCounts.precision, "micro")
        recall = _with_default(ClasswiseCounts.recall, "micro")
        fbeta = _with_default(ClasswiseCounts.fbeta, "micro")
        jaccard = _with_default(ClasswiseCounts.jaccard, "micro")
        interval = _with_default(ClasswiseCounts.interval, "f1_micro")

    def __init__(
        self,
        scheme: str | type | None = None,
        *,
        tags: Data = None,
        ignore: Data = None,
        labels: Data = None,
        keep_samples: bool | None = None,
    ) -> None:
        chosen, keep_samples = chosen_labels(labels), checked_keep_samples(keep_samples)
        if chosen is not None and kind_of(chosen) != "text":
            raise invalid_parameter("labels", labels, "types of entity, such as ['PER', 'LOC']")
        code_of = TagCodes(scheme_name(scheme), _tags_by_id(tags), _ignored(ignore))
        super().__init__(SpanRecord(no_counts(3), chosen, keep_samples=keep_samples, code_of=code_of))

    @staticmethod
    def _report_plan() -> type:
        from .report import SpanPlan

        return SpanPlan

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
        check_row_order(y_true=y_true, y_pred=y_pred, sample_weight=sample_weight)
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
        if len(self._empty.code_of.tags) < 2:
            raise ValueError("update_scores needs the tag of each score. Make SpanCounts(tags=[...]).")
        check_row_order(y_true=y_true, y_score=y_score, sample_weight=sample_weight)
        pred = sentences_of_scores(y_score, axis, len(self._empty.code_of.tags))
        return self._update(as_sentences(y_true, "y_true"), pred, sample_weight)

    def _update(self, true: Sentences, pred: Sentences, sample_weight: Data) -> SpanCounts:
        empty = self._empty
        by_sample = empty.wants_samples(self._state.records, true.n_tags // TAGS_A_CELL)
        classes = count_spans(true, pred, empty.code_of, sample_weight, by_sample)
        self._add_later(replace(empty, classes=classes))
        return self

    @property
    def scheme(self) -> str | None:
        """The name of the strict scheme, or None for conlleval's rules.

        Examples
        --------
        >>> fastf1.SpanCounts("iob2").scheme
        'IOB2'
        """
        return self._empty.code_of.scheme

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
        table = self._record().illegal_transitions
        sides, firsts, seconds = (
            labels[codes].tolist() for labels, codes in zip(table.labels, table.codes, strict=True)
        )
        cells = sorted(
            zip(sides, firsts, seconds, table.rows.tolist(), strict=True), key=lambda cell: -cell[3]
        )
        return {(first, second): n for found_in, first, second, n in cells if found_in == side}

    def __repr__(self) -> str:
        return f"<SpanCounts of {self.n_samples:,} sentences with {len(self.labels):,} types of entity>"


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
