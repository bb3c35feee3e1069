"""The three steps of an explanation in one process: main network, mappers, reasoner."""

from collections.abc import Iterable
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from cemap.errors import CemapError
from cemap.explain.bundle import Bundle, read_bundle, require_replaceable, write_bundle
from cemap.explain.explanation import Explanation
from cemap.explain.images import to_pixels
from cemap.explain.justifier import Justifier
from cemap.mapping.mapper import probabilities, taps_of
from cemap.networks.main_network import BATCH_SIZE


class Explainer:
    """Explains the outputs of one network. Get one from `cemap.load`; the constructor is internal."""

    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle
        self._justifier = justifier_for(bundle)

    def explain(self, x: Any) -> Explanation:
        """`x` is an image: a path, a file's bytes, a Pillow image, an array or a tensor."""
        return self.explain_batch([x])[0]

    def explain_batch(self, xs: Iterable[Any]) -> list[Explanation]:
        if isinstance(xs, str | bytes) or not isinstance(xs, Iterable) or getattr(xs, "ndim", 4) < 4:
            raise CemapError(
                "explain_batch takes a list of images or an array of four dimensions. For one, use explain."
            )
        network, mappers = self._bundle.network, self._bundle.mappers
        images = (to_pixels(x, network.image_size) for x in xs)
        explanations: list[Explanation] = []
        while batch := list(islice(images, BATCH_SIZE)):
            scores, activations = network.run(np.stack(batch), taps_of(mappers))
            explanations += map(self._justifier.explain, scores, probabilities(mappers, activations))
        return explanations

    def save(self, path: str | PathLike[str]) -> None:
        """Writes a bundle to a new or empty folder, or over an earlier bundle."""
        folder = Path(path).expanduser()
        try:
            require_replaceable(folder)
            write_bundle(self._bundle, folder)
        except OSError as error:
            raise CemapError(f"Cannot save to {folder}: {error}") from None


def load(path: str | PathLike[str]) -> Explainer:
    """Opens a bundle. No code from it is run."""
    return Explainer(read_bundle(Path(path).expanduser()))


def justifier_for(bundle: Bundle) -> Justifier:
    concepts = [mapper.card.concept for mapper in bundle.mappers]
    return Justifier(bundle.ontology, bundle.network.concept, concepts, bundle.min_belief)
