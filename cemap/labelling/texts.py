"""Scores texts with an entailment model: does the text imply the phrase?"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch

from cemap.errors import CemapError
from cemap.labelling.cache import Cache, digest
from cemap.labelling.concepts import Question
from cemap.labelling.pretrained import Pretrained

MAX_TOKENS, PAIRS_AT_ONCE = 512, 32


class TextLabeller:
    inputs_at_once = 32

    def __init__(self, model: Pretrained, questions: Sequence[Question]) -> None:
        self.model, self.cache = model, Cache.of(model.fingerprint)
        self.phrases = [str(phrase) for question in questions for phrase in question.descriptions]
        units = [unit for unit, name in model.config.id2label.items() if name.lower().startswith("entail")]
        if len(units) != 1 or len(model.config.id2label) < 2:
            raise CemapError(
                f"The inputs are texts, and {model.source} is not an entailment model: none of its outputs is called "
                "'entailment'. Give one that was trained for NLI or zero-shot classification, or leave the model out."
            )
        self.entailment = int(units[0])

    def read(self, contents: Sequence[str]) -> np.ndarray:
        """(texts, phrases): the log odds of entailment. They are even for a blank text."""
        pairs = [(text, phrase) for text in contents for phrase in self.phrases]
        order = np.argsort([len(text) + len(phrase) for text, phrase in pairs], kind="stable")  # for less padding
        ordered = [pairs[index] for index in order]
        odds = self.cache.vectors([digest(*pair) for pair in ordered], ordered, self._log_odds, PAIRS_AT_ONCE)
        has_words = np.array([[bool(text.strip())] for text in contents])
        return odds[np.argsort(order)].reshape(len(contents), len(self.phrases)) * has_words

    def scores(self, vectors: np.ndarray) -> np.ndarray:
        return vectors

    @cached_property
    def _module(self) -> Any:
        return self.model.module("AutoModelForSequenceClassification")

    @torch.inference_mode()
    def _log_odds(self, pairs: list[tuple[str, str]]) -> np.ndarray:
        tokenizer = self.model.tokenizer
        texts, phrases = map(list, zip(*pairs, strict=True))
        length = min(tokenizer.model_max_length, MAX_TOKENS)
        tokens = tokenizer(texts, phrases, padding=True, truncation=True, max_length=length, return_tensors="pt")
        logits = self._module(**tokens.to(self.model.device)).logits
        others = logits[:, torch.arange(logits.shape[1]) != self.entailment]
        return (logits[:, self.entailment] - others.logsumexp(1))[:, None].cpu().numpy()
