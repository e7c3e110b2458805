"""ScoreCounts against scikit-learn."""

import io
import pickle

import numpy as np
import pytest
from scipy.special import expit, log_softmax, softmax
from sklearn import metrics

import fastf1
from fastf1._counts import fileformat, record
from fastf1._counts.scores import counts as score_counts

N, CLASSES = 900, np.array(["hen", "cat", "owl", "dog"])
RANDOM = np.random.default_rng(0)
TRUE = RANDOM.choice(4, N, p=[0.4, 0.3, 0.2, 0.1])
ONE_HOT = np.eye(4, dtype=int)[TRUE]
LOGITS = (RANDOM.normal(size=(N, 4)) + ONE_HOT) * 2
PROBABILITIES, WEIGHTS = softmax(LOGITS, axis=1), RANDOM.integers(4, size=N) / 2
CELLS = (RANDOM.random((N, 4)) < expit(LOGITS / 2 - 1)).astype(int)
AREAS = {"roc_auc": metrics.roc_auc_score, "average_precision": metrics.average_precision_score}
LOSSES = ["log_loss", "brier_score", "calibration_error"]
SOME = ["roc_auc_ovr", "average_precision_micro", "roc_auc_weighted", *LOSSES, "f1_macro"]


def in_batches(counts, true, scores, weights=None):
    for rows in (slice(1), slice(1, 300), slice(300, 320), slice(320, 320), slice(320, None)):
        counts.update(true[rows], scores[rows], None if weights is None else weights[rows])
    return counts


def saved(counts):
    return fastf1.load(io.BytesIO(counts._encode(with_samples=False)))


def calibration_error(outcomes, probabilities, weights):
    weights = np.ones(len(outcomes)) if weights is None else weights
    bins = np.linspace(0, 1, 16)[1:-1].searchsorted(probabilities)
    return np.abs(np.bincount(bins, weights * (probabilities - outcomes))).sum() / weights.sum()


def check_areas(counts, cells, scores, weights):
    for name, oracle in AREAS.items():
        for average in ("macro", "weighted", "micro", None):
            expected = oracle(cells, scores, average=average, sample_weight=weights)
            assert counts.score(name, average=average) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["rows", "weights"])
@pytest.mark.parametrize(
    "options", [{}, {"logits": True}, {"decimals": 1}, {"decimals": 1, "keep_samples": True}], ids=str
)
def test_classes(options, weights):
    scores, top = LOGITS if options.get("logits") else PROBABILITIES, LOGITS.argmax(axis=1)
    counts = in_batches(fastf1.ScoreCounts(CLASSES, **options), CLASSES[TRUE], scores, weights)
    for twin in (counts, saved(counts) + pickle.loads(pickle.dumps(counts))):
        check_areas(twin, ONE_HOT, PROBABILITIES.round(options.get("decimals", 30)), weights)
        assert twin.scores([*LOSSES, "cohen_kappa"]) == pytest.approx(
            {
                "log_loss": metrics.log_loss(TRUE, PROBABILITIES, sample_weight=weights),
                "brier_score": metrics.brier_score_loss(TRUE, PROBABILITIES, sample_weight=weights),
                "calibration_error": calibration_error(top == TRUE, PROBABILITIES.max(axis=1), weights),
                "cohen_kappa": metrics.cohen_kappa_score(TRUE, top, sample_weight=weights),
            }
        )
        by_class = metrics.f1_score(TRUE, top, average=None, sample_weight=weights)
        assert twin.score("f1", average=None) == pytest.approx(by_class)
    assert counts.labels.tolist() == CLASSES.tolist()
    assert counts.support.tolist() == np.bincount(TRUE, weights).tolist()


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["rows", "weights"])
@pytest.mark.parametrize("logits", [False, True])
def test_labels(logits, weights):
    scores, threshold = (LOGITS, 0) if logits else (expit(LOGITS), 0.5)
    counts = in_batches(
        fastf1.ScoreCounts(CLASSES, True, logits, threshold=threshold), CELLS, scores, weights
    )
    pooled, repeated = (CELLS.ravel(), expit(LOGITS).ravel()), None if weights is None else weights.repeat(4)
    for twin in (counts, saved(counts) + pickle.loads(pickle.dumps(counts))):
        check_areas(twin, CELLS, LOGITS, weights)
        assert twin.scores([*LOSSES, "f1_samples"], zero_division=0) == pytest.approx(
            {
                "log_loss": metrics.log_loss(*pooled, sample_weight=repeated),
                "brier_score": metrics.brier_score_loss(*pooled, sample_weight=repeated),
                "calibration_error": calibration_error(*pooled, repeated),
                "f1_samples": metrics.f1_score(
                    CELLS, LOGITS >= 0, average="samples", sample_weight=weights, zero_division=0
                ),
            }
        )


@pytest.mark.parametrize("decimals", [None, 2])
@pytest.mark.parametrize("marker", [-1, np.nan])
def test_unknown_cells_are_left_out_whatever_their_score(marker, decimals):
    is_known = np.random.default_rng(1).random((N, 4)) < 0.6
    counts = fastf1.ScoreCounts(multilabel=True, ignore=marker, decimals=decimals)
    in_batches(counts, np.where(is_known, CELLS, marker), np.where(is_known, expit(LOGITS), np.nan))
    counts, scores = pickle.loads(pickle.dumps(counts)), expit(LOGITS)
    assert counts.n_samples == is_known.any(axis=1).sum()
    for label, rows in enumerate(is_known.T):
        alone = fastf1.ThresholdCounts(decimals=decimals).update(CELLS[rows, label], scores[rows, label])
        assert counts[label].scores([*AREAS, *LOSSES]) == pytest.approx(alone.scores([*AREAS, *LOSSES]))
        assert counts.score("roc_auc", average=None)[label] == pytest.approx(alone.score("roc_auc"))
    pooled = fastf1.ThresholdCounts(decimals=decimals).update(CELLS[is_known], scores[is_known])
    assert [counts.score("roc_auc_micro"), counts.score("log_loss")] == pytest.approx(
        [pooled.score("roc_auc"), pooled.score("log_loss")]
    )


def test_a_class_has_its_curves_and_its_threshold():
    counts = fastf1.ScoreCounts(CLASSES).update(CLASSES[TRUE], PROBABILITIES)
    np.testing.assert_allclose(counts["cat"].roc_curve(), metrics.roc_curve(TRUE == 1, PROBABILITIES[:, 1]))
    assert counts["cat"].best() == fastf1.best_threshold(TRUE == 1, PROBABILITIES[:, 1])
    assert counts.score("roc_auc_macro", labels=["cat"]) == pytest.approx(counts["cat"].score("roc_auc"))
    with pytest.raises(KeyError, match="'cow' is not one of"):
        counts["cow"]


def test_a_bare_area_is_that_of_the_positive_one_of_two_classes():
    true, scores = CELLS[:, 0], expit(LOGITS[:, 0])
    counts = fastf1.ScoreCounts().update(true, np.column_stack([1 - scores, scores]))
    alone, names = fastf1.ThresholdCounts().update(true, scores), [*AREAS, *LOSSES[:2]]
    assert counts.scores(names) == pytest.approx(alone.scores(names))
    assert counts.interval("roc_auc", n_resamples=200).low == pytest.approx(
        alone.interval(n_resamples=200).low
    )
    with pytest.raises(ValueError, match="roc_auc_macro"):
        fastf1.ScoreCounts().update(TRUE, PROBABILITIES).score("roc_auc")
    with pytest.raises(ValueError, match="Use the bare roc_auc"):
        alone.score("roc_auc_macro")


def test_zero_division_decides_for_a_label_with_one_class():
    counts = fastf1.ScoreCounts(["a", "b"], True).update([[1, 0], [0, 0]], [[0.9, 0.1], [0.2, 0.3]])
    with pytest.warns(fastf1.UndefinedMetricWarning, match=r"samples \('b'\)"):
        assert counts.score("roc_auc_macro") == 1
    assert counts.score("roc_auc_macro", zero_division=0) == 0.5
    np.testing.assert_equal(counts.score("roc_auc", average=None, zero_division=np.nan), [1, np.nan])


def test_ignored_rows_may_hold_anything_and_no_average_takes_their_class():
    scores = np.where((TRUE == 0)[:, np.newaxis], np.nan, PROBABILITIES)
    counts, kept = fastf1.ScoreCounts(ignore=0).update(TRUE, scores), TRUE > 0
    expected = metrics.roc_auc_score(ONE_HOT[kept, 1:], PROBABILITIES[kept, 1:])
    assert counts.score("roc_auc_macro") == pytest.approx(expected)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_tensors_of_a_softmax_in_any_precision(dtype):
    torch = pytest.importorskip("torch")
    scores = torch.tensor(LOGITS).to(getattr(torch, dtype)).softmax(1)
    counts, widened = in_batches(fastf1.ScoreCounts(), torch.tensor(TRUE), scores), scores.double().numpy()
    check_areas(counts, ONE_HOT, widened, None)
    assert counts.score("log_loss") == pytest.approx(-np.log(widened[np.arange(N), TRUE]).mean())


def test_masks_and_masked_logits():
    logits = np.where(RANDOM.random((N, 4)) < 0.2 * (1 - ONE_HOT), -np.inf, LOGITS * 30)
    counts = fastf1.ScoreCounts(logits=True)
    counts.update(TRUE.reshape(9, 10, 10), np.moveaxis(logits.reshape(9, 10, 10, 4), -1, 1), axis=1)
    assert counts.score("log_loss") == pytest.approx(-log_softmax(logits, axis=1)[np.arange(N), TRUE].mean())
    assert counts.score("roc_auc_ovr") == pytest.approx(
        metrics.roc_auc_score(ONE_HOT, softmax(logits, axis=1))
    )


@pytest.mark.parametrize("multilabel", [False, True])
def test_frames_are_matched_by_name(multilabel):
    pd = pytest.importorskip("pandas")
    scores, options = pd.DataFrame(PROBABILITIES, columns=CLASSES), {"threshold": 0.3} if multilabel else {}
    true = pd.DataFrame(CELLS, columns=CLASSES) if multilabel else pd.Series(CLASSES[TRUE])
    counts = fastf1.ScoreCounts(None, multilabel, **options).update(true[:400], scores[:400])
    other = fastf1.ScoreCounts(None, multilabel, **options)
    other.update(true[400:][CLASSES[::-1]] if multilabel else true[400:], scores[400:][np.roll(CLASSES, 1)])
    whole = fastf1.ScoreCounts(CLASSES, multilabel, **options).update(true.to_numpy(), PROBABILITIES)
    for both in (counts + other, counts + saved(other)):
        assert both.scores(SOME) == pytest.approx(whole.scores(SOME))
        for metric in ("roc_auc", "f1"):
            assert both.score(metric, average=None) == pytest.approx(whole.score(metric, average=None))


@pytest.mark.parametrize(
    ("options", "true", "scores", "message"),
    [
        ({}, [0, 1], [[0.5, 0.5], [-0.1, 1.0]], r"-0.1 at position \(1, 0\).*`logits=True`"),
        ({}, [0, 1], [[0.5, 0.5], [0.5, np.nan]], r"NaN .* position \(1, 1\)"),
        ({}, [0, 2], [[0.5, 0.5]] * 2, "holds 2, but .*`classes=`"),
        ({}, [0, -100], [[0.5, 0.5]] * 2, "`ignore=-100`"),
        ({}, ["a", "b"], [[0.5, 0.5]] * 2, "`classes=`"),
        ({}, [0, 1], [0.5, 0.5], "ThresholdCounts"),
        ({}, [[0, 1]], [[0.5, 0.5]], "`multilabel=True`"),
        ({}, [0], [[0.5, 0.25, 0.25]], "2 classes, 0, 1, and cannot take those of 3"),
        ({"classes": [0, 1]}, [0], [[0.5, 0.25, 0.25]], "names 2 classes"),
        ({"logits": True}, [0], [[np.inf, 0]], "must be finite"),
        ({"logits": True}, [0], [[-np.inf, -np.inf]], "must be finite"),
    ],
)
def test_a_bad_batch_is_refused_and_changes_nothing(options, true, scores, message):
    counts = fastf1.ScoreCounts(**options)
    for _ in range(2):
        counts.update(np.array([0, 1]), np.array([[0.75, 0.25], [-0.0, 1]]))
    with pytest.raises(ValueError, match=message):
        counts.update(np.array(true), np.array(scores))
    assert counts.n_samples == 4 and counts.score("roc_auc_macro") == 1


def test_a_buffered_batch_is_a_copy():
    true, scores, counts = np.array([0, 1]), np.array([[0.75, 0.25], [0.25, 0.75]]), fastf1.ScoreCounts()
    counts.update(true, scores).update(true, scores).update(true, scores, np.ones(2))
    true[:], scores[:] = 0, 0.5
    assert counts.score("roc_auc_macro") == 1


def test_rows_that_do_not_add_up_to_1_give_areas_and_no_loss():
    scores = expit(LOGITS)
    counts = fastf1.ScoreCounts().update(TRUE, scores)
    check_areas(counts, ONE_HOT, scores, None)
    with pytest.raises(ValueError, match="Divide each row by its sum"):
        counts.score("log_loss")
    assert fastf1.ScoreCounts().update(TRUE, PROBABILITIES.round(2)).score("brier_score") > 0


@pytest.mark.parametrize("options", [{"curves": False}, {"decimals": 1}], ids=str)
def test_memory_does_not_grow_with_the_rows(options, monkeypatch):
    monkeypatch.setattr(score_counts, "SMALL_SCORES", 0)
    monkeypatch.setattr(score_counts, "BLOCK_SCORES", 1000)
    counts = fastf1.ScoreCounts(**options).update(CLASSES.argsort()[TRUE], PROBABILITIES, np.ones(N))
    size = len(pickle.dumps(counts))
    for _ in range(5):
        counts.update(TRUE, softmax(RANDOM.normal(size=(N, 4)), axis=1), np.ones(N))
    assert len(pickle.dumps(counts)) < 1.1 * size and counts.n_samples == 6 * N


def test_rows_are_counted_where_that_saves_memory(monkeypatch):
    monkeypatch.setattr(record, "MAX_SAMPLE_CELLS", 100)
    for scores, is_counted in ((PROBABILITIES, False), (PROBABILITIES.round(1), True)):
        counts = fastf1.ScoreCounts().update(TRUE, scores)
        assert (counts._record().scores.rows is None) == is_counted
        check_areas(counts, ONE_HOT, scores, None)


def test_what_was_not_kept_is_refused():
    with pytest.raises(ValueError, match="`curves=False`"):
        fastf1.ScoreCounts(curves=False).update(TRUE, PROBABILITIES).score("roc_auc_ovr")
    with pytest.raises(ValueError, match=r"`threshold=0\.5`"):
        fastf1.ScoreCounts(multilabel=True).update(CELLS, PROBABILITIES).score("f1_macro")
    with pytest.raises(ValueError, match="`keep_samples=True`"):
        saved(fastf1.ScoreCounts().update(TRUE, PROBABILITIES)).interval("roc_auc_ovr")
    kept = saved(fastf1.ScoreCounts(keep_samples=True, decimals=3).update(TRUE, PROBABILITIES))
    assert kept.interval("roc_auc_ovr", n_resamples=200).trusted


@pytest.mark.parametrize("multilabel", [False, True])
def test_intervals_have_the_widths_that_resampled_rows_give(multilabel):
    def counted(rows):
        counts = fastf1.ScoreCounts(
            None, multilabel, True, threshold=0 if multilabel else None, keep_samples=True
        )
        return counts.update((CELLS if multilabel else TRUE)[rows], LOGITS[rows] * 2)

    names = [*SOME, "average_precision_weighted"]
    resampled = [counted(rows).scores(names) for rows in np.random.default_rng(1).integers(N, size=(200, N))]
    for name in names:
        interval = counted(slice(None)).interval(name, n_resamples=1000)
        assert interval.low < interval.estimate < interval.high
        spread = np.std([scores[name] for scores in resampled])
        if name == "calibration_error":  # whose lower limit also allows for each bin's noise
            assert interval.high - interval.estimate == pytest.approx(1.96 * spread, rel=0.2)
            assert interval.estimate - interval.low > 0.8 * 1.96 * spread
        else:
            assert interval.high - interval.low == pytest.approx(3.92 * spread, rel=0.2), name


def test_an_interval_for_each_class():
    counts = saved(fastf1.ScoreCounts(CLASSES).update(CLASSES[TRUE], PROBABILITIES))
    interval = counts.interval("roc_auc", n_resamples=200, average=None)
    assert interval.low[1] == pytest.approx(counts["cat"].interval(n_resamples=200).low)


@pytest.mark.parametrize("options", [{}, {"multilabel": True, "threshold": 0.5, "ignore": -1}], ids=str)
def test_a_file_that_lacks_a_field_or_has_a_wrong_one_is_damaged_or_still_scores(options):
    counts = fastf1.ScoreCounts(**options).update((CELLS if options else TRUE)[:20], PROBABILITIES[:20])
    fields, n_refused = {"type": "scores", **(counts + saved(counts))._fields()}, 0
    for name in fields:
        for value in (None, -1, "x", np.array([-1.0]), np.zeros((20, 4), np.int64) + 9):
            try:
                loaded = fastf1.load(io.BytesIO(b"".join(fileformat.encode({**fields, name: value}))))
            except ValueError as error:
                assert "damaged" in str(error)
                n_refused += 1
            else:
                assert 0 <= loaded.score("roc_auc_macro", zero_division=0) <= 1
    assert n_refused > 3 * len(fields)
