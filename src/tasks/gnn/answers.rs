//! The labels of nodes and graphs.

use crate::eval::{Calibration, best_class, sigmoid};
use crate::task::{Answer, Cell};
use graphburn_data::Labels;
use graphburn_data::graphs::{Target, Targets};

/// With more classes, a table has only the probability of the predicted class.
const MAX_CLASS_COLUMNS: usize = 50;

/// The prediction for each example, from its row of results.
pub fn labels<'a, 'r>(
    targets: &'a Targets,
    ids: &'a Labels,
    results: impl Iterator<Item = (u32, &'r [f32])>,
    calibration: &Calibration,
) -> Answer<'a> {
    let classes = &targets.outputs[0].classes;
    let outputs = &targets.outputs;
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
    let threshold = calibration.threshold();
    let mut table = Answer::new(
        ["id".into()].into_iter().chain(names).chain(threshold.map(|_| "flagged".into())),
    );
    for (example, row) in results {
        let cells = &mut table.cells;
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
            cells.extend(threshold.map(|threshold| Cell::Flag(row[0] >= threshold)));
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
