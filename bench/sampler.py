"""The peers of `graphburn bench sample-neighbours`. Prints one JSON line for each.

usage: python sampler.py PARTITION [dgl] [pyg]

PARTITION has one part. A batch is 1,024 training nodes, with 5, then 10, then 15 neighbours a node
without replacement, as compact blocks and without features. The peers' own samplers are called
directly, with no data loader around them.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

FANOUTS = [15, 10, 5]
BATCH = 1024
Sampler = Callable[[torch.Tensor], object]


def dgl_sampler(offsets: torch.Tensor, senders: torch.Tensor) -> Sampler:
    import dgl

    graph = dgl.graph(("csc", (offsets, senders, torch.arange(len(senders)))))
    sampler = dgl.dataloading.NeighborSampler(FANOUTS)
    return lambda seeds: sampler.sample(graph, seeds)


def pyg_sampler(offsets: torch.Tensor, senders: torch.Tensor) -> Sampler:
    """It samples each node once, and not once a layer, so it draws fewer edges than the others."""
    from pyg_lib.sampler import neighbor_sample

    return lambda seeds: neighbor_sample(
        offsets, senders, seeds, FANOUTS[::-1], csc=True, return_edge_id=False
    )


def batches_per_second(sample: Sampler, train: torch.Tensor) -> float:
    times = []
    for _ in range(50):
        seeds = train[torch.randperm(len(train))[:BATCH]]
        start = time.perf_counter()
        sample(seeds)
        times.append(time.perf_counter() - start)
    return 1 / float(np.median(times))


def main() -> None:
    offsets, senders, train = (
        torch.from_numpy(np.load(Path(sys.argv[1], f"{name}.npy")).astype(np.int64).ravel())
        for name in ("part-0/offsets", "part-0/senders", "train")
    )
    samplers = {"dgl": dgl_sampler, "pyg": pyg_sampler}
    for name in sys.argv[2:] or samplers:
        value = round(batches_per_second(samplers[name](offsets, senders), train), 1)
        report = {"name": f"{name}/sample-neighbours", "value": value, "unit": "batches/s"}
        print(json.dumps(report), flush=True)


if __name__ == "__main__":
    main()
