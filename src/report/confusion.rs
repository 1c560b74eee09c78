//! How often each class is taken for each other.

use maud::{Markup, Render, html};
use std::cmp::Reverse;

/// The rarer ones share a row and a column.
const MAX_CLASSES: usize = 15;

pub struct Confusion {
    classes: Vec<String>,
    /// The examples by their true class, and then by the predicted one.
    counts: Vec<Vec<usize>>,
}

impl Confusion {
    /// Counts the true and the predicted class of each example.
    pub fn new(names: &[String], outcomes: impl Iterator<Item = [usize; 2]> + Clone) -> Self {
        let mut sizes = vec![0usize; names.len()];
        outcomes.clone().for_each(|[class, _]| sizes[class] += 1);
        let mut shown = Vec::from_iter(0..names.len());
        shown.sort_by_key(|&class| Reverse(sizes[class]));
        shown.truncate(MAX_CLASSES);
        shown.sort_unstable();

        let mut classes = Vec::from_iter(shown.iter().map(|&class| names[class].clone()));
        classes.extend((names.len() > MAX_CLASSES).then(|| "(all others)".into()));
        let mut counts = vec![vec![0; classes.len()]; classes.len()];
        for outcome in outcomes {
            let [row, column] =
                outcome.map(|class| shown.binary_search(&class).unwrap_or(MAX_CLASSES));
            counts[row][column] += 1;
        }
        Self { classes, counts }
    }
}

impl Render for Confusion {
    fn render(&self) -> Markup {
        html! {
            table.confusion {
                tr { th { "true ↓ predicted →" } @for class in &self.classes { th { (class) } } }
                @for (class, row) in self.classes.iter().zip(&self.counts) {
                    @let total = row.iter().sum::<usize>().max(1) as f64;
                    tr {
                        th { (class) }
                        @for &count in row {
                            @let shade = 0.6 * count as f64 / total;
                            td style={ "background: rgb(0 114 178 / " (format!("{shade:.2}")) ")" } { (count) }
                        }
                    }
                }
            }
        }
    }
}
