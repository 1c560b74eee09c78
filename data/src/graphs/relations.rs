//! Gives each direction of each type of edge a *relation*, for layers that learn a matrix for each.

use super::{Attribute, Encoding, Graphs};
use crate::Labels;
use rayon::prelude::*;

/// Each step updates the rows of all nodes that are known by their ids, so there may not be very many.
const MAX_IDENTITIES: usize = 200_000;

impl Graphs {
    /// The most relations.
    pub const MAX_RELATIONS: usize = 10_000;

    /// Makes the relation an edge's only attribute, and adds the reverses that the files lack, each under a
    /// relation of its own. A `run` settles which those are.
    pub fn relate(&mut self, run: Option<&Encoding>) -> Result<(), String> {
        let (mut names, mut relations) = self.relations();
        let mut sorted = self.edges.clone();
        sorted.par_sort_unstable();
        let is_answered = |&[from, to]: &[u32; 2]| sorted.binary_search(&[to, from]).is_ok();
        let mut lacks_reverse = vec![false; names.count()];
        for (edge, &relation) in self.edges.iter().zip(&relations) {
            let lacks = &mut lacks_reverse[relation as usize];
            *lacks = *lacks || !is_answered(edge);
        }
        // An edge that has neither a type nor a direction is its own reverse.
        let is_plain = self.edge_types.is_none() && self.is_directed != Some(true);
        let known = run.map(|run| Labels::from_iter(run.relations().iter().map(String::as_str)));
        let reversed = |(relation, lacks): (u32, bool)| {
            let name = format!("{} (reversed)", names.label(relation));
            known.as_ref().map_or(lacks, |known| known.id(&name).is_some()).then_some(name)
        };
        let reverses = Vec::from_iter((0..).zip(lacks_reverse).map(reversed));
        for at in 0..self.edges.len() {
            let edge @ [from, to] = self.edges[at];
            let reverse = match &reverses[relations[at] as usize] {
                _ if is_plain && is_answered(&edge) => continue,
                _ if is_plain => names.intern(&self.kinds_joined([to, from])),
                Some(name) => names.intern(name),
                None => continue,
            };
            self.edges.push([to, from]);
            relations.push(reverse);
            self.weights.iter_mut().for_each(|weights| weights.push(weights[at]));
        }
        let kinds = self
            .ids
            .kinds()
            .map(|kinds| Vec::from_iter(kinds.names.iter().map(|name| Some(&**name))));
        kinds
            .unwrap_or(vec![None])
            .into_iter()
            .for_each(|kind| _ = names.intern(&Encoding::own_relation(kind)));
        if names.count() > Self::MAX_RELATIONS {
            return Err(format!(
                "there are {} types of edge with their reverses, and the limit is {}",
                names.count(),
                Self::MAX_RELATIONS
            ));
        }
        self.edge_attributes = vec![Attribute::categories(Attribute::RELATION, names, relations)];
        self.is_directed = Some(true);
        self.identify_bare_nodes(run);
        Ok(())
    }

    /// The names of the relations, and that of each edge: its type, and the kinds of node that it joins.
    fn relations(&self) -> (Labels, Vec<u32>) {
        let mut names = Labels::default();
        let mut known = foldhash::HashMap::default();
        let relation = |(at, &edge): (usize, &[u32; 2])| {
            let own = self
                .edge_types
                .as_ref()
                .map(|(_, types)| types[at])
                .filter(|&own| own != Attribute::MISSING);
            let kinds = self.ids.kinds().map(|kinds| edge.map(|node| kinds.of[node as usize]));
            *known.entry((own, kinds)).or_insert_with(|| {
                let name =
                    self.edge_types.as_ref().zip(own).map(|((labels, _), own)| labels.label(own));
                names.intern(&match (name, kinds) {
                    (Some(name), Some(_)) => format!("{name}: {}", self.kinds_joined(edge)),
                    (Some(name), None) => name.into(),
                    (None, _) => self.kinds_joined(edge),
                })
            })
        };
        let relations = self.edges.iter().enumerate().map(relation).collect();
        (names, relations)
    }

    fn kinds_joined(&self, edge: [u32; 2]) -> String {
        edge.map(|node| self.ids.kind(node).unwrap_or("node")).join(" to ")
    }

    /// Where some nodes have features, gives their ids to those that have none.
    fn identify_bare_nodes(&mut self, run: Option<&Encoding>) {
        let is_own =
            |it: &&Attribute| it.name != Attribute::TYPE && !Attribute::is_degree(&it.name);
        let own = Vec::from_iter(self.node_attributes.iter().filter(is_own));
        let is_bare =
            Vec::from_iter((0..self.nodes()).map(|node| !own.iter().any(|it| it.has_value(node))));
        let count = is_bare.iter().filter(|&&is_bare| is_bare).count();
        let is_wanted = !own.is_empty() && (1..=MAX_IDENTITIES).contains(&count);
        if run.map_or(is_wanted, |run| run.reads(Attribute::IDENTITY)) {
            let ids =
                (0..).zip(is_bare).map(|(node, is_bare)| is_bare.then(|| self.ids.label(node)));
            self.node_attributes.push(Attribute::texts(Attribute::IDENTITY, ids));
        }
    }
}
