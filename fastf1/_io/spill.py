"""Temporary files. They have no name, so nothing stays behind however the process ends."""

from contextlib import suppress
from typing import IO, Any


class SpillFile:
    """A file in the temporary folder, whose errors name that folder."""

    def __init__(self) -> None:
        import tempfile

        self._folder = tempfile.gettempdir()
        self.stream: IO[bytes] = tempfile.TemporaryFile(prefix="fastf1-")  # noqa: SIM115

    def write(self, data: Any) -> None:
        try:
            self.stream.write(data)
            self.stream.flush()
        except OSError as error:
            raise OSError(
                f"A temporary file cannot be written in {self._folder!r}: {error.strerror or error}. Make "
                "room there, or name another folder in TMPDIR."
            ) from error

    def close(self) -> None:
        with suppress(OSError):  # on a full disk, it tries again to flush what nobody will read
            self.stream.close()
