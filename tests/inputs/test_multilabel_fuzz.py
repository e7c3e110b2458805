"""Updates of every kind with odd values: each is refused whole, or counted and can then be read and saved."""

import os
import pickle
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

import fastf1

RUNS = int(os.environ.get("FASTF1_FUZZ_RUNS", "150"))
ODD = [
    0,
    1,
    2,
    -1,
    True,
    0.5,
    np.nan,
    np.inf,
    -np.inf,
    2**40,
    2**63,
    -(2**63),
    2**70,
    "a",
    "",
    b"a",
    None,
    [1],
]
POOLS = [
    [0, 1],
    [0, 1],
    [0, 1, 2, 3, 4],
    [0, 1, -1],
    [True, False],
    list("abcde"),
    [0.1, 0.9, 1.0],
    [2**63, 5],
]
CONTAINERS = [
    list,
    list,
    np.array,
    lambda rows: np.array(rows, object),
    lambda rows: np.asfortranarray(rows, np.float16),
    pd.Series,
    pd.DataFrame,
    lambda rows: pd.DataFrame(rows, columns=list("bac")),
    pa.array,
    sparse.csr_array,
    lambda rows: [row[0] for row in rows],
]


def pick(rng, items):
    return items[rng.integers(len(items))]


def some_rows(rng, n_rows):
    pool, is_ragged = pick(rng, POOLS), rng.random() < 0.3
    rows = [[pick(rng, pool) for _ in range(rng.integers(4) if is_ragged else 3)] for _ in range(n_rows)]
    if rows and rows[-1] and rng.random() < 0.2:
        rows[-1][0] = pick(rng, ODD)
    try:
        return pick(rng, CONTAINERS)(rows)
    except (ValueError, TypeError, OverflowError, IndexError):
        return rows


TYPES = {
    "multilabel": (
        lambda rng: fastf1.MultilabelCounts(
            pick(rng, [None, None, [2, 0, 1], list("abc")]), ignore=pick(rng, [None, None, -1, np.nan])
        ),
        [
            ("update", {}),
            ("update_sets", {}),
            ("update_sets", {"k": 1, "padding": -1}),
            ("update_sets", {"padding": "a"}),
            ("update_scores", {"k": 2}),
            ("update_scores", {"threshold": [0, 0.5, 1]}),
        ],
        "f1_samples",
    ),
    "ranks": (
        lambda rng: fastf1.RankCounts(2),
        [
            ("update", {}),
            ("update", {"padding": -1}),
            ("update_scores", {}),
            ("update_scores", {"classes": list("abc")}),
        ],
        "ndcg@2",
    ),
}


@pytest.mark.parametrize("kind", TYPES)
def test_an_update_is_refused_whole_or_can_be_read(kind):
    new, calls, metric = TYPES[kind]
    scored = 0
    for seed in range(RUNS):
        rng = np.random.default_rng(seed)
        counts, taken = new(rng), 0
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            for _ in range(8):
                n_rows, (method, options) = rng.integers(3), pick(rng, calls)
                sides = some_rows(rng, n_rows), some_rows(rng, n_rows)
                try:
                    getattr(counts, method)(*sides, pick(rng, [None, None, np.ones(n_rows)]), **options)
                except (ValueError, TypeError):
                    continue
                taken += n_rows
        assert counts.n_samples == taken or (
            kind == "multilabel" and counts._marker and counts.n_samples < taken
        )
        loaded = pickle.loads(pickle.dumps(counts))
        if counts.n_samples:
            assert 0 <= counts.score(metric, zero_division=0) == loaded.score(metric, zero_division=0) <= 1
            scored += 1
    assert scored > RUNS // 10
