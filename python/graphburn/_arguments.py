"""Python's values, as the library takes them."""

import json
import os
import tempfile
from collections.abc import Mapping
from typing import Any, Literal, Protocol, runtime_checkable

from ._errors import InputError
from ._native import write_tables


@runtime_checkable
class Frame(Protocol):
    """A table with Arrow's C interface, as those of pandas, Polars and PyArrow have it."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...  # noqa: ANN401


StrPath = str | os.PathLike[str]
Data = StrPath | Frame | Mapping[str, Frame]
Backend = Literal["auto", "cpu", "wgpu", "cuda"]
Settings = Mapping[str, object]
Tables = list[tuple[str, Frame]]


def path_or_tables(data: Data | None, name: str = "table") -> tuple[StrPath | None, Tables]:
    """The path that `data` is, or else its frames by name. A single frame gets this `name`."""
    if data is None or isinstance(data, str | os.PathLike):
        return data, []
    tables = list(data.items()) if isinstance(data, Mapping) else [(name, data)]
    if not tables or not all(isinstance(table, Frame) for _, table in tables):
        raise TypeError(
            "expected a path, a frame of pandas 2.2, Polars 1.3 or PyArrow or later, "
            f"or a dict of frames; found {type(data).__name__}"
        )
    return None, [(name, _stream(name, table)) for name, table in tables]


def _stream(name: str, frame: Frame) -> Frame:
    """The frame's rows in Arrow's form, which pandas makes only now, and can fail to."""
    import pyarrow as pa

    try:
        stream: Frame = pa.RecordBatchReader.from_stream(frame)
    except (pa.ArrowException, ValueError) as error:
        raise InputError(f"cannot read the table `{name}`: {error}") from error
    return stream


class Scratch:
    """A temporary folder for frames, made when the first needs it."""

    def __init__(self) -> None:
        self._folder: tempfile.TemporaryDirectory[str] | None = None

    def path(self, data: Data | None, name: str) -> StrPath | None:
        """The path that `data` is, or that it has been written to."""
        path, tables = path_or_tables(data, name)
        if not tables:
            return path
        self._folder = self._folder or tempfile.TemporaryDirectory(prefix="graphburn-")
        written, names = write_tables(tempfile.mkdtemp(dir=self._folder.name), tables)
        if written and names:
            raise TypeError("give the table of names as `names`, and not among the data")
        return written or names

    def close(self) -> None:
        if self._folder:
            self._folder.cleanup()


def assignments(settings: Settings | None) -> list[str]:
    """Each setting as `KEY=VALUE`. A section may be a dict of its own."""
    lines = []
    for key, value in (settings or {}).items():
        if isinstance(value, Mapping) and "." not in key:
            lines += assignments({f"{key}.{own}": item for own, item in value.items()})
        else:
            lines.append(f"{key}={_toml(value)}")
    return lines


def _toml(value: object) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + "}"
    if value is None:
        raise TypeError("a setting cannot be None; leave it out")
    return to_json(value)


def to_json(value: object) -> str:
    """The JSON of a value, which may hold paths, and NumPy's numbers and arrays."""

    def plain(other: object) -> object:
        if isinstance(other, os.PathLike):
            return os.fspath(other)
        if hasattr(other, "tolist"):
            return other.tolist()
        raise TypeError(f"expected a number, a text or a list; found {type(other).__name__}")

    return json.dumps(value, default=plain, ensure_ascii=False)
