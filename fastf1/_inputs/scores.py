"""Scores and probabilities, which stand where predicted labels otherwise do."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from .._errors import LabelError, brief, changed_input, listing
from .._kernels.floats import BFLOAT16, widen
from .._types import Array, Data
from .alignment import mapping_rows
from .arrow import ArrowSlices, is_list, numbers_of_arrow, slices_of
from .column import flat_slice
from .containers import (
    as_array,
    as_numbers,
    as_weights,
    check_finite,
    check_same_shape,
    is_arrow_column,
    is_instance,
    only_column,
    pandas_values,
)

_KERNEL_DTYPES = frozenset([np.dtype("f2"), np.dtype("f4"), np.dtype("f8"), BFLOAT16])
_DTYPES_OF_TENSORS: dict[str, np.dtype[Any]] = {
    "torch.bfloat16": BFLOAT16,
    **{f"torch.{name}": np.dtype(name) for name in ("float16", "float32", "float64")},
}
# The most scores that are converted at a time, where no kernel reads them as they lie.
CONVERTED_SCORES = 1 << 16


class Scores:
    """Scores of any shape where they lie: arrays that follow one another along the first axis.

    Nothing has looked at the values. Whoever meets a NaN calls `explain_nan`.
    """

    __slots__ = ("chunks", "name", "shape")

    def __init__(self, name: str, chunks: Sequence[Array]) -> None:
        self.name, self.chunks = name, chunks
        self.shape: tuple[int, ...] = (sum(map(len, chunks)), *chunks[0].shape[1:])

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.chunks[0].dtype

    def blocks(
        self, start: int = 0, stop: int = sys.maxsize, max_rows: int = sys.maxsize
    ) -> Iterator[tuple[int, Array]]:
        """Rows start to stop, up to `max_rows` at a time: the first row, and an array that kernels read."""
        first = 0
        for chunk in self.chunks:
            step = max_rows
            if not is_readable(chunk):
                step = min(max_rows, max(CONVERTED_SCORES // max(math.prod(self.shape[1:]), 1), 1))
            end = min(stop - first, len(chunk))
            for row in range(max(start - first, 0), end, step):
                yield first + row, readable(chunk[row : min(row + step, end)])
            first += len(chunk)

    def to_numpy(self) -> Array:
        """One array of numbers, which is a copy only of bfloat16 or of several chunks."""
        arrays = [to_numbers(chunk) for chunk in self.chunks]
        return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)

    def rounded(self, thresholds: Data) -> Array:
        """Thresholds at the precision of the scores, as float64.

        A float32 score of 0.7 lies under the float64 0.7, yet `scores >= 0.7` holds in NumPy and PyTorch.
        """
        dtype, exact = self.dtype, np.asarray(thresholds, np.float64)
        with np.errstate(over="ignore"):
            if dtype == BFLOAT16:
                bits = exact.astype(np.float32).reshape(-1).view(np.uint32)
                nearest_even = (bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000
                return nearest_even.view(np.float32).astype(np.float64).reshape(exact.shape)
            return exact.astype(dtype).astype(np.float64) if dtype.kind == "f" else exact

    def explain_nan(self) -> NoReturn:
        """Raises the error for the first NaN, whichever thread met which."""
        first = 0
        for chunk in self.chunks:
            for start in range(0, chunk.size, CONVERTED_SCORES):
                found = np.isnan(
                    to_numbers(flat_slice(chunk, start, min(start + CONVERTED_SCORES, chunk.size)))
                )
                if found.any():
                    place = np.unravel_index(first + start + int(found.argmax()), self.shape)
                    raise nan_score(self.name, tuple(map(int, place)))
            first += chunk.size
        raise ValueError(changed_input(self.name))


class DeviceScores(Scores):
    """A tensor of floats on a GPU. It is copied to the CPU only if its chunks are asked for.

    A decision follows the rules of the kernels in `decide`. It marks its faults among the labels, so the
    one copy that brings those over is the only wait for the device.
    """

    MASKED, _NAN = -1, -2

    def __init__(self, name: str, tensor: Any) -> None:
        self.name, self.tensor, self.shape = name, tensor.detach(), tuple(tensor.shape)

    @staticmethod
    def takes(data: Any) -> bool:
        if not is_instance(data, "torch", "Tensor") or data.is_cpu or data.is_meta or data.is_nested:
            return False
        is_dense = data.layout == sys.modules["torch"].strided
        return is_dense and data.dim() > 0 and data.numel() > 0 and str(data.dtype) in _DTYPES_OF_TENSORS

    @cached_property
    def chunks(self) -> Sequence[Array]:  # type: ignore[override]
        return [_array_of_scores(self.tensor, self.name)]

    @property
    def dtype(self) -> np.dtype[Any]:
        return _DTYPES_OF_TENSORS[str(self.tensor.dtype)]

    def greatest(self, axis: int) -> Array:
        """The place of the greatest score along the axis, and the first of equals. MASKED if all are -inf."""
        torch, width = sys.modules["torch"], self.shape[axis]
        top, places = self.tensor.max(axis)  # NaN wins
        places = places.to(torch.int8 if width <= 1 << 7 else torch.int32)
        return self._fetch(places.masked_fill_(top == -math.inf, self.MASKED), top)

    def reaching(self, thresholds: Array, axis: int = -1) -> Array:
        """Whether each score reaches the one threshold, or that of its place along the axis.

        The thresholds are rounded to the scores' precision, or lie under its least finite number.
        """
        torch, scores = sys.modules["torch"], self.tensor
        limits = np.where(
            thresholds == -np.inf, -np.inf, np.maximum(thresholds, torch.finfo(scores.dtype).min)
        )
        shape = [-1] + [1] * (scores.dim() - 1 - axis % scores.dim())
        is_positive = scores >= (limits.item() if limits.size == 1 else scores.new_tensor(limits).view(shape))
        return self._fetch(is_positive.to(torch.int8), scores).view(bool)

    def _fetch(self, decisions: Any, deciding_scores: Any) -> Array:
        fetched: Array = decisions.masked_fill_(deciding_scores.isnan(), self._NAN).numpy(force=True)
        return self.explain_nan() if fetched.min() == self._NAN else fetched


def nan_score(name: str, place: tuple[int, ...]) -> ValueError:
    return ValueError(
        f"{name} holds NaN or a missing value at position {place[0] if len(place) == 1 else place}. "
        "Every score must be a number: mend or drop that row."
    )


def is_readable(scores: Array) -> bool:
    """Whether a kernel can read the scores where they lie, at whatever strides."""
    return scores.dtype in _KERNEL_DTYPES and scores.flags.aligned


def readable(scores: Array) -> Array:
    if is_readable(scores):
        return scores
    return scores.astype(BFLOAT16 if scores.dtype == BFLOAT16 else np.float64)


def to_numbers(scores: Array) -> Array:
    """An array that NumPy can compute with: bfloat16 becomes float32."""
    if scores.dtype != BFLOAT16:
        return scores
    return widen(readable(scores).reshape(-1)).reshape(scores.shape)


def read_scores(data: Data, name: str = "y_score") -> Scores:
    """Any container of scores, with no copy of an array, a tensor or Arrow data."""
    if type(data) is not np.ndarray:
        if DeviceScores.takes(data):
            return DeviceScores(name, data)
        data = pandas_values(only_column(data))
        if is_arrow_column(data):
            return Scores(name, _chunks_of_arrow(data, name))
    array = _array_of_scores(data, name)
    if array.ndim == 0:
        raise ValueError(f"{name} is a single number. Pass the scores of each sample.")
    return Scores(name, [array])


def read_class_scores(data: Data, name: str = "y_score") -> Scores:
    """The same, and also a dict of scores a row, in the order of the first row's keys."""
    if type(data) is np.ndarray and data.dtype != object:
        return read_scores(data, name)
    if (rows := mapping_rows(data)) is not None:
        keys = rows[0].keys()
        for position, row in enumerate(rows):
            if not isinstance(row, Mapping) or row.keys() != keys:
                raise ValueError(
                    f"Row {position} of {name} is {brief(row)}, and the first has scores for "
                    f"{listing(list(keys))}. Give every row a score for the same classes."
                )
        data = [[row[key] for key in keys] for row in rows]
    return read_scores(data, name)


def _array_of_scores(data: Any, name: str) -> Array:
    if is_instance(data, "torch", "Tensor"):
        torch = sys.modules["torch"]
        if data.dtype == torch.bfloat16:
            return as_array(data.detach().view(torch.int16), name).view(BFLOAT16)
    try:
        array = as_array(data, name)
        if array.dtype.kind == "O" and array.ndim == 1 and len(array) and np.ndim(array[0]):
            data = array.tolist()  # pandas holds a list column as an array of arrays
            array = as_array(data, name)
    except LabelError:
        if isinstance(data, Sequence):
            _check_lengths(data, name)
        raise
    if array.dtype.kind == "V" and array.dtype.name == "bfloat16":  # from JAX or TensorFlow
        return array.view(BFLOAT16)
    return array if array.dtype == BFLOAT16 else as_numbers(array, name)


def _check_lengths(rows: Sequence[Any], name: str) -> None:
    lengths = np.array([np.size(row) for row in rows])
    if row := int((lengths != lengths[0]).argmax()):
        raise ValueError(
            f"Row {row} of {name} has {lengths[row]:,} scores, and the first has {lengths[0]:,}. "
            "They must be of one length."
        ) from None


def _chunks_of_arrow(data: Any, name: str) -> list[Array]:
    chunks, row = [], 0
    for chunk in slices_of(data):
        # Lists that need not be of one length are checked, and that takes memory for each row.
        step = CONVERTED_SCORES if is_list(chunk) and chunk.array.format[:2] != "+w" else sys.maxsize
        for start in range(chunk.start, chunk.stop, step):
            sliced = chunk._replace(start=start, stop=min(start + step, chunk.stop))
            if is_list(sliced) and (nulls := sliced.nulls()) is not None and nulls.any():
                raise nan_score(name, (row + int(nulls.argmax()),))
            chunks.append(numbers_of_arrow(ArrowSlices([sliced]), name))
            if chunks[-1].shape[1:] != chunks[0].shape[1:]:
                raise ValueError(
                    f"Row {row} of {name} has the shape {chunks[-1].shape[1:]}, and the first has "
                    f"{chunks[0].shape[1:]}. They must be of one length."
                )
            row += sliced.size
    return chunks or [np.empty(0)]


def as_scores(data: Data, shape: tuple[int, ...], name: str = "y_score") -> Array:
    """One finite score for each element of y_true, whose shape is given."""
    scores = read_scores(data, name).to_numpy()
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
    matrix = read_class_scores(data, name).to_numpy()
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
