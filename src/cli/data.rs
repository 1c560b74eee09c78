use super::Output;
use crate::config::{Config, Layers};
use crate::error::Result;
use crate::{files, link};
use graphburn_data::triples::{Graph, Inspection, Split};
use std::path::{Path, PathBuf};

/// Look at data sets, and make them
#[derive(clap::Subcommand)]
pub enum Command {
    /// Count a data set, and warn of duplicates, unseen entities and leaks
    Inspect {
        /// A file of triples, a folder of train, valid and test files, or `sample`
        path: PathBuf,
        #[command(flatten)]
        settings: Settings,
    },
    /// Write the train, valid and test files that `train` makes of one file
    Split {
        /// A file of triples
        path: PathBuf,
        /// The folder to write
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
        #[command(flatten)]
        settings: Settings,
    },
    /// Write a generated data set
    Generate {
        kind: Kind,
        /// The folder to write
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
        /// The fewest entities to generate
        #[arg(long, value_name = "N", default_value_t = Graph::SAMPLE_ENTITIES as u32, value_parser = clap::value_parser!(u32).range(1..=10_000_000))]
        entities: u32,
    },
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Kind {
    /// The catalogue of clothes that the presets train on by default
    Sample,
}

#[derive(clap::Args)]
pub struct Settings {
    /// Take the seed and the `data` keys from this config
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Set a key, such as data.header=true
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
}

impl Settings {
    fn read(&self, path: &Path) -> Result<Graph> {
        let mut layers = Layers::default();
        if let Some(config) = &self.config {
            layers.file_or_preset(config)?;
        }
        link::read_graph(&layers.assignments(&self.set)?.data(Some(path))?.resolve()?)
    }
}

impl Command {
    pub fn run(self, output: Output) -> Result<()> {
        let (graph, out) = match self {
            Self::Inspect { path, settings } => (settings.read(&path)?, None),
            Self::Split { path, out, settings } => (settings.read(&path)?, Some(out)),
            Self::Generate { kind: Kind::Sample, out, entities } => {
                (Graph::sample(entities as usize, &Config::default().splitter()), Some(out))
            }
        };
        let inspection = Inspection::of(&graph);
        match out {
            Some(folder) => write_splits(&graph, &folder)?,
            None => warn_of(&inspection),
        }
        output.print(&inspection, || summary(&inspection))
    }
}

pub fn summary(Inspection { entities, relations, train, valid, test, .. }: &Inspection) -> String {
    format!(
        "{entities} entities, {relations} relations; {train} train, {valid} valid and {test} test triples"
    )
}

pub fn warn_of(inspection: &Inspection) {
    for warning in &inspection.warnings {
        tracing::warn!("{warning}");
    }
}

fn write_splits(graph: &Graph, folder: &Path) -> Result<()> {
    const NAMES: [&str; 3] = ["train.txt", "valid.txt", "test.txt"];
    files::create_folder(folder)?;
    files::refuse_to_overwrite(folder, &NAMES)?;
    // The training file comes last, since a folder without one is not taken for a data set.
    Split::ALL.into_iter().zip(NAMES).rev().try_for_each(|(split, name)| {
        files::replace(&folder.join(name), |file| {
            let mut writer = csv::WriterBuilder::new().delimiter(b'\t').from_writer(file);
            graph
                .triples(split)
                .iter()
                .try_for_each(|&triple| writer.write_record(graph.labels(triple)))?;
            writer.flush()
        })
    })
}
