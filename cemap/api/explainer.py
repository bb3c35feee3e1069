"""The three steps of an explanation in one process: main network, mappers, reasoner."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cemap.api.steps import Answerer, Reader
from cemap.bundle.bundle import Bundle, write_bundle
from cemap.bundle.replacing import require_replaceable
from cemap.errors import CemapError
from cemap.explain.explanation import Explanation
from cemap.explain.heat import with_heat_maps
from cemap.explain.options import Options, Unit
from cemap.inputs.batches import batches, listed, naming_the_input
from cemap.inputs.rows import Indexable, Inputs
from cemap.logic import export, read_ontology
from cemap.networks.inputs import take
from cemap.surrogates.explaining.explanation import SurrogateExplanation
from cemap.surrogates.methods import chosen_method

if TYPE_CHECKING:
    from cemap.explain.audit import Audit

SurrogateMethod = Literal["soft_tree", "grey_box", "action_influence"]
Truth = Mapping[str, bool | float | None]
Values = Mapping[str, str | float | bool]  # by the heading of a column of labels


class Question(TypedDict, total=False):
    """The options of `Explainer.explain_batch`, apart from `method`."""

    output: Unit | None
    why_not: Unit | None
    legal: Sequence[Unit] | None
    heat_maps: bool
    truth: Truth | Sequence[Truth] | None
    explored: Unit | None


class Explainer:
    """Explains the outputs of one network. Get one from `cemap.fit` or `cemap.load`; the constructor is internal."""

    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle
        self._reader, self._answerer = Reader(bundle), Answerer(bundle)

    def __repr__(self) -> str:
        bundle, audit = self._bundle, self._bundle.audit
        scored = f"; correct {audit['correct']:.3f} on {audit['examples']:,} held-out examples" if audit else ""
        ways = ", ".join([f"{len(bundle.mappers)} concepts", *bundle.surrogates])
        return f"<Explainer of {', '.join(bundle.network.outputs.concepts)} by {ways}{scored}>"

    @property
    def methods(self) -> dict[str, Mapping[str, Any]]:
        """The values that `method` may take, each with its figures: the stored audit, or a surrogate's training."""
        audit, surrogates = self._bundle.audit, self._bundle.surrogates
        return {name: audit if name == "ontology" else surrogates[name].figures for name in self._bundle.methods}

    @overload
    def explain(
        self, x: object, *, method: Literal["ontology"] | None = None, **options: Unpack[Question]
    ) -> Explanation: ...
    @overload
    def explain(self, x: object, *, method: SurrogateMethod, **options: Unpack[Question]) -> SurrogateExplanation: ...
    @overload
    def explain(
        self, x: object, *, method: str | None, **options: Unpack[Question]
    ) -> Explanation | SurrogateExplanation: ...
    def explain(
        self, x: object, *, method: str | None = None, **options: Unpack[Question]
    ) -> Explanation | SurrogateExplanation:
        """`x` is one input: a path, a file's bytes, an image, a text, a table's row, an array, a tuple or a dictionary.

        The options are those of `explain_batch`.
        """
        return self.explain_batch([x], method=method, **options)[0]

    @overload
    def explain_batch(
        self, xs: Inputs, *, method: Literal["ontology"] | None = None, **options: Unpack[Question]
    ) -> list[Explanation]: ...
    @overload
    def explain_batch(
        self, xs: Inputs, *, method: SurrogateMethod, **options: Unpack[Question]
    ) -> list[SurrogateExplanation]: ...
    @overload
    def explain_batch(
        self, xs: Inputs, *, method: str | None, **options: Unpack[Question]
    ) -> list[Explanation | SurrogateExplanation]: ...
    def explain_batch(
        self,
        xs: Inputs,
        *,
        output: Unit | None = None,
        why_not: Unit | None = None,
        legal: Sequence[Unit] | None = None,
        method: str | None = None,
        heat_maps: bool = False,
        truth: Truth | Sequence[Truth] | None = None,
        explored: Unit | None = None,
    ) -> Sequence[Explanation | SurrogateExplanation]:
        """`output` picks which output to explain, `why_not` adds a contrast, and `legal` lists the actions allowed.

        Each result is an `Explanation`, or for another `method` than "ontology" a `SurrogateExplanation`.

        For an agent, `truth` says which concepts really hold, for all the inputs or in a list for each, and `explored`
        names an action that was taken at random.
        """
        options = Options(
            output=output, why_not=why_not, legal=legal, method=method, heat_maps=heat_maps, explored=explored
        )
        by_ontology = chosen_method(self._bundle.methods, options) == "ontology"
        network = self._bundle.network
        network.require_unchanged()
        if network.outputs.kind != "action" and (truth is not None or explored is not None):
            raise CemapError("truth and explored apply only to an agent. To check a classifier's reasons, audit it.")
        inputs = listed(xs, network.input)
        truths = iter(_for_each({} if truth is None else truth, len(inputs), "truth", '{"XCentre": True}'))
        explanations: list[Any] = []
        with naming_the_input(network, inputs):
            for batch in batches(inputs, network.input):
                scores, activations = network.run(batch, self._reader.taps)
                rows = [take(batch, number) for number in range(len(scores))]
                asked = [options if truth is None else replace(options, truth=next(truths)) for _ in rows]
                answers = self._answerer.answers(scores, self._reader.read(activations), rows, asked)
                found: list[Any] = [answer(network.input.note(row)) for answer, row in zip(answers, rows, strict=True)]
                explanations += with_heat_maps(self._bundle, batch, found) if heat_maps and by_ontology else found
        return explanations

    def what_if(self, xs: Inputs, changes: Values | Sequence[Values]) -> NDArray[np.float64]:
        """The scores (inputs, outputs) that the network is expected to give, had each input differed in just this way.

        `changes` gives values for columns of the labels, as in {"service": "Negative"}: for all, or in a list for each.
        """
        network = self._bundle.network
        network.require_unchanged()
        inputs = listed(xs, network.input)
        asked = self._answerer.changes(_for_each(changes, len(inputs), "changes", '{"service": "Negative"}'))
        expected, done = np.empty((len(inputs), len(network.outputs.concepts))), 0
        with naming_the_input(network, inputs):
            for batch in batches(inputs, network.input):
                scores, activations = network.run(batch, self._reader.taps)
                rows = slice(done, done := done + len(scores))
                expected[rows] = self._answerer.what_if(scores, self._reader.read(activations), asked[rows])
        return expected

    def audit(
        self,
        inputs: Inputs,
        labels: Indexable | PathLike[str],
        *,
        concepts: Mapping[str, str | Mapping[str, str | None] | None] | None = None,
        pairs: ArrayLike | None = None,
    ) -> "Audit":
        """Measures how true the explanations are, on labelled inputs that the mappers have not seen.

        `pairs`, such as [(0, 1), (1, 0)], are rows where the second is a real edit of the first, to test `what_if`.
        """
        from cemap.explain.audit import audit
        from cemap.labelling.sheet import labels_from_sheet
        from cemap.labels import read_labels

        network, justifier = self._bundle.network, self._answerer.methods.justifier
        xs = listed(inputs, network.input)
        table = read_labels(
            labels_from_sheet(labels),
            self._bundle.ontology,
            outputs=network.outputs.concepts,
            concepts=concepts,
            names=xs.names,
            count=len(xs),
            origin=self._bundle.origin,
            actions=network.outputs.kind == "action",
        )
        with naming_the_input(network, xs):
            return audit(
                self._bundle, justifier, xs, table.columns, xs.names, new=True, pairs=pairs, labels_by=table.labels_by
            )

    @property
    def rules(self) -> list[str]:
        """The learned rules in English, each with its precision on held-out inputs."""
        return self._answerer.methods.justifier.rule_lines() if self._bundle.mappers else []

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


def _for_each(given: object, count: int, name: str, example: str) -> Sequence[Mapping[str, Any]]:
    if isinstance(given, Mapping):
        return [given] * count
    if not (isinstance(given, Sequence) and len(given) == count and all(isinstance(each, Mapping) for each in given)):
        raise CemapError(f"{name} must be a dictionary such as {example}, or a list with one for each input.")
    return given
