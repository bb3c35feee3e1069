"""The hardware that Ray gave to this worker."""

import ray
import torch


def claim_device(cpus: int) -> torch.device:
    """Keeps torch to the CPUs that it was given, and finds its GPU."""
    torch.set_num_threads(cpus)
    has_gpu = ray.is_initialized() and ray.get_gpu_ids()  # else asking would start a Ray, with its network defaults
    return torch.device("cuda" if has_gpu and torch.cuda.is_available() else "cpu")
