"""The readers and the graph helpers. Reading should take time linear in the file."""

import itertools
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import openpyxl
import scipy.io
from scipy import sparse

from spectral_bai import graphs
from spectral_bai.files import read_graph, read_means
from spectral_bai.files.output import write_csv
from spectral_bai.model.arms import Arms
from spectral_bai.model.graph_input import as_graph
from verification.benchmarks.measure import Row, seconds

Work = Callable[[], object]

LINEAR = 1.5
"""The most that the time a row may grow over a tenfold step in size: caches make even a linear pass a little slower."""


def _means(size: int) -> list[tuple[str, float]]:
    return [(f"compound {arm}", mean) for arm, mean in enumerate(np.random.default_rng(0).normal(size=size).tolist())]


def _edges(size: int) -> tuple[int, list[tuple[int, int, float]]]:
    """A count of arms, and random edges among a tenth or more of their pairs."""
    rng, arms = np.random.default_rng(0), min(int(4.4 * size**0.5), 5000)
    pairs = rng.permutation(np.transpose(np.triu_indices(arms, 1)))[:size].T.tolist()
    return arms, list(zip(pairs[0], pairs[1], rng.random(size).tolist(), strict=True))


def _means_csv(path: Path, size: int) -> Work:
    write_csv(path, ["arm", "mean"], _means(size))
    return partial(read_means, path)


def _means_european(path: Path, size: int) -> Work:
    lines = "".join(f"{arm};{mean}\r\n" for arm, mean in _means(size))
    path.write_bytes(("Résultats\r\nArm;Mean\r\n" + lines.replace(".", ",")).encode("utf-8-sig"))
    return partial(read_means, path)


def _means_workbook(path: Path, size: int) -> Work:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in itertools.chain([("arm", "mean")], _means(size)):
        sheet.append(row)
    book.save(path)
    return partial(read_means, path)


def _edge_list(path: Path, size: int) -> Work:
    arms, edges = _edges(size)
    path.write_text("source,target,weight\n" + "".join(f"{a},{b},{weight}\n" for a, b, weight in edges))
    return partial(read_graph, path, arms)


def _labelled_matrix(path: Path, size: int) -> Work:
    arms = round(size**0.5)
    weights = np.random.default_rng(0).random((arms, arms))
    rows = (f"{arm}," + ",".join(map(str, row)) for arm, row in enumerate((weights + weights.T).tolist()))
    path.write_text("\n".join(["," + ",".join(map(str, range(arms))), *rows]))
    return partial(read_graph, path, arms)


def _matrix_market(path: Path, size: int) -> Work:
    arms, edges = _edges(size)
    heads, tails, weights = map(np.array, zip(*edges, strict=True))
    with path.open("wb") as file:
        scipy.io.mmwrite(file, sparse.coo_array((weights, (tails, heads)), shape=(arms, arms)), symmetry="symmetric")
    return partial(read_graph, path, arms)


def _networkx(size: int) -> tuple[int, "nx.Graph[int]"]:
    arms, edges = _edges(size)
    return arms, nx.Graph((a, b, {"weight": weight}) for a, b, weight in edges)


def _graphml(path: Path, size: int) -> Work:
    arms, graph = _networkx(size)
    nx.write_graphml(graph, path)
    return partial(read_graph, path, arms)


_READERS: list[tuple[str, str, Callable[[Path, int], Work], int]] = [
    ("means, CSV", "rows", _means_csv, 10**6),
    ("means, semicolons and decimal commas", "rows", _means_european, 10**6),
    ("means, xlsx", "rows", _means_workbook, 10**5),
    ("edge list", "rows", _edge_list, 10**6),
    ("labelled matrix", "cells", _labelled_matrix, 10**6),
    ("Matrix Market", "entries", _matrix_market, 10**6),
    ("GraphML", "edges", _graphml, 10**5),
]


def rows(data: Path | None) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        for name, unit, prepare, largest in _READERS:
            sizes = (100, largest // 10, largest)
            times = [seconds(prepare(Path(folder) / "input", size), budget=0.3 + 2e-6 * size) for size in sizes]
            for size, time in zip(sizes, times, strict=True):
                yield Row(f"read {name}, {size:,} {unit}", 1e3 * time, "ms")
            growth = times[2] / times[1] / 10
            yield Row(f"read {name}: time for each of {largest:,} {unit}, over a tenth as many", growth, "×", LINEAR)
    for size in (100, 10**4, 10**5):
        arms, graph = _networkx(size)
        yield Row(f"check a networkx graph, {size:,} edges", 1e3 * seconds(partial(as_graph, graph, Arms(arms))), "ms")
    for arms in (11, 500, 5000):
        build = partial(graphs.nearest_neighbours, np.random.default_rng(0).random((arms, 10)))
        yield Row(f"5 nearest neighbours in 10 dimensions, K = {arms:,}", 1e3 * seconds(build), "ms")
        check = partial(as_graph, build().toarray(), Arms(arms))
        yield Row(f"check that graph as a dense matrix, K = {arms:,}", 1e3 * seconds(check), "ms")
    if data is not None:
        grid = data / "svm_grid_1400"
        time = seconds(lambda: read_graph(grid / "edges.csv", read_means(grid / "means.csv")))
        yield Row("read the means and edges of the 1,400-arm grid search", 1e3 * time, "ms")
