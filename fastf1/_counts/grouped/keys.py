"""The keys of groups, which are held as one array a key column."""

from collections.abc import Sequence

import numpy as np

from ..._engine.encoding import encode
from ..._engine.records import rank_dense_integers, rank_values, stable_order
from ..._inputs.column import Column
from ..._inputs.labels import unite
from ..._types import Array


def _numbered(columns: Sequence[tuple[Array, list[Array]]]) -> tuple[list[Array], Array]:
    """Takes each column's labels and codes."""
    (labels, (groups,)), *others = columns
    keys = [labels]
    for labels, (codes,) in others:
        pairs = groups.astype(np.int64) * len(labels) + codes
        found, groups = rank_values(pairs)
        before, last = np.divmod(found, max(len(labels), 1))
        keys = [*(column[before] for column in keys), labels[last]]
    return keys, groups


def groups_of_rows(keys: Sequence[Column]) -> tuple[list[Array], Array]:
    """The distinct keys in order, and the place among them of each row's."""
    return _numbered([encode([column]) for column in keys])


def groups_of_keys(keys: Sequence[Array]) -> tuple[list[Array], Array]:
    """The same for keys that are labels already."""
    return _numbered(list(map(_ranked, keys)))


def _ranked(keys: Array) -> tuple[Array, list[Array]]:
    dense = rank_dense_integers(keys)
    return (dense[0], [dense[1]]) if dense else unite([keys])


def bounds_of_groups(groups: Array, n_groups: int) -> Array:
    """Where each group starts once the items are in order, and where the last one ends."""
    return np.append(0, np.bincount(groups, minlength=n_groups).cumsum())


def _runs(keys: list[Array], groups: Array) -> tuple[list[Array], Array, Array]:
    return keys, stable_order(groups), bounds_of_groups(groups, len(keys[0]))


def split_rows(keys: Sequence[Column]) -> tuple[list[Array], Array, Array]:
    """The distinct keys, an order of the rows, and bounds: group g is order[bounds[g]:bounds[g + 1]]."""
    return _runs(*groups_of_rows(keys))


def runs_of_keys(keys: Sequence[Array]) -> tuple[list[Array], Array, Array]:
    """The same for keys that are labels already."""
    return _runs(*groups_of_keys(keys))


def runs_of_codes(labels: Sequence[Array], codes: Sequence[Array]) -> tuple[list[Array], Array, Array]:
    """As `split_rows`, for keys that are places in sorted labels."""
    found, order, bounds = runs_of_keys(codes)
    return [column[at] for column, at in zip(labels, found, strict=True)], order, bounds
