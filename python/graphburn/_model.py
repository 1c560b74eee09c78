"""A trained model, ready for questions."""

from __future__ import annotations

import json
import os
import tempfile
import weakref
from collections.abc import Iterable, Mapping
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from . import _native
from ._arguments import Backend, Data, Frame, Scratch, Settings, StrPath, assignments, to_json
from ._errors import InputError
from ._jobs import Jobs

# The command imports this package too, and should start without these.
if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa
    from numpy.typing import NDArray

Label = str | int
Candidates = StrPath | Frame | Iterable[Label]
LABELLED = ("head", "user", "id", "relation", "tail", "near")


class Embeddings(NamedTuple):
    """A row of numbers for each label."""

    labels: list[str]
    """The labels, in the order of the rows."""
    vectors: NDArray[np.float32]
    """`[labels, dim]`"""


class Model:
    """The best model of a run, from `open`, `train` or `tune`. Threads may share it.

    Attributes:
        run: The run's folder.
        training: What `train --json` or `tune --json` prints, if the model comes from such a call.
    """

    def __init__(
        self,
        run: StrPath,
        jobs: Jobs,
        data: Data | None = None,
        names: StrPath | Frame | None = None,
        settings: Settings | None = None,
    ) -> None:
        self.run = Path(run).absolute()
        self.training: dict[str, Any] | None = None
        self._jobs = jobs
        scratch = Scratch()
        weakref.finalize(self, scratch.close)
        self._data = scratch.path(data, "table")
        self._names = scratch.path(names, "names")
        self._set = assignments(settings)
        self._to_predict = self._open(to_predict=True)

    def __repr__(self) -> str:
        return f"<graphburn.Model of {str(self.run)!r}>"

    def _open(self, to_predict: bool) -> _native.Model:
        arguments = self.run, self._data, self._names, self._set, to_predict
        return self._jobs.run(lambda: self._jobs.session.open(*arguments))

    @cached_property
    def _to_evaluate(self) -> _native.Model:
        # Of other data, a part is held out to evaluate on, and nothing to predict.
        return self._to_predict if self._to_predict.has_own_data() else self._open(to_predict=False)

    def predict(
        self,
        *,
        head: Label | None = None,
        relation: Label | None = None,
        tail: Label | None = None,
        user: Label | None = None,
        id: Label | None = None,
        near: Label | None = None,
        triples: Iterable[Iterable[Label]] | None = None,
        queries: StrPath | Frame | None = None,
        score: StrPath | Frame | None = None,
        split: str | None = None,
        candidates: Candidates | None = None,
        top: int = 10,
        include_known: bool = False,
        explain: bool = False,
    ) -> pa.Table:
        """Answers a question, as `graphburn predict` does. With none, it answers for all the data.

        Args:
            head: Predict tails for this head, or the links, label or next value of this node.
            relation: The relation between head and tail.
            tail: Predict heads for this tail. With `head` too, score that triple.
            user: Predict items for this user. It is another name for `head`, as `id` is.
            id: Predict for this node or graph.
            near: List the entities or items whose embeddings are nearest to this one's.
            triples: Whole triples to score, each as its head, relation and tail.
            queries: A table of head, relation and tail, with `?` or nothing for the end to
                predict; or of pairs of nodes.
            score: A table of whole triples to score.
            split: Answer the queries of this split.
            candidates: What to choose among: "all", "typed", some labels, or a table of them.
            top: The answers for each query.
            include_known: Also give answers that the data already holds.
            explain: Give each answer's best `paths`, for runs of paths.toml and ultra.toml.

        Returns:
            A table with the columns of `predict --json`.
        """
        question = {name: value for name, value in locals().items() if name != "self"}
        return self.predict_all([question])[0]

    def predict_all(self, questions: Iterable[Mapping[str, Any]]) -> list[pa.Table]:
        """Answers each dict of `predict`'s keywords. Scored together, they take far less time."""
        model = self._to_predict
        with closing(Scratch()) as scratch:
            asked = [_question(question, scratch) for question in questions]
            return [_table(*answer) for answer in self._jobs.run(lambda: model.predict(asked))]

    def evaluate(
        self,
        split: Literal["valid", "test"] | None = None,
        *,
        relation: Label | Iterable[Label] = (),
        side: Literal["head", "tail", "both"] | None = None,
        candidates: Candidates | None = None,
        sample: int | None = None,
        include_known: bool = False,
        by_relation: bool = False,
    ) -> dict[str, Any]:
        """Measures the model, as `graphburn evaluate` does.

        Args:
            split: The split to measure. By default it is the test.
            relation: Judge only this relation, or these.
            side: The end of a triple to predict.
            candidates: What to rank among: "all", "typed", some labels, or a table of them.
            sample: Rank only so many triples.
            include_known: Let training tails take places in WikiKG90Mv2's top 10.
            by_relation: Also give the metrics of each relation.

        Returns:
            What `evaluate --json` prints: the metrics, their intervals and the baselines.
        """
        model = self._to_evaluate
        relations = [relation] if isinstance(relation, str | int) else relation
        with closing(Scratch()) as scratch:
            listed, file = _candidates(candidates, scratch)
            request = {
                "split": split,
                "relation": [str(label) for label in relations],
                "side": side,
                "candidates": listed,
                "sample": sample,
                "include_known": include_known,
                "by_relation": by_relation,
            }
            return dict(json.loads(self._jobs.run(lambda: model.evaluate(to_json(request), file))))

    def export(self, out: StrPath, *, force: bool = False) -> list[Path]:
        """Writes embeddings and weights into a folder, as `graphburn export` does."""
        model = self._to_evaluate
        return [Path(out, name) for name in self._jobs.run(lambda: model.export(out, force))]

    def embeddings(self, *, relations: bool = False) -> Embeddings:
        """The rows that `export` writes for the entities, nodes or graphs, or users and items.

        Args:
            relations: Give those of a knowledge graph's relations instead.
        """
        import numpy as np

        with tempfile.TemporaryDirectory(prefix="graphburn-") as folder:
            files = {file.name: file for file in self.export(Path(folder, "export"))}
            name = "relations" if relations else "entities"
            if f"{name}.npy" in files:
                vectors, labels = files[f"{name}.npy"], files[f"{name}.txt"]
            elif relations:
                raise InputError("only the embeddings of a knowledge graph have relations")
            else:
                vectors, labels = files["embeddings.npy"], files["ids.txt"]
            return Embeddings(labels.read_bytes().decode().split("\n")[:-1], np.load(vectors))


def open(
    run: StrPath,
    *,
    data: Data | None = None,
    names: StrPath | Frame | None = None,
    settings: Settings | None = None,
    backend: Backend = "auto",
    devices: int = 1,
    progress: bool = True,
) -> Model:
    """Opens the run in a folder.

    Args:
        run: The run's folder.
        data: Where the run's data is now; or new graphs, or other triples. It is a path, a frame,
            or a dict of frames.
        names: A table of labels and the names to show and to accept for them.
        settings: How `data` is laid out, such as `{"data.columns": [3, 2, 1]}`.
        backend: Where to compute.
        devices: How many devices share the work.
        progress: Whether long calls show a bar.
    """
    return Model(run, Jobs(backend, devices, progress), data, names, settings)


def _question(keywords: Mapping[str, Any], scratch: Scratch) -> dict[str, object]:
    fields = {name: value for name, value in keywords.items() if value is not None}
    files = {name: scratch.path(fields.pop(name, None), name) for name in ("queries", "score")}
    fields["candidates"], files["candidates"] = _candidates(fields.get("candidates"), scratch)
    fields |= {name: str(fields[name]) for name in LABELLED if name in fields}
    fields["triples"] = [[str(label) for label in triple] for triple in fields.get("triples", ())]
    return {"json": to_json(fields), **files}


def _candidates(given: Candidates | None, scratch: Scratch) -> tuple[object, StrPath | None]:
    """The candidates as JSON has them, or else their file."""
    if given is None or isinstance(given, str) and given in ("all", "typed"):
        return given, None
    # A series has Arrow's interface too, but no columns.
    if (
        isinstance(given, str | os.PathLike)
        or isinstance(given, Frame)
        and hasattr(given, "columns")
    ):
        return None, scratch.path(given, "candidates")
    return [str(label) for label in given], None  # type: ignore[union-attr]


def _table(batch: pa.RecordBatch, paths: str | None) -> pa.Table:
    import pyarrow as pa

    table = pa.Table.from_batches([batch])
    if paths is None:
        return table
    path = pa.struct([("weight", pa.float32()), ("triples", pa.list_(pa.list_(pa.string())))])
    column = pa.array(json.loads(paths), pa.list_(path))
    return table.set_column(table.num_columns - 1, "paths", column)
