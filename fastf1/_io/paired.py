"""Counts predictions whose truth is in other files."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from .._engine.records import ContingencyTable
from .pairing import Pairing, Policy
from .paths import File, find_files
from .progress import Progress
from .queries import tuples_of_query
from .request import Request
from .spelling import as_typed, warn_of_spelling
from .sql import as_number, connect, reading


class Truth(NamedTuple):
    """Where the true labels are, and how rows are paired with them."""

    pattern: str
    on: str | None
    policy: Policy

    def find_sides(self, models: Sequence[Sequence[str]], progress: Progress) -> list[list[File]]:
        """The files of the truth, then those of each model."""
        sides = [find_files(patterns) for patterns in ([self.pattern], *models)]
        progress.total = sum(file.size for files in sides for file in files)
        return sides

    def pairing(self, connection: Any, progress: Progress) -> Pairing:
        return Pairing(connection, self.on, self.policy, progress)


def count_paired(
    models: Sequence[Sequence[str]], truth: Truth, request: Request, progress: Progress
) -> ContingencyTable:
    """Tuples of the keys, the true label and each model's prediction.

    Keys and weights come from the truth if it has them, and otherwise from the first model.
    """
    true_files, *model_files = truth.find_sides(models, progress)
    with connect() as connection:
        pairing = truth.pairing(connection, progress)
        sheets = [pairing.open(file, request.true) for file in true_files]
        in_truth = {name for name in (*request.keys, *request.weights) if sheets[0].has(name)}
        keys, weights = (
            [name for name in names if name in in_truth] for names in (request.keys, request.weights)
        )
        first = pairing.load(sheets, [request.true, *keys], weights)
        keys, weights = (
            [name for name in names if name not in in_truth] for names in (request.keys, request.weights)
        )
        if (keys or weights) and truth.policy.missing_as is not None:
            raise ValueError(
                f"With --missing-as, the column {(keys or weights)[0]!r} must be in {first.title}."
            )
        sides = []
        for files in model_files:
            sides.append(
                pairing.load(
                    [pairing.open(file, request.pred) for file in files], [request.pred, *keys], weights
                )
            )
            keys, weights = [], []

        def value(name: str) -> str:
            return (first if name in in_truth else sides[0]).value(name)

        texts = [*map(value, request.keys), first.value(request.true)]
        texts += [pairing.prediction(side, request.pred) for side in sides]
        weight = None if request.weight is None else as_number(value(request.weight))
        source = pairing.source(in_order=weight is not None)
        with reading("The paired rows"):
            tuples = as_typed(tuples_of_query(connection, texts, weight, source), len(request.keys))
    warn_of_spelling(tuples, len(request.keys))
    return tuples
