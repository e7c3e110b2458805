"""The F1 of whole entities."""

from dataclasses import replace

import numpy as np
from seqeval import metrics

import fastf1
from fastf1 import seqeval

from .data import M
from .harness import Case, Target, faster

TAGS = ["O", *(f"{prefix}-{name}" for name in ("PER", "LOC", "ORG", "MISC") for prefix in "BI")]


def tag_ids(workload, n):
    """IOB2 ids with an entity of 1 to 3 words at every eighth word or so, as in news text.

    An entity that is predicted wrongly has another type at one of its words.
    """
    rng, n = np.random.default_rng(0), workload.rows(n)
    types, other_types = replace(workload, scale=1).labels(n // 6 + 9, 4)
    starts = np.cumsum(rng.integers(3, 14, len(types)))
    lengths = rng.choice([1, 2, 3], len(types), p=[0.6, 0.3, 0.1])
    true = np.zeros(starts[-1] + 3, np.int64)
    for word in range(3):
        true[starts[lengths > word] + word] = 2 * types[lengths > word] + 1 + (word > 0)
    pred, changed = true.copy(), starts + rng.integers(0, lengths)
    pred[changed] += 2 * (other_types - types)
    return true[:n], pred[:n]


def sentences(ids, ends, from_text):
    """Tags from a list of them share their objects. Those split from text are each an object."""
    tags = np.array(TAGS, object)[ids]
    return [" ".join(part).split() if from_text else part.tolist() for part in np.split(tags, ends)]


def bench_entities(workload):
    ids = tag_ids(workload, M)
    ends = np.cumsum(np.random.default_rng(1).integers(1, 40, len(ids[0])))
    for from_text in (False, True):
        true, pred = (sentences(side, ends[ends < len(side)], from_text) for side in ids)
        yield Case(
            f"{len(ids[0]):,} tags in lists of {'separate' if from_text else 'shared'} strings",
            lambda true=true, pred=pred: seqeval.f1_score(true, pred),
            {"seqeval": lambda true=true, pred=pred: metrics.f1_score(true, pred)},
            [faster("seqeval", 100)],
        )
    true, pred = (side[: len(side) // 128 * 128].reshape(-1, 128) for side in tag_ids(workload, 10 * M))
    yield _ids(f"{true.size:,} tag ids", true, pred)
    rng, true = np.random.default_rng(2), true.copy()
    true[(rng.random(true.shape) < 0.2) | (np.arange(128) >= rng.integers(32, 129, (len(true), 1)))] = -100
    yield _ids(f"{true.size:,} tag ids with word pieces and padding", true, pred)


def bench_long_tailed_tags(workload):
    """Each tag is drawn alone, so most are in an entity and many steps are illegal: the worst case."""
    rng, draw = np.random.default_rng(3), replace(workload, distribution="long-tailed").classes
    n = workload.rows(10 * M) // 128 * 128
    true = draw(rng, n, len(TAGS))
    pred = np.where(rng.random(n) < 0.9, true, draw(rng, n, len(TAGS)))
    yield _ids(f"{n:,} long-tailed tag ids, 90% right", true.reshape(-1, 128), pred.reshape(-1, 128))


def _ids(title, true, pred):
    def as_lists():
        used = true != -100
        ends = np.cumsum(used.sum(axis=1))[:-1]
        return seqeval.f1_score(*(sentences(side[used], ends, False) for side in (true, pred)))

    return Case(
        title,
        lambda: fastf1.SpanCounts(tags=TAGS, ignore=-100).update(true, pred).f1("micro"),
        {},
        [Target("read", 3)],
        yardsticks={"read": lambda: (true.max(), pred.max())},
        checks={"the same in lists": as_lists},
        max_bytes=5e6,
    )
