//! The public data sets that can be fetched by name.

use crate::triples::wikikg;

/// A public data set.
#[derive(Debug)]
pub struct DataSet {
    /// The publisher's name for the data set, in lower case.
    pub name: &'static str,
    /// What it holds, and whose work it is.
    pub about: &'static str,
    pub(super) folder: &'static str,
    /// Where it is downloaded from: one archive, or several plain files.
    pub(super) addresses: &'static [&'static str],
    /// A file or folder that shows the download to be this data set.
    pub(super) marker: &'static str,
    /// The sizes of the download and of its content, if they are large enough to ask first.
    pub(super) gigabytes: Option<[u64; 2]>,
    /// The SHA-256 that its marker must have, if that is known.
    pub(super) sha256: Option<&'static str>,
}

const fn triples(
    name: &'static str,
    about: &'static str,
    addresses: &'static [&'static str],
) -> DataSet {
    DataSet {
        name,
        about,
        folder: name,
        addresses,
        marker: "train.txt",
        gigabytes: None,
        sha256: None,
    }
}

macro_rules! codex {
    ($name:literal, $about:literal) => {
        triples($name, $about, &[codex!(@$name, "train"), codex!(@$name, "valid"), codex!(@$name, "test")])
    };
    (@$name:literal, $split:literal) => {
        concat!("https://raw.githubusercontent.com/tsafavi/codex/master/data/triples/", $name, "/", $split, ".txt")
    };
}

macro_rules! ogb {
    ($name:literal, $folder:literal, $zip:literal, $about:literal) => {
        DataSet {
            name: $name,
            about: concat!($about, " (OGB, Hu et al. 2020)"),
            folder: $folder,
            addresses: &[concat!("http://snap.stanford.edu/ogb/data/", $zip, ".zip")],
            marker: "split",
            gigabytes: None,
            sha256: None,
        }
    };
}

macro_rules! planetoid {
    ($name:literal, $about:literal) => {
        planetoid!($name, $about, "x", "y", "tx", "ty", "allx", "ally", "graph", "test.index")
    };
    ($name:literal, $about:literal, $($part:literal),+) => {
        DataSet {
            name: $name,
            about: concat!($about, " (Sen et al. 2008; split by Yang et al. 2016)"),
            folder: $name,
            addresses: &[$(concat!("https://github.com/kimiyoung/planetoid/raw/master/data/ind.", $name, ".", $part)),+],
            marker: concat!("ind.", $name, ".graph"),
            gigabytes: None, sha256: None,
        }
    };
}

macro_rules! tu {
    ($name:literal, $files:literal, $about:literal) => {
        DataSet {
            name: $name,
            about: concat!($about, " (TUDataset, Morris et al. 2020)"),
            folder: $name,
            addresses: &[concat!("https://www.chrsmrrs.com/graphkerneldatasets/", $files, ".zip")],
            marker: concat!($files, "_A.txt"),
            gigabytes: None,
            sha256: None,
        }
    };
}

macro_rules! single {
    ($name:literal, $about:literal, $place:literal, $file:literal) => {
        DataSet {
            name: $name,
            about: $about,
            folder: $name,
            addresses: &[concat!($place, $file)],
            marker: $file,
            gigabytes: None,
            sha256: None,
        }
    };
}

macro_rules! ultra {
    ($name:literal, $about:literal, $sha256:literal) => {
        DataSet {
            sha256: Some($sha256),
            name: $name,
            about: concat!("ULTRA's weights, trained on ", $about, " (Galkin et al. 2024; MIT licence)"),
            folder: $name,
            addresses: &[concat!(
                "https://raw.githubusercontent.com/DeepGraphLearning/ULTRA/427966ad8ed60420eef034063d44f3153addff90/ckpts/",
                $name,
                ".pth"
            )],
            marker: concat!($name, ".pth"),
            gigabytes: None,
        }
    };
}

impl DataSet {
    /// Every public data set that has a name.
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
            sha256: None,
        },
        ogb!("ogbl-wikikg2", "ogbl_wikikg2", "linkproppred/wikikg-v2", "Wikidata, 2.5 M entities"),
        ogb!(
            "ogbl-biokg",
            "ogbl_biokg",
            "linkproppred/biokg",
            "Biomedicine, 93,773 entities of five types"
        ),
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
        planetoid!("cora", "2,708 papers in 7 classes"),
        planetoid!("citeseer", "3,327 papers in 6 classes"),
        planetoid!("pubmed", "19,717 papers in 3 classes"),
        single!(
            "tolokers",
            "11,758 crowd workers in 2 classes (Platonov et al. 2023)",
            "https://github.com/yandex-research/heterophilous-graphs/raw/main/data/",
            "tolokers.npz"
        ),
        Self {
            name: "facebook-page-page",
            about: "22,470 pages in 4 classes (MUSAE, Rozemberczki et al. 2021)",
            folder: "facebook-page-page",
            addresses: &[
                "https://raw.githubusercontent.com/benedekrozemberczki/MUSAE/master/input/edges/facebook_edges.csv",
                "https://raw.githubusercontent.com/benedekrozemberczki/MUSAE/master/input/target/facebook_target.csv",
                "https://raw.githubusercontent.com/benedekrozemberczki/MUSAE/master/input/features/facebook.json",
            ],
            marker: "facebook_edges.csv",
            gigabytes: None,
            sha256: None,
        },
        ogb!("ogbn-arxiv", "ogbn_arxiv", "nodeproppred/arxiv", "169,343 papers in 40 classes"),
        ogb!(
            "ogbn-products",
            "ogbn_products",
            "nodeproppred/products",
            "2.4 M products in 47 classes"
        ),
        ogb!(
            "ogbg-molhiv",
            "ogbg_molhiv",
            "graphproppred/csv_mol_download/hiv",
            "41,127 molecules in 2 classes"
        ),
        ogb!(
            "ogbg-molbace",
            "ogbg_molbace",
            "graphproppred/csv_mol_download/bace",
            "1,513 molecules in 2 classes"
        ),
        ogb!(
            "ogbg-molesol",
            "ogbg_molesol",
            "graphproppred/csv_mol_download/esol",
            "1,128 molecules with their solubility"
        ),
        ogb!(
            "ogbg-moltox21",
            "ogbg_moltox21",
            "graphproppred/csv_mol_download/tox21",
            "7,831 molecules with 12 labels"
        ),
        ogb!(
            "ogbg-molpcba",
            "ogbg_molpcba",
            "graphproppred/csv_mol_download/pcba",
            "437,929 molecules with 128 labels"
        ),
        tu!("mutag", "MUTAG", "188 molecules in 2 classes"),
        tu!("proteins", "PROTEINS", "1,113 proteins in 2 classes"),
        single!(
            "collegemsg",
            "59,835 messages between students (Panzarasa et al. 2009; SNAP)",
            "https://snap.stanford.edu/data/",
            "CollegeMsg.txt.gz"
        ),
        single!(
            "sx-mathoverflow",
            "506,550 answers and comments (Paranjape et al. 2017; SNAP)",
            "https://snap.stanford.edu/data/",
            "sx-mathoverflow.txt.gz"
        ),
        single!(
            "soc-sign-bitcoinotc",
            "35,592 ratings between traders (Kumar et al. 2016; SNAP)",
            "https://snap.stanford.edu/data/",
            "soc-sign-bitcoinotc.csv.gz"
        ),
        single!(
            "chickenpox",
            "Weekly cases in 20 counties (Rozemberczki et al. 2021)",
            "https://raw.githubusercontent.com/benedekrozemberczki/pytorch_geometric_temporal/master/dataset/",
            "chickenpox.json"
        ),
        Self {
            folder: "england_covid",
            ..single!(
                "england-covid",
                "Daily cases and travel in 129 regions (Panagopoulos et al. 2021)",
                "https://raw.githubusercontent.com/benedekrozemberczki/pytorch_geometric_temporal/master/dataset/",
                "england_covid.json"
            )
        },
    ];

    /// Pretrained weights, each of which is one file.
    pub const WEIGHTS: &[Self] = &[
        ultra!(
            "ultra_3g",
            "FB15k-237, WN18RR and CoDEx-M",
            "fdedc01b0045fc089d2ad5da08569466b7b221691fe978a18e91082bbb133c18"
        ),
        ultra!(
            "ultra_4g",
            "FB15k-237, WN18RR, CoDEx-M and NELL-995",
            "48a046e708adf5632d87c30eacae01f5f51466b2301effdc2cb42358d22854e0"
        ),
        ultra!(
            "ultra_50g",
            "50 graphs",
            "f1c5377b2cf547aaa67520ffb6fce27b75b6eb3417b86dc9cf9dba89964ed10f"
        ),
    ];

    /// The one with this name or this folder's name, in any letter case.
    pub fn named(name: &str) -> Option<&'static Self> {
        let is_it =
            |set: &&Self| [set.name, set.folder].iter().any(|own| own.eq_ignore_ascii_case(name));
        Self::ALL.iter().find(is_it)
    }
}
