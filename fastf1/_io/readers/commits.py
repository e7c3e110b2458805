"""Folders whose log, and not their listing, says which files hold the rows."""

import os
import re
from collections.abc import Iterator
from functools import cache
from urllib.parse import unquote

from .disk import Disk
from .files import File

_ICEBERG_METADATA = re.compile(r"(v\d+|\d{5}-[\w-]+|[\da-f-]{36})(\.gz)?\.metadata\.json(\.gz)?")
_HIVE_FOLDER = re.compile(r"(?:(base)_(\d+)|(?:delete_)?delta_(\d+)_\d+(?:_\d+)?)(?:_v\d+)?")


class Commits:
    """Reads the logs of Spark streams and of Databricks, and refuses tables that keep deleted rows."""

    def __init__(self, store: Disk) -> None:
        self._store = store
        self._real_folder, self._children = cache(store.real_folder), cache(store.children)
        self._streams: dict[str, tuple[str, set[str]] | None] = {}
        self._removed = cache(self._removed_by_databricks)

    def folder_of(self, file: File) -> str:
        return self._real_folder(os.path.dirname(file.name))

    def is_live(self, file: File, is_alone: bool = False) -> bool:
        """A file that is named alone may lie among millions, which are listed only if its name asks."""
        folder, name = self.folder_of(file), os.path.basename(file.name)
        if (stream := self._stream_of(folder)) is not None:
            root, listed = stream
            return f"{folder}/{name}"[len(root) + 1 :] in listed
        return (is_alone and "-tid-" not in name) or name not in self._removed(folder)

    def _stream_of(self, folder: str) -> tuple[str, set[str]] | None:
        """The root of the Spark stream that a folder is part of, and the files that it has committed."""
        if folder not in self._streams:
            self._refuse_table(folder)
            parent = folder.rpartition("/")[0]
            if self._store.is_folder(f"{folder}/_spark_metadata"):
                self._streams[folder] = folder, set(self._stream_files(f"{folder}/_spark_metadata"))
            else:
                self._streams[folder] = None if parent in ("", "s3:/") else self._stream_of(parent)
        return self._streams[folder]

    def _refuse_table(self, folder: str) -> None:
        parent, _, name = folder.rpartition("/")
        if self._store.is_folder(f"{folder}/_delta_log"):
            kind = "a Delta"
        elif self._store.is_folder(f"{folder}/.hoodie"):
            kind = "a Hudi"
        elif any(map(_ICEBERG_METADATA.fullmatch, self._store.children(f"{folder}/metadata"))):
            kind = "an Iceberg"
        elif _HIVE_FOLDER.fullmatch(name) and _is_hive_table(self._children(parent)):
            folder, kind = parent, "a transactional Hive"
        else:
            return
        raise ValueError(
            f"{folder!r} is {kind} table, whose files include deleted rows. Export the table to plain files, "
            "or pass fastf1.count a data frame or an Arrow reader of it."
        )

    def _removed_by_databricks(self, folder: str) -> set[str]:
        """A write leaves _started_N and, once it has succeeded, _committed_N with the files it replaced."""
        import json

        names, removed = set(self._children(folder)), set()
        for name in sorted(name for name in names if re.fullmatch(r"_(started|committed)_\d+", name)):
            if (committed := name.replace("started", "committed")) not in names:
                raise ValueError(
                    f"{folder!r} has {name} and no {committed}, so it holds rows of a Databricks write that "
                    "failed or is still running. Wait for it, or run VACUUM on the folder."
                )
            if name == committed and (file := self._store.file(f"{folder}/{name}")) and not file.is_empty:
                with file.open() as stream:
                    try:
                        removed.update(json.loads(stream.read()).get("removed", ()))
                    except (ValueError, AttributeError, TypeError):
                        raise ValueError(f"{file} is not a log of a Databricks write.") from None
        return removed

    def _stream_files(self, log: str) -> Iterator[str]:
        """Paths from the stream's root. The log has them in full, but the folder may have been moved."""
        import json

        for name in self._store.children(log):
            if not re.fullmatch(r"[0-9]+(\.compact)?", name) or not (
                file := self._store.file(f"{log}/{name}")
            ):
                continue
            with file.open() as stream:
                _version, *lines = stream.read().splitlines() or [b""]
            try:
                paths = [unquote(json.loads(line)["path"]).split("/") for line in lines if line]
            except (ValueError, KeyError, TypeError):
                raise ValueError(f"{file} is not a log of a Spark stream's files.") from None
            for parts in paths:
                yield from ("/".join(parts[start:]) for start in range(len(parts)))


def _is_hive_table(names: list[str]) -> bool:
    """Hive pads its numbers. Without that, base_1 and base_2, or delta_0_1 and delta_0_5, are experiments."""
    found = [match for name in names if (match := _HIVE_FOLDER.fullmatch(name))]
    is_padded = any(re.fullmatch(r"0\d{6}", match[2] or match[3]) for match in found)
    return len(found) > 1 and (is_padded or len({match[1] for match in found}) > 1)
