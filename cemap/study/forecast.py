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
LASSO = 5e-7  # for each activation of each training example
LOCAL = 4e-8  # for each unpooled activation of each training example, in each epoch
AUDIT = 0.01  # for each example, beside the network's steps time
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
            sum(step.count for step in steps),
            steps[0].unit,
            sum(step.seconds for step in steps),
            sum(step.bytes for step in steps),
            sum(step.trials for step in steps),
        )
        for title, steps in merged.items()
        if any(step.count for step in steps)
    ]


def _common_steps(study: Study, sketch: Sketch) -> Iterator[PlannedStage]:
    comparison, bundle, network, examples = study.comparison, study.bundle, sketch.network, sketch.examples
    inputs = 2 * sum(examples.values()) + sketch.extras  # the untrained control reads them too
    yield PlannedStage(
        "Extract activations", inputs, "inputs", inputs * 1.7 * network.seconds, inputs * 3.2 * network.width
    )
    yield _searches("Search: comparison", comparison.mappers, sketch.compared, comparison.together, comparison.train)
    local = bundle.mappers.local_epochs * (bundle.layers != "dense") * network.local_width
    grouped = sketch.citable if local else bundle.together
    for together in (grouped, grouped, sketch.citable, sketch.citable):
        yield _searches("Search: bundles", bundle.mappers, sketch.citable, together, examples["train"])
    if bundle.layers == "auto":
        seconds = 2 * -(-sketch.citable // grouped) * LASSO * network.width * examples["train"] * slowness()
        yield PlannedStage("Search: bundles", 2 * sketch.citable, "mappers", seconds, 0)
    if local:
        seconds = LOCAL * local * examples["train"] * slowness() + sum(examples.values()) * network.seconds
        yield PlannedStage("Search: bundles", 2 * sketch.citable, "mappers", 2 * seconds, 0)
    surrogates = len(study.surrogates.wanted)
    yield PlannedStage("Fit surrogates", surrogates, "models", surrogates * SURROGATE * slowness(), 0, surrogates)
    seconds = examples["test"] * (AUDIT * slowness() + 4 * network.seconds)
    size = 2 * (network.weight_bytes + 60 * network.width * sketch.citable)  # MLflow keeps a copy
    yield PlannedStage("Bundle and audit", 1, "bundles", seconds, size, 1)


def _searches(title: str, config: SearchConfig, concepts: int, together: int, examples: int) -> PlannedStage:
    trials, members, searches = -(-concepts // together), concepts * config.trials, len(config.searches)

    def cost(batch: float, epochs: int, members: int) -> float:
        return batch * epochs * -(-examples // config.batch_size) * (trials + members / DOUBLING_MEMBERS)

    search = sum(SEARCH_BATCH[name] for name in config.searches) * len(config.search_widths)
    seconds = cost(search, config.search_epochs, members)
    seconds += cost(STACK_BATCH * sum(config.cells) * bool(searches), config.epochs, members * searches)
    seconds += cost(LAYER_BATCH * sum(len(steps) + 1 for steps in config.baselines.values()), config.epochs, members)
    mappers = members * (searches * len(config.cells) + len(config.baselines))
    return PlannedStage(title, mappers, "mappers", seconds * slowness(), mappers * MAPPER_BYTES, trials)
