"""The kernels of groups refuse an index that lies outside its array, and take the last one inside."""

import numpy as np
import pytest

from fastf1._kernels.groups import margins_of_groups, pack_groups
from fastf1._kernels.losses import sum_binary_groups
from fastf1._kernels.sweep import areas_of_groups, count_group_runs, scatter_groups

BITS, ONES = np.float32([0.5, 0.25]).view(np.uint32), np.ones(2)


def ints(*values):
    return np.array(values, np.int64)


# Each takes an index whose greatest valid value is 2.
CALLS = {
    "class": lambda i: margins_of_groups(ints(2), ints(0, 1), ints(0, i), ONES, 3),
    "entry": lambda i: pack_groups(ints(i), ints(1), np.ones((3, 3)), None, 1),
    "column": lambda i: pack_groups(ints(0), ints(1), np.ones((3, 1)), ints(i), 3),
    "group": lambda i: scatter_groups(BITS, np.uint8([0, 1]), None, np.int32([0, i]), 3),
    "bucket": lambda i: count_group_runs(np.uint32([2, 4]), None, ints(0, i, i), 2),
    "scores": lambda i: count_group_runs(np.uint32([2, 4]), None, ints(0, 2, 2), 4 - i),
    "bound": lambda i: areas_of_groups(ints(0, i), ONES, ONES),
}


@pytest.mark.parametrize("index", [-1, 3])
@pytest.mark.parametrize("name", CALLS)
def test_an_index_is_checked(name, index):
    CALLS[name](2)
    with pytest.raises(ValueError, match="A kernel was given"):
        CALLS[name](index)


def test_losses_are_summed_only_inside_the_rows():
    def weights(stop):
        sums = sum_binary_groups(ints(0, 1, stop), ONES > 0, ONES / 2, None, 1e-9, None)
        return None if sums is None else sums[:, 0, 0].tolist()

    assert [weights(stop) for stop in (0, 1, 2, 3)] == [None, [1, 0], [1, 1], None]
