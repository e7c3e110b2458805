"""Each option of `count` is declared once, for its keyword and for its flag."""

import ast
import inspect
from pathlib import Path

import pytest

import fastf1
from fastf1._cli.commands import fastf1 as commands
from fastf1._cli.flags import with_flags
from fastf1._counts.single_label.task import LabelTask
from fastf1._counts.tasks.registry import COUNT_TYPES
from fastf1._tables.options import Option
from fastf1._tables.request import CountType

TABLE = {"y_true": [0, 1, 1], "y_pred": [0, 1, 0]}
KEYWORDS = set(inspect.signature(fastf1.count).parameters) - {"table"}


def test_every_keyword_has_a_flag_and_a_static_type():
    # The command sets the first itself, and makes the second from --train-labels.
    flags = {option.name for option in commands.commands["score"].params}
    assert KEYWORDS - flags == {"pairs", "inverse_propensity"}
    stub = ast.parse((Path(fastf1.__file__).parent / "_io/count.pyi").read_text(encoding="utf-8"))
    typed = {node.arg for node in ast.walk(stub) if isinstance(node, ast.arg)}
    typed |= {field.target.id for node in stub.body if isinstance(node, ast.ClassDef) for field in node.body}
    assert typed - {"table", "options"} == KEYWORDS


def test_a_registered_type_is_reached_by_its_own_options():
    class HitsTask(LabelTask):
        def finish(self, total):
            return self.request.bonus + super().finish(total).tp.sum()

    hits = CountType(
        Option("hits", "Count hits.", False), [Option("bonus", "Add this.", 0)], lambda: HitsTask
    )
    COUNT_TYPES.append(hits)
    try:
        assert fastf1.count(TABLE, hits=True, bonus=10) == 12
        with pytest.raises(ValueError, match="`bonus=` needs `hits=True`"):
            fastf1.count(TABLE, bonus=10)
        with pytest.raises(ValueError, match="`ignore=` cannot go with `hits=True`"):
            fastf1.count(TABLE, hits=True, ignore=0)
    finally:
        COUNT_TYPES.remove(hits)
    with pytest.raises(TypeError, match="unexpected keyword argument 'hits'"):
        fastf1.count(TABLE, hits=True)


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("Pass `scores=True`, or name it with `on=`.", "Pass --scores, or name it with --on."),
        ("`header=False` `true=` `pos_label='very good'`", "--no-header --true-col --pos-label 'very good'"),
        ("`missing='drop'` `label_separator=';'`", "--missing drop --label-separator ';'"),
        ("`ignore=-100` `exclude_labels=['a', 2]`", "--ignore -100 --exclude-label a --exclude-label 2"),
        ("`missing_as=LABEL` `multilabel=False`", "--missing-as LABEL no --multilabel"),
        ("top_k=0 is not valid. Pass 1.", "--top-k 0 is not valid. Pass 1."),
        ("`beta=2` and on= stay", "`beta=2` and on= stay"),
    ],
)
def test_the_command_shows_keywords_as_flags(message, shown):
    assert with_flags(message, commands) == shown
