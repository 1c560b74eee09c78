from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import final

import pyarrow as pa

from ._arguments import Frame, StrPath

__all__ = ["VERSION", "Model", "Session", "run_command", "write_tables"]

VERSION: str

@final
class Session:
    def __new__(cls, backend: str, devices: int) -> Session: ...
    def set_stopping(self, is_stopping: bool) -> None: ...
    def take_events(self) -> list[tuple[str, str, float]]: ...
    def train(self, training: Mapping[str, object]) -> str: ...
    def open(
        self,
        run: StrPath,
        data: StrPath | None,
        names: StrPath | None,
        set: Sequence[str],
        to_predict: bool,
    ) -> Model: ...

@final
class Model:
    def has_own_data(self) -> bool: ...
    def predict(
        self, questions: Sequence[Mapping[str, object]]
    ) -> list[tuple[pa.RecordBatch, str | None]]: ...
    def evaluate(self, request: str, candidates: StrPath | None) -> str: ...
    def export(self, path: StrPath, force: bool) -> list[str]: ...

def write_tables(
    folder: StrPath, tables: Sequence[tuple[str, Frame]]
) -> tuple[Path | None, Path | None]: ...
def run_command(arguments: Sequence[str]) -> int: ...
