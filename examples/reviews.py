"""Explains a published sentiment model, as it comes, by what a review says of the food, the service and so on.

    python examples/reviews.py reviews.csv
    cemap serve runs/reviews --model examples/reviews.py:model
    curl --json '{"input": "Lovely pasta, but the waiter was rude."}' http://127.0.0.1:8000/v1/bundles/reviews/explain

The file has a column `text`, and one for each aspect that holds Positive, Negative, unknown or nothing. The reviews
of CEBaB (Abraham et al., 2022) are labelled so. There is no ontology, so the rules are learned.
"""

import sys

import pandas as pd
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import cemap

NAME = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
ASPECTS = ["food", "service", "ambiance", "noise"]


def model():
    return AutoModelForSequenceClassification.from_pretrained(NAME)


if __name__ == "__main__":
    reviews = pd.read_csv(sys.argv[1])
    explainer = cemap.fit(model(), reviews.text, reviews[ASPECTS], preprocess=AutoTokenizer.from_pretrained(NAME))
    print(explainer)
    print(explainer.explain("Lovely pasta, but the waiter was rude.").text)
    explainer.save("runs/reviews")
