"""Finding a cell for each member, by any of the search methods."""

from collections.abc import Sequence

from cemap.mapping.blueprints import cell_stack
from cemap.mapping.cells import Cell
from cemap.mapping.config import Search, SearchConfig
from cemap.mapping.engine.population import Population
from cemap.mapping.examples import MemberExamples
from cemap.mapping.search.darts import Darts
from cemap.mapping.search.xnas import Xnas
from cemap.mapping.training import Architect, Curves, train_population
from cemap.seeds import derive_seed

# Second-order DARTS makes five passes over a network for each batch, and so does training five random cells.
RANDOM_CELLS = 5


def search_cells(
    search: Search, train: MemberExamples, validation: MemberExamples, seeds: Sequence[int], config: SearchConfig
) -> list[tuple[Cell, Curves]]:
    if search == "random":
        return _random_search(train, validation, seeds, config)
    space = config.space
    supernet = Population(cell_stack(space, config.search_widths, train.table.shape[1]), seeds, train.table)
    uniform = train.table.new_full((len(seeds), len(space.edges), len(space.operations)), 1 / len(space.operations))
    architect: Architect
    if search == "xnas":
        whole, rest = divmod(train.rows.shape[1], config.batch_size)
        architect = Xnas(uniform, config.search_epochs * (whole + (rest > 1)), config.reward_bound)
    elif search in ("first_order", "second_order"):
        architect = Darts(uniform, 1 if search == "first_order" else 2, config)
    else:
        raise ValueError(f"unknown search {search!r}")
    outcome = train_population(
        supernet, train, validation, config, config.search_epochs, config.search_patience, architect
    )
    assert outcome.mix is not None
    return [(space.strongest(mix), curves) for mix, curves in zip(outcome.mix, outcome.curves, strict=True)]


def _random_search(
    train: MemberExamples, validation: MemberExamples, seeds: Sequence[int], config: SearchConfig
) -> list[tuple[Cell, Curves]]:
    """Trains some random cells in the searched network's shape, and keeps the best on validation."""
    owners = [member for member in range(len(seeds)) for _ in range(RANDOM_CELLS)]
    draws = [derive_seed(seed, draw) for seed in seeds for draw in range(RANDOM_CELLS)]
    cells = [config.space.sample(seed) for seed in draws]
    blueprint = cell_stack(config.space, config.search_widths, train.table.shape[1])
    outcome = train_population(
        Population(blueprint, draws, train.table, cells),
        train.subset(owners),
        validation.subset(owners),
        config,
        config.search_epochs,
        config.search_patience,
    )
    tried = list(zip(cells, outcome.curves, strict=True))
    groups = [tried[start : start + RANDOM_CELLS] for start in range(0, len(tried), RANDOM_CELLS)]
    return [min(group, key=lambda each: min(each[1].validation)) for group in groups]
