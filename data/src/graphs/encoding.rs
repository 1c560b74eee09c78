//! Turns attributes into features. A run stores its encoding, and reads new graphs with it.

use super::{Attribute, Graphs, Level, Matrix, Output, Scale, Target, Targets, Values, Visible};
use crate::Labels;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// How a run reads graphs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Encoding {
    /// What the examples are.
    pub level: Level,
    pub(super) nodes: Vec<Code>,
    pub(super) edges: Vec<Code>,
    /// What is predicted, unless that is links.
    pub targets: Option<Targets>,
    /// Whether messages and links have a direction.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_directed: bool,
    /// Whether messages are weighted.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_weighted: bool,
    /// Whether nodes have [a few columns](Graphs::is_tabular), whose tails are tamed, and their degrees.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_tabular: bool,
    /// The kinds of node that have labels, if nodes have kinds.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub labelled_kinds: Vec<String>,
}

/// The columns of one attribute.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Code {
    pub name: String,
    #[serde(flatten)]
    pub rule: Rule,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Rule {
    /// A missing number becomes 0.
    Numbers(Vec<Scale>),
    /// One-hot. A missing or a new category is all zeros.
    Categories(Vec<String>),
    /// A bag of words in so many columns, with each row scaled to an L1 length of 1.
    Bag(usize),
}

impl Encoding {
    /// Whether nodes have any features.
    pub fn has_features(&self) -> bool {
        !self.nodes.is_empty()
    }

    /// Whether it reads the attribute `name` of nodes.
    pub(super) fn reads(&self, name: &str) -> bool {
        self.nodes.iter().any(|code| code.name == name)
    }

    /// For each feature of a node, whether it comes from the files' own columns, and not from ids or edges.
    pub fn own_columns(&self) -> Vec<bool> {
        let flags = |code: &Code| {
            let is_own = ![Attribute::IDENTITY, Attribute::TYPE].contains(&code.name.as_str());
            std::iter::repeat_n(is_own && !Attribute::is_degree(&code.name), code.width())
        };
        self.nodes.iter().flat_map(flags).collect()
    }

    /// The names of the relations, if the edges were [given those](Graphs::relate). An edge's feature is its
    /// place among them.
    pub fn relations(&self) -> &[String] {
        match &self.edges[..] {
            [Code { name, rule: Rule::Categories(names) }] if name == Attribute::RELATION => names,
            _ => &[],
        }
    }

    /// The name of the relation by which a node of this `kind` reads its own row.
    pub fn own_relation(kind: Option<&str>) -> String {
        format!("{} (itself)", kind.unwrap_or("node"))
    }

    /// The encoding of nodes with so many features, taken as they are, and numbered classes.
    pub(super) fn plain(features: usize, classes: usize) -> Self {
        let classes = (0..classes).map(|class| class.to_string()).collect();
        let outputs = vec![Output { name: "label".into(), classes, scale: None }];
        Self {
            level: Level::Node,
            nodes: vec![Code {
                name: "features".into(),
                rule: Rule::Numbers(vec![Scale::NONE; features]),
            }],
            edges: Vec::new(),
            targets: Some(Targets { kind: Target::MultiClass, outputs }),
            is_directed: false,
            is_weighted: false,
            is_tabular: false,
            labelled_kinds: Vec::new(),
        }
    }

    /// Fits the features of `graphs`, on what `training` may see of them.
    pub fn fit(
        graphs: &Graphs,
        level: Level,
        targets: Option<Targets>,
        training: &Visible,
    ) -> Self {
        let is_tabular = graphs.node_attributes.iter().any(|it| Attribute::is_degree(&it.name));
        let codes = |attributes: &[Attribute], rows| {
            attributes.iter().map(|attribute| Code::fit(attribute, rows, is_tabular)).collect()
        };
        let nodes = codes(&graphs.node_attributes, &training.nodes);
        let values = targets
            .as_ref()
            .and_then(|targets| Some((targets.values(graphs).ok()?, targets.outputs.len())));
        let rows = values.iter().flat_map(|(values, width)| (0..).zip(values.chunks(*width)));
        let labelled = rows.filter(|(_, row)| row.iter().any(|value| !value.is_nan()));
        let kinds =
            BTreeSet::from_iter(labelled.filter_map(|(example, _)| graphs.ids.kind(example)));
        Self {
            level,
            nodes,
            edges: codes(&graphs.edge_attributes, &training.edges),
            is_directed: false,
            is_tabular,
            is_weighted: graphs.weights.iter().flatten().any(|&weight| weight != 1.0),
            labelled_kinds: kinds.into_iter().map(Into::into).collect(),
            targets,
        }
    }

    /// Whether edges have any features.
    pub fn has_edge_features(&self) -> bool {
        !self.edges.is_empty()
    }

    /// Warns of the values in `graphs` that it has no column for.
    pub fn warn_of_unseen(&self, graphs: &Graphs) {
        for (codes, attributes) in
            [(&self.nodes, &graphs.node_attributes), (&self.edges, &graphs.edge_attributes)]
        {
            codes.iter().for_each(|code| code.warn_of_unseen(attributes));
        }
    }
}

impl Code {
    fn fit(attribute: &Attribute, visible: &[bool], tames_tails: bool) -> Self {
        let visible = &visible[attribute.rows.clone().unwrap_or(0..visible.len())];
        let rows = || {
            visible.iter().enumerate().filter(|(_, is_visible)| **is_visible).map(|(row, _)| row)
        };
        let rule = match &attribute.values {
            Values::Numbers(width, values) => {
                Rule::Numbers(Vec::from_iter((0..*width).map(|at| {
                    let column = rows().map(|row| values[row * width + at]);
                    // Standardising would blow a rare flag up.
                    match column.clone().all(|value| value == 0.0 || value == 1.0) {
                        true => Scale::NONE,
                        false if tames_tails => Scale::taming(column),
                        false => Scale::of(column),
                    }
                })))
            }
            // These categories are given, and not learned from the values.
            Values::Categories(labels, _)
                if labels.is_numbered()
                    || [Attribute::IDENTITY, Attribute::RELATION]
                        .contains(&attribute.name.as_str()) =>
            {
                Rule::Categories(labels.iter().map(Into::into).collect())
            }
            Values::Categories(..) => Rule::Categories(
                attribute.categories_among(visible).into_iter().map(|(label, _)| label).collect(),
            ),
            Values::Bag(bag) => {
                let last =
                    rows().flat_map(|row| bag.row(row)).map(|(column, _)| column as usize).max();
                Rule::Bag(last.unwrap_or(0) + 1)
            }
        };
        Self { name: attribute.name.clone(), rule }
    }

    fn warn_of_unseen(&self, attributes: &[Attribute]) {
        let Self { name, rule } = self;
        let attribute = attributes.iter().find(|attribute| attribute.name == *name);
        match (rule, attribute.map(|attribute| &attribute.values)) {
            (Rule::Categories(known), Some(Values::Categories(labels, _))) => {
                let known = Labels::from_iter(known.iter().map(String::as_str));
                if let Some(example) = labels.iter().find(|label| known.id(label).is_none()) {
                    tracing::warn!(
                        "values of `{name}` that training never saw, such as `{example}`, count as missing"
                    );
                }
            }
            (&Rule::Bag(width), Some(Values::Bag(rows))) if rows.width > width => {
                tracing::warn!(
                    "training saw only the first {width} columns of `{name}`; the others are left out"
                );
            }
            _ => {}
        }
    }

    fn width(&self) -> usize {
        match &self.rule {
            Rule::Numbers(scales) => scales.len(),
            Rule::Categories(labels) => labels.len(),
            Rule::Bag(width) => *width,
        }
    }

    /// What writes the columns of a row, which start at `first`.
    fn writer<'a>(&'a self, attributes: &'a [Attribute], first: u32) -> Result<Writer<'a>, String> {
        let Self { name, rule } = self;
        let Some(attribute) = attributes.iter().find(|attribute| attribute.name == *name) else {
            return Err(format!("the run reads the feature `{name}`, which this data lacks"));
        };
        let write: Writer = match (rule, &attribute.values) {
            (Rule::Numbers(scales), Values::Numbers(width, values)) if *width == scales.len() => {
                Box::new(move |row, out| {
                    let scaled = values[row * width..].iter().zip(scales).map(|(&value, scale)| {
                        if value.is_nan() { 0.0 } else { scale.apply(value) }
                    });
                    out.extend((first..).zip(scaled));
                })
            }
            (Rule::Categories(known), Values::Categories(labels, ids)) => {
                let known = Labels::from_iter(known.iter().map(String::as_str));
                let columns: Vec<_> = labels.iter().map(|label| known.id(&label)).collect();
                Box::new(move |row, out| {
                    let column = columns.get(ids[row] as usize).copied().flatten();
                    out.extend(column.map(|column| (first + column, 1.0)));
                })
            }
            (&Rule::Bag(width), Values::Bag(rows)) => Box::new(move |row, out| {
                let known = || {
                    rows.row(row)
                        .filter(|&(column, value)| (column as usize) < width && value != 0.0)
                };
                let length: f32 = known().map(|(_, value)| value.abs()).sum();
                out.extend(known().map(|(column, value)| (first + column, value / length)));
            }),
            _ => {
                return Err(format!(
                    "the feature `{name}` has another type or width than in training"
                ));
            }
        };
        Ok(Box::new(move |row, out| {
            attribute.own_row(row).into_iter().for_each(|row| write(row, out))
        }))
    }
}

type Writer<'a> = Box<dyn Fn(usize, &mut Vec<(u32, f32)>) + 'a>;

/// The features of `rows` rows. They are sparse unless all attributes are numbers that every row has.
pub(super) fn encode(
    codes: &[Code],
    attributes: &[Attribute],
    rows: usize,
) -> Result<Matrix, String> {
    let mut writers = Vec::new();
    let mut width = 0;
    for code in codes {
        writers.push(code.writer(attributes, width as u32)?);
        width += code.width();
    }
    let is_sparse = codes.iter().any(|code| !matches!(code.rule, Rule::Numbers(_)))
        || attributes
            .iter()
            .any(|attribute| attribute.rows.as_ref().is_some_and(|own| own.len() < rows));
    let mut matrix =
        if is_sparse { Matrix::sparse(width.max(1)) } else { Matrix::dense(width.max(1)) };
    let mut entries = Vec::new();
    for row in 0..rows {
        writers.iter().for_each(|write| write(row, &mut entries));
        matrix.push(entries.drain(..));
    }
    Ok(matrix)
}
