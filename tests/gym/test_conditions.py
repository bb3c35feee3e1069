import numpy as np
import pytest

from cemap.errors import CemapError
from cemap.rules.conditions import Membership, Threshold, parse_condition, tightest

NAMES = ["pole angle", "pole spin", "state 1", "cell"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("pole angle above 0.05", Threshold((("pole angle", 1),), 0.05)),
        ("Pole_Angle>.05", Threshold((("pole angle", 1),), 0.05)),
        ("  pole  angle is at most −5e-2 ", Threshold((("pole angle", 1),), -0.05, "at most")),
        ("pole angle>=1", Threshold((("pole angle", 1),), 1, "at least")),
        ("-pole angle - 2e-3*state 1 < 1", Threshold((("pole angle", -1), ("state 1", -0.002)), 1, "below")),
        ("pole angle + 0.3 × pole spin ≤ 0", Threshold((("pole angle", 1), ("pole spin", 0.3)), 0, "at most")),
        ("cell in { 0,4, 8}", Membership("cell", (0, 4, 8))),
        ("cell == 3", Membership("cell", (3,))),
    ],
)
def test_conditions_are_read_as_typed_and_as_written(text, expected):
    assert parse_condition(text, NAMES) == expected
    assert parse_condition(expected.say(), NAMES) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("pole angle above 0,05", "point for decimals"),
        ("pole angel above 0", "`pole angel` is not a variable"),
        ("pole angle * pole spin > 0", "not a condition"),
        ("pole angle + > 0", "not a"),
        ("0 < pole angle < 1", "not a"),
        ("cell != 3", "not a condition"),
        ("cell not in {3}", "not a"),
        ("pole angle > 1e999", "not a condition"),
        ("1" * 20_000, "10,000 characters"),
    ],
)
def test_anything_else_is_refused(text, cause):
    with pytest.raises(CemapError, match=cause):
        parse_condition(text, NAMES)


def test_a_denied_threshold_holds_exactly_where_the_threshold_does_not():
    states = {"pole angle": np.array([0.0, 1.0, 2.0])}
    for comparison, truth in {"above": [0, 0, 1], "at least": [0, 1, 1], "below": [1, 0, 0]}.items():
        condition = Threshold((("pole angle", 1),), 1, comparison)
        assert condition(states).tolist() == truth
        assert (parse_condition(condition.say(False), NAMES)(states) != truth).all()


def test_bounds_on_one_quantity_are_said_once_and_hold_of_the_same_states():
    random, states = np.random.default_rng(0), {"cell": np.arange(-12.0, 12)}
    for _ in range(100):
        comparisons = random.choice(["above", "at least", "below", "at most"], 4)
        bounds = [Threshold((("cell", 1),), random.integers(-11, 11), each) for each in comparisons]
        said, other = tightest([*(each.say() for each in bounds), "a wall ahead"])
        kept = [parse_condition(f"cell {part}", NAMES) for part in said.removeprefix("cell ").split(" but ")]
        assert (other, len(kept) <= 2) == ("a wall ahead", True)
        assert (np.all([each(states) for each in kept], 0) == np.all([each(states) for each in bounds], 0)).all()
