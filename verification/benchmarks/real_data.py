"""The real instances. A data folder holds one folder for each, with `means.csv` and, for a graph, `edges.csv`."""

from pathlib import Path

import spectral_bai as sb
from spectral_bai.files import read_graph, read_means
from spectral_bai.model.questions import Question

REAL_GRAPHS = {
    "molene_37": (0.25, 31.0),
    "pkis2_acvrl1_189": (0.2, 91.0),
    "ne_us_temp_356": (0.25, 1460.0),
    "svm_grid_1400": (0.0002, 3.72),
}
"""ε and R of each."""


def real_problem(folder: Path, question: Question, smoothness: float | None = None) -> sb.Problem:
    """The folder's means, with its graph if R is given."""
    means = read_means(folder / "means.csv")
    graph = None if smoothness is None else read_graph(folder / "edges.csv", list(means))
    return sb.Problem(means, question, graph=graph, smoothness=smoothness)
