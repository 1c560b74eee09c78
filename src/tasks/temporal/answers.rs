//! What comes after the last snapshot.

use super::predictor::TemporalPredictor;
use crate::error::Result;
use crate::eval::{Outputs, Stage};
use crate::task::{Answer, Cell, LinkPredictor, Question};
use graphburn_data::temporal::Forecast;

impl TemporalPredictor {
    pub(super) fn next_links(&self, question: &Question) -> Result<Answer<'_>> {
        let data = &self.model.data;
        let predictor = LinkPredictor {
            ids: data.problem.ids(),
            rows: self.latest_results()?,
            // Most events repeat an earlier pair, and the metrics count those too.
            known: [&[]; 2],
            metagraph: &self.metagraph,
            calibration: &self.weights.calibration,
            config: &data.settings.config,
            worker: &self.model.worker,
        };
        predictor.answer(question)
    }

    /// Each node's next value, or its forecast for each period of a split.
    pub(super) fn forecasts<'a>(
        &'a self,
        forecast: &'a Forecast,
        question: &Question,
    ) -> Result<Answer<'a>> {
        question.accept_only(&["--split"])?;
        let cells = |rows: Outputs| {
            let values = forecast.signals.ids.iter().zip(forecast.undo(rows.values));
            values.map(|(id, value)| [Cell::Text(id), Cell::Number(value)])
        };
        let Some(split) = question.named_split()? else {
            let cells = cells(self.latest_results()?.clone()).flatten().collect();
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
