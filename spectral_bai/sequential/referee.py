"""A stopping rule at work on one run."""

import numpy as np

from spectral_bai.arrays import Indices, Vector
from spectral_bai.model.setting import Setting
from spectral_bai.oracles.analytic import AnalyticOracle
from spectral_bai.sequential.examination import Examination
from spectral_bai.sequential.joint_test import JointTest
from spectral_bai.sequential.pair_test import PairTest
from spectral_bai.sequential.strategy import Tally, Verdict
from spectral_bai.sequential.stretch import Stretch

SHORTEST_WINDOW = 512


class Referee:
    """Holds the evidence and tests it, from the time that every arm has a reward."""

    def __init__(self, setting: Setting, pair: PairTest | None, joint: JointTest | None) -> None:
        self.evidence = Tally(setting.size)
        self.pair, self.joint = pair, joint
        self._oracle = AnalyticOracle(setting)
        self._last: Examination | None = None
        self._window = self._shortest_window = max(SHORTEST_WINDOW, setting.size)

    def examine(self, counts: Vector, means: Vector) -> Examination:
        """The tests at any positive counts and any means."""
        return Examination(self._oracle, self.pair, self.joint, counts, means)

    def decide(self) -> Verdict | None:
        """The verdict on the evidence as it stands."""
        if not self.evidence.counts.all():
            return None
        self._last = self.examine(self.evidence.counts, self.evidence.means)
        return self._last.verdict

    def step_through(self, arms: Indices, rewards: Vector) -> tuple[Verdict | None, int]:
        """Add the rewards, and return what `decide` after each of them would first have said, and after how many."""
        verdict, done = None, 0
        while verdict is None and done < len(arms):
            window = slice(done, min(done + self._window, len(arms)))
            quiet = self._quiet_steps(arms[window], rewards[window])
            taken = slice(done, min(done + quiet + 1, window.stop))
            self.evidence.add(arms[taken], rewards[taken])
            if done + quiet < window.stop:
                verdict = self.decide()
                self._window = max(self._shortest_window, 4 * quiet)
            else:
                self._window = max(self._window, 2 * quiet)
            done = taken.stop
        if done < len(arms):
            self.evidence.add(arms[done:], rewards[done:])
        return verdict, done

    def _quiet_steps(self, arms: Indices, rewards: Vector) -> int:
        if self._last is not None:
            return 0 if self._last.verdict else self._last.quiet_steps(Stretch(self.evidence, arms, rewards))
        first_rewards = np.where(self.evidence.counts > 0, 0, len(arms))
        np.minimum.at(first_rewards, arms, np.arange(len(arms)))
        return int(first_rewards.max())
