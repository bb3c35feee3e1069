"""Numbers that are short enough for a rule that people read."""

from collections.abc import Callable


def rounded(number: float, digits: int) -> float:
    """To so many significant digits."""
    return float(f"{number:.{digits}g}")


def roundest(number: float, will_do: Callable[[float], bool]) -> float:
    """With the fewest digits that will do, or else as it is."""
    return next(filter(will_do, (rounded(number, digits) for digits in range(1, 17))), float(number))
