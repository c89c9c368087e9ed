"""Names as text, files, layouts, and what importing costs."""

import os
import subprocess
import sys
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import pdist, squareform

import spectral_bai as sb
from spectral_bai import graphs, plots
from spectral_bai.plots.layout import spread

NAMES = ["$x^$", "<b>&amp;", r"\$\frac$"]


def svg_texts(path):
    return ["".join(text.itertext()) for text in ElementTree.parse(path).findall(".//{*}text")]


@pytest.mark.parametrize("graph", [None, graphs.path(3), np.ones((3, 3))], ids=["none", "path", "triangle"])
def test_names_stay_text(graph, tmp_path):
    means = dict(zip(NAMES, [1, 0.5, 0], strict=True))
    problem = sb.Problem(means, sb.EpsilonBest(0.1), graph=graph, smoothness=None if graph is None else 2)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        plots.save_summary(sb.solve(problem), tmp_path / "names.svg")
    texts = svg_texts(tmp_path / "names.svg")
    assert [texts.count(name) for name in NAMES] == [2, 2, 2]
    assert any(text.startswith("<b>&amp; beats $x^$") for text in texts)


@settings(max_examples=10)
@given(st.lists(st.text("$\\^_{}<&\n\x00\ud800 a", max_size=30), min_size=2, max_size=2, unique=True), st.booleans())
def test_any_names_make_a_well_formed_picture(tmp_path, names, tied):
    plots.save_summary(sb.solve(sb.Problem({names[0]: 1, names[1]: tied}, sb.EpsilonBest(0))), tmp_path / "any.svg")
    assert ElementTree.parse(tmp_path / "any.svg").getroot().tag.endswith("svg")


@pytest.mark.parametrize(
    ("name", "start"), [("a.PNG", b"\x89PNG"), ("a.pdf", b"%PDF"), ("a.jpg", b"\xff\xd8"), ("a.webp", b"RIFF")]
)
def test_the_extension_picks_the_format(name, start, tmp_path):
    plots.save_summary(sb.solve(sb.examples.slides()), tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)
    assert os.listdir(tmp_path) == [name]


@pytest.mark.parametrize(
    ("name", "message"), [("a.csv", "must end in"), ("a", "must end in"), ("no/a.png", "no folder")]
)
def test_a_bad_path_is_refused_and_nothing_is_lost(name, message, tmp_path):
    (tmp_path / "a.csv").write_text("precious")
    with pytest.raises(sb.InvalidInput, match=message):
        plots.save_summary(sb.solve(sb.examples.slides()), tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


def test_matplotlib_and_pyplot_load_only_when_needed(tmp_path):
    script = """
import sys, spectral_bai as sb
solution = sb.solve(sb.examples.paper())
solution._repr_html_()
assert "matplotlib" not in sys.modules
from spectral_bai import plots
plots.save_summary(solution, "summary.png")
assert "matplotlib.pyplot" not in sys.modules
assert plots.weights(solution).figure is sys.modules["matplotlib.pyplot"].gcf()
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=os.environ | {"MPLBACKEND": "agg"}, check=True)


def graph_of(weights):
    return sb.Problem(np.zeros(weights.shape[0]), sb.EpsilonBest(1), graph=weights, smoothness=1).setting.graph


@pytest.mark.parametrize("shape", [(4, 5), (30, 40)])
def test_a_grid_is_laid_out_as_a_grid(shape):
    true = np.indices(shape).reshape(2, -1).T
    assert np.corrcoef(pdist(spread(graph_of(graphs.grid(*shape)))), pdist(true))[0, 1] > 0.97


def test_a_dense_kernel_is_laid_out_by_its_strong_edges():
    true = np.random.default_rng(0).random((100, 2))
    kernel = np.exp(-(squareform(pdist(true)) ** 2))
    assert np.corrcoef(pdist(spread(graph_of(kernel))), pdist(true))[0, 1] > 0.9


def test_components_and_twins_do_not_overlap():
    star = np.zeros((8, 8))
    star[0, 1:] = star[1:, 0] = 1
    graph = graph_of(sparse.block_diag([star, np.ones((4, 4)), graphs.path(2), np.zeros((3, 3))], format="csr"))
    points = spread(graph)
    assert pdist(points).min() > 0.05 * np.ptp(points)
    for component in range(graph.component_count):
        inside, outside = points[graph.components == component], points[graph.components != component]
        assert not ((inside.min(axis=0) <= outside) & (outside <= inside.max(axis=0))).all(axis=1).any()
