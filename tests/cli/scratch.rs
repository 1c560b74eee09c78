//! A folder to run commands in, with a small generated graph.

use serde_json::Value;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

pub const ENTITIES: usize = 60;

/// A small, quick run on the graph in `data`. An epoch is 10 steps.
const CONFIG: &str = "[data]\npath = 'data'\n[model]\ndim = 16\n[loss]\nnegatives = 24\n\
                      [train]\nbatch_size = 64\nlearning_rate = 0.3\nsteps = 30\n";

pub struct Scratch(tempfile::TempDir);

impl Scratch {
    /// Entities in 12 teams of 5, where `mate` joins a team's members and `next` leads to the next team.
    pub fn new() -> Self {
        let scratch = Self(tempfile::tempdir().unwrap());
        let mut files = [String::new(), String::new(), String::new()];
        let links = (0..ENTITIES).flat_map(|head| {
            [(0, 1), (0, 2), (0, 3), (1, 0), (1, 1), (1, 3)].map(|link| (head, link))
        });
        for (index, (head, (teams, members))) in links.enumerate() {
            let tail = (head / 5 + teams) % 12 * 5 + (head + members) % 5;
            let file = [1, 2].get(index % 17).unwrap_or(&0);
            files[*file] += &format!("e{head}\t{}\te{tail}\n", ["mate", "next"][teams]);
        }
        for (name, text) in ["train", "valid", "test"].into_iter().zip(files) {
            scratch.write(&format!("data/{name}.txt"), text);
        }
        scratch.write("small.toml", CONFIG);
        scratch.write("unsampled.toml", CONFIG.replace("negatives = 24\n", ""));
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// WikiKG90Mv2's layout with nothing but zeros, which take no disk.
    pub fn sparse_wikikg(&self, folder: &str, entities: usize, triples: usize) {
        let features = [("entity_feat", entities), ("relation_feat", 3)]
            .map(|(name, rows)| (name, "<f2", [rows, 8]));
        let queries =
            ["val_hr", "test-dev_hr", "test-challenge_hr"].map(|name| (name, "<i8", [5, 2]));
        let others = [("train_hrt", "<i8", [triples, 3]), ("val_t", "<i8", [5, 1])];
        for (name, element, shape) in features.into_iter().chain(queries).chain(others) {
            let name = format!("{folder}/processed/{name}.npy");
            self.write(&name, npy::<u8>(element, &shape, &[]));
            let len = 128 + shape[0] * shape[1] * element[2..].parse::<usize>().unwrap();
            fs::File::options()
                .write(true)
                .open(self.path(&name))
                .unwrap()
                .set_len(len as u64)
                .unwrap();
        }
    }

    /// The checksum of every file under `folder`.
    pub fn snapshot(&self, folder: &str) -> BTreeMap<PathBuf, u32> {
        fn visit(root: &Path, folder: &Path, files: &mut BTreeMap<PathBuf, u32>) {
            for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
                if path.is_dir() {
                    visit(root, &path, files);
                } else {
                    // Reversed, since any file that ends with its own CRC has the same CRC.
                    let bytes: Vec<_> = fs::read(&path).unwrap().into_iter().rev().collect();
                    files.insert(path.strip_prefix(root).unwrap().into(), crc32fast::hash(&bytes));
                }
            }
        }
        let mut files = BTreeMap::new();
        visit(&self.path(folder), &self.path(folder), &mut files);
        files
    }

    /// The command with the words of `line`. It computes on the CPU unless it names a backend.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_graphburn"));
        command.current_dir(self.0.path()).args(shlex::split(line).unwrap());
        // No test may download, or touch the user's data sets.
        command.env("GRAPHBURN_DATA", self.path("fetched")).env("GRAPHBURN_MIRROR", "nowhere:");
        command.env_remove("OGBWIKIKG_PATH");
        let computes =
            ["train", "tune", "serve", "evaluate", "predict", "ensemble", "export", "bench"]
                .iter()
                .any(|name| line.starts_with(name));
        if computes && !line.contains("--backend") {
            command.args(["--backend", "cpu"]);
        }
        command
    }

    /// The same as so many ranks of Open MPI, which talk through shared memory and loopback.
    pub fn mpirun(&self, ranks: usize, line: &str) -> Command {
        self.launched("mpirun --mca btl self,vader --mca oob_tcp_if_include lo", ranks, line)
    }

    /// The same under a `launcher` that runs `mpirun`.
    pub fn launched(&self, launcher: &str, ranks: usize, line: &str) -> Command {
        let flags =
            "--allow-run-as-root --oversubscribe --bind-to none --timeout 120 --mca pml ob1";
        let words = shlex::split(&format!("{launcher} {flags} -n {ranks}")).unwrap();
        let inner = self.command(line);
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]);
        command.arg(inner.get_program()).args(inner.get_args()).current_dir(self.0.path());
        command.envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?))));
        // Jobs that start at once would race for one folder.
        command.env("TMPDIR", self.0.path()).stdin(std::process::Stdio::null());
        command
    }

    pub fn succeeds(&self, line: &str) -> Output {
        let output = self.command(line).output().unwrap();
        assert!(output.status.success(), "{line}: {}", text(&output.stderr));
        output
    }

    pub fn json(&self, line: &str) -> Value {
        serde_json::from_slice(&self.succeeds(&format!("{line} --json")).stdout).unwrap()
    }

    /// What `evaluate` prints with these arguments, but for the name of the split.
    pub fn metrics(&self, arguments: &str) -> Value {
        without_split(self.json(&format!("evaluate {arguments}")))
    }

    /// Trains `small.toml` into `out`, with further flags. For `one-vs-all`, it leaves out the negatives.
    pub fn train(&self, out: &str, flags: &str) -> Value {
        let config = if flags.contains("one-vs-all") { "unsampled.toml" } else { "small.toml" };
        self.json(&format!("train --config {config} --out {out} {flags}"))
    }

    /// Asserts the exit code, that stderr has `message`, and that stdout is empty.
    #[track_caller]
    pub fn fails(&self, line: &str, code: i32, message: &str) {
        assert_fails(&self.command(line).output().unwrap(), code, message);
    }
}

#[track_caller]
pub fn assert_fails(output: &Output, code: i32, message: &str) {
    let errors = text(&output.stderr);
    assert!(
        output.status.code() == Some(code) && errors.contains(message),
        "{}: {errors}",
        output.status
    );
    assert_eq!(text(&output.stdout), "");
}

pub fn npy<T: bytemuck::Pod>(element: &str, shape: &[usize], values: &[T]) -> Vec<u8> {
    [&graphburn_data::npy_header(element, shape), bytemuck::cast_slice(values)].concat()
}

/// The shape and the values, as another library reads them.
pub fn read_npy<T: npyz::Deserialize>(file: impl std::io::Read) -> (Vec<u64>, Vec<T>) {
    let file = npyz::NpyFile::new(file).unwrap();
    (file.shape().into(), file.into_vec().unwrap())
}

pub fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap()
}

pub fn without_split(mut report: Value) -> Value {
    report.as_object_mut().unwrap().remove("split").unwrap();
    report
}

pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

/// `--set` before each word.
pub fn set(assignments: &str) -> String {
    assignments.split_whitespace().map(|assignment| format!(" --set {assignment}")).collect()
}
