"""What the second release saves, in every count type. Run as a script, it records that in second/.

The files there were made by commit afaf67a, and are never made again.
"""

import contextlib
import json
import pickle
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pin

import fastf1

DATA = Path(__file__).with_name("second")

SITES = list("nsnsnsnn")
SETS = [["a", "b"], ["b"], ["c"], ["a"], ["a", "c"], ["b"], ["c"], ["a"]]
RANKED = [["a", "c"], ["b", "a"], ["a", "c"], ["b"], ["c", "a"], ["c", "b"], ["c"], ["a", "b"]]
TAGS = [["B-PER", "I-PER", "O"], ["B-LOC"], ["O", "B-LOC"], ["B-PER", "O"]] * 2
GUESSED_TAGS = [["B-PER", "O", "O"], ["B-LOC"], ["O", "I-LOC"], ["B-PER", "B-LOC"]] * 2
METRICS = ["f1_macro", "f1_micro", "f1_samples", "accuracy", "hamming_loss", "roc_auc", "average_precision"]
METRICS += ["precision@1", "recall@2", "ndcg@2"]


def saved_counts():
    multilabel, spans, thresholds = fastf1.MultilabelCounts, fastf1.SpanCounts, fastf1.ThresholdCounts
    frames = [pd.DataFrame(matrix, columns=["z", "x", "y"]) for matrix in pin.MATRICES]
    unknown = np.where(np.eye(3, dtype=bool), -1, pin.MATRICES[0])
    answers = np.array(["no", "yes", "?"])[[*pin.BINARY[:-1], 2]]

    def by_site(true, pred, **options):
        table = {"y_true": true, "y_pred": pred, "site": SITES, "w": pin.WEIGHTS}
        return fastf1.count(table, by="site", **options)

    return {
        "labels": fastf1.Counts(["dog", "cat"], "émeu").update(pin.NAMES[pin.TRUE], pin.NAMES[pin.PRED]),
        "multilabel-samples": multilabel().update_sets(SETS, RANKED),
        "multilabel-kept": multilabel(keep_samples=True).update(*pin.MATRICES),
        "multilabel-not-kept": multilabel(keep_samples=False).update(*pin.MATRICES),
        "multilabel-frames": multilabel().update(*frames),
        "multilabel-unknown": multilabel(["c", "a", "b"], ignore=-1).update(unknown, pin.MATRICES[1]),
        "thresholds-empty": thresholds(),
        "thresholds": thresholds().update(pin.BINARY, np.float32(pin.SCORES)),
        "thresholds-options": thresholds("yes", 1, ignore="?").update(answers, pin.SCORES, pin.WEIGHTS),
        "thresholds-1-2": thresholds(1).update(np.add(pin.BINARY, 1), pin.SCORES),
        "ranks-empty": fastf1.RankCounts(2),
        "ranks": fastf1.RankCounts(2).update(SETS, RANKED),
        "ranks-weighted": fastf1.RankCounts(2).update(SETS, RANKED, pin.WEIGHTS),
        "spans-empty": spans(),
        "spans": spans().update(TAGS, GUESSED_TAGS),
        "spans-options": spans("IOB2", tags=["O", "B-PER"], ignore=-100, labels=["PER"]).update(
            [[1, -100, 0], [1, 1, 0]], [[1, 0, 1], [1, 0, 0]], [1, 0.5]
        ),
        "grouped-labels": by_site(pin.TRUE, pin.PRED, labels=[2, 1], weight="w"),
        "grouped-multilabel": by_site(SETS, RANKED, multilabel=True),
        "grouped-thresholds": by_site(pin.BINARY, pin.SCORES, scores=True),
        "grouped-thresholds-weighted": by_site(pin.BINARY, pin.SCORES, scores=True, weight="w", decimals=1),
        "grouped-ranks": by_site(SETS, RANKED, top_k=2),
        "grouped-spans": by_site(TAGS, GUESSED_TAGS, spans=True),
    }


def pickled_objects():
    areas = fastf1.ThresholdCounts().update(pin.BINARY, pin.SCORES)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return pin.pickled_objects() | {
            "counts": saved_counts(),
            "names": {name: getattr(fastf1, name) for name in fastf1.__all__ if name.islower()},
            "scorers": {name: fastf1.get_scorer(name) for name in ("f1", "roc_auc", "average_precision")},
            "results": pin.pickled_objects()["results"] | {"area": areas.interval(), "best": areas.best()},
        }


def use_counts(counts):
    """Every score that the counts give, and whether they give its interval, which may need the samples."""
    if isinstance(counts, fastf1.GroupedCounts):
        return {str(key): use_counts(group) for key, group in (counts + counts).items()}
    used = {"type": type(counts).__name__, "n_samples": counts.n_samples}
    for name in ("labels", "tp", "fp", "fn", "tn", "thresholds", "positives", "negatives", "k", "scheme"):
        if hasattr(counts, name):
            used[name] = np.asarray(getattr(counts, name)).tolist()
    for metric in METRICS:
        with warnings.catch_warnings(), contextlib.suppress(ValueError):
            warnings.simplefilter("ignore")
            used[metric] = counts.score(metric)
            used[f"interval of {metric}"] = counts.interval(metric, n_resamples=100).estimate
    return used


USES = {kind: use for kind, use in pin.USES.items() if kind != "methods"} | {"counts": use_counts}


def record():
    DATA.mkdir()
    uses, objects = {}, pickled_objects()
    for kind, use in USES.items():
        (DATA / f"{kind}.pickle").write_bytes(pickle.dumps(objects[kind], protocol=4))
        uses[kind] = {name: use(thing) for name, thing in objects[kind].items()}
    for name, counts in saved_counts().items():
        counts.save(DATA / f"{name}.counts")
    for name, entries in {"uses": uses, "signatures": pin.signatures(), "flags": pin.flags()}.items():
        lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
        (DATA / f"{name}.json").write_text(f"{{\n{lines}\n}}\n")


if __name__ == "__main__":
    record()
