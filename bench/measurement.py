"""The figure that a benchmark prints, and the memory that it took."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass
class Measurement:
    value: float
    unit: str
    peak: int
    """Of the process's memory, as `getrusage` gives it."""

    def speed(self) -> float:
        return 1 / self.value if self.unit.startswith("ms/") else self.value

    def mebibytes(self) -> float:
        return self.peak / (1 << (20 if sys.platform == "darwin" else 10))


def output(command: list[str | Path]) -> tuple[dict[str, Any], int]:
    """The JSON that a command prints, and the peak of its memory."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"failed: {command}")
    return json.loads(printed), usage.ru_maxrss


def measure(command: list[str | Path]) -> Measurement:
    report, peak = output(command)
    return Measurement(report["value"], report["unit"], peak)


def measure_evaluation(command: list[str | Path]) -> Measurement:
    """Times a whole `evaluate` command."""
    start = time.perf_counter()
    report, peak = output(command)
    return Measurement(report["examples"] / (time.perf_counter() - start), "queries/s", peak)
