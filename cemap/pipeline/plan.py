"""A study checked against its ontology: the main networks to train, and the concepts to compare mappers on."""

import re
from dataclasses import dataclass
from pathlib import Path

from cemap.domains.buildings.catalogue import BUILDINGS_ONTOLOGY, build_catalogue
from cemap.domains.buildings.sampling import Sampler, main_classes
from cemap.domains.buildings.scenes import FEATURES
from cemap.errors import CemapError
from cemap.logic import Ontology, read_ontology
from cemap.pipeline.study import Study, did_you_mean, read_study


@dataclass(frozen=True)
class Subject:
    """One main network of the study."""

    complexity: int
    main_class: str
    compared: tuple[str, ...]

    @property
    def name(self) -> str:
        return f"{slug(self.main_class)}-c{self.complexity}"


@dataclass(frozen=True)
class Plan:
    study: Study
    ontology: Ontology
    sampler: Sampler
    subjects: tuple[Subject, ...]

    @property
    def citable(self) -> list[str]:
        """The features that bundles have mappers for: all that are present in some scenes only."""
        return [name for name in self.sampler.catalogue.features if self.sampler.varies(name)]


def slug(name: str) -> str:
    return re.sub(r"[\W_]+", "-", name).strip("-").lower()[-80:] or "class"


def make_plan(path: Path) -> Plan:
    study = read_study(path)
    ontology = read_ontology(path.parent / study.data.ontology if study.data.ontology else BUILDINGS_ONTOLOGY)
    catalogue = build_catalogue(ontology)
    sampler = Sampler(catalogue, study.seed)
    classes = {name: name for name in catalogue.classes}
    concepts = dict(zip(FEATURES, catalogue.features, strict=True)) | {name: name for name in catalogue.concepts}

    def resolve(name: str, choices: dict[str, str], key: str) -> str:
        alike = [choice for choice in choices if choice.lower() == name.lower()]
        name = alike[0] if len(alike) == 1 else name
        if name not in choices:
            raise CemapError(
                f"{path}: {key} names {name}, which the ontology does not derive from the features. "
                + did_you_mean(name, list(choices))
            )
        if not sampler.varies(choices[name]):
            raise CemapError(
                f"{path}: {key} names {name}, but the ontology must make it true of some scenes and false of others. "
                "Define it with EquivalentTo, or make it disjoint from the other main classes."
            )
        return choices[name]

    compared = {
        resolve(name, classes, "comparison.concepts"): tuple(
            dict.fromkeys(resolve(concept, concepts, f"comparison.concepts.{name}") for concept in listed)
        )
        for name, listed in study.comparison.concepts.items()
    }
    trained = [resolve(name, classes, "data.classes") for name in study.data.classes or main_classes(catalogue)]
    subjects = tuple(
        Subject(complexity, name, compared.get(name, ()))
        for complexity in dict.fromkeys(study.data.complexities)
        for name in dict.fromkeys(trained)
    )
    if len({subject.name for subject in subjects}) < len(subjects):
        raise CemapError(f"{path}: two of the classes {', '.join(trained)} would share a bundle's name. Rename one.")
    return Plan(study, ontology, sampler, subjects)
