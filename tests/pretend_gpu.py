"""A stand-in for CUDA on the CPU. It marks the memory that would be on the GPU, and refuses what CUDA refuses."""

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

GPU, CPU = torch.device("cuda", 0), torch.device("cpu")
CROSSING = {"copy_", "__set__", "_has_compatible_shallow_copy_type", "view_as", "expand_as", "__deepcopy__"}


def is_on_gpu(value):
    return isinstance(value, torch.Tensor) and getattr(value.untyped_storage(), "on_gpu", False)


def _names_gpu(value):
    return isinstance(value, str | torch.device) and str(value).startswith("cuda")


def _names_cpu(value):
    return isinstance(value, str | torch.device) and str(value) == "cpu"


def _marked(result, on_gpu=True):
    for tensor in tree_leaves(result):
        if isinstance(tensor, torch.Tensor):
            tensor.untyped_storage().on_gpu = on_gpu
    return result


class PretendGpu(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.ran = set()  # the names of the functions that ran there

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = function.__name__, kwargs or {}
        if name == "__get__" and function.__self__.__name__ in ("device", "is_cpu") and is_on_gpu(args[0]):
            return GPU if function.__self__.__name__ == "device" else False
        leaves = tree_leaves((args, kwargs))
        tensors = [each for each in leaves if isinstance(each, torch.Tensor)]
        uses_gpu, wants_gpu = any(map(is_on_gpu, tensors)), any(map(_names_gpu, leaves))
        if name in ("_parse_to", "device", "__get__", *CROSSING) or not (uses_gpu or wants_gpu):
            return function(*args, **kwargs)
        args, kwargs = tree_map(lambda each: CPU if _names_gpu(each) else each, (args, kwargs))
        wants_cpu = name == "cpu" or any(map(_names_cpu, leaves))
        if name == "to" and len(tensors) == 2:
            wants_gpu, wants_cpu = is_on_gpu(tensors[1]), not is_on_gpu(tensors[1])
        if wants_gpu or wants_cpu:
            result = function(*args, **kwargs)
            return result if is_on_gpu(result) == wants_gpu else _marked(result.clone(), wants_gpu)
        assert name not in ("numpy", "__array__"), "NumPy cannot read a tensor on the GPU"
        if name in ("__getitem__", "__setitem__"):  # indices may be on the CPU, and so may what a slice is set to
            assert is_on_gpu(args[0]) or not any(map(is_on_gpu, tree_leaves(args[1]))), "its indices are on the GPU"
            is_advanced = any(isinstance(each, torch.Tensor | list) for each in (args[1], *tree_leaves(args[1])))
            tensors = [args[0], *(each for each in args[2:] if is_advanced and isinstance(each, torch.Tensor))]
        assert len({is_on_gpu(each) for each in tensors if each.ndim}) <= 1, f"{name} is given tensors on two devices"
        self.ran.add(name)
        return _marked(function(*args, **kwargs))
