"""Every kernel for numeric labels against the plain twin, on each instruction set and thread count."""

import itertools

import numpy as np
import pytest
from plain import FUZZ_RUNS, assert_counts, cells, cells_of, classes, classes_of, noisy_labels

import fastf1
from fastf1._engine import scan
from fastf1._engine.accumulators import ClassAccumulator
from fastf1._engine.pairs import count_directly
from fastf1._kernels import simd

pytestmark = pytest.mark.usefixtures("each_instruction_set")
threads = pytest.mark.usefixtures("each_thread_count")

DTYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "g", ">i4", ">u8", ">f8"]
EDGES = [size + step for size in (8, 32, 128, 256, 512, 1984, 31 * 1024) for step in (-1, 0, 1)]


def eighths(n):
    """Weights whose sums are exact in any order, some of them zero or negative."""
    return np.random.default_rng(9).integers(-2, 20, n) / 8


@threads
@pytest.mark.parametrize("first", DTYPES)
def test_every_pair_of_dtypes(first):
    true, pred = noisy_labels(1500, 40)
    for second in DTYPES:
        assert_counts(true.astype(first), pred.astype(second))


@pytest.mark.parametrize(("dtype", "k"), [("?", 2), ("u1", 20), ("i4", 5), ("i8", 5), ("i8", 300), ("f8", 5)])
def test_sizes_around_every_block_edge(dtype, k):
    for size in [1, 2, *EDGES]:
        true, pred = (side.astype(dtype) for side in noisy_labels(size, k, size))
        assert_counts(true, pred)
        assert_counts(true[-3000:], pred[-3000:], eighths(min(size, 3000)))


SPREADS = {
    "negative": lambda codes: codes - 150,
    "gapped": lambda codes: codes * 97,
    "far from zero": lambda codes: codes + 10**15,
    "at the top": lambda codes: 2**63 - 1 - codes,
    "at the bottom": lambda codes: -(2**63) + codes,
    "both ends": lambda codes: np.where(codes % 2, 2**63 - 1 - codes, -(2**63) + codes),
    "patterned": lambda codes: codes << 40,
    "scattered": lambda codes: np.random.default_rng(1).integers(-(2**63), 2**63 - 1, 5000)[codes],
    "unsigned": lambda codes: np.uint64(2**63 - 2) + codes.astype(np.uint64),
    "large floats": lambda codes: (codes - 2.0) * 2.0**50,
    "int32 ends": lambda codes: np.where(codes % 2, 2**31 - 1 - codes, -(2**31) + codes).astype(np.int32),
    "uint32 top": lambda codes: (2**32 - 1 - codes).astype(np.uint32),
    "wrapping int8": lambda codes: codes.astype(np.int8),
    "wrapping uint8": lambda codes: (codes + 250).astype(np.uint8),
}


@threads
@pytest.mark.parametrize("spread", SPREADS)
@pytest.mark.parametrize("k", [4, 300, 5000])
def test_labels_of_any_spread_in_any_order(spread, k):
    codes = noisy_labels(6000, k)
    for order in (np.arange(6000), np.argsort(codes[0]), np.argsort(-codes[1])):
        assert_counts(*(SPREADS[spread](side[order]) for side in codes))
    assert_counts(*map(SPREADS[spread], codes), eighths(6000))


@pytest.mark.parametrize("pairs", [False, True])
@pytest.mark.parametrize(
    ("k", "step", "kernel"), [(10, 1, "Matrix"), (900, 1, "Classes"), (900, 10**9, "HashedClasses")]
)
def test_each_kernel_is_reached(k, step, pairs, kernel):
    accumulator = ClassAccumulator(6000, False, pairs)
    accumulator.add([side * step for side in noisy_labels(6000, k)], None)
    assert type(accumulator.kernel).__name__ == kernel


@threads
@pytest.mark.parametrize("k", [4, 100, 3000])
def test_keys_that_do_not_match_are_counted_by_cell(k):
    true, pred = noisy_labels(6000, k)
    assert_counts(true.astype(np.uint64), pred - 1)
    assert_counts(true.astype(np.uint64), pred - 1, eighths(6000))


@threads
@pytest.mark.parametrize("ignore", [[-100], [3, 2**40, 0], list(range(30))])
@pytest.mark.parametrize(("k", "step"), [(4, 1), (100, 1), (3000, 1), (300, 10**9)])
def test_ignored_rows_are_left_out(k, step, ignore):
    true, pred = (side * step for side in noisy_labels(6000, k))
    true[:700], true[1000::3], pred[::50] = ignore[0], ignore[-1], ignore[0]
    pred[5] = 5000 * step  # no row that is left names this one
    kept = ~np.isin(true, ignore)
    for weights, pairs, dtype in itertools.product([None, eighths(6000)], [False, True], ["i8", "f8"]):
        counts = fastf1.Counts(ignore=ignore, pairs=pairs).update(true.astype(dtype), pred, weights)
        expected = cells(true[kept], pred[kept], None if weights is None else weights[kept])
        assert (classes_of(counts), counts.n_samples) == (classes(expected), kept.sum())
        assert not pairs or cells_of(counts) == expected


@threads
def test_byte_counters_carry():
    true, pred = noisy_labels(90_000, 70_000)
    true[::3], pred[::6], pred[1::6] = 7, 7, 9
    assert_counts(true, pred)


@threads
@pytest.mark.parametrize("flipped", [0, 0.02, 0.5])
def test_masks_in_runs(flipped):
    rng = np.random.default_rng(0)
    true, pred = (np.repeat(side, 77).astype(np.uint8) for side in noisy_labels(3600, 21))
    pred[rng.random(len(pred)) < flipped] = 3
    true[200_000:200_400] = 255
    assert_counts(true, pred)


@threads
def test_a_late_label_leaves_the_binary_path():
    true, pred = (side.astype(np.int8) for side in noisy_labels(70_000, 2))
    for late in (2, 100, -1):
        pred[-1] = late
        assert_counts(true, pred)


def test_any_nonzero_byte_is_true():
    raw = np.array([0, 1, 2, 255] * 600, np.uint8)
    counts = fastf1.Counts().update(raw.view(bool), raw > 0)
    assert classes_of(counts) == {False: [600, 0, 0], True: [1800, 0, 0]}


@threads
def test_layouts(tmp_path):
    true, pred = noisy_labels(4200, 7)
    np.save(tmp_path / "true.npy", true)
    unaligned = np.frombuffer(b"\0" + true.tobytes(), np.int64, offset=1)
    assert_counts(np.load(tmp_path / "true.npy", mmap_mode="r"), pred)
    assert_counts(unaligned, pred, eighths(4200).astype(">f4"))
    assert_counts(true[::-2], pred[::2], eighths(4200)[::2])
    assert_counts(np.broadcast_to(3, 4200), pred)
    cubes = [array.reshape(10, 20, 21) for array in (true, pred, eighths(4200))]
    forms = [np.asarray, np.asfortranarray, lambda cube: np.repeat(cube, 2, axis=1)[:, ::2]]
    for chosen in itertools.product(forms, repeat=3):
        assert_counts(*(form(cube) for form, cube in zip(chosen, cubes, strict=True)))


def test_a_class_of_zero_weight_is_still_a_class():
    for step in (1, 500, 10**12):
        assert_counts(np.array([0, 1, 2]) * step, np.array([0, 1, 3]) * step, np.array([1.0, -0.0, 0.0]))


@threads
@pytest.mark.parametrize("bad", [0.5, np.nan, np.inf, 1e19, -1e19, 2.0**63, 1e-320])
@pytest.mark.parametrize("step", [1, 50, 10**9])
def test_a_bad_float_is_found_wherever_it_lies(bad, step):
    for position in (0, 127, 128, 2999):
        true, pred = (side * float(step) for side in noisy_labels(3000, 9))
        pred[position] = bad
        for pairs in (False, True):
            with pytest.raises(ValueError, match=rf"y_pred .* position {position}\b"):
                fastf1.Counts(pairs=pairs).update(true, pred)


def test_long_columns_are_counted_in_stretches(monkeypatch):
    monkeypatch.setattr(scan, "MAX_SEGMENT_ROWS", 1000)
    assert_counts(*noisy_labels(5500, 30), eighths(5500))


@pytest.mark.parametrize(("n", "k"), [(1, 1), (300, 2), (300, 16), (5000, 16), (5000, 127)])
def test_the_direct_path_agrees_with_the_twin(n, k):
    for dtype in DTYPES:
        true, pred = (side.astype(dtype) for side in noisy_labels(n, k))
        direct = count_directly(true, pred)
        assert (direct is None) == (dtype in ("f2", "g") or dtype.startswith(">"))
        if direct:
            assert dict(zip(direct[0].tolist(), direct[1].T.tolist(), strict=True)) == classes(
                cells(true, pred)
            )


@pytest.mark.parametrize("odd", [-1, 0.5, np.nan, 2**15, 2**32])
@pytest.mark.parametrize("position", [0, 2500, 4999])
def test_the_direct_path_leaves_odd_labels_to_the_general_one(odd, position):
    true = np.zeros(5000, type(odd))
    true[position] = odd
    assert count_directly(true, np.zeros(5000, int)) is None


@threads
def test_labels_that_drift_jump_and_repeat():
    """Each piece has its own range, so kernels change under way, and differ between threads."""
    for seed in range(FUZZ_RUNS // 15):
        rng, pieces = np.random.default_rng(seed), []
        for _ in range(rng.integers(1, 5)):
            k, step = rng.choice([1, 2, 20, 70, 300, 2000]), rng.choice([1, 1, 1, 50, 10**6])
            pieces.append(
                np.stack(noisy_labels(rng.integers(1, 2500), k, seed)) * step + rng.choice([0, 0, -9, 500])
            )
        true, pred = (side.astype(rng.choice(["i8", "i8", "i4", "u1", "f8"])) for side in np.hstack(pieces))
        assert_counts(true, pred, eighths(len(true)) if seed % 3 == 0 else None)


@threads
@pytest.mark.parametrize("weights", [None, eighths(800_000)])
def test_a_large_matrix_is_read_late(weights):
    true, pred = noisy_labels(800_000, 300)
    matrix = fastf1.Counts(ignore=7).update(true, pred, weights).confusion_matrix()
    expected = np.bincount(300 * true + pred, weights).reshape(300, 300)
    expected[7] = 0
    assert np.array_equal(matrix, expected)


@pytest.mark.parametrize(("dtype", "k"), [("i8", 2), ("i8", 10), ("i4", 10), ("u1", 10)])
def test_weights_add_up_to_the_bits_of_the_portable_loops(dtype, k):
    true, pred = (side.astype(dtype) for side in noisy_labels(100_003, k))
    true[70_001] = 3 * k  # which stops a kernel halfway
    weights = np.random.default_rng(0).random(len(true))
    matrix = fastf1.confusion_matrix(true, pred, sample_weight=weights)
    simd.select("baseline")
    assert matrix.tobytes() == fastf1.confusion_matrix(true, pred, sample_weight=weights).tobytes()
