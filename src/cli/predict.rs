use super::Output;
use super::flags::{Compute, DataFlag, ForceFlag, NamesFlag};
use crate::api::{Engine, Opening};
use crate::error::Result;
use crate::task::{Purpose, Question};
use clap::ArgGroup;
use serde_json::json;
use std::path::PathBuf;

/// Predict the missing ends of triples, the labels of nodes or graphs, new links, or next values
#[derive(clap::Args)]
#[command(group(ArgGroup::new("source").args(["queries", "split", "score", "near"]).conflicts_with_all(["head", "relation", "tail"])))]
#[command(after_help = "Examples:
  graphburn predict runs/drugs --head aspirin --relation treats
  graphburn predict runs/paths --head aspirin --relation treats --explain
  graphburn predict runs/drugs --score candidates.csv --out scores.csv
  graphburn predict runs/drugs --near Aspirin --names drug-names.csv
  graphburn predict runs/molecules --data new-molecules --out predictions.csv")]
pub struct Args {
    /// The run's folder
    run: PathBuf,
    #[command(flatten)]
    question: Question,
    /// Write OGB's files for WikiKG90Mv2 into this folder [default --split: both test splits]
    #[arg(long, value_name = "DIR", conflicts_with_all = ["head", "tail", "relation", "queries", "score", "near", "top", "explain", "out"])]
    submission: Option<PathBuf>,
    /// Write the answers to a .csv, .tsv or .parquet file
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    force: ForceFlag,
    #[command(flatten)]
    names: NamesFlag,
    #[command(flatten)]
    data: DataFlag,
    #[command(flatten)]
    compute: Compute,
}

impl Args {
    pub fn run(self, engine: Engine, output: &Output) -> Result<()> {
        let mut question = self.question;
        // `--set` is about the question's table if it has one, and else about the data.
        let set = if question.tables().next().is_some() {
            Vec::new()
        } else {
            std::mem::take(&mut question.set)
        };
        let opening =
            Opening { set, purpose: Purpose::Predict, ..self.names.add_to(self.data.opening()) };
        let model = self.compute.apply(engine).open_with(self.run, &opening)?;
        if let Some(folder) = &self.submission {
            let files = model.submit(&question, self.force.destination(folder))?;
            return output
                .print_as(&json!({ "files": files }), format!("wrote {}", files.join(" and ")));
        }
        let Some(path) = &self.out else { return output.print(&model.predict(&question)?) };
        let answer = model.predict_to(&question, self.force.destination(path))?;
        let count = answer.rows().len();
        output.print_as(&answer, format!("wrote {count} predictions to {}", path.display()))
    }
}
