"""Frames train as files do, and calls behave as Python's own."""

import fcntl
import multiprocessing
import os
import pty
import shutil
import signal
import struct
import subprocess
import sys
import termios
import threading
import time
from pathlib import Path

import graphburn
import nbformat
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from conftest import COMMAND, QUICK, command, teams
from nbclient import NotebookClient

SET = [f"--set={key}={value}" for key, value in QUICK.items()]


def people():
    numbers = np.arange(80)
    nodes = pd.DataFrame(
        {
            "id": numbers + 1000,
            "age": 20.5 + numbers % 2 * 9 + numbers % 7,
            "town": pd.Categorical(np.array(["north", "south", "west"])[numbers % 3]),
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(numbers * 11, "D"),
            "label": np.array(["chess", "rowing"])[numbers % 2],
        }
    )
    edges = pd.DataFrame({"source": numbers + 1000, "target": (numbers * 7 + 2) % 80 + 1000})
    return {"nodes": nodes, "edges": edges}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    return graphburn.train("complex.toml", data=teams(), out=out, settings=QUICK)


def in_batches(frame):
    table = pa.table(frame)
    return pa.RecordBatchReader.from_batches(table.schema, table.to_batches(max_chunksize=7))


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table, in_batches])
def test_frames_train_as_their_files_do(convert):
    teams().to_csv("teams.csv", index=False)
    expected = command("train", "--config=complex.toml", "--data=teams.csv", "--out=file", *SET)
    model = graphburn.train("complex.toml", data=convert(teams()), out="run", settings=QUICK)
    assert model.training["test"] == expected["test"]
    assert model.evaluate("test") == command("evaluate", "file")

    Path("people").mkdir()
    for name, frame in people().items():
        frame.to_csv(f"people/{name}.csv", index=False)
    command("train", "--config=gcn.toml", "--data=people", "--out=files", "--set=train.epochs=3")
    frames = {name: convert(frame) for name, frame in people().items()}
    settings = {"train": {"epochs": np.int64(3)}, "data.edges": "edges"}
    graphburn.train("gcn.toml", data=frames, out="nodes", settings=settings)
    shutil.move("nodes", "moved")
    assert command("predict", "moved") == command("predict", "files")
    again = graphburn.open("files", data=people())
    assert again.predict(id=1003) == graphburn.open("moved").predict().slice(3, 1)


def test_names_come_as_a_frame_too():
    names = pd.DataFrame({"id": [f"e{n}" for n in range(60)], "name": [f"№{n}" for n in range(60)]})
    data = {"facts": teams(), "names": names}
    model = graphburn.train("complex.toml", data=data, out="run", settings=QUICK)
    row = model.predict(head="№3", relation="next").to_pylist()[0]
    assert (row["head"], row["tail_name"]) == ("e3", row["tail"].replace("e", "№"))


def test_tables_of_questions_are_frames_too(model):
    one = model.predict(head="e3", relation="next", top=3)
    assert [str(kind) for kind in one.schema.types] == 3 * ["string"] + ["float"] + 2 * ["int64"]
    queries = pd.DataFrame({"head": ["e3"], "relation": ["next"], "tail": ["?"]})
    assert model.predict(queries=queries, top=3) == one
    triples = one.select(["head", "relation", "tail"])
    assert model.predict(score=triples)["score"] == one["score"]
    assert model.predict(triples=triples.to_pandas().values)["score"] == one["score"]
    tails = one["tail"].to_pylist()
    shuffled = pd.DataFrame({"wanted": tails}, index=[9, 2, 40])
    for listed in [tails, pd.Series(tails), one["tail"].to_numpy(), shuffled]:
        assert model.predict(head="e3", relation="next", candidates=listed) == one
    assert model.predict_all(2 * [{"head": "e3", "relation": "next", "top": 3}]) == [one, one]


def test_embeddings_give_the_models_own_figures(model):
    labels, vectors = model.embeddings()
    assert vectors.shape == (60, 16) and vectors.dtype == np.float32
    directions = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    nearest = model.predict(near="e3", top=1).to_pylist()[0]
    cosine = directions[labels.index("e3")] @ directions[labels.index(nearest["entity"])]
    assert cosine == pytest.approx(nearest["cosine"], abs=1e-6)
    assert sorted(model.embeddings(relations=True).labels) == ["mate", "next"]
    nodes = graphburn.train("gcn.toml", data=people(), settings={"train.epochs": 1})
    assert nodes.embeddings().labels == [str(1000 + number) for number in range(80)]


def test_errors_have_the_commands_messages_and_lose_nothing(model):
    with pytest.raises(graphburn.InputError) as caught:
        model.predict(head="e33x", relation="next")
    expected = command("predict", model.run, "--head=e33x", "--relation=next")
    assert str(caught.value) == expected["error"]["message"]

    Path("broken.csv").write_text("a,b,c\nd,e,f\ng,h\n")
    with pytest.raises(ValueError, match="expected 3 fields") as caught:
        graphburn.train("complex.toml", data="broken.csv", out="run")
    assert (caught.value.file.name, caught.value.line) == ("broken.csv", 3)

    with pytest.raises(graphburn.InputError, match="nearest valid key"):
        graphburn.train("complex.toml", data=teams(), out="run", settings={"model.dimm": 8})
    with pytest.raises(graphburn.InputError, match="table's name"):
        graphburn.train("complex.toml", data={"../up": teams()}, out="run")
    with pytest.raises(graphburn.InputError):
        graphburn.train("complex.toml", data=teams()[["head"]], out="run")
    with pytest.raises(graphburn.InputError, match="cannot read the table.*column tail"):
        graphburn.train("complex.toml", data=teams().replace({"tail": {"e7": 7}}), out="run")
    with pytest.raises(TypeError, match="found list"):
        graphburn.train("complex.toml", data=[1], out="run")
    assert not list(Path("run").glob("*"))

    copy = (model.run / "data-frames/table.arrows").read_bytes()
    for resume, message in [(False, "already holds a run"), (True, "not the tables")]:
        with pytest.raises(graphburn.InputError, match=message):
            graphburn.train("complex.toml", data=teams()[:99], out=model.run, resume=resume)
    assert (model.run / "data-frames/table.arrows").read_bytes() == copy


def test_ctrl_c_saves_and_stops_while_other_threads_run():
    def interrupt():
        while not list(Path("run").glob("checkpoints/*.ckpt")):
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    # A shell starts a job in the background with this signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    settings = QUICK | {"train.steps": 1000, "eval.patience": 0}
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt, match=r"checkpoint of step \d+ is kept"):
        graphburn.train("complex.toml", data=teams(), out="run", settings=settings)
    resumed = graphburn.train("complex.toml", teams(), out="run", settings=settings, resume=True)
    whole = graphburn.train("complex.toml", teams(), out="whole", settings=settings)
    assert np.array_equal(resumed.embeddings().vectors, whole.embeddings().vectors)


def test_a_forked_process_is_told_to_open_the_run_again(model):
    def ask():
        with pytest.raises(graphburn.Error, match="forked"):
            model.predict(near="e3")
        assert graphburn.open(model.run).predict(near="e3") == expected

    expected = model.predict(near="e3")
    child = multiprocessing.get_context("fork").Process(target=ask, daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0


def test_tune_gives_the_best_trials_model():
    space = {"train.learning_rate": {"min": 0.2, "max": 0.201}, "model.dropout": [0.0, 0.1]}
    model = graphburn.tune(
        "complex.toml", teams(), minutes=9, out="run", settings=QUICK, space=space
    )
    assert len(model.training["trials"]) == 4
    assert model.evaluate("valid")["mrr"] == max(own["valid"] for own in model.training["trials"])


def test_a_terminal_gets_a_bar():
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    script = "import graphburn; graphburn.train('transe.toml', settings={'train.steps': 60})"
    child = subprocess.Popen([sys.executable, "-c", script], stderr=theirs)
    os.close(theirs)
    shown = b""
    while b"training " not in shown or b"% " not in shown:
        shown += os.read(ours, 4096)
    assert child.wait() == 0 and b"data: " in shown


def test_the_command_is_in_the_wheel():
    version = subprocess.check_output([COMMAND, "--version"], text=True)
    assert version == f"graphburn {graphburn.__version__}\n"
    assert subprocess.call([COMMAND, "predict", "nowhere"]) == 2


def test_the_notebook_runs_and_shows_progress():
    notebook = nbformat.read(Path(__file__).parents[1] / "explained_answers.ipynb", as_version=4)
    NotebookClient(notebook, kernel_name="python3").execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("training " in output.get("text", "") for output in outputs)
    answer = "shelf 99 -stands_in-> aisle 7 -lies_in-> hall 3"
    assert any(answer in output.get("text", "") for output in outputs)
