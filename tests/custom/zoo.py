"""Models with habits that break tools which read activations. Each takes (n, 4, 6) and gives two logits."""

from collections import OrderedDict, namedtuple
from dataclasses import dataclass

import torch
from torch import nn

SHAPE = (4, 6)


def state(model):
    """All that a model's owner could notice a change in."""

    def frozen(value):
        if isinstance(value, torch.Tensor):
            values = value.detach().to_dense().tolist()
            return id(value), value.dtype, value.requires_grad, value.grad is None, value._version, values
        if isinstance(value, dict):
            return [(key, frozen(each)) for key, each in value.items()]
        return [frozen(each) for each in value] if isinstance(value, list) else id(value)

    return [
        (
            name,
            layer.training,
            frozen(dict(layer.named_parameters())),
            frozen(dict(layer.named_buffers())),
            frozen(vars(layer)),
        )
        for name, layer in model.named_modules()
    ]


def plain():
    return nn.Sequential(OrderedDict(flat=nn.Flatten(), hidden=nn.Linear(24, 8), relu=nn.ReLU(), head=nn.Linear(8, 2)))


class Base(nn.Module):
    def __init__(self):
        super().__init__()
        self.hidden, self.head = nn.Linear(24, 8), nn.Linear(8, 2)

    def forward(self, x):
        return self.head(self.hidden(x.flatten(1)).relu())


class InPlace(Base):
    def forward(self, x):
        x *= 2
        hidden = self.hidden(x.flatten(1))
        hidden += 1
        return self.head(hidden.relu_())


class Unused(Base):
    def __init__(self):
        super().__init__()
        self.auxiliary = nn.Linear(8, 2)


class Reused(Base):
    """One activation function at two widths, and one layer twice."""

    def __init__(self):
        super().__init__()
        self.relu, self.again, self.narrow, self.head = nn.ReLU(), nn.Linear(8, 8), nn.Linear(8, 5), nn.Linear(5, 2)

    def forward(self, x):
        hidden = self.again(self.relu(self.again(self.hidden(x.flatten(1)))))
        return self.head(self.relu(self.narrow(hidden)))


class Tied(Base):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Linear(8, 8), nn.Linear(8, 8)
        self.second.weight = self.first.weight
        self.alias = self.first

    def forward(self, x):
        return self.head(self.second(self.alias(self.hidden(x.flatten(1)))))


class Recurrent(Base):
    """Sequence first, and a tuple in a tuple."""

    def __init__(self):
        super().__init__()
        self.hidden = nn.LSTM(6, 8)

    def forward(self, x):
        return self.head(self.hidden(x.transpose(0, 1))[0][-1])


class Packed(Recurrent):
    def forward(self, x):
        packed = nn.utils.rnn.pack_padded_sequence(x, [4] * len(x), batch_first=True)
        return self.head(self.hidden(packed)[1][0][0])


class Attending(Base):
    """torch's fused encoder, and a position embedding that does not depend on the input."""

    def __init__(self, batch_first=True):
        super().__init__()
        self.batch_first, self.positions, self.hidden = batch_first, nn.Embedding(4, 8), nn.Linear(6, 8)
        self.encoder = nn.TransformerEncoderLayer(8, 2, 16, batch_first=batch_first)

    def forward(self, x):
        tokens = self.hidden(x) + self.positions(torch.arange(4))
        tokens = self.encoder(tokens) if self.batch_first else self.encoder(tokens.transpose(0, 1)).transpose(0, 1)
        return self.head(tokens.mean(1))


class Folded(Base):
    """Time steps folded into the batch."""

    def __init__(self):
        super().__init__()
        self.hidden = nn.Linear(6, 8)

    def forward(self, x):
        return self.head(self.hidden(x.flatten(0, 1)).view(len(x), 4, 8).mean(1))


class Noisy(Base):
    def forward(self, x):
        return self.head(nn.functional.dropout(self.hidden(x.flatten(1)), 0.1))


class Stateful(Base):
    """Changes its buffers and its weights as it runs, even in eval mode."""

    def __init__(self):
        super().__init__()
        self.register_buffer("calls", torch.zeros(()))
        self.register_buffer("last", torch.zeros(2))
        self.register_buffer("cache", None)
        self.offsets = nn.Embedding(1, 2, max_norm=0.01)

    def forward(self, x):
        self.calls += 1
        self.cache = x
        self.last = super().forward(x) + self.calls + self.offsets(torch.tensor([0]))
        return self.last


def mixed_modes():
    model = nn.Sequential(
        nn.Flatten(), nn.Linear(24, 8), nn.BatchNorm1d(8), nn.Dropout(), nn.BatchNorm1d(8), nn.Linear(8, 2)
    )
    model[4].eval()
    model[1].requires_grad_(False)
    return model


def hooked():
    model = plain()
    model.hidden.register_forward_hook(lambda _layer, _inputs, output: output * 3)
    model.register_forward_pre_hook(lambda _model, inputs: inputs[0] - 1)
    return model


def normed():
    model = plain()
    nn.utils.spectral_norm(model.hidden)
    nn.utils.parametrizations.weight_norm(model.head)
    return model


class Weightless(nn.Module):
    def __init__(self):
        super().__init__()
        self.hidden = nn.Flatten()

    def forward(self, x):
        return self.hidden(x)[:, :2]


Named = namedtuple("Named", "features logits")


@dataclass
class Result:
    loss: None
    logits: torch.Tensor


class Wrapping(Base):
    def __init__(self, wrap):
        super().__init__()
        self.wrap = wrap

    def forward(self, x):
        hidden = self.hidden(x.flatten(1))
        return self.wrap(hidden, self.head(hidden))


WRAPS = {
    "tuple": lambda hidden, logits: (logits, hidden),
    "features first": lambda hidden, logits: (hidden, logits),
    "loss first": lambda hidden, logits: (logits.sum(), logits),
    "named tuple": Named,
    "dict": lambda hidden, logits: {"embedding": hidden, "scores": logits},
    "object": lambda hidden, logits: Result(None, logits),
    "spatial": lambda hidden, logits: logits[:, :, None, None],
    "squeezed": lambda hidden, logits: logits.squeeze(),
}


class Squeezing(nn.Module):
    """Loses the batch's axis for a single input, and needs its images contiguous."""

    def __init__(self):
        super().__init__()
        self.conv, self.pool = nn.Conv1d(4, 8, 3), nn.AdaptiveAvgPool1d(1)
        self.hidden, self.head = nn.Linear(8, 8), nn.Linear(8, 2)

    def forward(self, x):
        return self.head(self.hidden(self.pool(self.conv(x)).squeeze()))


class Boxing(Base):
    """A layer that returns an output object."""

    def __init__(self):
        super().__init__()
        self.hidden = Wrapping(lambda hidden, _: Result(None, hidden))

    def forward(self, x):
        return self.head(self.hidden(x).logits)


class Routed(Base):
    """An expert that sees only some of the inputs."""

    def __init__(self):
        super().__init__()
        self.expert = nn.Linear(8, 8)

    def forward(self, x):
        hidden, chosen = self.hidden(x.flatten(1)), x[:, 0, 0] > 0
        return self.head(hidden.index_put((chosen,), self.expert(hidden[chosen])))


class Merging(nn.Linear):
    """As LoRA layers do, changes its weights whenever its mode is set."""

    def train(self, mode=True):
        self.weight.data += 0.1
        return super().train(mode)


def with_layer(layer):
    model = plain()
    model.hidden = layer
    return model


def sparse():
    model = plain()
    model.register_buffer("adjacency", torch.eye(3).to_sparse())
    return model


MODELS = {
    **{each.__name__: each for each in (InPlace, Unused, Reused, Tied, Recurrent, Packed, Attending, Folded)},
    **{each.__name__: each for each in (Stateful, Squeezing, Boxing, Routed, mixed_modes, hooked, normed, sparse)},
    **{name: lambda wrap=wrap: Wrapping(wrap) for name, wrap in WRAPS.items()},
    **{str(dtype): lambda dtype=dtype: plain().to(dtype) for dtype in (torch.float64, torch.float16, torch.bfloat16)},
    "sequence first": lambda: Attending(batch_first=False),
    "merging": lambda: with_layer(Merging(24, 8)),
    "scripted layer": lambda: with_layer(torch.jit.script(nn.Sequential(nn.Linear(24, 8), nn.BatchNorm1d(8)))),
    "DataParallel": lambda: nn.DataParallel(plain()),
}
