"""How a task counts two models on the same rows. This way serves every type, and some have a finer one."""

from __future__ import annotations

import zlib
from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any, NamedTuple

import numpy as np

from ..._engine.encoding import encode
from ..._tables.inference import plain_spelling
from ..._tables.keys import keys_with_missing
from ..._types import Array
from ..merging import with_one_label_type
from ..paired import Paired, PairedBlocks, deal
from .total import Total

BLOCK = "block of rows"
# Each group of each batch is counted apart, so with groups there are fewer blocks.
N_BLOCKS, N_BLOCKS_IN_GROUPS = 500, 100


class Pair(NamedTuple):
    counts: Sequence[Any]  # of each model, by the `by` columns and then maybe by `cluster`
    cluster: str | None  # the key column whose groups an interval of one model resamples
    paired: Paired  # whose first key columns are the `by` ones


class Pairing:
    """The task has two models. Its keys are `by`, and then the clusters or else any weights."""

    def __init__(self, task: Any, by: Sequence[str], cluster: str | None, has_intervals: bool) -> None:
        self.task, self.by, self.cluster, self.has_intervals = task, list(by), cluster, has_intervals

    def count(self, batch: Mapping[str, Any]) -> list[Total]:
        """Any thread may call this. Each total is added to its like from the other batches."""
        try:
            return self._count_each([*self.by, BLOCK], {**batch, BLOCK: self._blocks(batch)})
        except ValueError:
            self._count_each([], batch)  # without groups, the error has the row's number in the batch
            raise

    def _count_each(self, keys: Sequence[str], batch: Mapping[str, Any]) -> list[Total]:
        task, totals = self._keyed_by(keys), []
        for role in self.task.preds:
            task.preds = [role]
            totals.append(task.count(batch))
        return totals

    def finish(self, totals: Sequence[Total]) -> Pair:
        a, b = self._finished([*self.by, BLOCK], totals)
        paired = PairedBlocks(a._store, b._store, self.cluster is not None)
        if self.cluster is not None:
            return Pair([a, b], BLOCK, paired)
        return Pair([counts.total(self.by or None) for counts in (a, b)], None, paired)

    def _finished(self, keys: Sequence[str], totals: Sequence[Total]) -> list[Any]:
        task = self._keyed_by(keys)
        return with_one_label_type([task.finish(totals[0]._replace(n_dropped=0)), task.finish(totals[1])])

    def _role_of(self, name: str) -> str:
        role: str = name if name == BLOCK else self.task.keys[self.task.request.keys.index(name)]
        return role

    def _keyed_by(self, names: Sequence[str]) -> Any:
        task = copy(self.task)
        task.keys, task.columns = [*map(self._role_of, names)], {**task.columns, BLOCK: BLOCK}
        task.request = task.request.replace(by=list(names) or None)
        return task

    def _key_codes(self, batch: Mapping[str, Any], name: str) -> tuple[Array, Array]:
        """The distinct keys in a column, and each row's place among them."""
        role = self._role_of(name)
        keys, (codes,) = encode([keys_with_missing(batch[role], self.task.name(role))])
        return keys, codes

    def _blocks(self, batch: Mapping[str, Any]) -> Array:
        n_blocks = N_BLOCKS_IN_GROUPS if self.by else N_BLOCKS
        if self.cluster is None:
            blocks = deal(len(batch["true"]), n_blocks)
            if len(blocks) < n_blocks:  # small files must not all fill the same few blocks
                text = "".join(str(batch[role]) for role in ("true", *self.task.preds))
                blocks = (blocks + zlib.crc32(text.encode(errors="replace"))) % n_blocks
            return blocks
        clusters, codes = self._key_codes(batch, self.cluster)
        # A hash is the same in every batch, and for each spelling of an id, such as 7 and 7.0.
        hashes = [zlib.crc32(plain_spelling(str(key)).encode(errors="replace")) for key in clusters.tolist()]
        return np.take(np.array(hashes, np.int64) % 1_000_003 % n_blocks, codes)
