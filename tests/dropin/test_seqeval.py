"""fastf1.seqeval against seqeval, over generated sentences in every scheme and mode."""

import doctest
import inspect
import re
import subprocess
import sys
import warnings

import numpy as np
import pytest
from seqeval import metrics as theirs
from seqeval import scheme as schemes
from sklearn.exceptions import UndefinedMetricWarning

from fastf1 import seqeval as ours

PREFIXES = {"IOB1": "BI", "IOB2": "BI", "IOE1": "IE", "IOE2": "IE", "IOBES": "BIES", "BILOU": "BILU"}


def outcome(function, *args, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        value = function(*args, **options)
    return value, any(issubclass(warning.category, UndefinedMetricWarning) for warning in caught)


def generated(rng, scheme, suffix):
    types = [[""], ["PER"], ["PER", "work-of-art", "", "a very long type"]][rng.choice([0, 1, 2, 2])]
    parts = [(name, prefix) if suffix else (prefix, name) for name in types for prefix in PREFIXES[scheme]]
    tags = np.array(["O", *("-".join(filter(None, part)) for part in parts)], object)
    true, pred = [], []
    for length in rng.integers(0, rng.choice([3, 14]), rng.choice([1, 3, 20])):
        ids = rng.integers(0, len(tags), length) * (rng.random(length) < 0.8)
        true.append(tags[ids].tolist())
        pred.append(
            tags[np.where(rng.random(length) < 0.8, ids, rng.integers(0, len(tags), length))].tolist()
        )
    return true, pred


def lone_e_starts_an_entity(sentence, suffix):
    """The IOE1 entity that seqeval misses: one word, before another entity of its type."""
    parts = [(tag[-1], tag[:-1]) if suffix else (tag[0], tag[1:]) for tag in ["O", *sentence, "O"]]
    return any(
        tag[0] == "E" and (before[0] == "O" or before[1] != tag[1]) and after[0] != "O" and after[1] == tag[1]
        for before, tag, after in zip(parts, parts[1:], parts[2:], strict=False)
    )


@pytest.mark.parametrize("scheme", PREFIXES)
@pytest.mark.parametrize("mode", [None, "strict"])
@pytest.mark.parametrize("suffix", [False, True])
def test_generated_sentences(scheme, mode, suffix):
    rng, reports = np.random.default_rng(0), 0
    for _ in range(30):
        data = known = generated(rng, scheme, suffix)
        if (scheme, mode) == ("IOE1", "strict"):
            kept = [
                pair
                for pair in zip(*data, strict=True)
                if not any(lone_e_starts_an_entity(s, suffix) for s in pair)
            ]
            data = known = [list(side) for side in zip(*kept, (["O"], ["O"]), strict=True)]
        if (scheme, mode) == ("BILOU", None):  # seqeval's lenient rules know these as E and S
            known = [
                [[re.sub(r"\bU\b", "S", re.sub(r"\bL\b", "E", t)) for t in s] for s in side] for side in data
            ]
        options = {"suffix": suffix, "mode": mode, "zero_division": ["warn", 0, 1][rng.integers(3)]}
        options["scheme"] = getattr(schemes, scheme) if mode else None
        for name in ("f1_score", "precision_score", "recall_score"):
            for average in ("micro", "macro", "weighted", None):
                value, warned = outcome(getattr(ours, name), *data, average=average, **options)
                expected, should_warn = outcome(getattr(theirs, name), *known, average=average, **options)
                np.testing.assert_array_equal(value, expected, strict=True)
                assert (type(value), warned) == (type(expected), should_warn)
        report, warned = outcome(ours.classification_report, *data, output_dict=True, **options)
        np.testing.assert_equal(
            (report, warned), outcome(theirs.classification_report, *known, output_dict=True, **options)
        )
        if len(report) > 3:
            digits, reports = int(rng.choice([2, 4, 20])), reports + 1
            text = outcome(ours.classification_report, *data, digits, **options)
            assert text == outcome(theirs.classification_report, *known, digits, **options)
            assert ours.accuracy_score(*data) == theirs.accuracy_score(*data)
    assert reports > 10


@pytest.mark.parametrize("name", ours.__all__)
def test_signatures(name):
    shapes = [
        [(p.name, p.kind, p.default) for p in inspect.signature(getattr(module, name)).parameters.values()]
        for module in (ours, theirs)
    ]
    assert shapes[0] == shapes[1]


def test_examples():
    failed, attempted = doctest.testmod(ours)
    assert failed == 0 and attempted > 10


def test_a_scheme_by_name_needs_neither_seqeval_nor_scikit_learn():
    code = (
        "import sys; from fastf1.seqeval import f1_score; "
        "assert f1_score([['B', 'O', 'I']], [['B', 'O', 'O']], mode='strict', scheme='IOB2') == 1; "
        "assert not {'seqeval', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("tags", ["B-X I-X O I-X", "I-X E-X O I-X", "B-X E-X S-X B-X", "B-X L-X U-X B-X"])
def test_a_strict_report_detects_the_scheme(tags):
    data = [tags.split()], [tags.split()]
    expected, _ = outcome(theirs.classification_report, *data, mode="strict")
    assert ours.classification_report(*data, mode="strict") == expected


def test_accuracy_of_a_flat_list_and_of_any_tags():
    assert ours.accuracy_score(["NN", "VB"], ["NN", "NN"]) == theirs.accuracy_score(
        ["NN", "VB"], ["NN", "NN"]
    )
    assert ours.accuracy_score([["NN", "VB"], [""]], [["NN", "NN"], [""]]) == 2 / 3


@pytest.mark.parametrize(
    "options", [{"mode": "strict"}, {"scheme": schemes.IOB2}, {"mode": "Strict", "scheme": schemes.IOB2}]
)
def test_half_a_request_for_strictness_is_lenient_as_in_seqeval(options):
    expected, _ = outcome(theirs.f1_score, [["B-X"]], [["I-X"]], **options)
    assert ours.f1_score([["B-X"]], [["I-X"]], **options) == expected == 1


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("true", "pred", "options", "wrong", "right"),
    [
        ([["U-X", "U-X"]], [["U-X", "O"]], {}, 0, 2 / 3),
        ([["B-X", "M-X", "B-X", "E-X"]], [["B-X", "M-X", "O", "O"]], {}, 0, 2 / 3),
        ([["E-X", "I-X"]], [["O", "I-X"]], {"mode": "strict", "scheme": schemes.IOE1}, 1, 2 / 3),
        ([["B-X"], ["B-X"]], [["B-X"], ["B-Y"]], {"sample_weight": [3, 1]}, 0.5, 0.75),
        ([["B-X"]], [["B-X-"]], {"mode": "strict", "scheme": schemes.IOB2}, 1, 0),
    ],
)
def test_where_seqeval_is_wrong(true, pred, options, wrong, right):
    assert theirs.f1_score(true, pred, **options) == wrong
    assert ours.f1_score(true, pred, **options) == pytest.approx(right)


@pytest.mark.filterwarnings("ignore")
def test_what_only_one_of_them_refuses():
    assert theirs.f1_score([["PER", "ORG"]], [["PER", "O"]]) == 1
    with pytest.raises(ValueError, match="no tag"):
        ours.f1_score([["PER", "ORG"]], [["PER", "O"]])
    assert theirs.accuracy_score([["O", "B"], ["O"]], [["O"], ["B", "O"]]) == 1
    with pytest.raises(ValueError, match="Sentence 0"):
        ours.accuracy_score([["O", "B"], ["O"]], [["O"], ["B", "O"]])
    with pytest.raises(ValueError):
        theirs.classification_report([["O"]], [["O"]])
    assert "micro avg" in ours.classification_report([["O"]], [["O"]])
    assert theirs.f1_score([["O"]], [["O"]], zero_division=np.nan) == 1
    with pytest.raises(ValueError, match="zero_division"):
        ours.f1_score([["O"]], [["O"]], zero_division=np.nan)
    for module in (ours, theirs):
        for flat in (["B-X", "O"], []):
            with pytest.raises(TypeError):
                module.f1_score(flat, flat)
