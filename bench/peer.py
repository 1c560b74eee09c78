"""Runs one workload of the peers' scripts, at their own size or at one that suits a GPU.

It measures once for each line of its input, so that others can take turns with it.
"""

import argparse
import importlib
import json
import resource
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

Workload = Callable[[], tuple[float, str]]

LARGE_QUERIES = 16_384
LARGE_GRAPHS = 512


def embeddings(job: str, score: str, args: argparse.Namespace) -> Workload:
    peer: Any = importlib.import_module("kge_torch")
    data = peer.read(args.data / "kg/fb15k-237")
    if job == "train":
        peer.BATCH = LARGE_QUERIES if args.large else peer.BATCH
        return lambda: (peer.train_torch(score, data, args.device), "triples/s")
    size = {"n_query": LARGE_QUERIES} if args.large else {}
    return lambda: (peer.rank_torch(score, data, args.device, **size), "queries/s")


def network(job: str, layer: str, args: argparse.Namespace) -> Workload:
    peer: Any = importlib.import_module("gnn_pyg")
    if job == "node":
        return lambda: peer.node(layer, args.data, args.device)
    if job == "temporal" or not args.large:
        return lambda: getattr(peer, job)(args.data, args.device)
    loader = peer.DataLoader
    peer.DataLoader = lambda graphs, _: loader(graphs, LARGE_GRAPHS)

    def run() -> tuple[float, str]:
        # The script counts 32 graphs for a step.
        rate, unit = peer.graph(args.data, args.device, n_graph=20 * LARGE_GRAPHS)
        return rate * LARGE_GRAPHS / 32, unit

    return run


def relational(job: str, model: str, args: argparse.Namespace) -> Workload:
    run = getattr(importlib.import_module("relational_pyg"), f"{job}_{model}")
    return lambda: run(args.data, args.device)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="as `graphburn bench` has it")
    parser.add_argument("data", type=Path)
    parser.add_argument("peers", type=Path)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--large", action="store_true")
    args = parser.parse_args()
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(args.peers))
    job, model = args.name.split("-", 1)
    kinds: dict[str, Callable[[str, str, argparse.Namespace], Workload]]
    kinds = {"train": embeddings, "rank": embeddings}
    kinds |= {"typed": relational, "rec": relational, "path": relational}
    run = kinds.get(job, network)(job, model, args)
    if args.device != "cpu" and job == "rank":
        run()  # It times its first call, which on a GPU also loads the libraries.
    for _ in sys.stdin:
        value, unit = run()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        print(json.dumps({"value": float(value), "unit": unit, "peak": peak}), flush=True)


if __name__ == "__main__":
    main()
