"""A trained network with all that is needed to run it: preprocessing, and the meaning of its output."""

import hashlib
import threading
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from cemap.networks.cnn import CnnTemplate
from cemap.networks.taps import Activations, Tap, tapped

BATCH_SIZE = 64


def to_input(images: Tensor) -> Tensor:
    """Bytes (n, height, width, 3) to floats (n, 3, height, width) between -1 and 1."""
    return images.permute(0, 3, 1, 2).float().div_(127.5).sub_(1)


def weights_fingerprint(module: nn.Module) -> str:
    digest = hashlib.sha256()
    for name, tensor in sorted(module.state_dict().items()):
        digest.update(name.encode())
        digest.update(tensor.cpu().numpy().tobytes())
    return digest.hexdigest()[:32]


class MainNetwork:
    """A binary image classifier, whose one logit says whether `concept` holds."""

    def __init__(self, module: nn.Module, template: CnnTemplate, image_size: int, concept: str) -> None:
        self.module = module.eval()
        self.template = template
        self.image_size = image_size
        self.concept = concept
        self.fingerprint = weights_fingerprint(module)
        self._hooks_in_use = threading.Lock()

    def run(self, images: np.ndarray, taps: Sequence[Tap] = ()) -> tuple[np.ndarray, Activations]:
        """The concept's score (n,) and the tapped activations, for uint8 images (n, size, size, 3)."""
        device = next(self.module.parameters()).device
        scores, batches = [], []
        with self._hooks_in_use, torch.inference_mode(), tapped(self.module, taps) as readings:
            for start in range(0, len(images), BATCH_SIZE):
                batch = torch.tensor(images[start : start + BATCH_SIZE], device=device)
                scores.append(self.module(to_input(batch))[:, 0].sigmoid().cpu())
                batches.append(dict(readings))
        values = {tap.name: torch.cat([batch[tap.name] for batch in batches]).numpy() for tap in taps}
        return torch.cat(scores).numpy(), Activations(self.fingerprint, values)
