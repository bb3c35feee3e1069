"""A model's layers, as `cemap layers` shows them."""

from typing import Any

from cemap.fitting.description import describe_input, sample_batch
from cemap.networks.main_network import forward
from cemap.networks.shapes import survey_layers
from cemap.networks.survey import main_stages, spread
from cemap.networks.taps import main_tensor
from cemap.networks.wrappers import readable


def list_layers(model: Any, example: Any = None, preprocess: Any = None) -> list[dict[str, Any]]:
    """Without an example input the model is not run, so only names and types are known."""
    model = readable(model)
    unknown = dict.fromkeys(("readable", "shape", "calls", "default"))
    layers = {name: {"name": name, "type": type(each).__name__, **unknown} for name, each in model.named_modules()}
    del layers[""]
    if example is not None:
        spec = describe_input(model, [example], preprocess)
        batch = sample_batch([example] * 2, spec)
        output = forward(model, spec, batch)
        scores = main_tensor(getattr(output, "logits", output))
        found = survey_layers(model, spec, batch).layers
        for layer in layers.values():
            layer["readable"] = False
        for each in found:
            layers[each.name] |= {"readable": True, "shape": each.shape, "calls": each.calls}
        for each in spread(main_stages(model, found, 0 if scores is None else scores[0].numel())):
            layers[each.name]["default"] = "input" if each.tap.before else "output"
    return list(layers.values())
