"""What the routes know of each bundle."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from cemap.bundle.bundle import Bundle
from cemap.domains.tictactoe.pictures import read_pictures
from cemap.errors import CemapError
from cemap.explain.glossary import Glossary, glossary
from cemap.logic import Ontology
from cemap.networks.inputs import Column, Input, Preview
from cemap.serving.sources import BundleSource
from cemap.study.report.samples import samples_at

SAMPLES, SAMPLE_BYTES = 12, 2**23  # for each bundle
THUMBNAIL = 96


@dataclass(frozen=True)
class Listing:
    name: str
    inputs: list[dict[str, Any]]
    outputs: list[str]
    concepts: list[str]
    audit: dict[str, Any]
    methods: list[str]
    game: str | None  # "tictactoe", where the bundle has a route for moves
    form: Literal["image", "text", "table", "array"]
    columns: list[Column]  # of a table
    variables: list[str]  # the names of an agent's numbers
    glossary: Glossary


@dataclass(frozen=True)
class Sample:
    name: str
    preview: Preview


@dataclass(frozen=True)
class ServedBundle:
    listing: Listing
    input: Input
    ontology: Ontology
    samples: list[tuple[Sample, bytes]]
    boards: dict[str, bytes]  # the picture of each position


def served_bundle(name: str, source: BundleSource) -> ServedBundle:
    bundle = source.read("preprocessing", "ontology")
    boards = read_pictures(bundle)
    listing = Listing(
        name=name,
        inputs=[asdict(bundle.network.input)],
        outputs=list(bundle.network.outputs.concepts),
        concepts=[mapper.card.concept for mapper in bundle.mappers],
        audit=dict(bundle.audit),
        methods=source.methods,
        game="tictactoe" if boards else None,
        form=bundle.network.input.form,
        columns=list(bundle.network.input.columns),
        variables=list(bundle.origin.get("variables", ())),
        glossary=glossary(bundle.ontology, bundle.network.outputs, bundle.attributes),
    )
    samples = _samples(source.run, bundle) if source.run else []
    return ServedBundle(listing, bundle.network.input, bundle.ontology, samples, boards)


def _samples(run: Path, bundle: Bundle) -> list[tuple[Sample, bytes]]:
    spec, room, samples = bundle.network.input, SAMPLE_BYTES, []
    for path in samples_at(run, bundle.origin.get("complexity"))[:SAMPLES]:
        if (room := room - path.stat().st_size) < 0:
            break
        try:
            samples.append((Sample(path.name, spec.preview(spec.prepare(path), THUMBNAIL)), path.read_bytes()))
        except CemapError:  # the bundle was put into another's run folder
            break
    return samples
