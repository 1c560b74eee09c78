//! Encodes data as a run did, and settles which of its examples that run may be evaluated on.

use super::encode::{prepare, warn_of_leaks};
use super::stored::{Stored, StoredSplit};
use super::{Examples, GnnData};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::task::{Origin, Purpose, Reopening};
use crate::tasks::gnn::Settings;
use graphburn_data::graphs::{Graphs, Level, Links, Targets};

/// What has split the data that a run meets.
#[derive(PartialEq)]
pub(super) enum SplitOrigin {
    Files,
    Run,
}

impl GnnData {
    pub(super) fn apply(
        mut graphs: Graphs,
        stored: &Stored,
        reopening: Reopening,
        settings: &Settings,
    ) -> Result<Self> {
        let config = &settings.config;
        let encoding = &stored.signature.encoding;
        if !encoding.has_edge_features() {
            graphs.edge_attributes.clear();
        }
        let stated =
            graphs.is_directed.filter(|&stated| !stated).or(encoding.is_directed.then_some(true));
        graphs.is_directed = Some(settings.tables.is_directed(stated));
        if encoding.is_tabular {
            graphs.add_degrees(None, Some(encoding));
        }
        prepare(&mut graphs, encoding.level, settings, Some(encoding))
            .map_err(|cause| Error::in_file(&config.data.path, cause))?;
        let encode =
            |examples| Self::new(&graphs, stored.signature.clone(), examples, Vec::new(), settings);
        let mut data = encode(match &encoding.targets {
            None => Examples::Links(
                Links::new(&graphs, encoding.is_directed, &config.splitter()).into(),
            ),
            Some(targets) => labelled(&graphs, targets, stored.split.as_ref(), config),
        })?;
        data.is_format_1 = stored.split.is_none();
        if data.signature == stored.signature {
            return Ok(data);
        }
        encoding.warn_of_unseen(&graphs);
        let Some(targets) = &encoding.targets else {
            stored.split.iter().for_each(|split| split.remove_trained(&mut data));
            if let (Purpose::Predict, Examples::Links(links)) =
                (reopening.purpose, &mut data.examples)
            {
                links.hold_nothing_out();
            }
            let origin = if reopening.is_elsewhere { Origin::Other } else { Origin::Edited };
            return Ok(Self { origin, ..encode(data.examples)? });
        };
        data.contents = graphs.content_hashes();
        let split = if graphs.splits.is_some() { SplitOrigin::Files } else { SplitOrigin::Run };
        data.settle(stored.split.as_ref(), reopening, split);
        match targets.unknown_class(&graphs) {
            Some(cause) if data.origin == Origin::Edited => {
                tracing::warn!("a class that training lacks counts as a wrong answer: {cause}");
            }
            Some(cause) => data.examples = Examples::Unlabelled(cause),
            None => {}
        }
        Ok(data)
    }

    /// Finds the origin of labelled data that is not the run's own, and splits it accordingly.
    pub(super) fn settle(
        &mut self,
        run: Option<&StoredSplit>,
        reopening: Reopening,
        split: SplitOrigin,
    ) {
        let has_own_split = split == SplitOrigin::Files;
        self.origin =
            match !reopening.is_elsewhere || run.is_some_and(|run| run.is_continued_by(self)) {
                true => Origin::Edited,
                false if has_own_split => Origin::Other,
                false => Origin::Whole,
            };
        if !has_own_split {
            let mut is_new =
                Vec::from_iter((0..self.ids.count() as u32).map(|example| self.has_label(example)));
            let Examples::Labelled { splits, .. } = &mut self.examples else { return };
            if self.origin == Origin::Whole {
                *splits = Default::default();
            }
            splits[..2].iter().flatten().for_each(|&example| is_new[example as usize] = false);
            splits[2] = (0..)
                .zip(is_new)
                .filter_map(|(example, is_new)| is_new.then_some(example))
                .collect();
        }
        match run {
            Some(run) if self.origin == Origin::Edited => run.remove_trained(self),
            Some(run) if reopening.purpose == Purpose::Evaluate => {
                let is_trained = run.finder(self);
                let examples = if self.level() == Level::Graph { "graphs" } else { "nodes" };
                warn_of_leaks(
                    examples,
                    self.held_out().filter(|&example| is_trained(example)).count(),
                );
            }
            _ => {}
        }
    }

    fn has_label(&self, example: u32) -> bool {
        self.labels(example).iter().any(|label| !label.is_nan())
    }
}

/// The labels, with the split that the files give or else the run's.
fn labelled(
    graphs: &Graphs,
    targets: &Targets,
    run: Option<&StoredSplit>,
    config: &Config,
) -> Examples {
    targets.values(graphs).map_or_else(Examples::Unlabelled, |values| {
        let splits = match (graphs.own_split(targets, &values), run) {
            (Some(own), _) => own,
            (None, Some(run)) => run.find(&graphs.ids),
            (None, None) => graphs.split_of_format_1(targets, &values, &config.splitter()),
        };
        Examples::Labelled { values, splits }
    })
}
