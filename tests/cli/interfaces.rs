//! For each task, the command, the library, the server and Python give the same answers.

use crate::http::Server;
use crate::scratch::{Scratch, set, text};
use graphburn::{Backend, Engine, Question};
use serde_json::{Value, json};
use std::process::Command;

/// Prints the rows that each question gets. NumPy spells a float as briefly as the command does.
const PYTHON: &str = "
import graphburn, json, numpy, sys
def brief(value):
    if isinstance(value, dict): return {key: brief(own) for key, own in value.items()}
    if isinstance(value, list): return [brief(own) for own in value]
    return float(str(numpy.float32(value))) if isinstance(value, float) else value
model = graphburn.open('run', backend='cpu')
print(json.dumps([brief(model.predict(**question).to_pylist()) for question in json.loads(sys.argv[1])]))
";

/// A trained run, and the questions to ask it.
struct Task {
    scratch: Scratch,
    questions: Vec<Value>,
}

impl Task {
    /// Trains for two steps. In `questions`, a field that is a number stands for that label of the field.
    fn new(scratch: Scratch, flags: &str, questions: Value) -> Self {
        scratch.succeeds(&format!(
            "train {flags} --out run {}",
            set("train.steps=2 eval.enabled=false")
        ));
        let server = Server::start(&scratch, "run");
        let mut questions = questions.as_array().unwrap().clone();
        for (field, value) in
            questions.iter_mut().flat_map(|question| question.as_object_mut().unwrap())
        {
            if let Some(at) = value.as_u64().filter(|_| field != "top") {
                *value = server.ask(&format!("GET /complete?field={field}&text="), &[], "").json()
                    [at as usize]["label"]
                    .clone();
            }
        }
        Self { scratch, questions }
    }

    /// What `predict --json` prints for each question.
    fn by_command(&self) -> Vec<String> {
        let predict = |question: &Value| {
            let mut command = self.scratch.command("predict run --json");
            for (field, value) in question.as_object().unwrap() {
                command.arg(format!("--{}", field.replace('_', "-")));
                command.args(
                    value.as_str().map(String::from).or(value.as_u64().map(|top| top.to_string())),
                );
            }
            let output = command.output().unwrap();
            assert!(output.status.success() && output.stdout.len() > 40, "{question}: {output:?}");
            text(&output.stdout).into()
        };
        self.questions.iter().map(predict).collect()
    }

    /// Alone or in a list, where they are scored together, the answers are the command's to the byte.
    fn assert_alike(&self) -> Vec<String> {
        let expected = self.by_command();
        let server = Server::start(&self.scratch, "run");
        let model = Engine::new(Backend::Cpu).open(self.scratch.path("run")).unwrap();
        for (question, expected) in self.questions.iter().zip(&expected) {
            assert_eq!(server.predict(question).body, *expected);
            let answer =
                model.predict(&serde_json::from_value::<Question>(question.clone()).unwrap());
            assert_eq!(serde_json::to_string(&answer.unwrap()).unwrap(), expected.trim_end());
        }
        // From 64 queries on, another kernel ranks them.
        for repeats in [1, 33] {
            let list = Vec::from_iter(
                self.questions
                    .iter()
                    .take(if repeats == 1 { usize::MAX } else { 2 })
                    .cycle()
                    .take(self.questions.len().max(2 * repeats)),
            );
            let own = |question: &&Value| {
                expected[self.questions.iter().position(|own| own == *question).unwrap()].trim_end()
            };
            assert_eq!(
                server.predict(json!(list)).body,
                format!("[{}]\n", Vec::from_iter(list.iter().map(own)).join(","))
            );
        }
        expected
    }

    fn assert_alike_in_python(&self) {
        let rows = |printed: &String| {
            serde_json::from_str::<Value>(printed).unwrap()["predictions"].take()
        };
        let expected = Value::from_iter(self.assert_alike().iter().map(rows));
        let mut python = Command::new(std::env::var("GRAPHBURN_TEST_PYTHON").unwrap());
        python
            .args(["-c", PYTHON, &json!(self.questions).to_string()])
            .current_dir(self.scratch.path(""));
        let output = python.output().unwrap();
        assert!(output.status.success(), "{}", text(&output.stderr));
        assert_eq!(serde_json::from_slice::<Value>(&output.stdout).unwrap(), expected);
    }
}

fn of_triples(explain: bool) -> Value {
    let last = if explain {
        json!({"head": 0, "relation": 0, "top": 2, "explain": true})
    } else {
        json!({"near": 0})
    };
    json!([
        {"head": 0, "relation": 0},
        {"tail": 1, "relation": 1},
        {"head": 2, "relation": 1, "top": 3, "include_known": true},
        {"head": 3, "relation": 0, "top": 3, "include_known": true},
        {"head": 0, "relation": 0, "tail": 1},
        last,
    ])
}

fn of_links() -> Value {
    json!([{"head": 0}, {"tail": 1}, {"head": 2}, {"head": 0, "top": 3}])
}

fn of_rows() -> Value {
    json!([{"head": 0}, {"head": 1}, {}])
}

macro_rules! tasks {
    ($($name:ident: $task:expr,)*) => {$(
        mod $name {
            use super::*;

            #[test]
            fn in_rust_and_over_http() {
                $task.assert_alike();
            }

            #[test]
            #[ignore = "needs GRAPHBURN_TEST_PYTHON, a Python that has the package"]
            fn also_in_python() {
                $task.assert_alike_in_python();
            }
        }
    )*};
}

fn shop() -> Scratch {
    let scratch = Scratch::new();
    crate::hetero::write_shop(&scratch, "shop", 60);
    scratch
}

tasks! {
    embeddings: Task::new(Scratch::new(), "--config rotate.toml --set model.dim=64", of_triples(false)),
    features: Task::new(crate::features::items(), "--config small.toml --set model.kind=transh", json!([{"head": 0, "relation": 0}, {"head": 1, "relation": 0}])),
    paths: Task::new(Scratch::new(), "--config paths.toml --data data --set model.dim=16", of_triples(true)),
    ultra: Task::new(Scratch::new(), &format!("--config ultra.toml --data data {}", crate::ultra::random_weights()), of_triples(true)),
    nodes: Task::new(Scratch::new(), "--config gcn.toml", of_rows()),
    kinds: Task::new(shop(), "--config hetero.toml --data shop", json!([{"id": "1"}, {"id": "customers:2"}, {"split": "test"}])),
    graphs: Task::new(Scratch::new(), "--config gin.toml --set model.dim=8", of_rows()),
    links: Task::new(Scratch::new(), "--config gcn-link.toml", of_links()),
    items: Task::new(Scratch::new(), "--config recommend.toml", json!([{"head": 0}, {"user": "nobody"}, {"head": 1}, {"near": 0}])),
    events: Task::new(Scratch::new(), "--config tgcn.toml --set graph.snapshots=10", of_links()),
    forecasts: Task::new(Scratch::new(), "--config gconvgru.toml --set model.dim=8", of_rows()),
}

#[test]
fn one_nodes_row_is_its_row_among_all() {
    for flags in ["--config gcn.toml", "--config gconvgru.toml --set model.dim=8"] {
        let task = Task::new(Scratch::new(), flags, json!([{"head": 7}, {}]));
        let [one, all] = [0, 1].map(|at| {
            serde_json::from_str::<Value>(&task.by_command()[at]).unwrap()["predictions"].take()
        });
        let own =
            all.as_array().unwrap().iter().filter(|row| row["id"] == task.questions[0]["head"]);
        assert_eq!(one, Value::from_iter(own.cloned()));
    }
    Task::new(shop(), "--config hetero.toml --data shop", json!([])).scratch.fails(
        "predict run --id products:1",
        2,
        "only those have labels",
    );
}
