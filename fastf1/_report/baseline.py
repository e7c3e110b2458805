"""Sets a baseline's scores beside a job's, row by row."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from .._counts.grouped.keys import runs_of_keys
from .._counts.merging import with_one_label_type
from .._counts.record import check_same_settings
from .._inputs.labels import concatenate, kind_of
from .._tables.inference import as_text
from .._types import Array
from .scoring import Scorer
from .summary import Measure, Table


@contextmanager
def about_baseline() -> Iterator[None]:
    """Keeps what is said of the baseline from passing for something about the job's rows."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    except ValueError as error:
        raise ValueError(f"The baseline cannot be used. {error}") from error


def check_comparable(scorer: Scorer, baseline: Scorer) -> None:
    """Refuses a baseline whose numbers mean something else."""
    ours, theirs = (side.view(None, []) for side in (scorer, baseline))
    if theirs.n_samples == 0:
        raise ValueError("It has no rows.")
    if theirs._saved_as != ours._saved_as:
        raise ValueError(f"It holds {type(theirs).__name__}, and this job gives {type(ours).__name__}.")
    if scorer.is_weighted != baseline.is_weighted:
        first, second = ("This job", "it") if scorer.is_weighted else ("It", "this job")
        raise ValueError(
            f"{first} has weights, and {second} has none. Count both with `weight=`, or neither."
        )
    if scorer.plan.pos_label is not None:
        ours = ours._with_context(pos_label=str(scorer.plan.pos_label))
    old, new = ({**side._context, **side._settings} for side in with_one_label_type([theirs, ours]))
    free = [*scorer.plan.free_settings, *(["labels"] if scorer.choices.labels else [])]
    try:
        for first_options, second_options in ((theirs._context, ours._context), (old, new)):
            check_same_settings({k: v for k, v in first_options.items() if k not in free}, second_options)
    except ValueError as error:
        raise ValueError(
            f"{error} The first is the baseline's. Count both models with the same options."
        ) from None


def places_of(keys: Sequence[Array], among: Sequence[Array]) -> Array:
    """Where each row of distinct keys is among others, or -1. A number matches the text that spells it."""
    size, joined = len(keys[0]), []
    if size == 0 or len(among[0]) == 0:
        return np.full(size, -1)
    for ours, theirs in zip(keys, among, strict=True):
        is_alike = kind_of(ours) == kind_of(theirs)
        joined.append(concatenate([ours, theirs] if is_alike else [as_text(ours), as_text(theirs)]))
    _, order, bounds = runs_of_keys(joined)
    pairs, places = bounds[:-1][np.diff(bounds) == 2], np.full(size, -1)
    places[order[pairs]] = order[pairs + 1] - size
    return places


def add_baseline(table: Table, before: Table) -> None:
    """`before` has the same key columns, and some of the metrics."""
    keys = [list(each.keys.values()) for each in (table, before)]
    places = places_of(*keys) if table.keys else np.zeros(1, np.intp)

    def aligned(values: Array, absent: float = math.nan) -> Array:
        return np.append(values, absent)[places]

    table.is_new = places < 0
    if "n_samples" in before.sizes:
        table.baseline_samples = aligned(before.sizes["n_samples"], 0)
    for name, old in before.measures.items():
        if name not in table.measures:  # as with a baseline that kept its curves, beside a job that did not
            continue
        table.measures[name].baseline = aligned(old.values)
        table.measures[name].strict_baseline = None if old.strict is None else aligned(old.strict)

    # A class that the baseline only predicted, wrongly, is no loss.
    is_gone = before.sizes.get("n_samples", before.gate_support) != 0
    is_gone[places[places >= 0]] = False
    if before.is_covered is not None:
        is_gone &= before.is_covered
    if is_gone.any():
        table.gone = _gone(before, is_gone)


def _gone(before: Table, rows: Array) -> Table:
    nothing = np.full(np.count_nonzero(rows), math.nan)
    measures = {
        name: Measure(
            nothing,
            old.greater_is_better,
            baseline=old.values[rows],
            strict=nothing,
            strict_baseline=None if old.strict is None else old.strict[rows],
        )
        for name, old in before.measures.items()
    }
    keys = {name: column[rows] for name, column in before.keys.items()}
    sizes = {name: np.zeros_like(column[rows]) for name, column in before.sizes.items()}
    return Table(keys, sizes, measures, before.gate_support[rows])
