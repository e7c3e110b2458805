"""Arrow's encodings and extension types are read by what they mean. PyArrow's to_pylist is the oracle."""

import uuid
from decimal import Decimal

import duckdb
import nanoarrow
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from plain import assert_counts, cells, noisy_labels

import fastf1
from fastf1._inputs.arrow import lists_of_arrow
from fastf1._inputs.containers import as_labels, as_numbers


def runs(array, ends="int32"):
    return pc.run_end_encode(array, run_end_type=pa.type_for_alias(ends))


def codes_into(array):
    """A dictionary array with the same values, whatever their type."""
    backwards = pa.array(range(len(array) - 1, -1, -1), pa.int16())
    return pa.DictionaryArray.from_arrays(backwards, array.take(backwards))


def runs_over(array):
    return pa.RunEndEncodedArray.from_arrays(pa.array(range(1, len(array) + 1), pa.int64()), array)


ENCODINGS = {
    "runs": runs,
    "short runs": lambda array: runs(array, "int16"),
    "nested dictionary": lambda array: codes_into(array.dictionary_encode()),
    "nested twice": lambda array: codes_into(codes_into(array.dictionary_encode(null_encoding="encode"))),
    "runs of a dictionary": lambda array: runs_over(array.dictionary_encode()),
    "dictionary of runs": lambda array: pa.DictionaryArray.from_arrays(range(len(array)), runs(array)),
}


def in_slices(array):
    return pa.chunked_array([array[3:3], array[3:20], array[20:21], array[21:-2]])


@pytest.mark.usefixtures("each_thread_count")
@pytest.mark.parametrize("classes", [[7, -1, 300], ["a", "", "a longer label"], [True, False, True]], ids=str)
@pytest.mark.parametrize("encode", ENCODINGS.values(), ids=ENCODINGS)
def test_encoded_labels(encode, classes):
    true, pred = ([classes[code] for code in np.repeat(side, 3)] for side in noisy_labels(600, 3))
    encoded = in_slices(encode(pa.array(true)))
    for other in (pred[3:-2], encode(pa.array(pred))[3:-2]):
        assert_counts(encoded, other, expected=cells(true[3:-2], pred[3:-2]))


@pytest.mark.parametrize("encode", ENCODINGS.values(), ids=ENCODINGS)
def test_an_encoded_null_is_missing_only_where_a_row_has_it(encode):
    array = encode(pa.array([1.0] * 25 + [None] * 2 + [2.0] * 3))
    with pytest.raises(ValueError, match="missing label at position 22"):
        as_labels(in_slices(array), "y_true")
    assert as_labels(array[27:], "y_true").tolist() == [2, 2, 2]
    np.testing.assert_equal(as_numbers(array[24:28], "weights"), [1, np.nan, np.nan, 2])


def test_chunked_nanoarrow():
    chunked = nanoarrow.Array.from_chunks([[0, 1], [1, 1]], nanoarrow.int32())
    assert fastf1.f1_score(chunked, [0, 1, 1, 0]) == 0.8
    assert fastf1.f1_score([1, 1, 1, 0], chunked, sample_weight=chunked) == 0.8
    assert fastf1.best_threshold(chunked, chunked).score == 1


def test_bool8_is_true_or_false():
    flags = pa.ExtensionArray.from_storage(pa.bool8(), pa.array([2, 0, -1, 1], pa.int8()))
    for column in (flags, runs_over(flags), codes_into(flags)):
        counts = fastf1.Counts().update(column, [True, False, True, True], column)
        assert (counts.labels.tolist(), counts.tp.tolist()) == ([False, True], [0, 3])
    assert fastf1.count(pa.table({"y_true": flags, "y_pred": [1, 0, 1, 1]})).f1() == 1


@pytest.mark.usefixtures("each_thread_count")
def test_uuids_are_their_text_and_fixed_binary_keeps_its_zeros():
    ids = [uuid.UUID(int=number) for number in (0, 256, 2**128 - 1, 0x0123456789ABCDEF << 60)]
    true, pred = ([ids[code] for code in side] for side in noisy_labels(2000, 4))
    stored = [pa.array([label.bytes for label in side], pa.binary(16)) for side in (true, pred)]
    as_uuids = [pa.ExtensionArray.from_storage(pa.uuid(), side) for side in stored]
    texts = [list(map(str, side)) for side in (true, pred)]
    for other in (as_uuids[1], runs_over(as_uuids[1]), texts[1], pred):
        assert_counts(as_uuids[0], other, expected=cells(*texts))
    assert_counts(stored[0], stored[1].cast(pa.binary()), expected=cells(*(s.to_pylist() for s in stored)))
    with pytest.raises(ValueError, match="different kinds"):
        fastf1.Counts().update(as_uuids[0], stored[1])


@pytest.mark.parametrize("frequency", ["Y", "M", "D", "h", "min", "s"])
def test_pandas_periods_are_their_first_moment(frequency):
    periods = pd.Series(pd.period_range("1969-11-30", periods=3, freq=frequency))
    assert (as_labels(pa.array(periods), "y_true") == periods.dt.start_time.to_numpy()).all()


@pytest.mark.parametrize(
    "array",
    [
        pa.array(["1", "1.0"], pa.json_()),
        pa.ExtensionArray.from_storage(pa.opaque(pa.int64(), "money", "shop"), pa.array([1, 2])),
        pa.array(pd.Series(pd.period_range("2020", periods=2, freq="Q"))),
        pa.FixedShapeTensorArray.from_numpy_ndarray(np.ones((2, 2, 2))),
    ],
    ids=lambda array: array.type.extension_name,
)
def test_other_extension_types_are_refused(array):
    for read in (as_labels, as_numbers):
        for column in (array, codes_into(array)):
            with pytest.raises(ValueError, match=f"extension type '{array.type.extension_name}'"):
                read(column, "y_true")
    assert fastf1.count(pa.table({"y_true": [0, 1], "y_pred": [0, 1], "unused": array})).f1() == 1


@pytest.mark.parametrize(
    "kind",
    [
        pa.decimal32(9, 2),
        pa.decimal64(18, 0),
        pa.decimal128(38, 0),
        pa.decimal128(38, 20),
        pa.decimal256(76, 3),
    ],
    ids=str,
)
def test_decimals(kind):
    unscaled = [sign * (2**bits - less) for bits in range(250) for sign in (1, -1) for less in (0, 1)]
    exact = [Decimal(f"{number}e-{kind.scale}") for number in unscaled if abs(number) < 10**kind.precision]
    read = as_numbers(pa.array([None, *exact, None], kind)[1:], "weights")
    np.testing.assert_allclose(read, [*map(float, exact), np.nan], rtol=5e-16)


def test_sums_from_duckdb_and_polars():
    rows = "(VALUES (0, 0, 2, 0.5), (0, 0, 1, 0.25), (0, 1, 1, 0.25)) AS t(y_true, y_pred, n, share)"
    for column in ("n", "share"):
        sums = duckdb.sql(f"SELECT y_true, y_pred, sum({column}) AS w FROM {rows} GROUP BY ALL")
        assert fastf1.count(sums, weight="w").score("accuracy") == 0.75
    assert as_numbers(pl.Series([-3, 2**70], dtype=pl.Int128), "weights").tolist() == [-3, 2**70]


def test_decimal_labels_are_exact_or_refused():
    assert as_labels(pa.array([2**62 + 1, -1], pa.decimal128(38)), "y_true").tolist() == [2**62 + 1, -1]
    with pytest.raises(ValueError, match="Cast it to integers or strings"):
        as_labels(pa.array([2**70], pa.decimal128(38)), "y_true")


@pytest.mark.parametrize("kind", [pa.ListViewArray, pa.LargeListViewArray])
@pytest.mark.parametrize("encode", [lambda array: array, runs_over, codes_into])
def test_list_views_in_any_order(kind, encode):
    rng = np.random.default_rng(0)
    for items in (pa.array([*range(11), None]), pa.array([*"abcdefghijk", None])):
        for starts, sizes in ((rng.integers(8, size=30), rng.integers(4, size=30)), (range(11), [1] * 11)):
            views = kind.from_arrays(list(starts), list(sizes), items)
            for column in (encode(views)[2:], pa.chunked_array([encode(views)[2:5], encode(views)[5:]])):
                bounds, labels = lists_of_arrow(column, "y_true")
                expected = views[2:].to_pylist()
                assert (np.diff(bounds).tolist(), labels.size) == (list(map(len, expected)), bounds[-1])
                assert fastf1.MultilabelCounts().update_sets(column, expected).score("accuracy") == 1
    with pytest.raises(ValueError, match="missing label at position 2"):
        lists_of_arrow(encode(kind.from_arrays([3, 10], [1, 2], items)), "y_true")


def test_lists_of_one_length_are_a_matrix():
    matrix = np.arange(12.0).reshape(4, 3)
    fixed = pa.FixedSizeListArray.from_arrays(matrix.reshape(-1), 3)
    assert np.shares_memory(as_numbers(fixed[1:], "y_score"), matrix)
    for column in (
        pa.chunked_array([fixed[:1], fixed[1:]]),
        pa.FixedShapeTensorArray.from_numpy_ndarray(matrix),
        pa.array(matrix.tolist(), pa.list_view(pa.float64())),
        pl.Series(matrix.tolist()),
        pl.DataFrame(matrix).to_struct(),
    ):
        np.testing.assert_equal(as_numbers(column, "y_score"), matrix)
    for ragged in (pa.array([[1, 2], [3]]), pa.chunked_array([[[1, 2]], [[3]]])):
        with pytest.raises(ValueError, match="must be of one length"):
            as_numbers(ragged, "y_score")
