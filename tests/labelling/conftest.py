"""Tiny random labellers in folders, and a cache of their own."""

import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors

WORDS = ["a", "photo", "red", "green", "blue", "light", "the", "food", "service", "was", "good", "bad", "."]
SIZES = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
VOCABULARY = {word: number for number, word in enumerate(["[PAD]", "[UNK]", "[CLS]", "[END]", *WORDS])}


def tokenizer():
    from transformers import PreTrainedTokenizerFast

    core = Tokenizer(models.WordLevel(VOCABULARY, "[UNK]"))
    core.pre_tokenizer = pre_tokenizers.Whitespace()
    core.post_processor = processors.TemplateProcessing(
        "[CLS] $A [END]", "[CLS] $A [END] $B [END]", special_tokens=[("[CLS]", 2), ("[END]", 3)]
    )
    return PreTrainedTokenizerFast(tokenizer_object=core, pad_token="[PAD]", unk_token="[UNK]", model_max_length=32)


@pytest.fixture(scope="session")
def image_model(tmp_path_factory):
    from transformers import CLIPConfig, CLIPImageProcessorPil, CLIPModel, CLIPProcessor

    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("models") / "tiny-clip"
    text = {"vocab_size": len(VOCABULARY), "max_position_embeddings": 16, "bos_token_id": 2, "eos_token_id": 3}
    vision = {"image_size": 16, "patch_size": 8}
    config = CLIPConfig(text_config=SIZES | text, vision_config=SIZES | vision, projection_dim=16)
    CLIPModel(config).save_pretrained(folder)
    images = CLIPImageProcessorPil(size={"shortest_edge": 16}, crop_size=16)
    CLIPProcessor(image_processor=images, tokenizer=tokenizer()).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def text_model(tmp_path_factory):
    from transformers import BertConfig, BertForSequenceClassification

    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("models") / "tiny-nli"
    outputs = dict(enumerate(["contradiction", "ENTAILMENT", "neutral"]))
    config = BertConfig(**SIZES, vocab_size=len(VOCABULARY), id2label=outputs, initializer_range=1.0)
    model = BertForSequenceClassification(config)
    model.classifier.bias.data[1] = 3  # so that it says yes to some texts
    model.save_pretrained(folder)
    tokenizer().save_pretrained(folder)
    return folder


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
