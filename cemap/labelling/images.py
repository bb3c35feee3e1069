"""Scores images with a vision-language model: is the image nearer to the phrase than to the bare subject?"""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from cemap.errors import CemapError
from cemap.labelling.cache import Cache, digest
from cemap.labelling.concepts import Question
from cemap.labelling.contents import examples_in, key_of_image
from cemap.labelling.likeness import odds_like, with_neighbours
from cemap.labelling.pretrained import Pretrained

# A phrase's score is its logit less the subject's. The subject fits every image, so a true phrase only about equals
# it, and the odds are even somewhat below 0. Both numbers were chosen with SigLIP, on traffic signs.
EVEN_SCORE, ODDS_PER_SCORE = -1.0, 2.0
PHRASES_AT_ONCE = 32


class ImageLabeller:
    inputs_at_once = 16

    def __init__(self, model: Pretrained, questions: Sequence[Question], subject: str) -> None:
        self.model, self.questions, self.subject, self.cache = model, questions, subject, Cache.of(model.fingerprint)
        if not all(hasattr(model.config, part) for part in ("vision_config", "text_config")):
            raise self._unfit()

    def read(self, contents: Sequence[Image.Image]) -> np.ndarray:
        """(images, dimensions), each of length 1."""
        return self.cache.vectors(list(map(key_of_image, contents)), contents, self._of_images, self.inputs_at_once)

    def scores(self, vectors: np.ndarray) -> np.ndarray:
        descriptions = [each for question in self.questions for each in question.descriptions]
        phrases = [self.subject, *(each for each in descriptions if isinstance(each, str))]
        keys = [digest("scaled phrase", each) for each in phrases]
        logits = vectors @ self.cache.vectors(keys, phrases, self._of_phrases, PHRASES_AT_ONCE).T
        odds = dict(zip(phrases, ODDS_PER_SCORE * (logits - logits[:, :1] - EVEN_SCORE).T, strict=True))
        columns = [odds[each] if isinstance(each, str) else self._like(each, vectors) for each in descriptions]
        return with_neighbours(np.column_stack(columns), vectors)

    def _like(self, folder: Path, vectors: np.ndarray) -> np.ndarray:
        return odds_like(np.concatenate([self.read([image]) for image in examples_in(folder)]), vectors)

    def _unfit(self) -> CemapError:
        return CemapError(
            f"The inputs are images, and {self.model.source} is not a model that compares images with texts. "
            "Give one such as SigLIP or CLIP, or leave the model out."
        )

    @cached_property
    def _module(self) -> Any:
        module = self.model.module("AutoModel")
        if not all(hasattr(module, part) for part in ("get_image_features", "get_text_features", "logit_scale")):
            raise self._unfit()
        return module

    @torch.inference_mode()
    def _of_images(self, images: list[Image.Image]) -> np.ndarray:
        module = self._module
        pixels = self.model.processor.image_processor(images, input_data_format="channels_last", return_tensors="pt")
        return _unit(module.get_image_features(**pixels.to(self.model.device)))

    @torch.inference_mode()
    def _of_phrases(self, phrases: list[str]) -> np.ndarray:
        """Scaled to give the model's logits. SigLIP reads its last position, so phrases are padded to full length."""
        length = self.model.config.text_config.max_position_embeddings
        tokens = self.model.processor.tokenizer(
            phrases, padding="max_length", truncation=True, max_length=length, return_tensors="pt"
        )
        features = self._module.get_text_features(**tokens.to(self.model.device))
        return _unit(features) * self._module.logit_scale.exp().item()


def _unit(output: Any) -> np.ndarray:
    return torch.nn.functional.normalize(output.pooler_output, dim=1).cpu().numpy()
