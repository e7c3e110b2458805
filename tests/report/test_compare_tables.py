"""The release decision: every type of counts, slices, and gates that allow for noise."""

import numpy as np
import pytest
import toy

import fastf1

N = 2400
RANDOM = np.random.default_rng(0)
SITES, DEVICES, USERS = np.array(["n", "s", "w"])[np.arange(N) % 3], np.arange(N) // 3 % 2, np.arange(N) // 12
LABELS = RANDOM.integers(3, size=N)
TAGS = np.array(["O", "B-X", "I-X"])[RANDOM.integers(3, size=(N, 4))]


def guesses(right):
    return np.where(RANDOM.random(N) < right, LABELS, RANDOM.integers(3, size=N))


def probabilities(lead):
    values = np.exp(RANDOM.normal(size=(N, 3)) + np.eye(3)[LABELS] * np.reshape(lead, (-1, 1)))
    return values / values.sum(axis=1, keepdims=True)


def models(make, good, bad):
    """B is as good as A, but in the south."""
    return make(np.full(N, good)), make(np.where(SITES == "s", bad, good))


def spoiled(right):
    return np.where(RANDOM.random(TAGS.shape) < right[:, np.newaxis], TAGS, "O").tolist()


A, B = models(probabilities, 1.5, 0.5)
# The truth, both predictions, a metric, and the options of compare_tables and of compare.
CASES = {
    "labels": (LABELS, *models(guesses, 0.8, 0.5), "f1_macro", {}, {}),
    "scores": (LABELS == 0, A[:, 0], B[:, 0], "roc_auc", {"scores": True}, {}),
    "greatest": (LABELS, A.tolist(), B.tolist(), "accuracy", {"scores": True}, None),
    "per class": (LABELS, A.tolist(), B.tolist(), "roc_auc_ovr", {"scores": True}, {}),
    "ranks": (LABELS, (-A).argsort().tolist(), (-B).argsort().tolist(), "ndcg@2", {"top_k": 2}, {}),
    "spans": (TAGS.tolist(), *models(spoiled, 0.9, 0.7), "f1_micro", {"spans": True}, {"spans": True}),
    "multilabel": (
        np.eye(3, dtype=int)[LABELS].tolist(),
        *((side > 0.4).astype(int).tolist() for side in (A, B)),
        "f1_macro",
        {"multilabel": True},
        {},
    ),
    "toy": (LABELS, *models(guesses, 0.8, 0.5), "mean_distance", {"distances": True}, None),
}


@pytest.fixture(params=CASES.values(), ids=CASES)
def case(request):
    with toy.registered():
        yield request.param


def compared(case, **options):
    true, a, b, metric, counting, _ = case
    truth = {"y_true": true, "site": SITES, "device": DEVICES, "user": USERS, "w": 1.0 + USERS % 3}
    options = {"metrics": metric, "n_resamples": 500, "zero_division": 0} | counting | options
    return fastf1.compare_tables({"y_pred": a}, {"y_pred": b}, truth=truth, **options)


@pytest.mark.parametrize("units", ["rows", "weighted clusters"])
def test_tables_agree_with_arrays_and_with_counts(case, units):
    true, a, b, metric, counting, in_memory = case
    is_plain = units == "rows"
    found = compared(case, **({} if is_plain else {"cluster": "user", "weight": "w"})).to_dict()
    assert found["low"] < found["difference"] < found["high"] and found["p_value"] < 0.01
    if in_memory is None:
        table = {"y_true": true, "y_pred": b, "w": 1.0 + USERS % 3}
        assert found["b"] == pytest.approx(
            fastf1.count(table, weight=None if is_plain else "w", **counting).score(metric)
        )
        return
    options = in_memory | ({} if is_plain else {"clusters": USERS, "sample_weight": 1.0 + USERS % 3})
    expected = fastf1.compare(true, a, b, metric, n_resamples=500, **options)
    assert (found["a"], found["b"]) == pytest.approx((expected.a, expected.b))
    assert found["high"] - found["low"] == pytest.approx(expected.high - expected.low, rel=0.2)


def test_a_significant_gate_finds_the_slice_that_is_worse(case):
    gate = f"{case[3]}{'<=' if case[3] == 'mean_distance' else '>='}baseline"
    result = compared(case, by="site", require_each_group=gate, significant=True)
    (verdict,) = result.to_dict()["requirements"]
    assert not result.passed and [failed["key"] for failed in verdict["failed"]] == [{"site": "s"}]


def test_each_slice_has_the_test_of_its_own_rows():
    metrics = ["roc_auc", "f1", "log_loss"]
    result = compared(CASES["scores"], metrics=metrics, threshold=0.4, by=["site", "device"], slices=True)
    groups = result.to_dict()["groups"]
    assert len(groups) == 3 + 2 + 6
    for group in groups[::3]:
        rows = np.all(
            [{"site": SITES, "device": DEVICES}[key] == value for key, value in group["key"].items()], axis=0
        )
        true, a, b = LABELS[rows] == 0, A[rows, 0], B[rows, 0]
        for name in metrics:
            preds = (a >= 0.4, b >= 0.4) if name == "f1" else (a, b)
            expected, found = (
                fastf1.compare(true, *preds, name, n_resamples=500),
                group["baseline"]["paired"][name],
            )
            assert (found["low"], found["high"]) == pytest.approx((expected.low, expected.high))


def test_noise_fails_a_plain_gate_but_no_significant_one():
    case, gate = (LABELS == 0, A[:, 0], probabilities(1.5)[:, 0], *CASES["scores"][3:]), "roc_auc>=baseline"
    options = {"by": ["site", "device"], "slices": True, "require_each_group": gate}
    assert not compared(case, **options).passed
    assert compared(case, **options, significant=True).passed


def test_a_slice_too_small_to_judge_is_never_passed():
    with pytest.warns(UserWarning, match="cannot be trusted"):
        result = compared(
            CASES["scores"], by="user", require_each_group="roc_auc>=baseline-0.5", significant=True
        )
    assert not result.passed and "too small" in str(result)


@pytest.mark.parametrize("name", ["labels", "multilabel", "per class"])
def test_significant_gates_on_each_class(name):
    true, a, b, *rest = CASES[name]
    gate = "roc_auc" if name == "per class" else "recall"
    options = {"require_each_class": f"{gate}>=baseline", "significant": True}
    assert not compared((true, a, b, *rest), **options).passed
    assert compared((true, b, a, *rest), **options).passed


@pytest.mark.parametrize("name", ["labels", "scores", "spans"])
def test_each_model_gets_its_intervals_too(name):
    found = compared(CASES[name], interval=True, cluster="user", by="site").to_dict()
    interval = found["intervals"][found["metric"]]
    assert interval["low"] < found["b"] < interval["high"] and len(found["groups"]) == 3


def test_refusals():
    with pytest.raises(ValueError, match="needs a requirement on the baseline"):
        compared(CASES["labels"], significant=True, require="accuracy>=0.5")
    with pytest.raises(ValueError, match="takes no `save=`"):
        compared(CASES["labels"], save="a.counts")
    with pytest.raises(ValueError, match="One model has one score a row"):
        compared((LABELS == 0, A[:, 0], B[:, :2].tolist(), "accuracy", {"scores": True}, None))
