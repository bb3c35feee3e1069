"""The architecture of the network in bundle-v3, which reads texts."""

from torch import nn


class Words(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(16, 8)
        self.hidden = nn.Sequential(nn.Linear(8, 8), nn.ReLU())
        self.head = nn.Linear(8, 2)

    def forward(self, input_ids, attention_mask):
        return self.head((self.hidden(self.embedding(input_ids)) * attention_mask[..., None]).amax(1))
