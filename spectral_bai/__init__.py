"""Certified characteristic times and proven stopping rules for ε-best and all-ε-good arm identification."""

from spectral_bai import examples
from spectral_bai.errors import InvalidInput, NotApplicable, NotConverged, SolverFailure
from spectral_bai.model.custom import Custom
from spectral_bai.model.pieces import Piece
from spectral_bai.model.problem import Problem
from spectral_bai.model.questions import AllGood, EpsilonBest
from spectral_bai.oracles.response import BestResponse, best_response
from spectral_bai.solvers.automatic import Newton
from spectral_bai.solvers.closed_form import ClosedForm
from spectral_bai.solvers.cone import ConeProgram
from spectral_bai.solvers.cross_check import CrossCheck, cross_check
from spectral_bai.solvers.mirror import MirrorAscent
from spectral_bai.solvers.sample_bounds import moderate_confidence_bound, samples_at_least
from spectral_bai.solvers.solution import Round, Solution
from spectral_bai.solvers.solve import rounds, solve

__all__ = [
    "AllGood",
    "BestResponse",
    "ClosedForm",
    "ConeProgram",
    "CrossCheck",
    "Custom",
    "EpsilonBest",
    "InvalidInput",
    "MirrorAscent",
    "Newton",
    "NotApplicable",
    "NotConverged",
    "Piece",
    "Problem",
    "Round",
    "Solution",
    "SolverFailure",
    "best_response",
    "cross_check",
    "examples",
    "moderate_confidence_bound",
    "rounds",
    "samples_at_least",
    "solve",
]
