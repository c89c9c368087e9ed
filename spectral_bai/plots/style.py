"""What the plots share: colours, axes, and users' names as literal text."""

import textwrap
from collections.abc import Hashable, Sequence

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from spectral_bai.arrays import Indices
from spectral_bai.errors import InvalidInput
from spectral_bai.text import shown

# From Okabe and Ito's palette, which stays distinct in colour blindness.
LEARNER, NATURE, ANSWER, NEUTRAL = "#0072B2", "#D55E00", "#009E73", "#777777"

MOST_NAMED = 30
"""Up to this many arms, an axis names each one."""


def axes(ax: Axes | None) -> Axes:
    """The axes given, or those of a new figure. Only the second touches pyplot."""
    if ax is None:
        from matplotlib import pyplot

        return pyplot.subplots(layout="constrained")[1]
    if not isinstance(ax, Axes):
        raise InvalidInput(f"ax must be one matplotlib Axes, not {type(ax).__name__}")
    return ax


def expect(value: object, kind: type) -> None:
    """Refuse anything but the object that the plot is of."""
    if not isinstance(value, kind):
        raise InvalidInput(f"this plot takes {kind.__name__}, not {type(value).__name__}")


def literal(name: object, width: int = 20) -> str:
    """A name on one line, shortened in the middle, with the dollar signs that would start mathtext escaped."""
    text = shown(str(name)).replace("\n", r"\n")
    if len(text) > width:
        text = f"{text[: width // 2]}…{text[1 - width // 2 :]}"
    return text.replace("$", r"\$")


def legend_entry(name: object) -> str:
    """A name for a legend, which would skip one that starts with an underscore."""
    text = literal(name, 40)
    return f" {text}" if text.startswith("_") else text


def say(ax: Axes, message: str) -> Axes:
    """Show a sentence where there is nothing to draw."""
    lines = textwrap.fill(shown(message), 45, max_lines=6).replace("$", r"\$")
    ax.text(0.5, 0.5, lines, ha="center", va="center", transform=ax.transAxes)
    ax.set_axis_off()
    return ax


def name_arms(ax: Axes, names: Sequence[Hashable], order: Indices) -> None:
    """Label an x axis on which place i is arm `order[i]`: every arm if they are few, and otherwise some."""
    size = len(order)
    ticks = range(size) if size <= MOST_NAMED else MaxNLocator(8, integer=True).tick_values(0, size - 1)
    places = [int(tick) for tick in ticks if 0 <= tick < size]
    labels = [literal(names[order[place]]) for place in places]
    crowded = len(labels) * (1 + max(map(len, labels))) > 45
    ax.set_xticks(places, labels, rotation=90 if crowded else 0, fontsize="small" if crowded else None)
    ax.set_xlabel("arm")
