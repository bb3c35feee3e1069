"""`cemap.fit` on a pretrained Hugging Face model with a fitted head: python benchmarks/pretrained.py MODEL

Needs `pip install transformers`, and downloads the model. Each image shows some of four shapes, in random colours and
corners, on a piece of one of scikit-learn's two photographs. An alarm has a disc, and a cross or a triangle; the ring
does not matter. Since the shapes' places are known, heat maps can be scored too.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

import numpy as np
import owlready2
import torch
from PIL import Image, ImageColor, ImageDraw
from sklearn.datasets import load_sample_images
from sklearn.linear_model import LogisticRegression
from transformers import AutoImageProcessor, AutoModelForImageClassification

import cemap
from cemap.explain.overlays import overlay

SHAPES = ("Disc", "Cross", "Triangle", "Ring")
SIDE = 128  # of the drawn images, which preprocessing then scales and crops
RADIUS = 19


def ontology():
    shapes = owlready2.World().get_ontology("http://cemap.example/shapes")
    with shapes:
        has = type("has", (owlready2.ObjectProperty,), {})
        disc, cross, triangle, _ = (has.some(type(name, (owlready2.Thing,), {})) for name in SHAPES)
        alarm, calm = (type(name, (owlready2.Thing,), {}) for name in ("Alarm", "Calm"))
        alarm.equivalent_to = [disc & (cross | triangle)]
        calm.equivalent_to = [owlready2.Not(alarm)]
    return shapes


def draw(canvas, shape, x, y, colour):
    if shape == "Disc":
        canvas.circle((x, y), RADIUS, fill=colour)
    elif shape == "Ring":
        canvas.circle((x, y), RADIUS, outline=colour, width=5)
    elif shape == "Triangle":
        canvas.regular_polygon((x, y, RADIUS + 3), 3, fill=colour)
    else:
        canvas.line((x - RADIUS, y, x + RADIUS, y), colour, 9)
        canvas.line((x, y - RADIUS, x, y + RADIUS), colour, 9)


def scenes(count, seed):
    """Images, their labels, and the corner (row, column) that each shape has if it is there."""
    random, photographs = np.random.default_rng(seed), load_sample_images().images
    shown = random.random((count, 4)) < (0.65, 0.5, 0.5, 0.5)
    corners = np.stack(np.divmod([random.permutation(4) for _ in range(count)], 2), axis=2)
    images = []
    for present, places in zip(shown, corners, strict=True):
        top, left = random.integers(0, (427 - SIDE, 640 - SIDE))
        images.append(Image.fromarray(photographs[random.integers(2)][top : top + SIDE, left : left + SIDE] // 3))
        for number in np.flatnonzero(present):
            y, x = (38 + 52 * places[number] + random.integers(-5, 6, 2)).tolist()
            colour = ImageColor.getrgb(f"hsv({random.integers(360)},60%,100%)")
            draw(ImageDraw.Draw(images[-1]), SHAPES[number], x, y, colour)
    labels = {f"has some {shape}": column for shape, column in zip(SHAPES, shown.T, strict=True)}
    return images, labels | {"Alarm": shown[:, 0] & (shown[:, 1] | shown[:, 2])}, corners


def fit_head(model, processor, images, alarms):
    """Logistic regression on what the frozen backbone gives its classifier."""
    head, features = [each for each in model.modules() if isinstance(each, torch.nn.Linear)][-1], []
    with torch.no_grad(), head.register_forward_pre_hook(lambda _, given: features.append(given[0])):
        for start in range(0, len(images), 64):
            model(**processor(images[start : start + 64], return_tensors="pt"))
    x = torch.cat(features).numpy()
    scale = x.std(axis=0).mean()
    fitted = LogisticRegression(C=0.1, max_iter=300).fit((x - x.mean(axis=0)) / scale, alarms)
    weight = fitted.coef_[0] / scale
    bias = fitted.intercept_[0] - weight @ x.mean(axis=0)
    head.load_state_dict({"weight": torch.tensor(np.stack([0 * weight, weight])), "bias": torch.tensor([0, bias])})


def heat_figures(explanations, images, corners, margin, picture):
    """How often a map's peak is in its shape's quarter of the image, for shapes that a reason says are there."""
    hits, tiles = [], []
    for explanation, image, places in zip(explanations, images, corners, strict=True):
        for claim in explanation.reason.observations if explanation.reason else ():
            if claim.holds and claim.concept in explanation.heat_maps:
                heat, shape = np.array(explanation.heat_maps[claim.concept]), claim.concept.split()[-1]
                peak = np.array(np.unravel_index(heat.argmax(), heat.shape))
                hits.append((peak * 2 // len(heat) == places[SHAPES.index(shape)]).all())
                tiles.append(overlay(np.asarray(image)[margin : SIDE - margin, margin : SIDE - margin], heat, 1))
                ImageDraw.Draw(tiles[-1]).text((2, 0), shape, "white")
    if picture:
        Image.fromarray(np.concatenate(tiles[:8], axis=1)).save(picture)
    return {"heat_maps": len(hits), "peak_in_right_quarter": float(np.mean(hits))}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", help="such as microsoft/resnet-50 or facebook/dinov2-small")
    parser.add_argument("--size", type=int, default=70, help="the side of the model's input")
    parser.add_argument("-n", type=int, default=300, help="images for the head, for the mappers, and for the audit")
    parser.add_argument("--picture", type=Path, help="a PNG file for some heat maps")
    arguments = parser.parse_args()

    def build():
        torch.manual_seed(0)
        return AutoModelForImageClassification.from_pretrained(
            arguments.model, id2label={0: "Calm", 1: "Alarm"}, ignore_mismatched_sizes=True
        )

    model, processor, size = build(), AutoImageProcessor.from_pretrained(arguments.model), arguments.size
    if getattr(processor, "do_center_crop", False):
        sizes = {"size": {"shortest_edge": size * 8 // 7}, "crop_size": {"height": size, "width": size}}
    else:
        sizes = {"size": {"shortest_edge": size}}
    processor = AutoImageProcessor.from_pretrained(arguments.model, **sizes)
    images, labels, _ = scenes(arguments.n, seed=0)
    fit_head(model, processor, images, labels["Alarm"])

    images, labels, _ = scenes(arguments.n, seed=1)
    started = time.process_time()
    explainer = cemap.fit(model, images, labels, ontology(), model.config.id2label, preprocess=processor)
    figures = {"fit_cpu_seconds": round(time.process_time() - started)}

    images, labels, corners = scenes(arguments.n, seed=2)
    audit = explainer.audit(images, labels)
    print(audit, *(f"{name}: {', '.join(each['layers'])}" for name, each in audit.concepts.items()), sep="\n")
    figures |= {name: getattr(audit, name) for name in ("main_accuracy", "correct", "controls", "shortcuts")}

    some = images[:8]
    explanations = explainer.explain_batch(some)
    with torch.no_grad():
        own = model(**processor(some, return_tensors="pt")).logits.softmax(dim=1).amax(dim=1)
    figures["score_error"] = max(abs(each.output.score - p) for each, p in zip(explanations, own.tolist(), strict=True))
    with tempfile.TemporaryDirectory() as folder:
        explainer.save(folder)
        figures["same_after_loading"] = cemap.load(folder, model=build).explain_batch(some) == explanations

    alarms = np.flatnonzero(labels["Alarm"])[:24]
    some = [images[row] for row in alarms]
    explanations = explainer.explain_batch(some, heat_maps=True)
    print(explanations[0].text)
    figures |= heat_figures(explanations, some, corners[alarms], SIDE // 16, arguments.picture)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
