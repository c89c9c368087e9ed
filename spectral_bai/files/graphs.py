"""Graph files. Each is matched to the arms, and checked by `model.graph_input` like a graph given in Python."""

import io
import re
from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from spectral_bai.errors import InvalidInput
from spectral_bai.files.graph_tables import UNWEIGHTED, from_table, which_weight
from spectral_bai.files.matrices import check_matched_by_position, check_no_weight_chosen
from spectral_bai.files.sheets import WORKBOOK_SIGNATURES, Format, listing
from spectral_bai.files.table import as_name
from spectral_bai.graphs import weight_matrix
from spectral_bai.model.arms import Arms
from spectral_bai.model.graph import Graph
from spectral_bai.model.graph_input import Listing, check_size, from_networkx
from spectral_bai.storage import PathLike, decode, read_bytes

if TYPE_CHECKING:
    from spectral_bai.graphs import Weights

_DECIMAL = re.compile(r"\s*-?[0-9]*\.?[0-9]+([eE][+-]?[0-9]+)?\s*")
_NETWORKX_EDGE = re.compile(r"\S+\s\S+\s\{")


def read_graph(
    path: PathLike, arms: int | Iterable[Hashable], *, weight: str | None = None, form: Format | None = None
) -> "Weights":
    """The sparse matrix of a file's weights, in the order of `arms` (names, a mapping of means, or a count).

    The content tells an edge list, a labelled matrix, Matrix Market and GraphML apart. `weight` names the column or
    attribute of weights; "none" makes every weight 1.
    """
    form = form or Format()
    given = Arms.of(arms) if hasattr(arms, "keys") else Arms(arms)
    check_size(len(given))
    named = Arms(as_name(str(name)) for name in given.names)  # in a file every name is text
    data = read_bytes(path)
    text = "" if data.startswith(WORKBOOK_SIGNATURES) else decode(data, path, form.encoding).lstrip()
    if re.match("%%MatrixMarket", text, re.IGNORECASE):
        graph = _matrix_market(text, str(path), named, weight)
    elif re.match(r"<(\?xml|graphml|!)", text):
        graph = _graphml(data, str(path), named, weight)
    elif _NETWORKX_EDGE.match(text):
        graph = _networkx_edges(text, str(path), named, weight)
    else:
        graph = from_table(data, str(path), named, weight, form)
    return weight_matrix(graph)


def _matrix_market(text: str, source: str, arms: Arms, weight: str | None) -> Graph:
    from scipy.io import mminfo, mmread

    check_no_weight_chosen(source, weight)
    content = "\n".join(text.strip().splitlines()).encode() + b"\n"
    try:
        rows, columns, entries, *_ = mminfo(io.BytesIO(content))
        fits = rows == columns == len(arms) and entries <= 2 * len(content)  # before anything of that size is allocated
        matrix = mmread(io.BytesIO(content)) if fits else None
    except (ValueError, OverflowError) as error:
        raise InvalidInput(f"{source} is not valid Matrix Market: {error}") from None
    if matrix is None:
        raise InvalidInput(
            f"{source} declares a {rows:,} × {columns:,} matrix with {entries:,} entries, "
            + ("more than it holds" if rows == columns == len(arms) else f"but there are {len(arms):,} arms")
        )
    if matrix.dtype.kind == "c":
        raise InvalidInput(f"{source}: weights must be real numbers, not complex")
    check_matched_by_position(source, arms)
    listed = sparse.coo_array(matrix)  # repeats are kept apart, so that they count once
    heads, tails = listed.row.astype(np.int64), listed.col.astype(np.int64)
    return Listing(arms, heads, tails, listed.data.astype(np.float64), lambda _: source, matrix=True).graph()


def _graphml(data: bytes, source: str, arms: Arms, weight: str | None) -> Graph:
    import networkx as nx

    try:
        graph = nx.read_graphml(io.BytesIO(data), force_multigraph=True)
    except (nx.NetworkXError, SyntaxError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InvalidInput(f"{source} is not valid GraphML: {error}") from None
    for _, _, attributes in graph.edges(data=True):
        attributes.pop("id", None)
        for name, value in graph.graph.get("edge_default", {}).items():
            attributes.setdefault(name, value)
        for name, value in attributes.items():
            if isinstance(value, str) and _DECIMAL.fullmatch(value):  # a key without a type holds text
                attributes[name] = float(value)
    return _attributed(nx.relabel_nodes(graph, _node_names(graph, source, arms)), source, arms, weight)


def _node_names(graph: Any, source: str, arms: Arms) -> dict[Hashable, str]:
    """Nodes go by their id, or by the attribute `name` or `label`: igraph and Gephi make ids up."""
    known = set(arms.names)
    namings = [{node: as_name(str(node)) for node in graph}]
    for attribute in ("name", "label"):
        naming = {node: as_name(str(name)) for node, name in graph.nodes(data=attribute) if name is not None}
        if len(set(naming.values())) == len(graph):
            namings.append(naming)
    fitting = [naming for naming in namings if known.issuperset(naming.values())]
    if any(naming != fitting[0] for naming in fitting):
        raise InvalidInput(f"{source}: the nodes' ids and their names or labels both match the arms, but differently")
    return max(namings, key=lambda naming: len(known.intersection(naming.values())))


def _networkx_edges(text: str, source: str, arms: Arms, weight: str | None) -> Graph:
    import networkx as nx

    try:
        # No line holds a line break, so nothing is a comment: # may be part of a name.
        graph = nx.parse_edgelist(text.splitlines(), comments="\n", create_using=nx.MultiGraph)
    except TypeError as error:
        raise InvalidInput(f"{source} is not a valid networkx edge list: {error}") from None
    return _attributed(nx.relabel_nodes(graph, as_name), source, arms, weight)


def _attributed(graph: Any, source: str, arms: Arms, weight: str | None) -> Graph:
    """A graph whose edges carry attributes, of which one may be the weight."""
    edges = list(graph.edges(data=True))
    present = {str(name): value for _, _, attributes in edges for name, value in attributes.items()}
    if weight is None:
        weight = next((name for name in present if name.casefold() == "weight"), UNWEIGHTED)
        numeric = [name for name, value in present.items() if isinstance(value, int | float)]
        if weight == UNWEIGHTED and numeric:
            raise which_weight(source, numeric)
    if weight == UNWEIGHTED:
        return from_networkx(graph, arms, source, None)
    if weight not in present:
        raise InvalidInput(
            f"{source}: no edge has the attribute {weight!r}; they have {listing(list(present)) or 'none'}"
        )
    for head, tail, attributes in edges:
        if weight not in attributes and head != tail:
            raise InvalidInput(f"{source}: the edge between {head!r} and {tail!r} has no {weight!r}, but others do")
    return from_networkx(graph, arms, source, weight)
