"""A study of buildings, checked against its ontology: the networks to train, and the concepts to compare mappers on."""

from dataclasses import dataclass, field
from pathlib import Path

from cemap.domains.buildings.catalogue import BUILDINGS_ONTOLOGY, build_catalogue
from cemap.domains.buildings.overrides import Override, changed
from cemap.domains.buildings.sampling import Sampler, main_classes
from cemap.domains.buildings.scenes import FEATURES
from cemap.domains.buildings.settings import Buildings, Counts
from cemap.errors import CemapError
from cemap.logic import Ontology, read_ontology
from cemap.networks.cnn import CnnTemplate
from cemap.networks.training import Training
from cemap.study.settings import Study, did_you_mean
from cemap.study.subjects import Title, slug

MAX_OVERRIDES = 200


@dataclass(frozen=True)
class BuildingsStudy(Study):
    data: Buildings = field(default_factory=Buildings)
    network: CnnTemplate = field(default_factory=CnnTemplate)
    training: Training = field(default_factory=Training)
    overrides: tuple[Override, ...] = ()

    def __post_init__(self) -> None:
        if len(self.overrides) > MAX_OVERRIDES:
            raise ValueError(f"a study may have {MAX_OVERRIDES} [[overrides]], not {len(self.overrides)}")
        if not self.overrides:  # else make_plan checks each network
            _require_room(self.network, self.data.image_size)


def _require_room(network: CnnTemplate, image_size: int) -> None:
    if network.final_side(image_size) < 1:
        raise ValueError(
            f"network.blocks = {network.blocks} halves an image of {image_size} px to nothing; "
            "use fewer blocks or a larger data.image_size"
        )


@dataclass(frozen=True)
class Target:
    """One main network of the study."""

    complexity: int
    main_class: str
    compared: tuple[str, ...]
    network: CnnTemplate
    training: Training

    @property
    def title(self) -> Title:
        return Title(f"{slug(self.main_class)}-c{self.complexity}", self.main_class, self.complexity)


@dataclass(frozen=True)
class Plan:
    study: BuildingsStudy
    ontology: Ontology
    sampler: Sampler
    targets: tuple[Target, ...]
    examples: dict[int, Counts]  # by complexity

    @property
    def citable(self) -> list[str]:
        """The features that bundles have mappers for: all that are present in some scenes only."""
        return [name for name in self.sampler.catalogue.features if self.sampler.varies(name)]


def make_plan(path: Path, study: BuildingsStudy) -> Plan:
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
    named = [[resolve(name, classes, "overrides.classes") for name in each.classes or ()] for each in study.overrides]

    def target(complexity: int, name: str) -> Target:
        own = [
            each
            for each, names in zip(study.overrides, named, strict=True)
            if complexity in each.complexities and (name in names or not names)
        ]
        network = changed(study.network, [each.network for each in own])
        _require_room(network, study.data.image_size)
        training = changed(study.training, [each.training for each in own])
        return Target(complexity, name, compared.get(name, ()), network, training)

    try:
        examples = {
            level: changed(study.data.examples, [e.examples for e in study.overrides if level in e.complexities])
            for level in study.data.complexities
        }
        targets = tuple(target(complexity, name) for complexity in examples for name in dict.fromkeys(trained))
    except ValueError as error:
        raise CemapError(f"{path}: with its [[overrides]], {error}.") from None
    if len({target.title.name for target in targets}) < len(targets):
        raise CemapError(f"{path}: two of the classes {', '.join(trained)} would share a bundle's name. Rename one.")
    return Plan(study, ontology, sampler, targets, examples)
