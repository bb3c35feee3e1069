"""One input's explanation by a surrogate."""

from dataclasses import replace
from typing import Any

import numpy as np

from cemap.errors import CemapError
from cemap.explain.options import Options, decide, legal_units, unit
from cemap.inputs.images import data_uri
from cemap.networks.outputs import Outputs
from cemap.surrogates.explaining.chains import Chains
from cemap.surrogates.explaining.classes import Classes
from cemap.surrogates.explaining.drawing import draw_tree
from cemap.surrogates.explaining.explanation import Alternative, SurrogateExplanation
from cemap.surrogates.explaining.paths import Namer, account, probabilities_of
from cemap.surrogates.models.influence import Influence
from cemap.surrogates.models.soft_tree import SoftTree
from cemap.surrogates.models.stored import Surrogate


def explain_by(
    method: Any,
    surrogate: Surrogate,
    outputs: Outputs,
    x: np.ndarray,
    scores: np.ndarray,
    options: Options,
    words: Namer,
) -> SurrogateExplanation:
    """`x` holds the surrogate's features."""
    if surrogate.unit is not None:
        if options.output is not None and unit(outputs, options.output, "output") != surrogate.unit:
            raise CemapError(f"This {method} was fitted to the output {outputs.concepts[surrogate.unit]} only.")
        options = replace(options, output=surrogate.unit)
    output, chosen = decide(outputs, scores, options), decide(outputs, scores, replace(options, output=None))
    rival = None if options.why_not is None else unit(outputs, options.why_not, "why_not")
    if rival is not None and decide(outputs, scores, replace(options, output=rival)).holds:
        raise CemapError(f"why_not names {outputs.concepts[rival]}, which the network did choose. Name another output.")
    explanation = SurrogateExplanation(method=method, output=output, agrees=None, text="", evidence={})
    if isinstance(surrogate.model, Influence):
        return _by_chains(explanation, Chains(surrogate.model, x), outputs, chosen.concept, rival)
    classes = Classes(outputs, surrogate.unit)
    legal = np.isin(np.arange(len(scores)), legal_units(outputs, options.legal))[None]
    said = outputs.concepts.index(chosen.concept) if surrogate.unit is None else int(output.holds)
    values = probabilities_of(surrogate.model, x[None])
    best, names, noun = int(classes.best(values, legal)[0]), classes.names, f"The {method.replace('_', ' ')}"
    path = account(surrogate.model, surrogate.features, x, best, words)
    stance = "agrees" if best == said else f"says {words(names[best])} instead, so this does not explain the network"
    text = f"The network says {words(names[said])}. {noun} {stance} ({values[0, best]:.2f}). {path.because}"
    evidence = {"probabilities": dict(zip(names, values[0].tolist(), strict=True)), **path.evidence}
    if "model_labelled" in surrogate.figures:
        evidence["training"] = counts = {key: surrogate.figures[key] for key in ("labelled", "model_labelled")}
        text += f" Of its {sum(counts.values()):,} training labels, {counts['model_labelled']:,} were model-labelled."
    if options.heat_maps and isinstance(tree := surrogate.model, SoftTree):
        features = replace(surrogate.features, names=tuple(words(name).strip("'") for name in surrogate.features.names))
        leaves = [words(name).strip("'") for name in names]
        picture = draw_tree(tree, features, leaves, tree.paths(x[None])[0][0].tolist())
        evidence["picture"] = data_uri("image/svg+xml", picture.encode())
    contrast = None
    if rival is not None:
        if surrogate.unit not in (None, rival):
            raise CemapError(f"This {method} was fitted to the output {outputs.concepts[surrogate.unit]} only.")
        name = outputs.concepts[rival]
        why_not = f"{noun} gives it {evidence['probabilities'][name]:.2f}, against {values[0, best]:.2f}."
        contrast = Alternative(name, why_not if legal[0, rival] else f"{words(name)} is not allowed here.")
    return replace(explanation, agrees=best == said, text=text, evidence=evidence, contrast=contrast)


def _by_chains(
    blank: SurrogateExplanation, chains: Chains, outputs: Outputs, chosen: str, rival: int | None
) -> SurrogateExplanation:
    taken, asked = outputs.concepts.index(chosen), outputs.concepts.index(blank.output.concept)
    text = chains.why(taken) if asked == taken else chains.why_not(taken, asked)
    if rival is None:
        return replace(blank, text=text, evidence=chains.evidence(asked))
    contrast = Alternative(outputs.concepts[rival], chains.why_not(taken, rival))
    evidence = chains.evidence(asked) | {"contrast": chains.evidence(rival)}
    return replace(blank, text=text, evidence=evidence, contrast=contrast)
