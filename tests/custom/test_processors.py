"""The model gets the very pixels that a published processor or transform makes, on sizes that `fit` never saw too."""

import numpy as np
import pytest
import torch
from PIL import Image

from cemap.fitting.description import describe_input
from cemap.networks.inputs import stacked
from cemap.networks.main_network import forward
from tests.custom.test_description import Doing

RANDOM = np.random.default_rng(0)
SQUARES, PHOTOGRAPH = (
    [Image.fromarray(RANDOM.integers(256, size=(*size, 3), dtype=np.uint8))] * 2 for size in ((48, 48), (427, 640))
)
SMALL = {"height": 32, "width": 32}
PROCESSORS = {
    "ConvNext": {"size": {"shortest_edge": 224}, "crop_pct": 0.875},  # ResNet-50's
    "EfficientNet": {"size": SMALL},
    "MobileViT": {"size": {"shortest_edge": 36}, "crop_size": SMALL},
    "Levit": {"size": {"shortest_edge": 32}, "crop_size": SMALL},
    "Detr": {"size": {"shortest_edge": 32, "longest_edge": 40}},
    "DeiT": {"size": {"height": 36, "width": 36}, "crop_size": SMALL},
    "Siglip2": {"max_num_patches": 16},
}


def check(preprocess, own):
    model = Doing(lambda pixel_values: pixel_values)
    spec = describe_input(model, SQUARES, preprocess)
    for image in (SQUARES[0], PHOTOGRAPH[0]):
        given = forward(model, spec, stacked([spec.prepare(image)]))
        torch.testing.assert_close(given[0].float(), own(image).float(), atol=1e-4, rtol=0)


@pytest.mark.parametrize("backend", ["Pil", ""], ids=["Pillow", "torchvision"])
@pytest.mark.parametrize("name", PROCESSORS)
def test_hugging_faces_processors(name, backend):
    if not backend:
        pytest.importorskip("torchvision")
    import transformers

    processor = getattr(transformers, f"{name}ImageProcessor{backend}")(**PROCESSORS[name])
    check(processor, lambda image: processor(image, return_tensors="pt")["pixel_values"][0])


@pytest.mark.parametrize(("antialias", "scale"), [(True, True), (False, True), (True, False)])
def test_torchvisions_transforms(antialias, scale):
    v2 = pytest.importorskip("torchvision.transforms.v2")
    steps = [v2.ToImage(), v2.Resize(36, antialias=antialias), v2.CenterCrop(32), v2.ToDtype(torch.float32, scale)]
    check(transform := v2.Compose([*steps, v2.Normalize([0.4] * 3, [0.2] * 3)]), transform)


def test_timms_standard_transform():
    check(transform := pytest.importorskip("timm.data").create_transform(32), transform)
