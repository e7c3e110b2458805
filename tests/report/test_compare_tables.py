"""The release decision: every type of counts, slices, and gates that allow for noise."""

import itertools
import warnings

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
    truth["few"] = USERS % 10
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


def verdict_on(true, a, b, columns=(), **options):
    """What a significant gate found: whether it is met, and what failed or was too small."""
    truth = {"y_true": true, "site": SITES, **dict(columns)}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        result = fastf1.compare_tables(
            {"y_pred": a}, {"y_pred": b}, truth=truth, significant=True, n_resamples=500, **options
        )
    (found,) = result.to_dict()["requirements"]
    names = (
        [each["key"]["site"] if "key" in each else each["label"] for each in found.get(kind, [])]
        for kind in ("failed", "too_small")
    )
    return found["met"], *names


@pytest.mark.parametrize("doubt", ["a rare class", "few clusters", "few positives"])
def test_a_gross_loss_fails_though_its_interval_is_doubtful(doubt):
    true, a, b = (side.copy() for side in CASES["labels"][:3])
    options, south = {"require_each_group": "f1_macro>=baseline"}, np.flatnonzero(SITES == "s")
    if doubt == "a rare class":
        true[south[:3]] = 3
    elif doubt == "few clusters":
        options |= {"cluster": "user", "columns": {"user": np.where(SITES == "s", USERS % 20, USERS)}}
    else:
        true = (LABELS == 0) & ((SITES != "s") | (np.arange(N) < 130))
        a = true * 3 + np.random.default_rng(1).normal(size=N)
        b, options = (
            np.where(SITES == "s", -a, a),
            {"require_each_group": "roc_auc>=baseline", "scores": True},
        )
    assert verdict_on(true, a, b, by="site", **options) == (False, ["s"], [])
    assert verdict_on(true, b, a, by="site", **options)[:2] == (True, [])


def test_one_positive_that_is_lost_shows_nothing():
    true = (LABELS == 0) & (SITES != "s") | (np.arange(N) == 1)
    a = true + np.linspace(0, 0.4, N)
    b = np.where(SITES == "s", 0.45 * (np.arange(N) % 2 == 0) + 0.6 * (np.arange(N) % 5 == 0), a)
    for metric in ("recall", "roc_auc"):
        options = {"scores": True, "threshold": 0.5, "require_each_group": f"{metric}>=baseline"}
        assert verdict_on(true, a, b, by="site", **options) == (True, [], ["s"])


@pytest.mark.parametrize("fill", ["warn", np.nan])
def test_a_score_that_only_b_loses_is_unmet(fill):
    true, a = LABELS == 0, CASES["labels"][1]
    options = {"by": "site", "require_each_group": "precision>=baseline", "zero_division": fill}
    assert verdict_on(true, a == 0, (a == 0) & (SITES != "s"), **options) == (False, ["s"], [])
    options = {"require_each_class": "precision>=baseline-0.5", "zero_division": fill}
    assert verdict_on(LABELS, a, np.minimum(a, 1), **options) == (False, [2], [])


def test_a_model_that_hardly_changed_passes():
    a = CASES["labels"][1]
    b = np.where(np.arange(N) < 6, (a + 1) % 3, a)
    assert verdict_on(LABELS, a, b, require="accuracy>=baseline")[0]
    assert verdict_on(LABELS, a, b, by="site", require_each_group="accuracy>=baseline") == (True, [], [])


def test_a_better_model_passes_in_spite_of_a_rare_class():
    true, (_, b, a, *_) = np.where(np.arange(N) < 9, 3, LABELS), CASES["labels"]
    assert verdict_on(true, a, b, require="f1_macro>=baseline")[0]
    assert verdict_on(true, a, b, by="site", require_each_group="f1_macro>=baseline") == (True, [], [])


@pytest.mark.parametrize("weight", [1e-4, 1e4])
@pytest.mark.parametrize("kind", ["labels", "multilabel", "scores of labels"])
def test_a_class_is_too_small_by_its_rows_and_not_by_its_weight(kind, weight):
    true, options = np.where(np.arange(N) < 4, 3, LABELS), {"require_each_class": "recall>=baseline"}
    pred = true
    if kind != "labels":
        true, pred = (
            np.eye(4, dtype=dtype)[true].tolist() for dtype in (int, float if "of" in kind else int)
        )
        options |= {"multilabel": True, "scores": "of" in kind}
    assert verdict_on(true, pred, pred, {"w": np.full(N, weight)}, weight="w", **options) == (True, [], [3])


def test_a_class_that_either_model_makes_up_casts_doubt():
    a = CASES["labels"][1]
    for pair in itertools.permutations([a, np.where(np.arange(N) % 200 == 0, 3, a)]):
        with pytest.warns(UserWarning, match="too rare"):
            assert not fastf1.compare(LABELS, *pair, n_resamples=200).trusted


def test_hits_that_turn_into_misses_are_disagreements():
    true = np.eye(3, dtype=int)[LABELS[:400]]
    a, b = ({"y_pred": side.tolist()} for side in (true, true * (np.arange(400) >= 4)[:, np.newaxis]))
    with pytest.warns(UserWarning, match="differ on only 4 rows"):
        fastf1.compare_tables(
            a, b, truth={"y_true": true.tolist()}, multilabel=True, metrics="f1_macro", zero_division=0
        )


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


def test_many_small_files_give_the_interval_of_one(tmp_path):
    from pyarrow import parquet, table

    sides = [side[:160] for side in CASES["multilabel"][:3]]
    for name, column, side in zip("tab", ("y_true", "y_pred", "y_pred"), sides, strict=True):
        (tmp_path / name).mkdir()
        for start in range(0, 160, 4):
            parquet.write_table(
                table({column: side[start : start + 4]}), tmp_path / name / f"{start:03}.parquet"
            )
    options = {"truth": tmp_path / "t", "multilabel": True, "metrics": "f1_micro", "zero_division": 0}
    found, again = (
        fastf1.compare_tables(tmp_path / "a", tmp_path / "b", **options).to_dict() for _ in range(2)
    )
    expected = fastf1.compare(*sides, "f1_micro")
    assert found == again and "trusted" not in found
    assert found["high"] - found["low"] == pytest.approx(expected.high - expected.low, rel=0.2)


def test_dask_tables_are_refused_with_advice_that_works():
    dask, pandas = (pytest.importorskip(name) for name in ("dask.dataframe", "pandas"))
    true, *preds = CASES["labels"][:3]
    a, b = (dask.from_pandas(pandas.DataFrame({"y_true": true, "y_pred": pred}), 2) for pred in preds)
    with pytest.raises(ValueError, match="takes no Dask or Spark table"):
        fastf1.compare_tables(a, b, truth={"y_true": true})
    assert not fastf1.evaluate(fastf1.count(b), baseline=fastf1.count(a), require="accuracy>=baseline").passed


def test_logits_are_compared_in_their_log_loss_unasked():
    case = (LABELS == 0, np.log(A[:, 0]), np.log(B[:, 0]), [], {"scores": True, "logits": True}, None)
    assert compared(case).to_dict()["baseline"]["paired"]["log_loss"]["low"] > 0


@pytest.mark.filterwarnings("ignore")
def test_the_text_claims_no_more_than_the_interval_shows():
    assert str(compared(CASES["labels"])).rstrip().endswith("A scores higher on these 2,400 samples.")
    assert "shows it cannot be trusted" in str(compared(CASES["labels"], cluster="few"))
    one_class = (np.zeros(N, int), *CASES["scores"][1:])
    assert "cannot be compared in roc_auc" in str(compared(one_class))


def test_refusals():
    with pytest.raises(ValueError, match="Leave out `sets=True`"):
        fastf1.compare(*CASES["scores"][:4], sets=True)
    with pytest.raises(ValueError, match="needs a requirement on the baseline"):
        compared(CASES["labels"], significant=True, require="accuracy>=0.5")
    with pytest.raises(ValueError, match="takes no `save=`"):
        compared(CASES["labels"], save="a.counts")
    with pytest.raises(ValueError, match="One model has one score a row"):
        compared((LABELS == 0, A[:, 0], B[:, :2].tolist(), "accuracy", {"scores": True}, None))


def test_a_cluster_is_resampled_whole_however_its_id_is_spelled(tmp_path):
    true, a, b = (side[:600] for side in CASES["multilabel"][:3])
    limits = []
    for suffix in ("", ".0"):
        rows = [f'"{labels}",{USERS[row]}{suffix * (row % 2)}' for row, labels in enumerate(true)]
        (tmp_path / "truth.csv").write_text("\n".join(["y_true,user", *rows]))
        options = {
            "truth": tmp_path / "truth.csv",
            "by_position": True,
            "multilabel": True,
            "cluster": "user",
        }
        options |= {"n_resamples": 500, "zero_division": 0}
        found = fastf1.compare_tables({"y_pred": a}, {"y_pred": b}, **options).to_dict()
        limits.append((found["low"], found["high"]))
    assert limits[0] == limits[1]
