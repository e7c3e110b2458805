import json
from typing import NamedTuple

import pytest

from fastf1._cli.commands import run


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=lambda name: pytest.fail(f"{name} is not strict JSON"))

    def assert_refused(self, message):
        assert (self.status, self.out) == (2, "")
        assert message in self.err
        assert "Traceback" not in self.err


@pytest.fixture
def fastf1_in(tmp_path, monkeypatch, capsys):
    """Writes files into an empty folder, and gives a function that runs the command there."""
    monkeypatch.chdir(tmp_path)

    def command(words, *more):
        status = run([*words.split(), *map(str, more)])
        return Result(status, *capsys.readouterr())

    def prepare(**files):
        for name, text in files.items():
            (tmp_path / ".".join(name.rsplit("_", 1))).write_bytes(text.encode())
        return command

    return prepare
