//! The links that a graph lacks, or will have next.

use super::Question;
use super::table::{Cell, Table};
use crate::display::Display;
use crate::error::{Error, Result};
use crate::eval::{Calibration, sigmoid};
use crate::gnn::Outputs;
use crate::group::Worker;
use crate::stop::Stop;
use graphburn_data::{Labels, graphs::read_pairs};

impl Question<'_> {
    /// `rows` has each node once, or as a source and then as a target.
    pub(super) fn links<'a>(
        &self,
        rows: Outputs,
        calibration: &Calibration,
        ids: &'a Labels,
        known: Vec<[u32; 2]>,
        worker: &Worker,
    ) -> Result<Table<'a>> {
        let first_target = rows.values.len() / rows.width - ids.count();
        let cells = |[source, target]: [u32; 2], logit| {
            [
                Cell::Text(ids.label(source)),
                Cell::Text(ids.label(target)),
                Cell::Number(logit),
                Cell::Number(sigmoid(calibration.apply(0, logit))),
            ]
        };
        let header = ["source", "target", "score", "probability"];
        if let Some(path) = self.queries {
            let scored = |[source, target]: [u32; 2]| {
                cells([source, target], rows.link([source, first_target as u32 + target]))
            };
            return Ok(Table {
                cells: read_pairs(path, &self.format, ids)?.into_iter().flat_map(scored).collect(),
                ..Table::new(header)
            });
        }
        let nodes = match self.head.or(self.tail) {
            Some(id) => vec![ids.find_asked("node", id).map_err(Error::Input)?],
            None => (0..ids.count() as u32).collect(),
        };
        let (known, stop) = (if self.include_known { Vec::new() } else { known }, Stop::default());
        let best = rows.best_links(
            first_target,
            &nodes,
            self.top,
            known,
            &worker.processor.device,
            Display::watch("ranking", &stop),
        )?;
        let mut table = Table::new(header.into_iter().chain(["rank"]));
        for (source, best) in nodes.into_iter().zip(best) {
            for (rank, (target, logit)) in (1..).zip(best) {
                table
                    .cells
                    .extend(cells([source, target], logit).into_iter().chain([Cell::Count(rank)]));
            }
        }
        Ok(table)
    }
}
