"""Seeded labels of several distributions."""

from dataclasses import dataclass

import numpy as np

M = 1_000_000
DISTRIBUTIONS = ("uniform", "skewed", "long-tailed", "sorted", "30%", "99%")


@dataclass(frozen=True)
class Workload:
    distribution: str = "uniform"
    scale: float = 1

    @property
    def accuracy(self):
        return {"30%": 0.3, "99%": 0.99}.get(self.distribution, 0.8)

    def rows(self, n):
        return int(n * self.scale)

    def classes(self, rng, n, k):
        if self.distribution == "skewed":  # nine rows in ten are of one class
            return np.where(rng.random(n) < 0.9, 0, rng.integers(1, k, n))
        if self.distribution == "long-tailed":  # the class of rank r has a share of about 1/r
            return np.minimum(((k + 1) ** rng.random(n)).astype(np.int64) - 1, k - 1)
        return rng.integers(0, k, n)

    def labels(self, n, k, dtype=np.int64, seed=0):
        """True and predicted labels. A wrong prediction follows the classes' own distribution."""
        rng, n = np.random.default_rng(seed), self.rows(n)
        true = self.classes(rng, n, k)
        if self.distribution == "sorted":
            true.sort()
        other = self.classes(rng, n, k)
        other = np.where(other == true, (other + 1) % k, other)
        return true.astype(dtype), np.where(rng.random(n) < self.accuracy, true, other).astype(dtype)

    def masks(self, n, k, run):
        """Pixels in runs of about `run`, as in a segmentation mask. A run is right or wrong as a whole."""
        true, pred = self.labels(2 * n // run, k, np.uint8)
        lengths = np.random.default_rng(1).geometric(1 / run, len(true))
        return np.repeat(true, lengths)[: self.rows(n)], np.repeat(pred, lengths)[: self.rows(n)]


def class_names(k):
    """Names of 3 to 18 letters."""
    rng = np.random.default_rng(2)
    return np.array(["".join(rng.choice(list("abcdefghijklmnop"), rng.integers(3, 19))) for _ in range(k)])
