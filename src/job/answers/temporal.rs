//! What comes after the last snapshot.

use super::Question;
use super::table::{Cell, Table};
use crate::display::Display;
use crate::error::Result;
use crate::gnn::Stage;
use crate::gnn::temporal::{Aim, TemporalData};
use crate::group::Workers;
use crate::job::Trained;
use crate::stop::Stop;

impl Question<'_> {
    pub(super) fn predict_future<'a>(
        &self,
        trained: &'a Trained<TemporalData>,
        workers: &Workers,
    ) -> Result<Table<'a>> {
        let (aim, worker, stop) = (&trained.data.aim, workers.alone(), Stop::default());
        let is_links = matches!(aim, Aim::Links(_));
        self.refuse_flags(is_links, false)?;
        let ((task, weights), ids, watch) =
            (trained.model(&worker)?, aim.ids(), Display::watch("predicting", &stop));
        Ok(match (aim, self.named_split()?) {
            // Most events repeat an earlier pair, and the metrics count those too.
            (Aim::Links(_), _) => self.links(
                task.latest(&weights, Stage::Result, watch)?,
                &weights.calibration,
                ids,
                Vec::new(),
                &worker,
            )?,
            (Aim::Forecast(forecast), None) => {
                let values = forecast.undo(task.latest(&weights, Stage::Result, watch)?.values);
                let cells = ids
                    .iter()
                    .zip(values)
                    .flat_map(|(id, value)| [Cell::Text(id), Cell::Number(value)]);
                Table { cells: cells.collect(), ..Table::new(["id", "prediction"]) }
            }
            (Aim::Forecast(forecast), Some(split)) => {
                let mut table = Table::new(["time", "id", "prediction"]);
                task.replay(
                    &weights,
                    Stage::Result,
                    forecast.splits[split as usize].clone(),
                    watch,
                    |snapshot, rows| {
                        let time = || {
                            Cell::Text(
                                forecast.signals.times[snapshot + forecast.lags].as_str().into(),
                            )
                        };
                        let values = ids.iter().zip(forecast.undo(rows.values));
                        table.cells.extend(
                            values.flat_map(|(id, value)| {
                                [time(), Cell::Text(id), Cell::Number(value)]
                            }),
                        );
                    },
                )?;
                table
            }
        })
    }
}
