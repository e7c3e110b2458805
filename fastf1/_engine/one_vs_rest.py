"""The sums behind the areas under every column's curves, a panel of neighbouring columns at a time."""

from collections.abc import Callable, Iterator

import numpy as np

from .._errors import changed_input
from .._inputs.containers import as_column
from .._kernels.lookup import group_by_column
from .._types import Array
from .pairs import count_pairs
from .sorting import as_exact_floats, bits_of, is_for_lookup, look_up_areas, sum_areas
from .threads import check_stop, in_threads, usable_threads

# A panel is wide, so that the rows are read in few passes. Its positives bound the memory of its tables.
PANEL_COLUMNS, PANEL_POSITIVES = 64, 1 << 19
THREAD_SCORES = 1 << 17


def positives_in(true: Array, column: int) -> Array:
    """`true` is a bool matrix, or each row's column."""
    return true[:, column] if true.ndim == 2 else true == column


def sum_areas_by_column(true: Array, scores: Array) -> Array:
    """A row of what `sum_areas` gives for each column of finite scores. `true` is as for `positives_in`."""
    n_rows, n_columns = scores.shape
    sums, sizes = np.empty((n_columns, 4)), count_positives(true, n_columns)
    is_readable = scores.dtype in (np.float32, np.float64) and scores.flags.aligned
    floats = scores if is_readable else as_exact_floats(scores)
    is_looked_up = is_for_lookup(sizes, n_rows) & (floats is not None)
    for column in np.flatnonzero(~is_looked_up).tolist():
        sums[column] = sum_areas(positives_in(true, column), scores[:, column])
    if floats is None or not is_looked_up.any():
        return sums
    bounds = np.append(np.int64(0), sizes.cumsum())
    positives_of = _of_cells(true, floats) if true.ndim == 2 else _of_classes(true, floats, bounds)

    def look_up(panel: slice) -> None:
        check_stop()
        panel_bounds = bounds[panel.start : panel.stop + 1] - bounds[panel.start]
        sums[panel] = look_up_areas(floats[:, panel], positives_of(panel), panel_bounds)

    threads = 1 if scores.size < THREAD_SCORES else usable_threads()
    width = min(PANEL_COLUMNS, -(-n_columns // threads))
    panels = list(_panels(sizes.tolist(), is_looked_up.tolist(), width))
    list(map(look_up, panels) if threads == 1 else in_threads(look_up, panels, len(panels)))
    return sums


def count_positives(true: Array, n_columns: int) -> Array:
    if true.ndim == 2:
        return true.sum(axis=0, dtype=np.int64)
    column, sizes = as_column(true, "y_true"), np.zeros(n_columns, np.int64)
    record = count_pairs(column, column, None, pairs=False)
    sizes[record.labels.astype(np.int64)] = record.counts[0]
    return sizes


def _panels(sizes: list[int], is_looked_up: list[bool], width: int) -> Iterator[slice]:
    start, n_positives = 0, 0
    for column, (size, is_taken) in enumerate([*zip(sizes, is_looked_up, strict=True), (0, False)]):
        if not is_taken or column - start == width or n_positives + size > PANEL_POSITIVES:
            if start < column:
                yield slice(start, column)
            start, n_positives = column + (not is_taken), 0
        n_positives += size * is_taken


def _of_classes(columns: Array, floats: Array, bounds: Array) -> Callable[[slice], Array]:
    """Gives the scores of a panel's positives, column after column."""
    grouped = np.empty(len(floats), floats.dtype)
    if not group_by_column(columns, bits_of(floats), bounds, bits_of(grouped)):
        raise ValueError(changed_input("y_true"))
    return lambda panel: grouped[bounds[panel.start] : bounds[panel.stop]]


def _of_cells(true: Array, floats: Array) -> Callable[[slice], Array]:
    def positives_of(panel: slice) -> Array:
        columns, rows = np.divmod(np.flatnonzero(true[:, panel].T), len(true))
        return floats[:, panel][rows, columns]

    return positives_of
