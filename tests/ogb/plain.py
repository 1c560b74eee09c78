"""Prints scikit-learn's figures for a table of nodes with a rare class, as JSON.

usage: python plain.py NODES.csv PREDICTIONS.csv   (of the test split)
"""

import json
import sys

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score


def figures(truth: NDArray[np.bool_], scores: NDArray[np.float64]) -> dict[str, float]:
    found = {
        "roc_auc": roc_auc_score(truth, scores),
        "average_precision": average_precision_score(truth, scores),
    }
    for percent in (1, 5, 10):
        top = truth[np.argsort(-scores)][: round(len(truth) * percent / 100)]
        found[f"precision@{percent}%"] = top.mean()
        found[f"recall@{percent}%"] = top.sum() / truth.sum()
    return found


def main() -> None:
    nodes, predictions = (pd.read_csv(path, index_col="id") for path in sys.argv[1:])
    columns = nodes.drop(columns=["label", "split"])
    known = columns[nodes.split == "train"]
    columns = (columns - known.mean()) / known.std(ddof=0)
    is_fraud = nodes.label == "fraud"
    linear = LogisticRegression(tol=1e-8).fit(columns.loc[known.index], is_fraud[known.index])
    truth = is_fraud[predictions.index].to_numpy()
    scores = {
        "model": predictions["p(fraud)"].to_numpy(),
        "linear": linear.decision_function(columns.loc[predictions.index]),
    }
    print(json.dumps({name: figures(truth, own) for name, own in scores.items()}))


if __name__ == "__main__":
    main()
