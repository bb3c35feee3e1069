"""The engine's fast paths against its plain ones, and what happens where a fast one is not to be had."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from cemap.mapping import training
from cemap.mapping.blueprints import cell_stack
from cemap.mapping.cells import Space
from cemap.mapping.config import SearchConfig
from cemap.mapping.engine import compiler
from cemap.mapping.engine.adam import Adam
from cemap.mapping.engine.capture import capture_for
from cemap.mapping.engine.population import Population
from cemap.mapping.search.methods import search_cells
from tests.mapping.plain import FLOAT64, examples


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(
    ("settings", "widths", "n"), [({}, [32, 53], 30), ({"operations": "composite", "topology": "dag"}, [16, 32], 67)]
)
def test_the_fused_pass_is_the_stacked_one_at_widths_that_fill_vectors(settings, widths, n, threads, monkeypatch):
    if compiler.library("float") is None:
        pytest.skip("needs a C compiler")
    space, batch = SearchConfig(**settings).space, next(examples(3, n, 49, 0, torch.zeros(())).batches(n))
    mix = torch.randn(3, len(space.edges), len(space.operations), generator=torch.Generator().manual_seed(0)).softmax(2)

    def results():
        supernet = Population(cell_stack(space, widths, 49), range(3), batch.inputs)
        trained = supernet.learn(batch, 3, mix), supernet.gradients.matrix
        return *trained, supernet.probe(batch, 4, mix, supernet.parameters), supernet.logits(batch.inputs, mix)

    monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
    fused = results()
    monkeypatch.setattr(compiler, "library", lambda real: None)
    torch.testing.assert_close(fused, results(), atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("name", ["", "false", "no-such-compiler", "'"])
def test_without_a_working_compiler_there_is_no_library_and_no_error(name, monkeypatch):
    monkeypatch.setenv("CC", name)
    assert compiler.library.__wrapped__("float") is None


def test_a_cache_that_cannot_be_written_is_no_error(monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    assert compiler.library.__wrapped__("float") is None


def test_adam_is_torchs_even_if_torch_drops_its_fused_kernel(monkeypatch):
    monkeypatch.delattr(torch, "_fused_adam_")
    ours, theirs = torch.ones(2, 5).double(), torch.ones(2, 5).double()
    optimiser, oracle = Adam(ours, 0.1, (0.5, 0.99)), torch.optim.Adam([theirs], 0.1, (0.5, 0.99))
    for gradient in torch.randn(10, 2, 5, generator=torch.Generator().manual_seed(0)).double():
        optimiser.step(ours, gradient)
        theirs.grad = gradient
        oracle.step()
    torch.testing.assert_close(ours, theirs, atol=1e-12, rtol=0)


def test_an_unknown_operation_or_search_is_an_error():
    with pytest.raises(ValueError, match="unknown operation 'gelu'"):
        Population(cell_stack(Space(("skip", "dense+gelu"), 2, "chain"), [4], 3), [0], FLOAT64)
    with pytest.raises(ValueError, match="unknown search 'third_order'"):
        search_cells("third_order", examples(1, 8, 3, 0), examples(1, 8, 3, 1), [0], SearchConfig())


class Tape(TorchDispatchMode):
    """Stands in for a CUDA graph: it repeats torch's calls on the same tensors, without the Python between them."""

    def __init__(self, work):
        super().__init__()
        self.calls, self.before = [], []
        with self:
            self.result = work()
        for tensor, values in reversed(self.before):  # capturing does no work
            tensor.copy_(values)

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        assert function is not torch.ops.aten._local_scalar_dense.default, "a graph cannot wait for a value"
        if not function.is_view:
            self.before += [(each, each.clone()) for each in tree_leaves((args, kwargs)) if torch.is_tensor(each)]
        result = function(*args, **(kwargs or {}))
        self.calls.append((function, args, kwargs or {}, result))
        return result

    def __call__(self):
        fresh = {}  # what each call returns this time
        for function, *given, result in self.calls:
            args, kwargs = tree_map_only(torch.Tensor, lambda each: fresh.get(id(each), each), given)
            fresh.update(zip(map(id, tree_leaves(result)), tree_leaves(function(*args, **kwargs)), strict=True))
        return fresh[id(self.result)]


@pytest.mark.parametrize("search", ["second_order", "xnas", "random"])
def test_replayed_steps_train_as_ordinary_ones_do(search, monkeypatch):
    monkeypatch.setattr(compiler, "library", lambda real: None)
    small = {"nodes": 1, "search_widths": (4,), "batch_size": 8, "search_epochs": 4, "search_patience": 1}
    config = SearchConfig(**small, learning_rate=0.1, architecture_learning_rate=0.1)
    arguments, tapes = (search, examples(3, 28, 3, 0), examples(3, 16, 3, 1), range(3), config), []
    ordinary = search_cells(*arguments)
    monkeypatch.setattr(training, "capture_for", lambda device: lambda work: tapes.append(Tape(work)) or tapes[-1])
    for (cell, curves), (expected, usual) in zip(search_cells(*arguments), ordinary, strict=True):
        assert cell == expected
        assert curves.train + curves.validation == pytest.approx(usual.train + usual.validation, abs=1e-9)
    assert len(tapes) > 1


def test_cuda_graphs_are_off_unless_asked_for(monkeypatch):
    monkeypatch.delenv("CEMAP_CUDA_GRAPHS", raising=False)
    assert capture_for(torch.device("cuda")) is None
    monkeypatch.setenv("CEMAP_CUDA_GRAPHS", "1")
    assert (capture_for(torch.device("cpu")), callable(capture_for(torch.device("cuda")))) == (None, True)
