"""A pretrained model from Hugging Face or a folder. Code that comes with a model is never run."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

from cemap.errors import CemapError
from cemap.stages import key_of


class Pretrained:
    """Its weights are loaded only once there is something new to compute."""

    def __init__(self, name: str | os.PathLike[str], device: torch.device | None = None) -> None:
        self.source = os.path.expanduser(name)  # noqa: PTH111 (a name on the hub is no path)
        self.device = device or torch.device("cuda" if torch.cuda.is_available() else "cpu")
        with self._loading() as transformers:
            folder = Path(transformers.utils.cached_file(self.source, "config.json") or "")
            self.config = transformers.AutoConfig.from_pretrained(self.source, trust_remote_code=False)
        if Path(self.source).is_dir():
            self.name = Path(self.source).resolve().name
            files = sorted(file for file in Path(self.source).iterdir() if file.is_file())
            self.fingerprint = key_of([(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files])
        else:
            self.name, self.fingerprint = self.source, key_of(self.source, folder.parent.name)  # the hub's commit

    @cached_property
    def tokenizer(self) -> Any:
        with self._loading() as transformers:
            return transformers.AutoTokenizer.from_pretrained(self.source, trust_remote_code=False)

    @cached_property
    def processor(self) -> Any:
        with self._loading() as transformers:
            return transformers.AutoProcessor.from_pretrained(self.source, trust_remote_code=False)

    def module(self, auto_class: str) -> Any:
        """Half precision is several times slower on most processors, so it is not used there."""
        with self._loading() as transformers:
            module, report = getattr(transformers, auto_class).from_pretrained(
                self.source, trust_remote_code=False, dtype=torch.float32, output_loading_info=True
            )
        if missing := sorted(report["missing_keys"]):
            raise CemapError(f"The model {self.source} lacks weights, such as {missing[0]}. Give a complete model.")
        return module.eval().requires_grad_(False).to(self.device)

    @contextmanager
    def _loading(self) -> Iterator[ModuleType]:
        try:
            import transformers
        except ImportError:
            raise CemapError('Labelling needs an extra. Install it with: pip install "cemap[huggingface]"') from None
        verbosity = transformers.logging.get_verbosity()
        transformers.logging.set_verbosity_error()  # SigLIP's published settings draw two harmless warnings
        try:
            yield transformers
        except ImportError as error:
            raise CemapError(
                f"The model {self.source} needs a package that is missing: {_first_sentence(error)} "
                'Most need only: pip install "cemap[huggingface]"'
            ) from None
        except Exception as error:  # the hub, JSON, safetensors and the tokenizers each raise their own
            if "trust_remote_code" in str(error):
                raise CemapError(
                    f"The model {self.source} brings its own code, which cemap never runs. "
                    "Choose one whose architecture is part of transformers."
                ) from None
            raise CemapError(
                f"Cannot load the model {self.source!r}: {_first_sentence(error)} Check its name and your "
                "connection to Hugging Face, or give a folder that `save_pretrained` wrote."
            ) from None
        finally:
            transformers.logging.set_verbosity(verbosity)


def _first_sentence(error: Exception) -> str:
    return " ".join(str(error).split()).partition(". ")[0].rstrip(".")[:300] + "."
