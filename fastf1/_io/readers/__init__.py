"""One reader a format. Each cuts a file into blocks, which threads turn into Arrow batches."""

from importlib import import_module

from .base import Options, Reader


def open_reader(format: str, options: Options) -> Reader:
    """Each is imported when first used: a small job takes less time than importing them all."""
    return import_module(f".{format}", __name__).FileReader(options)
