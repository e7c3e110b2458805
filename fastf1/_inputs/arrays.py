"""NumPy arrays and Python sequences as chunks of a column."""

import numbers
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._errors import LabelError
from .._types import Array
from .encoders import Chunk, Dictionary, Text, encoder_of_numbers
from .labels import LIST_ADVICE, bad_label, concatenate, integers, objects


def is_instance(data: Any, module: str, *names: str) -> bool:
    """Whether data is of one of a module's classes. A module that is not loaded has no instances."""
    loaded = sys.modules.get(module)
    return loaded is not None and any(isinstance(data, getattr(loaded, name, ())) for name in names)


def _array_of_tensor(tensor: Any, name: str) -> Array:
    torch = sys.modules["torch"]
    if tensor.is_meta:
        raise TypeError(f"{name} is a tensor on the meta device, so it holds no values.")
    if tensor.is_nested:
        raise LabelError(f"{name} is a nested tensor. {LIST_ADVICE}")
    if tensor.layout != torch.strided:
        raise TypeError(f"{name} is a sparse tensor. Pass {name}.to_dense().")
    if tensor.is_floating_point() and tensor.dtype not in (torch.float16, torch.float32, torch.float64):
        tensor = tensor.detach().float()  # NumPy lacks bfloat16 and float8, whose values all fit float32
    return tensor.numpy(force=True)  # which copies it from a GPU


def plain_arrays(first: Any, second: Any) -> tuple[Array, Array] | None:
    """Two arrays, or views of two CPU tensors, at the least cost. None for anything else."""
    if type(first) is type(second) is np.ndarray:
        return first, second
    if type(first) is type(second) is getattr(sys.modules.get("torch"), "Tensor", None):
        try:
            return first.numpy(), (second.detach() if second.requires_grad else second).numpy()
        except (TypeError, RuntimeError):  # the usual way reads them, or says why it cannot
            return None
    return None


def array_of_sequence(items: Any, name: str) -> Array:
    """A list or the like as an array, without the rounding and the text that NumPy makes of mixed items."""
    if is_instance(items, "torch", "Tensor"):
        return _array_of_tensor(items, name)
    if isinstance(items, Sequence) and items:
        if isinstance(items[0], str | bytes):
            return objects(items)
        if isinstance(items[0], np.datetime64 | np.timedelta64) and len(set(map(type, items))) == 1:
            if len({item.dtype for item in items}) > 1:
                return concatenate([np.array([item]) for item in items])
        elif is_instance(items[0], "torch", "Tensor"):
            items = [array_of_sequence(item, name)[()] for item in items]
    try:
        array = np.asarray(items)
    except ValueError as error:
        raise LabelError(f"{name} has rows of different lengths. {LIST_ADVICE}") from error
    if isinstance(items, Sequence) and (array.dtype.kind in "US" or may_be_rounded(array)):
        return np.array(items, object)
    return array


def may_be_rounded(array: Array) -> bool:
    """Whether it holds floats too large to tell every integer from the next."""
    return array.dtype.kind == "f" and bool(np.any(np.abs(array) >= np.float64(2**53)))


def chunk_of_array(array: Array, name: str) -> Chunk:
    kind = array.dtype.kind
    if kind in "biufmM":
        return Chunk(array, encoder_of_numbers(array.dtype))
    if kind in "US" and array.itemsize:
        return Chunk(array, Text(array.dtype, binary=kind == "S"))
    if kind == "T":
        return Chunk(array, Text(np.dtype(object), binary=False))
    if kind == "O" and array.size and isinstance(array.flat[0], str | bytes):
        return Chunk(array, Text(array.dtype, binary=isinstance(array.flat[0], bytes)))
    if kind == "O" and array.size and is_instance(array.flat[0], "uuid", "UUID"):
        texts = [str(item) if is_instance(item, "uuid", "UUID") else item for item in array.flat]
        return chunk_of_array(objects(texts), name)
    return chunk_of_array(_numbers_of_objects(array.reshape(-1).tolist(), name), name)


def _is_integer(item: Any) -> bool:
    if isinstance(item, float | np.floating):
        return float(item).is_integer() and -(2**63) <= float(item) < 2**63
    return isinstance(item, numbers.Integral | np.bool_) and not isinstance(item, np.timedelta64)


def _numbers_of_objects(items: list[Any], name: str) -> Array:
    types = set(map(type, items))
    if items and types <= {bool, np.bool_}:
        return np.array(items, bool)
    if types != {int}:
        for position, item in enumerate(items):
            if not _is_integer(item):
                raise bad_label(name, position, item)
        items = [int(item) for item in items]
    array = integers(items)
    if array.dtype.kind == "O":
        position = next(i for i, item in enumerate(items) if not -(2**63) <= item < 2**63)
        raise bad_label(name, position, items[position])
    return array


def labels_of_chunk(chunk: Chunk) -> Array:
    """The label of every value. Raises UnreadableLabel if one has none."""
    encoder = chunk.encoder.for_thread()
    keys = encoder.keys(chunk.values)
    if len(keys):
        encoder.check(keys)
    return encoder.labels(keys.astype(np.int64))


def dictionary_of(entries: Chunk) -> Dictionary:
    """A categorical's encoder. An entry that is no label is an error only where a row uses it."""
    values, refused = entries.values, {}
    if isinstance(values, np.ndarray) and values.dtype.kind == "f":
        is_integer = (np.abs(values) < np.float64(2**63)) & (np.trunc(values) == values)
        refused = {code: values[code] for code in np.flatnonzero(~is_integer).tolist()}
        entries = Chunk(np.where(is_integer, values, 0), entries.encoder)
    return Dictionary(labels_of_chunk(entries), refused)
