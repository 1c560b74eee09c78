//! The labels of nodes and graphs.

use super::Question;
use super::table::{Cell, Table};
use crate::display::Display;
use crate::error::Result;
use crate::eval::{Calibration, sigmoid};
use crate::gnn::{Dataset, Examples, Outputs, Stage, best_class};
use crate::group::Workers;
use crate::job::Trained;
use crate::stop::Stop;
use graphburn_data::Labels;
use graphburn_data::graphs::{Target, Targets};

/// With more, a table has only the probability of the predicted class.
const MAX_CLASS_COLUMNS: usize = 50;

impl Question<'_> {
    pub(super) fn predict_graphs<'a>(
        &self,
        trained: &'a Trained<Dataset>,
        workers: &Workers,
    ) -> Result<Table<'a>> {
        let (data, is_links) = (&trained.data, trained.data.targets().is_none());
        self.refuse_flags(is_links, true)?;
        let split = self.named_split()?;
        workers.run(|worker| {
            let (task, weights) = trained.model(worker)?;
            let examples = match split {
                Some(split) => task.labelled(split)?.into(),
                None => task.all_examples(),
            };
            let rows = task.outputs(
                &weights,
                Stage::Result,
                &examples,
                Display::watch("predicting", &Stop::default()),
            )?;
            match (&data.examples, data.targets()) {
                (Examples::Links(links), _) => {
                    let known = links.splits.iter().flatten().flat_map(|&[a, b]| [[a, b], [b, a]]);
                    self.links(rows, &weights.calibration, &data.ids, known.collect(), worker)
                }
                (_, targets) => Ok(labels(
                    targets.expect("these are no links"),
                    &data.ids,
                    &examples,
                    &rows,
                    &weights.calibration,
                )),
            }
        })
    }
}

fn labels<'a>(
    targets: &'a Targets,
    ids: &'a Labels,
    examples: &[u32],
    rows: &Outputs,
    calibration: &Calibration,
) -> Table<'a> {
    let (classes, outputs) = (&targets.outputs[0].classes, &targets.outputs);
    let listed =
        if classes.len() <= MAX_CLASS_COLUMNS { outputs[0].sorted_classes() } else { Vec::new() };
    let names: Vec<String> = match targets.kind {
        Target::Regression if outputs.len() == 1 => vec!["prediction".into()],
        Target::Regression => outputs.iter().map(|output| output.name.clone()).collect(),
        Target::MultiLabel => outputs
            .iter()
            .flat_map(|output| [output.name.clone(), format!("p({})", output.name)])
            .collect(),
        _ => ["prediction".into(), "probability".into()]
            .into_iter()
            .chain(listed.iter().map(|&class| format!("p({})", classes[class])))
            .collect(),
    };
    let mut table = Table::new(["id".into()].into_iter().chain(names));
    for (at, &example) in examples.iter().enumerate() {
        let (row, cells) = (rows.row(at), &mut table.cells);
        cells.push(Cell::Text(ids.label(example)));
        if let Target::Binary | Target::MultiClass = targets.kind {
            let logits = match targets.kind {
                Target::Binary => vec![0.0, calibration.apply(0, row[0])],
                _ => row.iter().map(|&logit| calibration.apply(0, logit)).collect(),
            };
            let best = best_class(if targets.kind == Target::Binary { &logits } else { row });
            let power = |class: usize| (logits[class] - logits[best]).exp();
            let sum: f32 = (0..logits.len()).map(power).sum();
            cells.extend([Cell::Text(classes[best].as_str().into()), Cell::Number(1.0 / sum)]);
            cells.extend(listed.iter().map(|&class| Cell::Number(power(class) / sum)));
            continue;
        }
        for (index, (output, &value)) in outputs.iter().zip(row).enumerate() {
            let value = calibration.apply(index, value);
            match output.scale {
                Some(scale) => cells.push(Cell::Number(scale.undo(value))),
                None => cells.extend([
                    Cell::Text(output.classes[usize::from(value > 0.0)].as_str().into()),
                    Cell::Number(sigmoid(value)),
                ]),
            }
        }
    }
    table
}
