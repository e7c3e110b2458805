"""The executors count their own Arrow batches, so that only counts go to the driver."""

import pickle
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark import TaskContext
from pyspark.errors import PythonException

from ..._counts.tasks.base import Total
from ..._tables.arrow import Table

MAX_PARTS = 8  # the executors merge their counts into this many, however many partitions there are
_SCHEMA = "partition long, outcome binary"

Counter = Callable[[Iterator[Table], str], Total]


def count_partitions(frame: Any, count: Counter) -> Total:
    counted = frame.mapInArrow(partial(_count, count), _SCHEMA)
    # Sorted, so that weights add up, and samples line up, in the same order every time.
    parts = counted.repartition(MAX_PARTS, "partition").sortWithinPartitions("partition")
    try:
        merged = parts.mapInArrow(_merge, _SCHEMA).toArrow()
    except PythonException as error:
        if "ModuleNotFoundError" not in str(error):
            raise
        raise ModuleNotFoundError(
            "Spark's own group-by cannot count this, so its executors need fastf1 and PyArrow. Install them "
            "there, in the driver's versions."
        ) from error
    return _total(iter(merged.to_batches()))


def _count(count: Counter, batches: Iterator[Any]) -> Iterator[Any]:
    tables = (pa.Table.from_batches([batch]) for batch in batches)
    yield _outcome(lambda: count(tables, f" of partition {_partition()}"))


def _merge(batches: Iterator[Any]) -> Iterator[Any]:
    yield _outcome(lambda: _total(batches))


def _partition() -> int:
    context = TaskContext.get()
    assert context is not None
    return int(context.partitionId())


def _outcome(work: Callable[[], Total]) -> Any:
    """Bad input travels as a result. If it were raised, Spark would retry, and then bury the message."""
    try:
        outcome: Total | Exception = work()
    except (ValueError, OverflowError) as error:
        outcome = error
    return pa.record_batch({"partition": [_partition()], "outcome": [pickle.dumps(outcome)]})


def _total(batches: Iterator[Any]) -> Total:
    def totals() -> Iterator[Total]:
        for batch in batches:
            for pickled in batch["outcome"]:
                outcome = pickle.loads(pickled.as_buffer())
                if isinstance(outcome, Exception):
                    raise outcome
                yield outcome

    return Total.of(totals())
