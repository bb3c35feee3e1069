"""The hardware that Ray gave to this worker."""

import ray
import torch


def claim_device(cpus: int) -> torch.device:
    """Keeps torch to the CPUs that it was given, and finds its GPU."""
    torch.set_num_threads(cpus)
    return torch.device("cuda" if ray.get_gpu_ids() and torch.cuda.is_available() else "cpu")
