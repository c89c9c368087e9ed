"""The game on sliders. Run it with: marimo run docs/game.py"""

import marimo

__generated_with = "0.26.1"
app = marimo.App(width="medium", app_title="The game behind T*")


@app.cell
def _():
    import marimo as mo
    from matplotlib.figure import Figure

    import spectral_bai as sb
    from spectral_bai import graphs, plots

    return Figure, graphs, mo, plots, sb


@app.cell
def _(mo):
    def slider(label, start, stop, value):
        return mo.ui.slider(start, stop, 0.01, value, label=label, show_value=True, debounce=True)

    means = mo.ui.array([slider(f"mean of arm {arm}", 0, 1, mean) for arm, mean in enumerate([0.9, 0.6, 0.2])])
    epsilon = slider("tolerance ε", 0, 1, 0.2)
    smoothness = slider("smoothness R", 0, 2, 0.3)
    goal = mo.ui.radio(["one good arm", "all good arms"], "one good arm", label="Find", inline=True)
    mo.vstack(
        [
            mo.md(
                "# The game behind T*\n"
                "Three arms lie on a path. The learner shares out the samples. Nature replies with the nearest means "
                "that make the answer wrong and have a roughness of at most R. The game's value is 1/T*."
            ),
            mo.hstack([mo.vstack(list(means)), mo.vstack([epsilon, smoothness, goal])], widths="equal"),
        ]
    )
    return epsilon, goal, means, smoothness


@app.cell
def _(epsilon, goal, graphs, means, mo, sb, smoothness):
    _question = (sb.EpsilonBest if goal.value == "one good arm" else sb.AllGood)(epsilon.value)
    problem = sb.Problem(means.value, _question, graph=graphs.path(3), smoothness=smoothness.value, estimated=True)
    mo.stop(
        not problem.setting.is_smooth(problem.means),
        mo.callout(f"These means have roughness {problem.roughness:.4g}. Raise R, or bring them closer.", "warn"),
    )
    solution = sb.solve(problem)
    mo.vstack([mo.md(f"## T* = {solution.characteristic_time:,.2f}".replace("inf", "∞")), solution])
    return problem, solution


@app.cell
def _(Figure, plots, problem, sb, solution):
    figure = Figure(figsize=(11, 10), layout="constrained")
    _axes = figure.subplots(3, 2).ravel()
    _weights = [1, 1, 1] if solution.weights is None else solution.weights
    _reply = sb.best_response(problem, _weights, answer=solution.answer, against=next(iter(solution.mixture), None))
    plots.simplex(problem, resolution=20, ax=_axes[0])
    plots.best_response(problem, _reply, ax=_axes[1])
    plots.weights(solution, ax=_axes[2])
    plots.bracket(problem, rounds=20, answer=solution.answer, ax=_axes[3])
    plots.time_against_smoothness(problem, ax=_axes[4])
    plots.time_against_epsilon(problem, ax=_axes[5])
    figure  # noqa: B018
    return (figure,)


@app.cell
def _(mo):
    mo.md(
        "## Things to try\n"
        "- Lower R to the roughness of the means, 0.25 at the start. How much does the graph save?\n"
        "- Give every arm the same mean, and take R below ε². Why is no sample needed?\n"
        "- Ask for all good arms, and move ε until an arm sits on the boundary."
    )
    return


if __name__ == "__main__":
    app.run()
