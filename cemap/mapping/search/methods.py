"""Finding a cell for each member, by any of the search methods."""

from collections.abc import Sequence

from cemap.mapping.blueprints import cell_stack
from cemap.mapping.cells import Cell
from cemap.mapping.config import Search, SearchConfig
from cemap.mapping.engine.population import Population
from cemap.mapping.examples import Examples
from cemap.mapping.search.darts import Darts
from cemap.mapping.search.xnas import Xnas
from cemap.mapping.training import Architect, Curves, train_population
from cemap.seeds import derive_seed

# Second-order DARTS makes five passes over a network for each batch, and so does training five random cells.
RANDOM_CELLS = 5


def search_cells(
    search: Search, train: Examples, validation: Examples, seeds: Sequence[int], protocol: SearchConfig
) -> list[tuple[Cell, Curves]]:
    if search == "random":
        return _random_search(train, validation, seeds, protocol)
    space = protocol.space
    supernet = Population(cell_stack(space, protocol.search_widths, train.table.shape[1]), seeds, train.table)
    uniform = train.table.new_full((len(seeds), len(space.edges), len(space.operations)), 1 / len(space.operations))
    architect: Architect
    if search == "xnas":
        whole, rest = divmod(train.rows.shape[1], protocol.batch_size)
        architect = Xnas(uniform, protocol.search_epochs * (whole + (rest > 1)), protocol.reward_bound)
    elif search in ("first_order", "second_order"):
        architect = Darts(uniform, 1 if search == "first_order" else 2, protocol)
    else:
        raise ValueError(f"unknown search {search!r}")
    outcome = train_population(
        supernet, train, validation, protocol, protocol.search_epochs, protocol.search_patience, architect
    )
    assert outcome.mix is not None
    return [(space.strongest(mix), curves) for mix, curves in zip(outcome.mix, outcome.curves, strict=True)]


def _random_search(
    train: Examples, validation: Examples, seeds: Sequence[int], protocol: SearchConfig
) -> list[tuple[Cell, Curves]]:
    """Trains some random cells in the searched network's shape, and keeps the best on validation."""
    owners = [member for member in range(len(seeds)) for _ in range(RANDOM_CELLS)]
    draws = [derive_seed(seed, draw) for seed in seeds for draw in range(RANDOM_CELLS)]
    cells = [protocol.space.sample(seed) for seed in draws]
    blueprint = cell_stack(protocol.space, protocol.search_widths, train.table.shape[1])
    outcome = train_population(
        Population(blueprint, draws, train.table, cells),
        train.subset(owners),
        validation.subset(owners),
        protocol,
        protocol.search_epochs,
        protocol.search_patience,
    )
    tried = list(zip(cells, outcome.curves, strict=True))
    groups = [tried[start : start + RANDOM_CELLS] for start in range(0, len(tried), RANDOM_CELLS)]
    return [min(group, key=lambda each: min(each[1].validation)) for group in groups]
