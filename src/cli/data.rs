use super::{Output, Terminal, flags::ForceFlag};
use crate::api::{DataSource, Destination, Engine, Generated, PublicData};
use crate::error::Result;
use crate::text::aligned;
use graphburn_data::{fetch::DataSet, triples::Graph};
use serde_json::json;
use std::path::PathBuf;

/// Fetch data sets, look at them, and make them
#[derive(clap::Subcommand)]
pub enum Command {
    /// List the public data sets that have a name
    List,
    /// Download a public data set into $GRAPHBURN_DATA, or go on with its download
    Fetch {
        /// A name from `data list`
        name: String,
        /// Do not ask before a download of many gigabytes
        #[arg(long, short)]
        yes: bool,
    },
    /// Count a data set, and warn of duplicates, unseen entities and leaks
    Inspect {
        /// A file of triples, edges or events, a folder, a name from `data list`, or `sample`
        path: PathBuf,
        #[command(flatten)]
        settings: Settings,
    },
    /// Write the train, valid and test files that `train` makes of one file
    Split {
        /// A file of triples
        path: PathBuf,
        #[command(flatten)]
        out: Out,
        #[command(flatten)]
        settings: Settings,
    },
    /// Split one graph into balanced parts with few edges between them, for sampling on several ranks
    Partition {
        /// A folder or file of nodes with labels, or a name from `data list`
        path: PathBuf,
        /// How many parts to make
        #[arg(long, value_name = "N")]
        parts: usize,
        #[command(flatten)]
        out: Out,
        #[command(flatten)]
        settings: Settings,
    },
    /// Write a generated data set
    Generate {
        kind: Generated,
        #[command(flatten)]
        out: Out,
        /// How many entities or nodes to generate; the sample may get a few more
        #[arg(long, visible_alias = "nodes", value_name = "N", default_value_t = Graph::SAMPLE_ENTITIES, value_parser = count)]
        entities: usize,
    },
}

#[derive(clap::Args)]
pub struct Out {
    /// The folder to write
    #[arg(long = "out", value_name = "DIR")]
    folder: PathBuf,
    #[command(flatten)]
    force: ForceFlag,
}

impl Out {
    fn destination(&self) -> Destination {
        self.force.destination(&self.folder)
    }
}

/// A whole number, which may be written as `5_000_000` or `5,000,000`.
fn count(text: &str) -> Result<usize, std::num::ParseIntError> {
    text.replace(['_', ','], "").parse()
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
    fn source(self, path: PathBuf) -> DataSource {
        DataSource { path, config: self.config, set: self.set }
    }
}

impl Command {
    pub fn run(self, engine: Engine, output: &Output) -> Result<()> {
        match self {
            Self::List => {
                let sets = engine.public_data();
                let row = |set: &PublicData| {
                    [set.name.into(), set.about.into(), set.path.clone().unwrap_or_default()]
                };
                output.print_as(&json!({ "datasets": sets }), aligned(sets.iter().map(row)))
            }
            Self::Fetch { name, yes } => {
                let engine = if yes { engine.with_observer(Terminal::agreeing()) } else { engine };
                let path = engine.fetch(&name)?.display().to_string();
                output.print_as(
                    &json!({ "name": DataSet::named(&name).map(|set| set.name), "path": path }),
                    &path,
                )
            }
            Self::Inspect { path, settings } => {
                output.print(&engine.inspect(settings.source(path))?)
            }
            Self::Split { path, out, settings } => {
                output.print(&engine.split(settings.source(path), out.destination())?)
            }
            Self::Partition { path, parts, out, settings } => {
                output.print(&engine.partition(settings.source(path), parts, out.destination())?)
            }
            Self::Generate { kind, out, entities } => {
                output.print(&engine.generate(kind, entities, out.destination())?)
            }
        }
    }
}
