import numpy as np
import pandas as pd
import pytest
import torch

import cemap

FRAME = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["age", "hours worked"])


def wrapped(**options):
    model = torch.nn.Sequential(torch.nn.Linear(2, 2, bias=False))
    model[0].weight.data = torch.tensor([[0.0, -9], [0, 9]])
    model.register_forward_pre_hook(lambda _, arguments: arguments[0].nan_to_num())
    return cemap.wrap(model, FRAME, ["Poor", "Rich"], **options)


def test_a_surrogate_speaks_of_the_columns_in_whatever_order_they_come():
    explainer = cemap.fit_surrogate(wrapped(), "grey_box", FRAME[["hours worked", "age"]], leaves=2)
    assert "Rich. The grey box agrees" in (text := explainer.explain({"hours worked": 2, "age": -2}).text)
    assert "because hours worked is above" in text


def test_what_a_surrogate_cannot_read_is_refused_with_the_cause():
    with pytest.raises(cemap.CemapError, match="missing or infinite age"):
        cemap.fit_surrogate(wrapped(), "grey_box", FRAME.assign(age=FRAME.age.where(FRAME.age < 1)))
    with pytest.raises(cemap.CemapError, match=r'your own code prepares.*reads="concepts"'):
        cemap.fit_surrogate(wrapped(preprocess=lambda frame: frame.to_numpy("float32")), "grey_box", FRAME)
