//! Writes generated data sets.

use super::data::{partition_folder, write_marked, write_partition, write_splits};
use super::{Destination, Engine};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::files;
use crate::run::output::Contents;
use crate::store::FreeSpace;
use crate::task::Summary;
use graphburn_data::graphs::partition::Powerlaw;
use graphburn_data::temporal::{Events, Series};
use graphburn_data::triples::{Graph, wikikg::Generator};
use indicatif::HumanBytes;
use std::io::Write;
use std::ops::RangeInclusive;
use std::path::Path;

/// A kind of generated data set.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
#[non_exhaustive]
pub enum Generated {
    /// The catalogue of clothes that the presets train on by default
    Sample,
    /// A graph with features, in the layout of WikiKG90Mv2
    Wikikg,
    /// A graph with labelled nodes and skewed degrees, as a partition of one part
    Powerlaw,
    /// Messages with times, 20 for each node
    Events,
}

impl Generated {
    fn sizes(self) -> RangeInclusive<usize> {
        match self {
            Self::Sample => 1..=10_000_000,
            Self::Wikikg => Generator::MIN_ENTITIES..=500_000_000,
            Self::Powerlaw => Powerlaw::MIN_NODES..=250_000_000,
            Self::Events => 20..=10_000_000,
        }
    }
}

impl Engine {
    /// Writes a generated data set of `size` entities or nodes, as `graphburn data generate` does.
    pub fn generate(
        &self,
        kind: Generated,
        size: usize,
        out: impl Into<Destination>,
    ) -> Result<Summary> {
        if !kind.sizes().contains(&size) {
            let (least, most) = kind.sizes().into_inner();
            return Err(Error::input(format!("--entities must be from {least} to {most}")));
        }
        let out = out.into();
        let guard = || out.guard(Vec::new());
        self.run(|| match kind {
            Generated::Sample => write_splits(
                &Graph::sample(size, &Config::default().splitter()),
                "sample",
                &out.path,
                guard(),
            ),
            Generated::Wikikg => self.write_wikikg(&Generator::new(size), &out),
            Generated::Powerlaw => {
                require_disk(Powerlaw::bytes(size), &out.path)?;
                let folder = partition_folder(&out.path, guard())?;
                let graph = Powerlaw::new(size);
                write_partition(&graph, &graph.labelling(), 1, &folder)
            }
            Generated::Events => write_events(Events::sample(size), &out),
        })
    }

    fn write_wikikg(&self, generator: &Generator, out: &Destination) -> Result<Summary> {
        require_disk(generator.bytes(), &out.path)?;
        let contents =
            Contents::of(&Generator::FILES).replacing_if(Generator::has_written(&out.path));
        out.guard(Vec::new()).folder(&out.path, contents)?.write(|stage| {
            let job = self.monitor.job("generating");
            let written = generator.write(stage, |fraction| job.advance(fraction));
            written.map_err(|error| Error::writing(&out.path, error))
        })?;
        self.inspect(&out.path)
    }
}

fn require_disk(need: u64, folder: &Path) -> Result<()> {
    let free = FreeSpace::at(&folder.join("processed")).disk;
    if free >= need {
        return Ok(());
    }
    let cause = format!("the data needs {}, but {} are free", HumanBytes(need), HumanBytes(free));
    Err(Error::in_file(folder, cause))
}

fn write_events(events: Events, out: &Destination) -> Result<Summary> {
    const NAME: &str = "events.csv";
    write_marked(&out.path, out.guard(Vec::new()), "events", &[NAME], |stage| {
        files::replace(&stage.join(NAME), |file| {
            writeln!(file, "source,target,time")?;
            for (edge, time) in events.edges.iter().zip(&events.times) {
                let [source, target] = edge.map(|node| events.ids.label(node));
                writeln!(file, "{source},{target},{time}")?;
            }
            Ok(())
        })
    })?;
    Ok(Summary::of(&Series::Events(events).inspect()))
}
