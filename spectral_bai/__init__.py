"""Certified characteristic times and proven stopping rules for ε-best and all-ε-good arm identification."""

from spectral_bai import examples
from spectral_bai.errors import InvalidInput, NotApplicable, NotConverged, SolverFailure
from spectral_bai.model.custom import Custom
from spectral_bai.model.pieces import Piece
from spectral_bai.model.problem import Problem
from spectral_bai.model.questions import AllGood, EpsilonBest

__all__ = [
    "AllGood",
    "Custom",
    "EpsilonBest",
    "InvalidInput",
    "NotApplicable",
    "NotConverged",
    "Piece",
    "Problem",
    "SolverFailure",
    "examples",
]
