"""The hashes and the counting sort of a join."""

import numpy as np
import pytest

from fastf1._kernels.partition import fold_integers, fold_texts, order_by_hash


def hashes_of_texts(texts):
    hashes = np.zeros(len(texts), np.uint64)
    fold_texts(hashes, np.cumsum([0, *map(len, texts)]), np.frombuffer(b"".join(texts), np.uint8))
    return hashes


def test_text_that_spells_an_integer_hashes_as_that_integer():
    numbers, hashes = np.array([0, 7, -7, 2**63 - 1, -(2**63), 10**12]), np.zeros(6, np.uint64)
    fold_integers(hashes, numbers)
    for form in (b"%d", b"%d.0", b"%d.000"):
        assert np.array_equal(hashes_of_texts([form % number for number in numbers]), hashes)


def test_a_hash_depends_on_every_byte_and_on_no_neighbour():
    texts = [b"x" * before + b"y" + b"x" * after for before in range(20) for after in range(20)]
    hashes = hashes_of_texts([*texts, b""])
    assert len(set(hashes.tolist())) == len(texts) + 1
    assert [hashes_of_texts([text])[0] for text in [*texts, b""]] == hashes.tolist()


@pytest.mark.parametrize("offsets", [[-1, 1], [2, 1], [0, 4], [0, 1, 2], []])
def test_offsets_are_checked(offsets):
    with pytest.raises(ValueError, match=r"malformed|equal length"):
        fold_texts(np.zeros(1, np.uint64), np.array(offsets, np.int64), np.zeros(3, np.uint8))


@pytest.mark.parametrize("step", [1, 1000, 2**32, 2**46])
def test_each_level_splits_evenly_what_the_last_kept_together(step):
    hashes = np.zeros(1 << 17, np.uint64)
    fold_integers(hashes, np.arange(len(hashes)) * step)
    for level in range(2):
        order, bounds = order_by_hash(hashes, level, 5)
        assert np.array_equal(np.sort(order), np.arange(len(hashes)))
        assert np.diff(bounds).max() < 1.5 * len(hashes) / 32
        assert all(np.all(own[1:] > own[:-1]) for own in np.split(order, bounds[1:-1]))
        hashes = hashes[order[: bounds[1]]]
