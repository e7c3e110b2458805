"""Counts files with very many text labels, which are numbered once for all batches.

Otherwise each batch would make, sort and merge nearly all the labels as Python strings.
"""

import threading

import numpy as np
import pyarrow as pa

from ..._engine.pairs import count_pairs
from ..._engine.records import ClassCounts, ContingencyTable, DeferredTable, counts_of_pairs
from ..._inputs.containers import as_column
from ..._inputs.labels import objects
from ..._kernels.text import Vocabulary
from ..._types import Array
from ..arrow import ArrowColumn, bytes_of, to_numpy, whole

SAMPLE_ROWS = 1 << 14


class Words:
    def __init__(self) -> None:
        self._vocabulary, self._lock = Vocabulary(), threading.Lock()

    def count(self, true: ArrowColumn, pred: ArrowColumn, pairs: bool) -> ClassCounts | None:
        """The counts of the labels' numbers, if the labels are strings and a sample has many."""
        if len(true) < SAMPLE_ROWS or {true.type, pred.type} - {pa.string(), pa.large_string()}:
            return None
        true, pred, sample = whole(true), whole(pred), Vocabulary()
        _encode(sample, true[:SAMPLE_ROWS])
        if len(sample) < SAMPLE_ROWS // 8 or true.null_count or pred.null_count:
            return None
        import pyarrow.compute as pc

        # A look-up misses the cache and holds the lock, so a right prediction is spared it.
        is_wrong = pc.not_equal(true, pred)
        wrong = pred.filter(is_wrong)
        with self._lock:
            true_codes, wrong_codes = _encode(self._vocabulary, true), _encode(self._vocabulary, wrong)
        pred_codes = true_codes.copy()
        pred_codes[np.flatnonzero(to_numpy(is_wrong))] = wrong_codes
        return count_pairs(
            as_column(true_codes, "y_true"), as_column(pred_codes, "y_pred"), None, pairs, None
        )

    def spelled(self, record: ClassCounts) -> ClassCounts:
        """Counts of numbers as the counts of their labels."""
        order = self._vocabulary.order(record.labels)
        labels = objects(self._vocabulary.decode(record.labels, False))[order]

        def table() -> ContingencyTable:
            cells, rank = record.pairs(), np.argsort(order)
            assert cells
            true, pred = (rank[codes] for codes in cells.codes)
            spelled = counts_of_pairs(labels, true, pred, cells.amounts, record.n_samples, False).table
            assert spelled
            return spelled

        cells = record.deferred or record.table
        deferred = DeferredTable([table], cells.size) if cells else None
        return ClassCounts(labels, record.counts[:, order], None, record.n_samples, False, deferred=deferred)


def _encode(vocabulary: Vocabulary, text: ArrowColumn) -> Array:
    return vocabulary.encode_offsets(*bytes_of(text))
