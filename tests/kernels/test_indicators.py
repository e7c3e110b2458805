"""The multilabel kernels against NumPy sums."""

from collections import Counter

import numpy as np
import pytest
from plain import noisy_indicators

import fastf1
from fastf1._engine.multilabel import count_indicators, count_sets
from fastf1._inputs.indicators import Sets

pytestmark = pytest.mark.usefixtures("each_instruction_set", "each_thread_count")


def as_sets(matrix, dtype=np.int32):
    """With each row's entries reversed and repeated."""
    rows = [np.tile(np.flatnonzero(row)[::-1], 2) for row in matrix]
    return Sets(
        np.cumsum([0, *map(len, rows)]).astype(dtype), np.concatenate(rows).astype(dtype), matrix.shape[1]
    )


FORMS = {
    "C": np.asarray,
    "F": np.asfortranarray,
    "int64": lambda matrix: matrix.astype(np.int64),
    "float32 F": lambda matrix: matrix.astype(np.float32, order="F"),
    "strided": lambda matrix: np.repeat(matrix.view(np.uint8), 2, axis=1)[::-1, ::2][::-1],
    "padded": lambda matrix: np.hstack([matrix, matrix])[:, : matrix.shape[1]],
    "sets": as_sets,
    "wide sets": lambda matrix: as_sets(matrix, np.int64),
}


@pytest.mark.parametrize("shape", [(1, 2), (3, 1), (255, 7), (256, 33), (2100, 9), (20, 2049)], ids=str)
@pytest.mark.parametrize("weighted", [False, True])
def test_every_layout(shape, weighted):
    true, pred = noisy_indicators(*shape)
    weights = np.arange(1, shape[0] + 1) % 7 / 4 if weighted else np.ones(shape[0], int)
    planes = np.stack([true & pred, ~true & pred, true & ~pred])
    kinds = Counter()
    for kind, weight in zip(planes.sum(axis=2).T.tolist(), weights.tolist(), strict=True):
        kinds[tuple(kind)] += weight
    for first, second in [*zip(FORMS, FORMS, strict=True), ("C", "F"), ("sets", "F"), ("int64", "wide sets")]:
        record = count_indicators(
            FORMS[first](true), FORMS[second](pred), weights if weighted else None, True
        )
        assert record.counts.tolist() == (planes * weights[:, None]).sum(axis=1).tolist()
        found = zip(map(tuple, record.table.values().T.tolist()), record.table.counts.tolist(), strict=True)
        assert dict(found) == kinds


@pytest.mark.parametrize("order", "CF")
def test_byte_sums_do_not_wrap(order, monkeypatch):
    monkeypatch.undo()  # blocks of the real size
    ones = np.ones((70_000, 64), bool, order)
    assert fastf1.MultilabelCounts().update(ones, ones).tp.tolist() == [70_000] * 64


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("value", [2, 16, -1, -128])
def test_a_value_other_than_0_and_1_is_found(order, value):
    true, pred = (np.array(side, np.int8, order=order) for side in noisy_indicators(900, 11))
    pred[899, 10] = value
    for weights in (None, np.ones(900)):
        with pytest.raises(ValueError, match=f"y_pred holds {value} at row 899, column 10"):
            fastf1.MultilabelCounts().update(true, pred, weights)


@pytest.mark.parametrize("dtypes", [("i4", "i4"), ("i8", "i4"), ("i8", "i8")], ids=str)
def test_short_and_long_rows_share_counters_that_carry(dtypes):
    """Rows have 0 to 10 entries in any order, and some repeat one."""
    rng, width = np.random.default_rng(0), 40
    sides = [[rng.integers(0, width - 1, rng.integers(11)) for _ in range(9000)] for _ in dtypes]
    true, pred = (np.array([np.bincount(row, minlength=width) > 0 for row in rows]) for rows in sides)
    sets = [
        Sets(np.cumsum([0, *map(len, rows)]), np.concatenate(rows).astype(dtype), width)
        for rows, dtype in zip(sides, dtypes, strict=True)
    ]
    planes, each = np.stack([true & pred, ~true & pred, true & ~pred]), np.empty((3, 9000), np.int64)
    record = count_sets(*sets, None, False, each, only_named=True)
    assert record.labels.tolist() == list(range(width - 1))
    assert record.counts.tolist() == planes.sum(axis=1)[:, :-1].tolist()
    assert np.array_equal(each, planes.sum(axis=2))


@pytest.mark.parametrize("label", [-1, -9, 8, 2**31, 2**32 + 1, -(2**63)])
@pytest.mark.parametrize("place", [0, 3, 7])
def test_a_label_out_of_range_in_a_short_row_is_found(label, place):
    good, bad = (Sets(np.array([0, place + 1]), np.arange(place + 1), 8) for _ in range(2))
    bad.indices[place] = label
    for sides, name in (((good, bad), "y_pred"), ((bad, good), "y_true")):
        with pytest.raises(ValueError, match=f"{name} is malformed"):
            count_sets(*sides, None, True)
