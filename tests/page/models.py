"""A tiny classifier of reviews, which counts its words."""

import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from torch import nn

WORDS = ["[PAD]", "[UNK]", "tasty", "bland", "kind", "rude"]


def tokenizer():
    made = Tokenizer(models.WordLevel({word: number for number, word in enumerate(WORDS)}, unk_token="[UNK]"))
    made.pre_tokenizer = pre_tokenizers.Whitespace()
    return made


class Reviews(nn.Module):
    """A review is good if the food is tasty and the service is not rude."""

    def __init__(self):
        super().__init__()
        self.words = nn.Embedding.from_pretrained(torch.eye(6)[:, 2:].contiguous(), freeze=False)
        self.tokens = nn.ReLU()
        self.hidden = nn.ReLU()
        self.head = nn.Linear(4, 2)
        self.head.weight.data = torch.tensor([[0.0, 0, 0, 0], [8, 0, 0, -8]])
        self.head.bias.data = torch.tensor([4.0, 0])

    def forward(self, input_ids, attention_mask):
        return self.head(self.hidden((self.tokens(self.words(input_ids)) * attention_mask[..., None]).sum(dim=1)))


def loans():
    """Approves where the first value, an income, is above 50, unless the second is 1."""
    model = nn.Sequential(nn.Linear(2, 2), nn.ReLU(), nn.Linear(2, 2))
    values = [[[0.1, 0], [0, 1]], [0, 0], [[0, 0], [4, -40]], [20, 0]]
    for parameter, value in zip(model.parameters(), values, strict=True):
        parameter.data = torch.tensor(value, dtype=torch.float32)
    return model
