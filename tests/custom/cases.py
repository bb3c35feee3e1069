"""For each kind of input, a tiny random model, some inputs, and the scores that a user would compute without cemap."""

import json
from functools import cache

import numpy as np
import pandas as pd
import torch
from PIL import Image
from torch import nn
from torch.utils.data import TensorDataset

COUNT = 40
WORDS = ["the", "red", "green", "blue", "light", "is", "on", "off", "and", "very", "café", "."]


def dense(width, units=2):
    return nn.Sequential(nn.Linear(width, 8), nn.Tanh(), nn.Linear(8, units))


def convolutional(channels):
    return nn.Sequential(nn.Conv2d(channels, 4, 3), nn.ReLU(), nn.AdaptiveMaxPool2d(2), nn.Flatten(), nn.Linear(16, 2))


def tokenizer(side="right"):
    from tokenizers import Tokenizer, models, pre_tokenizers, processors
    from transformers import PreTrainedTokenizerFast

    core = Tokenizer(models.WordLevel({word: n for n, word in enumerate(["[PAD]", "[UNK]", "[CLS]", *WORDS])}, "[UNK]"))
    core.pre_tokenizer = pre_tokenizers.Whitespace()
    core.post_processor = processors.TemplateProcessing("[CLS] $A", special_tokens=[("[CLS]", 2)])
    return PreTrainedTokenizerFast(tokenizer_object=core, pad_token="[PAD]", unk_token="[UNK]", padding_side=side)


def texts(random, count=COUNT):
    return [" ".join(random.choice([*WORDS, "unheard"], random.integers(1, 14))) for _ in range(count)]


def people(random):
    frame = pd.DataFrame(
        {
            "age": random.integers(18, 80, COUNT),
            "income": np.where(random.random(COUNT) < 0.2, np.nan, random.normal(size=COUNT)),
            "job": random.choice(["cook", "NA", "007"], COUNT),
            "size": pd.Categorical(random.choice(["small", "large"], COUNT), ["small", "medium", "large"]),
            "owner": random.random(COUNT) < 0.5,
        }
    )
    return frame.set_axis(random.permutation(COUNT))


class Case:
    """`inputs` gives what `fit` takes and a list of the same one by one. `logits` is the user's own code."""

    kind = "array"
    preprocess = None
    outputs = ("not Go", "Go")

    def inputs(self, random, folder):
        values = random.normal(size=(COUNT, 3)).astype(np.float32)
        return values, list(values)

    @staticmethod
    def build():
        return dense(3)

    def logits(self, model, x):
        return model(torch.tensor(x)[None])

    def json(self, x):
        return x.tolist()

    def arguments(self, x, folder):
        """For the command."""
        (folder / "x.json").write_text(json.dumps(self.json(x)))
        return [str(folder / "x.json")]


class Encoder(Case):
    kind, side = "text", "right"
    preprocess = property(lambda self: tokenizer(self.side))

    def inputs(self, random, folder):
        return (found := texts(random)), found

    @staticmethod
    def build():
        from transformers import BertConfig, BertForSequenceClassification

        sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
        names = {"id2label": {0: "not Go", 1: "Go"}, "initializer_range": 0.5}
        return BertForSequenceClassification(BertConfig(vocab_size=16, max_position_embeddings=16, **sizes, **names))

    def logits(self, model, x):
        return model(**tokenizer()(x, return_tensors="pt", truncation=True, max_length=16)).logits

    def json(self, x):
        return x

    def arguments(self, x, folder):
        return ["--text", x]


class DecoderPaddedOnTheLeft(Encoder):
    side = "left"

    @staticmethod
    def build():
        from transformers import GPT2Config, GPT2ForSequenceClassification

        tokens = {"vocab_size": 16, "pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 2}
        sizes = {"n_embd": 8, "n_layer": 1, "n_head": 2, "n_positions": 16, "initializer_range": 0.5}
        return GPT2ForSequenceClassification(GPT2Config(**tokens, **sizes))


class Bag(nn.Module):
    """It has no mask, so padding on either side would change its output."""

    def __init__(self):
        super().__init__()
        self.words, self.head = nn.Embedding(256, 4), dense(4)

    def forward(self, tokens):
        return self.head(self.words(tokens).mean(1))


class TextWithoutAMask(Encoder):
    build = Bag

    def logits(self, model, x):
        return model(tokenizer()(x, return_tensors="pt")["input_ids"])


class TextByFunction(Encoder):
    kind, build = "coded_text", Bag

    @staticmethod
    def preprocess(batch):
        return [list(text.encode().ljust(12)[:12]) for text in batch]

    def logits(self, model, x):
        return model(torch.tensor(self.preprocess([x])))


class Filling(nn.Module):
    def __init__(self):
        super().__init__()
        self.head = dense(3)

    def forward(self, x):
        return self.head(x.nan_to_num(-1) / x.new_tensor([50, 1, 1]))


class Table(Case):
    """Its rows are given later with their columns reversed."""

    kind, build, columns = "table", Filling, ("age", "income", "owner")

    def inputs(self, random, folder):
        frame = people(random)[list(self.columns)]
        return frame, [frame.iloc[[row], ::-1] for row in range(COUNT)]

    def logits(self, model, x):
        return model(torch.tensor(x[list(self.columns)].to_numpy(np.float32)))

    def json(self, x):
        return json.loads(x.to_json(orient="records", double_precision=15))[0]

    def arguments(self, x, folder):
        x.to_csv(folder / "x.csv", index=False)
        return [str(folder / "x.csv")]


@cache
def transformer():
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    steps = (StandardScaler(), ["age", "owner"]), (SimpleImputer(), ["income"]), (OneHotEncoder(), ["job", "size"])
    return make_column_transformer(*steps, sparse_threshold=1).fit(people(np.random.default_rng(0)))


class RawTable(Table):
    kind, columns = "coded_table", ("age", "income", "job", "size", "owner")
    preprocess = property(lambda self: transformer())

    @staticmethod
    def build():
        return dense(8)

    def logits(self, model, x):
        return model(torch.tensor(transformer().transform(x).toarray(), dtype=torch.float32))


class Pair(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second, self.head = nn.Linear(3, 4), nn.Embedding(5, 4), dense(4)

    def forward(self, x, extra=None):
        return self.head(self.first(x) + (0 if extra is None else self.second(extra)))


class Tuples(Case):
    kind, build = "tuple", Pair

    def inputs(self, random, folder):
        both = torch.tensor(random.normal(size=(COUNT, 3))).float(), torch.tensor(random.integers(5, size=COUNT))
        return self.held(*both), list(zip(*both, strict=True))

    def held(self, x, extra):
        return TensorDataset(x, extra, torch.zeros(COUNT))

    def logits(self, model, x):
        return model(x[0][None], x[1][None])

    def json(self, x):
        return [each.tolist() for each in x]


class TuplesByFunction(Tuples):
    kind = "coded_values"

    def held(self, x, extra):
        return x, extra

    @staticmethod
    def preprocess(batch):
        return batch[0].sin(), 4 - batch[1]

    def logits(self, model, x):
        return model(x[0][None].sin(), 4 - x[1][None])


class Dictionaries(Tuples):
    kind = "dict"

    def inputs(self, random, folder):
        rows = [{"extra": extra, "x": x} for x, extra in super().inputs(random, folder)[1]]
        return rows, rows

    def logits(self, model, x):
        return super().logits(model, (x["x"], x["extra"]))

    def json(self, x):
        return {name: each.tolist() for name, each in x.items()}


class Images(Case):
    kind, suffix = "image", ".png"

    def pixels(self, random):
        return random.integers(256, size=(*random.integers(9, 20, 2), 3), dtype=np.uint8)

    def inputs(self, random, folder):
        paths = [folder / f"{number}{self.suffix}" for number in range(COUNT)]
        for path in paths:
            Image.fromarray(self.pixels(random)).save(path)
        return paths, paths

    @staticmethod
    def build():
        return convolutional(3)

    @property
    def preprocess(self):
        from transformers import ConvNextImageProcessorPil

        return ConvNextImageProcessorPil(size={"shortest_edge": 8}, crop_pct=0.7)

    def logits(self, model, x):
        with Image.open(x) as image:
            return model(self.preprocess(image, return_tensors="pt")["pixel_values"])

    def json(self, x):
        return None

    def arguments(self, x, folder):
        return [str(x)]


class ImagesByProcessor(Images):
    """Its settings do not say that it turns RGB into BGR."""

    kind = "coded_image"

    @property
    def preprocess(self):
        from transformers import MobileViTImageProcessorPil

        return MobileViTImageProcessorPil(size={"shortest_edge": 9}, crop_size={"height": 8, "width": 8})


class ImagesByTheirPaths(Images):
    kind = "coded_image"

    @staticmethod
    def preprocess(paths):
        return np.stack([np.asarray(Image.open(path).resize((8, 8))).T / 99 for path in paths])

    def logits(self, model, x):
        return model(torch.tensor(self.preprocess([x])).float())


class FloatTiffs(Images):
    suffix, preprocess = ".tif", None

    def pixels(self, random):
        return random.normal(size=(8, 8)).astype(np.float32)

    @staticmethod
    def build():
        return convolutional(1)

    def logits(self, model, x):
        with Image.open(x) as image:
            return model(torch.tensor(np.asarray(image, np.float32))[None, None] / self.white)

    white = 1


class TenBitPngs(FloatTiffs):
    suffix, white = ".png", 1023
    preprocess = property(lambda self: {"std": 1023 / 65535})

    def pixels(self, random):
        return random.integers(1024, size=(8, 8), dtype=np.uint16)


class Recordings(Images):
    kind, build = "coded_files", Case.__dict__["build"]

    def inputs(self, random, folder):
        paths = [str(folder / f"{number}.raw") for number in range(COUNT)]
        for path in paths:
            random.normal(size=random.integers(3, 9)).tofile(path)
        return paths, paths

    @staticmethod
    def preprocess(paths):
        return [np.sort(np.fromfile(path))[-3:] for path in paths]

    def logits(self, model, x):
        return model(torch.tensor(np.sort(np.fromfile(x))[-3:]).float()[None])


CASES = [
    *(Case, Tuples, TuplesByFunction, Dictionaries, Table, RawTable, Recordings),
    *(Encoder, DecoderPaddedOnTheLeft, TextWithoutAMask, TextByFunction),
    *(Images, ImagesByProcessor, ImagesByTheirPaths, FloatTiffs, TenBitPngs),
]
globals().update({f"the{case.__name__}": case() for case in CASES})  # so that a command can name their attributes
