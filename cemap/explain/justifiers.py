"""The justifier that suits a bundle."""

from cemap.bundle.bundle import Bundle
from cemap.explain.agents import AgentJustifier
from cemap.explain.justifier import Justifier
from cemap.rules.learning.record import Record


def justifier_for(bundle: Bundle) -> Justifier:
    concepts, outputs = [mapper.card.concept for mapper in bundle.mappers], bundle.network.outputs
    if outputs.kind == "action":
        return AgentJustifier(bundle.ontology, outputs, concepts, bundle.min_belief)
    record = Record.among(bundle.attachments)
    return Justifier(bundle.ontology, outputs, concepts, bundle.min_belief, bundle.attributes, record)
