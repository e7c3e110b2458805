"""How many threads are used, and how they share the work."""

import pytest

import fastf1
from fastf1._engine import threads
from fastf1._engine.quota import cpu_quota

V1 = {"cpu/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/\n", {"cpu.max": "150000 100000\n"}, 2),
        ("0::/\n", {"cpu.max": "5000 100000\n"}, 1),
        ("0::/\n", {"cpu.max": "max 100000\n"}, None),
        ("0::/pod/job\n", {"pod/cpu.max": "300000 100000\n", "pod/job/cpu.max": "max 100000\n"}, 3),
        ("0::/pod/job\n", {"pod/cpu.max": "300000 100000\n", "pod/job/cpu.max": "20000 10000\n"}, 2),
        ("0::/job\n", {"other/cpu.max": "100000 100000\n"}, None),
        ("5:cpuset:/a\n4:cpu,cpuacct:/docker/1\n0::/\n", V1 | {"cpu/cpu.cfs_quota_us": "400000\n"}, 4),
        ("4:cpu:/\n", V1 | {"cpu/cpu.cfs_quota_us": "-1\n"}, None),
        ("0::/\n", {"cpu.max": ""}, None),
        (None, {}, None),
    ],
)
def test_the_quota_of_a_control_group(tmp_path, groups, files, expected):
    texts = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (texts | ({"proc/self/cgroup": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert cpu_quota(str(tmp_path)) == expected


def test_the_quota_bounds_only_the_default(monkeypatch):
    monkeypatch.setattr(threads, "cpu_quota", lambda: 1)
    for name in ("FASTF1_NUM_THREADS", "OMP_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    assert fastf1.get_num_threads() == 1
    fastf1.set_num_threads(3)
    assert fastf1.get_num_threads() == 3


def test_each_part_and_each_task_is_taken_once():
    fastf1.set_num_threads(4)
    for _ in range(100):
        shares = threads.share_rows(0, 4800, 10, weighted=False)
        parts = sorted(part for own in threads.in_threads(list, shares) for part in own)
        assert len(parts) > 4 and [row for part in parts for row in range(*part)] == list(range(4800))
    done = []
    assert len(list(threads.in_threads(done.append, range(5000), ahead=2000))) == 5000
    assert sorted(done) == list(range(5000))
