//! Predictions as rows.

use super::{Chosen, Explanation};
use crate::eval::Scored;
use crate::text::aligned_lines;
pub use graphburn_data::table::Cell;
use graphburn_data::{Labels, Names};
use serde::{Serialize, Serializer};
use std::fmt;
use utoipa::ToSchema;

/// The columns that hold labels.
const LABELLED: [&str; 8] =
    ["head", "relation", "tail", "entity", "id", "source", "target", "item"];

/// A model's answer to a [`Question`](super::Question), as a table. Its JSON is what
/// `graphburn predict --json` prints.
#[derive(Clone, Debug)]
pub struct Answer<'a> {
    pub(crate) header: Vec<String>,
    /// The cells, row by row.
    pub(crate) cells: Vec<Cell<'a>>,
    /// The columns that a terminal shows, in order.
    pub(crate) shown: Vec<usize>,
    /// The name of what its rows were chosen among, if they were chosen.
    pub(crate) candidates: Option<&'static str>,
    /// The paths of each row, if they were asked for. Once it is described, its last column has them as text.
    pub(crate) paths: Option<Vec<Vec<Explanation>>>,
}

impl<'a> Answer<'a> {
    pub(crate) fn new(header: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let header: Vec<_> = header.into_iter().map(Into::into).collect();
        Self {
            shown: (0..header.len()).collect(),
            header,
            cells: Vec::new(),
            candidates: None,
            paths: None,
        }
    }

    /// The `nearest` of some `labels` with their cosines, in a column with this `name`.
    pub(crate) fn nearest(name: &str, labels: &'a Labels, nearest: Scored) -> Self {
        let row = |(rank, (id, cosine))| {
            [Cell::Text(labels.label(id)), Cell::Number(cosine), Cell::Count(rank)]
        };
        let cells = (1..).zip(nearest).flat_map(row).collect();
        Self { cells, shown: vec![2, 1, 0], ..Self::new([name, "cosine", "rank"]) }
    }

    /// The same, as chosen among these candidates.
    pub(crate) fn among(self, chosen: &Chosen) -> Self {
        match chosen {
            Chosen::All => {}
            Chosen::Typed => tracing::info!("candidates: typed; --candidates all takes any"),
            Chosen::Listed(ids) => tracing::info!("candidates: the {} listed", ids.len()),
        }
        Self { candidates: Some(chosen.name()), ..self }
    }

    /// The names of the columns.
    pub fn header(&self) -> &[String] {
        &self.header
    }

    /// The rows, each with a cell for each column.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[Cell<'a>]> {
        self.cells.chunks_exact(self.header.len())
    }

    /// The cells of the column `name`, if there is one.
    pub fn column(&self, name: &str) -> Option<impl Iterator<Item = &Cell<'a>>> {
        let index = self.header.iter().position(|own| own == name)?;
        Some(self.rows().map(move |row| &row[index]))
    }

    /// The best paths to the answer of each row, best first, if the question has asked to `explain`.
    pub fn paths(&self) -> Option<&[Vec<Explanation>]> {
        self.paths.as_deref()
    }

    /// Whether a file with this header could hold answers at all, which shows before any are computed.
    pub(crate) fn could_have(header: &[String]) -> bool {
        header.first().is_some_and(|first| {
            first == "time" || first == "user" || LABELLED.contains(&first.as_str())
        })
    }

    /// The same with its labels as the data has them, and with the columns that tell of those and of its paths.
    pub(crate) fn described(self, names: Option<&Names>, ids: Option<&Labels>) -> Self {
        let mut answer = self.with_names(names, ids);
        let Some(mut paths) = answer.paths.take() else { return answer };
        let written = |label: &str| {
            ids.and_then(|ids| Some(ids.written(ids.id(label)?)))
                .unwrap_or(label.into())
                .into_owned()
        };
        let shown = |label: &str| {
            names
                .filter(|names| names.has(label))
                .map_or_else(|| written(label), |names| names.of(label).into())
        };
        let row = |(cells, own): (&[Cell<'a>], &Vec<Explanation>)| {
            let lines = Vec::from_iter(own.iter().map(|path: &Explanation| path.text(shown)));
            let text =
                if lines.is_empty() { "no path reaches it".into() } else { lines.join("\n") };
            [cells, &[Cell::Text(text.into())]].concat()
        };
        answer.cells = answer.rows().zip(&paths).flat_map(row).collect();
        answer.header.push("paths".into());
        for [head, _, tail] in
            paths.iter_mut().flatten().flat_map(|path| &mut path.facts).map(|fact| &mut fact.labels)
        {
            *head = written(head);
            *tail = written(tail);
        }
        Self { paths: Some(paths), ..answer }
    }

    /// Adds a column of `names` for each column of labels, which a terminal shows in its place. Where
    /// `ids` have kinds, a label becomes the id that the data has, and its kind gets a column.
    fn with_names(self, names: Option<&Names>, ids: Option<&Labels>) -> Self {
        if names.is_none() && ids.is_none() {
            return self;
        }
        let has_labels = |&column: &usize| LABELLED.contains(&self.header[column].as_str());
        // A class of the user's may have any name, but stands after the `id`.
        let last =
            self.header.iter().position(|name| name == "id").unwrap_or(self.header.len() - 1);
        let labelled = || (0..=last).filter(has_labels);
        let named = Vec::from_iter(labelled().filter(|_| names.is_some()));
        let typed = Vec::from_iter(
            labelled().filter(|&column| ids.is_some() && self.header[column] != "relation"),
        );
        let mut cells = Vec::new();
        for row in self.rows() {
            let label = |column: usize| row[column].text().unwrap_or_default();
            let node = |column: usize| {
                ids.filter(|_| typed.contains(&column))
                    .and_then(|ids| Some((ids, ids.id(label(column))?)))
            };
            let written = |column: usize| {
                node(column).map_or(row[column].clone(), |(ids, id)| {
                    Cell::Text(ids.written(id).into_owned().into())
                })
            };
            let name = |&column: &usize| match names.filter(|names| names.has(label(column))) {
                Some(names) => Cell::Text(names.of(label(column)).to_owned().into()),
                None => written(column),
            };
            let kind = |&column: &usize| {
                Cell::Text(
                    node(column)
                        .and_then(|(ids, id)| ids.kind(id))
                        .unwrap_or_default()
                        .to_owned()
                        .into(),
                )
            };
            cells.extend(
                (0..row.len())
                    .map(written)
                    .chain(named.iter().map(name))
                    .chain(typed.iter().map(kind)),
            );
        }
        let width = self.header.len();
        let in_place = |column: &usize| {
            named.iter().position(|own| own == column).map_or(*column, |at| width + at)
        };
        let shown =
            self.shown.iter().map(in_place).chain((width + named.len()..).take(typed.len()));
        let added = |columns: &[usize], ending: &str| {
            Vec::from_iter(
                columns.iter().map(|&column| format!("{}_{ending}", self.header[column])),
            )
        };
        let header = [self.header.clone(), added(&named, "name"), added(&typed, "type")].concat();
        Self { header, cells, shown: shown.collect(), ..self }
    }
}

impl fmt::Display for Answer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = |cell: &Cell| match cell {
            Cell::Text(text) => text.to_string(),
            Cell::Number(number) => format!("{number:.4}"),
            Cell::Count(count) => count.to_string(),
            Cell::Flag(flag) => flag.to_string(),
        };
        let header = Vec::from_iter(self.shown.iter().map(|&column| self.header[column].clone()));
        let row = |cells: &[Cell]| self.shown.iter().map(|&column| text(&cells[column])).collect();
        let lines = aligned_lines([header].into_iter().chain(self.rows().map(row)));
        let paths = self.rows().map(|cells| self.paths.as_ref().and(cells.last()?.text()));
        let with_paths = |(line, paths): (String, Option<&str>)| match paths {
            Some(paths) => format!("{line}\n      {}", paths.replace('\n', "\n      ")),
            None => line,
        };
        f.write_str(
            &Vec::from_iter(lines.into_iter().zip([None].into_iter().chain(paths)).map(with_paths))
                .join("\n"),
        )
    }
}

/// The answer to one question.
#[derive(Serialize, ToSchema)]
pub struct Predictions<'a> {
    /// What the answers were chosen among: `all`, `typed` or `listed`.
    #[serde(skip_serializing_if = "Option::is_none")]
    candidates: Option<&'static str>,
    /// The rows. Those of one query have the best first.
    predictions: Vec<Prediction<'a>>,
}

/// A row of an answer, with a field for each of the task's columns.
#[derive(Serialize, ToSchema)]
struct Prediction<'a> {
    #[serde(flatten)]
    #[schema(value_type = BTreeMap<String, serde_json::Value>)]
    cells: Columns<'a>,
    /// The best paths to it, if the question has asked to `explain`.
    #[serde(skip_serializing_if = "Option::is_none")]
    paths: Option<&'a [Explanation]>,
}

struct Columns<'a>(&'a [String], &'a [Cell<'a>]);

impl Serialize for Columns<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().zip(self.1))
    }
}

impl Serialize for Answer<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let header = &self.header[..self.header.len() - usize::from(self.paths.is_some())];
        let row = |(at, cells): (usize, _)| Prediction {
            cells: Columns(header, cells),
            paths: self.paths().map(|paths| &paths[at][..]),
        };
        let predictions = self.rows().enumerate().map(row).collect();
        Predictions { candidates: self.candidates, predictions }.serialize(serializer)
    }
}
