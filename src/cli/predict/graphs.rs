//! The labels of nodes and graphs, and the links that a graph lacks.

use super::Args;
use super::table::{Cell, Table};
use crate::cli::Output;
use crate::cli::trained::Trained;
use crate::display::Display;
use crate::error::{Error, Result};
use crate::gnn::{Dataset, Examples, GnnTask, Outputs, Stage, best_class};
use crate::group::Workers;
use crate::stop::Stop;
use graphburn_data::graphs::{Links, Target, Targets, read_pairs};
use graphburn_data::{Labels, triples::Split};

/// With more, a table has only the probability of the predicted class.
const MAX_CLASS_COLUMNS: usize = 50;

impl Args {
    pub(super) fn predict_graphs(
        &self,
        trained: &Trained<Dataset>,
        workers: &Workers,
        output: Output,
    ) -> Result<()> {
        let (data, is_links) = (&trained.data, trained.data.targets().is_none());
        let flags = [
            ("--relation", self.relation.is_some()),
            ("--submission", self.submission.is_some()),
            ("--queries", self.queries.is_some() && !is_links),
            ("--head or --tail", (self.head.is_some() || self.tail.is_some()) && !is_links),
            ("--split", self.split.is_some() && is_links),
        ];
        if let Some((flag, _)) = flags.iter().find(|(_, is_amiss)| *is_amiss) {
            return Err(Error::Input(format!(
                "this run takes no {flag}; `predict RUN --out FILE.csv` answers for all of its data, or for --data"
            )));
        }
        let split = self.split.as_deref().map(|name| {
            Split::named(name).ok_or_else(|| Error::Input(format!("this run has no split {name}")))
        });
        let split = split.transpose()?;
        let table = workers.run(|worker| {
            let (task, weights) = trained.model(worker)?;
            let examples =
                if split.is_some() { task.labelled(split)?.0 } else { task.all_examples() };
            let rows = task.outputs(
                &weights,
                Stage::Result,
                &examples,
                Display::watch("predicting", &Stop::default()),
            )?;
            match (&data.examples, data.targets()) {
                (Examples::Links(links), _) => self.links(&task, links, &data.ids, rows),
                (_, targets) => {
                    Ok(labels(targets.expect("these are no links"), &data.ids, &examples, &rows))
                }
            }
        })?;
        table.deliver(self.out.as_deref(), output)
    }

    fn links<'a>(
        &self,
        task: &GnnTask,
        links: &Links,
        ids: &'a Labels,
        rows: Outputs,
    ) -> Result<Table<'a>> {
        let cells = |[source, target]: [u32; 2], logit| {
            [
                Cell::Text(ids.label(source)),
                Cell::Text(ids.label(target)),
                Cell::Number(logit),
                Cell::Number(sigmoid(logit)),
            ]
        };
        let header = ["source", "target", "score", "probability"];
        if let Some(path) = &self.queries {
            let pairs = read_pairs(path, ids)?.into_iter();
            return Ok(Table {
                cells: pairs.flat_map(|pair| cells(pair, rows.link(pair))).collect(),
                ..Table::new(header)
            });
        }
        let nodes = match self.head.as_ref().or(self.tail.as_ref()) {
            Some(id) => vec![ids.find("node", id).map_err(Error::Input)?],
            None => task.all_examples(),
        };
        let known = if self.include_known { Vec::new() } else { links.splits.concat() };
        let best = task.best_links(
            rows,
            &nodes,
            self.top.get(),
            &known,
            Display::watch("ranking", &Stop::default()),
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

fn sigmoid(logit: f32) -> f32 {
    1.0 / (1.0 + (-logit).exp())
}

fn labels<'a>(
    targets: &'a Targets,
    ids: &'a Labels,
    examples: &[u32],
    rows: &Outputs,
) -> Table<'a> {
    let (classes, outputs) = (&targets.outputs[0].classes, &targets.outputs);
    let listed = if classes.len() <= MAX_CLASS_COLUMNS { classes.len() } else { 0 };
    let names: Vec<String> = match targets.kind {
        Target::Regression if outputs.len() == 1 => vec!["prediction".into()],
        Target::Regression => outputs.iter().map(|output| output.name.clone()).collect(),
        Target::MultiLabel => outputs
            .iter()
            .flat_map(|output| [output.name.clone(), format!("p({})", output.name)])
            .collect(),
        _ => ["prediction".into(), "probability".into()]
            .into_iter()
            .chain(classes[..listed].iter().map(|class| format!("p({class})")))
            .collect(),
    };
    let mut table = Table::new(["id".into()].into_iter().chain(names));
    for (at, &example) in examples.iter().enumerate() {
        let (row, cells) = (rows.row(at), &mut table.cells);
        cells.push(Cell::Text(ids.label(example)));
        if let Target::Binary | Target::MultiClass = targets.kind {
            let logits = if targets.kind == Target::Binary { &[0.0, row[0]] } else { row };
            let best = best_class(logits);
            let powers = logits.iter().map(|logit| (logit - logits[best]).exp());
            let sum: f32 = powers.clone().sum();
            cells.extend([Cell::Text(classes[best].as_str().into()), Cell::Number(1.0 / sum)]);
            cells.extend(powers.take(listed).map(|power| Cell::Number(power / sum)));
            continue;
        }
        for (output, &value) in outputs.iter().zip(row) {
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
