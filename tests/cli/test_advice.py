"""Each message's advice leads to the wanted number, for scores as it does for labels."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fastf1


def lines(true, pred):
    return "".join(json.dumps({"y_true": t, "y_pred": p}) + "\n" for t, p in zip(true, pred, strict=True))


def metric(result, name):
    return result.json["metrics"][name]


class TestMissingScores:
    @pytest.mark.parametrize(
        ("flags", "name", "expected"),
        [("--per-class", "log_loss", -np.log(0.8 * 0.25) / 2), ("--top-k 1", "recall@1", 0.5)],
    )
    def test_a_row_of_scores_stands_in(self, fastf1_in, flags, name, expected):
        run = fastf1_in(rows_jsonl=lines([0, 1], [[0.8, 0.1, 0.1], None]))
        command = f"score rows.jsonl --scores {flags} --metric {name} --format json"
        run(command).assert_refused("pass --missing-as with the scores to give them")
        assert metric(run(command, "--missing-as", "[0.5, 0.25, 0.25]"), name) == pytest.approx(expected)

    def test_a_label_cannot_stand_for_a_score_of_each_class(self, fastf1_in):
        run = fastf1_in(rows_jsonl=lines([0, 1], [[0.8, 0.2], None]))
        run("score rows.jsonl --scores --per-class --missing-as 0").assert_refused("'[0.5, 0.5]'")
        run("score rows.jsonl --scores --top-k 1 --missing-as 0").assert_refused("a list of as many")

    def test_a_stand_in_that_no_row_needs(self):
        table = {"y_true": [0, 1], "y_pred": [[0.9, 0.1], [0.2, 0.8]]}
        assert fastf1.count(table, scores=True, missing_as="none").f1() == 1

    def test_in_a_join(self):
        table, truth = {"id": [1], "y_pred": [[0.8, 0.2]]}, {"id": [1, 2], "y_true": [0, 1]}
        counts = fastf1.count(table, truth=truth, on="id", scores=True, per_class=True, missing_as=[0.5, 0.5])
        assert counts.score("log_loss") == pytest.approx(-np.log(0.8 * 0.5) / 2)

    @pytest.mark.parametrize(("missing_as", "accuracy"), [("0", 1), ("none", 2 / 3)])
    def test_only_some_files_have_gaps(self, fastf1_in, missing_as, accuracy):
        run = fastf1_in()
        pq.write_table(pa.table({"y_true": [1], "y_pred": [[0.2, 0.8]]}), "a.parquet")
        pq.write_table(pa.table({"y_true": [1, 0], "y_pred": [[0.2, 0.8], None]}), "b.parquet")
        result = run("score a.parquet b.parquet --scores --format json --missing-as", missing_as)
        assert metric(result, "accuracy") == pytest.approx(accuracy)

    def test_a_first_file_without_any_prediction(self, fastf1_in):
        run = fastf1_in()
        schema = pa.schema({"y_true": pa.int64(), "y_pred": pa.list_(pa.float64())})
        pq.write_table(pa.table({"y_true": [0, 1], "y_pred": [None, None]}, schema), "a.parquet")
        pq.write_table(pa.table({"y_true": [2], "y_pred": [[0.1, 0.1, 0.8]]}, schema), "b.parquet")
        command = "score a.parquet b.parquet --scores --missing-as 0 --format json"
        if (result := run(command)).status:  # unless a thread has read the second file first
            result.assert_refused("with --class")
            result = run(f"{command} --class 0 --class 1 --class 2")
        assert metric(result, "accuracy") == pytest.approx(2 / 3)


class TestPerClass:
    def test_a_masked_row_must_be_ignored(self, fastf1_in):
        run = fastf1_in()
        scores = [[-np.inf, -np.inf], [0.0, 0.0]]
        pq.write_table(pa.table({"y_true": [-100, 1], "y_pred": scores}), "ignored.parquet")
        pq.write_table(pa.table({"y_true": [0, 1], "y_pred": scores}), "counted.parquet")
        flags = "--scores --per-class --logits --ignore -100 --metric log_loss --format json"
        run(f"score counted.parquet {flags}").assert_refused("only scores of -inf")
        assert metric(run(f"score ignored.parquet {flags}"), "log_loss") == pytest.approx(np.log(2))

    def test_a_missing_true_label(self, fastf1_in):
        run = fastf1_in(rows_jsonl=lines([0, "NA", 1], [[0.9, 0.1], [0.9, 0.1], [0.1, 0.9]]))
        run("score rows.jsonl --scores --per-class").assert_refused("--extra drop")
        assert metric(run("score rows.jsonl --scores --per-class --extra drop --format json"), "roc_auc") == 1

    def test_classes_that_were_given_are_not_advised(self, fastf1_in):
        run = fastf1_in(rows_jsonl=lines(["dog"], [[0.9, 0.1]]))
        result = run("score rows.jsonl --scores --per-class --class Dog --class cat")
        result.assert_refused("under the name that the table gives it")
        assert "--class" not in result.err


@pytest.mark.parametrize(
    "flags", ["", "--pred-col y_pred_* --per-class", "--multilabel --true-col t --per-class"]
)
def test_a_negative_weight_of_scores_is_named_by_row_and_column(fastf1_in, flags):
    pred = "y_pred" if not flags else "other"
    run = fastf1_in(
        rows_csv=f"y_true,{pred},t_0,t_1,y_pred_0,y_pred_1,w\n1,.9,0,1,.1,.9,5\n0,.2,1,0,.8,.2,-2\n"
    )
    result = run(f"score rows.csv --scores --weight-col w {flags}")
    result.assert_refused("Row 2 of 'rows.csv' (not counting the header) has -2.0 in column 'w'")


def test_the_scores_of_a_mask(fastf1_in):
    run = fastf1_in()
    np.save("true.npy", [[1, 0], [0, 1]])
    np.save("scores.npy", [[0.9, 0.1], [0.6, 0.4]])
    run("score scores.npy --truth true.npy --scores").assert_refused("--flatten")
    assert (
        metric(run("score scores.npy --truth true.npy --scores --flatten --format json"), "roc_auc") == 0.75
    )
    true, scores = np.load("true.npy"), np.load("scores.npy")
    assert fastf1.count(scores, truth=true, scores=True, flatten=True).score("roc_auc") == 0.75
    for shape in ((2, 2), (1, 2, 2)):
        table = {"y_true": true.reshape(shape), "y_pred": scores.reshape(shape)}
        assert fastf1.count(table, scores=True, flatten=True).score("roc_auc") == 0.75


@pytest.mark.parametrize("options", [{}, {"scores": True}, {"missing_as": 0}])
def test_masks_of_one_size_and_two_shapes_are_refused(options):
    with pytest.raises(ValueError, match=r"shape \(2, 3\).*shape \(3, 2\)"):
        fastf1.count({"y_true": np.eye(2, 3), "y_pred": np.eye(3, 2)}, flatten=True, **options)
    with pytest.raises(ValueError, match=r"shape \(2, 3\).*shape \(3, 2\)"):
        fastf1.count(np.eye(3, 2), truth=np.eye(2, 3), flatten=True, **options)


class TestOptionsOnOneSide:
    def test_a_positive_label(self, fastf1_in):
        run = fastf1_in(rows_csv="y_true,y_pred\n0,0\n1,0\n1,1\n")
        for name, flags in (("zero", "--pos-label 0"), ("one", "--pos-label 1"), ("default", "")):
            assert run(f"score rows.csv --save {name}.counts {flags}").status == 0
        run("merge zero.counts default.counts").assert_refused("--pos-label 0")
        run("merge default.counts zero.counts").assert_refused("--pos-label 0")
        assert metric(run("merge one.counts default.counts --format json"), "precision") == 1

    @pytest.mark.parametrize("by", ["", "--by day"])
    def test_rows_of_scores_that_are_ignored(self, fastf1_in, by):
        run = fastf1_in(rows_csv="y_true,y_pred,day\n0,.9,1\n1,.6,1\n")
        for name, flags in (("some", "--ignore 0"), ("same", "--ignore 0"), ("all", "")):
            assert run(f"score rows.csv --scores {by} --save {name}.counts {flags}").status == 0
        run("merge some.counts all.counts").assert_refused("--ignore 0")
        run(f"score rows.csv --scores {by} --ignore 0 --baseline all.counts").assert_refused("--ignore 0")
        assert run("merge some.counts same.counts").status == 0
        assert run(f"score rows.csv --scores {by} --ignore 0 --baseline some.counts").status == 0


def test_a_label_of_minus_100_that_is_named(fastf1_in):
    run = fastf1_in(rows_csv="y_true,y_pred,day\n-100,1,1\n1,1,1\n0,0,2\n")
    labels = "--label -100 --label 0 --label 1 --format json"
    for command in (
        f"score rows.csv --save a.counts {labels}",
        f"score rows.csv --by day --save b.counts {labels}",
        f"score rows.csv --baseline a.counts {labels}",
        f"compare rows.csv rows.csv --truth rows.csv {labels}",
        f"merge a.counts {labels}",
        f"merge b.counts {labels}",
    ):
        assert metric(run(command), "f1_macro") == pytest.approx(5 / 9)


def test_sentences_in_another_order_have_no_id_to_join_on(fastf1_in):
    run = fastf1_in(true_conll="a B-X\nb O\n", pred_conll="b O\na B-X\n")
    result = run("score pred.conll --truth true.conll --spans")
    result.assert_refused("the words of 'true.conll' and 'pred.conll' differ")
    assert "--on" not in result.err


def test_a_last_sample_named_total_may_have_the_first_0(fastf1_in):
    run = fastf1_in(rows_csv="company,y_true,y_pred\nShell,1,1\nTotal,0,1\n")
    assert metric(run("score rows.csv --format json"), "accuracy") == 0.5


@pytest.mark.filterwarnings("ignore:.*to be trusted")
def test_groups_of_entities_take_the_micro_average():
    table = {"y_true": [["B-X"], ["B-X"], ["B-Y"]] * 2, "y_pred": [["B-X"], ["B-X"], ["O"]] * 2}
    groups = fastf1.count(table | {"day": [1, 1, 1, 2, 2, 2]}, spans=True, by="day")
    assert groups.scores()["f1_micro"].tolist() == [0.8, 0.8]
    assert groups.interval().estimate == 0.8


def test_offsets_are_not_tuned_for_padding():
    true, proba = [-100, 0, 1] * 5, np.eye(3).tolist() * 5
    with pytest.raises(ValueError, match="marks padding"):
        fastf1.tune_offsets(true, proba)
    assert fastf1.tune_offsets(true, proba, labels=[-100, 0, 1]).score == 1


def test_a_rank_past_the_counts(fastf1_in):
    run = fastf1_in(rows_csv="y_true,y_pred\na,b|c|a\n")
    run("score rows.csv --top-k 2 --metric recall@3").assert_refused("--top-k 3")
    assert metric(run("score rows.csv --top-k 3 --metric recall@3 --format json"), "recall@3") == 1
