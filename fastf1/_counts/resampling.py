"""The bootstrap, drawn from counts.

Rows that fall in the same cell are interchangeable, so drawing the cells' counts from a multinomial is
the same as drawing rows with replacement, at a cost that does not depend on the rows.
"""

from __future__ import annotations

import numbers
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from .._engine.threads import check_stop, in_threads
from .._errors import invalid_parameter, listing, warn
from .._kernels.bootstrap import WINDOW
from .._metrics import formulas
from .._metrics.options import check_count, take_classes
from .._metrics.scoring import Scoring
from .._pickling import PickledByName
from .._progress import progress
from .._types import Array
from .draws import MAX_POISSON_BATCH, PoissonDraws, Statistic

BATCH_VALUES = 1 << 19  # a batch of resamples holds about this many numbers in each array
# Past so many units, drawing each one for each resample takes longer than scoring does. Poisson draws are
# quicker, and past so many rows they give the same limits.
MAX_MULTINOMIAL_UNITS, MAX_MULTINOMIAL_ROWS = 1 << 7, 1 << 11
MIN_RESAMPLES, MAX_RESAMPLES = 100, 10_000_000
# Below these, simulated intervals cover the truth less often than they claim.
MIN_CLASS_ROWS = 20
MIN_OUTCOMES = 10
MIN_CLUSTERS = 30


class Resampled(PickledByName):
    """A dataclass of results from a bootstrap."""

    _trusted = True

    @property
    def trusted(self) -> bool:
        """False where a warning said that the data are too few for the limits to hold.

        >>> fastf1.Counts.from_pairs([0, 0], [0, 1], [900, 100]).interval("accuracy").trusted
        True
        """
        return self._trusted

    def __repr__(self) -> str:
        shown = [f"{name}={value!r}" for name, value in vars(self).items() if name != "_trusted"]
        return f"{type(self).__name__}({', '.join(shown)}{'' if self._trusted else ', trusted=False'})"


_Result = TypeVar("_Result", bound=Resampled)


@dataclass(frozen=True, repr=False)
class Interval(Resampled):
    """A score and its confidence limits.

    Attributes
    ----------
    estimate, low, high : float, or arrays with one value a class
    trusted : bool
        False where the data are too few for the limits to hold.

    Examples
    --------
    >>> interval = fastf1.Counts.from_pairs([0, 0], [0, 1], [900, 100]).interval("accuracy")
    >>> interval.estimate, round(interval.low, 2), round(interval.high, 2)
    (0.9, 0.88, 0.92)
    """

    estimate: Any
    low: Any
    high: Any


class Bootstrap:
    """The options of one bootstrap, and the ways to draw it."""

    def __init__(
        self, confidence: Any, n_resamples: Any, seed: Any, warns: bool = True, is_paired: bool = False
    ) -> None:
        if not (isinstance(confidence, numbers.Real) and 0 < float(confidence) < 1):
            raise invalid_parameter("confidence", confidence, "a number between 0 and 1, such as 0.95")
        check_count("n_resamples", n_resamples, MIN_RESAMPLES)
        if n_resamples > MAX_RESAMPLES:
            raise invalid_parameter("n_resamples", n_resamples, f"at most {MAX_RESAMPLES:,}")
        if seed is not None:
            check_count("seed", seed, 0)
        self.confidence, self.n_resamples = float(confidence), int(n_resamples)
        self.warns, self.is_paired, self.doubts = warns, is_paired, list[str]()
        self.is_too_small = False  # for a gate to pass the samples
        self.rare_classes: list[Array] = []  # of a pair that is scored by class
        self.max_bias: float | None = None  # of a score that noise only raises, unseen by resamples
        self.entropy = np.random.SeedSequence(None if seed is None else int(seed)).entropy

    def _in_batches(
        self, work: Callable[[np.random.Generator, slice], Array], items: int, step: int
    ) -> Array:
        """Each batch has its own generator, so the result does not depend on the number of threads."""
        step = max(1, step)

        def run(starts: range) -> list[Array]:
            results = []
            for start in starts:
                check_stop()
                generator = np.random.default_rng(np.random.SeedSequence(self.entropy, spawn_key=(start,)))
                results.append(work(generator, slice(start, min(start + step, items))))
                shown.advance(step)
            return results

        starts = range(0, items, step)
        size = -(-len(starts) // 32)
        tasks = [starts[first : first + size] for first in range(0, len(starts), size)]
        with progress("Resampling", items) as shown:
            batches = [batch for results in in_threads(run, tasks, ahead=len(tasks)) for batch in results]
        return np.concatenate(batches, axis=-1)

    def resample(self, rows: Array, statistic: Callable[[Array], Array], cost: int = 0) -> Array:
        """The statistic of each resample. `rows` is how many rows each unit has; so is what it receives."""
        total, units = int(rows.sum()), len(rows)
        if isinstance(statistic, Statistic):
            if np.count_nonzero(rows) > MAX_MULTINOMIAL_UNITS and total > MAX_MULTINOMIAL_ROWS:
                return self._resample_many(rows, statistic)
            cost = statistic.cost
        # Picking a row is several times cheaper than a binomial draw, so nearly distinct rows are picked.
        owner = np.repeat(np.arange(units), rows) if total <= 4 * units else None

        def work(generator: np.random.Generator, batch: slice) -> Array:
            size = batch.stop - batch.start
            if owner is None:
                return statistic(generator.multinomial(total, rows / total, size))
            picked = owner.take(generator.integers(total, size=(size, total)))
            picked += units * np.arange(size)[:, np.newaxis]
            return statistic(np.bincount(picked.ravel(), minlength=size * units).reshape(size, units))

        return self._in_batches(work, self.n_resamples, BATCH_VALUES // max(cost, units))

    def _resample_many(self, rows: Array, scores: Statistic) -> Array:
        poisson = PoissonDraws(rows, np.random.default_rng(np.random.SeedSequence(self.entropy)))

        def work(generator: np.random.Generator, batch: slice) -> Array:
            return scores.of_draws(poisson.draws, poisson.starts(generator), batch.stop - batch.start)

        step = min(2 * BATCH_VALUES // max(scores.n_slots, 1), MAX_POISSON_BATCH)
        return self._in_batches(work, self.n_resamples, step - step % WINDOW or step)

    def limits(self, estimate: Any, values: Array, bounds: tuple[float, float]) -> Array:
        """Percentile limits, corrected for bias, from resamples along the last axis. NaN has none."""
        undefined = np.isnan(estimate)
        values = unbiased(estimate, np.where(undefined[..., np.newaxis], 0, values))  # NumPy warns of all NaN
        tail = (1 - self.confidence) / 2
        quantile = np.nanquantile if np.isnan(values).any() else np.quantile
        low, high = quantile(values, [tail, 1 - tail], axis=-1)
        # Where the correction leaves the estimate outside, it is too large to rely on.
        margin, slack = (high - low) / 2, 1e-12 * np.abs(estimate)
        if (
            np.any((margin > 0) & ((low > estimate + slack) | (high < estimate - slack)))
            and np.ndim(estimate) == 0
        ):
            self.doubt(
                "The score is biased by more than its margin of error, as an average over many small classes "
                "is, so do not trust this interval. Get more samples of each class, or use a micro average.",
                is_too_small=False,
            )
        low, high = (
            np.where(low > estimate, estimate - margin, low),
            np.where(high < estimate, estimate + margin, high),
        )
        return np.where(undefined, np.nan, np.clip([low, high], *bounds))

    def interval(self, estimate: Any, values: Array, scoring: Scoring) -> Interval:
        if not scoring.is_per_class:
            self.check_resamples(values, scoring)
        if self.max_bias is None:
            limits = self.limits(estimate, values, scoring.metric.range)
        else:
            low, high = np.nanquantile(values, [(1 - self.confidence) / 2, (1 + self.confidence) / 2])
            margin = (high - low) / 2
            limits = np.clip([estimate - self.max_bias - margin, estimate + margin], *scoring.metric.range)
        return self.marked(Interval(estimate, *(limits if scoring.is_per_class else limits.tolist())))

    def interval_by_class(self, scoring: Scoring, counts: Array, n_samples: int) -> Interval:
        """A class's own score needs only its own four counts, so classes are drawn a few at a time."""
        estimates, counts = scoring.evaluate(counts)[0], take_classes(counts, scoring.columns)
        # Classes with the same counts have the same interval, and a long tail has few distinct ones.
        _, firsts, twin = np.unique(counts, axis=1, return_index=True, return_inverse=True)
        distinct = np.sort(firsts)
        estimate, counts = estimates[distinct], counts[:, distinct]
        shares = np.stack([*counts, formulas.true_negatives(counts, n_samples)], axis=-1) / n_samples
        plain = scoring._replace(columns=None)

        def work(generator: np.random.Generator, batch: slice) -> Array:
            size = (batch.stop - batch.start, self.n_resamples)
            drawn = generator.multinomial(n_samples, shares[batch, np.newaxis], size)
            values = plain.evaluate(np.moveaxis(drawn, -1, 0)[:3])[0]
            return self.limits(estimate[batch], values, scoring.metric.range)

        limits = self._in_batches(work, len(shares), BATCH_VALUES // (4 * self.n_resamples))
        return self.marked(Interval(estimates, *limits[:, distinct.searchsorted(firsts[twin.reshape(-1)])]))

    def doubt(self, reason: str, is_too_small: bool = True) -> None:
        """Says why the result cannot be trusted. Some reasons hold for any number of samples."""
        self.is_too_small |= is_too_small
        if self.warns and reason not in self.doubts:
            warn(reason)
        self.doubts.append(reason)

    def marked(self, result: _Result) -> _Result:
        if self.doubts:
            object.__setattr__(result, "_trusted", False)
        return result

    def check_classes(self, scoring: Scoring, labels: Array, rows: Array) -> None:
        """`rows` is tp, fp and fn in rows. The bootstrap cannot draw what the sample hardly shows."""
        support = formulas.support(rows)
        counted = np.arange(len(labels)) if scoring.columns is None else scoring.columns
        counted = counted[(counted >= 0) & (True if scoring.averaged is None else scoring.averaged)]
        rare: Sequence[int] | Array = counted[support[counted] < MIN_CLASS_ROWS]
        # Small classes weigh little in these, unless hardly any rows lie outside the largest.
        by_size = scoring.average in ("weighted", "micro") or scoring.metric.by_size
        if scoring.is_pooled or (by_size and support[rare].sum() < 0.1 * (support.sum() - support.max())):
            rare = []
        scored = take_classes(rows, scoring.columns)
        if self.is_paired and scoring.is_per_class:
            self.rare_classes.append(labels[rare])
        elif len(rare):
            self.doubt(
                f"Some classes are too rare for this interval to be trusted, with under {MIN_CLASS_ROWS} "
                f"true samples each: {listing(labels[rare])}. Get more samples of them, merge them or leave "
                "them out.",
                is_too_small=len(counted) - len(rare) < min(len(counted), 2),
            )
        else:
            self.check_outcomes(int(scored[0].sum()), int(max(scored[1].sum(), scored[2].sum())))

    def check_outcomes(self, hits: int, misses: int) -> None:
        if min(hits, misses) < MIN_OUTCOMES and not self.is_paired:  # a pair has a check of its own
            outcome = "Right" if hits < misses else "Wrong"
            self.doubt(
                f"{outcome} predictions, of which there are {min(hits, misses)}, are too rare for this "
                "interval to be trusted: it may be too narrow."
            )

    def check_clusters(self, clusters: int) -> None:
        if clusters < 2:
            raise ValueError("All the rows lie in one cluster, so there is nothing to resample.")
        if clusters < MIN_CLUSTERS:
            self.doubt(f"{clusters} clusters are too few for this interval to be trusted: it may be narrow.")

    def check_resamples(self, values: Array, scoring: Scoring) -> None:
        undefined = np.isnan(values).mean()
        if undefined == 1:
            raise ValueError(f"{scoring.name} is undefined on these counts, so it has no interval.")
        if undefined > 0.01:
            self.doubt(
                f"{scoring.name} is undefined in {undefined:.0%} of the resamples, so do not trust this "
                "interval."
            )


def unbiased(estimate: Any, values: Array) -> Array:
    """Resamples moved to where the truth lies.

    An average of ratios is biased, and a resample is biased again by as much. Over a thousand classes
    that is more than the score's standard error, and plain percentiles would miss the truth.
    """
    bias = np.nan_to_num(formulas.mean(values) - estimate)
    return values - 2 * np.expand_dims(bias, -1)
