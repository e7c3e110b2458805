"""The keys of groups, which are held as one array a key column."""

from collections.abc import Sequence

import numpy as np

from ..._engine.encoding import encode
from ..._engine.records import sum_duplicates
from ..._inputs.column import Column
from ..._inputs.labels import unite
from ..._types import Array


def runs_of_codes(labels: Sequence[Array], codes: Sequence[Array]) -> tuple[list[Array], Array, Array]:
    order = np.lexsort([column.astype(np.min_scalar_type(column.max(initial=0))) for column in codes[::-1]])
    distinct, (lengths,) = sum_duplicates([column[order] for column in codes], np.ones(len(order), np.int64))
    keys = [column[at] for column, at in zip(labels, distinct, strict=True)]
    return keys, order, np.append(0, np.cumsum(lengths))


def split_rows(keys: Sequence[Column]) -> tuple[list[Array], Array, Array]:
    """The distinct keys, an order of the rows, and bounds: group g is order[bounds[g]:bounds[g + 1]]."""
    encoded = [encode([column]) for column in keys]
    return runs_of_codes([labels for labels, _ in encoded], [codes for _, (codes,) in encoded])


def runs_of_keys(keys: Sequence[Array]) -> tuple[list[Array], Array, Array]:
    """The same for keys that are labels already."""
    united = [unite([column]) for column in keys]
    return runs_of_codes([labels for labels, _ in united], [codes for _, (codes,) in united])
