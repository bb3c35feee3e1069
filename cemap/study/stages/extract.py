"""The activations stage: what one main network computes for one held-out data set."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pyarrow as pa

from cemap.errors import CemapError
from cemap.inputs.batches import batches
from cemap.networks.main_network import MainNetwork
from cemap.networks.taps import Tap
from cemap.progress import Progress
from cemap.ray_runtime.actors import Part, PartedStage, rows_left, write_parts
from cemap.ray_runtime.cluster import Cluster
from cemap.ray_runtime.devices import claim_device
from cemap.stages import Stage, contents_key
from cemap.storage import Location
from cemap.study.subjects import SavedNetwork
from cemap.study.tables import activations_table

PARTS_TOGETHER = 4  # of a data set, in one part of its activations


@dataclass(frozen=True)
class Extraction:
    network: SavedNetwork
    untrained: bool
    dataset: Stage
    taps: tuple[Tap, ...]
    run: Location

    @property
    def fingerprint(self) -> str:
        return "untrained-" * self.untrained + self.network.card.fingerprint

    @cached_property
    def stage(self) -> Stage:
        """Keyed by the weights themselves, so that activations never outlive a retrained network."""
        name = self.dataset.folder.name.rpartition("-")[0]
        source = self.network.stage.key if self.network.factory else None  # a user's code may change under its weights
        ingredients = self.untrained, self.network.card, source, contents_key(self.dataset), self.taps
        return Stage.within(self.run, "activations", name, *ingredients)


class ActivationWriter:
    def __init__(self, cpus: int) -> None:
        self.device = claim_device(cpus)
        self.network = lru_cache(maxsize=1)(self._load)

    def __call__(self, file: Location, part: tuple[Extraction, list[Location]]) -> None:
        extraction, sources = part
        table = pa.concat_tables(source.parquet().read(["id", "input"]) for source in sources)
        network = self.network(extraction.network)
        network = network.untrained if extraction.untrained else network
        try:
            _, activations = network.run_all(batches(table["input"].to_pylist(), network.input), extraction.taps)
        except CemapError:
            _blame_an_input(table, network, extraction.taps)
            raise
        file.write_table(activations_table(table["id"], activations), use_dictionary=False, write_statistics=False)

    def _load(self, saved: SavedNetwork) -> MainNetwork:
        network = saved.load()
        network.module.to(self.device)
        return network


def _blame_an_input(table: pa.Table, network: MainNetwork, taps: Sequence[Tap]) -> None:
    for name, content in zip(table["id"], table["input"], strict=True):
        try:
            network.run_all(batches([content.as_py()], network.input), taps)
        except CemapError as error:
            raise CemapError(f"{name}: {error} Replace that input, or remove it.") from None


def extract(extractions: Sequence[Extraction], cluster: Cluster, progress: Progress) -> None:
    pending = [extraction for extraction in extractions if not extraction.stage.done]
    if not pending:
        progress.skipped("Extract activations")
        return
    stages = [_parted(extraction) for extraction in pending]
    with progress.step("Extract activations", rows_left(stages), "inputs") as advance:
        write_parts(stages, ActivationWriter, cluster, advance, accelerated=True)


def _parted(extraction: Extraction) -> PartedStage:
    stage, sources = extraction.stage, extraction.dataset.parts
    groups = [sources[start : start + PARTS_TOGETHER] for start in range(0, len(sources), PARTS_TOGETHER)]
    record = {
        "network": extraction.fingerprint,
        "images": extraction.dataset.manifest["images"],
        "taps": [tap.name for tap in extraction.taps],
    }
    shares = np.array_split(range(extraction.dataset.manifest["examples"]), len(groups))  # near enough for progress
    parts = [Part(len(rows), (extraction, group)) for rows, group in zip(shares, groups, strict=True)]
    return PartedStage.resumed(stage, parts, record)
