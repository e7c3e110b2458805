"""Lines that are no samples, nested fields, and files that are not what they seem or that change."""

import io
import json
import lzma
import os
import sys
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from plain import cells, cells_of

import fastf1
from fastf1._io.readers import files, jsonlines, lines, npy, parquet
from fastf1._io.source import Source
from fastf1._tables.columns import Wanted


@pytest.fixture
def _small_blocks(monkeypatch):
    for name in ("HEAD_BYTES", "BLOCK_BYTES"):
        monkeypatch.setattr(lines, name, 200)
    for reader in (npy, parquet):
        monkeypatch.setattr(reader, "BATCH_ROWS", 100)


@pytest.mark.parametrize(
    "rows", ["1,1,1\n2,1,0\nTotal,2,1", "1,1,0\n2,0,1\nTotal,1,1", "a,1,1\nb,1,0\nSum,2,1\n,,"]
)
def test_a_row_of_totals_is_refused(write, rows):
    path = write(f"id,y_true,y_pred\n{rows}\n")
    for options in ({}, {"truth": path, "on": "id"}):
        with pytest.raises(ValueError, match=r"last row .* Delete it.*`exact_labels=True`"):
            fastf1.count(path, **options)
    assert fastf1.count(path, exact_labels=True).n_samples == 3


def test_the_word_total_may_be_a_sample(write):
    assert fastf1.count(write("word,y_true,y_pred\ncat,1,1\nhen,0,0\ntotal,1,0\n")).n_samples == 3


@pytest.mark.parametrize(
    "text", ["sentiment\npos\nneg\n", "0\ncat\nhen\n", "grade\n1\n1\n", "mood\n" + "pos\nneg\n" * 10]
)
def test_a_header_over_one_label_a_line(write, text):
    path, (name, *labels) = write(text, "a.txt"), text.split()
    with pytest.raises(ValueError, match=r"looks like a header.*`header=False`"):
        fastf1.count(path, truth=path)
    assert fastf1.count(path, name, name, truth=path).n_samples == len(labels)
    assert fastf1.count(path, truth=path, header=False).n_samples == len(labels) + 1


@pytest.mark.parametrize(
    "labels", [["cat", "hen", "hen"], ["target", "other", "target"], ["owl", "yak", *["cat", "hen"] * 20]]
)
def test_a_rare_first_label_is_no_header(write, labels):
    path = write("\n".join(labels), "a.txt")
    assert fastf1.count(path, truth=path).n_samples == len(labels)


@pytest.mark.parametrize("options", [{"multilabel": True}, {"top_k": 1}])
def test_empty_rows_among_lists(write, options):
    assert fastf1.count(write("id,y_true,y_pred\n1,a,a\n2,,\n,,\n,,\n"), **options).n_samples == 2
    assert fastf1.count(write("y_true,y_pred\na,a\n,\nb,b,\n"), **options).n_samples == 3
    truth, table = write("id,y_true\n1,a\n2,\n,\n", "t.csv"), write("id,y_pred\n1,a\n2,\n")
    assert fastf1.count(table, truth=truth, **options).n_samples == 2


PATH, QUOTE, PLAIN = r'"C:\\dir, x",b' + "\n", r'"5\" nail",b' + "\n", "a,b\nb,b\n" * 50


@pytest.mark.usefixtures("_small_blocks")
@pytest.mark.parametrize("parts", [[PATH + PLAIN + QUOTE], [QUOTE + PLAIN + PATH], [PATH, PLAIN, QUOTE]])
def test_backslashes_mean_the_same_in_a_whole_source(write, parts):
    paths = [write(f"y_true,y_pred\n{part}", f"{n}.csv") for n, part in enumerate(parts)]
    assert fastf1.count(paths).labels.tolist() == ['5" nail', "C:\\dir, x", "a", "b"]
    paths = [write(path.read_text().replace('\\"', '""'), path.name) for path in paths]
    assert fastf1.count(paths).labels.tolist() == ['5" nail', "C:\\\\dir, x", "a", "b"]


@pytest.mark.usefixtures("_small_blocks")
def test_a_pipe_that_shows_its_escapes_too_late(monkeypatch):
    def count(rows):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(f"y_true,y_pred\n{rows}".encode())))
        return fastf1.count("-")

    assert "C:\\dir, x" in count(QUOTE + PLAIN + PATH).labels
    with pytest.raises(ValueError, match="Write it to a file"):
        count(PATH + PLAIN + QUOTE)


@pytest.mark.parametrize(
    ("truth", "table", "columns"),
    [
        ("# id 7\nred _ _ B-C\n", "B-C\n", ()),
        ("# id 7a\tdomain=en\nred _ _ B-C\n# _ _ O\n#hen _ _ _\n", "red B-C\n# O\n#hen O\n", ()),
        ("# text = red hen\nred\tB-C\n#\n# note\tof ours\nhen\tI-C\n", "B-C\nI-C\n", ()),
        ("TOKEN\tNE\tMISC\n# doc = 1\nred\tB-C\t_\nhen\t_\t\n",) * 2 + (("NE", "NE"),),
        ("# doc = 1\nword NE\nred B-C\n", "red B-C\n", ("ne",)),
        ("red JJ B-C\n", "red B-C B-C\n", ()),
    ],
)
def test_conll_comments_blanks_and_headers(write, truth, table, columns):
    counts = fastf1.count(write(table, "p.txt"), *columns, truth=write(truth, "t.txt"), spans=True)
    assert (counts.f1(), counts.n_samples) == (1, 1)


NESTED = [
    {"id": n, "doc": {"label": a, "meta": {"day": n % 2}}, "y_pred": b}
    for n, (a, b) in enumerate(["aa", "ab"])
]


@pytest.mark.parametrize("form", ["jsonl", "json", "parquet", "pandas", "polars", "stream"])
def test_a_field_of_a_nested_column(write, form):
    def table():
        if form == "parquet":
            return write(pd.DataFrame(NESTED).to_parquet(), "a.parquet")
        if "json" in form:
            return write(
                "\n".join(map(json.dumps, NESTED)) if form == "jsonl" else json.dumps(NESTED), "a.json"
            )
        make = {"pandas": pd.DataFrame, "polars": pl.LazyFrame}.get(form)
        return make(NESTED) if make else pa.Table.from_pylist(NESTED).to_reader()

    assert cells_of(fastf1.count(table(), "doc.label")) == cells("aa", "ab")
    assert cells_of(fastf1.count(table(), "doc.label", by="doc.meta.day")[1]) == cells("a", "b")
    assert cells_of(fastf1.count(table(), "doc.label", truth=table(), on="id")) == cells("aa", "ab")
    with pytest.raises(ValueError, match=r"no column 'doc\.lable'"):
        fastf1.count(table(), "doc.lable")


def test_a_column_with_a_dot_in_its_name_wins(write):
    row = {"doc": {"label": "a"}, "doc.label": "b", "y_pred": "b"}
    for table in (write(json.dumps(row), "a.jsonl"), pl.DataFrame([row])):
        assert fastf1.count(table, "doc.label").labels.tolist() == ["b"]


@pytest.mark.usefixtures("_small_blocks")
@pytest.mark.parametrize("as_text", [json.dumps, lambda rows: "\n".join(map(json.dumps, rows))])
def test_a_label_that_first_comes_late_in_json(write, monkeypatch, as_text):
    monkeypatch.setattr(jsonlines, "SAMPLE_ROWS", 5)
    rows = [{"y_true_a": 1, "y_pred_a": 1}] * 50
    with pytest.raises(ValueError, match=r"Row 51 .* 'y_true_b'.*`label_columns=`"):
        fastf1.count(path := write(as_text([*rows, rows[0] | {"y_true_b": 1}]), "a.json"), multilabel=True)
    assert fastf1.count(path, multilabel=True, label_columns="a").n_samples == 51
    assert (
        fastf1.count(write(as_text([*rows, rows[0] | {"note": 1}]), "a.json"), multilabel=True).n_samples
        == 51
    )


def zipped(data):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("a.csv", data)
    return buffer.getvalue()


def feather(_):
    pd.DataFrame({"y_true": [1], "y_pred": [1]}).to_feather(buffer := io.BytesIO())
    return buffer.getvalue()


def in_hadoop_blocks(codec):
    def compress(data):
        block = pa.compress(data, codec, asbytes=True)
        return len(data).to_bytes(4, "big") + len(block).to_bytes(4, "big") + block

    return compress


@pytest.mark.parametrize(
    ("name", "convert", "message"),
    [
        ("a.csv.lz4", in_hadoop_blocks("lz4_raw"), "lz4's frame format.*Spark"),
        ("a.csv.snappy", in_hadoop_blocks("snappy"), "Snappy"),
        ("a.csv.xz", lzma.compress, "with xz"),
        ("a.jsonl", lzma.compress, "with xz"),
        ("a.zip", zipped, "zip archive"),
        ("a.xlsx", zipped, "workbook"),
        ("a.feather", feather, "Feather"),
        ("000000_0", feather, "Feather"),
    ],
)
def test_other_formats_are_named(write, name, convert, message):
    with pytest.raises(ValueError, match=message):
        fastf1.count(write(convert(b"y_true,y_pred\na,a\n"), name))


@pytest.mark.parametrize(
    "options", [{}, {"multilabel": True}, {"top_k": 2}, {"scores": True}, {"spans": True}]
)
def test_a_header_and_no_row_give_empty_counts(write, options):
    assert fastf1.count(write("y_true,y_pred\n"), **options).n_samples == 0


@pytest.mark.skipif(sys.platform == "win32", reason="an open file cannot be replaced")
@pytest.mark.usefixtures("_small_blocks")
@pytest.mark.parametrize("change", ["replace", "truncate", "rewrite", "remove"])
@pytest.mark.parametrize("name", ["a.parquet", "a.npy", "fortran.npy", "a.csv", "a.jsonl"])
def test_a_file_that_changes_during_the_read(tmp_path, name, change):
    def save(path, label):
        frame = pd.DataFrame({"y": np.full(6000, label)})
        if name.endswith("npy"):
            np.save(path, np.full((3000, 2), label, order="F" if "fortran" in name else "C"))
        elif name.endswith("parquet"):
            frame.to_parquet(path, row_group_size=100)
        else:
            path.write_text(frame.to_csv() if "csv" in name else frame.to_json(orient="records", lines=True))

    save(path := tmp_path / name, 1)
    save(other := tmp_path / f"new-{name}", 2)
    os.utime(path, (0, 0))
    batches = Source([path], ["y"], bare="y").map(len, Wanted(["y"]), ahead=1)
    next(batches)
    {
        "replace": lambda: other.replace(path),
        "truncate": lambda: os.truncate(path, 300),
        "rewrite": lambda: save(path, 2),
        "remove": path.unlink,
    }[change]()
    with pytest.raises(ValueError, match="changed, replaced or removed while it was being read"):
        list(batches)


def test_the_end_of_a_long_pipe_is_read(monkeypatch):
    monkeypatch.setattr(files, "_PIPE_HEAD_BYTES", 1 << 22)
    np.save(stream := io.BytesIO(), labels := np.arange(1 << 20) % 3)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stream.getvalue())))
    assert fastf1.count("-", truth=labels).score("accuracy") == 1
