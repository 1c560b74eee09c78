//! Looks at data, and splits or partitions it, as the `data` commands do.

use super::spec::Spec;
use super::{Destination, Engine};
use crate::config::{Layers, Source};
use crate::error::{Error, Result};
use crate::files;
use crate::run::output::{Contents, Folder, Guard};
use crate::task::Summary;
use graphburn_data::Content;
use graphburn_data::graphs::partition::{self, Labelling, Partition, Quality};
use graphburn_data::triples::{Graph, Inspection, Split};
use serde::Serialize;
use std::io::Write;
use std::path::{Path, PathBuf};

/// Data, and how to read it. Any path converts into one.
#[derive(Clone, Debug, Default)]
pub struct DataSource {
    /// A file, a folder, the name of a public data set, or `sample`.
    pub path: PathBuf,
    /// A file or a preset to take the seed and the `data` keys from.
    pub config: Option<PathBuf>,
    /// Further keys, as `KEY=VALUE`.
    pub set: Vec<String>,
}

impl<P: AsRef<Path>> From<P> for DataSource {
    fn from(path: P) -> Self {
        Self { path: path.as_ref().into(), ..Self::default() }
    }
}

impl DataSource {
    fn layers(&self) -> Result<Layers> {
        let mut layers = Layers::default();
        if let Some(config) = &self.config {
            layers.file_or_preset(config)?;
        }
        layers.assignments(&self.set, Source::User)?.data(Some(&self.path))?;
        Ok(layers)
    }
}

impl Engine {
    /// Counts a data set, as `graphburn data inspect` does. Unless a config names a model, the files
    /// tell which task reads them.
    pub fn inspect(&self, data: impl Into<DataSource>) -> Result<Summary> {
        let data = data.into();
        self.run(|| {
            let layers = data.layers()?;
            if self.named_task(&layers)?.is_some() {
                return self.present_spec(&layers)?.task.inspect();
            }
            let specs =
                self.tasks.iter().map(|task| self.read_spec(task, (task.models)()[0], &layers));
            let specs = specs.collect::<Result<Vec<_>>>()?;
            self.ensure_present(&specs[0].config().data)?;
            let data = &specs[0].config().data;
            let content = Content::of(&data.location(), &data.format);
            // A key that only one task has says more than a glance.
            let rank =
                |spec: &&Spec| (self.refuse_unused(spec).is_err(), !spec.task.recognises(content));
            let spec = specs.iter().min_by_key(rank).expect("there is a task");
            self.refuse_unused(spec)?;
            spec.task.inspect()
        })
    }

    /// Writes the train, valid and test files that training makes of one file of triples, as
    /// `graphburn data split` does.
    pub fn split(
        &self,
        data: impl Into<DataSource>,
        out: impl Into<Destination>,
    ) -> Result<Summary> {
        let data = data.into();
        let out = out.into();
        self.run(|| {
            let spec = self.present_spec(&data.layers()?)?;
            write_splits(&spec.task.split_triples()?, "split", &out.path, out.guard(spec.inputs()))
        })
    }

    /// Splits one graph into balanced parts with few edges between them, as `graphburn data partition` does.
    pub fn partition(
        &self,
        data: impl Into<DataSource>,
        parts: usize,
        out: impl Into<Destination>,
    ) -> Result<Summary> {
        let mut data = data.into();
        data.config.get_or_insert("sage-sampled.toml".into());
        let out = out.into();
        if !(1..=Partition::LIMIT).contains(&parts) {
            return Err(Error::input(format!("--parts must be from 1 to {}", Partition::LIMIT)));
        }
        self.run(|| {
            let spec = self.present_spec(&data.layers()?)?;
            let folder = partition_folder(&out.path, out.guard(spec.inputs()))?;
            let (graph, labelling) = spec.task.graph_to_partition(&spec.keys)?;
            write_partition(&*graph, &labelling, parts, &folder)
        })
    }

    /// The spec of `layers`, once its data is here.
    fn present_spec(&self, layers: &Layers) -> Result<Spec> {
        let spec = self.spec(layers)?;
        self.ensure_present(&spec.config().data).map(|()| spec)
    }
}

/// Writes tables that have no room for a mark of their own, and beside them a hidden one for their `kind`.
pub(super) fn write_marked(
    folder: &Path,
    guard: Guard,
    kind: &str,
    names: &[&str],
    fill: impl FnOnce(&Path) -> Result<()>,
) -> Result<()> {
    let mark = format!(".graphburn-{kind}.json");
    let contents =
        Contents::of(&[names, &[&mark]].concat()).replacing_if(folder.join(&mark).exists());
    guard.folder(folder, contents)?.write(|stage| {
        files::replace_with(&stage.join(&mark), "{\"format\":1}")?;
        fill(stage)
    })
}

/// Writes a file for each split of `graph`, marked as an output of this `kind`.
pub(super) fn write_splits(
    graph: &Graph,
    kind: &str,
    folder: &Path,
    guard: Guard,
) -> Result<Summary> {
    const NAMES: [&str; 3] = ["train.txt", "valid.txt", "test.txt"];
    let write = |split, file: &mut dyn Write| {
        let mut writer = csv::WriterBuilder::new().delimiter(b'\t').from_writer(file);
        for triple in graph.triples(split).iter() {
            writer.write_record(graph.labels(triple).iter().map(|label| label.as_bytes()))?;
        }
        writer.flush()
    };
    write_marked(folder, guard, kind, &NAMES, |stage| {
        let mut splits = Split::ALL.into_iter().zip(NAMES);
        splits.try_for_each(|(split, name)| {
            files::replace(&stage.join(name), |file| write(split, file))
        })
    })?;
    let inspection = Inspection::of(graph);
    inspection.warn();
    Ok(Summary::of(&inspection))
}

pub(super) fn partition_folder(folder: &Path, guard: Guard) -> Result<Folder> {
    let earlier = Partition::entries(folder).unwrap_or_default();
    guard.folder(folder, Contents { earlier, needs_own_folder: true, ..Contents::default() })
}

pub(super) fn write_partition(
    graph: &dyn partition::Source,
    labelling: &Labelling,
    parts: usize,
    out: &Folder,
) -> Result<Summary> {
    #[derive(Serialize)]
    struct Report {
        parts: usize,
        nodes: usize,
        #[serde(flatten)]
        quality: Quality,
    }
    let (owners, quality) = partition::assign(graph, &labelling.splits[0], parts);
    out.write(|stage| {
        Partition::write(stage, graph, labelling, &owners, parts)
            .map_err(|error| Error::writing(stage, error))
    })?;
    let nodes = graph.nodes();
    let Quality { edge_cut, imbalance, edge_imbalance, train_imbalance } = quality;
    let text = match parts {
        1 => format!("{nodes} nodes in one part"),
        _ => format!(
            "{nodes} nodes in {parts} parts, which cut {:.1}% of the edges; the largest has {imbalance:.3} \
             of the mean in nodes, {edge_imbalance:.3} in edges and {train_imbalance:.3} in training nodes",
            100.0 * edge_cut
        ),
    };
    Ok(Summary::new(Report { parts, nodes, quality }, text))
}
