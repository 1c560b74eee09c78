//! A generated catalogue of clothes, in which a person can judge any prediction at a glance.
//!
//! A model never sees how labels are spelled. It can only tell that the `red wool scarf` is `red`
//! from the other red things that the scarf is linked to.

use super::{Graph, Splitter};
use crate::random::Key;

const COLOURS: [&str; 12] = [
    "red", "blue", "green", "yellow", "black", "white", "grey", "brown", "orange", "purple",
    "pink", "navy",
];
const MATERIALS: [&str; 8] =
    ["wool", "cotton", "silk", "linen", "denim", "leather", "velvet", "cashmere"];
const GARMENTS: [&str; 10] =
    ["scarf", "hat", "coat", "jacket", "shirt", "skirt", "dress", "vest", "tie", "cape"];

/// A product's three traits: the relation to its value, the relation to products that differ in
/// it alone, and the values.
const TRAITS: [(&str, &str, &[&str]); 3] = [
    ("has_colour", "other_colour", &COLOURS),
    ("made_of", "other_material", &MATERIALS),
    ("is_a", "goes_with", &GARMENTS),
];
/// Links from a product to others, for each trait.
const LINKS: u64 = 3;

const PRODUCTS: usize = COLOURS.len() * MATERIALS.len() * GARMENTS.len();
const VALUES: usize = COLOURS.len() + MATERIALS.len() + GARMENTS.len();

impl Graph {
    /// The entities of the standard sample: one range of products, and the values of their traits.
    pub const SAMPLE_ENTITIES: usize = PRODUCTS + VALUES;

    /// Generates the catalogue, with as many ranges of products as give at least `entities`.
    pub fn sample(entities: usize, splitter: &Splitter) -> Self {
        let mut graph = Self::default();
        let mut triples = Vec::new();
        for range in 0..entities.saturating_sub(VALUES).div_ceil(PRODUCTS).max(1) {
            let name = |product: [usize; 3]| {
                let name = [0, 1, 2].map(|index| TRAITS[index].2[product[index]]).join(" ");
                if range == 0 { name } else { format!("{name} {}", range + 1) }
            };
            for number in 0..PRODUCTS {
                let garments = GARMENTS.len();
                let product = [
                    number / garments / MATERIALS.len(),
                    number / garments % MATERIALS.len(),
                    number % garments,
                ];
                let head = name(product);
                for (index, (has, differs, values)) in TRAITS.into_iter().enumerate() {
                    triples.push(graph.intern([&head, has, values[product[index]]]));
                    let order = Key::new(0).named(&head).named(differs);
                    let others = values.len() as u64 - 1;
                    for link in 0..LINKS {
                        let mut other = product;
                        other[index] = (product[index] + 1 + order.shuffled(link, others) as usize)
                            % values.len();
                        triples.push(graph.intern([&head, differs, &name(other)]));
                    }
                }
            }
        }
        graph.splits = splitter.split(&graph, triples);
        graph
    }
}
