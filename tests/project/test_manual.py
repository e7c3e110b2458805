"""Runs the examples in the docstrings, the README, the docs and examples/."""

import doctest
import inspect
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import matplotlib
import pytest

import fastf1
from fastf1._cli.commands import run

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
DOCSTRINGS = {name: getattr(fastf1, name).__doc__ for name in fastf1.__all__}
DOCSTRINGS |= {
    f"{name}.{member}": value.__doc__
    for name in fastf1.__all__
    for member, value in inspect.getmembers(getattr(fastf1, name))
    if not member.startswith("_")
    and getattr(getattr(value, "fget", value), "__module__", "").startswith("fastf1")
}


@pytest.fixture(autouse=True)
def _scratch_folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")


def run_examples(text, name):
    examples = doctest.DocTestParser().get_doctest(text, {"fastf1": fastf1}, name, None, 0)
    results = doctest.DocTestRunner().run(examples)
    assert results.failed == 0
    return results.attempted


@pytest.mark.parametrize("name", DOCSTRINGS)
def test_every_public_name_has_an_example_that_runs(name):
    assert run_examples(DOCSTRINGS[name], name) > 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_pages(page, capsys):
    text = page.read_text(encoding="utf-8")
    if ">>> import torch" in text:
        pytest.importorskip("torch")
    for target, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]+))?\)", text):
        linked = page.parent / target if target else page
        headings = re.findall(r"(?m)^#+ (.*)", linked.read_text(encoding="utf-8", errors="replace"))
        assert not anchor or anchor in {re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings}
    run_examples(text.replace("```", "\n"), page.name)
    for block in re.findall(r"```console\n(.*?)```", text, re.DOTALL):
        for words, shown in re.findall(
            r"^\$ (?:scripts/)?fastf1 (.*)\n((?:(?!\$ ).*\n)*)", block.replace("\\\n", ""), re.MULTILINE
        ):
            capsys.readouterr()
            assert run(shlex.split(words)) == int("\nFailed. " in shown)
            assert doctest.OutputChecker().check_output(
                shown or "...", capsys.readouterr().out, doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
            )


def test_the_baseball_example_tells_its_story(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # scikit-learn's threads spin while other tests hold the cores
    out = subprocess.run(
        [sys.executable, "examples/baseball.py", "."], capture_output=True, text=True, check=True
    ).stdout
    accuracy, macro = (
        list(map(float, re.findall(rf"{name} (0\.\d+),", out))) for name in ("accuracy", "macro F1")
    )
    assert accuracy[0] > accuracy[1] and macro[0] < macro[1]
    assert re.search(r"interval \+.*\n.*more than chance", out)
    assert len(list(Path().glob("*.png"))) == 3


def test_the_tagging_example_tells_its_story():
    command = [sys.executable, "-W", "error", "examples/tagging.py", ".", "8000"]
    out = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    scores = {name: float(value) for name, value in re.findall(r"(\w+@\d) +(0\.\d+)", out)}
    assert 0.1 < scores["psp@1"] < scores["precision@1"] - 0.2
    shared, _, by_label = map(float, re.findall(r"micro (0\.\d+)", out))
    assert by_label > shared + 0.01
    assert re.search(r"Mean average precision .*: 0\.[89]", out)
