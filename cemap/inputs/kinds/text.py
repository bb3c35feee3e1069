"""A text. A Hugging Face tokeniser is stored as data, and padding is added only as a batch enters the model."""

import hashlib
import textwrap
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from cemap.errors import CemapError
from cemap.inputs.files import TooLargeError, decoded_text, encoded_text, from_file, is_path
from cemap.inputs.kinds.coded import Coded, Raw, held_by, holding, workable
from cemap.inputs.kinds.fields import ways_to_pass
from cemap.inputs.preprocessing import is_code
from cemap.inputs.rows import Record
from cemap.networks.inputs import Batch, Input, Passing, Preview, passed, stacked

TOKENIZER = "tokenizer.json"
MAX_CHARACTERS = 100_000
SHOWN = 200  # characters of a preview's line
GROUP_TOKENS = 8192  # that go through the model at once
GROUP_PADDING = 48  # tokens; more than this costs more than another pass through the model
UNBOUNDED = 10**9  # Hugging Face gives a huge number where a tokeniser has no limit


@dataclass(frozen=True)
class Tokens:
    text: str
    ids: np.ndarray
    types: np.ndarray
    offsets: np.ndarray  # (tokens, 2), in characters
    cut: bool


class _Text(Input):
    form = "text"

    def preview(self, prepared: Any, most: int = 448) -> Preview:
        text = self.text(prepared) or ""
        return Preview(None, textwrap.shorten(text, SHOWN, placeholder=" …"), text)

    def stored(self, x: Any) -> tuple[bytes, str]:
        return encoded_text(text_of(x)), ".txt"


@dataclass(frozen=True)
class TextInput(_Text):
    tokenizer: str  # the SHA-256 of its file
    length: int | None  # the most tokens that the model reads
    keys: tuple[str, ...]  # that the model takes, of input_ids, attention_mask and token_type_ids
    passing: Passing = "keywords"
    pad_id: int = 0
    side: Literal["left", "right"] = "right"
    padding: Literal["longest", "length", "never"] = "longest"  # never, if the model's output would change
    kind: Literal["text"] = "text"

    def __str__(self) -> str:
        return f"tokenised texts, as {', '.join(self.keys)}. If it takes them otherwise, give a function in preprocess."

    def prepare(self, x: Any) -> Tokens:
        encoding = held_by(self).encode(text := text_of(x))
        if not encoding.ids:
            raise CemapError("The text is empty, so the model has no token to read.")
        offsets = np.array(encoding.offsets) * (1 - np.array(encoding.special_tokens_mask))[:, None]
        return Tokens(text, np.array(encoding.ids), np.array(encoding.type_ids), offsets, bool(encoding.overflowing))

    def groups(self, batch: Any) -> list[np.ndarray]:
        if self.padding == "length":
            return super().groups(batch)
        return _by_length([len(each.ids) for each in batch], 0 if self.padding == "never" else GROUP_PADDING)

    def tensors(self, batch: Any, device: torch.device, dtype: torch.dtype) -> dict[str, Tensor]:
        arrays = {
            "input_ids": self._padded([each.ids for each in batch], self.pad_id),
            "attention_mask": self._padded([np.ones_like(each.ids) for each in batch]),
            "token_type_ids": self._padded([each.types for each in batch]),
        }
        return {name: torch.tensor(values, device=device) for name, values in arrays.items()}

    def call(self, module: nn.Module, tensors: Any) -> Any:
        return passed(module, {key: tensors[key] for key in self.keys}, self.passing)

    def mask(self, tensors: Any) -> Tensor:
        return tensors["attention_mask"].bool()

    def offsets(self, batch: Any) -> np.ndarray:
        return self._padded([each.offsets for each in batch])

    def text(self, prepared: Tokens) -> str:
        return prepared.text

    def note(self, prepared: Tokens) -> str | None:
        if not prepared.cut:
            return None
        read = prepared.offsets[prepared.offsets[:, 1] > 0]
        return (
            f"The text was cut to the model's {self.length:,} tokens, which hold "
            f"{np.ptp(read) if len(read) else 0:,} of its {len(prepared.text):,} characters."
        )

    def adapted(self, sample: Sequence[Tokens], run: Callable[[Input, Batch], Tensor]) -> "TextInput":
        """A text gets the output that it has alone, so padding goes on a side where it changes nothing, or nowhere."""
        longest = max(sample, key=lambda each: len(each.ids))
        shortest = min(sample, key=lambda each: len(each.ids))
        with suppress(CemapError):
            shortest = self.prepare(shortest.text[: len(shortest.text) // 2 + 1])
        if self.padding == "longest" and len(shortest.ids) < len(longest.ids):
            alone = run(self, stacked([shortest] * 2))[0]
            for side in dict.fromkeys((self.side, "left", "right")):
                spec = holding(replace(self, side=side), held_by(self))
                if (run(spec, stacked([shortest, longest]))[0] - alone).abs().max() <= 2e-5 * alone.abs().max():
                    return spec
        return self if self.padding == "length" else holding(replace(self, padding="never"), held_by(self))

    def files(self) -> Mapping[str, bytes]:
        return {TOKENIZER: held_by(self).to_str().encode()}

    def restored(self, folder: Path, preprocess: Any) -> "TextInput":
        try:
            from tokenizers import Tokenizer
        except ImportError:
            raise CemapError(f"{folder} is for text. Install cemap with its extra `huggingface`.") from None
        try:
            return holding(self, Tokenizer.from_file(str(folder / TOKENIZER)))
        except Exception as error:  # the library raises no narrower kind
            raise CemapError(f"Cannot read {folder / TOKENIZER}: {error}. Upgrade tokenizers.") from None

    def _padded(self, rows: Sequence[np.ndarray], filler: int = 0) -> np.ndarray:
        width = self.length if self.padding == "length" and self.length else max(map(len, rows))
        padded = np.full((len(rows), width, *rows[0].shape[1:]), filler, np.int64)
        for target, row in zip(padded, rows, strict=True):
            target[slice(len(row)) if self.side == "right" else slice(-len(row), None)] = row
        return padded


@dataclass(frozen=True, kw_only=True)
class CodedText(_Text, Coded):
    """The code gets a list of strings."""

    kind: Literal["coded_text"] = "coded_text"

    def prepare(self, x: Any) -> Raw:
        return Raw(text_of(x))

    def note(self, prepared: Raw) -> str | None:
        """A tokeniser's limit is known, but not a function's."""
        most = getattr(code := held_by(self), "model_max_length", UNBOUNDED)
        if most >= UNBOUNDED or (length := len(code(prepared.value, verbose=False)["input_ids"])) <= most:
            return None
        return f"The text was cut from {length:,} tokens to the tokeniser's {most:,}."

    def made_up(self) -> str:
        return "The 2 of us thought that it was good, but we are not sure."

    def groups(self, batch: Any) -> list[np.ndarray]:
        return _by_length([len(each.value) // 4 + 1 for each in batch], 4 * GROUP_PADDING)  # about its tokens

    def text(self, prepared: Raw) -> str:
        return prepared.value


def text_of(x: Any) -> str:
    """A string is the text itself. A file is given as a `Path`, or by its bytes."""
    if isinstance(x, PathLike | bytes):
        return from_file(x, lambda content: text_of(decoded_text(content)), "a text file")
    if isinstance(x, Record) and len(x.names) == 1:
        x = x.values[0]
    if not isinstance(x, str):
        raise CemapError(f"The input must be a string, not {repr(x)[:60]}.")
    if len(x) > MAX_CHARACTERS:
        raise TooLargeError(f"The text has {len(x):,} characters; the limit is {MAX_CHARACTERS:,}.")
    try:
        return x.encode().decode()
    except UnicodeError:
        raise CemapError("The text is not valid Unicode. Read its file in the right encoding.") from None


def proposals(model: nn.Module, sample: Sequence[Any], preprocess: Any) -> Sequence[Input]:
    first = sample[0]
    is_tokenizer = hasattr(preprocess, "pad_token") or hasattr(preprocess, "encode_batch")
    is_text = isinstance(first, str) and not any(map(is_path, (first, sample[-1])))
    if not (is_tokenizer or is_text or (isinstance(first, PathLike) and Path(first).suffix.lower() == ".txt")):
        return []
    texts = []
    for x in sample:
        with suppress(CemapError):  # preparing it will name its row
            texts.append(text_of(x))
    if not texts:
        raise CemapError(
            "With a tokeniser, each input must be one string. Give a list of them, or one column of a table. "
            "For pairs of texts, give a function in preprocess."
        )
    if is_tokenizer and (found := _as_data(model, texts, preprocess)):
        return found
    if not is_code(preprocess):
        raise CemapError(
            f"The inputs are strings, and there is no file called {str(first)[:60]!r}. For texts, give "
            "preprocess=tokenizer, or a function from a list of strings to the model's input."
        )
    return workable(model, [CodedText()], texts, preprocess)


def _as_data(model: nn.Module, texts: Sequence[str], given: Any) -> list[TextInput]:
    """Nothing, unless a copy of the tokeniser's description gives the same tokens as the tokeniser itself."""
    original = getattr(given, "backend_tokenizer", given)
    if not hasattr(original, "encode_batch"):
        return []
    try:
        copy = type(original).from_str(original.to_str())
    except Exception:  # a part of it is written in Python; the library raises no narrower kind
        return []
    copy.no_padding()
    copy.no_truncation()
    if given is original:  # from the library tokenizers, which keeps its settings in itself
        padding, truncation = original.padding or {}, original.truncation or {}
        keys, pad_id, side = ["input_ids", "attention_mask"], padding.get("pad_id"), padding.get("direction", "right")
        most, end, fixed = truncation.get("max_length"), truncation.get("direction", "right"), padding.get("length")
    else:
        for text in (*texts, f" Héllo,  WORLD\n{' '.join(given.all_special_tokens[:3])} 12 日本 "):
            theirs, ours = given(text, verbose=False), copy.encode(text)
            if (theirs["input_ids"], theirs.get("token_type_ids", ours.type_ids)) != (ours.ids, ours.type_ids):
                return []
        keys, pad_id, side = list(theirs), given.pad_token_id, given.padding_side
        most, end, fixed = given.model_max_length, given.truncation_side, None
    configs = [each.config for each in model.modules() if hasattr(each, "config")]
    pad_ids = (pad_id, *(getattr(config, "pad_token_id", None) for config in configs), 0)
    length = min((n for n in (most, fixed, *_positions(model, configs)) if n and 0 < n < UNBOUNDED), default=None)
    if length:
        copy.enable_truncation(length, direction=end)
    digest = hashlib.sha256(copy.to_str().encode()).hexdigest()
    spec = TextInput(digest, length, (), pad_id=next(each for each in pad_ids if isinstance(each, int)), side=side)
    paddings: Any = ["length"] if fixed else ["longest", "length"] if length else ["longest"]
    return [
        holding(replace(spec, keys=taken, passing=how, padding=padding), copy)
        for padding in paddings
        for how, taken in ways_to_pass(model, keys)
    ]


def _positions(model: nn.Module, configs: Sequence[Any]) -> list[int | None]:
    """How many tokens the model has positions for. RoBERTa's positions start after that of padding."""
    tables = (each for name, each in model.named_modules() if name.endswith("position_embeddings"))
    after_padding = [
        each.num_embeddings - each.padding_idx - 1
        for each in tables
        if isinstance(each, nn.Embedding) and each.padding_idx is not None
    ]
    return [*after_padding, *(getattr(config, "max_position_embeddings", None) for config in configs)]


def _by_length(lengths: Sequence[int], most_padding: int) -> list[np.ndarray]:
    groups: list[list[int]] = [[]]
    tokens = 0
    for row in np.argsort(lengths, kind="stable").tolist():
        padded = lengths[row] * len(groups[-1])
        if groups[-1] and (padded - tokens > most_padding or padded >= GROUP_TOKENS):
            groups.append([])
            tokens = 0
        groups[-1].append(row)
        tokens += lengths[row]
    return list(map(np.array, groups))
