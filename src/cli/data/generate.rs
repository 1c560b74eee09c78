//! `data generate`, and the files of `data split`.

use super::{Out, Output, Settings, partition};
use crate::config::Config;
use crate::display::Display;
use crate::error::{Error, Result};
use crate::files;
use crate::placement::Room;
use crate::run::output::Contents;
use graphburn_data::graphs::partition::Powerlaw;
use graphburn_data::temporal::{Events, Series};
use graphburn_data::triples::{Graph, Inspection, Split, wikikg::Generator};
use indicatif::HumanBytes;
use std::io::Write;
use std::ops::RangeInclusive;
use std::path::Path;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Kind {
    /// The catalogue of clothes that the presets train on by default
    Sample,
    /// A graph with features, in the layout of WikiKG90Mv2
    Wikikg,
    /// A graph with labelled nodes and skewed degrees, as a partition of one part
    Powerlaw,
    /// Messages with times, 20 for each node
    Events,
}

impl Kind {
    fn sizes(self) -> RangeInclusive<usize> {
        match self {
            Self::Sample => 1..=10_000_000,
            Self::Wikikg => Generator::MIN_ENTITIES..=500_000_000,
            Self::Powerlaw => Powerlaw::MIN_NODES..=250_000_000,
            Self::Events => 20..=10_000_000,
        }
    }

    pub fn generate(self, size: usize, out: &Out, output: Output) -> Result<()> {
        if !self.sizes().contains(&size) {
            let (least, most) = self.sizes().into_inner();
            return Err(Error::Input(format!("--entities must be from {least} to {most}")));
        }
        match self {
            Self::Sample => {
                write_splits(None, &Graph::sample(size, &Config::default().splitter()), out, output)
            }
            Self::Wikikg => wikikg(&Generator::new(size), out, output),
            Self::Powerlaw => require_disk(Powerlaw::bytes(size), &out.folder)
                .and_then(|()| partition::generate_powerlaw(size, out, output)),
            Self::Events => events(Events::sample(size), out, output),
        }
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

fn wikikg(generator: &Generator, out: &Out, output: Output) -> Result<()> {
    require_disk(generator.bytes(), &out.folder)?;
    let contents = Contents::of(&Generator::FILES, Generator::has_written(&out.folder));
    out.check(None, contents)?.write(|stage| {
        let mut display = Display::new(0.0);
        let written = generator.write(stage, |fraction| display.show("generating", fraction));
        written.map_err(|error| Error::writing(&out.folder, error))
    })?;
    let inspection = Inspection::of(&Settings::default().read(&out.folder)?);
    output.print(&inspection, || inspection.to_string())
}

/// Writes tables that have no room for a mark of their own, and beside them a hidden one for their `kind`.
fn write_marked(
    out: &Out,
    config: Option<&Config>,
    kind: &str,
    names: &[&str],
    fill: impl FnOnce(&Path) -> Result<()>,
) -> Result<()> {
    let mark = format!(".graphburn-{kind}.json");
    let contents = Contents::of(&[names, &[&mark]].concat(), out.folder.join(&mark).exists());
    out.check(config, contents)?.write(|stage| {
        files::replace_with(&stage.join(&mark), "{\"format\":1}")?;
        fill(stage)
    })
}

fn events(events: Events, out: &Out, output: Output) -> Result<()> {
    const NAME: &str = "events.csv";
    write_marked(out, None, "events", &[NAME], |stage| {
        files::replace(&stage.join(NAME), |file| {
            writeln!(file, "source,target,time")?;
            let mut rows = events
                .edges
                .iter()
                .map(|edge| edge.map(|node| events.ids.label(node)))
                .zip(&events.times);
            rows.try_for_each(|([source, target], time)| writeln!(file, "{source},{target},{time}"))
        })
    })?;
    let inspection = Series::Events(events).inspect();
    output.print(&inspection, || inspection.to_string())
}

/// Writes `graph`, which is the one that `config` names, or else the sample.
pub fn write_splits(
    config: Option<&Config>,
    graph: &Graph,
    out: &Out,
    output: Output,
) -> Result<()> {
    const NAMES: [&str; 3] = ["train.txt", "valid.txt", "test.txt"];

    write_marked(
        out,
        config,
        if config.is_some() { "split" } else { "sample" },
        &NAMES,
        |stage| {
            Split::ALL.into_iter().zip(NAMES).try_for_each(|(split, name)| {
                files::replace(&stage.join(name), |file| {
                    let mut writer = csv::WriterBuilder::new().delimiter(b'\t').from_writer(file);
                    graph.triples(split).iter().try_for_each(|triple| {
                        writer
                            .write_record(graph.labels(triple).iter().map(|label| label.as_bytes()))
                    })?;
                    writer.flush()
                })
            })
        },
    )?;
    let inspection = Inspection::of(graph);
    inspection.warn();
    output.print(&inspection, || inspection.to_string())
}
