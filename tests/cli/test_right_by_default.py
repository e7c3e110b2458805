"""No file is lost, no row counts twice, and no gate passes a model that it has not shown to be good."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fastf1

ROWS = "y_true,y_pred,site,w\ncat,cat,n,1\nhen,hen,n,2\nhen,cat,s,1\ncat,cat,s,1\nhen,hen,s,1\n"
SCORES = "y_true,y_pred\n0,0.1\n1,0.8\n0,0.6\n1,0.4\n"
MATRIX = "y_true_a,y_true_b,y_pred_a,y_pred_b\n1,0,0.9,0.55\n0,1,0.2,0.7\n"
TAGS = "y_true,y_pred\nB-X I-X,I-X I-X\nB-X O,B-X O\n"


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("score --save a.csv b.csv", "other than saved counts"),
        ("score --save a.csv missing.csv", "missing.csv"),
        ("score b.csv --truth notes.md --report notes.md", "already a file of this job"),
        ("score data --report data/old.md", "already a file of this job"),
        ("merge a.counts --save ./a.counts", "already a file of this job"),
        ("score b.csv --save p.svg --plot p.svg", "already a file of this job"),
        ("score b.csv --report a.csv", "must end in one of .html, .md"),
        ("score b.csv --save data", "a local file"),
    ],
)
def test_no_output_replaces_data_or_an_input(fastf1_in, words, message):
    command = fastf1_in(a_csv=ROWS, b_csv=ROWS, notes_md=ROWS)
    Path("data").mkdir()
    Path("data/old.md").write_text(ROWS)
    fastf1.count("a.csv").save("a.counts")
    before = contents()
    command(words).assert_refused(message)
    assert contents() == before


def test_saved_counts_an_empty_file_and_a_page_are_replaced(fastf1_in):
    command = fastf1_in(a_csv=ROWS, out_tmp="")
    for _ in range(2):
        assert command("score a.csv --save out.tmp --report page.html").status == 0
    assert fastf1.load("out.tmp").n_samples == 5


def test_a_data_file_is_refused_before_any_row_is_read(fastf1_in):
    command = fastf1_in(a_csv=ROWS, b_csv="y_true,y_pred\n1\n")
    command("score --save a.csv b.csv").assert_refused("other than saved counts")


def test_a_sum_among_its_shards_is_not_added_to_them(fastf1_in):
    command = fastf1_in(a_csv=ROWS)
    Path("shards").mkdir()
    assert [command(f"score a.csv --save shards/{n}.counts").status for n in "12"] == [0, 0]
    assert command("merge shards --save shards/all.counts").status == 0
    command("merge shards --save shards/all.counts").assert_refused("already a file of this job")
    command("merge shards").assert_refused("would count twice")
    command("score a.csv --save 3.counts")
    assert (
        command("merge shards/all.counts 3.counts --save later.counts --format json").json["n_samples"] == 15
    )
    command("merge shards/1.counts later.counts").assert_refused("would count twice")
    command("merge shards/2.counts 3.counts --save other.counts")
    command("merge shards/all.counts other.counts").assert_refused("would count twice")
    assert command("merge shards/1.counts other.counts --baseline later.counts").status == 0


@pytest.mark.parametrize(
    ("rows", "task", "old", "new", "flag"),
    [
        (SCORES, "--scores", "--pos-label 0", "", "--pos-label"),
        (SCORES, "--scores", "", "--pos-label 0", "--pos-label"),
        (ROWS, "", "--pos-label cat", "--pos-label hen", "--pos-label"),
        (ROWS, "--by site", "--pos-label cat", "--pos-label hen", "--pos-label"),
        (TAGS, "--spans", "--scheme IOB2", "", "--scheme"),
        (TAGS, "--spans", "--ignore I-X", "", "--ignore"),
        (ROWS, "", "--ignore hen", "", "--ignore"),
        (ROWS, "--by site", "", "--ignore hen", "--ignore"),
        (MATRIX, "--multilabel", "--threshold 0.8", "", "--threshold"),
        (MATRIX, "--multilabel", "", "--threshold 0.6", "--threshold"),
        (ROWS, "", "--weight-col w", "", "--weight-col"),
        (ROWS, "--by site", "", "--weight-col w", "--weight-col"),
    ],
)
def test_counts_made_with_other_options_are_neither_compared_nor_merged(
    fastf1_in, rows, task, old, new, flag
):
    command = fastf1_in(a_csv=rows)
    for name, flags in {"old": old, "new": new, "same": new}.items():
        assert command(f"score a.csv {task} {flags} --save {name}.counts").status == 0
    command(f"score a.csv {task} {new} --baseline old.counts").assert_refused(flag)
    command("merge new.counts --baseline old.counts").assert_refused(flag)
    command("merge new.counts old.counts").assert_refused(flag)
    assert command(f"score a.csv {task} {new} --baseline same.counts").status == 0
    assert command("merge new.counts same.counts").status == 0


def test_options_that_mean_the_same_or_change_no_score_may_differ(fastf1_in):
    command = fastf1_in(a_csv=MATRIX, b_csv=ROWS, c_csv="y_true,y_pred\na,a|b|c\nb,a|c|b\n")
    for task, old, new in (
        ("a.csv --multilabel", "--threshold 0.5", ""),
        ("b.csv", "", "--pos-label hen"),
        ("c.csv", "--top-k 3", "--top-k 2"),
    ):
        command(f"score {task} {old} --save old.counts")
        changes = command(f"score {task} {new} --baseline old.counts --format json").json["baseline"][
            "changes"
        ]
        assert set(changes.values()) == {0}


def test_merge_keeps_the_options_of_its_shards(fastf1_in):
    command = fastf1_in(a_csv="y_true,y_pred\n0,0\n0,1\n1,1\n", b_csv=MATRIX)
    command("score a.csv --pos-label 0 --save a.counts")
    assert command("merge a.counts --format json").json["metrics"]["recall"] == 0.5
    command("score b.csv --multilabel --threshold 0.6 --save b.counts")
    assert command("merge b.counts --threshold 0.6").status == 0
    command("merge b.counts --threshold 0.7").assert_refused("--threshold 0.6 and with --threshold 0.7")


@pytest.mark.parametrize(
    ("gate", "old", "new"),
    [("--require-each-group accuracy>=baseline", "site='s'", "site='south'"),
     ("--require-each-class recall>=baseline", "'hen'", "'fowl'")],
)  # fmt: skip
def test_what_is_gone_or_new_fails_a_relative_gate(fastf1_in, gate, old, new):
    renamed = ROWS.replace(",s,", ",south,").replace("hen", "fowl")
    command = fastf1_in(old_csv=ROWS, new_csv=renamed)
    command("score old.csv --by site --save old.counts")
    words = f"score new.csv --by site --baseline old.counts {gate}"
    result = command(f"{words} --format json")
    assert result.status == 1 and "--allow-unmatched" in result.err
    assert f"{old} (only in the baseline)" in result.err and f"{new} (not in the baseline)" in result.err
    (found,) = json.loads(result.out)["requirements"]
    assert [row["unmatched"] for row in found["failed"]] == ["new", "gone"]
    assert command(f"{words} --allow-unmatched --format json").json["requirements"][0]["judged"] == 1
    assert command(f"{words} --min-support 4").err.count("baseline)") == 0


def test_a_class_that_the_baseline_only_predicted_is_not_missed(fastf1_in):
    command = fastf1_in(old_csv="y_true,y_pred\na,a\na,b\n", new_csv="y_true,y_pred\na,a\na,a\n")
    command("score old.csv --save old.counts")
    assert command("score new.csv --baseline old.counts --require-each-class f1>=baseline").status == 0


@pytest.mark.parametrize("typed", ["Other", "other,bug", "OTHER"])
def test_a_label_that_resembles_a_class_is_a_slip(fastf1_in, typed):
    command = fastf1_in(a_csv="y_true,y_pred\nother,bug\nbug,bug\nother,other\nlogin,login\n")
    command(f"score a.csv --exclude-label {typed}").assert_refused("'other'")
    command(f"score a.csv --label login --label {typed}").assert_refused("--exact-labels")
    for flags in (f"--exclude-label {typed} --exact-labels", "--exclude-label spam"):
        result = command(f"score a.csv {flags} --format json")
        assert (len(result.json["averaged_labels"]), result.err) == (3, "")
    both = command("score a.csv --exclude-label Other --exclude-label other --format json")
    assert both.json["averaged_labels"] == ["bug", "login"]


@pytest.mark.parametrize(
    ("rows", "flags"),
    [
        ("1,0,n,1\n0,0,n,1\n", "--require precision<=0.5"),
        ("1,0,n,1\n0,0,n,1\n", "--require precision>=0"),
        ("0,0,n,1\n", "--require recall<=0.5"),
        ("ham,ham,n,1\n", "--pos-label spam --by site --require-each-group recall<=0.5"),
        ("1,0,n,1\n0,0,n,1\n", "--require-each-class precision<=0.5"),
        ("1,0,n,1\n0,0,s,1\n", "--by site --require-each-group recall<=0.5"),
        ("1,0,n,1\n0,0,s,0\n", "--by site --weight-col w --require-each-group f1_macro<=0.5"),
        ("1,0,n,1\n0,0,s,0\n", "--by site --weight-col w --require-each-group matthews_corrcoef<=0.5"),
        ("1,.9,n,1\n0,.1,n,1\n0,.2,s,1\n", "--scores --by site --require-each-group roc_auc>=0"),
        ("1,.9,n,1\n0,.1,n,1\n0,.2,s,1\n", "--scores --by site --require-each-group average_precision>=0"),
    ],
)
def test_an_undefined_score_meets_no_gate(fastf1_in, rows, flags):
    result = fastf1_in(a_csv=f"y_true,y_pred,site,w\n{rows}")(f"score a.csv {flags}")
    assert result.status == 1
    assert "undefined" in result.err.partition("unmet")[2]


def test_a_true_zero_and_a_chosen_value_are_scores(fastf1_in):
    command = fastf1_in(a_csv="y_true,y_pred\n1,0\n0,1\n", b_csv="y_true,y_pred\n1,0\n0,0\n")
    assert command("score a.csv --require precision<=0.5").status == 0
    assert command("score b.csv --require precision<=0.5 --zero-division 0").status == 0


def test_zero_division(fastf1_in):
    command = fastf1_in(a_jsonl='{"y_true":["a"],"y_pred":["a"]}\n{"y_true":[],"y_pred":[]}\n')
    words = "score a.jsonl --multilabel --format json"
    result = command(words)
    assert result.json["metrics"]["f1_samples"] == 0.5 and "--zero-division 1" in result.err
    for value, expected in (("0", 0.5), ("1", 1.0), ("nan", 1.0)):
        result = command(f"{words} --zero-division {value}")
        assert (result.json["metrics"]["f1_samples"], result.err) == (expected, "")


@pytest.mark.parametrize("by", ["", "--by site"])
@pytest.mark.parametrize(
    ("task", "row"),
    [
        ("", "a,a"),
        ("--weight-col w --ignore pad --pos-label 1", "1,1"),
        ("--scores", "1,0.5"),
        ("--scores", '1,"[0.2, 0.8]"'),
        ("--multilabel", "a|b,a"),
        ("--top-k 2", "a,b|a"),
        ("--spans", "B-X O,B-X O"),
    ],
)
def test_a_shard_with_no_row_is_saved_and_merges(fastf1_in, task, row, by):
    header = "y_true,y_pred,site,w\n"
    command = fastf1_in(a_csv=header, b_csv=f"{header}{row},n,2\n")
    command(f"score a.csv {task} {by}").assert_refused("no rows")
    assert command(f"score a.csv {task} {by} --save a.counts --format json").json["n_samples"] == 0
    whole = command(f"score b.csv {task} {by} --save b.counts --format json").json
    assert command("merge a.counts b.counts --format json").json == whole
    command("merge a.counts").assert_refused("no rows")


def test_no_row_meets_no_gate(fastf1_in):
    command = fastf1_in(a_csv="y_true,y_pred,site\n")
    for gate in ("--require accuracy>=0", "--require-each-class f1>=0", "--require-each-group accuracy>=0"):
        assert command(f"score a.csv --by site --save a.counts {gate} --report a.html").status == 1


@pytest.mark.parametrize("by", ["", "--by site"])
@pytest.mark.parametrize("task", ["--multilabel --exact-labels", "--spans"])
def test_samples_are_saved_only_when_asked_for(fastf1_in, task, by):
    cells = np.random.default_rng(0).choice(["B-X O", "B-Y O"], (60, 2))
    command = fastf1_in(a_csv=pd.DataFrame(cells, columns=["y_true", "y_pred"]).assign(site="n").to_csv())
    interval = "--interval --resamples 100 --metric f1_macro"
    for flags in ("", interval):
        assert command(f"score a.csv {task} {by} {flags} --save a.counts").status == 0
        assert b"sample_cells" not in Path("a.counts").read_bytes()
    command(f"merge a.counts {interval}").assert_refused("--keep-samples")
    whole = command(f"score a.csv {task} {by} {interval} --keep-samples --save a.counts --format json").json
    assert command(f"merge a.counts {interval} --format json").json == whole


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on the size of files")
def test_a_full_disk_names_the_file_and_replaces_nothing(tmp_path):
    import resource

    (tmp_path / "a.csv").write_text(ROWS)
    (tmp_path / "page.html").write_text("yesterday")
    words = ["score", "a.csv", "--save", "a.counts", "--report", "page.html"]
    for limit, name in ((100, "a.counts"), (4000, "page.html")):
        result = subprocess.run(
            [sys.executable, "-B", "-m", "fastf1", *words],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            preexec_fn=lambda limit=limit: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        )
        assert (result.returncode, result.stdout) == (2, "") and f"File too large: '{name}'" in result.stderr
        assert sorted(path.name for path in tmp_path.iterdir()) == ["a.csv", "page.html"]
        assert (tmp_path / "page.html").read_text() == "yesterday"


@pytest.mark.parametrize("by", ["", "--by site"])
def test_the_mark_of_padding_is_scored_as_advised(fastf1_in, by):
    command = fastf1_in(a_csv="y_true,y_pred,site\n-100,1,n\n1,1,n\n0,0,s\n")
    command(f"score a.csv {by}").assert_refused("--ignore -100")
    for flags, accuracy in (("--ignore -100", 1), ("--label -100 --label 0 --label 1", 2 / 3)):
        assert command(f"score a.csv {by} {flags} --format json").json["metrics"]["accuracy"] == accuracy


@pytest.mark.parametrize(
    ("words", "advice", "followed", "metric", "expected"),
    [
        ("score a.csv --metric recall", "--pos-label", "--pos-label hen", "recall", 2 / 3),
        ("score s.csv --scores --metric recall", "--threshold", "--threshold 0.5", "recall", 0.5),
        ("score a.csv --weight-col w --interval", "--cluster-col", "--cluster-col site", "accuracy", 5 / 6),
        ("score a.csv --cluster-col site", "--interval", "--interval", "accuracy", 0.8),
        ("score a.csv --slices", "--by", "--by site", "accuracy", 0.8),
        ("score a.csv --require accuracy>=baseline", "--baseline", "--baseline a.counts", "accuracy", 0.8),
        ("score a.csv --baseline w.counts", "--weight-col", "--weight-col w", "accuracy", 5 / 6),
    ],
)
def test_advice_names_a_flag_that_gives_the_number(fastf1_in, words, advice, followed, metric, expected):
    command = fastf1_in(a_csv=ROWS, s_csv=SCORES)
    command("score a.csv --save a.counts")
    command("score a.csv --weight-col w --save w.counts")
    refused = command(words)
    refused.assert_refused(advice)
    assert "`" not in refused.err
    assert command(f"{words} {followed} --format json").json["metrics"][metric] == pytest.approx(expected)


def test_an_area_of_labels_asks_for_scores_and_not_for_a_positive_class(fastf1_in):
    fastf1_in(a_csv=ROWS)("score a.csv --metric roc_auc").assert_refused("--scores")
