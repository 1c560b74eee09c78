"""Has OGB and PyTorch write small generated graphs in each of their formats.

usage: python fixtures.py FOLDER
"""

import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from ogb.io import DatasetSaver

TYPES = {"drug": 20, "protein": 30}
ENTITIES = sum(TYPES.values())
NEGATIVES = 12

Splits = dict[str, dict[str, Any]]


def make_splits(typed: bool) -> Splits:
    """Relation 0 leads from a drug to proteins, and relation 1 from a protein to proteins."""
    random = np.random.default_rng(0)
    triples = [(h, 0, (h % 5 + 5 * k) % 30) for h in range(20) for k in range(4)]
    triples += [(h, 1, (h + 5 * k + 1) % 30) for h in range(30) for k in range(4)]
    splits: Splits = {}
    parts = np.split(random.permutation(triples), [160, 180])
    for name, part in zip(["train", "valid", "test"], parts, strict=True):
        head, relation, tail = (column.copy() for column in part.T)
        split = {"head": head, "relation": relation, "tail": tail}
        for end, is_drug in [("head", relation == 0), ("tail", relation < 0)]:
            if name != "train":
                # No negative is the answer itself.
                count = np.where(is_drug, 20, 30)[:, None]
                steps = random.integers(1, count, (len(part), NEGATIVES))
                split[f"{end}_neg"] = (split[end][:, None] + steps) % count
            if typed:
                split[f"{end}_type"] = np.where(is_drug, "drug", "protein")
                continue
            for key in {end, f"{end}_neg"} & split.keys():
                split[key] = (split[key].T + np.where(is_drug, 0, 20)).T.copy()
        splits[name] = split
    return splits


def write_table(path: Path, columns: dict[str, Any], header: bool = True) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    gzip = {"method": "gzip", "mtime": 0}
    pd.DataFrame(columns).to_csv(path, index=False, header=header, compression=gzip)


def write_splits(folder: Path, splits: Splits, zipped: bool) -> None:
    folder.mkdir(parents=True)
    for name, split in splits.items():
        torch.save(split, folder / f"{name}.pt", _use_new_zipfile_serialization=zipped)


def write_downloads(root: Path) -> None:
    """The layouts of the two downloads, and the first again with tensors in place of arrays."""
    splits = make_splits(typed=False)
    tensors = {
        name: {key: torch.from_numpy(value) for key, value in split.items()}
        for name, split in splits.items()
    }
    for name, content, zipped in [
        ("wikikg2", splits, False),
        ("wikikg2-tensors", tensors, True),
        ("wikikg2-legacy-tensors", tensors, False),
    ]:
        write_splits(root / name / "split/time", content, zipped)
        write_table(root / name / "raw/num-node-list.csv.gz", {"count": [ENTITIES]}, header=False)
    ids = range(ENTITIES)
    names = {"node idx": ids, "entity id": [f"Q{100 + id}" for id in ids]}
    write_table(root / "wikikg2/mapping/nodeidx2entityid.csv.gz", names)
    relations = {"reltype": [0, 1], "rel id": ["P1", "P2"]}
    write_table(root / "wikikg2/mapping/reltype2relid.csv.gz", relations)

    splits = make_splits(typed=True)
    for split in splits.values():
        split |= {key: split[key].tolist() for key in ["head_type", "tail_type"]}
    write_splits(root / "biokg/split/random", splits, zipped=True)
    counts = {kind: [count] for kind, count in TYPES.items()}
    write_table(root / "biokg/raw/num-node-dict.csv.gz", counts)
    names = {"ent idx": range(20), "ent name": [f"D{id}" for id in range(20)]}
    write_table(root / "biokg/mapping/drug_entidx2name.csv.gz", names)


def write_saved(folder: Path, typed: bool) -> None:
    """What OGB's own `DatasetSaver` writes."""
    splits = make_splits(typed)
    train = splits["train"]
    edges = np.stack([train["head"], train["tail"]])
    graph: dict[str, Any] = {"edge_index": edges, "num_nodes": ENTITIES}
    if typed:
        kinds = [("drug", "0", "protein"), ("protein", "1", "protein")]
        by_kind = {kind: edges[:, train["relation"] == int(kind[1])] for kind in kinds}
        graph = {"edge_index_dict": by_kind, "num_nodes_dict": TYPES}
    with tempfile.TemporaryDirectory() as scratch:
        saver = DatasetSaver("ogbl-generated", is_hetero=typed, version=1, root=f"{scratch}/out")
        saver.save_graph_list([graph])
        saver.save_split(splits, "random")
        for part in ["raw", "split"]:
            shutil.copytree(Path(saver.dataset_dir) / part, folder / part)


def write_labelled(folder: Path, of_graphs: bool) -> None:
    """The same for 30 labelled nodes, or as many rings of five. The first has no label."""
    size = 5 if of_graphs else 30
    nodes = np.arange(size)
    graph = {
        "edge_index": np.stack([nodes, (nodes + 1) % size]),
        "num_nodes": size,
        "node_feat": np.stack([nodes % 3, nodes / 2], axis=1).astype(np.float32),
        "edge_feat": np.ones((size, 1), np.float32),
    }
    labels: np.ndarray = np.arange(30.0).reshape(30, 1) % 3
    labels[0] = np.nan
    splits = dict(zip(["train", "valid", "test"], np.split(np.arange(30), [20, 25]), strict=True))
    with tempfile.TemporaryDirectory() as scratch:
        name = "ogbg-generated" if of_graphs else "ogbn-generated"
        saver = DatasetSaver(name, is_hetero=False, version=1, root=f"{scratch}/out")
        saver.save_graph_list([graph] * (30 if of_graphs else 1))
        saver.save_target_labels(labels)
        saver.save_split(splits, "random")
        for part in ["raw", "split"]:
            shutil.copytree(Path(saver.dataset_dir) / part, folder / part)


def write_kinds(folder: Path) -> None:
    """ogbn-mag's layout: 30 papers with features and labels, and 10 authors with neither."""
    papers = np.arange(30)
    tables = {
        "raw/triplet-type-list": [["author", "writes", "paper"], ["paper", "cites", "paper"]],
        "raw/relations/author___writes___paper/edge": np.stack([papers % 10, papers], axis=1),
        "raw/relations/paper___cites___paper/edge": np.stack([papers[3:], papers[:-3]], axis=1),
        "raw/node-feat/paper/node-feat": np.stack([papers % 3, papers / 2], axis=1),
        "raw/node-label/paper/node-label": papers % 3,
        "split/time/paper/train": papers[:18],
        "split/time/paper/valid": papers[18:24],
        "split/time/paper/test": papers[24:],
    }
    for name, rows in tables.items():
        write_table(folder / f"{name}.csv.gz", dict(pd.DataFrame(rows)), header=False)
    write_table(folder / "raw/num-node-dict.csv.gz", {"author": [10], "paper": [30]})
    write_table(folder / "raw/nodetype-has-label.csv.gz", {"author": [False], "paper": [True]})


def write_links(folder: Path, split_name: str, has_targets: bool) -> None:
    """Plain links in a ring, against one list of other pairs or against other targets for each."""
    random = np.random.default_rng(0)
    pairs = [[node, (node + step) % ENTITIES] for node in range(ENTITIES) for step in [1, 2, 3]]
    train, *held_out = np.split(random.permutation(pairs), [110, 130])
    splits: Splits = {"train": {"edge": train}}
    for name, edges in zip(["valid", "test"], held_out, strict=True):
        sources = edges[:, :1]
        others = (sources + random.integers(4, ENTITIES - 3, (len(edges), NEGATIVES))) % ENTITIES
        if has_targets:
            ends = {"source_node": edges[:, 0].copy(), "target_node": edges[:, 1].copy()}
            splits[name] = ends | {"target_node_neg": others}
        else:
            negatives = np.column_stack([sources.repeat(NEGATIVES), others.ravel()])
            splits[name] = {"edge": edges, "edge_neg": negatives}
    write_splits(folder / "split" / split_name, splits, zipped=True)
    write_table(folder / "raw/edge.csv.gz", dict(pd.DataFrame(train)), header=False)
    for name, count in [("node", ENTITIES), ("edge", len(train))]:
        write_table(folder / f"raw/num-{name}-list.csv.gz", {"count": [count]}, header=False)


if __name__ == "__main__":
    target = Path(sys.argv[1])
    write_downloads(target)
    write_saved(target / "saved", typed=False)
    write_saved(target / "saved-typed", typed=True)
    write_labelled(target / "saved-nodes", of_graphs=False)
    write_labelled(target / "saved-graphs", of_graphs=True)
    write_kinds(target / "mag")
    write_links(target / "ddi", "target", has_targets=False)
    write_links(target / "citation2", "time", has_targets=True)
