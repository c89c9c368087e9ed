"""From the graphs that users hold to a `Graph` on their arms. Every form becomes a `Listing`, which is checked once."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from spectral_bai.arrays import Indices, Mask, Vector
from spectral_bai.errors import InvalidInput
from spectral_bai.model.arms import Arms
from spectral_bai.model.graph import MAX_ARMS_WITH_GRAPH, Graph
from spectral_bai.model.numbers import number

AGREEMENT = 1e-9
"""Two listings of an edge agree if they are this close, relative to the weight: a computed kernel has rounding."""


def check_size(arms: int) -> None:
    """Refuse more arms than the methods for a graph can hold."""
    if arms > MAX_ARMS_WITH_GRAPH:
        raise InvalidInput(f"with a graph the limit is {MAX_ARMS_WITH_GRAPH:,} arms, and there are {arms:,}")


@dataclass(frozen=True, eq=False)
class Listing:
    """Edges as their source lists them, between arms' positions: with loops, zeros, repeats and any mistakes.

    `place(i)` says where entry i came from. In a `matrix` what is left out is 0, so both triangles must agree.
    """

    arms: Arms
    heads: Indices
    tails: Indices
    weights: Vector
    place: Callable[[int], str]
    matrix: bool = False

    def graph(self) -> Graph:
        """Each edge once, in a fixed order, without loops and zeros."""
        size, weights = len(self.arms), self.weights
        proper = self.heads != self.tails
        self._refuse(proper & ~np.isfinite(weights), "which is not a finite number")
        negative = proper & (weights < 0)
        if negative.any() and self.matrix and self._is_laplacian(proper):
            raise InvalidInput(
                f"{self.place(int(negative.argmax()))}: this looks like a Laplacian, with a positive diagonal and "
                "negative entries off it. Give the weights W = diag(L) − L instead"
            )
        self._refuse(negative, "but weights cannot be negative")
        entries = np.flatnonzero(proper & (weights > 0) if self.matrix else proper)
        heads, tails = self.heads[entries], self.tails[entries]
        keys = np.minimum(heads, tails) * size + np.maximum(heads, tails)
        edges, first, edge_of = np.unique(keys, return_index=True, return_inverse=True)
        first = entries[first]
        clash = abs(weights[entries] - weights[first][edge_of]) > AGREEMENT * weights[entries]
        if clash.any():
            raise self._clash(int(entries[clash.argmax()]), int(first[edge_of[clash.argmax()]]))
        if self.matrix:
            listed = np.zeros((2, len(edges)), dtype=np.bool_)
            listed[(heads < tails).astype(np.intp), edge_of] = True
            if not (both_ways := listed.all(axis=0)).all():
                raise self._clash(int(first[both_ways.argmin()]), None)
        kept = weights[first] > 0
        return Graph(size, edges[kept] // size, edges[kept] % size, weights[first][kept])

    def _ends(self, entry: int) -> tuple[Hashable, Hashable]:
        return self.arms.names[self.heads[entry]], self.arms.names[self.tails[entry]]

    def _refuse(self, wrong: Mask, why: str) -> None:
        if wrong.any():
            entry = int(wrong.argmax())
            head, tail = self._ends(entry)
            raise InvalidInput(
                f"{self.place(entry)}: the edge between {head!r} and {tail!r} has weight {self.weights[entry]:g}, {why}"
            )

    def _is_laplacian(self, proper: Mask) -> bool:
        return bool((self.weights[proper] <= 0).all() and (self.weights[~proper] > 0).any())

    def _clash(self, entry: int, other: int | None) -> InvalidInput:
        head, tail = self._ends(entry)
        here, there = self.weights[entry], 0.0 if other is None else self.weights[other]
        if self.matrix and (other is None or self.heads[other] != self.heads[entry]):
            return InvalidInput(
                f"{self.place(entry)}: the matrix is not symmetric: from {head!r} to {tail!r} it has {here:.12g}, but "
                f"the other way {there:.12g}. A similarity has no direction; (W + Wᵀ)/2 is one way to remove it"
            )
        earlier = "" if other is None or self.place(other) == self.place(entry) else f" ({self.place(other)})"
        return InvalidInput(
            f"{self.place(entry)}: the edge between {head!r} and {tail!r} is listed with two different weights, "
            f"{here:.12g} and {there:.12g}{earlier}"
        )


def as_graph(graph: Any, arms: Arms) -> Graph:
    """A networkx graph or a labelled DataFrame, matched by name, or a dense or sparse matrix, matched by position."""
    check_size(len(arms))
    if isinstance(graph, Graph):
        _check_shape((graph.size, graph.size), arms)
        return graph
    if hasattr(graph, "is_multigraph"):
        return from_networkx(graph, arms)
    if hasattr(graph, "columns") and hasattr(graph, "index"):
        return _from_frame(graph, arms)
    return _from_matrix(graph, arms)


def positions(names: Sequence[Hashable], arms: Arms, place: Callable[[int], str]) -> Indices:
    """Where each of `names` stands among the arms."""
    known: dict[Hashable, int] = {}
    for name in dict.fromkeys(names):
        try:
            known[name] = arms.position(name)
        except InvalidInput as error:
            raise InvalidInput(f"{place(names.index(name))}: {error}") from None
    return np.fromiter(map(known.__getitem__, names), np.int64, len(names))


def matrix_labels(names: Sequence[Hashable], arms: Arms, place: Callable[[int], str]) -> Indices:
    """The positions of a matrix's rows or columns, each of which must be a different arm."""
    found = positions(names, arms, place)
    if (repeats := np.bincount(found, minlength=1)[found] > 1).any():
        last = int(np.flatnonzero(repeats)[-1])
        raise InvalidInput(f"{place(last)}: arm {names[last]!r} is listed more than once")
    return found


def from_networkx(graph: Any, arms: Arms, source: str = "the graph", weight: str | None = "weight") -> Graph:
    """Weights are the attribute `weight`, or 1. Directions are ignored, and parallel edges must agree."""
    edges = list(graph.edges(data=True))
    heads, tails = (positions([edge[end] for edge in edges], arms, lambda _: source) for end in (0, 1))
    values = [data.get(weight, 1.0) for _, _, data in edges]
    for (head, tail, _), value in zip(edges, values, strict=True):
        if not isinstance(value, float):
            number(value, f"{source}: the weight of the edge between {head!r} and {tail!r}")
    return Listing(arms, heads, tails, np.array(values, dtype=np.float64), lambda _: source).graph()


def from_labelled(matrix: Any, rows: Indices, columns: Indices, arms: Arms, place: Callable[[int], str]) -> Graph:
    """A matrix whose rows and columns stand for the arms at these positions. `place` locates a row."""
    if matrix.dtype.kind not in "biuf":
        raise InvalidInput(f"{place(0)}: weights must be real numbers, not {matrix.dtype}")
    entries = sparse.csr_array(matrix.astype(np.float64)).tocoo()  # by way of CSR, which adds up a COO's repeats
    heads, tails = rows[entries.row], columns[entries.col]
    return Listing(arms, heads, tails, entries.data, lambda entry: place(int(entries.row[entry])), matrix=True).graph()


def _from_matrix(matrix: Any, arms: Arms) -> Graph:
    matrix = matrix if sparse.issparse(matrix) else _dense(matrix)
    _check_shape(matrix.shape, arms)
    order = np.arange(len(arms))
    return from_labelled(matrix, order, order, arms, lambda _: "the graph")


def _from_frame(frame: Any, arms: Arms) -> Graph:
    if frame.shape[0] != frame.shape[1]:
        raise InvalidInput(
            f"a DataFrame of weights must be square, with the arms as its index and columns, not {frame.shape}; "
            "for a table of edges use networkx.from_pandas_edgelist"
        )
    rows = matrix_labels(list(frame.index), arms, lambda _: "the graph's index")
    columns = matrix_labels(list(frame.columns), arms, lambda _: "the graph's columns")
    return from_labelled(_dense(frame), rows, columns, arms, lambda _: "the graph")


def _dense(matrix: Any) -> Any:
    if np.ma.is_masked(matrix):
        raise InvalidInput("the graph has masked weights; fill them with 0 where there is no edge")
    try:
        array = np.asarray(matrix)
        if array.ndim:
            return array.astype(np.float64) if array.dtype.kind == "O" else array
    except (TypeError, ValueError) as error:
        raise InvalidInput(f"the graph is not a matrix of numbers: {error}") from None
    raise InvalidInput(
        f"the graph must be a networkx graph or a matrix of weights, not {type(matrix).__name__} "
        "(spectral_bai.files.read_graph reads a file)"
    )


def _check_shape(shape: tuple[int, ...], arms: Arms) -> None:
    if shape != (len(arms), len(arms)):
        raise InvalidInput(
            f"the graph has shape {' × '.join(map(str, shape))}, but a matrix of weights on these arms is "
            f"{len(arms)} × {len(arms)}"
        )
