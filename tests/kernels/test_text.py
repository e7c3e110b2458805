"""Strings in each NumPy layout against the plain twin."""

import numpy as np
import pytest
from plain import assert_counts, cells, noisy_labels

import fastf1
from fastf1._engine.accumulators import ClassAccumulator
from fastf1._kernels.blocks import UnreadableLabel
from fastf1._kernels.text import Buffers, Vocabulary

pytestmark = pytest.mark.usefixtures("each_thread_count")

# Every length around the loads of 8 bytes, and words that differ in one byte at each place.
WORDS = ["a" * n for n in range(42)] + [
    "a" * i + "b" + "a" * (n - i) for n in (2, 6, 11, 23, 24, 40) for i in range(n)
]
WORDS += ["é", "猫", "🐈", " a", "A"]
FORMS = {
    "list": list,
    "U": np.array,
    "big-endian U": lambda words: np.array(words).astype(">U50"),
    "object": lambda words: np.array(words, object),
    "StringDType": lambda words: np.array(words, np.dtypes.StringDType()),
    "strided": lambda words: np.repeat(np.array(words), 2)[::2],
}


@pytest.mark.parametrize("first", FORMS)
@pytest.mark.parametrize("second", FORMS)
def test_every_pair_of_layouts(first, second):
    true, pred = ([WORDS[code] for code in side] for side in noisy_labels(3000, len(WORDS)))
    assert_counts(FORMS[first](true), FORMS[second](pred), expected=cells(true, pred))


def test_bytes():
    true, pred = ([WORDS[code].encode() for code in side] for side in noisy_labels(3000, len(WORDS)))
    assert_counts(np.array(true), pred, expected=cells(true, pred))


def test_more_words_than_the_caches_hold():
    true, pred = ([f"id-{code}" for code in side] for side in noisy_labels(20_000, 9000))
    assert_counts(true, pred)
    assert_counts(np.array(true), np.array(pred), np.arange(20_000) % 5)


def test_nul_and_lone_surrogates_stay_apart():
    assert_counts(["a", "a\0", "\0", "", "\udc80"], ["a\0", "a", "", "\0", "\udc81"])


def test_random_offsets_and_views_stay_in_bounds():
    rng, text = np.random.default_rng(0), np.frombuffer(b"abcdefghijklmnopqrstuvwxyz", np.uint8).copy()
    choices, read = [-(2**31), -1, 0, 1, 5, 13, 20, 25, 26, 27, 2**31 - 1], 0
    for _ in range(1500):
        start, stop, buffer = rng.choice(choices, 3).tolist()
        view = np.array([[stop, 0, buffer, start]], np.int32)
        attempts = {
            "encode_offsets": ((np.array([start, stop]), text), 0 <= start <= stop <= 26, slice(start, stop)),
            "encode_views": (
                (view, Buffers([text])),
                buffer == 0 and 0 <= start <= 26 - stop,
                slice(start, start + stop),
            ),
        }
        if stop <= 12:
            del attempts["encode_views"]
        for method, (arguments, valid, place) in attempts.items():
            words = Vocabulary()
            if valid:
                read += 1
                assert words.decode(getattr(words, method)(*arguments).astype(np.int64), True).tolist() == [
                    text[place].tobytes()
                ]
            else:
                with pytest.raises(UnreadableLabel):
                    getattr(words, method)(*arguments)
    assert read > 100


def test_threads_that_got_no_rows_merge():
    total, idle = (ClassAccumulator(1000, weighted=False) for _ in range(2))
    total.merge(idle, [np.empty(0, np.int64)] * 2)
    total.add([np.array([0, 5]), np.array([0, 0])], None)
    keys, counts = total.classes()
    assert (keys.tolist(), counts.tolist()) == ([0, 5], [[1, 0], [1, 0], [0, 1]])


@pytest.mark.parametrize("prefix", ["", "a prefix of more than 16 bytes"])
def test_a_large_vocabulary_numbers_and_sorts_its_words(prefix):
    rng = np.random.default_rng(0)
    letters = np.array(["\0", "a", "b", "\x7f", "é", "\uffff", "\U0001f600"], object)
    words = [
        prefix + "".join(row[:size])
        for row, size in zip(rng.choice(letters, (50_000, 14)), rng.integers(0, 15, 50_000), strict=True)
    ]
    encoded = [word.encode() for word in words]
    offsets, text = np.cumsum([0, *map(len, encoded)]), np.frombuffer(b"".join(encoded), np.uint8)
    vocabulary = Vocabulary()
    codes = vocabulary.encode_offsets(offsets, text).astype(np.int64)
    assert vocabulary.decode(codes, False).tolist() == words and len(vocabulary) == len(set(words)) > 2**14
    assert [words[index] for index in vocabulary.order(codes)] == sorted(words)
    assert fastf1.Counts().update(words, words).labels.tolist() == sorted(set(words))
    for bad in (-1, len(text) + 1):
        with pytest.raises(UnreadableLabel):
            vocabulary.encode_offsets(np.where(np.arange(len(offsets)) == 40, bad, offsets), text)
    with pytest.raises(IndexError):
        vocabulary.order(np.array([len(vocabulary)]))


def test_words_that_are_each_the_start_of_the_next_are_sorted():
    words = [letter * n + end for n in range(3000) for letter, end in ("a\0", "ab", ("\0", ""))] + ["c"] * 50
    vocabulary = Vocabulary()
    codes = vocabulary.encode_objects(np.array(words, object), False).astype(np.int64)
    assert vocabulary.decode(codes[vocabulary.order(codes)], False).tolist() == sorted(words)
