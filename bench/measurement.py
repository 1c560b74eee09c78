"""The figure that a benchmark prints, and the memory that it took."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path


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


def measure(command: list[str | Path]) -> Measurement:
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"failed: {command}")
    report = json.loads(output)
    return Measurement(report["value"], report["unit"], usage.ru_maxrss)
