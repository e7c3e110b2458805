"""What the records that hold a loss table share: reading one, and resampling."""

import numpy as np

from .._engine.probabilities import TABLE_SHAPE
from .._metrics import losses
from .._metrics.scoring import Scoring
from .._types import Array
from .draws import Statistic
from .fileformat import Fields, ensure, numbers_field
from .resampling import Bootstrap

MIN_LOSS_SAMPLES = 100  # in simulations, intervals of a mean loss hold from so many


def losses_field(fields: Fields, leading: tuple[int, ...] = ()) -> Array:
    table = numbers_field(fields, "losses", (*leading, *TABLE_SHAPE), integer=False).astype(np.float64)
    ensure(np.all(table >= 0), "losses is negative")
    return table


def allow_for_calibration_noise(gaps: Array, errors: Array, bootstrap: Bootstrap) -> None:
    """The absolute value turns each bin's noise into calibration error, which resamples do not show."""
    bias = losses.calibration_bias(gaps, errors)
    if not bootstrap.is_paired:
        bootstrap.max_bias = bias
    elif bias > np.linalg.norm(errors):
        bootstrap.doubt(
            "Chance alone gives these samples some calibration error, and may give one model more than the "
            "other, so this interval cannot be trusted.",
            is_too_small=False,
        )


def statistic_of_losses(
    scoring: Scoring, n_samples: int, tables: Array, bootstrap: Bootstrap, sizes: Array | None = None
) -> Statistic:
    """`tables` has what one draw of each unit adds, and `sizes` how many alike units each stands for."""
    if n_samples < MIN_LOSS_SAMPLES:
        bootstrap.doubt(f"{n_samples} samples are too few for this interval to be trusted: it may be narrow.")
    if scoring.metric.formula is losses.calibration_error:
        sizes = np.ones(len(tables)) if sizes is None else sizes
        total = sizes @ tables[:, 0, 0]
        shares, gaps = tables[:, 0, :1] / total, (tables[:, 1:, 1] - tables[:, 1:, 2]) / total
        errors = np.sqrt(sizes @ (gaps - shares * (sizes @ gaps)) ** 2)
        allow_for_calibration_noise(sizes @ gaps, errors, bootstrap)
    if scoring.metric.formula in (losses.log_loss, losses.brier_score):  # which need no bins
        tables = tables[:, :1]
    n_units, n_rows, width = tables.shape
    units, columns = np.divmod(np.arange(n_units * width), width)
    return Statistic.of_items(
        lambda sums: scoring.apply(sums)[0], tables.swapaxes(0, 1).reshape(n_rows, -1), units, columns
    )
