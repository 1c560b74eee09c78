//! What comes after the last snapshot.

use super::predictor::TemporalPredictor;
use crate::error::{Error, Result};
use crate::eval::{Outputs, Stage};
use crate::task::{Answer, Cell, LinkPredictor, Question};
use graphburn_data::temporal::Forecast;

impl TemporalPredictor {
    pub(super) fn links(&self) -> Result<LinkPredictor<'_>> {
        let data = &self.model.data;
        Ok(LinkPredictor {
            ids: data.problem.ids(),
            rows: self.latest_results()?,
            // Most events repeat an earlier pair, and the metrics count those too.
            known: [&[]; 2],
            metagraph: &self.metagraph,
            calibration: &self.weights.calibration,
            config: &data.settings.config,
            indexes: &self.indexes,
            worker: &self.model.worker,
        })
    }

    /// The next value of one node or of each, or each node's forecast for each period of a split.
    pub(super) fn forecasts<'a>(
        &'a self,
        forecast: &'a Forecast,
        question: &Question,
    ) -> Result<Answer<'a>> {
        question.accept_only(&["--head", "--split"])?;
        let cells = |rows: Outputs| {
            let values = forecast.signals.ids.iter().zip(forecast.undo(rows.values));
            values.map(|(id, value)| [Cell::Text(id), Cell::Number(value)])
        };
        let Some(split) = question.named_split()? else {
            let all = cells(self.latest_results()?.clone());
            let find = |label| forecast.signals.ids.find_asked("node", label, &Default::default());
            let cells = match question.head.as_deref().map(find) {
                Some(node) => {
                    all.skip(node.map_err(Error::input)? as usize).take(1).flatten().collect()
                }
                None => all.flatten().collect(),
            };
            return Ok(Answer { cells, ..Answer::new(["id", "prediction"]) });
        };
        let mut answer = Answer::new(["time", "id", "prediction"]);
        let snapshots = forecast.splits[split as usize].clone();
        let watch = self.model.worker.monitor.watch("predicting");
        self.model.replay(&self.weights, Stage::Result, snapshots, watch, |snapshot, rows| {
            let time = &forecast.signals.times[snapshot + forecast.lags];
            for [id, value] in cells(rows) {
                answer.cells.extend([Cell::Text(time.into()), id, value]);
            }
        })?;
        Ok(answer)
    }
}
