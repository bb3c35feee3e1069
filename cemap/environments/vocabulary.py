"""What can be said about a state: its variables, and the user's own concepts."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np

from cemap.environments.names import class_name
from cemap.errors import CemapError
from cemap.rules.conditions import Condition, Membership, Variables, parse_condition, spelling
from cemap.rules.mining.cuts import Terms

MAX_VARIABLES = 128
MAX_CATEGORIES = 1000  # values of a variable that a rule may list

Function = Callable[[np.ndarray], Any]


@dataclass(frozen=True)
class Described:
    """Some states, in the user's words."""

    variables: Variables  # with a column of 0 and 1 for each function that gives a truth value
    concepts: dict[str, Condition]  # by the user's name for each
    numbers: tuple[str, ...]  # the variables that rules may compare with a threshold
    categories: tuple[str, ...]  # those whose values they may list

    def __getitem__(self, rows: np.ndarray) -> "Described":
        variables = {name: column[rows] for name, column in self.variables.items()}
        return Described(variables, self.concepts, self.numbers, self.categories)

    def terms(self, most: int) -> Terms:
        return Terms(self.numbers, self.categories, tuple(self.concepts.values()), most)


def functions_of(module: ModuleType) -> dict[str, Function]:
    """Its own public functions."""
    found: dict[str, Function] = {
        name.replace("_", " ").strip(): function
        for name, function in vars(module).items()
        if inspect.isfunction(function) and function.__module__ == module.__name__ and not name.startswith("_")
    }
    if not found:
        raise CemapError(f"data.functions: {module.__name__} defines no function. Write one that takes a state.")
    return found


def describe(
    states: np.ndarray, names: Sequence[str], functions: Mapping[str, Function], concepts: Mapping[str, str]
) -> Described:
    """`names` has one for each number in a state, or is empty where those are too many to speak of."""
    variables = dict(zip(names, states.reshape(len(states), -1).T, strict=False))
    variables |= {name: _evaluate(name, function, states) for name, function in functions.items()}
    _check_names([*names, *functions], concepts)
    given: dict[str, Condition] = {name: Membership(name, (1,)) for name in functions if variables[name].dtype == bool}
    measured = [name for name in variables if name not in given]
    categories = [
        name for name in measured if variables[name].dtype.kind in "iu" and len(set(variables[name])) <= MAX_CATEGORIES
    ]
    # The number of a state, such as a grid's cell, has no order that means anything.
    numbers = [name for name in measured if not (name in categories and [name] == list(names))]
    for name, text in concepts.items():
        try:
            given[name] = parse_condition(text, list(variables))
        except CemapError as error:
            raise CemapError(f"data.concepts, {name}: {error}") from None
    if not variables:
        raise CemapError(
            f"A state has more than {MAX_VARIABLES} numbers, too many to write rules about. Set data.functions to a "
            "module whose functions measure what matters in a state."
        )
    columns = {name: column.astype(float) for name, column in variables.items()}
    return Described(columns, given, tuple(numbers), tuple(categories))


def _evaluate(name: str, function: Function, states: np.ndarray) -> np.ndarray:
    values = []
    for state in states:
        try:
            value = function(state.copy())
        except Exception as error:
            raise CemapError(
                f"data.functions: {function.__name__} failed on the state {state}: {type(error).__name__}: {error}. "
                "Each public function gets one state, as an array; begin a helper's name with _."
            ) from None
        number = np.asarray(value) if np.isscalar(value) or hasattr(value, "shape") else np.asarray(None)
        if number.size != 1 or number.dtype.kind not in "biuf" or not np.isfinite(number).all():
            raise CemapError(
                f"data.functions: {function.__name__} gave {value!r:.60} for the state {state}. It must give True or "
                "False, to be a concept, or a finite number, to be a variable."
            )
        values.append(number.item())
    return np.array(values)


def _check_names(variables: Sequence[str], concepts: Mapping[str, str]) -> None:
    if len(variables) > 2 * MAX_VARIABLES:
        raise CemapError(f"data.functions: the limit is {2 * MAX_VARIABLES} variables and functions in all.")
    for name in variables:
        if not re.fullmatch(r"[^\W\d][\w' ]{0,99}", name):
            raise CemapError(
                f"data.variables: `{name}` could not be told from arithmetic in a rule. Begin with a letter, and use "
                "at most 100 letters, digits and spaces."
            )
    seen: set[str] = set()
    for name in [*variables, *concepts]:
        if (key := spelling(class_name(name))) in seen:
            raise CemapError(f"Two variables, functions or concepts are called `{name}`. Rename one.")
        seen.add(key)
