//! The native part of the Python package: the library's calls, with JSON for requests and Arrow for tables.
//!
//! Each call releases the GIL. `graphburn/_jobs.py` runs it on a thread, and polls its events.

mod events;
mod table;

use arrow_array::ffi_stream::RecordBatchStreamReader;
use arrow_pyarrow::PyArrowType;
use events::Events;
use graphburn::{
    Backend, Candidates, Destination, Engine, EvaluationRequest, Frames, Opening, Purpose, Question,
};
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use serde::de::DeserializeOwned;
use std::ffi::OsString;
use std::path::PathBuf;

/// It keeps freed tensors for the next step. glibc's would need a setting that holds for all of Python.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

pyo3::import_exception!(graphburn._errors, Error);
pyo3::import_exception!(graphburn._errors, InputError);

type NamedTables = Vec<(String, PyArrowType<RecordBatchStreamReader>)>;

fn exception(error: graphburn::Error) -> PyErr {
    let arguments = (error.to_string(), error.file().map(PathBuf::from), error.line());
    if error.is_interruption() {
        PyKeyboardInterrupt::new_err(arguments.0)
    } else if error.is_bad_input() {
        InputError::new_err(arguments)
    } else {
        Error::new_err(arguments)
    }
}

fn parse<T: DeserializeOwned>(json: &str) -> PyResult<T> {
    // Through a value, an error has no line and column, which would be of no text that the user has seen.
    serde_json::from_str(json)
        .and_then(serde_json::from_value)
        .map_err(|error| InputError::new_err(error.to_string()))
}

fn frames(tables: NamedTables) -> Result<Frames, graphburn::Error> {
    tables
        .into_iter()
        .try_fold(Frames::default(), |frames, (name, table)| frames.with(&name, table.0))
}

/// An engine, and the events of its jobs.
#[pyclass(frozen)]
struct Session {
    engine: Engine,
    events: Events,
}

/// The arguments of `train` and `tune`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Training {
    config: Option<PathBuf>,
    data: Option<PathBuf>,
    tables: NamedTables,
    set: Vec<String>,
    out: Option<PathBuf>,
    init_from: Option<PathBuf>,
    resume: bool,
    force: bool,
    minutes: Option<f64>,
}

#[pymethods]
impl Session {
    #[new]
    fn new(backend: &str, devices: usize) -> PyResult<Self> {
        let backend = match backend {
            "auto" => Backend::Auto,
            "cpu" => Backend::Cpu,
            "wgpu" => Backend::Wgpu,
            "cuda" => Backend::Cuda,
            other => {
                return Err(InputError::new_err(format!(
                    "the backends are auto, cpu, wgpu and cuda, and not `{other}`"
                )));
            }
        };
        let events = Events::default();
        Ok(Self {
            engine: Engine::new(backend).with_devices(devices).with_observer(events.clone()),
            events,
        })
    }

    fn set_stopping(&self, is_stopping: bool) {
        self.events.set_stopping(is_stopping);
    }

    fn take_events(&self) -> Vec<events::Entry> {
        self.events.take()
    }

    /// Trains, or with `minutes` searches, and returns the report's JSON.
    fn train(&self, py: Python, training: Training) -> PyResult<String> {
        let Training { config, data, tables, set, out, init_from, resume, force, minutes } =
            training;
        self.events.run(py, || {
            let engine = &self.engine;
            let mut trainer = config
                .map_or_else(|| Ok(engine.continuation()), |name| engine.trainer(name))?
                .assign(&set)?;
            if let Some(data) = data {
                trainer = trainer.data(data)?;
            }
            if !tables.is_empty() {
                trainer = trainer.frames(frames(tables)?);
            }
            if let Some(run) = init_from {
                trainer = trainer.init_from(run)?;
            }
            if resume {
                trainer = trainer.resume();
            }
            if force {
                trainer = trainer.force();
            }
            let out = out.map_or_else(|| trainer.default_folder(), Ok)?;
            Ok(match minutes {
                Some(minutes) => json(&trainer.tune(minutes, out)?),
                None => json(&trainer.fit(out)?),
            })
        })
    }

    fn open(
        &self,
        py: Python,
        run: PathBuf,
        data: Option<PathBuf>,
        names: Option<PathBuf>,
        set: Vec<String>,
        to_predict: bool,
    ) -> PyResult<Model> {
        let purpose = if to_predict { Purpose::Predict } else { Purpose::Evaluate };
        let model = self
            .events
            .run(py, || self.engine.open_with(run, &Opening { data, set, purpose, names }))?;
        Ok(Model { model, events: self.events.clone() })
    }
}

#[pyclass(frozen)]
struct Model {
    model: graphburn::Model,
    events: Events,
}

/// A question's JSON, and the files that JSON cannot name.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Asked {
    json: String,
    queries: Option<PathBuf>,
    score: Option<PathBuf>,
    candidates: Option<PathBuf>,
}

#[pymethods]
impl Model {
    fn has_own_data(&self) -> bool {
        self.model.has_own_data()
    }

    fn predict(&self, py: Python, questions: Vec<Asked>) -> PyResult<Vec<table::Table>> {
        let question = |Asked { json, queries, score, candidates }| {
            let own: Question = parse(&json)?;
            Ok(Question {
                queries,
                score,
                candidates: candidates.map(Candidates::File).or(own.candidates),
                ..own
            })
        };
        let questions = questions.into_iter().map(question).collect::<PyResult<Vec<_>>>()?;
        self.events.run(py, || {
            self.model
                .predict_all(&questions)
                .into_iter()
                .map(|answer| Ok(table::of(&answer?)))
                .collect()
        })
    }

    fn evaluate(&self, py: Python, request: &str, candidates: Option<PathBuf>) -> PyResult<String> {
        let own: EvaluationRequest = parse(request)?;
        let request = EvaluationRequest {
            candidates: candidates.map(Candidates::File).or(own.candidates),
            ..own
        };
        self.events.run(py, || Ok(json(&self.model.evaluation(&request)?)))
    }

    fn export(&self, py: Python, path: PathBuf, force: bool) -> PyResult<Vec<&'static str>> {
        self.events.run(py, || self.model.export(Destination { path, force }))
    }
}

fn json(report: &impl serde::Serialize) -> String {
    serde_json::to_string(report).expect("a report's keys are text")
}

/// Writes tables into `folder`, and returns the paths of the data and of the names among them.
#[pyfunction]
fn write_tables(
    py: Python,
    folder: PathBuf,
    tables: NamedTables,
) -> PyResult<(Option<PathBuf>, Option<PathBuf>)> {
    let Opening { data, names, .. } =
        py.detach(|| frames(tables)?.write(folder)).map_err(exception)?;
    Ok((data, names))
}

/// Runs the command, in a process that has done nothing else.
#[pyfunction]
fn run_command(arguments: Vec<OsString>) -> PyResult<u8> {
    // SAFETY: only the command's own script calls it, which has started no thread.
    unsafe { graphburn::prepare_process() }.map_err(exception)?;
    Ok(graphburn::run_command(&arguments))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{Model, Session, run_command, write_tables};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
