"""Lists whose labels each have a score: lists of structs, `label:score` in text, long files, sparse rows.

All take one form, a list of structs of a label and a score.
"""

import re
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._errors import LabelError, RowError, brief, listing
from .._inputs.labels import bad_label
from .._types import Array
from .arrow import ArrowColumn, decoded, from_numpy, is_list, is_text, to_numpy, unchunked
from .cells import bounds_of, keeping_items
from .columns import plain_name
from .numbers import numbers_of_text

_SCORE_NAME = re.compile(r"score|prob|conf|logit|similar|relevan|weight|value")
_LABEL_NAME = re.compile(r"label|class|tag|name|id$|item|doc|index|key")
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_ENDING = re.compile(rf"(?<=.)(?:: *{_NUMBER})+$")
SAMPLE_ITEMS = 1000


class ScoredLists(NamedTuple):
    labels: ArrowColumn  # one list a row
    scores: Array  # of those lists end to end

    def packed(self) -> ArrowColumn:
        """As one column, which a join can move."""
        items = pa.StructArray.from_arrays(
            [self.labels.flatten(), from_numpy(self.scores)],
            fields=[self.labels.type.value_field, pa.field("score", pa.from_numpy_dtype(self.scores.dtype))],
        )
        return pa.LargeListArray.from_arrays(from_numpy(bounds_of(self.labels)), items)

    def keeping(self, is_kept: Array) -> ArrowColumn:
        """The lists of labels, with only some items."""
        return keeping_items(self.labels, self.labels.flatten(), is_kept, _large(self.labels))

    def best(self, k: int) -> ArrowColumn:
        """The k labels of each row with the greatest scores. The least label wins a tie."""
        bounds, labels = bounds_of(self.labels), self.labels.flatten()
        rows = np.repeat(np.arange(len(self.labels)), np.diff(bounds))
        table = pa.table({"row": from_numpy(rows), "score": from_numpy(self.scores), "label": labels})
        order = pc.sort_indices(
            table, [("row", "ascending"), ("score", "descending"), ("label", "ascending")]
        )
        is_kept = np.zeros(len(rows), bool)
        is_kept[to_numpy(order)[np.arange(len(rows)) - bounds[rows] < k]] = True
        return self.keeping(is_kept & (self.scores > -np.inf))

    def row_of(self, item: Any) -> int:
        return int(bounds_of(self.labels).searchsorted(item, "right")) - 1


def _large(lists: ArrowColumn) -> Any:
    return pa.large_list(lists.type.value_field)


def has_structs(column: ArrowColumn) -> bool:
    return is_list(column.type) and pa.types.is_struct(column.type.value_type)


def unpacked(column: ArrowColumn, name: str) -> ScoredLists:
    """Lists of structs. The label and the score are found by their names, or else by their types."""
    lists = unchunked(column)
    if lists.null_count:
        raise bad_label(name, int(to_numpy(lists.is_null()).argmax()), None)
    fields, columns = list(lists.type.value_type), lists.flatten().flatten()
    names = {at: plain_name(field.name) for at, field in enumerate(fields) if not field.type.num_fields}
    scores = [at for at in names if _SCORE_NAME.search(names[at])]
    scores = scores or [at for at in names if pa.types.is_floating(fields[at].type)]
    labels = [at for at in names if at not in scores]
    labels = labels if len(labels) == 1 else [at for at in labels if _LABEL_NAME.search(names[at])]
    labels = [at for at in labels if names[at] == "label"] or labels
    if len(scores) != 1 or len(labels) != 1:
        raise LabelError(
            f"{name} holds lists of structs of {listing([field.name for field in fields])}. Give each item "
            "one field named label, and one named score."
        )
    items, bounds = decoded(columns[labels[0]]), from_numpy(bounds_of(lists))
    kind = pa.large_list(pa.field(fields[labels[0]].name, items.type))
    return with_scores(pa.LargeListArray.from_arrays(bounds, items, kind), columns[scores[0]], name)


def with_scores(labels: ArrowColumn, scores: ArrowColumn, name: str) -> ScoredLists:
    """`scores` has a number, perhaps as text, for each item of the lists."""
    scores, items = unchunked(decoded(scores)), labels.flatten()
    values = numbers_of_text(scores) if is_text(scores.type) else to_numpy(scores, f"The scores of {name}")
    scored = ScoredLists(labels, values if values.dtype in (np.float32, np.float64) else values.astype(float))
    if items.null_count:
        raise RowError(
            scored.row_of(to_numpy(items.is_null()).argmax()), f"has a score with no label: {name}."
        )
    if (is_nan := np.isnan(scored.scores)).any():
        item = int(is_nan.argmax())
        label, score = brief(items[item].as_py()), brief(scores[item].as_py())
        raise RowError(
            scored.row_of(item), f"has {score} as the score of {label}. Write a number such as 0.25."
        )
    return scored


def have_written_scores(true: ArrowColumn, pred: ArrowColumn) -> tuple[bool, bool]:
    """Whether each side is written as label:score. A label may look so too, as GO:0008150 does."""
    if not is_text(pred.type.value_type) or not len(items := pred.flatten()) or ":" not in items[0].as_py():
        return False, False
    of_true, of_pred = _endings(true), _endings(pred)
    if not all(of_pred):
        return False, False
    depth, true_depth = min(map(len, of_pred)), max(map(len, of_true), default=0)
    if _has_fractions(of_pred):
        is_marked = true_depth == depth and all(end and float(end[-1]) in (0, 1) for end in of_true)
        return is_marked, is_marked or depth > true_depth or not _has_fractions(of_true)
    are_codes = any(re.match(r"0\d", end[-1]) for end in of_pred)
    return False, bool(of_true) and depth > true_depth and not are_codes


def _endings(lists: ArrowColumn) -> list[list[str]]:
    """For each of the first items, the numbers that it ends with, each after a colon."""
    matches = (_ENDING.search(str(item)) for item in lists.flatten()[:SAMPLE_ITEMS].to_pylist())
    return [match[0].split(":")[1:] if match else [] for match in matches]


def _has_fractions(endings: list[list[str]]) -> bool:
    return any(re.search(r"[.eE]", end[-1]) for end in endings if end)


def split_scores(lists: ArrowColumn, name: str) -> ScoredLists:
    """Lists of text such as cat:0.9. A label may hold colons too."""
    lists = unchunked(lists)
    items = lists.flatten()
    for item in items[:SAMPLE_ITEMS].to_pylist():
        if found := re.search(rf":{_NUMBER}([ ,;|])\s*\S.*:", item):
            raise ValueError(
                f"{name} holds {brief(item)} as one label with its score. To split it, pass "
                f"`label_separator='{found[1]}'`."
            )
    pieces = pc.split_pattern(items, ":", max_splits=1, reverse=True)
    if (is_bare := np.diff(bounds_of(pieces)) < 2).any():
        item = int(is_bare.argmax())
        row = int(bounds_of(lists).searchsorted(item, "right")) - 1
        raise RowError(
            row, f"has {brief(items[item].as_py())} among labels with scores. Write it as label:score."
        )
    labels, scores = (pieces.flatten().take(from_numpy(np.arange(at, 2 * len(items), 2))) for at in (0, 1))
    labels = pa.LargeListArray.from_arrays(
        from_numpy(bounds_of(lists)), pc.utf8_rtrim(labels, " "), _large(lists)
    )
    return with_scores(labels, scores, name)


def from_sparse(matrix: Any) -> ArrowColumn:
    """The rows of a CSR matrix in canonical form, whose labels are the numbers of its columns."""
    bounds, columns = from_numpy(matrix.indptr.astype(np.int64)), from_numpy(matrix.indices.astype(np.int64))
    values = matrix.data if matrix.dtype in (np.float32, np.float64) else matrix.data.astype(np.float64)
    return ScoredLists(pa.LargeListArray.from_arrays(bounds, columns), values).packed()
