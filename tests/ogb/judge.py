"""Prints the metric that OGB's own evaluators give.

usage: python judge.py top10 ROOT SUBMISSION.npz   (ROOT holds wikikg90m-v2)
       python judge.py negatives SPLIT.pt EXPORT   (of a DistMult model without reciprocals)
              python judge.py links SPLIT.pt SCORES.csv   (of every pair of nodes)
       python judge.py NAME LABELS.csv PREDICTIONS.csv   (as the data set NAME is judged)
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from ogb import graphproppred
from ogb.linkproppred import Evaluator
from ogb.lsc import WikiKG90Mv2Dataset, WikiKG90Mv2Evaluator


def top10(root: Path, submission: Path) -> float:
    answers = WikiKG90Mv2Dataset(str(root)).valid_dict["h,r->t"]["t"]
    predictions = np.load(submission)["t_pred_top10"]
    assert predictions.dtype == np.int32
    given = {"h,r->t": {"t_pred_top10": predictions, "t": answers}}
    return float(WikiKG90Mv2Evaluator().eval(given)["mrr"])


def negatives(split_file: Path, export: Path) -> float:
    split = torch.load(split_file, weights_only=False)
    entities, relations = (np.load(export / f"{name}.npy") for name in ["entities", "relations"])
    types = [label.split(":")[0] for label in (export / "entities.txt").read_text().splitlines()]
    ids = {}
    for end in ["head", "tail"]:
        offsets = np.array([[types.index(kind)] for kind in split.get(f"{end}_type", types[:1])])
        ids[end] = np.column_stack([split[end], split[f"{end}_neg"]]) + offsets
    ranks = []
    for given, missing in [("head", "tail"), ("tail", "head")]:
        queries = entities[ids[given][:, 0]] * relations[split["relation"]]
        scores = torch.from_numpy(np.einsum("qd,qnd->qn", queries, entities[ids[missing]]))
        sides = {"y_pred_pos": scores[:, 0], "y_pred_neg": scores[:, 1:]}
        ranks.append(Evaluator("ogbl-wikikg2").eval(sides)["mrr_list"])
    return float(torch.cat(ranks).mean())


def links(split_file: Path, scores_file: Path) -> float:
    """Hits@20 against one list of other pairs, or the MRR against other targets for each."""
    split = torch.load(split_file, weights_only=False)
    table = pd.read_csv(scores_file).pivot(index="source", columns="target", values="score")
    scores = torch.tensor(table.to_numpy())
    if "edge" in split:
        linked, others = (scores[tuple(split[key].T)] for key in ["edge", "edge_neg"])
        sides = {"y_pred_pos": linked, "y_pred_neg": others}
        return float(Evaluator("ogbl-ddi").eval(sides)["hits@20"])
    sources = split["source_node"]
    others = scores[sources[:, None], split["target_node_neg"]]
    sides = {"y_pred_pos": scores[sources, split["target_node"]], "y_pred_neg": others}
    return float(Evaluator("ogbl-citation2").eval(sides)["mrr_list"].mean())


def graphs(name: str, labels: Path, predictions: Path) -> float:
    """Ids are row numbers. Any number of label columns is judged by the data set's metric."""
    found = pd.read_csv(predictions, index_col="id")
    truth = pd.read_csv(labels, header=None, skip_blank_lines=False).to_numpy()[found.index]
    evaluator = graphproppred.Evaluator(name)
    evaluator.num_tasks = truth.shape[1]
    ranks = evaluator.eval_metric in ["rocauc", "ap"]
    scores = found.filter(regex=r"^p\(" if ranks else "^prediction$").to_numpy()
    given = {"y_true": truth, "y_pred": scores[:, -truth.shape[1] :]}
    return float(evaluator.eval(given)[evaluator.eval_metric])


if __name__ == "__main__":
    judges = {"top10": top10, "negatives": negatives, "links": links}
    print(judges.get(sys.argv[1], partial(graphs, sys.argv[1]))(*map(Path, sys.argv[2:])))
