"""An audit's findings in a few plain sentences: whether to trust the reasons, what the controls say, and what to do."""

from collections.abc import Iterator, Mapping
from typing import Any

from cemap.logic.english.words import listed

TRUSTED, MOSTLY = 0.9, 0.7  # shares of correct reasons
FEW = 100  # examples
RIVALS = {"output_only": "the output alone", "untrained": "random weights", "literal": "the paper's way"}


def summary(figures: Mapping[str, Any]) -> str:
    return " ".join([*_truth(figures), *_controls(figures), *_cautions(figures), _advice(figures)])


def out_of(share: float, count: int) -> str:
    return f"{share:.0%} ({round(share * count):,} of {count:,})"


def _truth(figures: Mapping[str, Any]) -> Iterator[str]:
    correct, count, unchecked = figures["correct"], figures["examples"], figures["unverifiable"]
    verdict = "can be trusted" if correct >= TRUSTED else "can mostly be trusted" if correct >= MOSTLY else None
    verdict = verdict or ("cannot be vouched for" if correct + unchecked >= MOSTLY else "cannot be trusted yet")
    yield f"These reasons {verdict}: {out_of(correct, count)} of held-out inputs get one that is true."
    if unchecked >= 0.05:
        yield f"Another {out_of(unchecked, count)} get one that cites something unlabelled."
    if (rules := figures["rules"]) and rules["precision"] is not None:
        yield f"The rules give the network's output in {out_of(rules['precision'], rules['met'])} of their uses."


def _controls(figures: Mapping[str, Any]) -> Iterator[str]:
    shares, beats = figures["controls"], figures["beats_controls"]
    if beaten := [f"{words} ({shares[name]:.0%})" for name, words in RIVALS.items() if beats[name]]:
        yield f"They beat {'every control: ' * (len(beaten) == len(RIVALS))}{listed(beaten)}."
    if beats["output_only"] is False:
        yield (
            f"The output alone does as well ({shares['output_only']:.0%}), so a reason tells you little about an input "
            "that its output does not."
        )
    if beats["untrained"] is False:
        yield (
            f"Random weights do as well ({shares['untrained']:.0%}), so a true reason does not show what this network "
            "has learned."
        )
    if beats["literal"] is False:
        yield f"The paper's way, with dense layers only, does as well ({shares['literal']:.0%})."
    if all(each is None for each in beats.values()):
        yield "This bundle holds no controls to compare them with."


def _cautions(figures: Mapping[str, Any]) -> Iterator[str]:
    if shortcuts := figures["shortcuts"]:
        names = [figures["words"].get(name, {}).get("affirmed", name) for name in shortcuts]
        names = [*names[:4], f"{len(names) - 4} more"] if len(names) > 5 else names
        yield f"The network relies on {listed(names)} where the ontology says that it should not."
    if (unfamiliar := figures["unfamiliar"]) and unfamiliar["interval"][0] > 0.05:
        yield f"Of these inputs, {out_of(unfamiliar['share'], unfamiliar['of'])} are unlike those of the fit."
    if figures["labels_by"]:
        name = figures["labels_by"].partition(":")[2].strip() or "a model"
        yield f"Labels were model-labelled, by {name}, so these figures partly measure agreement with that model."
    if figures["examples"] < FEW:
        yield "With so few inputs, the figures are rough."


def _advice(figures: Mapping[str, Any]) -> str:
    correct, beats = figures["correct"], figures["beats_controls"]
    losses = {
        "label the concepts that are missing from these inputs": figures["unverifiable"],
        "label more inputs, or leave out the concepts that are read worst": figures["justified"]
        - correct
        - figures["unverifiable"],
        "add concepts or rules for the outputs that get no reason": 1 - figures["justified"],
    }
    if figures["shortcuts"]:
        return "Next, look for that bias in the network's training data, or add to the ontology what it leaves out."
    if correct < TRUSTED:
        return f"Next, {max(losses, key=losses.__getitem__)}."
    if beats["output_only"] is False:
        return "To learn more, label concepts that vary among inputs with the same output."
    if figures["dependence"] is None:
        return "Check any reason whose belief is low."
    return "Before you act on a reason, read its effects, which say whether the network relies on it."
