"""`cemap run --dry-run`: a study's stages, with rough times and sizes. It starts no Ray and writes nothing."""

from collections.abc import Iterator
from pathlib import Path

from cemap.mapping.config import SearchConfig
from cemap.study.domain import Domain
from cemap.study.outline import PlannedStage, Sketch, slowness
from cemap.study.settings import Study, domain_module, read_study

# Seconds on the reference core: of one batch through one cell or layer, for a population with no members.
SEARCH_BATCH = {"first_order": 0.004, "second_order": 0.010, "xnas": 0.006, "random": 0.010}
STACK_BATCH, LAYER_BATCH = 0.0012, 0.0005
DOUBLING_MEMBERS = 10  # as many as add that time again
LASSO = 1e-6  # for each activation of each training example
AUDIT = 0.01  # for each example, beside the network's own time
SURROGATE = 60
MAPPER_BYTES = 12_000  # in results and in MLflow


def forecast(study_file: Path) -> list[PlannedStage]:
    study = read_study(study_file)
    domain: Domain = domain_module(study.data.domain).Domain(study_file, study)
    outline, merged = domain.outline(), dict[str, list[PlannedStage]]()
    for step in [*outline.steps, *(step for sketch in outline.sketches for step in _common_steps(study, sketch))]:
        merged.setdefault(step.title, []).append(step)
    return [
        PlannedStage(
            title,
            sum(step.count for step in own),
            own[0].unit,
            sum(step.seconds for step in own),
            sum(step.bytes for step in own),
            sum(step.trials for step in own),
        )
        for title, own in merged.items()
        if any(step.count for step in own)
    ]


def _common_steps(study: Study, sketch: Sketch) -> Iterator[PlannedStage]:
    comparison, bundle, network, examples = study.comparison, study.bundle, sketch.network, sketch.examples
    inputs = 2 * sum(examples.values()) + sketch.extras  # the untrained control reads them too
    yield PlannedStage(
        "Extract activations", inputs, "inputs", inputs * 1.7 * network.seconds, inputs * 3.2 * network.width
    )
    yield _searches("Search: comparison", comparison.mappers, sketch.compared, comparison.together, comparison.train)
    for together in (bundle.together, bundle.together, sketch.citable, sketch.citable):
        yield _searches("Search: bundles", bundle.mappers, sketch.citable, together, examples["train"])
    if bundle.layers == "auto":
        seconds = 2 * -(-sketch.citable // bundle.together) * LASSO * network.width * examples["train"] * slowness()
        yield PlannedStage("Search: bundles", 2 * sketch.citable, "mappers", seconds, 0)
    surrogates = len(study.surrogates.wanted)
    yield PlannedStage("Fit surrogates", surrogates, "models", surrogates * SURROGATE * slowness(), 0, surrogates)
    seconds = examples["test"] * (AUDIT * slowness() + 4 * network.seconds)
    size = 2 * (network.weight_bytes + 60 * network.width * sketch.citable)  # MLflow keeps a copy
    yield PlannedStage("Bundle and audit", 1, "bundles", seconds, size, 1)


def _searches(title: str, protocol: SearchConfig, concepts: int, together: int, examples: int) -> PlannedStage:
    trials, members, searches = -(-concepts // together), concepts * protocol.trials, len(protocol.searches)

    def cost(batch: float, epochs: int, members: int) -> float:
        return batch * epochs * -(-examples // protocol.batch_size) * (trials + members / DOUBLING_MEMBERS)

    search = sum(SEARCH_BATCH[name] for name in protocol.searches) * len(protocol.search_widths)
    seconds = cost(search, protocol.search_epochs, members)
    seconds += cost(STACK_BATCH * sum(protocol.cells) * bool(searches), protocol.epochs, members * searches)
    seconds += cost(LAYER_BATCH * sum(len(own) + 1 for own in protocol.baselines.values()), protocol.epochs, members)
    mappers = members * (searches * len(protocol.cells) + len(protocol.baselines))
    return PlannedStage(title, mappers, "mappers", seconds * slowness(), mappers * MAPPER_BYTES, trials)
