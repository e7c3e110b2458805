"""What the tasks whose rows hold lists share."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ..._engine.encoding import encode
from ..._inputs.containers import as_column
from ..._inputs.labels import NO_LABELS, check_same_kind, kind_of, locate, unite
from ..._tables import inference
from ..._tables.arrow import ArrowColumn, as_text, decoded, from_numpy, is_text, to_numpy, unchunked
from ..._tables.cells import as_lists, bounds_of, is_untyped, width_of, without_padding
from ..._tables.checks import COMMON_PADDING, Labels, Layout, check_labels, padding_layout
from ..._tables.class_rows import in_class_order
from ..._tables.words import encode_text
from ..._types import Array, Data
from .. import record as contract
from ..sample_groups import SampleGroups
from .base import NUMBERS, Batch, Field, Task, Total


class PairedLists(NamedTuple):
    """Both sides' lists of integers. Those stand for themselves, or are places in `labels`."""

    true: ArrowColumn
    pred: ArrowColumn
    labels: Array | None
    chosen: Array | None  # the option `labels`, in the same terms
    seen: Total  # with no counts


class ListTask(Task):
    separator = "|"  # between the labels in a cell of text, unless the request names another
    _n_sample_cells = 0  # that all batches and groups have kept so far

    def field(self, column: str, side: str) -> Field:
        return Field([column], partial(self._decode, name=f"Column {column!r}", side=side), is_optional=True)

    def _decode(self, column: ArrowColumn, name: str, side: str) -> ArrowColumn:
        request = self.request
        column = in_class_order(column, self.classes, name, by_name=side == "true")
        lists = as_lists(column, name, request.label_separator, self.separator)
        has_scores = side == "pred" and (request.scores or request.threshold is not None)
        return lists if request.padding is None or has_scores else without_padding(lists, request.padding)

    def stand_in(self, column: ArrowColumn) -> ArrowColumn:
        given = self.request.missing_as
        row = as_lists(pa.array([given]), "missing_as", self.request.label_separator, self.separator)
        if pa.types.is_null(column.type):
            return row
        try:
            return row.cast(pa.large_list(column.type.value_field))
        except pa.ArrowException as error:
            raise ValueError(
                f"`missing_as={given!r}` is no list like the predictions. '[]' is an empty one."
            ) from error

    def count_samples(
        self,
        count: Callable[..., Any],
        columns: Sequence[Data],
        batch: Batch,
        place: str,
        count_together: Callable[..., SampleGroups] | None,
    ) -> Any:
        """As `count_groups`, for a `count` that takes `keep_samples` first.

        Once the samples pass their limit the sum will drop them all, so no more are made.
        """
        asked = self.request.keep_samples

        def within_limit(*columns: Data) -> Any:
            if self._n_sample_cells > contract.MAX_SAMPLE_CELLS:
                return count(False, *columns)._mapped(lambda record: record.keeping_samples(asked))
            counts = count(asked, *columns)
            self._n_sample_cells += counts._record().n_sample_cells
            return counts

        def together_within_limit(*columns: Data) -> SampleGroups:
            assert count_together
            store = count_together(*columns).keeping_samples(asked)
            self._n_sample_cells += store.n_sample_cells
            return store.without_samples() if self._n_sample_cells > contract.MAX_SAMPLE_CELLS else store

        return self.count_groups(
            within_limit, columns, batch, place, together_within_limit if count_together else None
        )

    def record_with_samples(self, batch: Batch, role: str) -> Any:
        """One model's counts of a batch, with each row's."""
        plain = self.without_keys_and_weights()
        plain.request = plain.request.replace(keep_samples=True)
        vars(plain)["_n_sample_cells"] = 0
        return plain.count_model(batch, role, "").counts._record()

    def paired(self, batch: Batch, role: str, place: str) -> PairedLists:
        """Labels get one spelling here, as it is too late for that once rows are matched."""
        sides, layout = self._of_one_kind(batch, role)
        items, bounds = [side.flatten() for side in sides], list(map(bounds_of, sides))
        if all(is_text(column.type) or pa.types.is_null(column.type) for column in items):
            labels, codes = encode_text([decoded(as_text(column)) for column in items])
            seen, chosen = self._seen(labels, codes), self.labels
            if chosen is not None and (Layout.FROM_TEXT in layout or self.from_files):
                chosen = inference.as_text(chosen)
        elif all(pa.types.is_integer(column.type) or len(column) == 0 for column in items):
            return self._paired_integers(sides, bounds, items, layout)
        else:
            names = [f"{self.name(side, place)}, with its lists end to end," for side in ("true", role)]
            labels, codes = encode(list(map(as_column, items, names)))
            seen, chosen = self._seen(inference.as_text(labels), codes), self.like(self.labels, labels)
        spelled = [labels] if chosen is None else [labels, chosen]
        if Layout.FROM_TEXT in layout and not self.request.exact_labels:
            spelled = [inference.renamed(each, inference.plain_spellings(each)) for each in spelled]
        if chosen is not None or spelled[0] is not labels:
            check_same_kind(spelled[-1], labels, ("labels", "the data"))
            labels, (places, *others) = unite(spelled)
            codes, chosen = [places.astype(np.int32)[side] for side in codes], next(iter(others), None)
        if len(labels) and kind_of(labels) in ("text", "numbers"):
            markers = np.array(COMMON_PADDING)
            for code in locate(labels, inference.as_text(markers) if kind_of(labels) == "text" else markers):
                layout |= padding_layout(bounds, codes, code) if code >= 0 else Layout.NONE
        true, pred = map(pa.LargeListArray.from_arrays, map(from_numpy, bounds), map(from_numpy, codes))
        return PairedLists(true, pred, labels, chosen, Total(labels=seen, layout=layout))

    @staticmethod
    def _seen(labels: Array, codes: Sequence[Array]) -> Labels:
        is_true, is_predicted = np.zeros((2, len(labels)), bool)
        is_true[codes[0]] = is_predicted[codes[1]] = True
        return Labels(labels, is_true, is_predicted)

    def _paired_integers(
        self,
        sides: Sequence[ArrowColumn],
        bounds: Sequence[Array],
        items: Sequence[ArrowColumn],
        layout: Layout,
    ) -> PairedLists:
        """They are counted as they lie. Only negative ones can be a mistake."""
        numbers = [to_numpy(column) if len(column) else NO_LABELS for column in items]
        negative = [np.unique(side[side < 0]) if side.min(initial=0) < 0 else NO_LABELS for side in numbers]
        for marker in np.intersect1d(np.concatenate(negative), COMMON_PADDING):
            layout |= padding_layout(bounds, numbers, marker)
        seen = Total(labels=Labels.of_sides(*map(inference.as_text, negative)), layout=layout)
        return PairedLists(sides[0], sides[1], None, self.like(self.labels, NUMBERS), seen)

    def _of_one_kind(self, batch: Batch, role: str) -> tuple[list[ArrowColumn], Layout]:
        roles, sides, layout = (
            ("true", role),
            [unchunked(batch["true"]), unchunked(batch[role])],
            Layout.LISTS,
        )
        # This cannot wait for the end, as every score would be a label until then.
        may_be_scores = not self.request.exact_labels and are_scores(sides[1])
        if may_be_scores and not any(map(inference.is_fraction, first_labels(sides[0]))):
            raise ValueError(
                f"{self.name(role)} holds fractions, unlike the true labels. If there is one score a class, "
                "pass `scores=True` too. If they are labels, pass `exact_labels=True`."
            )
        for lists in filter(is_untyped, sides):
            layout |= Layout.SPLIT | (Layout.SEVERAL if np.diff(bounds_of(lists)).max() > 1 else Layout.NONE)
        texts = [is_text(lists.type.value_type) for lists in sides]
        untyped = [
            is_untyped(lists) or side in self.untyped for side, lists in zip(roles, sides, strict=True)
        ]
        if self.from_files and self.request.apart and texts[0] != texts[1]:
            untyped = texts  # text in one file meets numbers in another
        if not any(untyped):
            return sides, layout
        return list(map(as_text, sides)), layout | (
            Layout.FROM_TEXT if untyped == texts or all(untyped) else Layout.NONE
        )

    def check_seen(self, total: Total) -> dict[str, str]:
        """Checks the labels of lists, and gives the name of each that was counted in another spelling."""
        if (labels := total.labels) is None:
            return {}
        names: dict[str, str] = {}
        if Layout.FROM_TEXT in total.layout and not self.request.exact_labels:
            names = inference.common_names(
                [labels.values[labels.is_true], labels.values[labels.is_predicted]]
            )
        if names:
            labels = Labels(
                inference.renamed(labels.values, names), labels.is_true, labels.is_predicted
            ).distinct()
        check_labels(labels, self.request, 0, total.layout)
        return names


def first_labels(lists: ArrowColumn) -> list[str]:
    return list(map(str, unchunked(lists[:100]).flatten()[:1000].to_pylist()))


def are_scores(lists: ArrowColumn) -> bool:
    """Codes such as 250.01 are labels, but those do not come as many to every row."""
    return (width_of(lists) or 0) > 1 and any(map(inference.is_fraction, first_labels(lists)))
