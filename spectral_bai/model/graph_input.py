"""From the graphs that users hold to a `Graph` on their arms."""

from typing import Any

import numpy as np
from scipy import sparse

from spectral_bai.errors import InvalidInput
from spectral_bai.model.arms import Arms
from spectral_bai.model.graph import Graph


def as_graph(graph: Any, arms: Arms) -> Graph:
    """A networkx graph, matched by name, or a dense or sparse weight matrix, matched by position."""
    if isinstance(graph, Graph):
        return graph
    if hasattr(graph, "edges"):
        matrix = sparse.lil_array((len(arms), len(arms)))
        for head, tail, weight in graph.edges(data="weight", default=1.0):
            a, b = arms.position(head), arms.position(tail)
            matrix[a, b] = matrix[b, a] = weight
        graph = matrix
    weights = sparse.csr_array(graph if sparse.issparse(graph) else np.asarray(graph), dtype=np.float64)
    if weights.shape != (len(arms), len(arms)) or (weights != weights.T).nnz or (weights.data < 0).any():
        raise InvalidInput(f"the graph must be a symmetric {len(arms)} × {len(arms)} matrix of non-negative weights")
    upper = sparse.triu(weights, k=1, format="coo")
    upper.eliminate_zeros()
    return Graph(len(arms), upper.row.astype(np.int64), upper.col.astype(np.int64), upper.data)
