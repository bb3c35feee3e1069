"""Another ontology for mappers that are already trained."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np

from cemap.errors import CemapError
from cemap.fitting.coverage import report
from cemap.fitting.grounding import Grounding, knowledge_of
from cemap.labels import Labels
from cemap.labels.attributes import Attribute
from cemap.logic import Ontology, extended
from cemap.logic.marks import INPUT, assumption, assumptions
from cemap.logic.syntax import asserted
from cemap.rules.learning.record import UNLABELLED, Record


def adopted(
    new: Ontology,
    old: Ontology,
    outputs: Sequence[str],
    exclusive: bool,
    attributes: Sequence[Attribute],
    attachments: Mapping[str, bytes],
) -> Ontology:
    """The new ontology, checked as `fit` would check it. One that says nothing of assumptions keeps the old ones."""
    concepts = [concept for each in attributes for concept in each.concepts]
    for name in (*outputs, *concepts):
        try:
            new.parse(name)
        except CemapError as error:
            raise CemapError(
                f"The explainer needs {name}, which the new ontology cannot express. {error} Keep the names of the "
                "outputs and the mapped concepts, or fit again."
            ) from None
    is_settled = INPUT in new.entities
    for given in () if is_settled else assumptions(old):
        with suppress(CemapError):
            new = extended(new, [assumption(new.parse(old.show(asserted(given))))])
    if not (record := Record.among(attachments)):
        return knowledge_of(new, concepts, outputs).ontology
    columns = dict(zip(record.concepts, np.where(record.labels == UNLABELLED, np.nan, record.labels).T, strict=True))
    labels = Labels(new, columns, tuple(attributes), tuple(outputs))
    grounding = Grounding.of(labels, record, exclusive, assume=not is_settled)
    report(grounding.coverage(), "Mend the ontology.")
    return grounding.knowledge.ontology
