"""A real Lightning run, on two processes and on one."""

import importlib.util
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from sklearn import metrics as sk

import fastf1

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("lightning"), reason="it needs Lightning")
SCRIPT = Path(__file__).with_name("lightning_run.py")


def test_two_processes_log_what_one_does(tmp_path):
    """In the test loop, the second process gets no batch."""
    torch = pytest.importorskip("torch")
    env = os.environ | {
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": "0",  # never opened
        "GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0",
        "PYTHONPATH": str(Path(fastf1.__file__).parents[1]),
    }
    run = subprocess.run(
        [sys.executable, SCRIPT], cwd=tmp_path, env=env, capture_output=True, text=True, timeout=300
    )
    assert run.returncode == 0, run.stderr
    two, one = map(json.loads, run.stdout.splitlines())

    random = torch.Generator().manual_seed(0)
    labels = torch.randint(5, (200,), generator=random)
    proba = (torch.randn(200, 5, generator=random) + torch.eye(5)[labels]).double().softmax(1)

    def scores(form, rows=slice(None)):
        true, scores = labels[rows], proba[rows]
        return {
            form.format("f1_macro"): sk.f1_score(true, scores.argmax(1), average="macro"),
            form.format("roc_auc_ovr"): sk.roc_auc_score(true, scores, multi_class="ovr"),
            form.format("log_loss"): sk.log_loss(true, scores),
        }

    epoch = scores("train_{}_epoch") | scores("val_{}") | scores("test_{}")
    epoch["accuracy"] = sk.accuracy_score(labels, proba.argmax(1))
    assert one == pytest.approx(epoch | scores("train_{}_step", slice(175, 200)))
    assert two == pytest.approx(epoch | scores("train_{}_step", slice(150, 175)))
