"""Makes runs."""

import json

from ._arguments import Backend, Data, Settings, StrPath, assignments, path_or_tables
from ._jobs import Jobs
from ._model import Model


def train(
    config: StrPath | None = None,
    data: Data | None = None,
    *,
    out: StrPath | None = None,
    settings: Settings | None = None,
    resume: bool = False,
    init_from: StrPath | None = None,
    force: bool = False,
    backend: Backend = "auto",
    devices: int = 1,
    progress: bool = True,
) -> Model:
    """Trains a model, as `graphburn train` does.

    Ctrl-C saves a checkpoint and raises `KeyboardInterrupt`. The same call with `resume=True`
    then goes on.

    Args:
        config: A TOML file, or a preset such as "complex.toml". Without it, the config is that of
            the run that resumes, or of `init_from`.
        data: A file, a folder or the name of a public data set; a frame of pandas, Polars or
            Arrow; or a dict of frames, named as the files of a folder would be, such as `nodes`
            and `edges`. One called `names` gives labels their names. The run keeps a copy of
            frames. Without it, the data is the config's, or else a generated sample.
        out: The run's folder. By default it is a new one in `checkpoints/`.
        settings: Config keys and their values, such as `{"model.dim": 128}`.
        resume: Continue the run in `out` from its newest checkpoint.
        init_from: Start from this run's embeddings, matched by label.
        force: Let the run replace files that are neither inputs nor a run's.
        backend: Where to compute.
        devices: How many devices share the work.
        progress: Whether to print notes, and show a bar in a terminal or a notebook.

    Returns:
        The best model, whose `training` has the metrics.
    """
    options = {"out": out, "resume": resume, "init_from": init_from, "force": force}
    return _run(Jobs(backend, devices, progress), config, data, settings, minutes=None, **options)


def tune(
    config: StrPath,
    data: Data | None = None,
    *,
    minutes: float,
    out: StrPath,
    settings: Settings | None = None,
    space: Settings | None = None,
    resume: bool = False,
    force: bool = False,
    backend: Backend = "auto",
    devices: int = 1,
    progress: bool = True,
) -> Model:
    """Searches for better settings, as `graphburn tune` does. Other arguments are `train`'s.

    Args:
        minutes: The whole budget, summed over resumes.
        settings: Config keys that hold for all trials.
        space: The keys to search in place of the task's own, each with a list of values or a
            range, such as `{"train.learning_rate": {"min": 0.01, "max": 1.0}}`.

    Returns:
        The model of the best trial, whose `training` has the metrics and the `trials`.
    """
    settings = {**(settings or {}), **{f"tune.{key}": own for key, own in (space or {}).items()}}
    options = {"out": out, "resume": resume, "init_from": None, "force": force}
    jobs = Jobs(backend, devices, progress)
    return _run(jobs, config, data, settings, minutes=float(minutes), **options)


def _run(
    jobs: Jobs,
    config: StrPath | None,
    data: Data | None,
    settings: Settings | None,
    **options: object,
) -> Model:
    path, tables = path_or_tables(data)
    training = {"config": config, "data": path, "tables": tables, "set": assignments(settings)}
    report = json.loads(jobs.run(lambda: jobs.session.train(training | options), notes=True))
    model = Model(report["run"], jobs)
    model.training = report
    return model
