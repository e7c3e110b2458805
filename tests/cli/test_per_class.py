"""A score for each class or label, in files."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn import metrics

import fastf1

N, CLASSES = 300, np.array(["hen", "cat", "owl"])
RANDOM = np.random.default_rng(0)
TRUE = RANDOM.integers(3, size=N)
ONE_HOT = np.eye(3, dtype=int)[TRUE]
LOGITS = RANDOM.normal(size=(N, 3)) + ONE_HOT
PROBABILITIES, CELLS = softmax(LOGITS, axis=1), (RANDOM.random((N, 3)) < expit(LOGITS)).astype(int)
AUC, LOG_LOSS = metrics.roc_auc_score(ONE_HOT, PROBABILITIES), metrics.log_loss(TRUE, PROBABILITIES)


def columns(pattern, matrix, classes=CLASSES):
    return pd.DataFrame(matrix, columns=[pattern.replace("*", str(name)) for name in classes])


FRAME = columns("p_*", PROBABILITIES).assign(y_true=CLASSES[TRUE], site=np.arange(N) % 2)
WIDE = FRAME.to_csv(index=False)


def labels_csv(scores, cells=CELLS):
    return pd.concat([columns("y_true_*", cells), columns("y_pred_*", scores)], axis=1).to_csv(index=False)


@pytest.mark.parametrize("flags", ["--per-class", "--metric roc_auc_ovr", "--require log_loss<=1"])
def test_one_column_a_class(fastf1_in, flags):
    result = fastf1_in(a_csv=WIDE)(
        f"score a.csv --scores --pred-col p_* {flags} --by site --format json"
    ).json
    assert [result["metrics"][name] for name in ("roc_auc_macro", "log_loss")] == pytest.approx(
        [AUC, LOG_LOSS]
    )
    by_class = dict(zip(CLASSES, metrics.roc_auc_score(ONE_HOT, PROBABILITIES, average=None), strict=True))
    assert {row["label"]: row["roc_auc"] for row in result["classes"]} == pytest.approx(by_class)
    of_site = metrics.roc_auc_score(ONE_HOT[1::2], PROBABILITIES[1::2])
    assert result["groups"][1]["metrics"]["roc_auc_macro"] == pytest.approx(of_site)


@pytest.mark.parametrize("flags", ["", "--exclude-label cat", "--ignore owl"])
def test_the_metrics_of_the_top_class_are_those_without_per_class(fastf1_in, flags):
    command, words = fastf1_in(a_csv=WIDE), f"score a.csv --scores --pred-col p_* --format json {flags}"
    plain, kept = command(words).json["metrics"], command(words, "--per-class").json["metrics"]
    assert "roc_auc_macro" not in plain and plain.items() < kept.items()
    if not flags:
        assert plain["accuracy"] == pytest.approx(np.mean(LOGITS.argmax(axis=1) == TRUE))


@pytest.mark.parametrize("true", [TRUE + 9, (TRUE + 9).astype(str)], ids=["numbers", "text"])
def test_stars_that_stand_for_numbers(true, tmp_path):
    frame = columns("*_prob", PROBABILITIES, [9, 10, 11]).assign(y_true=true)
    frame.to_csv(tmp_path / "a.csv", index=False)
    for table, classes in ((frame, np.unique(true).tolist()), (tmp_path / "a.csv", [9, 10, 11])):
        counts = fastf1.count(table, pred="*_prob", scores=True, per_class=True)
        assert sorted(counts.labels.tolist()) == classes and counts.score("roc_auc_ovr") == pytest.approx(AUC)
        assert fastf1.count(table, pred="*_prob", scores=True).f1() == pytest.approx(counts.score("f1_macro"))


def test_classes_are_matched_to_the_stars_by_name_or_else_by_place():
    numbered = FRAME.set_axis(["p_0", "p_1", "p_2", "y_true", "site"], axis=1)
    for frame, classes in ((FRAME, CLASSES[::-1]), (numbered, CLASSES)):
        counts = fastf1.count(frame, pred="p_*", scores=True, per_class=True, classes=classes)
        assert counts.labels.tolist() == classes.tolist() and counts.score("roc_auc_ovr") == pytest.approx(
            AUC
        )


def test_lists_tensors_and_npy_files_of_logits(fastf1_in):
    import pyarrow as pa
    from pyarrow import parquet

    command = fastf1_in()
    np.save("true.npy", TRUE), np.save("logits.npy", LOGITS)
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(LOGITS)
    parquet.write_table(pa.table({"y_true": TRUE, "y_pred": tensors}), "a.parquet", row_group_size=70)
    pd.DataFrame({"y_true": TRUE, "y_pred": LOGITS.tolist()}).to_csv("a.csv", index=False)
    for source in ("logits.npy --truth true.npy", "a.parquet", "a.csv"):
        words = f"score {source} --scores --metric log_loss --format json"
        command(words).assert_refused("count with --logits")
        assert command(words, "--logits").json["metrics"]["log_loss"] == pytest.approx(LOG_LOSS)
    unasked = command("score a.parquet --scores --logits --format json").json["metrics"]
    assert unasked["log_loss"] == pytest.approx(LOG_LOSS)


def test_the_advice_for_a_bare_area_leads_to_a_number(fastf1_in):
    command = fastf1_in(a_csv=WIDE)
    command("score a.csv --scores --pred-col p_* --metric roc_auc").assert_refused("roc_auc_macro")
    two = columns("p_*", softmax(LOGITS[:, :2], axis=1), [0, 1]).assign(y_true=ONE_HOT[:, 1])
    found = fastf1.evaluate_tables(two, pred="p_*", scores=True, metrics="roc_auc").to_dict()["metrics"]
    assert found["roc_auc"] == pytest.approx(metrics.roc_auc_score(two.y_true, two.p_1))


def test_one_score_a_row_gives_its_losses_when_asked(fastf1_in):
    frame = pd.DataFrame({"y_true": CELLS[:, 0], "y_pred": expit(LOGITS[:, 0]), "logit": LOGITS[:, 0]})
    command, expected = fastf1_in(a_csv=frame.to_csv()), metrics.brier_score_loss(frame.y_true, frame.y_pred)
    assert "brier_score" not in command("score a.csv --scores --format json").json["metrics"]
    for flags in ("--metric brier_score --decimals 1 --threshold 0.5", "--pred-col logit --logits"):
        found = command(f"score a.csv --scores --format json {flags}").json["metrics"]
        assert found["brier_score"] == pytest.approx(expected)


def test_shards_baselines_gates_intervals_and_pages(fastf1_in, tmp_path):
    worse = FRAME.assign(p_cat=FRAME.p_owl, p_owl=FRAME.p_cat).to_csv(index=False)
    halves = FRAME[:100].to_csv(index=False), FRAME[100:].iloc[:, ::-1].to_csv(index=False)
    command = fastf1_in(
        a_csv=halves[0], b_csv=halves[1], c_csv=FRAME[:0].to_csv(index=False), worse_csv=worse
    )
    flags = "--scores --pred-col p_* --per-class"
    for name in "abc":
        assert command(f"score {name}.csv {flags} --save {name}.counts").status == 0
    merged = command("merge a.counts b.counts c.counts --save all.counts --interval --format json").json
    assert merged["metrics"]["roc_auc_macro"] == pytest.approx(AUC)
    gates = "--baseline all.counts --require-each-class roc_auc>=baseline-0.01 --interval --resamples 100"
    result = command(f"score worse.csv {flags} {gates} --report page.html")
    assert result.status == 1 and "2 of 3 classes" in result.err
    assert "ROC curve, the mean of the classes" in (tmp_path / "page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("scores", "flags"),
    [
        (expit(LOGITS), ""),
        (expit(LOGITS), "--threshold 0.7"),
        (LOGITS, "--threshold 0"),
        (LOGITS, "--logits"),
    ],
)
def test_scores_of_labels_add_their_areas_and_keep_every_other_number(fastf1_in, scores, flags):
    command = fastf1_in(a_csv=labels_csv(scores))
    result = command(f"score a.csv --multilabel --scores {flags} --format json").json
    before = command(
        f"score a.csv --multilabel {flags.replace('--logits', '--threshold 0')} --format json"
    ).json
    assert before["metrics"].items() < result["metrics"].items()
    assert [row["label"] for row in before["classes"]] == [row["label"] for row in result["classes"]]
    assert all(
        old.items() < new.items() for old, new in zip(before["classes"], result["classes"], strict=True)
    )
    areas = [row["roc_auc"] for row in result["classes"]]
    assert areas == pytest.approx(metrics.roc_auc_score(CELLS, LOGITS, average=None))


def test_saved_scores_of_labels_stay_multilabel_counts_unless_more_is_asked(fastf1_in):
    command = fastf1_in(a_csv=labels_csv(expit(LOGITS)))
    for flags, kind in (("", fastf1.MultilabelCounts), ("--per-class", fastf1.ScoreCounts)):
        assert command(f"score a.csv --multilabel --scores --save a.counts {flags}").status == 0
        assert type(fastf1.load("a.counts")) is kind
        assert command(f"score a.csv --multilabel --scores --baseline a.counts {flags}").status == 0


def test_unknown_cells():
    cells = np.where(np.arange(N)[:, np.newaxis] % 3 == np.arange(3), -1, CELLS)
    expected = (
        fastf1.ScoreCounts(multilabel=True, ignore=-1).update(cells, PROBABILITIES).score("roc_auc_micro")
    )
    options = {"multilabel": True, "scores": True, "per_class": True, "ignore": -1}
    wide = pd.concat([columns("is_*", cells), columns("is_*_p", PROBABILITIES)], axis=1)
    for counts in (
        fastf1.count(wide, true="is_*", pred="is_*_p", **options),
        fastf1.count({"y_true": cells, "y_pred": PROBABILITIES}, **options),
    ):
        assert counts.score("roc_auc_micro") == pytest.approx(expected)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--pred-col q_*", "no column like 'q_*'"),
        ("--pred-col p_h*", "two classes or more"),
        ("--pred-col p_* --true-col site", "Name the class of each score"),
        ("--pred-col p_* --true-col site --per-class", "Name the class of each score"),
        ("--pred-col p_* --per-class --threshold 0.5", "The top class decides"),
    ],
)
def test_refusals(fastf1_in, flags, message):
    fastf1_in(a_csv=WIDE)(f"score a.csv --scores {flags}").assert_refused(message)


def test_rows_that_score_only_some_labels_have_no_areas(fastf1_in):
    command = fastf1_in(a_csv="y_true,y_pred\na|b,a:0.9|c:0.2\nc,c:0.4|b:0.1\n")
    found = command("score a.csv --multilabel --scores --threshold 0.3 --format json").json["metrics"]
    assert found["f1_micro"] == 0.8 and "roc_auc_macro" not in found


def test_stars_that_stand_for_true_and_false(fastf1_in):
    command = fastf1_in(a_csv="y_true,p_true,p_false\ntrue,0.9,0.1\nFalse,0.3,0.7\n")
    command("score a.csv --pred-col p_*").assert_refused("pass --scores")
    assert (
        command("score a.csv --pred-col p_* --scores --metric roc_auc --format json").json["metrics"][
            "roc_auc"
        ]
        == 1
    )


def test_an_empty_shard_of_one_score_a_row_merges(fastf1_in):
    command = fastf1_in(a_csv="y_true,y_pred\n", b_csv="y_true,y_pred\n0,0.1\n1,0.8\n")
    for name in "ab":
        assert command(f"score {name}.csv --scores --metric roc_auc --save {name}.counts").status == 0
    for order in ("a.counts b.counts", "b.counts a.counts"):
        assert command(f"merge {order} --format json").json["metrics"]["roc_auc"] == 1


def test_groups_of_scores_of_labels(fastf1_in):
    frame = pd.concat([columns("y_true_*", CELLS), columns("y_pred_*", expit(LOGITS)), FRAME.site], axis=1)
    result = fastf1_in(a_csv=frame.to_csv(index=False))(
        "score a.csv --multilabel --scores --by site --format json"
    )
    expected = (
        metrics.roc_auc_score(CELLS[1::2], LOGITS[1::2]),
        metrics.f1_score(CELLS[1::2], LOGITS[1::2] >= 0, average="micro"),
    )
    found = result.json["groups"][1]["metrics"]
    assert (found["roc_auc_macro"], found["f1_micro"]) == pytest.approx(expected)
