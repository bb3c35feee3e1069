"""An audit's findings in a few plain sentences: whether to trust the reasons, what the controls say, and what to do."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from cemap.logic.english.words import listed

TRUSTED, MOSTLY = 0.9, 0.7  # shares of correct reasons
FEW = 100  # examples
RIVALS = {"output_only": "the output alone", "untrained": "random weights", "literal": "reading only the dense layers"}


def summary(figures: Mapping[str, Any]) -> str:
    return " ".join([*_truth(figures), *_controls(figures), *_cautions(figures), _advice(figures)])


def out_of(share: float, count: int) -> str:
    return f"{_percent(share)} ({round(share * count):,} of {count:,})"


def _percent(share: float) -> str:
    """Nearly all is not rounded to all, nor nearly none to none."""
    return f"{share:.1%}" if 0 < min(share, 1 - share) <= 0.005 else f"{share:.0%}"


def _truth(figures: Mapping[str, Any]) -> Iterator[str]:
    correct, count, unchecked = figures["correct"], figures["examples"], figures["unverifiable"]
    if correct >= MOSTLY:
        verdict = f"can {'mostly ' * (correct < TRUSTED)}be trusted"
        verdict += " to be true, but not to be complete" * bool(figures["shortcuts"])
    else:
        verdict = "cannot be vouched for" if correct + unchecked >= MOSTLY else "cannot be trusted yet"
    yield f"These reasons {verdict}: {out_of(correct, count)} of held-out inputs get one that is true."
    if unchecked >= 0.05:
        yield f"Another {out_of(unchecked, count)} get one that cites something unlabelled."
    if (rules := figures["rules"]) and rules["precision"] is not None:
        yield f"The rules give the network's output in {out_of(rules['precision'], rules['met'])} of their uses."


def _controls(figures: Mapping[str, Any]) -> Iterator[str]:
    beats, count = figures["beats_controls"], figures["examples"]
    shares = {
        name: f"{_percent(share)}, {round(share * count):,} of {count:,}"
        for name, share in figures["controls"].items()
        if share is not None
    }
    if beaten := [f"{words} ({shares[name]})" for name, words in RIVALS.items() if beats[name]]:
        yield f"They beat {'every control: ' * (len(beaten) == len(RIVALS))}{listed(beaten)}."
    if beats["output_only"] is False:
        yield (
            f"The output alone does as well ({shares['output_only']}), so a reason tells you little about an input "
            "that its output does not."
        )
    if beats["untrained"] is False:
        yield (
            f"Random weights do as well ({shares['untrained']}), so a true reason does not show what this network "
            "has learned."
        )
    if beats["literal"] is False:
        yield f"Reading only the dense layers does as well ({shares['literal']})."
    if all(each is None for each in beats.values()):
        yield "This bundle holds no controls to compare them with."


def _cautions(figures: Mapping[str, Any]) -> Iterator[str]:
    is_lesser = {each["phrase"]: each["overweighted"] for each in reversed(figures["shortcut_details"])}
    phrases = list(dict.fromkeys(each["phrase"] for each in figures["shortcut_details"]))
    if names := [each for each in phrases if not is_lesser[each]]:
        yield f"The network relies on {_quoted(names)} where the ontology says that it should not."
    if lesser := [each for each in phrases if is_lesser[each]]:
        yield f"{'It also' if names else 'The network'} leans harder than the ontology does on {_quoted(lesser)}."
    if (unfamiliar := figures["unfamiliar"]) and unfamiliar["interval"][0] > 0.05:
        yield f"Of these inputs, {out_of(unfamiliar['share'], unfamiliar['of'])} are unlike those of the fit."
    if figures["labels_by"]:
        name = figures["labels_by"].partition(":")[2].strip() or "a model"
        yield f"Labels were model-labelled, by {name}, so these figures partly measure agreement with that model."
    if figures["examples"] < FEW:
        yield "With so few inputs, the figures are rough."


def _quoted(phrases: Sequence[str]) -> str:
    names = [f"“{each}”" for each in phrases]
    return listed([*names[:4], f"{len(names) - 4} more"] if len(names) > 5 else names)


def _advice(figures: Mapping[str, Any]) -> str:
    correct, beats = figures["correct"], figures["beats_controls"]
    losses = {
        "label the concepts that are missing from these inputs": figures["unverifiable"],
        "label more inputs, or leave out the concepts that are read worst": figures["justified"]
        - correct
        - figures["unverifiable"],
        "add concepts or rules for the outputs that get no reason": 1 - figures["justified"],
    }
    if not all(each["overweighted"] for each in figures["shortcut_details"]):
        return "Next, look for that bias in the network's training data, or add to the ontology what it leaves out."
    if correct < TRUSTED:
        return f"Next, {max(losses, key=losses.__getitem__)}."
    if figures["shortcuts"]:
        return "Next, decide whether the network or the ontology is right about those."
    if beats["output_only"] is False:
        return "To learn more, label concepts that vary among inputs with the same output."
    if figures["dependence"] is None:
        return "Check any reason whose belief is low."
    return "Before you act on a reason, read its effects, which say whether the network relies on it."
