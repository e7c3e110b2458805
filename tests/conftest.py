from pathlib import Path

import pytest

import fastf1
from fastf1._engine import multilabel, scan
from fastf1._kernels import simd

PUBLISHED = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(autouse=True)
def _default_threads():
    yield
    fastf1.set_num_threads(None)


@pytest.fixture(params=simd.available())
def each_instruction_set(request):
    chosen = simd.selected()
    simd.select(request.param)
    yield
    simd.select(chosen)


@pytest.fixture(params=[1, 3], ids=["one thread", "three threads"])
def each_thread_count(request, monkeypatch):
    """Threads, even for input small enough for a plain twin to check."""
    for name in ("THREAD_ROWS", "THREAD_ROWS_OF_TEXT", "THREAD_ROWS_OF_BOOL"):
        monkeypatch.setattr(scan, name, 700)
    for name in ("DENSE_BLOCK_BYTES", "DENSE_THREAD_BYTES", "SPARSE_BLOCK_ENTRIES"):
        monkeypatch.setattr(multilabel, name, 4096)
    fastf1.set_num_threads(request.param)


@pytest.fixture
def published():
    if not PUBLISHED.is_dir():
        pytest.skip("the published LitCovid and TweetEval predictions are not beside the project")
    return PUBLISHED
