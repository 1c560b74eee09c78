"""Data for benchmarks that are given none."""

import random
from pathlib import Path


def write_graph(folder: Path, nodes: int, edges: int) -> None:
    """Random edges among nodes that have two features and a label."""
    draw = random.Random(0).randrange
    folder.mkdir()
    rows = (f"{node},{draw(100)},{draw(100)},{draw(2)}\n" for node in range(nodes))
    (folder / "nodes.csv").write_text("id,a,b,label\n" + "".join(rows))
    pairs = (f"{draw(nodes)},{draw(nodes)}\n" for _ in range(edges))
    # A line at a time, since the peak memory of a child starts at that of its parent.
    with (folder / "edges.csv").open("w") as file:
        file.write("source,target\n")
        file.writelines(pairs)
