"""How a second-order search's cost grows with its members, and how near it gets to the matrix-multiply peak."""

import time
import timeit

import torch
from activations import TAPS, load_pairs
from torch.utils.flop_counter import FlopCounterMode

from cemap.mapping.config import SearchConfig
from cemap.mapping.search.methods import search_cells
from cemap.mapping.tasks import Tasks

EPOCHS = 3
WIDTHS = [((32, 32), (1, 5, 15, 45, 150)), ((128, 64, 32, 16), (15,))]


def main() -> None:
    torch.set_num_threads(1)
    square = torch.randn(1024, 1024)
    peak = 2 * 1024**3 / min(timeit.repeat(lambda: square @ square, number=1, repeat=20))
    print(f"Peak, from 1024 × 1024 products on one thread: {peak / 1e9:.0f} GFLOP/s\n")
    print("| Search widths | Members | ms an epoch | ms an epoch and member | Share of peak |\n|---|--:|--:|--:|--:|")
    tasks = Tasks(load_pairs()["Commercial"], TAPS, torch.device("cpu"))

    def search(widths: tuple[int, ...], members: int, epochs: int) -> None:
        owners = [member % len(tasks.concepts) for member in range(members)]
        config = SearchConfig(search_widths=widths, search_epochs=epochs)
        search_cells(
            "second_order", tasks.train.subset(owners), tasks.validation.subset(owners), range(members), config
        )

    for widths, sizes in WIDTHS:
        with FlopCounterMode(display=False) as counter:
            search(widths, 1, 1)
        for members in sizes:
            start = time.perf_counter()
            search(widths, members, EPOCHS)
            epoch = (time.perf_counter() - start) / EPOCHS
            share = counter.get_total_flops() * members / epoch / peak
            name = "-".join(map(str, widths))
            print(f"| {name} | {members} | {epoch * 1e3:.0f} | {epoch * 1e3 / members:.1f} | {share:.1%} |")


if __name__ == "__main__":
    main()
