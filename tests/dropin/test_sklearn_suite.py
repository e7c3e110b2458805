import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import fastf1

OF_SCORES = (
    "auc or average_precision or curve or thresholds or top_k or log_loss or brier or dcg or rank or coverage"
)


@pytest.mark.parametrize(
    ("module", "chosen", "least"),
    [
        ("metrics.tests.test_classification", "test", 200),
        ("metrics.tests.test_ranking", "test", 150),
        ("metrics.tests.test_common", OF_SCORES, 150),
        ("tests.test_calibration", "test_calibration_curve", 4),
    ],
)
def test_scikit_learns_own_tests_pass_with_our_functions(module, chosen, least, tmp_path):
    folders = [Path(__file__).parent, Path(fastf1.__file__).parents[1]]
    options = ["-q", "--disable-warnings", "-p", "swap_plugin", "-k", f"({chosen}) and not array_api"]
    run = subprocess.run(
        [sys.executable, "-m", "pytest", *options, "--pyargs", f"sklearn.{module}"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, folders))},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout[-6000:] + run.stderr
    assert int(re.search(r"(\d+) passed", run.stdout)[1]) > least
