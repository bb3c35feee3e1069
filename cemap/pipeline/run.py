"""A whole study, stage by stage. Finished stages are skipped."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import pyarrow.parquet as pq

from cemap.explain.bundle import remove_files
from cemap.pipeline.assemble import Assembly
from cemap.pipeline.cluster import Cluster
from cemap.pipeline.datasets import plan_datasets
from cemap.pipeline.extract import extract
from cemap.pipeline.folder import OUTPUTS, claimed, read_run, write_run
from cemap.pipeline.plan import Plan, make_plan
from cemap.pipeline.progress import Progress
from cemap.pipeline.render import render
from cemap.pipeline.report import write_report
from cemap.pipeline.results import RESULTS, combined_results
from cemap.pipeline.samples import write_samples
from cemap.pipeline.search import SearchJob, extractions, search_jobs
from cemap.pipeline.stages import RECIPES, key_of
from cemap.pipeline.tracking import Tracker
from cemap.pipeline.train import network_job
from cemap.pipeline.trials import run_trials


def run_study(study_file: Path, out: str, progress: Progress) -> Path:
    plan = make_plan(study_file)
    with claimed(out) as run:
        data = plan_datasets(plan, run)
        tracker = Tracker(run, read_run(run)["id"])
        with Cluster(plan.study.resources.gpu_share) as cluster:
            render(data.all, data.camera, cluster, progress)
            networks = [network_job(plan.study, subject, data, run) for subject in plan.subjects]
            run_trials(networks, cluster, progress, "Train main networks", "epochs", tracker.log_network)
            held_out = [each for job in networks for each in extractions(job, data, run, *job.subject.compared)]
            extract(held_out, cluster, progress)
            searches = [job for network in networks for job in search_jobs(plan, network, data, run)]
            run_trials(searches, cluster, progress, "Search for mappers", "fits", tracker.log_mappers)
        tracker.mark_superseded()
        assemblies = [
            Assembly(
                plan,
                network,
                [job for job in searches if job.subject == network.subject and job.purpose == "bundle"],
                data.splits[network.subject.complexity, "test"].stage,
                run / "bundles" / network.subject.name,
            )
            for network in networks
        ]
        _assemble(assemblies, progress)
        _publish(plan, assemblies, searches, run)
    return run


def _assemble(assemblies: Sequence[Assembly], progress: Progress) -> None:
    pending = [assembly for assembly in assemblies if not assembly.done]
    if not pending:
        progress.skipped("Bundle and check")
        return
    with progress.step("Bundle and check", len(pending), "bundles") as advance:
        for assembly in pending:
            assembly.run()
            advance(1)


def _publish(plan: Plan, assemblies: Sequence[Assembly], searches: Sequence[SearchJob], run: Path) -> None:
    """Writes what people read: the results, the samples and the report."""
    key = key_of(
        RECIPES["report"], plan.study, [each.key for each in assemblies], [job.stage.manifest for job in searches]
    )
    before = read_run(run)
    if before.get("key") == key and all((run / name).exists() for name in OUTPUTS):
        return
    (run / "report.html").unlink(missing_ok=True)  # written last, so that an interrupted attempt is made again
    bundles = [
        {
            "name": each.folder.name,
            "complexity": each.network.subject.complexity,
            "main_class": each.network.subject.main_class,
            "audit": each.audit,
        }
        for each in assemblies
    ]
    # A bundle that has left the study would pass for one of its results. Its stages stay, so it can come back.
    for name in {each["name"] for each in before.get("bundles", [])} - {each.folder.name for each in assemblies}:
        remove_files(run / "bundles" / Path(name).name)
        with suppress(OSError):
            (run / "bundles" / Path(name).name).rmdir()
    pq.write_table(combined_results([job.stage for job in searches]), run / RESULTS)
    write_samples(list(dict.fromkeys(each.test for each in assemblies)), run, plan.study.seed)
    write_run(run, {"id": before["id"], "key": key, "study": asdict(plan.study), "bundles": bundles})
    write_report(run)
