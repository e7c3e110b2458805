"""Files as people have them."""

import gzip
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from plain import cells, cells_of, noisy_labels

import fastf1
from fastf1._io.readers import parquet

CLEAN = "id,y_true,y_pred\n1,cat,cat\n2,cat,hen\n3,hen,hen\n4,hen,hen\n"
CELLS = {("cat", "cat"): 1, ("cat", "hen"): 1, ("hen", "hen"): 2}


SAVED_AS = {
    "clean": CLEAN,
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "no last line end": CLEAN.rstrip(),
    "blank rows": "\n\n" + CLEAN.replace("\n", "\n\n,,\n"),
    "lines of spaces": CLEAN.replace("\n", "\n \u00a0\n"),
    "title": "Results, May\n\n" + CLEAN.replace(",", ";"),
    "title that names the columns": "y_true against y_pred,,\r\n,,\r\n" + CLEAN.replace("\n", "\r\n"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "header in capitals": CLEAN.replace("y_true,y_pred", "Y_True, Y_PRED "),
    "quoted": "\n".join('"' + line.replace(",", '","') + '"' for line in CLEAN.splitlines()),
    "spaces around quotes": "\n".join('"' + line.replace(",", '" , "') + '"' for line in CLEAN.splitlines()),
    "a space after each comma": CLEAN.replace(",", ", "),
    "spare separators": CLEAN.replace("hen\n", "hen,,\n"),
    "mixed line ends": CLEAN.replace("hen\n", "hen\r\n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_every_way_to_save_a_table_gives_the_same_counts(write, form):
    assert cells_of(fastf1.count(write(SAVED_AS[form]))) == CELLS
    assert fastf1.count(write(SAVED_AS[form]), weight="id").score("accuracy") == 0.8


@pytest.mark.parametrize(
    "name",
    [
        "a.tsv",
        "a.csv.gz",
        "a.CSV.GZ",
        "a.csv.zst",
        "a.jsonl",
        "a.ndjson.gz",
        "a.parquet",
        "000000_0",
        "it's [1].csv" if sys.platform == "win32" else "it's [1]*?.csv",
        "{a}; --.parquet",
    ],
)
def test_formats_and_odd_names(write, name):
    frame = pd.read_csv(write(CLEAN))
    text = frame.to_json(orient="records", lines=True) if "json" in name else frame.to_csv(sep="\t")
    data = frame.to_parquet() if name.endswith(("parquet", "_0")) else text.encode()
    codec = {".gz": "gzip", "zst": "zstd"}.get(name.lower()[-3:])
    write("y_true,y_pred\nowl,owl\n", "it's 1xx.csv")
    assert (
        cells_of(fastf1.count(write(pa.compress(data, codec, asbytes=True) if codec else data, name)))
        == CELLS
    )


@pytest.mark.parametrize(
    "labels",
    [["NA", "None", "null", "nan"], ["007", "7", "1e3"], ["#1", "'tis", "C#"], ["true", "2020-01-01", "0.5"]],
)
def test_labels_stay_as_typed(write, labels):
    frame = pd.DataFrame({"y_true": labels, "y_pred": labels})
    for path in (
        write(frame.to_csv(index=False)),
        write(frame.to_json(orient="records", lines=True), "a.jsonl"),
    ):
        assert fastf1.count(path).labels.tolist() == sorted(labels)


def test_whole_numbers_are_numbers_if_all_are(write):
    first = write("y_true,y_pred\n1,1.0\n-2, -2\n9007199254740993,9007199254740992.0\n")
    assert cells_of(fastf1.count(first)) == {(1, 1): 1, (-2, -2): 1, (2**53 + 1, 2**53): 1}
    labels = fastf1.count([first, write("y_true,y_pred\nother,other\n", "b.csv")]).labels
    assert labels.tolist() == ["-2", "1", "9007199254740992", "9007199254740993", "other"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "5,cat,\n", r"Row 5 of .*rows\.csv.* is empty in column 'y_pred'"),
        (CLEAN + '5," ",cat\n', "Row 5 .* empty in column 'y_true'"),
        (CLEAN + "Total,,\n", "Row 5 .* empty"),
        (CLEAN + CLEAN, "Row 5 .* repeats the header"),
        (CLEAN + "5,cat\n", "Row 5 .* has 2 fields where the first line has 3"),
        (CLEAN + "\ufeff" + CLEAN, "Row 5 .* repeats the header"),
        (CLEAN + '5,cat,"hen\n6,cat,cat\n', "Row 5 .* quote"),
        (CLEAN + '5,"cat,hen\n6,"cat",cat\n', "Row 5 .* quote"),
        ("cat\nhen\n", "truth="),
        ("1\tcause\n2\tother\n", "header=False"),
        (CLEAN + "5,cat,hen,owl\n", "Row 5 .* has 4 fields"),
        (CLEAN + '5,"cat,hen\n6,cat,cat\n', "quote"),
        (CLEAN.replace(",", " "), "separator"),
        (CLEAN.replace("y_pred", "guess"), "no column 'y_pred'. Its columns are: 'id', 'y_true', 'guess'"),
        (CLEAN.replace("id", "y_pred"), "2 columns named like 'y_pred'"),
        ("y_true,y_pred\n0,0.25\n1,1\n", "'0.25'.*probabilities"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.replace("hen", "hén").encode("latin-1"), "not UTF-8"),
        ("", "is empty"),
    ],
)
def test_bad_text_names_its_cause(write, content, message):
    with pytest.raises(ValueError, match=message):
        fastf1.count(write(content))


def test_weights_as_typed(write):
    assert fastf1.count(write("y_true;y_pred;w\na;a;0,5\na;b;1.5e0\n"), weight="w").score("accuracy") == 0.25
    for weight in ("1,500", "nan", "heavy", ""):
        with pytest.raises(ValueError, match=r"Row 2 .* column 'w'"):
            fastf1.count(write(f"y_true;y_pred;w\na;a;1\na;b;{weight}\n"), weight="w")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"y_true": 1}', "Row 2 .* empty in column 'y_pred'"),
        ("{}", "Row 2"),
        ('{"y_true": 1, "y_pred": [1]}', "lists or objects"),
        ('{"y_true": 1, "y_p', "cannot be read"),
    ],
)
def test_bad_json(write, line, message):
    with pytest.raises(ValueError, match=message):
        fastf1.count(write('{"y_true": 1, "y_pred": 1}\n' + line + "\n", "a.jsonl"))


@pytest.mark.parametrize("name", ["a.csv.gz", "a.csv.zst", "a.jsonl.gz", "a.jsonl.zst", "a.parquet"])
def test_a_truncated_file_is_refused(write, name):
    frame = pd.DataFrame(dict(zip(("y_true", "y_pred"), noisy_labels(100_000, 9), strict=True)))
    text = (
        frame.to_json(orient="records", lines=True) if "json" in name else frame.to_csv(index=False)
    ).encode()
    data = (
        frame.to_parquet()
        if "parquet" in name
        else gzip.compress(text, 1)
        if "gz" in name
        else pa.compress(text, "zstd", asbytes=True)
    )
    for cut in (4, 9, 1001, 2002):
        with pytest.raises(ValueError, match="cannot be read"):
            fastf1.count(write(data[:-cut], name))


@pytest.mark.usefixtures("each_thread_count")
@pytest.mark.parametrize("form", [np.asarray, lambda codes: codes.astype(str), lambda codes: codes > 20])
def test_parquet_row_groups(tmp_path, monkeypatch, form):
    monkeypatch.setattr(parquet, "BATCH_ROWS", 1000)
    true, pred = map(form, noisy_labels(5000, 50))
    weights = np.arange(5000) % 5 / 2
    pq.write_table(
        pa.table({"y_true": true, "y_pred": pred, "w": weights}), tmp_path / "a.parquet", row_group_size=333
    )
    assert cells_of(fastf1.count(tmp_path, weight="w")) == cells(true, pred, weights)
    holed = pa.table({"y_true": true, "y_pred": pa.array(pred, mask=np.arange(5000) == 4321)})
    pq.write_table(holed, tmp_path / "a.parquet", row_group_size=333)
    with pytest.raises(ValueError, match=r"'y_pred' of .*a\.parquet' has a missing label at position 4321"):
        fastf1.count(tmp_path)


@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_partitioned_folders_and_globs(write, tmp_path, kind):
    frame = pd.read_csv(write(CLEAN))
    for folder in ("day=2/site=a%20b", "day=10/site=c"):
        write(frame.to_parquet() if kind == "parquet" else CLEAN, f"out/{folder}/part.{kind}")
    write("", "out/_SUCCESS")
    for pattern in (
        tmp_path / "out",
        f"{tmp_path}/out/*",
        f"{tmp_path}/out/**/*.{kind}",
        f"{tmp_path}/out/**",
    ):
        groups = fastf1.count(pattern, by=["day", "site"])
        assert {key: cells_of(group) for key, group in groups.items()} == {
            (2, "a b"): CELLS,
            (10, "c"): CELLS,
        }
    with pytest.raises(ValueError, match="given twice"):
        fastf1.count([tmp_path / "out", tmp_path / "out/day=2"])
    with pytest.raises(FileNotFoundError):
        fastf1.count(tmp_path / "*.none")


def test_any_text_can_name_a_column(write):
    name = """a"); DROP TABLE x; --'"""
    frame = pd.DataFrame({name: ["x"], "y_pred": ["x"]})
    for path in (
        write(frame.to_csv(index=False)),
        write(frame.to_json(orient="records", lines=True), "a.jsonl"),
    ):
        assert cells_of(fastf1.count(path, name)) == {("x", "x"): 1}


@pytest.mark.parametrize("kind", ["parquet", "csv"])
@pytest.mark.parametrize("options", [{}, {"pairs": False}, {"ignore": "c7"}])
def test_very_many_text_labels(tmp_path, monkeypatch, kind, options):
    monkeypatch.setattr("fastf1._counts.single_label.tally.MAX_UNCOUNTED_ROWS", 50_000)
    true, pred = (np.char.add("c", codes.astype(str)) for codes in noisy_labels(90_000, 30_000))
    frame = pd.DataFrame({"y_true": true, "y_pred": pred})
    for name, part in enumerate([frame[:100], frame[100:30_000], frame[30_000:60_000], frame[60_000:]]):
        getattr(part, f"to_{kind}")(tmp_path / f"{name}.{kind}")
    fastf1.Counts(**options).update(true, pred).save(tmp_path / "_expected")
    fastf1.count(tmp_path, **options).save(tmp_path / "_found")
    assert (tmp_path / "_found").read_bytes() == (tmp_path / "_expected").read_bytes()


@pytest.mark.parametrize("options", [{}, {"by": "k"}, {"weight": "w"}, {"weight": "w", "by": "k"}])
def test_text_in_every_layout_counts_as_in_memory(tmp_path, options):
    true, pred = (np.char.add("c", codes.astype(str)) for codes in noisy_labels(60_000, 20_000))
    true[:20_000] = pred[:20_000:2] = "few"
    rows = np.arange(len(true))
    table = pa.table({"y_true": true, "y_pred": pred, "w": rows % 3, "k": pa.array(pred, mask=rows % 7 == 0)})
    for name, coded in enumerate([True, False, ["y_true"], False]):
        part = table.slice([0, 10_000, 20_000, 25_000][name], [10_000, 10_000, 5000, None][name])
        pq.write_table(part, tmp_path / f"{name}.parquet", use_dictionary=coded, row_group_size=7000)
    fastf1.count(table, **options).save(tmp_path / "_expected")
    fastf1.count(tmp_path, **options).save(tmp_path / "_found")
    assert (tmp_path / "_found").read_bytes() == (tmp_path / "_expected").read_bytes()


@pytest.mark.parametrize("max_uncounted", [1, 50_000, 10**6])
def test_batches_of_very_many_integer_classes(tmp_path, monkeypatch, max_uncounted):
    monkeypatch.setattr("fastf1._counts.single_label.tally.MAX_UNCOUNTED_ROWS", max_uncounted)
    true, pred = (side.astype(np.int64) for side in noisy_labels(90_000, 70_000))
    true[50_000], pred[70_000] = 2**31, -(2**31) - 1
    for name, rows in enumerate(np.split(np.arange(len(true)), [100, 30_000, 60_000])):
        pq.write_table(pa.table({"y_true": true[rows], "y_pred": pred[rows]}), tmp_path / f"{name}.parquet")
    fastf1.Counts().update(true, pred).save(tmp_path / "_expected")
    fastf1.count(tmp_path).save(tmp_path / "_found")
    assert (tmp_path / "_found").read_bytes() == (tmp_path / "_expected").read_bytes()
    pq.write_table(pa.table({"y_true": ["7"], "y_pred": ["7"]}), tmp_path / "4.parquet")
    with pytest.raises(ValueError, match="text in only some of the files"):
        fastf1.count(tmp_path)
