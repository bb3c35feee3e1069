"""What the labeller is asked: each concept as a phrase, a folder of examples, or a choice among several of those."""

import os
import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cemap.errors import CemapError
from cemap.labels.headings import plain
from cemap.labels.reading import LABELLER

MAX_PHRASES, MAX_CHARACTERS = 200, 300
FILE = "file"  # the heading of the inputs' names
FLAG = ("no", "yes")  # the categories of a concept that holds or not
_EXAMPLE = '{"Triangular": "a triangular traffic sign"}'

Description = str | Path  # a phrase, or a folder of example images


@dataclass(frozen=True)
class Question:
    """A concept that holds or not has one description. Otherwise each category has one."""

    column: str
    descriptions: tuple[Description, ...]
    categories: tuple[str, ...] = FLAG

    @property
    def wording(self) -> str:
        """For the person who checks the labels."""
        shown = [each if isinstance(each, str) else f"like the images in {each.name}" for each in self.descriptions]
        named = zip(self.categories if len(shown) > 1 else shown, shown, strict=True)
        return " | ".join(text if name == text else f"{name}: {text}" for name, text in named)


def as_questions(concepts: Any, folder: Path = Path()) -> list[Question]:
    """Folders of examples are relative to `folder`."""
    if not isinstance(concepts, Mapping) or not concepts:
        raise CemapError(f"Give each concept a name and a phrase, as in {_EXAMPLE}, or give an ontology.")
    _require_distinct("Two concepts", [FILE, LABELLER], concepts)
    questions = [_question(column.strip(), value, folder) for column, value in concepts.items()]
    if (count := sum(len(question.descriptions) for question in questions)) > MAX_PHRASES:
        raise CemapError(f"{count:,} phrases are more than the limit of {MAX_PHRASES}. Name fewer concepts.")
    return questions


def checked_phrase(text: Any, purpose: str) -> str:
    if not isinstance(text, str):
        raise CemapError(f"{purpose} must be a phrase, not {text!r:.60}.")
    if not re.search(r"\w", text):
        raise CemapError(f"{purpose} has an empty phrase. Describe it in words.")
    if len(text) > MAX_CHARACTERS:
        raise CemapError(f"{purpose} has a phrase of more than {MAX_CHARACTERS} characters. Shorten it.")
    return " ".join(text.split())


def _question(column: str, value: Any, folder: Path) -> Question:
    purpose = f"The concept {column!r}"
    if not isinstance(value, Mapping | list | tuple):
        return Question(column, (_description(value, purpose, folder),))
    given = value.values() if isinstance(value, Mapping) else value
    descriptions = tuple(_description(each, purpose, folder) for each in given)
    if len(set(descriptions)) < max(len(descriptions), 2):
        raise CemapError(
            f"{purpose} is a choice, so it needs two or more different phrases, of which each input fits just one. "
            "For a concept that holds or not, give one phrase without a list."
        )
    names = list(value) if isinstance(value, Mapping) else [d if isinstance(d, str) else d.name for d in descriptions]
    _require_distinct(f"Two categories of {column!r}", [], names)
    return Question(column, descriptions, tuple(name.strip() for name in names))


def _description(value: Any, purpose: str, folder: Path) -> Description:
    """A string names a folder if it has a slash, and either exists or has no spaces."""
    if isinstance(value, os.PathLike) or (isinstance(value, str) and re.search(r"[/\\]", value)):
        path = folder / Path(value).expanduser()
        if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises for a long phrase)
            return path.resolve()
        if not isinstance(value, str) or " " not in value:
            raise CemapError(f"{purpose} names a folder of examples, {path}, which does not exist.")
    text = checked_phrase(value, purpose)
    if os.path.isdir(folder / text):  # noqa: PTH112
        warnings.warn(f'{purpose} takes {text!r} as a phrase. For that folder, write "./{text}".', stacklevel=2)
    return text


def _require_distinct(what: str, reserved: Sequence[str], names: Any) -> None:
    seen: dict[str, str] = {}
    for name in names:
        if not isinstance(name, str) or not name.strip() or not name.isprintable() or name.strip()[0] in "=+-@":
            raise CemapError(f"{name!r:.60} cannot be a name. Use one line of text that does not begin like a formula.")
        if plain(name) in map(plain, reserved):
            raise CemapError(f"The table of labels has its own column called {name!r}. Rename that concept.")
        if plain(name) in seen:
            raise CemapError(f"{what} have all but the same name: {seen[plain(name)]!r} and {name!r}. Rename one.")
        seen[plain(name)] = name
