"""The justifier that suits a bundle."""

from cemap.bundle.bundle import Bundle
from cemap.explain.agents import AgentJustifier
from cemap.explain.justifier import Justifier


def justifier_for(bundle: Bundle) -> Justifier:
    concepts = [mapper.card.concept for mapper in bundle.mappers]
    kind = AgentJustifier if bundle.network.outputs.kind == "action" else Justifier
    return kind(bundle.ontology, bundle.network.outputs, concepts, bundle.min_belief)
