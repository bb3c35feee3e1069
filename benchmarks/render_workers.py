"""The render stage on one Ray worker and on two, from asking for the actors to the last part's manifest.

python benchmarks/render_workers.py --images 3072
"""

import argparse
import tempfile
import time
from dataclasses import replace

from cemap.domains.buildings.catalogue import BUILDINGS_ONTOLOGY, build_catalogue
from cemap.domains.buildings.render import Camera, Dataset, render
from cemap.domains.buildings.sampling import Sampler
from cemap.logic import read_ontology
from cemap.progress import Progress
from cemap.ray_runtime.cluster import Cluster
from cemap.stages import Stage
from cemap.storage import Location


class Limited(Cluster):
    workers = 1

    def share(self, tasks, *, accelerated):
        return replace(super().share(tasks, accelerated=accelerated), workers=self.workers)


def seconds(scenes, camera, cluster):
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        render([Dataset(Stage("dataset", "", Location.of(folder)), scenes)], camera, cluster, Progress())
        return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"size": 96, "samples": 2, "complexity": 2, "images": 3072}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    sampler = Sampler(build_catalogue(read_ontology(BUILDINGS_ONTOLOGY)), 0)
    scenes, camera = sampler.draw(options.complexity, "all", options.images), Camera(options.size, options.samples)
    with Limited() as cluster:
        seconds(scenes[:1], camera, cluster)  # starts Ray
        rates = {}
        for cluster.workers in (1, 2):
            rates[cluster.workers] = len(scenes) / seconds(scenes, camera, cluster)
    print(f"Images a second: {rates[1]:.1f} on one worker, {rates[2]:.1f} on two. Ratio {rates[2] / rates[1]:.2f}")


if __name__ == "__main__":
    main()
