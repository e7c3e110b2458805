"""Uses an installed fastf1 as one extra allows, or "alone". scripts/check-install runs it."""

import os
import subprocess
import sys
from pathlib import Path

import fastf1
import fastf1.seqeval

TRUE, PRED = [0, 0, 0, 1], [0, 1, 1, 1]
COUNTS = fastf1.Counts().update(TRUE, PRED)
DIGITS = Path(__file__).parents[1] / "examples" / "digits.csv"


def command(*arguments):
    program = Path(sys.executable).with_name("fastf1")
    return subprocess.run([program, *arguments], capture_output=True, text=True)


def alone():
    fastf1.show_config()
    assert Path(fastf1.__file__).with_name("py.typed").is_relative_to(sys.prefix)
    assert fastf1.f1_score(TRUE, PRED, average="macro") == COUNTS.f1() == 0.5
    assert 'pip install ".[cli]"' in command("score", DIGITS).stderr
    for name in fastf1.__all__:  # each is imported when it is first used
        getattr(fastf1, name)
    assert fastf1.roc_auc_score(TRUE, [0.1, 0.2, 0.3, 0.4]) == 1
    assert fastf1.RankCounts(k=2).update([[1]], [[0, 1]]).score("precision@2") == 0.5
    assert fastf1.seqeval.f1_score([["B-PER", "O"]], [["B-PER", "O"]]) == 1
    COUNTS.save("alone.counts")
    assert fastf1.evaluate("alone.counts", require="accuracy>=0.5", report="alone.html").passed
    assert fastf1.compare(TRUE * 50, PRED * 50, TRUE * 50, "roc_auc").b == 1
    assert fastf1.ScoreCounts().update([0, 1], [[0.9, 0.1], [0.2, 0.8]]).score("roc_auc_ovr") == 1
    needs = {
        "cli": lambda: fastf1.count(DIGITS),
        "plot": lambda: fastf1.plot_confusion_matrix(COUNTS),
        "sklearn": lambda: fastf1.get_scorer("f1"),
        "sparse": lambda: COUNTS.confusion_matrix(sparse=True),
    }
    for extra, call in needs.items():
        try:
            call()
        except ModuleNotFoundError as error:
            assert f'pip install ".[{extra}]"' in str(error)
        else:
            raise AssertionError(f"{extra} worked without its extra")


def cli():
    assert "0.8081" in command("score", DIGITS, "--save", "digits.counts").stdout
    assert "0.8081" in command("merge", "digits.counts").stdout
    Path("truth.csv").write_text("id,y_true\n1,cat\n2,hen\n")
    Path("pred.jsonl").write_text('{"id": 2, "y_pred": "hen"}\n{"id": 1, "y_pred": "cat"}\n')
    joined = command("score", "pred.jsonl", "--truth", "truth.csv", "--on", "id", "--require", "accuracy>=1")
    assert joined.returncode == 0, joined.stderr


def dask():
    import dask.array

    assert fastf1.count({"y_true": dask.array.from_array(TRUE, 2), "y_pred": PRED}).f1() == 0.5


def plot():
    assert len(fastf1.plot_confusion_matrix(COUNTS).images) == 1


def sklearn():
    from sklearn.dummy import DummyClassifier

    rows = [[0]] * 4
    assert fastf1.get_scorer("recall_macro")(DummyClassifier().fit(rows, TRUE), rows, TRUE) == 0.5


def spark():
    from pyspark.sql import SparkSession

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    local = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
    }
    with SparkSession.builder.master("local[1]").config(map=local).getOrCreate() as session:
        assert fastf1.count(session.read.csv(str(DIGITS), header=True)).n_samples == 1797


def sparse():
    assert COUNTS.confusion_matrix(sparse=True).nnz == 3


globals()[sys.argv[1]]()
print(f"fastf1 works on Python {sys.version.split()[0]}: {sys.argv[1]}")
