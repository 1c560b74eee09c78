use super::{Output, partition};
use crate::config::{Config, Layers};
use crate::display::Display;
use crate::error::{Error, Result};
use crate::placement::Room;
use crate::{fetch, files, gnn, link};
use graphburn_data::graphs::partition::{Partition, Powerlaw};
use graphburn_data::triples::{Graph, Inspection, Split, wikikg::Generator};
use graphburn_data::{fetch::DataSet, graphs};
use indicatif::HumanBytes;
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
        /// A file of triples or edges, a folder, a name from `data list`, or `sample`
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
    /// Split one graph into balanced parts with few edges between them, for sampling on several ranks
    Partition {
        /// A folder or file of nodes with labels, or a name from `data list`
        path: PathBuf,
        /// How many parts to make
        #[arg(long, value_name = "N")]
        parts: usize,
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
        /// How many entities or nodes to generate; the sample may get a few more
        #[arg(long, visible_alias = "nodes", value_name = "N", default_value_t = Graph::SAMPLE_ENTITIES, value_parser = count)]
        entities: usize,
    },
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Kind {
    /// The catalogue of clothes that the presets train on by default
    Sample,
    /// A graph with features, in the layout of WikiKG90Mv2
    Wikikg,
    /// A graph with labelled nodes and skewed degrees, as a partition of one part
    Powerlaw,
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
        let (graph, out) = match self {
            Self::List => return list(output),
            Self::Fetch { name, yes } => return fetch_named(&name, yes, output),
            Self::Inspect { path, settings } => match inspected(&settings.config(&path)?)? {
                Inspected::Triples(graph) => (graph, None),
                Inspected::Graphs(inspection) => {
                    return output.print(&inspection, || inspection.to_string());
                }
            },
            Self::Partition { path, parts, out, mut settings } => {
                settings.config.get_or_insert("sage-sampled.toml".into());
                return partition::split(&settings.config(&path)?, parts, &out, output);
            }
            Self::Generate { kind: Kind::Powerlaw, out, entities } => {
                require_entities(entities, Powerlaw::MIN_NODES, 250_000_000)?;
                require_disk(Powerlaw::bytes(entities), &out)?;
                return partition::generate_powerlaw(entities, &out, output);
            }
            Self::Split { path, out, settings } => (settings.read(&path)?, Some(out)),
            Self::Generate { kind: Kind::Sample, out, entities } => {
                require_entities(entities, 1, 10_000_000)?;
                (Graph::sample(entities, &Config::default().splitter()), Some(out))
            }
            Self::Generate { kind: Kind::Wikikg, out, entities } => {
                let inspection = Inspection::of(&generate_wikikg(entities, &out)?);
                return output.print(&inspection, || summary(&inspection));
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

#[allow(clippy::large_enum_variant)]
enum Inspected {
    Triples(Graph),
    Graphs(graphs::Inspection),
}

/// A single table is an edge list if the config says so, or if it has just two columns.
fn inspected(config: &Config) -> Result<Inspected> {
    let (data, read) = (&config.data, || gnn::dataset::read(config, None));
    if !data.is_sample() {
        fetch::ensure(&data.path)?;
    }
    if Partition::is_in(&data.path) {
        let (graph, labelling) = Partition::open(&data.path)?;
        return Ok(Inspected::Graphs(graph.inspect(&labelling.signature.encoding)?));
    }
    if config.model.layer().is_some()
        || data.nodes.is_some()
        || data.edges.is_some()
        || graphs::is_at(&data.path)
    {
        return Ok(Inspected::Graphs(read()?.inspect()));
    }
    link::source::read(config).map(Inspected::Triples).or_else(|error| match read() {
        Ok(graphs) if graphs.edge_attributes.is_empty() => Ok(Inspected::Graphs(graphs.inspect())),
        _ => Err(error),
    })
}

fn list(output: Output) -> Result<()> {
    let folder =
        |set: &DataSet| Some(set.folder().ok().filter(|_| set.is_present())?.display().to_string());
    let entry = |set| json!({ "path": folder(set), "name": set.name, "about": set.about });
    output.print(&json!({ "datasets": DataSet::ALL.iter().map(entry).collect::<Vec<_>>() }), || {
        let row = |set| [folder(set).unwrap_or_default(), set.name.into(), set.about.into()];
        super::aligned(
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

fn require_entities(entities: usize, least: usize, most: usize) -> Result<()> {
    match (least..=most).contains(&entities) {
        true => Ok(()),
        false => Err(Error::Input(format!("--entities must be from {least} to {most}"))),
    }
}

fn require_disk(need: u64, folder: &Path) -> Result<()> {
    match Room::free(&folder.join("processed")).disk {
        free if free < need => Err(Error::in_file(
            folder,
            format!("the data needs {}, but {} are free", HumanBytes(need), HumanBytes(free)),
        )),
        _ => Ok(()),
    }
}

fn generate_wikikg(entities: usize, folder: &Path) -> Result<Graph> {
    require_entities(entities, Generator::MIN_ENTITIES, 500_000_000)?;
    let generator = Generator::new(entities);
    require_disk(generator.bytes(), folder)?;
    files::create_folder(folder)?;
    files::refuse_to_overwrite(folder, &Generator::FILES)?;
    let mut display = Display::new(0.0);
    let written = generator.write(folder, |fraction| display.show("generating", fraction));
    written.map_err(|error| Error::writing(folder, error))?;
    Settings { config: None, set: Vec::new() }.read(folder)
}

pub fn summary(inspection: &Inspection) -> String {
    let Inspection { entities, relations, train, valid, test, features, .. } = inspection;
    let features = features.map_or(String::new(), |width| format!(" with {width} features"));
    format!(
        "{entities} entities{features}, {relations} relations; {train} train, {valid} valid and {test} test triples"
    )
}

pub fn warn_of(inspection: &Inspection) {
    for warning in inspection.faults.iter().flat_map(|faults| &faults.warnings) {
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
            graph.triples(split).iter().try_for_each(|triple| {
                writer.write_record(graph.labels(triple).iter().map(|label| label.as_bytes()))
            })?;
            writer.flush()
        })
    })
}
