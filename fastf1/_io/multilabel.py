"""Counts files that have one column a label, of 0 and 1 or of probabilities."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._counts.multilabel import MultilabelCounts
from .._errors import brief, listing
from .._types import Array
from .paired import Truth
from .paths import find_files
from .progress import Progress
from .queries import BATCH_ROWS, batches_of, numbers_of
from .request import Request, plain_name
from .sheets import Sheet, open_sheet
from .sql import as_number, connect, reading

BATCH_VALUES = 1 << 21


def count_columns(
    patterns: Sequence[str], request: Request, threshold: float | None, progress: Progress
) -> MultilabelCounts:
    """From files that hold both sides, in columns such as y_true_cat and y_pred_cat."""
    files, parts = find_files(patterns), []
    progress.total = sum(file.size for file in files)
    with connect() as connection:
        for file in files:
            sheet = open_sheet(connection, file, [request.true, request.pred])
            true, pred = (_after_prefix(sheet, prefix) for prefix in (request.true, request.pred))
            if not true:
                raise ValueError(
                    f"{file} has no column like '{request.true}_<label>', only {listing(sheet.names, 40)}. "
                    "If the truth is in another file, name it with --truth."
                )
            _check_same_labels(true, f"the {request.true} side", pred, f"the {request.pred} side of {file}")
            names = [f"{prefix}_{label}" for prefix in (request.true, request.pred) for label in true]
            with progress.query(connection, file.size):
                sheet.check(connection, names, request.weights)
                values, source = (
                    sheet.select([*names, *request.weights]),
                    f"{sheet.source} WHERE NOT {sheet.is_empty_row}",
                )
                parts.append(_count(connection, true, values, source, threshold))
    return sum(parts[1:], parts[0])


def count_paired_columns(
    patterns: Sequence[str], truth: Truth, request: Request, threshold: float | None, progress: Progress
) -> MultilabelCounts:
    """From two sides that name their columns alike. Every column but the id and the weight is a label."""
    with connect() as connection:
        pairing = truth.pairing(connection, progress)
        true, pred = (
            [pairing.open(file, None) for file in files] for files in truth.find_sides([patterns], progress)
        )
        others = [plain_name(name) for name in (truth.on, request.weight) if name is not None]

        def labels_of(sheet: Sheet) -> list[str]:
            return [
                name.strip() for name in sheet.names[: sheet.stored] if plain_name(name) not in ("", *others)
            ]

        labels = labels_of(true[0])
        for sheet in (*true, *pred):
            _check_same_labels(labels, str(true[0].file), labels_of(sheet), str(sheet.file))
        first, second = pairing.load(true, labels, request.weights), pairing.load(pred, labels, [])
        values = [*map(first.value, labels), *(pairing.prediction(second, label) for label in labels)]
        values += map(first.value, request.weights)
        return _count(connection, labels, values, pairing.source(in_order=bool(request.weights)), threshold)


def _after_prefix(sheet: Sheet, prefix: str) -> list[str]:
    start = plain_name(prefix) + "_"
    return [name.strip()[len(start) :] for name in sheet.names if plain_name(name).startswith(start)]


def _check_same_labels(
    first: Sequence[str], first_place: str, second: Sequence[str], second_place: str
) -> None:
    if not first:
        raise ValueError(f"{first_place} has no columns of labels.")
    for own, place, other, other_place in (
        (first, first_place, second, second_place),
        (second, second_place, first, first_place),
    ):
        known = set(map(plain_name, other))
        if alone := [label for label in own if plain_name(label) not in known]:
            raise ValueError(f"The labels {listing(alone)} are in {place}, but not in {other_place}.")


def _count(
    connection: Any, labels: list[str], values: list[str], source: str, threshold: float | None
) -> MultilabelCounts:
    """`values` is SQL for the text of each true label, each predicted one, and maybe a weight."""
    counts, width = MultilabelCounts(labels), len(labels)
    # One list a row, as DuckDB plans thousands of separate expressions slowly.
    number = f"coalesce({as_number('text')}, CAST(TRY_CAST(trim(text) AS BOOLEAN) AS DOUBLE))"
    rows = f"SELECT [{', '.join(values)}] AS texts FROM {source}"
    query = f"SELECT list_transform(texts, lambda text: {number}), texts FROM ({rows})"
    with reading("The labels"):
        for batch in batches_of(connection, query, min(BATCH_ROWS, BATCH_VALUES // len(values) + 1)):
            numbers = numbers_of(batch.column(0).flatten()).reshape(-1, len(values))
            true, pred, weights = np.split(numbers, [width, 2 * width], axis=1)
            _check(
                batch, labels, 0, (true == 0) | (true == 1), "The truth must be 0 or 1. Is that column an id?"
            )
            _check(batch, labels, width, pred == pred, "A prediction must be a finite number.")
            if threshold is None:
                advice = "For scores that are no probabilities, pass --threshold."
                _check(batch, labels, width, (pred >= 0) & (pred <= 1), advice)
            counts.update(
                true == 1,
                pred >= (0.5 if threshold is None else threshold),
                weights[:, 0] if weights.size else None,
            )
    return counts


def _check(batch: Any, labels: list[str], first: int, valid: Array, advice: str) -> None:
    if not valid.all():
        row, column = np.argwhere(~valid)[0].tolist()
        text = batch.column(1)[row][first + column].as_py()
        side = "predictions" if first else "truth"
        raise ValueError(f"Column {labels[column]!r} of the {side} holds {brief(text)}. {advice}")
