"""Values as text for people, shared by the command line, plots and notebooks."""

import math
import re
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from numbers import Integral, Real

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def shown(value: object) -> str:
    """Integers with separators, other numbers to 6 figures, and text with its control codes spelt out."""
    if isinstance(value, Real) and not isinstance(value, bool):
        return f"{value:,}" if isinstance(value, Integral) else f"{float(value):.6g}"
    return "" if value is None else _CONTROL.sub(lambda code: repr(code[0])[1:-1], str(value))


def rounded(bound: float, rounding: str, digits: int = 10) -> str:
    """A bound rounded outward, by `decimal`'s ROUND_FLOOR or ROUND_CEILING, so that it is still true as printed."""
    return "∞" if bound == math.inf else f"{Context(digits, rounding).create_decimal(bound):g}"


def bracket(lower: float, time: str, upper: float, digits: int = 10) -> str:
    """lower ≤ time ≤ upper, still true as printed."""
    if lower == math.inf or upper == 0:
        return f"{time} = {rounded(upper, ROUND_CEILING)}"
    return f"{rounded(lower, ROUND_FLOOR, digits)} ≤ {time} ≤ {rounded(upper, ROUND_CEILING, digits)}"
