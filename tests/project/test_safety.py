"""What must hold whatever the process around a call does."""

import gc
import os
import signal
import subprocess
import sys
import textwrap
import threading
import tracemalloc

import joblib
import numpy as np
import pyarrow as pa
import pytest
from plain import noisy_indicators, noisy_labels
from scipy import sparse

import fastf1

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, signals or a limit on memory")


def script(code):
    return [sys.executable, "-c", "import os, numpy as np, fastf1\n" + textwrap.dedent(code)]


@linux
def test_a_forked_child_scores_after_threads_were_used():
    code = """
        fastf1.set_num_threads(2)
        labels = np.arange(4_000_000) % 7
        assert fastf1.accuracy_score(labels, labels) == 1
        if os.fork() == 0:
            print(fastf1.accuracy_score(labels, labels), flush=True)
            os._exit(0)
        os.wait()
    """
    assert subprocess.run(script(code), capture_output=True, text=True, timeout=120).stdout == "1.0\n"


@linux
@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_stops_a_count_of_hours_and_leaves_the_counts_alone(threads):
    code = f"""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        fastf1.set_num_threads({threads})
        counts, endless = fastf1.Counts().update([1], [1]), np.broadcast_to(1, 10**13)
        try:
            print("counting", flush=True)
            counts.update(endless, endless)
        except KeyboardInterrupt:
            print(counts.n_samples, flush=True)
            os._exit(0)
    """
    with subprocess.Popen(script(code), stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "counting\n"
            with pytest.raises(subprocess.TimeoutExpired):
                child.wait(0.3)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=60)[0] == "1\n"
        finally:
            child.kill()


@linux
@pytest.mark.skipif(
    "asan" in os.environ.get("LD_PRELOAD", ""), reason="AddressSanitizer needs its address space"
)
@pytest.mark.parametrize(
    "labels", ["np.arange(8_000_000)", "np.arange(8_000_000) << 30", "np.arange(4_000_000).astype('S8')"]
)
def test_a_failed_allocation_is_a_memory_error(labels):
    code = f"""
        import resource
        labels, counts = {labels}, fastf1.Counts()
        for room in (2, 20, 60, 120):
            used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (used + room * 2**20, -1))
            try:
                counts.update(labels, labels)
            except MemoryError:
                print(counts.n_samples)
    """
    assert subprocess.run(script(code), capture_output=True, text=True, timeout=300).stdout == "0\n" * 4


@pytest.mark.usefixtures("each_instruction_set")
@pytest.mark.parametrize("kind", ["int64", "uint8", "float64", "sparse"])
def test_another_thread_may_change_the_input(kind):
    if kind == "sparse":
        true, pred = map(sparse.csr_array, noisy_indicators(20_000, 40))
        victims, wild = [pred.indices, pred.indptr], 2**31 - 1
    else:
        true, pred = (side.astype(kind) for side in noisy_labels(400_000, 10))
        victims, wild = [pred], {"int64": -(2**62), "uint8": 255, "float64": np.nan}[kind]
    done, originals = threading.Event(), [victim.copy() for victim in victims]

    def vandalise():
        while not done.is_set():
            for victim, original in zip(victims, originals, strict=True):
                victim[len(victim) // 2 :] = wild
                victim[:] = original

    vandal = threading.Thread(target=vandalise)
    vandal.start()
    try:
        for _ in range(60):
            try:
                assert 0 <= fastf1.f1_score(true, pred, average="micro") <= 1
            except ValueError as error:
                assert "y_pred" in str(error)
    finally:
        done.set()
        vandal.join()


def test_100_000_calls_leak_nothing():
    true, pred = noisy_labels(50, 5)
    words, matrix = true.astype(str), sparse.csr_array(np.eye(3))
    column, halves = pa.array(words).dictionary_encode(), true / 2
    inputs = [(true, pred)] * 15 + [
        (true << 40, pred << 40),
        (words, words.astype(object)),
        (column, column),
        (matrix, matrix),
        (true, halves),
    ]
    expected = [np.mean(true == pred)] * 16 + [1, 1, 1, "refused"]
    # Python's cache of attributes keeps thousands of their names alive.
    clear_caches = getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache

    def score(arguments):
        try:
            return fastf1.f1_score(*arguments, average="micro")
        except ValueError:
            return "refused"

    def call(times):
        for _ in range(times // len(inputs)):
            assert list(map(score, inputs)) == expected
        gc.collect()
        clear_caches()
        references = [sys.getrefcount(side) for pair in inputs for side in pair]
        return sys.getallocatedblocks(), pa.total_allocated_bytes(), references

    before, after = call(2000), call(100_000)
    # The rarest input comes 5,000 times. Caches take a little.
    assert after[0] - before[0] < 1000 and after[1:] == before[1:]

    # Tracing also sees buffers that grow, but it makes each call several times slower.
    tracemalloc.start()
    try:
        call(200)
        traced = tracemalloc.get_traced_memory()[0]
        call(10_000)
        assert tracemalloc.get_traced_memory()[0] - traced < 500 * 16  # no object is under 16 bytes
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("step", [1, 300, 10**12])
def test_weighted_results_have_the_same_bits_on_any_number_of_threads(step):
    true, pred = (side * step for side in noisy_labels(2_500_000, 10))
    weights, found = np.random.default_rng(0).lognormal(size=len(true)), set()
    indicators = [sparse.csr_array(side) for side in noisy_indicators(300_000, 12)]
    for threads in (1, 2, 3, 8):
        fastf1.set_num_threads(threads)
        results = [fastf1.Counts(pairs=pairs).update(true, pred, weights) for pairs in (False, True)]
        results.append(fastf1.MultilabelCounts().update(*indicators, weights[:300_000]))
        found.add(tuple(counts.__getstate__() for counts in results))
    assert len(found) == 1


def test_more_than_2_to_the_32_rows():
    rows = 2**32 + 5
    ones = np.broadcast_to(True, rows)
    counts = fastf1.Counts().update(ones, ones)
    assert (counts.tp.tolist(), counts.n_samples) == ([rows], rows)


def test_joblib_workers_do_not_oversubscribe(monkeypatch):
    for name in ("FASTF1_NUM_THREADS", "OMP_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    workers = max(2, min(joblib.cpu_count(), 4))
    threads = joblib.Parallel(workers)(joblib.delayed(fastf1.get_num_threads)() for _ in range(workers))
    assert max(threads) <= max(1, joblib.cpu_count() // workers)


def test_the_environment_sets_the_threads(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1,4")
    monkeypatch.setenv("FASTF1_NUM_THREADS", "5")
    assert fastf1.get_num_threads() == 5
    monkeypatch.delenv("FASTF1_NUM_THREADS")
    assert fastf1.get_num_threads() == 1
    with pytest.raises(ValueError, match="from 1 up"):
        fastf1.set_num_threads(0)
