"""Reads that are cut off from outside: by Ctrl-C, or by a full disk."""

import os
import signal
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and limits on files")

COMMAND = [sys.executable, "-m", "fastf1"]
ROWS = b"y_true,y_pred\n"


def test_ctrl_c_while_a_pipe_stays_open():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    for rows in (3_000_000, 6_000_000):  # so that either thread is the one that waits
        with subprocess.Popen(
            [*COMMAND, "score", "-"], preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), **pipes
        ) as job:
            job.stdin.write(ROWS + b"1,1\n" * rows)
            job.stdin.flush()
            job.send_signal(signal.SIGINT)
            assert (job.wait(30), job.stdout.read(), job.stderr.read()) == (130, b"", b"")


def test_a_full_disk_names_the_temporary_folder(tmp_path):
    resource = pytest.importorskip("resource")
    (tmp_path / "t.csv").write_text("id,y_true\n1,1\n")
    result = subprocess.run(
        [*COMMAND, "score", "-", "--truth", tmp_path / "t.csv", "--on", "id"],
        input=b"id,y_pred\n" + b"1,1\n" * 1000,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        capture_output=True,
    )
    assert result.returncode == 2 and f"cannot be written in '{tmp_path}'" in result.stderr.decode()


def test_a_full_disk_in_a_spill_of_the_join(tmp_path):
    program = (
        "import resource, fastf1; from fastf1._io.join import partitions; partitions.MEMORY_BYTES = 0;"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)); ids = list(range(999));"
        "fastf1.count({'id': ids[::-1], 'y_pred': ids}, truth={'id': ids, 'y_true': ids}, on='id')"
    )
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    result = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True)
    assert f"cannot be written in '{tmp_path}'" in result.stderr.splitlines()[-1]
