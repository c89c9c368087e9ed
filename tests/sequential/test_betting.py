"""The betting strategy, as `Experiment` and `simulate` drive it."""

import numpy as np

import spectral_bai as sb


def experiment_on(problem, **options):
    setting = problem.setting
    known = {} if setting.graph is None else {"graph": weight_matrix(setting.graph), "smoothness": setting.smoothness}
    return sb.Experiment(
        setting.size, setting.question, delta=0.05, sigma=problem.sigma, strategy="betting", **known, **options
    )


def weight_matrix(graph):
    return np.diag(np.diag(graph.dense_laplacian)) - graph.dense_laplacian


def right_answers(problem):
    return {claims.answer for claims in problem.setting.candidates(problem.means)}


def test_every_question_is_answered(problem):
    runs = sb.simulate(problem, delta=0.01, runs=5, strategy="betting", rng=0, max_samples=100_000)
    assert runs.proven
    assert runs.correct.all()


def test_a_resumed_run_with_cancelled_pulls_ends_as_an_unbroken_one(problem, tmp_path):
    def run(resume_at):
        experiment, rng = experiment_on(problem), np.random.default_rng(1)
        for batch in range(10_000):
            pulls = experiment.ask_pulls()
            if batch == resume_at:
                experiment.save(tmp_path / "log.json")
                experiment = sb.Experiment.load(tmp_path / "log.json")
            for pull in pulls:
                if rng.random() < 0.2:
                    experiment.cancel(pull.arm, pull=pull.id)
                else:
                    experiment.tell(
                        pull.arm, rng.normal(problem.means[pull.arm], problem.sigma[pull.arm]), pull=pull.id
                    )
            if experiment.status != "running":
                break
        return experiment

    unbroken, resumed = run(None), run(2)
    assert resumed.strategy == sb.Betting()
    assert resumed.results == unbroken.results
    assert resumed.answer == unbroken.answer
    assert resumed.answer in right_answers(problem)
