"""The entity kernel against a plain twin, which finds entities with one regular expression a scheme."""

import re
from collections import Counter
from itertools import product

import numpy as np
import pytest

import fastf1
from fastf1._engine import spans as engine
from fastf1._inputs.tags import SCHEMES, rules_of
from fastf1._kernels.blocks import UnreadableLabel
from fastf1._kernels.sentences import TagNumbers
from fastf1._kernels.spans import CodeTable, Matcher

# Over the prefixes of a run of tags of one type.
ENTITY = {
    None: "[BIM][IM]*[EL]?|[ESLU]",
    "IOB2": "BI*",
    "IOE2": "I*E",
    "IOBES": "BI*E|S",
    "BILOU": "BI*L|U",
    "IOE1": "I*E(?=.)|I+(?![IE])",
}


def plain_entities(tags, scheme):
    types = [tag[2:] if tag != "O" else None for tag in tags]
    starts = [i for i in range(len(tags)) if i == 0 or types[i] != types[i - 1]]
    return {
        (types[start], start + found.start(), start + found.end())
        for start, stop in zip(starts, [*starts[1:], len(tags)], strict=False)
        for found in re.finditer(ENTITY[scheme], "".join(tag[0] for tag in tags[start:stop]))
    }


def plain_counts(true, pred, scheme, weights):
    counts = Counter()
    for one, other, weight in zip(true, pred, weights, strict=True):
        a, b = plain_entities(one, scheme), plain_entities(other, scheme)
        for row, entities in enumerate([a & b, b - a, a - b]):
            for name, *_ in entities:
                counts[name, row] += weight
    names = sorted({name for name, _ in counts})
    return names, [[counts[name, row] for name in names] for row in range(3)]


@pytest.mark.usefixtures("each_thread_count", "each_instruction_set")
@pytest.mark.parametrize("scheme", ENTITY)
@pytest.mark.parametrize(
    ("dtype", "ignore"),
    [("i8", -100), ("i2", -1), ("u1", 255), ("f4", -100), ("i8", 2**40), ("i4", [-1, 77, -100])],
)
def test_padded_ids(scheme, dtype, ignore, monkeypatch):
    monkeypatch.setattr(engine, "LISTED_TAGS", 50)
    monkeypatch.setattr(engine, "THREAD_TAGS", 300)
    rng = np.random.default_rng(0)
    tags = np.array(["O", *(f"{prefix}-{name}" for name in ("b", "a-z") for prefix in SCHEMES[scheme])])
    for shape, outside in [((150, 9), 0.1), ((20, 70), 0.7), ((2, 700), 0.3), ((300, 1), 0.3)]:
        true = rng.integers(0, len(tags), shape) * (rng.random(shape) > outside)
        pred = np.where(rng.random(shape) < 0.8, true, rng.integers(0, len(tags), shape))
        used = rng.random(shape) < 0.8
        lists = [
            [tags[row[keep]].tolist() for row, keep in zip(side, used, strict=True)] for side in (true, pred)
        ]
        padded = (
            np.where(used, true, rng.choice(np.ravel(ignore), shape)).astype(dtype),
            np.where(used, pred, 99).astype(dtype),
        )
        for weights in (None, rng.integers(1, 9, shape[0]) / 4):
            expected = plain_counts(*lists, scheme, [1] * shape[0] if weights is None else weights)
            for data in (padded, lists):
                counts = fastf1.SpanCounts(scheme, tags=tags, ignore=ignore).update(*data, weights)
                assert (
                    counts.labels.tolist(),
                    [counts.tp.tolist(), counts.fp.tolist(), counts.fn.tolist()],
                ) == expected


def written(entities, length, scheme):
    """The tags that a scheme gives to entities."""
    tags = ["O"] * length
    for name, start, stop in entities:
        prefixes = ["I"] * (stop - start)
        if scheme in ("IOB2", "IOBES", "BILOU") or (
            scheme == "IOB1" and any(e[::2] == (name, start) for e in entities)
        ):
            prefixes[0] = "B"
        if scheme in ("IOE2", "IOBES", "BILOU") or (
            scheme == "IOE1" and any(e[:2] == (name, stop) for e in entities)
        ):
            prefixes[-1] = {"BILOU": "LU", "IOBES": "ES"}.get(scheme, "EE")[stop - start == 1]
        tags[start:stop] = [f"{prefix}-{name}" for prefix in prefixes]
    return tags


@pytest.mark.parametrize("scheme", [name for name in SCHEMES if name])
def test_tags_are_legal_just_where_the_scheme_writes_them_and_then_both_rules_agree(scheme):
    tags = ["O", *(f"{prefix}-{name}" for name in "ab" for prefix in SCHEMES[scheme])]
    for sentence in map(list, product(tags, repeat=4 if len(tags) < 6 else 3)):
        entities = plain_entities(sentence, None)
        counts = fastf1.SpanCounts(scheme, keep_samples=False).update([sentence], [sentence])
        is_legal = written(entities, len(sentence), scheme) == sentence
        assert is_legal == (not counts.illegal_transitions())
        assert not is_legal or counts.tp.sum() == len(entities)
        assert counts.illegal_transitions() == counts.illegal_transitions("y_true")


@pytest.mark.parametrize("bad", [-1, 1, 3, 2**31, 2**32, 2**32 + 2, 2**63 - 1, -(2**63), 0.5, np.nan])
@pytest.mark.parametrize("side", [0, 1])
def test_a_key_is_checked_before_it_is_an_index(bad, side):
    keys, table = np.zeros((2, 700), type(bad)), CodeTable([0, -2, 9], 0)
    keys[side, 600] = bad
    with pytest.raises(UnreadableLabel) as caught:
        Matcher(np.array([0, 7, 700]), rules_of(None), True, print).add(0, keys[0], table, keys[1], table)
    assert caught.value.args == (600, side)


@pytest.mark.usefixtures("each_instruction_set")
@pytest.mark.parametrize("scheme", ENTITY)
def test_a_long_batch_has_the_illegal_transitions_of_its_short_parts(scheme):
    tags = ["O", *(f"{prefix}-{name}" for name in "ab" for prefix in SCHEMES[scheme])]
    true, pred = np.random.default_rng(3).integers(0, len(tags), (2, 2000, 25))
    at_once, in_parts = (fastf1.SpanCounts(scheme, tags=tags) for _ in range(2))
    at_once.update(true, pred)
    for part in np.split(np.arange(2000), 20):
        in_parts.update(true[part], pred[part])
    for side in ("y_true", "y_pred"):
        assert at_once.illegal_transitions(side) == in_parts.illegal_transitions(side) != {}


@pytest.mark.usefixtures("each_instruction_set")
def test_any_bounds_and_rules_stay_inside_the_arrays():
    rng, table, found = np.random.default_rng(1), CodeTable(range(-1, 24), -1), []
    for trial in range(100):
        keys = rng.integers(-1, 24, (2, rng.integers(0, 9000)))
        bounds = (
            np.arange(9001) if trial % 2 else np.append(rng.integers(-20, 9000, rng.integers(1, 90)), 9000)
        )
        rules = rng.integers(0, 2**32, 16).tolist() if trial % 3 else [2**32 - 1] * 16
        found[:] = [bounds[:0]]
        matcher = Matcher(bounds, rules, True, lambda _, entities, __: found.append(entities.copy()))
        matcher.add(0, keys[0], table, keys[1], table)
        entities = np.concatenate(found)
        assert np.array_equal(np.bincount(entities & 0xFFFFFFFF, minlength=9), matcher.counts)
        assert np.all(entities >> 32 < len(bounds) - 1)


def test_tags_are_numbered_by_their_values():
    rng, numbers = np.random.default_rng(2), TagNumbers()
    words = ["".join(rng.choice(list("abé"), rng.integers(0, 9), p=[0.48, 0.48, 0.04])) for _ in range(9000)]
    tags = [*words, np.str_("zz"), "z" * 2, "zzz"[1:], 1000, int("1000"), None, [], []]
    keys = numbers.keys_of([tags[:5], (), tuple(tags[5:])], 2, len(tags) - 2)
    assert [numbers.tags[key] for key in keys] == tags[2:]
    assert len(numbers.tags) == len(set(tags[2:-2])) + 2


def test_lists_that_change_meanwhile():
    class Emptying:
        def __hash__(self):
            sentence.clear()
            return 0

    sentence = [Emptying(), "b", "c"]
    with pytest.raises(ValueError, match="changed"):
        TagNumbers().keys_of([sentence], 0, 3)
