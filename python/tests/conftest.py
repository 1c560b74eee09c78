"""Generated data, and the command and the server that the wheel has."""

import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pytest

COMMAND = Path(sys.executable).with_name("graphburn")
QUICK = {"model.dim": 16, "train.steps": 30, "train.batch_size": 64}


def teams(label="e{}".format):
    """Sixty entities in teams of five: `mate` stays in a team, and `next` leads to the next."""
    links = [(0, 1), (0, 2), (0, 3), (1, 0), (1, 1), (1, 3)]
    rows = [
        (label(one), ["mate", "next"][step], label((one // 5 + step) % 12 * 5 + (one + seat) % 5))
        for one in range(60)
        for step, seat in links
    ]
    return pd.DataFrame(rows, columns=["head", "relation", "tail"])


def command(*arguments):
    """What the command prints under --json, a failure too."""
    words = [COMMAND, *map(str, arguments), "--json"]
    return json.loads(subprocess.run(words, stdout=subprocess.PIPE, check=False).stdout)


@contextmanager
def serving(run, **options):
    arguments = [COMMAND, "serve", run, "--port", "0", "--backend", "cpu", "--json"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, **options) as server:
        try:
            yield "http://" + json.loads(server.stdout.readline())["address"]
        finally:
            server.terminate()
    assert server.returncode == 0


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
