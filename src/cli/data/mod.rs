mod generate;
mod inspect;
mod partition;

use super::{Output, flags::ForceFlag};
use crate::config::{Config, Layers};
use crate::error::{Error, Result};
use crate::job::inputs;
use crate::run::output::{Contents, Folder};
use crate::{fetch, link};
use generate::Kind;
use graphburn_data::{fetch::DataSet, triples::Graph};
use serde_json::json;
use std::path::{Path, PathBuf};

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
        kind: Kind,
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
    /// For a command that reads what `config` names, if it has one.
    fn check(&self, config: Option<&Config>, contents: Contents) -> Result<Folder> {
        self.force
            .guard(config.map(inputs::of_config).unwrap_or_default())
            .folder(&self.folder, contents)
    }
}

/// A whole number, which may be written as `5_000_000` or `5,000,000`.
fn count(text: &str) -> Result<usize, std::num::ParseIntError> {
    text.replace(['_', ','], "").parse()
}

#[derive(clap::Args, Default)]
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
        link::source::read(&self.config(path)?)
    }

    fn config(&self, path: &Path) -> Result<Config> {
        let mut layers = Layers::default();
        if let Some(config) = &self.config {
            layers.file_or_preset(config)?;
        }
        layers.assignments(&self.set)?.data(Some(path))?.resolve()
    }
}

impl Command {
    pub fn run(self, output: Output) -> Result<()> {
        match self {
            Self::List => list(output),
            Self::Fetch { name, yes } => fetch_named(&name, yes, output),
            Self::Inspect { path, settings } => inspect::run(&settings.config(&path)?, output),
            Self::Split { path, out, settings } => {
                let config = settings.config(&path)?;
                generate::write_splits(Some(&config), &link::source::read(&config)?, &out, output)
            }
            Self::Partition { path, parts, out, mut settings } => {
                settings.config.get_or_insert("sage-sampled.toml".into());
                partition::split(&settings.config(&path)?, parts, &out, output)
            }
            Self::Generate { kind, out, entities } => kind.generate(entities, &out, output),
        }
    }
}

fn list(output: Output) -> Result<()> {
    let folder =
        |set: &DataSet| Some(set.folder().ok().filter(|_| set.is_present())?.display().to_string());
    let entry = |set| json!({ "path": folder(set), "name": set.name, "about": set.about });
    output.print(&json!({ "datasets": DataSet::ALL.iter().map(entry).collect::<Vec<_>>() }), || {
        let row = |set| [folder(set).unwrap_or_default(), set.name.into(), set.about.into()];
        super::table::aligned(
            DataSet::ALL.iter().map(row).map(|[folder, name, about]| [name, about, folder]),
        )
    })
}

fn fetch_named(name: &str, yes: bool, output: Output) -> Result<()> {
    let Some(set) = DataSet::named(name) else {
        let names: Vec<_> = DataSet::ALL.iter().map(|set| set.name).collect();
        return Err(Error::Input(format!(
            "unknown data set `{name}`; there are {}",
            names.join(", ")
        )));
    };
    let path = fetch::fetch(set, yes)?.display().to_string();
    output.print(&json!({ "name": set.name, "path": path }), || path.clone())
}
