"""fastf1.torch.Metrics, against scikit-learn and inside torchmetrics' own containers."""

import io
import math
import pickle
import subprocess
import sys

import pytest
from sklearn import metrics as sk

import fastf1

torch = pytest.importorskip("torch")
torchmetrics = pytest.importorskip("torchmetrics")
Metrics, MetricCollection = fastf1.torch.Metrics, torchmetrics.MetricCollection

torch.manual_seed(0)
LABELS, MATRIX = torch.randint(4, (120,)), torch.randint(2, (120, 4))
LOGITS = torch.randn(120, 4, dtype=torch.float64) + torch.eye(4)[LABELS]
PROBA, TOP = LOGITS.softmax(1), LOGITS.argmax(1)
SIDES, LOGIT = MATRIX[:, 0], LOGITS[:, 0]
F1 = sk.f1_score(LABELS, TOP, average="macro")
AUC = sk.roc_auc_score(LABELS, PROBA, multi_class="ovr")


def fed(metric, *tensors):
    for batch in zip(*(tensor.split(16) for tensor in tensors), strict=True):
        metric.update(*batch)
    return metric


def floats(scores):
    return pytest.approx({name: score.item() for name, score in scores.items()}, nan_ok=True, abs=1e-7)


CASES = {
    "logits": ({}, LOGITS, LABELS, {"f1_macro": F1, "cohen_kappa": sk.cohen_kappa_score(LABELS, TOP)}),
    "predicted labels": ({}, TOP, LABELS, {"f1_macro": F1}),
    "probabilities": ({}, PROBA, LABELS, {"f1_macro": F1, "roc_auc_ovr": AUC}),
    "losses of logits": ({"logits": True}, LOGITS, LABELS, {"log_loss": sk.log_loss(LABELS, PROBA)}),
    "masks": ({"logits": True}, LOGITS.view(40, 3, 4).mT, LABELS.view(40, 3), {"roc_auc_ovr": AUC}),
    "tokens": ({"axis": -1}, LOGITS.view(30, 4, 4), LABELS.view(30, 4), {"f1_macro": F1}),
    "padding": (
        {"ignore": -100},
        torch.cat([PROBA[:20], PROBA]),
        torch.cat([torch.full((20,), -100), LABELS]),
        {"f1_macro": F1, "roc_auc_ovr": AUC},
    ),
    "one logit": (
        {"logits": True, "threshold": 0.25},
        LOGIT,
        SIDES,
        {"f1": sk.f1_score(SIDES, LOGIT >= 0.25), "roc_auc": sk.roc_auc_score(SIDES, LOGIT)},
    ),
    "a column of probabilities": (
        {"threshold": 0.3},
        PROBA[:, :1],
        SIDES,
        {
            "f0.5": sk.fbeta_score(SIDES, PROBA[:, 0] >= 0.3, beta=0.5),
            "log_loss": sk.log_loss(SIDES, PROBA[:, 0]),
        },
    ),
    "two columns": (
        {},
        LOGITS[:, :2].softmax(1),
        SIDES,
        {"roc_auc": sk.roc_auc_score(SIDES, LOGITS[:, 1] - LOGIT)},
    ),
    "predicted sets": (
        {"multilabel": True},
        LOGITS > 0,
        MATRIX,
        {"accuracy": sk.accuracy_score(MATRIX, LOGITS > 0)},
    ),
    "labels at a threshold": (
        {"multilabel": True, "threshold": 0},
        LOGITS,
        MATRIX,
        {"f1_samples": sk.f1_score(MATRIX, LOGITS >= 0, average="samples", zero_division=0)},
    ),
    "scores of labels": (
        {"multilabel": True, "logits": True, "threshold": 0},
        LOGITS,
        MATRIX,
        {
            "f1_micro": sk.f1_score(MATRIX, LOGITS >= 0, average="micro"),
            "roc_auc_macro": sk.roc_auc_score(MATRIX, LOGITS),
        },
    ),
    "ranks": ({}, LOGITS, LABELS, {"recall@2": sk.top_k_accuracy_score(LABELS, LOGITS), "f1_macro": F1}),
    "ranked ids": ({}, (-LOGITS).argsort(), LABELS, {"precision@1": sk.accuracy_score(LABELS, TOP)}),
}


@pytest.mark.parametrize(("options", "preds", "target", "expected"), CASES.values(), ids=CASES)
def test_scores_are_scikit_learns(options, preds, target, expected):
    metrics = Metrics(list(expected), zero_division=0, **options)
    assert expected == floats(metrics.clone()(preds, target))
    assert expected == floats(fed(metrics, preds, target).compute())

    assert metrics.state_dict() == {}
    metrics.persistent(True)
    torch.save(metrics.state_dict(), file := io.BytesIO())
    loaded = Metrics(list(expected), zero_division=0, **options)
    loaded.load_state_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
    assert expected == floats(loaded.compute())


def test_one_name_gives_a_tensor_and_takes_weights():
    weights = torch.rand(120)
    score = fed(Metrics("f1_macro"), LOGITS.clone().requires_grad_(), LABELS, weights).compute()
    assert score.item() == pytest.approx(sk.f1_score(LABELS, TOP, average="macro", sample_weight=weights))
    assert [Metrics(m).higher_is_better for m in ("f1", "log_loss", ["f1", "log_loss"])] == [
        True,
        False,
        None,
    ]


@pytest.mark.parametrize("one_score", [False, True])
def test_only_the_areas_keep_the_scores(one_score):
    def saved_bytes(name):
        preds, metric = torch.rand(20_000, 2).softmax(1), Metrics(name)
        metric.update(preds[:, 0] if one_score else preds, torch.randint(2, (20_000,)))
        metric.persistent(True)
        return len(metric.state_dict()["counts"])

    assert saved_bytes("log_loss") < 3000 < 50_000 < saved_bytes("roc_auc")


def test_forward_scores_the_batch_and_counts_it_once():
    metrics = Metrics(["f1_macro", "roc_auc_ovr"], prefix="val_", ignore=-100)
    nothing = {"val_f1_macro": math.nan, "val_roc_auc_ovr": math.nan}
    assert nothing == floats(metrics(PROBA[:0], LABELS[:0]))
    assert nothing == floats(metrics(PROBA[:2], torch.tensor([-100, -100])))
    for preds, target in zip(PROBA.split(3), LABELS.split(3), strict=True):  # each lacks a class
        expected = sk.f1_score(target, preds.argmax(1), average="macro")
        assert metrics(preds, target)["val_f1_macro"].item() == pytest.approx(expected)
    assert floats(metrics.compute()) == {"val_f1_macro": F1, "val_roc_auc_ovr": AUC}
    assert Metrics("positive_likelihood_ratio")([1, 1], [1, 1]).isnan()


def test_copies_are_apart():
    metrics = fed(Metrics(["f1_macro"], prefix="train_"), LOGITS[:60], LABELS[:60])
    before = floats(metrics.compute())
    clone, unpickled = metrics.clone(prefix="val_"), pickle.loads(pickle.dumps(metrics))
    for copy in (clone.to("cpu").half(), unpickled.to(torch.float16)):
        assert fed(copy, LOGITS[60:], LABELS[60:])["f1_macro"].compute().item() == pytest.approx(F1)
    assert list(clone.compute()) == ["val_f1_macro"]
    clone["val_f1_macro"].reset()
    assert fed(clone, LABELS, LABELS).compute() == {"val_f1_macro": 1}
    assert before == {"train_f1_macro": metrics["f1_macro"].compute().item()}
    metrics.merge_state(fed(Metrics(["f1_macro"]), LOGITS[60:], LABELS[60:]))
    assert floats(metrics.compute()) == {"train_f1_macro": F1}


def test_results_follow_the_device():
    assert fed(Metrics("f1_macro"), LOGITS, LABELS).to("meta").compute().is_meta


def test_a_collection_groups_only_what_has_the_same_counts():
    used = Metrics("accuracy")
    used.update(LABELS[:16], LABELS[:16])
    collection = MetricCollection(
        {
            "f1": Metrics("f1_macro"),
            "accuracy": Metrics("accuracy"),
            "areas": Metrics(["roc_auc_ovr"]),
            "ignoring": Metrics("accuracy", ignore=0),
            "used": used,
            "theirs": torchmetrics.F1Score("multiclass", num_classes=4, average="macro"),
        }
    )
    n_hits = (TOP == LABELS).sum().item()
    expected = {
        "f1": F1,
        "accuracy": n_hits / 120,
        "roc_auc_ovr": AUC,
        "ignoring": sk.accuracy_score(LABELS[LABELS != 0], TOP[LABELS != 0]),
        "used": (n_hits + 16) / 136,
        "theirs": F1,
    }
    for _ in range(2):
        fed(collection, PROBA[:40], LABELS[:40])
        collection(PROBA[40:80], LABELS[40:80])
        assert collection["f1"].compute() > 0
        assert expected == floats(fed(collection, PROBA[80:], LABELS[80:]).compute())
        collection.reset()
        expected["used"] = expected["accuracy"]
    assert [group for group in collection.compute_groups.values() if len(group) > 1] == [["accuracy", "f1"]]


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (Metrics("accuracy", ignore=0), "`ignore=None` and with `ignore=0`"),
        (Metrics("log_loss"), "compute group"),
    ],
)
def test_a_wrong_group_is_refused(other, message):
    collection = MetricCollection({"a": Metrics("f1_macro"), "b": other}, compute_groups=[["a", "b"]])
    with pytest.raises(ValueError, match=message):
        fed(collection, PROBA, LABELS).compute()


@pytest.mark.parametrize(
    ("names", "options", "preds", "target", "advice"),
    [
        (["roc_auc_ovr"], {}, LOGITS, LABELS, {"logits": True}),
        (["f1"], {}, PROBA[:, 0], SIDES, {"threshold": 0.5}),
        (["f1", "roc_auc"], {"logits": True}, LOGIT, SIDES, {"threshold": 0}),
        (["f1_micro"], {"multilabel": True}, LOGITS, MATRIX, {"threshold": 0}),
        (["f1_micro", "roc_auc_macro"], {"multilabel": True}, PROBA, MATRIX, {"threshold": 0.5}),
        (["roc_auc_macro"], {}, PROBA, MATRIX, {"multilabel": True}),
        (["f1_macro"], {}, LOGITS.view(40, 3, 4), LABELS.view(40, 3), {"axis": 2}),
    ],
)
def test_nothing_is_guessed(names, options, preds, target, advice):
    ((name, value),) = advice.items()
    with pytest.raises(ValueError, match=f"{name}={value}"):
        Metrics(names, **options).update(preds, target)
    assert all(0 < score < 1 for score in Metrics(names, **options, **advice)(preds, target).values())


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        ([], {}, "one or more"),
        ("f1_marco", {}, "f1_marco"),
        ("f1_samples", {}, "several labels"),
        ("matthews_corrcoef", {"multilabel": True}, "one label a sample"),
        ("precision@1", {"ignore": -100}, "takes no `ignore=`"),
        ("f1", {"logits": "yes"}, "logits"),
        ("f1", {"prefix": None}, "prefix"),
        ("f1", {"num_classes": 3}, "num_classes"),
    ],
)
def test_bad_options_are_refused_before_training(names, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Metrics(names, **options)


@pytest.mark.parametrize("call", ["update", "forward"])
def test_a_batch_that_one_count_refuses_reaches_none(call):
    metrics = fed(Metrics(["recall@2", "roc_auc_ovr"]), PROBA, LABELS)
    with pytest.raises(ValueError, match="logits="):
        getattr(metrics, call)(-LOGITS, LABELS)
    assert floats(metrics.compute()) == {
        "recall@2": sk.top_k_accuracy_score(LABELS, PROBA),
        "roc_auc_ovr": AUC,
    }


def test_pytorch_is_imported_only_when_asked_for():
    program = """
import pydoc, sys, fastf1
sys.modules["torch"] = None
pydoc.render_doc(fastf1)
fastf1.torch
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "line 5" in run.stderr
    assert "the 'torch' extra" in run.stderr
