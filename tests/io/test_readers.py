"""Each reader gives the rows that were written, however its blocks fall, or names the row of a fault."""

import bz2
import csv
import datetime
import gzip
import io
import json
import random
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fastf1._io.readers import delimited, lines, npy, parquet, quoting
from fastf1._io.source import Source
from fastf1._tables.columns import Wanted

AWKWARD = [
    "a",
    "b c",
    "é",
    '5" nail',
    '"Stop" he said',
    'say "hi", ok',
    "x\\y",
    "C:\\",
    "a;b|c",
    "two\nlines",
    "t\tab",
]


def as_it_is(batch):
    return batch


def read(path, columns=("y_true", "y_pred"), numbers=(), optional=(), matrix=False, **options):
    source = Source(path if isinstance(path, list) else [path], columns, **options)
    labels = frozenset(columns[:2])
    batches = source.map(
        as_it_is, Wanted(columns, frozenset(numbers), frozenset(optional), labels=labels, matrix=matrix)
    )
    return [tuple(row.values()) for batch in batches for row in batch.to_pylist()]


@pytest.fixture(params=[61, 300, 1 << 21])
def each_block_size(request, monkeypatch):
    for name in ("HEAD_BYTES", "BLOCK_BYTES"):
        monkeypatch.setattr(lines, name, request.param)


def awkward_rows(seed, values=AWKWARD, n=120):
    rng = random.Random(seed)
    return [tuple(rng.choices(values, k=3)) for _ in range(n)]


@pytest.mark.usefixtures("each_block_size")
@pytest.mark.parametrize("separator", ",;|\t")
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("quotes", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_text_as_python_writes_it(write, separator, line_end, quotes):
    rows, text = awkward_rows(1), io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=line_end, quoting=quotes)
    writer.writerows([("y_true", "y_pred", "text"), *rows])
    assert read(write(text.getvalue()), ["y_true", "y_pred", "text"]) == rows


@pytest.mark.usefixtures("each_block_size")
@pytest.mark.parametrize("separator", ",\t")
def test_text_as_spark_writes_it(write, separator):
    def field(text):
        escaped = text.replace("\\", "\\\\").replace('"', '\\"')
        return f'"{escaped}"' if set(text) & {'"', separator, "\n"} else text

    rows = awkward_rows(2, [*AWKWARD, 'ends "so"', 'a\\"b'])
    text = "".join(separator.join(map(field, row)) + "\n" for row in [("y_true", "y_pred", "text"), *rows])
    assert read(write(text), ["y_true", "y_pred", "text"]) == rows


@pytest.mark.usefixtures("each_block_size")
def test_tsv_without_quoting_has_one_row_a_line(write):
    rows = awkward_rows(3, ['"so it begins', "fine", 'and ends"', '"Stop" he said', '"', "a,b"])
    text = "text\ty_true\ty_pred\n" + "".join("\t".join(row) + "\n" for row in rows)
    assert read(write(text, "a.tsv"), ["text", "y_true", "y_pred"]) == rows
    with pytest.raises(ValueError, match=r"Row 3 .* has 2 fields"):
        read(write('text\ty_true\ty_pred\n"Stop" he said\ta\ta\nok\ta\ta\nb\tb\n', "a.tsv"))


def test_the_quick_check_of_quotes_agrees_with_the_grammar():
    rng, decided = random.Random(4), 0
    for _ in range(5000):
        text = (
            "".join(rng.choices(['"', '"', ",", "a", "\n", '""', '"a"'], k=rng.randrange(12))).encode()
            + b"\n"
        )
        if end := quoting._end_by_parity(np.frombuffer(text, np.uint8), ord(",")):
            assert end == quoting._end_by_grammar(text, b",", "doubled"), text
            decided += 1
    assert decided > 1000


@pytest.mark.parametrize("oddity", ["", "\n", ",,\n", 'a,"b\nc",1\n', "a,b,1\rb,b,2\n\n", "a,b,1\r\n"])
def test_distinct_lines_give_what_parsing_every_line_gives(write, monkeypatch, oddity):
    rows = "".join(f'{a},"{b}",{len(a)}.5\n' for a, b, _ in awkward_rows(5, ["a", "bb", "é"], 500))
    path, found = write("y_true,y_pred,w\n" + rows + oddity + rows), []
    for has_few in (True, False):
        monkeypatch.setattr(delimited, "_has_few_distinct_lines", lambda data, answer=has_few: answer)
        found.append(read(path, ["y_true", "y_pred", "w"], ["w"]))
    assert found[0] == found[1] and len(found[0]) >= 1000


@pytest.mark.usefixtures("each_block_size", "each_thread_count")
@pytest.mark.parametrize("fault", [b"a,\n", b"a\n", b'a,"b\n', b"a,\xe9\n", b"y_true,y_pred\n"])
def test_a_fault_is_found_at_its_row(write, fault):
    rows = b"cat,hen\n" * 777
    with pytest.raises(ValueError, match=r"Row 778 of .*b\.csv|b\.csv' is not UTF-8"):
        read(
            [
                write(b"y_true,y_pred\n" + rows, "a.csv"),
                write(b"y_true,y_pred\n" + rows + fault + rows, "b.csv"),
            ]
        )


def test_small_files_keep_their_order_and_their_own_headers(write):
    paths = [
        write(f"y_true,y_pred\n{n},x" if n % 7 else f"y_pred;y_true\nx;{n}\n", f"{n}.csv") for n in range(30)
    ]
    assert read(paths) == [(str(n), "x") for n in range(30)]
    write("y_true,y_pred\n1,1\n2,\n", "17.csv")
    with pytest.raises(ValueError, match=r"Row 2 of .*17\.csv"):
        read(paths)


@pytest.mark.parametrize("text", ["1\tso, it is\n2\tb\n", '1,"so, it is"\n2,b\n', "\ufeff1;so, it is\r\n2;b"])
def test_no_header(write, text):
    assert read(write(text), ["1", "2"], header=False) == [("1", "so, it is"), ("2", "b")]


@pytest.mark.usefixtures("each_block_size")
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_one_label_a_line(write, end):
    labels = ["a b", "c", "a b", "d, e"] * 40
    for gap in (None, 1, 14, 15, 16, 17, 159):
        rows = labels if gap is None else [*labels[:gap], " " * (gap % 2), *labels[gap:]]
        source = Source([write(end + end.join(rows) + end * 3, "a.txt")], ["y_true"], bare="y_true")
        assert [
            label for batch in source.map(as_it_is, Wanted(["y_true"])) for label in batch[0].to_pylist()
        ] == labels
        assert len(source.with_gaps) == (gap is not None)
    path = write(f"a b{end}{end}c{end}", "a.txt")
    assert read(path, ["y_true"], optional=["y_true"], bare="y_true") == [("a b",), ("",), ("c",)]


@pytest.mark.usefixtures("each_block_size")
@pytest.mark.parametrize("form", ["lines", "array", "indented"])
@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ([1, -2, 2**53 + 1], ["1", "-2", "9007199254740993"]),
        ([1.0, 0.25, 1e-7, 2**53 + 1, 1e10], ["1", "0.25", "1e-07", "9007199254740993", "10000000000"]),
        ([True, False], ["true", "false"]),
        (["é", "2020-01-01", 'a"}\n'], ["é", "2020-01-01", 'a"}\n']),
        ([1, "1", "other", True, 2**70], ["1", "1", "other", "true", str(2**70)]),
        ([[], [1, 2], ["a"]], [[], ["1", "2"], ["a"]]),
    ],
)
def test_json_values_become_text(write, form, values, texts):
    picks = sorted(random.Random(6).choices(range(len(values)), k=60))
    rows = [
        {f"key{n}": float("nan"), "Y_PRED": 0, "y_true": n, "y_pred": values[i]} for n, i in enumerate(picks)
    ]
    for row in rows[:50]:
        del row[next(iter(row))]
    text = "\n".join(json.dumps(row, indent=1 if form == "indented" else None) for row in rows)
    path = write(json.dumps(rows, ensure_ascii=False) if form == "array" else text, "a.json")
    assert read(path) == [(str(n), texts[i]) for n, i in enumerate(picks)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"y_true": 1, "y_pred": 1}\n{"y_true": 1, "y_pred": NaN}', "Row 2 .* empty in column 'y_pred'"),
        ('{"y_true": 1, "y_pred": 1}\nnull\n', "one object a row"),
        ('{"y_true": 1, "y_pred": {"a": 1}}', "Row 1 .* lists or objects"),
        ('[{"y_true": 1, "y_pred": 1}, {"y_true": 1, "y_pred": 1}', "cut short"),
        ('{"y_true": 1, "y_pred": 1, "y_pred": 2}', "Row 1 .* 'y_pred' twice"),
        ("[1, 2]", "one object a row"),
        ("y_true,y_pred\n1,1", "cannot be read"),
    ],
)
def test_bad_json(write, text, message):
    with pytest.raises(ValueError, match=message):
        read(write(text, "a.json"))


def test_json_with_hundreds_of_keys(write):
    row = {f"key{n}": n for n in range(300)} | {"y_true": "a", "y_pred": "b"}
    assert read(write((json.dumps(row) + "\n") * 3, "a.jsonl")) == [("a", "b")] * 3


COMPRESS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
    "lz4": lambda data: pa.compress(data, "lz4", asbytes=True),
}


@pytest.mark.parametrize("suffix", COMPRESS)
def test_compressed_members_follow_one_another(write, suffix):
    data = COMPRESS[suffix](b"y_true,y_pred\na,b\n") + COMPRESS[suffix](b"c,d\n")
    for name in (f"a.csv.{suffix}", "000000_0"):
        assert read(write(data, name)) == [("a", "b"), ("c", "d")]


@pytest.mark.usefixtures("each_block_size")
@pytest.mark.parametrize(
    ("name", "top", "row"),
    [("a.csv.gz", b"y_true,y_pred\n", b"a,cat\n"), ("a.jsonl.gz", b"", b'{"y_true":"a","y_pred":"cat"}\n')],
)
def test_a_changed_byte_fails_the_checksum(write, name, top, row):
    start, _, end = gzip.compress(top + row * 200, 0).rpartition(b"cat")
    with pytest.raises(ValueError, match=r"cannot be read: .*data check"):
        read(write(start + b"bat" + end, name))


def test_a_changed_parquet_page_fails_its_checksum(write, tmp_path):
    table = pa.table({"y_true": ["cat"], "y_pred": ["hen"]})
    pq.write_table(
        table, tmp_path / "a.pq", compression=None, write_page_checksum=True, write_statistics=False
    )
    with pytest.raises(ValueError, match="checksum"):
        read(write((tmp_path / "a.pq").read_bytes().replace(b"hen", b"pen"), "a.pq"))


@pytest.mark.parametrize("encoding", [None, "PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
@pytest.mark.parametrize("group_rows", [7, 100, 1000])
def test_parquet_encodings_and_row_groups(tmp_path, monkeypatch, encoding, group_rows):
    monkeypatch.setattr(parquet, "BATCH_ROWS", 100)
    rows = awkward_rows(7, ["1", "1.0", ""], 1000)
    table = pa.table(list(zip(*rows, strict=True)), names=["y_true", "y_pred", "Y_PRED"])
    options = {"use_dictionary": False, "column_encoding": encoding} if encoding else {}
    pq.write_table(table, tmp_path / "a.parquet", row_group_size=group_rows, **options)
    assert read(tmp_path) == [row[:2] for row in rows]


@pytest.mark.parametrize(
    "times",
    [
        np.array(["9999-12-31", "0001-01-01", "2020-01-01T00:00:00.000001"], "M8[us]"),
        np.array(["2020-01-01T00:00:00.000000001", "2020-01-01T00:00:00.000000002"], "M8[ns]"),
    ],
)
def test_int96_times_stay_as_stored(tmp_path, times):
    pq.write_table(pa.table({"day": times}), tmp_path / "a.parquet", use_deprecated_int96_timestamps=True)
    (batch,) = Source([tmp_path]).map(as_it_is, Wanted(["day"]))
    assert batch["day"].to_numpy().astype(str).tolist() == times.astype(str).tolist()


def test_nan_in_parquet_is_a_missing_label(write):
    path = write(b"", "a.parquet")
    pq.write_table(pa.table({"y_true": [1.0, 2.0], "y_pred": np.array([1, np.nan], "f4")}), path)
    with pytest.raises(
        ValueError, match=r"'y_pred' of .*a\.parquet' has a missing label \(nan\) at position 1"
    ):
        read(path)


def test_parquet_beside_text_is_text(write):
    frame = pd.DataFrame({"y_true": [True], "y_pred": [2.0], "day": [datetime.date(2020, 1, 2)]})
    paths = [write(frame.to_parquet(), "a.parquet"), write("y_true,y_pred,day\n0,x,2020-01-02\n")]
    assert read(paths, list(frame)) == [("1", "2", "2020-01-02"), ("0", "x", "2020-01-02")]


@pytest.mark.parametrize("dtype", ["i1", ">i4", "u8", "f2", ">f8", "g", ">U2"])
@pytest.mark.parametrize("order", "CF")
def test_arrays(tmp_path, monkeypatch, dtype, order):
    monkeypatch.setattr(npy, "BATCH_ROWS", 7)
    array, path = np.arange(30).reshape(10, 3).astype(dtype, order), tmp_path / "a.npy"
    np.save(path, array)
    assert read(path, ["y"], bare="y") == [(value,) for value in array.ravel().tolist()]
    assert read(path, ["y"], bare="y", matrix=True) == [(row,) for row in array.tolist()]
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(ValueError, match="cut short"):
        read(path, ["y"], bare="y")


def test_an_array_of_objects_is_refused(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}]))
    with pytest.raises(ValueError, match="numbers or strings"):
        read(tmp_path, ["y"], bare="y")


@pytest.mark.usefixtures("each_block_size")
@pytest.mark.parametrize(("space", "end"), [(" ", "\n"), ("\t", "\r\n"), (" \t ", "\r")])
def test_conll(write, space, end):
    sentences = [
        [(word, "O", f"B-{n}") for word in row][: 1 + n % 3] for n, row in enumerate(awkward_rows(8, '#"é'))
    ]
    text = "-DOCSTART- -X- -X- O\n\n" + " \n\n".join(
        "".join(" ".join(t) + "\n" for t in s) for s in sentences
    )
    text = text.rstrip().replace(" ", space).replace("\n", end)
    found = read(write(text, "a.txt"), ["1", "2", "3"], conll=True)
    assert [list(zip(*row, strict=True)) for row in found] == sentences
    with pytest.raises(ValueError, match=r"Sentence 121 of .* has the line 'word O'"):
        read(write(f"{text}{end}{end}a O O{end}word O", "a.txt"), ["3"], conll=True)


def test_conll_words_may_hold_spaces(write):
    path = write("in\tO\tO\nNew York\tB-LOC\tO\n.\tO\tO\n", "a.tsv")
    assert read(path, ["2", "3"], conll=True) == [(["O", "B-LOC", "O"], ["O", "O", "O"])]


@pytest.mark.parametrize("form", ["csv", "jsonl", "parquet", "csv.gz", "long"])
def test_standard_input(monkeypatch, form):
    frame = pd.DataFrame({"y_true": ["cat", "a" * 999], "y_pred": "hen"}).iloc[
        [0, 1] * (9000 if form == "long" else 2)
    ]
    data = frame.to_json(orient="records", lines=True) if form == "jsonl" else frame.to_csv(index=False)
    data = {"parquet": frame.to_parquet, "csv.gz": lambda: gzip.compress(data.encode())}.get(
        form, data.encode
    )()
    for reread in (False, True):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        source = Source(["-"], list(frame), reread=reread)
        for _ in range(1 + reread):
            assert sum(source.map(len, Wanted(list(frame)))) == len(frame)


def test_a_small_csv_needs_no_heavy_import(write):
    code = (
        "import sys; from fastf1._io.source import Source, Wanted;"
        "list(Source(sys.argv[1:]).map(len, Wanted(['a', 'b'])));"
        "print(*{'pandas', 'duckdb', 'pyarrow.compute', 'pyarrow.fs'} & set(sys.modules))"
    )
    result = subprocess.run(
        [sys.executable, "-c", code, write("a,b\n1,2\n")], capture_output=True, check=True
    )
    assert result.stdout.strip() == b""


def test_spare_columns_never_fail(write):
    paths = [write('{"y": 1, "id": {"a": 1}}\n{"y": 2, "id": 7}', "a.jsonl"), write("y,other\n3,x\n")]
    batches = Source(paths, ["y"]).map(
        as_it_is, Wanted(["y", "id"], optional=frozenset(["id"]), spare=frozenset(["id"]))
    )
    assert [value for batch in batches for value in batch["id"].to_pylist()] == [None, "7", None]
