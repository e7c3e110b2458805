"""Labels in memory."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from scipy import sparse
from sklearn import metrics

import fastf1

from . import peers
from .data import M, class_names
from .harness import Case, Target, faster


def macro_f1(true, pred, **options):
    return lambda: fastf1.f1_score(true, pred, average="macro", **options)


def integers(title, true, pred, k, targets):
    codes = (true.view(np.uint8), pred.view(np.uint8)) if true.dtype == bool else (true, pred)
    return Case(
        title,
        macro_f1(true, pred),
        {"loop": peers.loop(*codes, k)},
        targets,
        {"read": peers.read(true, pred)},
        {"NumPy bincount": peers.bincount(*codes, k), **peers.libraries(true, pred, k)},
        max_bytes=5 * M,
    )


def bench_few_classes(workload):
    for k in (2, 10):
        targets = [Target("read", 1.25, threads=1), Target("read", 0.85)]
        yield integers(f"int64, {k} classes", *workload.labels(10 * M, k), k, targets)


def bench_booleans(workload):
    yield integers("bool", *workload.labels(10 * M, 2, bool), 2, [Target("read", 1.3, threads=1)])


def bench_byte_labels(workload):
    targets = [faster("loop", 1.25, threads=1), faster("loop", 2.2)]
    yield integers("uint8, 20 classes", *workload.labels(10 * M, 20, np.uint8), 20, targets)


def bench_masks(workload):
    yield integers(
        "uint8 mask, runs of 200", *workload.masks(10 * M, 20, 200), 20, [faster("loop", 3, threads=1)]
    )


def bench_thousand_classes(workload):
    yield integers(
        "int64, 1,000 classes", *workload.labels(10 * M, 1000), 1000, [Target("read", 1.6, threads=1)]
    )


def bench_weights(workload):
    for k in (2, 10):
        true, pred = workload.labels(10 * M, k)
        weights = np.random.default_rng(3).random(len(true))
        yield Case(
            f"int64, {k} classes, weights",
            macro_f1(true, pred, sample_weight=weights),
            {"NumPy bincount": peers.bincount(true, pred, k, weights)},
            [Target("read", 1.4, threads=1)],
            {"read": peers.read(true, pred, weights)},
            {"scikit-learn": peers.sklearn_f1(true, pred, sample_weight=weights)},
            max_bytes=5 * M,
        )


def bench_hundred_rows(workload):
    true, pred = workload.labels(100, 5)
    yield Case(
        f"{len(true)} rows, 5 classes",
        macro_f1(true, pred),
        {"scikit-learn": peers.sklearn_f1(true, pred)},
        [faster("scikit-learn", 150)],
        slow_peers={name: peer for name, peer in peers.libraries(true, pred, 5).items() if "torch" in name},
        max_bytes=5 * M,
    )


def bench_sklearn_report(workload):
    true, pred = workload.labels(10 * M, 10)
    yield Case(
        "classification_report, int64, 10 classes",
        lambda: fastf1.classification_report(true, pred),
        {},
        [Target("our f1_score", 1.1)],
        {"our f1_score": macro_f1(true, pred)},
        {"scikit-learn": lambda: metrics.classification_report(true, pred)},
        max_bytes=5 * M,
    )


def bench_million_classes(workload):
    k = workload.rows(M)
    true, pred = workload.labels(10 * M, k)
    yield Case(
        f"int64, {k:,} classes",
        macro_f1(true, pred),
        {"three bincounts": peers.three_bincounts(true, pred, k)},
        [faster("three bincounts", 2.5)],
        slow_peers=peers.libraries(true, pred, k),
        max_bytes=100 * k,
    )


HIGH_IDS = np.arange(10_000) << 48


def ids_case(title, ids, codes):
    true, pred = ids[codes[0]], ids[codes[1]]
    frame = pl.DataFrame({"y_true": true, "y_pred": pred})
    return Case(
        f"10,000 {title}",
        macro_f1(true, pred),
        {"bincounts of the codes": peers.three_bincounts(*codes, 10_000)},
        [faster("Polars group-by", 8)],
        {"Polars group-by": lambda: peers.polars_cells(frame)},
        {"scikit-learn": peers.sklearn_f1(true, pred)},
        max_bytes=100 * 10_000,
    )


def bench_scattered_ids(workload):
    codes = workload.labels(10 * M, 10_000)
    yield ids_case("scattered 62-bit ids", np.random.default_rng(4).integers(0, 2**62, 10_000), codes)
    yield ids_case("ids that differ only in their high bits", HIGH_IDS, codes)
    is_heavy = np.random.default_rng(8).random(len(codes[0])) < 0.9
    heavy = [np.where(is_heavy, side % 5, side) for side in codes]
    yield ids_case("such ids, five of which take nine rows in ten", HIGH_IDS, heavy)


def bench_long_tailed_ids(workload):
    codes = replace(workload, distribution="long-tailed").labels(10 * M, 10_000)
    yield ids_case("long-tailed ids that differ only in their high bits", HIGH_IDS, codes)


def bench_strings(workload):
    true, pred = (class_names(20)[codes] for codes in workload.labels(M, 20))
    frame = pl.DataFrame({"y_true": true, "y_pred": pred})
    yield Case(
        "Polars strings, 20 classes",
        macro_f1(frame["y_true"], frame["y_pred"]),
        {"Polars group-by": lambda: peers.macro_f1_of_cells(peers.polars_cells(frame))},
        [faster("Polars group-by", 2)],
    )
    # astype makes a new object for every row, which is the slower case for us.
    for dtype, times in ((true.dtype, 50), (np.dtype(object), 150)):
        arrays = true.astype(dtype), pred.astype(dtype)
        sklearn = {"scikit-learn": peers.sklearn_f1(*arrays)}
        yield Case(
            f"{dtype} strings, 20 classes", macro_f1(*arrays), sklearn, [faster("scikit-learn", times)]
        )


def bench_categoricals(workload):
    codes, names = workload.labels(10 * M, 20, np.int8), class_names(20)
    true, pred = (pd.Series(pd.Categorical.from_codes(side, names)) for side in codes)
    for title, other in {"same": pred, "reordered": pred.cat.reorder_categories(names[::-1])}.items():
        on_codes = {"our time on the codes": macro_f1(*codes)}
        yield Case(
            f"categorical, {title} categories", macro_f1(true, other), on_codes, [Target(*on_codes, 1.3)]
        )


def bench_indicators(workload):
    rng, shape = np.random.default_rng(5), (workload.rows(100_000), 100)
    true = rng.random(shape) < 0.1
    pred = np.where(rng.random(shape) < workload.accuracy, true, rng.random(shape) < 0.1)
    for order in "CF":
        t, p = np.asarray(true, order=order), np.asarray(pred, order=order)
        yield Case(
            f"{shape[0]:,} x 100 bool indicators, {order} order",
            macro_f1(t, p),
            {"NumPy sums": lambda t=t, p=p: peers.macro_f1((t & p).sum(0), t.sum(0), p.sum(0))},
            [Target("read", 3)],
            {"read": peers.read(t, p)},
            {"scikit-learn": peers.sklearn_f1(t, p)},
        )


def bench_sparse_matrices(workload):
    k = workload.rows(500_000)
    entries = workload.labels(5 * M, k, np.int32)
    rows = len(entries[0]) // 5
    bounds = np.arange(0, 5 * rows + 1, 5, dtype=np.int32)
    true, pred = (
        sparse.csr_array((np.ones(5 * rows, bool), e.copy(), bounds.copy()), (rows, k)) for e in entries
    )
    for matrix in (true, pred):
        matrix.sum_duplicates()

    def scipy():
        tp, t, p = (np.bincount(m.indices, minlength=k) for m in (true.multiply(pred), true, pred))
        return np.mean(2 * tp / np.maximum(t + p, 1))

    ours = macro_f1(true, pred, zero_division=0)
    sklearn = {"scikit-learn": peers.sklearn_f1(true, pred, zero_division=0)}
    yield Case(f"CSR, {rows:,} x {k:,}", ours, {"SciPy": scipy}, [faster("SciPy", 2.5)], slow_peers=sklearn)

    lists = [pa.ListArray.from_arrays(matrix.indptr, matrix.indices) for matrix in (true, pred)]
    yield Case(
        "the same as Arrow lists of labels",
        lambda: fastf1.MultilabelCounts().update_sets(*lists).f1(),
        {},
        [Target("our CSR time", 2)],
        {"our CSR time": ours},
        {"SciPy": lambda: scipy() * k / len(np.union1d(true.indices, pred.indices))},
    )


def bench_small_arrays(workload):
    for n, k in itertools.product((10_000, M), (2, 10, 1000)):
        true, pred = workload.labels(n, k)
        yield Case(
            f"{len(true):,} rows, {k:,} classes",
            macro_f1(true, pred),
            {"three bincounts": peers.three_bincounts(true, pred, k)},
            [Target("read", 2, slack=20e-6)],
            {"read": peers.read(true, pred)},
            {"scikit-learn": peers.sklearn_f1(true, pred)},
        )
