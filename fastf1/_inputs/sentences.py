"""Sentences of tags: from Python lists, list columns, padded arrays of ids, and logits."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from .._errors import LabelError, brief
from .._kernels.blocks import UnreadableLabel
from .._kernels.sentences import bounds_of_lists
from .._kernels.spans import IGNORED
from .._types import Array, Data
from .arrays import labels_of_chunk
from .arrow import ArrowSlices, is_list, lists_of_arrow, slices_of
from .column import Column
from .containers import (
    as_numbers,
    check_finite,
    check_is_container,
    is_arrow_column,
    labels_at,
    only_column,
    pandas_values,
)
from .encoders import Chunk
from .label_lists import as_label_lists
from .labels import unite
from .predictions import as_predictions, class_axis
from .scores import read_scores
from .tags import TagCodes


class SentenceError(LabelError):
    """Something is wrong with one sentence. Whoever counts in batches can give it its number in the whole."""

    def __init__(self, sentence: int, problem: str) -> None:
        super().__init__(sentence, problem)
        self.sentence, self.problem = sentence, problem

    def __str__(self) -> str:
        return f"Sentence {self.sentence} {self.problem}"


class Sentences(NamedTuple):
    """Sentence s holds the tags bounds[s] to bounds[s + 1] of a column, or is item s of a list."""

    name: str
    bounds: Array
    tags: Column | list[Any]

    @property
    def n_sentences(self) -> int:
        return len(self.bounds) - 1

    @property
    def n_tags(self) -> int:
        return int(self.bounds[-1])

    def is_ignored(self, code_of: TagCodes, rows: Array) -> Array:
        """Whether the tag at each of some positions, which rise, is one to skip."""
        if isinstance(self.tags, list):
            sentences = self.bounds.searchsorted(rows, "right") - 1
            tags = [self.tags[s][i] for s, i in zip(sentences, rows - self.bounds[sentences], strict=True)]
            return np.equal(code_of.codes_of(tags), IGNORED)
        labels, (places,) = unite([labels_at(self.tags, rows)])
        return np.equal(code_of.codes_of(labels.tolist()), IGNORED)[places]

    def bad_tag(self, row: int, code_of: TagCodes) -> SentenceError:
        """The error for a tag that has no code."""
        sentence = int(self.bounds.searchsorted(row, "right")) - 1
        position = row - int(self.bounds[sentence])
        if isinstance(self.tags, list):
            tag = self.tags[sentence][position]
        else:
            chunk = Chunk(self.tags.values(row, row + 1), self.tags.encoder_at(row))
            try:
                (tag,) = labels_of_chunk(chunk).tolist()
            except UnreadableLabel:
                tag = chunk.encoder.value(chunk.values, 0)
        return SentenceError(sentence, f"of {self.name} has at position {position} {code_of.explain(tag)}")


def as_sentences(data: Data, name: str) -> Sentences:
    """Lists of tags, a list column, or a 2-D array with a row for each sentence."""
    values = pandas_values(only_column(data))
    check_is_container(values, name)
    if len(shape := tuple(getattr(values, "shape", ()))) > 2:
        raise ValueError(f"{name} has shape {shape}. Pass one row a sentence, or logits to update_scores.")
    if is_arrow_column(values):
        slices = ArrowSlices(slices_of(values))
        if not all(map(is_list, slices)):
            raise LabelError(f"{name} has one tag a row. Group the tags into a list for each sentence.")
        return Sentences(name, *lists_of_arrow(slices, name))
    if len(shape) == 2:
        return Sentences(name, *as_label_lists(values, name))

    def as_list(sentence: Any, index: int) -> Iterable[Any]:
        if getattr(sentence, "ndim", None) == 1 and hasattr(sentence, "tolist"):
            return sentence.tolist()
        if isinstance(sentence, list | tuple):
            return sentence
        problem = f"of {name} is {brief(sentence)}, but a sentence is a list of tags. For one, pass [tags]."
        raise SentenceError(index, problem)

    rows = list(values)
    return Sentences(name, bounds_of_lists(rows, as_list), rows)


def sentences_of_scores(y_score: Data, axis: Any, n_tags: int) -> Sentences:
    """The id of the greatest score at each position."""
    scores = read_scores(y_score)
    if len(scores.shape) != 3 or scores.shape[axis := class_axis(scores, axis)] != n_tags:
        raise ValueError(
            f"y_score has shape {scores.shape}. Pass sentences by positions, with a score for each of the "
            f"{n_tags:,} tags along axis {axis}."
        )
    rows, length = shape = scores.shape[:axis] + scores.shape[axis + 1 :]
    return Sentences(scores.name, np.arange(rows + 1) * length, as_predictions(scores, shape, axis))


def check_same_lengths(true: Sentences, pred: Sentences) -> None:
    n = min(true.n_sentences, pred.n_sentences)
    differs = true.bounds[: n + 1] != pred.bounds[: n + 1]
    sentence = int(differs.argmax()) - 1
    if true.n_sentences != pred.n_sentences:
        where = f" Sentence {sentence} is the first whose lengths differ." if sentence >= 0 else ""
        raise ValueError(
            f"{true.name} has {true.n_sentences:,} sentences and {pred.name} has {pred.n_sentences:,}. "
            f"They must match one to one.{where}"
        )
    if sentence >= 0:
        first, second = (side.bounds[sentence + 1] - side.bounds[sentence] for side in (true, pred))
        raise SentenceError(
            sentence,
            f"has {first:,} tags in {true.name} and {second:,} in {pred.name}. They must match one to one: "
            "check whether the model cut the sentence short, or split its words.",
        )
    if (true.bounds[1:] < true.bounds[:-1]).any():
        raise ValueError("The Arrow array is malformed: the offsets of its lists fall.")


def as_sentence_weights(data: Data, n_sentences: int) -> Array | None:
    if data is None:
        return None
    weights = as_numbers(data, "sample_weight")
    if weights.shape != (n_sentences,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}. Pass one weight for each of {n_sentences:,} sentences."
        )
    check_finite(weights, "sample_weight")
    return weights.astype(np.float64, copy=False)
