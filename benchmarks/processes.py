"""What only a fresh process shows: the time to start, and the command's memory on long files (Linux)."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq

from . import peers
from .data import M, Workload, class_names
from .harness import timed
from .tables import frame_of

# The child reports its own peak, as what the parent is told includes the parent's at the fork.
COMMAND = """
import sys
from fastf1._cli.commands import run
status = run(sys.argv[1:])
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0], file=sys.stderr)
sys.exit(status)
"""
GROUPS = """
import sys, fastf1
print(fastf1.count(sys.argv[1], by="key").scores(["accuracy", "f1_macro"])["accuracy"].mean())
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""
# -E, so that no setting keeps Python from caching its bytecode.
PYTHON = [sys.executable, "-E", "-X", f"pycache_prefix={tempfile.gettempdir()}/fastf1-pycache"]


def import_time(statement):
    code = f"import numpy, time; start = time.perf_counter(); {statement}; print(time.perf_counter() - start)"
    best = min(float(subprocess.check_output([*PYTHON, "-c", code])) for _ in range(15))
    print(f"{statement}: {1e3 * best:.1f} ms over NumPy (target 30)")
    return best <= 0.03


def start_time(folder):
    (path := folder / "two.csv").write_text("y_true,y_pred\ncat,cat\nhen,hen\n")
    command = [*PYTHON, "-m", "fastf1", "score", path, "--require", "accuracy>=1"]
    best = min(timed(lambda: subprocess.check_output(command))[0] for _ in range(15))
    print(f"the command on two rows: {1e3 * best:.0f} ms (target 300)")
    return best <= 0.3


def score(title, expected, *arguments):
    start = time.perf_counter()
    command = [sys.executable, "-c", COMMAND, "score", "--format", "json", *arguments]
    run = subprocess.run(command, capture_output=True, check=True, text=True)
    seconds, megabytes = time.perf_counter() - start, int(run.stderr) * 1024 / 1e6
    np.testing.assert_allclose(json.loads(run.stdout)["metrics"]["f1_macro"], expected, rtol=1e-12)
    print(f"{title}: {seconds:.1f} s, {megabytes:.0f} MB (target 500)", flush=True)
    return megabytes < 500


def long_files(folder):
    """Repeating a block of rows leaves its score as it is."""
    block = frame_of(Workload(), 10 * M, 20, class_names(20))
    expected, table = peers.macro_f1_of_cells(peers.polars_cells(block)), block.to_arrow()
    for blocks in (10, 100):
        with pq.ParquetWriter(folder / "rows.parquet", table.schema, store_schema=False) as writer:
            for _ in range(blocks):
                writer.write_table(table)
        yield score(f"{10 * blocks:,}M rows of Parquet", expected, folder / "rows.parquet")
    with (folder / "rows.csv").open("wb") as file:
        for index in range(10):
            block.write_csv(file, include_header=index == 0)
    yield score("100M rows of CSV", expected, folder / "rows.csv")
    rows = block.vstack(block).with_row_index("id")
    rows.select("id", "y_true").write_csv(folder / "truth.csv")
    rows.select("id", "y_pred").sample(fraction=1, shuffle=True, seed=0).write_csv(folder / "rows.csv")
    yield score(
        "20M rows of CSV joined on an id",
        expected,
        folder / "rows.csv",
        "--truth",
        folder / "truth.csv",
        "--on",
        "id",
    )


def million_groups(folder):
    frame = frame_of(Workload(), 5 * M, 10)
    keys = pl.Series(np.random.default_rng(7).permutation(len(frame)) // 5)
    for kind, column in {"integer": keys, "text": "user" + keys.cast(pl.String)}.items():
        pq.write_table(frame.with_columns(key=column).to_arrow(), folder / "rows.parquet", store_schema=False)
        output = subprocess.check_output([sys.executable, "-c", GROUPS, folder / "rows.parquet"], text=True)
        accuracy, kilobytes = map(float, output.split())
        np.testing.assert_allclose(accuracy, (frame["y_true"] == frame["y_pred"]).mean())
        print(f"1M groups with {kind} keys: {kilobytes * 1024 / 1e6:.0f} MB (target 500)", flush=True)
        yield kilobytes * 1024 < 500e6


if __name__ == "__main__":
    imports = ["import fastf1", "from fastf1 import f1_score", "from fastf1 import *"]
    with tempfile.TemporaryDirectory() as name:
        sys.exit(
            not all(
                [
                    *map(import_time, imports),
                    start_time(Path(name)),
                    *long_files(Path(name)),
                    *million_groups(Path(name)),
                ]
            )
        )
