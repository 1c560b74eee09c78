"""The exceptions, which have the command's messages."""

from pathlib import Path


class Error(Exception):
    """A call has failed.

    Attributes:
        file: The file or folder at fault, if one is.
        line: The line at fault in that file, from 1.
    """

    def __init__(self, message: str, file: Path | None = None, line: int | None = None) -> None:
        super().__init__(message)
        self.file = file
        self.line = line


class InputError(Error, ValueError):
    """The cause is a setting, the data, a label or a run folder. The command exits with 2."""
