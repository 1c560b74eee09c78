//! `data generate`, and the files of `data split`.

use super::{Output, Settings, partition};
use crate::config::Config;
use crate::display::Display;
use crate::error::{Error, Result};
use crate::files;
use crate::placement::Room;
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

    pub fn generate(self, size: usize, folder: &Path, output: Output) -> Result<()> {
        if !self.sizes().contains(&size) {
            let (least, most) = self.sizes().into_inner();
            return Err(Error::Input(format!("--entities must be from {least} to {most}")));
        }
        match self {
            Self::Sample => {
                write_splits(&Graph::sample(size, &Config::default().splitter()), folder, output)
            }
            Self::Wikikg => wikikg(&Generator::new(size), folder, output),
            Self::Powerlaw => require_disk(Powerlaw::bytes(size), folder)
                .and_then(|()| partition::generate_powerlaw(size, folder, output)),
            Self::Events => events(Events::sample(size), folder, output),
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

fn wikikg(generator: &Generator, folder: &Path, output: Output) -> Result<()> {
    require_disk(generator.bytes(), folder)?;
    files::create_folder(folder)?;
    files::refuse_to_overwrite(folder, &Generator::FILES)?;
    let mut display = Display::new(0.0);
    let written = generator.write(folder, |fraction| display.show("generating", fraction));
    drop(display);
    written.map_err(|error| Error::writing(folder, error))?;
    let inspection = Inspection::of(&Settings::default().read(folder)?);
    output.print(&inspection, || inspection.to_string())
}

fn events(events: Events, folder: &Path, output: Output) -> Result<()> {
    const NAME: &str = "events.csv";
    files::create_folder(folder)?;
    files::refuse_to_overwrite(folder, &[NAME])?;
    files::replace(&folder.join(NAME), |file| {
        writeln!(file, "source,target,time")?;
        let mut rows = events
            .edges
            .iter()
            .map(|edge| edge.map(|node| events.ids.label(node)))
            .zip(&events.times);
        rows.try_for_each(|([source, target], time)| writeln!(file, "{source},{target},{time}"))
    })?;
    let inspection = Series::Events(events).inspect();
    output.print(&inspection, || inspection.to_string())
}

pub fn write_splits(graph: &Graph, folder: &Path, output: Output) -> Result<()> {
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
    })?;
    let inspection = Inspection::of(graph);
    inspection.warn();
    output.print(&inspection, || inspection.to_string())
}
