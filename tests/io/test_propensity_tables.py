"""Ties and propensities reach tables, groups, the command and its gates."""

import json

import numpy as np
import pandas as pd
import pytest
from plain_ranks import random_rankings
from scipy import sparse

import fastf1
from fastf1._cli.commands import run

TRUE, RANKED = random_rankings(300, 12, 0)
TRAIN = [labels or [0] for labels in random_rankings(200, 10, 1)[0]]
METRICS = ["psp@3", "psndcg@2", "map@3", "mrr@3"]


def expected(rows=slice(None), **parameters):
    counts = fastf1.RankCounts(3, inverse_propensity=fastf1.inverse_propensity(TRAIN, **parameters))
    return pytest.approx(counts.update(TRUE[rows], RANKED[rows]).scores(METRICS, zero_division=0))


def write(path, spell=str, **columns):
    """As lists in Parquet, and as text between bars in CSV."""
    frame = pd.DataFrame(columns).rename_axis("id").reset_index()
    if path.suffix == ".parquet":
        frame.to_parquet(path)
    else:
        for name in {"y_true", "y_pred"} & columns.keys():
            frame[name] = ["|".join(map(spell, labels)) for labels in frame[name]]
        frame.to_csv(path, index=False)
    return str(path)


@pytest.mark.parametrize(
    ("test_name", "train_name", "spell"),
    [
        ("test.parquet", "train.parquet", str),
        ("test.csv", "train.parquet", "{}.0".format),
        ("test.parquet", "train.csv", str),
        ("test.csv", "train.csv", "tag {}".format),
    ],
)
def test_training_labels_in_a_file(test_name, train_name, spell, tmp_path):
    test = write(tmp_path / test_name, spell, y_true=TRUE, y_pred=RANKED, part=np.arange(300) % 2)
    train = write(tmp_path / train_name, spell, y_true=TRAIN)
    fastf1.count(test, top_k=3, by="part", train_labels=train).save(tmp_path / "groups.counts")
    groups = fastf1.load(tmp_path / "groups.counts")
    assert groups.total().scores(METRICS, zero_division=0) == expected()
    assert groups[1].scores(METRICS, zero_division=0) == expected(slice(1, None, 2))


def test_the_propensities_are_saved_once_and_go_on_counting(tmp_path):
    gains = np.random.default_rng(0).random(10_000) + 1
    table = {"y_true": TRUE, "y_pred": RANKED, "part": np.arange(300) % 20}
    fastf1.count(table, top_k=3, by="part", inverse_propensity=gains).save(tmp_path / "groups.counts")
    assert (tmp_path / "groups.counts").stat().st_size < 400_000
    total = fastf1.load(tmp_path / "groups.counts").total()
    assert total.update([[9999]], [[9999]]).score("psp@1") > 0.9 * total.score("psp@1") > 0


def test_long_files_sparse_files_and_dask(tmp_path):
    def long(lists, name):
        return pd.DataFrame({"id": range(len(lists)), name: lists}).explode(name).dropna().infer_objects()

    rows = [row for row in range(300) if TRUE[row] and RANKED[row]]
    true, ranked = ([side[row] for row in rows] for side in (TRUE, RANKED))
    counts = fastf1.RankCounts(3, inverse_propensity=fastf1.inverse_propensity(TRAIN))
    wanted = pytest.approx(counts.update(true, ranked).scores(METRICS))
    pred = long(ranked, "y_pred").assign(p=lambda frame: 20 - frame.groupby("id").cumcount())
    options = {"on": "id", "long": True, "score": "p", "train_labels": long(TRAIN, "y_true")}
    assert fastf1.count(pred, truth=long(true, "y_true"), top_k=3, **options).scores(METRICS) == wanted

    for name, frame in {"truth": long(true, "y"), "train": long(TRAIN, "y"), "scores": pred}.items():
        matrix = sparse.csr_array((frame.get("p", np.ones(len(frame))), (frame["id"], frame.iloc[:, 1])))
        matrix.resize(matrix.shape[0], 12)
        sparse.save_npz(tmp_path / f"{name}.npz", matrix if name == "scores" else matrix > 0)
    files = {"truth": tmp_path / "truth.npz", "train_labels": tmp_path / "train.npz"}
    assert fastf1.count(tmp_path / "scores.npz", top_k=3, scores=True, **files).scores(METRICS) == wanted

    dask = pytest.importorskip("dask.dataframe")
    table = dask.read_parquet(write(tmp_path / "test.parquet", y_true=true, y_pred=ranked)).repartition(
        npartitions=3
    )
    assert fastf1.count(table, top_k=3, train_labels={"y_true": TRAIN}).scores(METRICS) == wanted


def test_the_command_gates_on_them(tmp_path, capsys):
    test = write(tmp_path / "test.csv", y_true=TRUE, y_pred=RANKED)
    better = write(tmp_path / "better.csv", y_true=TRUE, y_pred=[sorted(set(labels)) for labels in TRUE])
    train, saved = write(tmp_path / "train.csv", y_true=TRAIN), str(tmp_path / "better.counts")
    common = ["--top-k", "3", "--zero-division", "0", "--format", "json"]
    assert run(["score", test, *common, "--metric", "psp@3"]) == 2
    assert "--train-labels" in capsys.readouterr().err
    common += ["--train-labels", train, "--propensity-b", "2.6"]
    assert run(["score", better, *common, "--save", saved]) == 0
    capsys.readouterr()
    gate = ["--baseline", saved, "--require", "psp@3>=baseline", "--metric", "map@3", "--metric", "mrr@3"]
    assert run(["score", test, *common, *gate, "--metric", "psndcg@2", "--interval"]) == 1
    scores = json.loads(capsys.readouterr().out)["metrics"]
    assert {name: scores[name] for name in METRICS} == expected(b=2.6)
    assert run(["score", test, *common[:-2], *gate]) == 2
    assert "do not belong together" in capsys.readouterr().err


def test_training_labels_in_another_layout(tmp_path):
    test = write(tmp_path / "test.csv", y_true=TRUE, y_pred=RANKED)
    with pytest.raises(ValueError, match=r"`train_labels=` must be laid out"):
        fastf1.count(test, top_k=3, train_labels=write(tmp_path / "train.csv", tags=["a|b"] * 5))


def test_ties(tmp_path, capsys):
    test = write(tmp_path / "test.parquet", y_true=[[0]] * 2, y_pred=[[0.5, 0.5]] * 2, part=[0, 1])
    for by in (None, "part"):
        average, first = (
            fastf1.count(test, top_k=1, scores=True, by=by, ties=t) for t in ("average", "first")
        )
        assert [(c.total() if by else c).score("precision@1") for c in (average, first)] == [0.5, 1]
        with pytest.raises(ValueError, match="`ties="):
            average + first
    gate = ["score", test, "--top-k", "1", "--scores", "--require", "precision@1>=1"]
    assert [run(gate), run([*gate, "--ties", "first"])] == [1, 0]
