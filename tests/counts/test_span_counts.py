"""SpanCounts: its containers, errors, sums, files and intervals."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fastf1
from fastf1 import SpanCounts

TAGS = ["O", "B-PER", "I-PER", "B-work-of-art", "I-work-of-art"]
TRUE = [["B-PER", "I-PER", "O"], [], ["I-PER", "B-work-of-art"], ["B-PER"]]
PRED = [["B-PER", "I-PER", "I-work-of-art"], [], ["I-PER", "B-work-of-art"], ["O"]]


def state(counts):
    numbers = [own.tolist() for own in (counts.labels, counts.tp, counts.fp, counts.fn)]
    return [*numbers, counts.n_samples, counts.illegal_transitions("y_true"), counts.illegal_transitions()]


def ids(sentences):
    return [[TAGS.index(tag) for tag in sentence] for sentence in sentences]


def tagged(n, seed=0):
    rng = np.random.default_rng(seed)
    true = rng.choice(5, (n, 8), p=[0.6, 0.1, 0.1, 0.1, 0.1])
    return true, np.where(rng.random(true.shape) < 0.8, true, rng.integers(0, 5, true.shape))


@pytest.mark.parametrize(
    "container",
    [
        list,
        ids,
        lambda rows: tuple(map(tuple, rows)),
        lambda rows: [np.array(row, str) for row in rows],
        lambda rows: [np.array(row, int) for row in ids(rows)],
        lambda rows: np.array([row + ["PAD"] * (3 - len(row)) for row in rows]),
        pd.Series,
        lambda rows: pa.array(rows).to_pandas(),
        lambda rows: pa.array(ids(rows)),
        lambda rows: pa.chunked_array([rows[:1], rows[1:]]),
        lambda rows: pa.array([["O"], *rows], pa.large_list(pa.dictionary(pa.int8(), pa.string())))[1:],
        pl.Series,
        lambda rows: pl.Series(rows, dtype=pl.List(pl.Categorical)),
    ],
)
def test_containers(container):
    counts = SpanCounts(tags=TAGS, ignore="PAD").update(container(TRUE), container(PRED))
    illegal = {("O", "I-PER"): 1}
    assert state(counts) == [
        *(["PER", "work-of-art"], [2, 1], [0, 1], [1, 0], 4),
        *(illegal, illegal | {("I-PER", "I-work-of-art"): 1}),
    ]


def test_no_entity_crosses_the_end_of_a_sentence():
    assert SpanCounts().update([["B"], ["I"]], [["B"], ["I"]]).tp.tolist() == [2]
    strict = SpanCounts("IOBES").update([["B-X"], ["E-X"], ["S-X"]], [["B-X"], ["E-X"], ["S-X"]])
    assert strict.tp.tolist() == [1]
    assert strict.illegal_transitions() == {("B-X", "O"): 1, ("O", "E-X"): 1}


def test_predicting_an_ignored_tag_is_a_miss():
    counts = SpanCounts(tags={"0": "[PAD]", "2": "B-X", "1": "O"}, ignore=["[PAD]", -100])
    assert state(counts.update([[2, 2, 0, -100]], [[2, 0, 2, 2]]))[:4] == [["X"], [1], [0], [1]]


@pytest.mark.parametrize("axis", [-1, 1])
def test_logits(axis):
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    true = torch.tensor(tagged(50)[0])
    true[:, ::3] = -100
    logits = torch.randn(50, 8, 5, requires_grad=True).bfloat16()
    ours = SpanCounts(tags=TAGS, ignore=-100).update_scores(true, logits.movedim(-1, axis), axis=axis)
    assert state(ours) == state(SpanCounts(tags=TAGS, ignore=-100).update(true, logits.argmax(-1)))


@pytest.mark.parametrize(
    ("options", "true", "pred", "message"),
    [
        ({}, [["O"], ["O", "O"]], [["O"], ["O"]], "Sentence 1 has 2 tags in y_true and 1 in y_pred"),
        ({}, [["O"], ["O"]], [["O"]], "2 sentences and y_pred has 1"),
        ({}, ["O", "B-X"], ["O", "O"], r"Sentence 0 of y_true is 'O'.* \[tags\]"),
        ({}, pa.array(["O"]), [["O"]], "one tag a row"),
        ({}, [["O"], None], [["O"], []], "Sentence 1 of y_true is None"),
        (
            {"scheme": "IOB2"},
            [[], ["O", "O"]],
            [[], ["O", "S-X"]],
            "Sentence 1 of y_pred .* 1 'S-X', which IOB2 lacks",
        ),
        (
            {"scheme": "IOB2"},
            pa.array([[], ["E-X"]]),
            [[], ["O"]],
            "Sentence 1 of y_true .* IOE1 or IOE2 or IOBES",
        ),
        *(
            ({}, [["O", tag]], [["O", "O"]], "position 1 .* no tag")
            for tag in ("PER", "ORG", "", "B-X\r", "O ", "b-X", "O-X", None, np.nan, ["O"], b"O")
        ),
        ({}, np.array([[0, 1]]), np.array([[0, 1]]), "tags="),
        ({"tags": TAGS}, np.array([[0], [-100]]), np.zeros((2, 1)), "Sentence 1 .*ignore=-100"),
        ({"tags": TAGS, "ignore": -100}, [[0]], [[5]], "y_pred .* the ids 0 to 4"),
        ({"tags": ["O", "LABEL_1"]}, [[0]], [[1]], "'LABEL_1', which is no tag"),
        ({"tags": TAGS}, np.array([[0, 0.5]]), np.zeros((1, 2)), "0.5"),
        ({"tags": TAGS}, np.zeros((1, 2)), np.zeros((1, 2, 5)), "update_scores"),
        ({}, pa.array([["O", None]]), [["O", "O"]], "missing"),
    ],
)
def test_bad_input_changes_nothing(options, true, pred, message):
    counts = SpanCounts(**options)
    with pytest.raises(ValueError, match=message) as caught:
        counts.update(true, pred)
    assert counts.n_samples == 0 and str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_bad_logits():
    with pytest.raises(ValueError, match="tags="):
        SpanCounts().update_scores([["O"]], np.zeros((1, 1, 5)))
    with pytest.raises(ValueError, match="each of the 5 tags"):
        SpanCounts(tags=TAGS).update_scores([[0]], np.zeros((1, 1, 4)))
    with pytest.raises(ValueError, match="Sentence 0 has 1 tags in y_true and 2 in y_score"):
        SpanCounts(tags=TAGS).update_scores([[0]], np.zeros((1, 2, 5)))
    with pytest.raises(ValueError, match=r"NaN .* \(0, 0, 3\)"):
        SpanCounts(tags=TAGS).update_scores([[0]], [[[0, 0, 0, np.nan, 0]]])


@pytest.mark.parametrize(
    "options",
    [{"scheme": "BIO"}, {"tags": {"O": 0}}, {"tags": "O"}, {"tags": []}, {"ignore": 0.5}, {"labels": [1]}],
)
def test_bad_options(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        SpanCounts(**options)


def test_a_micro_average_of_no_entities_is_undefined():
    with pytest.warns(fastf1.UndefinedMetricWarning):
        assert SpanCounts().update([["O"]], [["O"]]).f1("micro") == 0


def test_ids_from_a_loop_over_a_tensor():
    torch = pytest.importorskip("torch")
    assert SpanCounts(tags=TAGS).update([list(torch.tensor([1, 2]))], [[1, 2]]).tp.tolist() == [1]


def test_scores_by_name():
    counts = SpanCounts().update([*TRUE, ["B-LOC"]], [*PRED, ["B-LOC"]])
    assert counts.scores(["f1_micro", "recall_micro"], labels=["PER"]) == {
        "f1_micro": 0.8,
        "recall_micro": 2 / 3,
    }
    assert counts.score("f1", pos_label="PER") == counts.f1("binary", pos_label="PER") == 0.8
    for name in ("f1", "accuracy", "f1_samples", "roc_auc", "matthews_corrcoef"):
        with pytest.raises(ValueError, match="f1_micro"):
            counts.score(name)


@pytest.mark.parametrize("weighted", [False, True])
def test_batches_add_up_save_and_pickle(weighted, tmp_path):
    (true, pred), options = (
        tagged(300),
        {"scheme": "IOB2", "tags": TAGS, "ignore": -100, "keep_samples": True},
    )
    true[:40] = pred[:40] = 0
    weights = np.arange(300) % 3 if weighted else np.array([None] * 300)
    whole = SpanCounts(**options).update(true, pred, weights if weighted else None)
    parts = [SpanCounts(**options)] + [
        SpanCounts(**options).update(true[rows], pred[rows], weights[rows] if weighted else None)
        for rows in (slice(0), slice(40), slice(40, 41), slice(41, None))
    ]
    total = sum(pickle.loads(pickle.dumps(part)) for part in parts)
    total.save(tmp_path / "tags.counts")
    loaded = fastf1.load(tmp_path / "tags.counts")
    assert state(loaded) == state(total) == state(whole) and loaded.report() == whole.report()
    assert weighted or loaded.interval("f1_micro", n_resamples=200) == whole.interval(
        "f1_micro", n_resamples=200
    )
    assert loaded.update([[-100, 1]], [[0, 1]]).tp[0] == whole.tp[0] + 1
    with pytest.raises(ValueError, match="scheme"):
        whole + SpanCounts()


@pytest.mark.parametrize(
    "damage",
    [
        {"scheme": "BIO"},
        {"tags": [1]},
        {"ignore": [[1]]},
        {"labels": np.arange(2)},
        {"illegal_firsts": np.arange(2)},
        {"illegal_cells": np.full((3, 3), 7)},
    ],
)
def test_damaged_fields(damage):
    with pytest.raises(ValueError):
        SpanCounts()._restore(
            {k: v for k, v in SpanCounts().update(TRUE, PRED)._fields().items() if v is not None} | damage
        )


@pytest.mark.parametrize("metric", ["f1_micro", "f1_macro"])
def test_an_interval_resamples_sentences(metric):
    """Each sentence holds its entities ten times, so resampling those would give a third of the width."""
    true, pred = (np.tile(np.pad(side, [(0, 0), (0, 1)]), 10) for side in tagged(200))
    interval = SpanCounts(tags=TAGS).update(true, pred).interval(metric, n_resamples=2000)
    rng = np.random.default_rng(0)
    drawn = [
        SpanCounts(tags=TAGS, keep_samples=False).update(true[rows], pred[rows]).score(metric)
        for rows in rng.integers(0, 200, (400, 200))
    ]
    assert [interval.low, interval.high] == pytest.approx(np.quantile(drawn, [0.025, 0.975]), abs=0.01)
    with pytest.raises(ValueError, match="keep_samples=True"):
        SpanCounts(tags=TAGS, keep_samples=False).update(true, pred).interval(metric)


def test_each_type_has_the_interval_that_it_has_alone():
    counts = SpanCounts(tags=TAGS).update(*tagged(200))
    each = counts.interval("f1", average=None)
    for label, *found in zip(counts.labels, each.estimate, each.low, each.high, strict=True):
        alone = counts.interval("f1", pos_label=label)
        assert found == pytest.approx([alone.estimate, alone.low, alone.high])
    named = counts.interval("f1", average=None, labels=["LOC", "PER"], zero_division=np.nan)
    np.testing.assert_allclose([named.low, named.high], [[np.nan, each.low[0]], [np.nan, each.high[0]]])


@pytest.mark.parametrize(
    ("team", "scheme", "micro", "macro"),
    [
        ("uh_ritual", None, 0.4186320755, 0.3157588402),
        ("uh_ritual", "IOB2", 0.4186320755, 0.3157588402),
        ("spinningbytes", None, 0.4077771939, 0.2698441672),
        ("spinningbytes", "IOB2", 0.4130551097, 0.2712714933),
    ],
)
def test_wnut17(published, team, scheme, micro, macro):
    texts = [(published / "wnut17" / f"{name}.txt").read_text() for name in ("true", team)]
    counts = SpanCounts(scheme).update(
        *([block.split() for block in text.strip().split("\n\n")] for text in texts)
    )
    assert (counts.n_samples, counts.f1(), counts.f1("macro")) == pytest.approx(
        (1287, micro, macro), abs=1e-10
    )
    assert bool(counts.illegal_transitions()) == (team == "spinningbytes")
