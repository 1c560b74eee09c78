//! The public data sets that can be fetched by name.

use crate::triples::wikikg;

/// A public data set.
#[derive(Debug)]
pub struct DataSet {
    /// Its publisher's name for it, in lower case.
    pub name: &'static str,
    /// What it holds, and whose work it is.
    pub about: &'static str,
    pub(super) folder: &'static str,
    /// One archive, or several plain files.
    pub(super) addresses: &'static [&'static str],
    /// A file or folder that shows the download to be this data set.
    pub(super) marker: &'static str,
    /// The sizes of the download and of its content, if they are large enough to ask first.
    pub(super) gigabytes: Option<[u64; 2]>,
}

const fn triples(
    name: &'static str,
    about: &'static str,
    addresses: &'static [&'static str],
) -> DataSet {
    DataSet { name, about, folder: name, addresses, marker: "train.txt", gigabytes: None }
}

macro_rules! codex {
    ($name:literal, $about:literal) => {
        triples($name, $about, &[codex!(@$name, "train"), codex!(@$name, "valid"), codex!(@$name, "test")])
    };
    (@$name:literal, $split:literal) => {
        concat!("https://raw.githubusercontent.com/tsafavi/codex/master/data/triples/", $name, "/", $split, ".txt")
    };
}

impl DataSet {
    /// All of them.
    pub const ALL: &[Self] = &[
        Self {
            name: "wikikg90mv2",
            about: "Wikidata, 91 M entities with text features (OGB-LSC, Hu et al. 2021)",
            folder: wikikg::FOLDER,
            addresses: &[
                "https://dgl-data.s3-accelerate.amazonaws.com/dataset/OGB-LSC/wikikg90m-v2.zip",
            ],
            marker: "processed/train_hrt.npy",
            gigabytes: Some([89, 159]),
        },
        Self {
            name: "ogbl-wikikg2",
            about: "Wikidata, 2.5 M entities (OGB, Hu et al. 2020)",
            folder: "ogbl_wikikg2",
            addresses: &["http://snap.stanford.edu/ogb/data/linkproppred/wikikg-v2.zip"],
            marker: "split",
            gigabytes: None,
        },
        Self {
            name: "ogbl-biokg",
            about: "Biomedicine, 93,773 entities of five types (OGB, Hu et al. 2020)",
            folder: "ogbl_biokg",
            addresses: &["http://snap.stanford.edu/ogb/data/linkproppred/biokg.zip"],
            marker: "split",
            gigabytes: None,
        },
        triples(
            "fb15k-237",
            "Freebase, 14,541 entities (Toutanova and Chen 2015)",
            &["https://github.com/TimDettmers/ConvE/raw/master/FB15k-237.tar.gz"],
        ),
        triples(
            "wn18rr",
            "WordNet, 40,943 entities (Dettmers et al. 2018)",
            &["https://github.com/TimDettmers/ConvE/raw/master/WN18RR.tar.gz"],
        ),
        codex!("codex-s", "Wikidata, 2,034 entities (Safavi and Koutra 2020)"),
        codex!("codex-m", "Wikidata, 17,050 entities (Safavi and Koutra 2020)"),
        codex!("codex-l", "Wikidata, 77,951 entities (Safavi and Koutra 2020)"),
        triples(
            "umls",
            "Medical concepts, 135 entities (McCray 2003)",
            &["https://github.com/TimDettmers/ConvE/raw/master/umls.tar.gz"],
        ),
    ];

    /// The one with this name or this folder's name, in any letter case.
    pub fn named(name: &str) -> Option<&'static Self> {
        let is_it =
            |set: &&Self| [set.name, set.folder].iter().any(|own| own.eq_ignore_ascii_case(name));
        Self::ALL.iter().find(is_it)
    }
}
