"""What a release offers and what it saves. Run as a script, it records the installed version in data/.

The files there were made by version 1.0.0, commit b775726. They are never made again: a failure in
test_release.py means that a user's program, file or pickle would break.
"""

import contextlib
import copy
import csv
import dataclasses
import inspect
import io
import json
import pickle
import warnings
from pathlib import Path

import numpy as np
from sklearn.tree import DecisionTreeClassifier

import fastf1
from fastf1._cli import commands

DATA = Path(__file__).with_name("data")

TRUE, PRED = [0, 0, 1, 1, 2, 2, 2, 1], [0, 1, 1, 1, 2, 0, 2, 2]
WEIGHTS = [1, 0.5, 2, 1, 0.25, 1, 3, 1]
BINARY, SCORES = [0, 0, 1, 1, 1, 0, 1, 1], [0.1, 0.6, 0.7, 0.4, 0.9, 0.2, 0.8, 0.55]
PROBABILITIES = np.eye(3)[PRED] * 0.4 + 0.2
NAMES = np.array(["cat", "dog", "émeu"])
MATRICES = np.array([[[1, 0, 1], [0, 1, 0], [1, 1, 0]], [[1, 0, 0], [0, 1, 1], [1, 1, 0]]])
TABLE = {"y_true": TRUE, "y_pred": PRED, "w": WEIGHTS, "site": list("nsnsnsnn"), "day": [1, 1, 2, 2] * 2}


def saved_counts():
    counts, multilabel = fastf1.Counts, fastf1.MultilabelCounts
    days = np.array(TABLE["day"], "datetime64[D]")
    return {
        "empty": counts(),
        "integers": counts().update(TRUE, PRED),
        "booleans": counts().update(np.array(TRUE) > 0, np.array(PRED) > 0),
        "floats": counts().update(np.array(TRUE, float), np.array(PRED, float)),
        "wide": counts().update(np.array(TRUE, np.uint64) + 2**63, np.array(PRED, np.uint64) + 2**63),
        "text": counts().update(NAMES[TRUE], NAMES[PRED]),
        "weighted": counts().update(TRUE, PRED, WEIGHTS),
        "no-pairs": counts(pairs=False).update(TRUE, PRED),
        "no-pairs-weighted": counts(pairs=False).update(TRUE, PRED, WEIGHTS),
        "chosen": counts(labels=[2, 0, 1, 7], ignore=-100).update([*TRUE, -100], [*PRED, 1]),
        "multilabel-empty": multilabel(),
        "multilabel": multilabel().update(*MATRICES),
        "multilabel-weighted": multilabel().update(*MATRICES, WEIGHTS[:3]),
        "multilabel-named": multilabel(labels=["c", "a", "b"]).update(*MATRICES),
        "multilabel-sets": multilabel().update_sets([["a", "b"], [], ["c"]], [["a"], ["c"], ["c"]]),
        "grouped": fastf1.count(TABLE, by="site"),
        "grouped-twice": fastf1.count(TABLE, weight="w", by=["site", "day"]),
        "grouped-no-pairs": fastf1.count(TABLE, by="day", pairs=False, ignore=-100),
        "grouped-dates": fastf1.count(TABLE | {"day": days}, by="day"),
    }


def raised(function, *arguments, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        try:
            function(*arguments, **options)
        except Exception as error:
            return error
    raise AssertionError(f"{function} raised nothing")


def pickled_objects():
    scorers = ["f1", "f2_macro", "precision_micro", "recall_weighted", "jaccard_macro", "accuracy"]
    scorers += ["balanced_accuracy", "matthews_corrcoef", "cohen_kappa"]
    scorers += ["positive_likelihood_ratio", "neg_negative_likelihood_ratio"]
    boosting = {
        "default": {},
        "threshold": {"metric": "f1", "threshold": 0.75},
        "average": {"metric": "recall", "average": "macro"},
        "loss": {"metric": "hamming_loss"},
    }
    counts = fastf1.Counts().update(TRUE, PRED)
    return {
        "counts": saved_counts(),
        "scorers": {name: fastf1.get_scorer(name) for name in scorers},
        "lightgbm": {name: fastf1.lightgbm_metric(**options) for name, options in boosting.items()},
        "xgboost": {name: fastf1.xgboost_metric(**options) for name, options in boosting.items()},
        "results": {
            "interval": counts.interval(n_resamples=200),
            "comparison": fastf1.compare(TRUE, PRED, TRUE, n_resamples=200),
            "threshold": fastf1.best_threshold(BINARY, SCORES),
            "offsets": fastf1.tune_offsets(NAMES[TRUE * 5], np.tile(PROBABILITIES, (5, 1)), labels=NAMES),
            "report": counts.report(),
        },
        "errors": {
            "warning": fastf1.UndefinedMetricWarning("Without scikit-learn."),
            "warning of both": raised(fastf1.precision_score, [0, 1], [0, 0]),
            "parameter": type(raised(counts.f1, "mean")).__mro__[1]("Without scikit-learn."),
            "parameter of both": raised(counts.f1, "mean"),
            "label": raised(fastf1.Counts().update, [0, None], [0, 1]),
            "too large": raised(fastf1.confusion_matrix, np.arange(200_000), np.arange(200_000)),
        },
        "names": {name: getattr(fastf1, name) for name in fastf1.__all__},
        "methods": {"f1": counts.f1, "from_pairs": fastf1.Counts.from_pairs},
    }


def use_counts(counts):
    if isinstance(counts, fastf1.GroupedCounts):
        return [[[str(key), use_counts(group)] for key, group in (counts + counts).items()]]
    used = [type(counts).__name__, counts.n_samples]
    used += [column.tolist() for column in (counts.labels, counts.tp, counts.fp, counts.fn, counts.tn)]
    if counts.n_samples:
        used += [(counts + counts).score(name, zero_division=0) for name in ("f1_macro", "accuracy")]
    with contextlib.suppress(ValueError, AttributeError):  # not every kind has these, which is recorded too
        used.append(counts.confusion_matrix().tolist())
    if isinstance(counts, fastf1.MultilabelCounts):
        return [*used, counts.n_samples and counts.f1("samples", zero_division=0)]
    if counts.labels.dtype == np.int64 and counts.n_samples:  # shows that the options were kept
        with warnings.catch_warnings(), contextlib.suppress(ValueError):
            warnings.simplefilter("ignore")
            used.append(copy.copy(counts).update([-100, 1], [1, 1]).support.tolist())
    return used


def use_scorer(scorer):
    rows = np.array(SCORES)[:, None]
    return scorer(DecisionTreeClassifier().fit(rows, rows > 0.5), rows, BINARY)


def use_result(result):
    if isinstance(result, str):
        return result
    used = [type(result).__name__, {k: np.asarray(v).tolist() for k, v in dataclasses.asdict(result).items()}]
    if isinstance(result, fastf1.Offsets):
        used += [result.held_out_gain, result.predict(PROBABILITIES).tolist()]
    return used


def use_error(error):
    bases = (ValueError, TypeError, MemoryError, fastf1.UndefinedMetricWarning)
    return [type(error).__name__, str(error), [base.__name__ for base in bases if isinstance(error, base)]]


# For each pickle, what a program would go on to do with the objects in it.
USES = {
    "counts": use_counts,
    "scorers": use_scorer,
    "lightgbm": lambda metric: metric(BINARY, SCORES, WEIGHTS),
    "xgboost": lambda metric: [metric.__name__, metric(BINARY, SCORES, sample_weight=WEIGHTS)],
    "results": use_result,
    "errors": use_error,
    "names": lambda thing: thing is getattr(fastf1, thing.__name__),
    "methods": lambda method: method.__name__,
}


def parameters(function):
    """Each parameter's name, whether it may be given by position, and its default."""
    return [
        [p.name, p.kind is not p.KEYWORD_ONLY, None if p.default is p.empty else repr(p.default)]
        for p in inspect.signature(function).parameters.values()
    ]


def signatures():
    """The parameters of each public callable, and None for each attribute."""
    found = {}
    for name in fastf1.__all__:
        thing = getattr(fastf1, name)
        is_warning = inspect.isclass(thing) and issubclass(thing, Warning)
        found[name] = None if is_warning else parameters(thing)
        if inspect.isclass(thing) and not is_warning:
            for member, value in inspect.getmembers(thing):
                if not member.startswith("_"):
                    found[f"{name}.{member}"] = parameters(value) if callable(value) else None
    return found


def flags():
    """Each option of each command, with whether it takes a value and its choices."""
    return {
        f"{name} {flag}": [not option.is_flag, list(getattr(option.type, "choices", ()))]
        for name, command in commands.fastf1.commands.items()
        for option in command.params
        for flag in option.opts
        if flag.startswith("-")
    }


FILES = {
    "rows.csv": TABLE,
    "binary.csv": {
        "gold": np.array(["no", "yes"])[BINARY],
        "guess": np.where(np.array(SCORES) > 0.5, "yes", "no"),
    },
    "truth.csv": {"id": range(8), "y_true": TRUE, "site": TABLE["site"]},
    "a.csv": {"id": range(7, -1, -1), "y_pred": PRED[::-1]},
    "b.csv": {"id": range(8), "y_pred": [*TRUE[:7], 0]},
    "untidy.csv": {"id": [0, 1, 2, 3, 4, 5, 5, 9], "y_pred": PRED},
    "tags.csv": {"id": range(3), **dict(zip("abc", MATRICES[0].T, strict=True))},
    "tag-scores.csv": {"id": range(3), **dict(zip("abc", MATRICES[1].T * 0.5 + 0.2, strict=True))},
}
JOBS = [
    "score rows.csv --metric f2_macro --interval --require accuracy>=0.5",
    "score rows.csv --require f1_macro>0.99",
    "score rows.csv --by site --by day --weight-col w",
    "score rows.csv --interval --cluster-col day",
    "score binary.csv --true-col gold --pred-col guess --pos-label yes",
    "score b.csv --truth truth.csv",
    "score a.csv --truth truth.csv --on id",
    "score untidy.csv --truth truth.csv --on id",
    "score untidy.csv --truth truth.csv --on id --missing drop --extra drop --repeated first",
    "score untidy.csv --truth truth.csv --on id --missing-as 0 --extra drop --repeated last",
    "score tag-scores.csv --truth tags.csv --on id --multilabel --threshold 0.6 --interval",
    "score absent.csv",
    "merge integers.counts weighted.counts",
    "merge multilabel-sets.counts",
    "merge grouped-twice.counts",
    "compare a.csv b.csv --truth truth.csv --on id --metric accuracy",
]
RESAMPLED = {"low", "high", "p_value"}  # their keys stay, but another release may draw other resamples


def write_files(folder):
    for name, columns in FILES.items():
        with open(folder / name, "w", newline="") as file:
            csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])


def run_job(job, folder):
    """The exit status and the JSON of a command on the files in `folder`, and the counts in data/."""
    homes = {".csv": folder, ".counts": DATA}
    words = [str(homes[Path(w).suffix] / w) if Path(w).suffix in homes else w for w in job.split()]
    out = io.TextIOWrapper(io.BytesIO(), encoding="utf-8")
    with contextlib.redirect_stdout(out):
        status = commands.run([*words, "--format", "json"])
    out.seek(0)

    def steady(fields):
        return {key: type(value).__name__ if key in RESAMPLED else value for key, value in fields.items()}

    return [status, json.loads(out.read() or "null", object_hook=steady)]


def record(folder):
    DATA.mkdir()
    uses = {}
    for kind, objects in pickled_objects().items():
        (DATA / f"{kind}.pickle").write_bytes(pickle.dumps(objects, protocol=4))
        uses[kind] = {name: USES[kind](thing) for name, thing in objects.items()}
    for name, counts in saved_counts().items():
        counts.save(DATA / f"{name}.counts")
    write_files(folder)
    jobs = {job: run_job(job, folder) for job in JOBS}
    for name, entries in {"uses": uses, "signatures": signatures(), "flags": flags(), "jobs": jobs}.items():
        lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
        (DATA / f"{name}.json").write_text(f"{{\n{lines}\n}}\n")


if __name__ == "__main__":
    record(Path.cwd())
