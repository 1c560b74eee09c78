//! Everything that a model learns, as one worker holds it.

use super::{Caching, Layout, Medium, PackedRows, ResidentRows, RowFile, Rows, Sharded};
use super::{Source, StagedRows, Tier, Trainable};
use crate::cluster::{Group, Share, Worker};
use crate::error::Result;
use crate::eval::{Calibration, LazyIndex};
use graphburn_kernels::device::{Backend, Processor};
use std::fs::File;
use std::sync::Arc;

/// A task's tables, in the order of its specs.
pub struct Weights {
    pub tables: Vec<Box<dyn Trainable>>,
    pub group: Group,
    pub processor: Processor,
    /// Turns a trained network's outputs into probabilities.
    pub calibration: Calibration,
    /// Only tables at rest have them.
    pub indexes: Option<Indexes>,
    /// Keeps a run that is still training from reusing the slots that these tables read.
    _lock: Option<File>,
}

/// What finds the rows that suit a query, and those that are near another.
#[derive(Default)]
pub struct Indexes {
    pub by_score: LazyIndex,
    pub by_cosine: LazyIndex,
}

/// The tables of an earlier run, or pretrained ones, from which a new run starts.
pub struct Inheritance {
    pub tables: Vec<PackedRows>,
    /// For each row of each new table, its row in the earlier one.
    pub sources: Vec<Vec<Option<u32>>>,
    /// Whether the optimiser's state carries over too.
    pub keeps_state: bool,
    pub _lock: Option<File>,
}

impl Weights {
    /// Leaves the tables in the files of their checkpoint, which is enough to answer queries. A GPU gets
    /// the small ones, which it would else fetch for every block of a large one.
    pub fn at_rest(
        tables: Vec<PackedRows>,
        calibration: Calibration,
        group: &Group,
        lock: File,
    ) -> Result<Self> {
        let processor = tables[0].processor().clone();
        let place = |table: PackedRows| -> Result<Box<dyn Trainable>> {
            Ok(match table.is_large || processor.backend == Backend::Cpu {
                true => Box::new(StagedRows::new(table, None)),
                false => Box::new(ResidentRows::new(&table, Share::WHOLE)?),
            })
        };
        let tables = tables.into_iter().map(place).collect::<Result<_>>()?;
        Ok(Self {
            tables,
            group: group.clone(),
            processor,
            calibration,
            indexes: Some(Indexes::default()),
            _lock: Some(lock),
        })
    }

    /// Brings each table, or this worker's share of it, to its tier, to train it.
    pub fn placed(
        tables: Vec<PackedRows>,
        tiers: &[Tier],
        Worker { processor, group, .. }: &Worker,
        inheritance: Option<&Inheritance>,
        caching: Option<&Arc<Caching>>,
        row_file: impl Fn(&Layout) -> Result<RowFile>,
    ) -> Result<Self> {
        let place = |(index, table): (usize, PackedRows)| -> Result<Box<dyn Trainable>> {
            let tier = tiers[index];
            let rank = group.rank;

            let is_filed = tier == Tier::Disk;
            // A table has one file, which the lead keeps for all.
            let is_sharded = group.size > 1 && (table.is_sharded || is_filed);
            let owners = if is_filed { 1 } else { group.size };
            let share = if is_sharded { Share { owners, rank } } else { Share::WHOLE };

            let mut table = match tier {
                Tier::Device => table,
                Tier::Disk if group.is_lead() => {
                    let file = row_file(table.layout())?;
                    table.moved_to(Medium::File(file))?
                }
                _ => table.only(share).in_memory()?,
            };
            if let Some(Inheritance { tables, sources, keeps_state, .. }) = inheritance {
                table.inherit(&tables[index], &sources[index], share, *keeps_state)?;
            }
            let own: Box<dyn Trainable> = if tier == Tier::Device {
                Box::new(ResidentRows::new(&table, share)?)
            } else {
                let caching = caching.filter(|caching| table.is_large && !caching.is_automatic());
                let cache = caching.map(|caching| caching.cache(&table, |id| share.owns(id)));
                Box::new(StagedRows::new(table, cache.transpose()?))
            };
            Ok(match is_sharded {
                true => Box::new(Sharded {
                    own,
                    share,
                    group: group.clone(),
                    processor: processor.clone(),
                    is_filed,
                }),
                false => own,
            })
        };
        let tables = tables.into_iter().enumerate().map(place).collect::<Result<_>>()?;
        Ok(Self {
            tables,
            group: group.clone(),
            processor: processor.clone(),
            calibration: Calibration::default(),
            indexes: None,
            _lock: None,
        })
    }

    pub fn table(&self, index: usize) -> &dyn Rows {
        &*self.tables[index]
    }

    /// This worker's part in a pass over a table, and where it can pull those rows alone.
    pub fn share(&self, index: usize) -> (Share, &dyn Rows) {
        self.table(index).share().unwrap_or((self.group.share(), self.table(index)))
    }
}
