"""Kocák & Garivier, section 6."""

import math
from pathlib import Path

import numpy as np

import spectral_bai as sb
from spectral_bai import plots
from verification import thresholds
from verification.experiments.curves import PAPER_RULE, PROVEN_RULE, Effort, Point, draw, new_figure, save

DELTA = 0.1
"""The paper does not give its own."""
TRUE_BOUNDS = (0.1, 0.12, 0.15, 0.2, 0.3, 0.5)
FALSE_BOUNDS = (0.01, 0.025, 0.05, 0.075, 0.09)
"""Below μᵀLμ = 0.1 the means are outside the model: T* can be computed, but no run has a guarantee."""


def figure_1(effort: Effort, folder: Path) -> None:
    """T* and the stopping time against R."""
    strategies = {
        PAPER_RULE: sb.TrackAndStop(stopping=thresholds.paper),
        PROVEN_RULE: sb.TrackAndStop(),
        "betting": sb.Betting(),
    }
    bounds = FALSE_BOUNDS + TRUE_BOUNDS
    times = {bound: sb.solve(sb.examples.paper(bound, estimated=True)).characteristic_time for bound in bounds}
    points: list[Point] = []
    for bound in TRUE_BOUNDS:
        points += effort.stopping_times(strategies, bound, sb.examples.paper(bound), DELTA)
        points.append(Point("T* log(1/δ)", bound, times[bound] * -math.log(DELTA)))

    figure = new_figure(9.0)
    left, right = figure.subplots(1, 2)
    plots.time_against_smoothness(sb.examples.paper(), np.array(bounds), ax=left)
    draw(right, points)
    right.set(xlabel="R", ylabel="samples", ylim=(0, None), title=f"δ = {DELTA}, {effort.runs} runs a point")
    save(folder, "figure-1", "R", figure, points + [Point("T*", *pair) for pair in times.items()])
