import itertools

import numpy as np
import pytest

import spectral_bai as sb


def top_two_of(arms):
    """The best two arms: wrong wherever an arm outside beats one inside by 0.2."""
    unit = np.eye(arms)
    return sb.Custom(
        {
            frozenset(top): [(unit[out] - unit[inside], 0.2) for inside in top for out in range(arms) if out not in top]
            for top in itertools.combinations(range(arms), 2)
        }
    )


QUESTIONS = {
    "best": sb.EpsilonBest(0.3),
    "exact best": sb.EpsilonBest(0.0),
    "least": sb.EpsilonBest(0.3, minimize=True),
    "all": sb.AllGood(0.65),
    "all least": sb.AllGood(0.65, minimize=True),
    "all multiplicative": sb.AllGood(0.33, multiplicative=True),
    "all multiplicative least": sb.AllGood(0.9, multiplicative=True, minimize=True),
    "top two": top_two_of(4),
}


@pytest.fixture(params=QUESTIONS)
def question(request):
    return QUESTIONS[request.param]


@pytest.fixture(params=["no graph", "path"])
def problem(request, question):
    """An easy instance of every question, with unequal σ, with and without a graph."""
    known = {"graph": np.eye(4, k=1) + np.eye(4, k=-1), "smoothness": 1.0} if request.param == "path" else {}
    return sb.Problem([0.7, 1.0, 1.7, 2.0], question, sigma=[0.5, 1.0, 0.7, 0.6], **known)
