import os
import re
import subprocess
import sys
from pathlib import Path

import fastf1


def test_scikit_learns_own_tests_pass_with_our_functions(tmp_path):
    folders = [Path(__file__).parent, Path(fastf1.__file__).parents[1]]
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "--disable-warnings",
        "-p",
        "swap_plugin",
        "-k",
        "not array_api",
    ]
    run = subprocess.run(
        [*command, "--pyargs", "sklearn.metrics.tests.test_classification"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, folders))},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout[-6000:] + run.stderr
    assert int(re.search(r"(\d+) passed", run.stdout)[1]) > 200
