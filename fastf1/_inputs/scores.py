"""Scores and probabilities, which stand where predicted labels otherwise do."""

import numpy as np

from .._types import Array, Data
from .containers import as_numbers, as_weights, check_finite, check_same_shape


def as_scores(data: Data, shape: tuple[int, ...], name: str = "y_score") -> Array:
    """One finite score for each element of y_true, whose shape is given."""
    scores = as_numbers(data, name)
    if scores.shape[1:] == (1,) and len(shape) == 1:
        scores = scores[:, 0]
    if scores.ndim > len(shape):
        raise ValueError(
            f"{name} has shape {scores.shape}, but y_true has one label a sample. Pass the scores of the "
            "positive class, such as proba[:, 1]."
        )
    check_same_shape("y_true", shape, name, scores.shape)
    if scores.size == 0:
        raise ValueError(f"y_true and {name} are empty. Pass at least one sample.")
    check_finite(scores, name)
    return scores


def as_probabilities(data: Data, name: str = "y_proba") -> Array:
    """A matrix of samples by classes."""
    matrix = as_numbers(data, name)
    if matrix.ndim != 2 or matrix.shape[1] < 2:
        raise ValueError(f"{name} has shape {matrix.shape}. Pass one column of probabilities for each class.")
    check_finite(matrix, name)
    invalid = (matrix < 0).any(axis=1) | (matrix > 1 + 1e-6).any(axis=1) | ~matrix.any(axis=1)
    if invalid.any():
        raise ValueError(
            f"Row {invalid.argmax()} of {name} holds no probabilities: they lie from 0 to 1 and are not all "
            "0. Take the softmax of logits first."
        )
    return matrix


def as_finite_weights(data: Data, n_samples: int) -> Array | None:
    """Weights in float64 that are checked at once, for work that does not sum them in a kernel."""
    weights = as_weights(data, (n_samples,))
    if weights is None:
        return None
    check_finite(weights, "sample_weight")
    if n_samples and not weights.any():
        raise ValueError("sample_weight is zero everywhere. At least one weight must not be.")
    return weights.astype(np.float64, copy=False)
