import numpy as np
import torch

from cemap.mapping.local.head import LocalHead, Positions
from cemap.mapping.local.training import train_head


def test_a_texts_logits_are_those_of_its_tokens_one_by_one_whatever_it_is_padded_to():
    torch.manual_seed(0)
    head, random = LocalHead([5], (), 2), np.random.default_rng(0)
    texts = np.fromiter((random.normal(size=(1, n, 5)).astype(np.float32) for n in (1, 7, 3)), object)
    conv = head.layers[0].conv
    for text, logits in zip(texts, head.logits([texts]), strict=True):
        scores = [head.output((conv.weight[..., 0, 0] @ torch.tensor(token) + conv.bias).relu()) for token in text[0]]
        torch.testing.assert_close(logits, torch.stack(scores).exp().sum(dim=0).log())


def test_labels_that_never_say_where_teach_the_head_where():
    random = np.random.default_rng(0)
    maps, places = random.normal(0, 0.3, (200, 6, 6, 4)).astype(np.float32), random.integers(0, 6, (200, 2))
    has = np.arange(200) % 2 == 0
    maps[has, places[has, 0], places[has, 1], 0] += 3
    labels = torch.tensor(np.where(np.arange(200) < 150, has, np.nan)).float()[:, None]
    head = train_head([maps], labels, 12, 0, torch.device("cpu"))
    assert ((head.logits([maps[150:]])[:, 0] > 0).numpy() == has[150:]).all()
    peaks = head.scores(Positions.of([maps[150::2]])).flatten(1).argmax(dim=1)
    assert peaks.tolist() == (places[150::2] @ (6, 1)).tolist()
