"""Results as HTML, for Jupyter and marimo. Every value is escaped, and a long table shows only its leading rows."""

import re
from collections.abc import Mapping
from html import escape
from typing import Any

import numpy as np

from spectral_bai.arrays import Vector
from spectral_bai.text import shown

MOST_ROWS = 15


def card(title: str, facts: Mapping[str, object], *tables: str) -> str:
    """What `_repr_html_` returns: the facts that are not None, beside any results of `table`."""
    rows = "".join(f"<tr>{_cell(name, 'th')}{_cell(fact)}</tr>" for name, fact in facts.items() if fact is not None)
    # The classes tell MathJax 2 and 3 to leave dollar signs and backslashes alone.
    return (
        '<div class="tex2jax_ignore mathjax_ignore" style="display:flex;flex-wrap:wrap;gap:0 2em;align-items:start">'
        f"<table>{_caption(title)}<tbody>{rows}</tbody></table>{''.join(tables)}</div>"
    )


def table(title: str, columns: Mapping[str, Any], *, largest: Vector | None = None) -> str:
    """Sequences side by side, but for those that are None. If they are long, the rows with the `largest` values.

    The first column holds names, which are never formatted as numbers.
    """
    given = {name: column for name, column in columns.items() if column is not None}
    names, *others = given.values()
    rows = list(range(min(len(names), MOST_ROWS)))
    if not rows:
        return ""
    if len(names) > MOST_ROWS:
        title += f" ({MOST_ROWS} of {len(names):,})"
        rows = rows if largest is None else np.argsort(-largest, kind="stable")[:MOST_ROWS].tolist()
    head = "".join(_cell(name, "th") for name in given)
    body = "".join(f"<tr>{_cell(str(names[row]))}{''.join(_cell(each[row]) for each in others)}</tr>" for row in rows)
    return f"<table>{_caption(title)}<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def answer_text(answer: object) -> str | None:
    """An answer as a fact: an arm's name, or the size of a set of arms and its first names."""
    if not isinstance(answer, frozenset):
        return None if answer is None else str(answer)
    names = sorted(map(str, answer), key=lambda name: (len(name), name))
    listed = "{" + ", ".join(names[:MOST_ROWS]) + (", …}" if len(names) > MOST_ROWS else "}")
    return listed if len(names) <= MOST_ROWS else f"{len(names):,} arms: {listed}"


def _caption(title: str) -> str:
    return f'<caption style="text-align:left;font-weight:bold">{_text(title)}</caption>'


def _cell(value: object, tag: str = "td") -> str:
    return f'<{tag} style="text-align:left;padding:0.1em 0.6em">{_text(value)}</{tag}>'


def _text(value: object) -> str:
    # Some notebooks typeset $…$ whatever the class, but not across elements.
    return re.sub(r"[$\\]", r"<span>\g<0></span>", escape(shown(value)))
