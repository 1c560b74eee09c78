"""Has pandas, Arrow, NetworkX and SciPy write small generated graphs in each of their formats.

usage: python exports.py FOLDER
"""

import sys
from datetime import date
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import networkx as nx
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import scipy

NODES = 24


def write_graph(root: Path) -> None:
    """One labelled graph with weights. Its edges are in the order that NetworkX keeps."""
    graph = nx.Graph()
    for node in range(NODES):
        graph.add_node(f"n{node}", size=node % 3 + node / 8, label="abc"[node % 3])
    for node in range(NODES - 6):
        for step in [3, 5]:
            graph.add_edge(f"n{node}", f"n{node + step}", weight=1 + node % 4 / 2)
    nodes = pd.DataFrame([{"id": id, **values} for id, values in graph.nodes(data=True)])
    edges = nx.to_pandas_edgelist(graph)

    for name in ["csv", "parquet", "arrow", "jsonl", "parts"]:
        (root / name).mkdir(parents=True)
    nx.write_graphml(graph, root / "graph.graphml")
    with pd.ExcelWriter(root / "graph.xlsx") as workbook:
        nodes.to_excel(workbook, sheet_name="Nodes", index=False)
        edges.to_excel(workbook, sheet_name="Edges", startrow=2, startcol=1)
    nodes.set_index("id").to_parquet(root / "parquet/nodes.parquet", compression="brotli")
    edges.to_parquet(root / "parquet/edges.parquet", compression="zstd", index=True)
    for name, table in [("nodes", nodes), ("edges", edges)]:
        table.to_csv(root / f"csv/{name}.csv", index=False)
        table.to_feather(root / f"arrow/{name}.arrow")
        table.to_json(root / f"jsonl/{name}.jsonl", orient="records", lines=True)
        parts = root / f"parts/{name}.parquet"
        parts.mkdir()
        (parts / "_SUCCESS").touch()
        for part, rows in enumerate([table[:10], table[10:]]):
            rows.to_parquet(parts / f"part-{part:05}.snappy.parquet", index=False)
    scipy.io.mmwrite(root / "graph.mtx", nx.to_scipy_sparse_array(graph), symmetry="symmetric")


def write_types(root: Path) -> None:
    """Triples whose ends are UUIDs and decimals, beside columns that no role can use."""
    rows = range(3)
    columns = {
        "head": pa.array([UUID(int=row + 128).bytes for row in rows], pa.uuid()),
        "relation": pa.array(["likes"] * 3).dictionary_encode(),
        "tail": pa.array([Decimal(25 + row) for row in rows], pa.decimal128(38, 0)),
        "tags": [["a"], [], ["b", "c"]],
        "until": [date.max] * 3,
        "details": [{"by": "hand"}] * 3,
    }
    pq.write_table(pa.table(columns), root / "types.parquet")


def write_bombs(root: Path) -> None:
    """A few kilobytes that unpack to 400 million rows, or to 40 MB."""
    nothing = pa.table({name: pa.nulls(400_000_000) for name in ["source", "target"]})
    pq.write_table(
        nothing, root / "bomb.parquet", row_group_size=1 << 26, max_rows_per_page=1 << 26
    )
    zeros = pa.table({name: pa.repeat(0, 2_500_000) for name in ["source", "target"]})
    options = pa.ipc.IpcWriteOptions(compression="zstd")
    with pa.ipc.new_file(root / "bomb.arrow", zeros.schema, options=options) as file:
        file.write_table(zeros)


if __name__ == "__main__":
    target = Path(sys.argv[1])
    write_graph(target)
    write_types(target)
    write_bombs(target)
