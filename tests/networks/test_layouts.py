"""Wherever a model puts its inputs, channels and padding, a tap reads what plain torch gives for each input alone."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence

from cemap import CemapError
from cemap.inputs.kinds import ArrayInput, DictInput
from cemap.networks.main_network import MainNetwork
from cemap.networks.outputs import Outputs
from cemap.networks.survey import choose_layers

TWO = Outputs("multiclass", ("A", "B"))
CLIPS = np.random.default_rng(0).normal(size=(6, 4, 3, 7, 9)).astype(np.float32)  # frames, colours, rows, columns


class Lambda(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


class Video(nn.Module):
    def __init__(self, frames_first):
        super().__init__()
        self.frames_first, self.conv, self.head = frames_first, nn.Conv2d(3, 5, 1), nn.Linear(5, 2)
        self.last, self.split = Lambda(lambda x: x.movedim(1, -1)), Lambda(lambda x: x.unflatten(0, (-1, 4)))

    def forward(self, x):
        if self.frames_first:
            return self.head(self.conv(x.transpose(0, 1).flatten(0, 1)).unflatten(0, (4, -1)).mean((0, 3, 4)))
        maps = self.conv(x.flatten(0, 1))
        self.last(maps)
        return self.head(self.split(maps).mean((1, 3, 4)))


@pytest.mark.parametrize(
    ("frames_first", "layer"), [(False, "conv"), (True, "conv"), (False, "last"), (False, "split")]
)
def test_frames_folded_into_the_batch_and_channels_anywhere(frames_first, layer):
    model = Video(frames_first)
    network = MainNetwork(model, ArrayInput(CLIPS.shape[1:]), TWO)
    tap = choose_layers(network, CLIPS, layer).candidates[0]
    expected = [model.conv(clip).amax((0, 2, 3)).detach() for clip in torch.tensor(CLIPS)]
    np.testing.assert_allclose(network.run(CLIPS, [tap])[1].values[tap.name], torch.stack(expected), atol=1e-5)


class Reader(nn.Module):
    def __init__(self, how):
        super().__init__()
        self.how, self.words, self.head = how, nn.Embedding(9, 8), nn.Linear(8, 2)
        self.rnn = nn.GRU(8, 8, batch_first=True)
        self.encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 16, batch_first=True), 1)
        self.ids, self.shuffled = Lambda(lambda x: x), Lambda(lambda x: x.flatten(0, 1).sort(dim=0).values)

    def forward(self, input_ids, attention_mask):
        x = self.words(self.ids(input_ids))
        self.shuffled(x)
        if self.how == "packed":
            return self.head(self.rnn(pack_padded_sequence(x, attention_mask.sum(1), True, False))[1][0])
        if self.how == "nested":
            x = self.encoder(x, src_key_padding_mask=attention_mask == 0)
        return self.head(x[:, 0])


def padded(left):
    ids, mask = np.random.default_rng(0).integers(1, 9, (5, 6)), np.arange(6) < np.array([[3], [6], [1], [4], [2]])
    mask = mask[:, ::-1] if left else mask
    return {"input_ids": ids * mask, "attention_mask": mask.astype(np.int64)}


def reader(how):
    fields = dict.fromkeys(("input_ids", "attention_mask"), ArrayInput((6,), "int64"))
    return MainNetwork(Reader(how).eval(), DictInput(fields), TWO)


@pytest.mark.filterwarnings("ignore:The PyTorch API of nested tensors")
@pytest.mark.parametrize(
    ("how", "layer", "left"),
    [
        ("plain", "words", False),
        ("plain", "words", True),
        ("packed", "rnn", False),
        ("nested", "encoder.layers.0", False),
    ],
)
def test_padding_is_never_read(how, layer, left):
    network, batch = reader(how), padded(left)
    taps = choose_layers(network, batch, layer).candidates
    found = network.run(batch, taps)[1].joined(taps)
    model = network.module
    for row, ids in enumerate(torch.tensor(batch["input_ids"])):
        x = model.words(ids[ids > 0][None])
        (x,) = {"plain": x, "packed": model.rnn(x)[0], "nested": model.encoder(x)}[how].detach()
        np.testing.assert_allclose(found[row], torch.cat([x.amax(0), x.mean(0), x[0], x[-1]]), atol=1e-5)


@pytest.mark.parametrize(
    ("layer", "cause"),
    [("rnn", "never runs in eval mode"), ("ids", "returns no tensor of floats"), ("shuffled", "order that cannot be")],
)
def test_a_layer_that_cannot_be_read_gives_its_true_cause(layer, cause):
    with pytest.raises(CemapError, match=cause):
        choose_layers(reader("plain"), padded(False), layer)
