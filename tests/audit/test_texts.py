"""Texts with a column of categories and no ontology, for a network that adds up what its words are worth."""

import re

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

import cemap
from tests.custom.cases import WORDS, tokenizer

WORTH = {"green": 6.0, "red": -6.0, "very": 3.0}
FILLERS = ["the", "light", "is", "on", "and", "café"]


class Adder(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.head = nn.Embedding.from_pretrained(torch.eye(16)), nn.Linear(16, 2)
        worth = torch.tensor([0, 0, 0, *(WORTH.get(word, 0) for word in WORDS), 0])
        self.head.weight.data, self.head.bias.data = torch.stack([0 * worth, worth]), torch.tensor([1.5, 0])

    def forward(self, input_ids, attention_mask):
        return self.head((self.words(input_ids) * attention_mask[..., None]).amax(dim=1))


def examples(count, seed):
    random = np.random.default_rng(seed)
    labels = pd.DataFrame(
        {"colour": random.choice(["red", "green", "blue"], count), "Very": random.random(count) < 0.5}
    )
    words = (
        [colour, *["very"] * very, *random.choice(FILLERS, random.integers(2, 9))] for colour, very in labels.values
    )
    return [" ".join(random.permutation(each)) for each in words], labels


TEXTS, LABELS = examples(150, seed=1)


@pytest.fixture(scope="module")
def explainer():
    texts, labels = examples(400, seed=0)
    options = {"outputs": ["Stop", "Go"], "preprocess": tokenizer(), "few_labels": False}
    return cemap.fit(Adder(), texts, labels.assign(labels_by="model:reader"), **options)


@pytest.fixture(scope="module")
def found(explainer):
    return explainer.audit(TEXTS, LABELS)


@torch.no_grad()
def scores(texts):
    return (
        Adder()(**tokenizer()(texts, padding=True, return_tensors="pt", return_token_type_ids=False)).softmax(1).numpy()
    )


def test_what_if_takes_a_category_and_gives_the_scores_of_the_edited_text(explainer):
    edited = [re.sub("red|green", "blue", text) for text in TEXTS]
    assert np.abs(explainer.what_if(TEXTS, {"colour": "Blue"}) - scores(edited)).mean() < 0.03


def test_the_heaviest_highlight_is_the_word_itself(explainer):
    marked = [
        (text[best.start : best.end], claim.value or claim.column.lower())
        for text, each in zip(TEXTS, explainer.explain_batch(TEXTS, heat_maps=True), strict=True)
        for claim in each.reason.observations
        if claim.holds
        for best in [max(each.highlights[claim.concept], key=lambda span: span.weight)]
    ]
    assert len(marked) > 100
    assert all(word == meant for word, meant in marked)


def test_a_column_of_categories_has_one_row(found):
    assert found.columns["colour"]["accuracy"]["share"] == 1
    table = str(found).partition("\nMapper")[2].partition("\nAccuracy is")[0]
    assert [line.split()[0] for line in table.splitlines()[1:]] == ["colour", "Very"]


def test_without_an_ontology_each_output_lists_what_it_depends_on(found):
    assert found.shortcuts == []
    (very,) = (each for each in found.dependence if (each["output"], each["column"]) == ("Go", "Very"))
    texts = [text for text, score in zip(TEXTS, scores(TEXTS), strict=True) if score[1] > 0.5 and "very" in text]
    fall = (scores(texts) - scores([text.replace("very", "the") for text in texts]))[:, 1].mean()
    assert (very["holds"], very["of"], very["size"]) == (True, len(texts), pytest.approx(fall, abs=0.03))
    assert very["interval"][0] < very["size"] < very["interval"][1]


def test_rules_are_counted_and_every_printed_share_has_its_count(explainer, found):
    assert (found.rules["count"], found.rules["precision"]) == (len(explainer.rules), 1)
    assert str(found).startswith(found.summary[:40])
    assert not re.findall(r"\d%(?! \(\d|, \d|\))", found.summary)


def test_only_an_audit_of_model_labelled_inputs_says_so(explainer, found):
    stored = explainer.methods["ontology"]
    assert (stored["labels_by"], found.labels_by) == ("model:reader", None)
    assert "model-labelled, by reader" in stored["summary"]
    assert "model-labelled" not in found.summary
