"""The three steps of an explanation in one process: main network, mappers, reasoner."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cemap.bundle.bundle import Bundle, write_bundle
from cemap.bundle.replacing import require_replaceable
from cemap.errors import CemapError
from cemap.explain.heat import with_heat_maps
from cemap.explain.options import Options, Unit
from cemap.inputs.batches import batches, listed
from cemap.logic import export, read_ontology
from cemap.mapping.panel import Panel
from cemap.networks.inputs import take
from cemap.surrogates.methods import Methods, chosen_method

if TYPE_CHECKING:
    from cemap.explain.audit import Audit


class Explainer:
    """Explains the outputs of one network. Get one from `cemap.fit` or `cemap.load`; the constructor is internal."""

    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle
        self._methods, self._panel = Methods(bundle), Panel(bundle.mappers)

    def __repr__(self) -> str:
        bundle, audit = self._bundle, self._bundle.audit
        scored = f"; correct {audit['correct']:.3f} on {audit['examples']:,} held-out examples" if audit else ""
        ways = ", ".join([f"{len(bundle.mappers)} concepts", *bundle.surrogates])
        return f"<Explainer of {', '.join(bundle.network.outputs.concepts)} by {ways}{scored}>"

    @property
    def methods(self) -> dict[str, Mapping[str, Any]]:
        """The values that `method` may take, each with its figures: the stored audit, or a surrogate's training."""
        own = self._bundle
        return {name: own.audit if name == "ontology" else own.surrogates[name].figures for name in own.methods}

    def explain(self, x: Any, **options: Any) -> Any:
        """`x` is one input: a path, a file's bytes, a Pillow image, an array, a tensor or a dictionary of arrays.

        The options are those of `explain_batch`.
        """
        return self.explain_batch([x], **options)[0]

    def explain_batch(
        self,
        xs: Any,
        *,
        output: Unit | None = None,
        why_not: Unit | None = None,
        legal: Sequence[Unit] | None = None,
        method: str | None = None,
        heat_maps: bool = False,
        truth: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
        explored: Unit | None = None,
    ) -> list[Any]:
        """`output` picks which output to explain, `why_not` adds a contrast, and `legal` lists the actions allowed.

        Each result is an `Explanation`, or for another `method` than "ontology" a `SurrogateExplanation`.

        For an agent, `truth` says which concepts really hold, for all the inputs or in a list for each, and `explored`
        names an action that was taken at random.
        """
        options = Options(
            output=output, why_not=why_not, legal=legal, method=method, heat_maps=heat_maps, explored=explored
        )
        by_ontology = chosen_method(self._bundle.methods, options) == "ontology"
        network, mappers = self._bundle.network, self._bundle.mappers
        network.require_unchanged()
        if network.outputs.kind != "action" and (truth is not None or explored is not None):
            raise CemapError("truth and explored apply only to an agent. To check a classifier's reasons, audit it.")
        inputs = listed(xs, network.input)
        each_one = (replace(options, truth=own) for own in _truths(truth, len(inputs)))
        explanations: list[Any] = []
        for batch in batches(inputs, network.input):
            scores, activations = network.run(batch, self._panel.taps)
            rows = enumerate(zip(scores, self._panel.probabilities(activations).tolist(), strict=True))
            own: list[Any] = [self._methods.explain(take(batch, n), *row, next(each_one)) for n, row in rows]
            explanations += with_heat_maps(network, mappers, batch, own) if heat_maps and by_ontology else own
        return explanations

    def audit(self, inputs: Any, labels: Any, *, concepts: Mapping[str, str] | None = None) -> "Audit":
        """Measures how true the explanations are, on labelled inputs that the mappers have not seen."""
        from cemap.explain.audit import audit
        from cemap.labels import read_labels

        network, justifier = self._bundle.network, self._methods.justifier
        xs = listed(inputs, network.input)
        table = read_labels(
            labels,
            self._bundle.ontology,
            outputs=network.outputs.concepts,
            concepts=concepts,
            names=xs.names,
            count=len(xs),
            origin=self._bundle.origin,
        )
        return audit(self._bundle, justifier, xs, table.columns, xs.names)

    @property
    def rules(self) -> list[str]:
        """The learned rules in English, each with its precision on held-out inputs."""
        return self._methods.justifier.rule_lines() if self._bundle.mappers else []

    def save_ontology(self, path: str | PathLike[str]) -> None:
        """Writes what explanations rest on, learned rules included, to a .ttl, .owl or .ofn file that Protégé opens."""
        export(self._bundle.ontology, Path(path).expanduser())

    def with_ontology(self, ontology: str | PathLike[str]) -> "Explainer":
        """An explainer with the same mappers and another ontology. Nothing is trained, and it has no stored audit."""
        from cemap.fitting.editing import adopted

        bundle, outputs = self._bundle, self._bundle.network.outputs
        about = outputs.concepts, outputs.exclusive, bundle.attributes, bundle.attachments
        edited = adopted(read_ontology(ontology), bundle.ontology, *about)
        return Explainer(replace(bundle, ontology=edited, audit={}, comparison=()))

    def save(self, path: str | PathLike[str]) -> None:
        """Writes a bundle to a new or empty folder, or over an earlier bundle."""
        folder = Path(path).expanduser()
        self._bundle.network.require_unchanged()
        try:
            require_replaceable(folder)
            write_bundle(self._bundle, folder)
        except OSError as error:
            raise CemapError(f"Cannot save to {folder}: {error}") from None


def bundle_of(explainer: Explainer) -> Bundle:
    if not isinstance(explainer, Explainer):
        raise CemapError("Give an explainer, from cemap.fit, cemap.load or cemap.wrap.")
    explainer._bundle.network.require_unchanged()
    return explainer._bundle


def _truths(truth: Any, count: int) -> Sequence[Mapping[str, Any] | None]:
    if truth is None or isinstance(truth, Mapping):
        return [truth] * count
    if not (isinstance(truth, Sequence) and len(truth) == count and all(isinstance(each, Mapping) for each in truth)):
        raise CemapError('truth must be a dictionary such as {"XCentre": True}, or a list with one for each input.')
    return truth
