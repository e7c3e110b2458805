"""The manual's script for several processes, which is no doctest."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import fastf1

torch = pytest.importorskip("torch")


def test_two_processes_give_the_score_of_one(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "training-loops.md").read_text(encoding="utf-8")
    (script,) = re.findall(r"```python\n(import tempfile\n.*?)```", page, re.DOTALL)
    (tmp_path / "validate.py").write_text(script)
    loopback = "lo" if sys.platform == "linux" else "lo0"
    run = subprocess.run(
        [sys.executable, "validate.py"],
        cwd=tmp_path,
        env=os.environ
        | {"GLOO_SOCKET_IFNAME": loopback, "PYTHONPATH": str(Path(fastf1.__file__).parents[1])},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert run.returncode == 0, run.stderr
    torch.manual_seed(0)
    logits, labels = torch.randn(1001, 10), torch.randint(10, (1001,))
    assert run.stdout.split() == ["1001", str(fastf1.f1_score(labels, logits.argmax(1), average="macro"))]
