"""All that is settled before any input is labelled, from Python's arguments or from a file of concepts."""

import os
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch

from cemap.errors import CemapError
from cemap.inputs.files import decoded_text, from_file
from cemap.labelling.columns import Column, Labelling
from cemap.labelling.concepts import Question, as_questions, checked_phrase
from cemap.labelling.contents import examples_in
from cemap.labelling.images import ImageLabeller
from cemap.labelling.phrases import with_phrases
from cemap.labelling.pretrained import Pretrained
from cemap.labelling.texts import TextLabeller
from cemap.logic import read_ontology

IMAGE_MODEL, TEXT_MODEL = "google/siglip-base-patch16-224", "MoritzLaurer/deberta-v3-xsmall-zeroshot-v1.1-all-33"
SETTINGS = ("model", "subject", "ontology", "checked")


class Labeller(Protocol):
    model: Pretrained
    inputs_at_once: int

    def read(self, contents: Sequence[Any]) -> np.ndarray:
        """A vector for each input. This is the costly part."""

    def scores(self, vectors: np.ndarray) -> np.ndarray:
        """From the vectors of all the inputs, their log odds: (inputs, descriptions of all the questions)."""


@dataclass(frozen=True)
class Plan:
    questions: tuple[Question, ...]
    of_texts: bool
    model: str
    subject: str
    checked: Any = None  # a user's own labels

    def labeller(self, device: torch.device | None = None) -> Labeller:
        model = Pretrained(self.model, device)
        return (
            TextLabeller(model, self.questions) if self.of_texts else ImageLabeller(model, self.questions, self.subject)
        )

    def labelling(self, labeller: Labeller, vectors: np.ndarray, files: Sequence[str] | None) -> Labelling:
        ends = np.cumsum([len(question.descriptions) for question in self.questions])
        scored = zip(self.questions, np.split(labeller.scores(vectors), ends[:-1], axis=1), strict=True)
        columns = [Column.unchecked(question.column, question.categories, scores) for question, scores in scored]
        # A spreadsheet would take a name that begins with one of these marks for a formula.
        names = files and [f"./{name}" if name.startswith(tuple("=+-@")) else name for name in files]
        return Labelling(labeller.model.name, columns, names)


def make_plan(concepts: Any, of_texts: bool, **given: Any) -> Plan:
    """`concepts` may be the path of a TOML file. The SETTINGS that are `given` then override its own."""
    folder, settings = Path(), {key: value for key, value in given.items() if value is not None}
    if isinstance(concepts, os.PathLike) or (isinstance(concepts, str) and concepts.lower().endswith(".toml")):
        folder = (path := Path(concepts).expanduser()).parent
        concepts, stored = _read_file(path)
        settings = stored | settings
    subject = checked_phrase(settings.get("subject", "this text" if of_texts else "a photo"), "The subject")
    model = settings.get("model", TEXT_MODEL if of_texts else IMAGE_MODEL)
    if not isinstance(model, str | os.PathLike) or not os.fspath(model).strip():
        raise CemapError("The labeller's model must be a name on Hugging Face, or a folder.")
    if "ontology" in settings:
        concepts = with_phrases(concepts, read_ontology(settings["ontology"]), subject, sentences=of_texts)
    questions = tuple(as_questions(concepts, folder))
    for name, examples in ((q.column, d) for q in questions for d in q.descriptions if isinstance(d, Path)):
        if of_texts:
            raise CemapError(f"The concept {name!r} is a folder of examples, which only images can use. Give a phrase.")
        examples_in(examples)
    local = os.path.expanduser(model)  # noqa: PTH111 (Path's raises for an unknown user)
    model = os.path.realpath(local) if os.path.isdir(local) else os.fspath(model)  # noqa: PTH112
    return Plan(questions, of_texts, model, subject, settings.get("checked"))


def _read_file(path: Path) -> tuple[Any, dict[str, Any]]:
    """Its concepts, and its settings with their paths made relative to the file."""
    try:
        tables = tomllib.loads(from_file(path, decoded_text, "a TOML file of concepts"))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise CemapError(f'{path} is not TOML: {error}. Write lines such as Round = "a round sign".') from None
    settings = {key: tables.pop(key) for key in SETTINGS if key in tables}
    concepts = tables.pop("concepts", None)
    if concepts is not None and tables:
        raise CemapError(f"{path}: {next(iter(tables))} is not one of the settings, which are {', '.join(SETTINGS)}.")
    if isinstance(concepts, dict) and (misplaced := [key for key in SETTINGS if key in concepts]):
        raise CemapError(f"{path}: {misplaced[0]} is a setting. Move it above [concepts], or rename that concept.")
    for key, value in settings.items():
        if not isinstance(value, str):
            raise CemapError(f"{path}: {key} must be text in quotes.")
        beside = path.parent / os.path.expanduser(value)  # noqa: PTH111 (Path's raises for an unknown user)
        if key in ("ontology", "checked") or (key == "model" and value and os.path.isdir(beside)):  # noqa: PTH112
            settings[key] = beside
    return tables or concepts, settings
