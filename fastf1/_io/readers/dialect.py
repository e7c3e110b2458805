"""Whether the CSV files of a source escape with backslashes, as Spark does.

"C:\\\\dir" reads both ways, and only a quote elsewhere, perhaps in another file, shows which is meant.
"""

from .base import Options
from .files import Bytes, File
from .header import find_layout
from .lines import MAX_RECORD_BYTES, open_lines
from .quoting import shows_escapes


class Dialect:
    """The files are searched only once some rows read both ways, and only up to the first that do not."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._has_escapes: bool | None = None

    def has_escapes(self) -> bool:
        if self._has_escapes is None:
            files = (file for file in self._options.files if not (file.is_empty or file.is_pipe))
            signs = (self._search(file) for file in files if file.format == "delimited")
            self._has_escapes = next((sign for sign in signs if sign is not None), False)
        return self._has_escapes

    def note_escapes(self, pipe: File) -> None:
        """A pipe cannot be searched ahead, so it shows its dialect as it is read."""
        if self._has_escapes is False:
            raise ValueError(
                f"{pipe} escapes quotes with backslashes, which shows only after rows that were read without "
                "escapes. Write it to a file first."
            )
        self._has_escapes = True

    def _search(self, file: File) -> bool | None:
        with open_lines(file) as lines:
            if (layout := find_layout(file, lines.data, self._options)) is None:
                return None
            del lines.data[: len(layout.top)]
            sign = None

            def cut(text: Bytes) -> int:
                nonlocal sign
                end, sign = shows_escapes(text, layout.separator.encode())
                return end or (len(text) if lines.is_done or len(text) > MAX_RECORD_BYTES // 2 else 0)

            return next((sign for _ in lines.blocks(cut) if sign is not None), None)
