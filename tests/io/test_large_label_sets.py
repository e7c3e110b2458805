"""Long tables, labels with scores, and sparse matrices, against the same data as lists or in memory."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import fastf1
from fastf1._io import frames
from fastf1._io.join import hashed, partitions
from fastf1._io.readers import lines, npz

RNG = np.random.default_rng(0)
TRUE = sparse.csr_array(RNG.random((300, 40)) < 0.1)
# Rounded, so that scores tie.
SCORES = sparse.csr_array(
    (RNG.random((300, 40)) * 0.6 + 0.4 * TRUE.toarray()).round(1) * (RNG.random((300, 40)) < 0.2)
)
OPTIONS = [
    {"top_k": 3},
    {"multilabel": True},
    {"multilabel": True, "threshold": 0.3},
    {"multilabel": True, "top_k": 2},
]


def figures(counts):
    if isinstance(counts, fastf1.RankCounts):
        return pytest.approx(counts.scores(["precision@1", "recall@3", "ndcg@3"], zero_division=0))
    return counts.n_samples, counts.tp.tolist(), counts.fp.tolist(), counts.fn.tolist()


def expected(multilabel=False, top_k=None, threshold=0.5):
    if not multilabel:
        return figures(fastf1.RankCounts(top_k).update_scores(TRUE, SCORES)).expected
    rule = {"k": top_k} if top_k else {"threshold": threshold}
    return figures(fastf1.MultilabelCounts().update_scores(TRUE, SCORES, **rule))


def rows_of(matrix):
    ends = zip(matrix.indptr[:-1], matrix.indptr[1:], strict=True)
    return [list(zip(matrix.indices[a:b].tolist(), matrix.data[a:b].tolist(), strict=True)) for a, b in ends]


def in_long_form(matrix, name, spell):
    rows = [(id, *item) for id, items in enumerate(rows_of(matrix)) for item in items or [(None, None)]]
    rows = [(id, None if label is None else spell(label), score) for id, label, score in rows]
    return pl.DataFrame(rows, ["id", name, "p"], orient="row").sample(fraction=1, shuffle=True, seed=0)


def test_a_long_table_is_not_one_with_repeats(write):
    tables = {"table": write("id,y_pred\nd1,a\nd1,c\n"), "truth": write("id,y_true\nd1,a\nd1,b\n", "t.csv")}
    with pytest.raises(ValueError, match=r"pass `long=True` and `multilabel=True`\."):
        fastf1.count(**tables, on="id")
    with pytest.raises(ValueError, match=r"pass `long=True`\."):
        fastf1.count(**tables, on="id", multilabel=True)
    assert fastf1.count(**tables, on="id", multilabel=True, long=True).f1("micro") == 0.5
    assert fastf1.count(**tables, on="id", top_k=1, long=True).score("precision@1") == 1


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("form", ["csv", "parquet", "frame", "spills"])
def test_long_tables_with_scores(tmp_path, monkeypatch, form, options):
    spell = "label {:02}".format if form in ("csv", "spills") else int
    truth, table = in_long_form(TRUE, "y_true", spell).drop("p"), in_long_form(SCORES, "y_pred", spell)
    if form in ("csv", "parquet"):
        for name, frame in (("t", truth), ("p", table)):
            getattr(frame, f"write_{form}")(tmp_path / f"{name}.{form}")
        truth, table = tmp_path / f"t.{form}", tmp_path / f"p.{form}"
    if form == "spills":
        monkeypatch.setattr(frames, "BATCH_ROWS", 700)
        monkeypatch.setattr(partitions, "MEMORY_BYTES", 5000)
        monkeypatch.setattr(hashed, "MAX_BYTES", 2500)
    counts = fastf1.count(table, truth=truth, on="id", long=True, score="p", **options)
    assert figures(counts) == expected(**options)


def test_groups_weights_and_absent_ids_of_long_tables():
    truth = {"id": [1, 2, 1, 3], "y_true": list("abca"), "site": list("xyxy"), "w": [2, 1, 2, 3]}
    table = {"id": [2, 1], "y_pred": list("ba"), "p": [0.9, 0.8]}
    options = {"on": "id", "long": True, "multilabel": True, "score": "p"}
    with pytest.raises(ValueError, match=r"missing 1 id.*`missing_as='\[\]'`"):
        fastf1.count(table, truth=truth, **options)
    groups = fastf1.count(table, truth=truth, weight="w", by="site", missing_as="[]", **options)
    assert [groups[site].recall("micro") for site in "xy"] == [0.5, 0.25]
    with pytest.raises(ValueError, match=r"differ in their weight or their group for 1 id \(1\)"):
        fastf1.count(table, truth=truth | {"w": [2, 1, 5, 3]}, weight="w", missing_as="[]", **options)


def test_a_truth_of_lists_beside_long_predictions(write):
    truth, table = write("id,y_true\n1,0|1\n2,0|1\n", "t.csv"), write("id,y_pred\n1,1\n2,0\n1,0\n2,1\n")
    assert fastf1.count(table, truth=truth, on="id", long=True, multilabel=True).f1("micro") == 1


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ("1,a,0.5\n1,b,high", {"score": "p"}, "Row 2 .* 'high' as the score of 'b'"),
        ("1,a,0.5\n1,a,0.6", {"score": "p"}, "ranks a label more than once"),
        ("1,a,0.5", {"scores": True}, "Name it with `score=`"),
        ("1,a,3", {"score": "p", "top_k": None, "multilabel": True}, "`threshold=`"),
    ],
)
def test_faults_of_long_tables(write, rows, options, message):
    truth, table = write("id,y_true\n1,a\n", "t.csv"), write(f"id,y_pred,p\n{rows}\n")
    with pytest.raises(ValueError, match=message):
        fastf1.count(table, truth=truth, on="id", long=True, **{"top_k": 2} | options)


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("form", ["text", "jsonl", "structs", "joined"])
def test_labels_with_scores(write, monkeypatch, form, options):
    true = [[f"x:{label:02}a" for label, _ in row] for row in rows_of(TRUE)]
    pred = [
        [{"label": f"x:{label:02}a", "score": score} for label, score in row[::-1]] for row in rows_of(SCORES)
    ]
    records = [{"id": n, "y_true": a, "y_pred": b} for n, (a, b) in enumerate(zip(true, pred, strict=True))]
    if form == "text":
        cells = [["|".join(f"{item['label']}:{item['score']}" for item in row)] for row in pred]
        frame = pd.DataFrame({"y_true": map("|".join, true), "y_pred": np.ravel(cells)})
        tables = {"table": write(frame.to_csv())}
    elif form == "structs":
        tables = {"table": pa.Table.from_pylist(records)}
    else:
        tables = {"table": write("\n".join(map(json.dumps, records)), "a.jsonl")}
    if form == "joined":
        for name in ("HEAD_BYTES", "BLOCK_BYTES"):
            monkeypatch.setattr(lines, name, 5000)
        tables |= {"truth": pa.Table.from_pylist(records[::-1]), "on": "id"}
    assert figures(fastf1.count(**tables, **options)) == expected(**options)


def test_rankings_written_as_label_and_score(write):
    def precision(row, **options):
        return fastf1.count(write(f"y_true,y_pred\n{row}\n"), top_k=2, **options).score("precision@2")

    assert precision("1 2,1:0.9 2:0.8", label_separator=" ") == 1
    assert precision("1:1 2:1,3:0.1 1:0.9 2:0.8", label_separator=" ") == 1
    assert precision("GO:0008150|GO:0003674,GO:0008150|GO:0005575") == 0.5
    assert precision("GO:0008150|GO:0003674,GO:0008150:0.9|GO:0005575:0.1") == 0.5
    assert precision("other|GO:8150,GO:8150|GO:5575") == precision("v:1.5|v:2.5,v:1.5|v:3.5") == 0.5
    assert precision("a,a:1|b:1|c:1|d:1") == precision("a,d:1|c:1|a:1|b:1") == 0.25
    with pytest.raises(ValueError, match="`label_separator=' '`"):
        precision("1 2,1:0.9 2:0.8")


def test_a_batch_of_empty_rankings_among_structs(write):
    paths = [
        write(json.dumps({"id": id, "y_pred": ranked}), f"{id}.jsonl")
        for id, ranked in enumerate([[], [{"doc_id": 7, "sim": 0.5}]])
    ]
    paths[0].write_text('{"y_pred": [], "id": 0, "more": 1}\n'.replace(", ", ",\n"))
    truth = {"id": [1, 0], "y_true": [[7], [7]]}
    assert fastf1.count(paths, truth=truth, on="id", top_k=1).score("precision@1") == 0.5
    with pytest.raises(ValueError, match="one field named label"):
        fastf1.count(pa.table({"y_true": [["a"]], "y_pred": [[{"x": 1, "y": 2}]]}), top_k=1)


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("truth_form", ["npz", "npy", "memory"])
def test_sparse_matrices(tmp_path, monkeypatch, truth_form, options):
    monkeypatch.setattr(npz, "BATCH_ENTRIES", 500)
    sparse.save_npz(tmp_path / "p.npz", SCORES.tocsc())
    sparse.save_npz(tmp_path / "t.npz", TRUE.tocoo())
    np.save(tmp_path / "t.npy", TRUE.toarray())
    truth = TRUE if truth_form == "memory" else tmp_path / f"t.{truth_form}"
    assert figures(fastf1.count(tmp_path / "p.npz", truth=truth, **options)) == expected(**options)


def test_a_sparse_matrix_is_never_made_dense(tmp_path):
    rows = np.arange(100_000)
    sparse.save_npz(
        path := tmp_path / "a.npz", sparse.csr_array((rows * 0 + 1, (rows, rows * 5)), (100_000, 500_000))
    )
    counts = fastf1.count(path, truth=path, multilabel=True)
    assert (len(counts.labels), counts.f1("micro")) == (500_000, 1)
    assert fastf1.count(path, truth=path, top_k=5).score("recall@5") == 1


def test_sparse_columns_take_the_names_of_classes(tmp_path, write):
    sparse.save_npz(path := tmp_path / "p.npz", sparse.csr_array([[0.9, 0], [0.6, 0.7]]))
    counts = fastf1.count(path, truth=write("y_true\ncat\nhen\n"), multilabel=True, classes=["cat", "hen"])
    assert (counts.labels.tolist(), counts.fp.tolist()) == (["cat", "hen"], [1, 0])


def test_faults_of_sparse_files(tmp_path):
    def refused(name, message, **options):
        with pytest.raises(ValueError, match=message):
            fastf1.count(tmp_path / name, truth=tmp_path / "t.npz", **options)

    sparse.save_npz(tmp_path / "t.npz", TRUE)
    refused("t.npz", "`multilabel=True` or `top_k=`")
    sparse.save_npz(tmp_path / "narrow.npz", TRUE[:, :30])
    refused("narrow.npz", "have 40, 30 columns", top_k=1)
    np.savez(tmp_path / "dense.npz", TRUE.toarray())
    np.savez(tmp_path / "wild.npz", format="csc", shape=[2, 1], data=[1], indices=[10**9], indptr=[0, 1])
    (tmp_path / "cut.npz").write_bytes((tmp_path / "t.npz").read_bytes()[:-30])
    for name in ("dense.npz", "wild.npz", "cut.npz"):
        refused(name, "not a sparse matrix .* or is damaged", top_k=1)
    sparse.save_npz(tmp_path / "t.npz", SCORES)
    refused("t.npz", "Give it 0 or 1", top_k=1)


def test_long_tables_on_dask_and_in_groups():
    dask_frames = pytest.importorskip("dask.dataframe")
    truth, table = (
        in_long_form(*side, "x{}".format).to_pandas() for side in ((TRUE, "y_true"), (SCORES, "y_pred"))
    )
    truth["half"], options = truth["id"] % 2, {"on": "id", "long": True, "score": "p", "top_k": 3}
    groups = fastf1.count(table, truth=truth, by="half", **options)
    assert figures(groups.total()) == expected(top_k=3)
    counts = fastf1.count(dask_frames.from_pandas(table, npartitions=3), truth=truth, **options)
    assert figures(counts) == expected(top_k=3)


def test_propensities_go_by_the_labels_of_scored_lists(write):
    gains = fastf1.inverse_propensity([["cat"]] * 9 + [["hen"]])
    path = write("y_true,y_pred\ncat|hen,owl:0.1|cat:0.9\n")
    ranked = fastf1.RankCounts(1, inverse_propensity=gains).update([["cat", "hen"]], [["cat"]])
    assert fastf1.count(path, top_k=1, inverse_propensity=gains).score("psp@1") == ranked.score("psp@1") < 1
