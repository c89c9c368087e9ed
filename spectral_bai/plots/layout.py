"""Where to draw the nodes of a graph. Nothing is random, so a picture can be made again."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from spectral_bai.arrays import Indices, Matrix
from spectral_bai.graphs import weight_matrix
from spectral_bai.model.graph import Graph

PIVOTS = 30
STRONGEST = 8
MOST_REFINED = 400
"""Stress majorisation takes K² a step, so larger components keep the first guess."""


def path_order(graph: Graph | None) -> Indices | None:
    """The arms from end to end if the graph is a path, and otherwise None."""
    if graph is None or not 0 < len(graph.weights) == graph.size - 1 or graph.component_count > 1:
        return None
    degrees = np.bincount(np.concatenate([graph.heads, graph.tails]))
    if degrees.max() > 2:
        return None
    return csgraph.depth_first_order(weight_matrix(graph), int(degrees.argmin()))[0].astype(np.int64)


def spread(graph: Graph) -> Matrix:
    """A point an arm, whose distances follow the number of edges between arms. Components are set in rows."""
    edges, points = _backbone(graph), np.zeros((graph.size, 2))
    sizes = np.bincount(graph.components)
    width, left, top, height = 1.3 * np.sqrt(graph.size), 0.0, 0.0, 0.0
    for component in np.argsort(-sizes, kind="stable"):
        members, side = np.flatnonzero(graph.components == component), np.sqrt(sizes[component])
        if left + side > width:
            left, top, height = 0.0, top + height, 0.0
        if len(members) > 1:
            local = _connected(sparse.csr_array(edges[members][:, members]))
            points[members] = (
                (local - (local.max(axis=0) + local.min(axis=0)) / 2) * (side - 0.8) / np.ptp(local, axis=0).max()
            )
        points[members] += left + side / 2, -top - side / 2
        left, height = left + side, max(height, side)
    return points


def _backbone(graph: Graph) -> Any:
    """The edges that shape the picture. In a dense graph, each arm's strongest, and a tree that keeps it together."""
    edges = weight_matrix(graph)
    if len(graph.weights) <= 2 * STRONGEST * graph.size or not np.ptp(graph.weights):
        return edges
    dense = edges.toarray()
    strong = dense * (dense >= np.partition(dense, -STRONGEST, axis=1)[:, [-STRONGEST]])
    kept = sparse.csr_array(strong) - csgraph.minimum_spanning_tree(-sparse.triu(edges))
    return sparse.csr_array(kept + kept.T)


def _connected(edges: Any) -> Matrix:
    """Classical scaling of the distances to a few far-apart arms, refined on all distances if the graph is small."""
    size = edges.shape[0]
    distances = [csgraph.dijkstra(edges, indices=[0], unweighted=True)[0]]
    while len(distances) < min(size, PIVOTS):
        furthest = np.min(distances, axis=0).argmax(keepdims=True)
        distances.append(csgraph.dijkstra(edges, indices=furthest, unweighted=True)[0])
    squares = np.square(distances).T
    squares -= squares.mean(axis=0)
    squares -= squares.mean(axis=1, keepdims=True)
    directions, strengths, _ = np.linalg.svd(squares, full_matrices=False)
    points: Matrix = directions[:, :2] * np.sqrt(strengths[:2])
    # Arms with the same distances would coincide: a sunflower pattern parts them.
    turns = np.sqrt(np.arange(size) / size) * np.exp(2.399963j * np.arange(size))
    points = points / np.ptp(points, axis=0).max() * np.max(distances) + 0.3 * np.column_stack([turns.real, turns.imag])
    return _relaxed(points, csgraph.dijkstra(edges, unweighted=True)) if size <= MOST_REFINED else points


def _relaxed(points: Matrix, distances: Matrix) -> Matrix:
    """Lower Σ (‖x_a − x_b‖ − d_ab)²/d_ab² by majorisation."""
    pulls = (distances > 0) / np.maximum(distances, 1)
    inverse = np.linalg.inv(np.diag((pulls**2).sum(axis=1)) - pulls**2 + 1 / len(points))
    for _ in range(50):
        apart = np.hypot(*(np.subtract.outer(axis, axis) for axis in points.T))
        forces = pulls / np.maximum(apart, 1e-9)
        points = inverse @ (forces.sum(axis=1, keepdims=True) * points - forces @ points)
    return points
