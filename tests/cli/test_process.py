"""The command as a process: its streams and signals."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from fastf1._counts.fileformat import atomic_writer
from fastf1._report.outputs import unwinding_on_sigterm

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs signals and /dev/full")

COMMAND = [sys.executable, "-m", "fastf1"]
ROWS = b"y_true,y_pred\n1,1\n2,1\n"  # class 2 is never predicted, which gets a warning


def test_standard_input():
    result = subprocess.run([*COMMAND, "score", "-", "--format", "json"], input=ROWS, capture_output=True)
    assert json.loads(result.stdout)["metrics"]["accuracy"] == 0.5


def test_nothing_is_printed_after_a_failed_read():
    rows = ROWS + b"1,1\n" * 3_000_000 + b"1\n"
    result = subprocess.run([*COMMAND, "score", "-"], input=rows, capture_output=True)
    assert (result.returncode, result.stdout) == (2, b"") and b"error" in result.stderr


@pytest.mark.parametrize(("words", "status"), [("score -", 0), ("score - --by day", 2), ("score --what", 2)])
def test_a_full_stderr_leaves_the_status_alone(words, status):
    with open("/dev/full", "wb") as full:
        result = subprocess.run([*COMMAND, *words.split()], input=ROWS, stdout=subprocess.PIPE, stderr=full)
    assert (result.returncode, b"accuracy" in result.stdout) == (status, status == 0)


def test_a_full_stdout_is_an_error_and_a_closed_pipe_is_none():
    reader, writer = os.pipe()
    os.close(reader)
    with open("/dev/full", "wb") as full, open(writer, "wb") as closed:
        results = [
            subprocess.run([*COMMAND, "score", "-"], input=ROWS, stdout=out, stderr=subprocess.PIPE)
            for out in (full, closed)
        ]
    assert [result.returncode for result in results] == [2, 0] and b"No space left" in results[0].stderr


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, -signal.SIGTERM)])
def test_a_signal_in_a_join_leaves_nothing(tmp_path, number, status):
    (tmp_path / "t.csv").write_text("id,y_true\n1,1\n")
    words = ["score", "-", "--truth", "t.csv", "--on", "id", "--save", "out"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(
        [*COMMAND, *words],
        cwd=tmp_path,
        env=environment,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
        **pipes,
    ) as job:
        job.stdin.write(b"id,y_pred\n" + b"1,1\n" * 5_000_000)  # which returns once the job has read it
        job.stdin.flush()
        job.send_signal(number)
        assert (*job.communicate(timeout=30), job.returncode) == (b"", b"", status)
    assert os.listdir(tmp_path) == ["t.csv"]


def test_sigterm_while_saving_removes_the_draft(tmp_path):
    with pytest.raises(SystemExit, match="143"), unwinding_on_sigterm(), atomic_writer(tmp_path / "out"):
        signal.raise_signal(signal.SIGTERM)
    assert list(tmp_path.iterdir()) == [] and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_progress_shows_only_on_a_terminal(tmp_path):
    (tmp_path / "a.csv").write_bytes(ROWS + b"2,2\n")
    command = [*COMMAND, "score", tmp_path / "a.csv"]
    piped = subprocess.run(command, capture_output=True, check=True)
    screen, terminal = os.openpty()
    shown = subprocess.run(command, stdout=subprocess.PIPE, stderr=terminal, check=True)
    os.close(terminal)
    drawn = os.read(screen, 1 << 16)
    os.close(screen)
    assert (piped.stderr, shown.stdout) == (b"", piped.stdout)
    assert b"Counting" in drawn and drawn.endswith(b" \r")


def test_a_plain_file_imports_no_other_engine(tmp_path):
    """Any of them would double the time that a small job takes."""
    Path(tmp_path, "a.csv").write_bytes(ROWS)
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "score", tmp_path / "a.csv"]
    lines = subprocess.run(command, capture_output=True, check=True, text=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "click" in imported
    assert imported.isdisjoint({"duckdb", "matplotlib", "pandas", "polars", "pyarrow.compute"})
