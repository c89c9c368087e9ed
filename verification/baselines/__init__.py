"""Published algorithms, as strategies for `sb.simulate`.

(ST)², FAREAST and UCB follow the simulations of Mason, Jain, Tripathy & Nowak (2020), whose interval widths have no
proof that we know of: each says `proven=False`. None of the three uses the graph.
"""

from verification.baselines.direct_tracking import DirectTracking
from verification.baselines.fareast import Fareast
from verification.baselines.st2 import ST2
from verification.baselines.ucb import UCB

__all__ = ["ST2", "UCB", "DirectTracking", "Fareast"]
