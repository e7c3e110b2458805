"""What the records that hold a loss table share: reading one, and resampling."""

import numpy as np

from .._engine.probabilities import TABLE_SHAPE
from .._metrics import losses
from .._metrics.scoring import Scoring
from .._types import Array
from .draws import Statistic
from .fileformat import Fields, ensure, numbers_field
from .resampling import Bootstrap

# In simulations, intervals of a mean loss hold at so many samples. Those of a calibration error fail where
# it is near its noise, as the absolute value turns every bin's noise into error.
MIN_LOSS_SAMPLES, MIN_ERROR_TO_NOISE = 100, 3


def losses_field(fields: Fields, leading: tuple[int, ...] = ()) -> Array:
    table = numbers_field(fields, "losses", (*leading, *TABLE_SHAPE), integer=False).astype(np.float64)
    ensure(np.all(table >= 0), "losses is negative")
    return table


def statistic_of_losses(
    scoring: Scoring, total: Array, n_samples: int, tables: Array, bootstrap: Bootstrap
) -> Statistic:
    """`tables` has what one draw of each unit adds."""
    if n_samples < MIN_LOSS_SAMPLES:
        bootstrap.doubt(f"{n_samples} samples are too few for this interval to be trusted: it may be narrow.")
    elif scoring.metric.formula is losses.calibration_error:
        noise = losses.calibration_noise(total, n_samples)
        if losses.calibration_error(total) < MIN_ERROR_TO_NOISE * noise:
            bootstrap.doubt(
                f"Chance alone gives these samples a calibration error of about {noise:.2g}, so this "
                "interval cannot be trusted: the true error may be lower.",
                is_too_small=False,
            )
    if scoring.metric.formula in (losses.log_loss, losses.brier_score):  # which need no bins
        tables = tables[:, :1]
    n_units, n_rows, width = tables.shape
    units, columns = np.divmod(np.arange(n_units * width), width)
    return Statistic.of_items(
        lambda sums: scoring.apply(sums)[0], tables.swapaxes(0, 1).reshape(n_rows, -1), units, columns
    )
