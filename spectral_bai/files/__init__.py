"""Means, graphs and observations from the files that people have, and CSV that is safe to open."""

from spectral_bai.files.graphs import read_graph
from spectral_bai.files.means import read_arms, read_means, read_sigma
from spectral_bai.files.sheets import Format

__all__ = ["Format", "read_arms", "read_graph", "read_means", "read_sigma"]
