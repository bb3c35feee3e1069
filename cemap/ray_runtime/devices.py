"""The hardware that Ray gave to this worker."""

import socket
import warnings
from typing import TYPE_CHECKING

import ray

if TYPE_CHECKING:  # Workers that only render never import it.
    import torch


def claim_device(cpus: int) -> "torch.device":
    """Keeps torch to the CPUs that it was given, and finds its GPU."""
    import torch

    torch.set_num_threads(cpus)
    if warning := missing_gpu():
        warnings.warn(warning, stacklevel=1)
    return torch.device("cuda" if _was_promised_a_gpu() and not warning else "cpu")


def missing_gpu() -> str:
    """A warning if this worker was promised a GPU that torch cannot use, and otherwise nothing."""
    if not _was_promised_a_gpu():
        return ""
    import torch

    if torch.cuda.is_available():
        return ""
    if torch.version.cuda:
        fix = f"Check that NVIDIA's driver there supports CUDA {torch.version.cuda}, and that a container sees the GPU"
    else:
        fix = "Install a CUDA build of torch there"
    return (
        f"Ray gave a GPU to a worker on {socket.gethostname()}, but torch finds none, so it works on the CPU. "
        f"{fix}. To plan for CPUs instead, set resources.gpu_share = 0 in a study, or num_gpus: 0 in a service."
    )


def _was_promised_a_gpu() -> bool:
    return ray.is_initialized() and bool(ray.get_gpu_ids())  # Asking first would start a Ray, open to the network.
