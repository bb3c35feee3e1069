"""A whole study, stage by stage. Finished stages are skipped."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import pyarrow.parquet as pq

from cemap.domains.custom.problem import warn_if_mostly_wrong
from cemap.explain.bundle import remove_files
from cemap.pipeline.assemble import Assembly
from cemap.pipeline.cluster import Cluster
from cemap.pipeline.domains import Domain, Workplace
from cemap.pipeline.extract import extract
from cemap.pipeline.folder import OUTPUTS, claimed, read_run, write_run
from cemap.pipeline.gallery import gallery_path, write_gallery
from cemap.pipeline.progress import Progress
from cemap.pipeline.report import write_report
from cemap.pipeline.results import RESULTS, combined_results
from cemap.pipeline.samples import write_samples
from cemap.pipeline.search import SearchJob, search_jobs
from cemap.pipeline.stages import RECIPES, key_of
from cemap.pipeline.study import Study, domain_module, read_study
from cemap.pipeline.surrogates import surrogate_jobs
from cemap.pipeline.tracking import Tracker
from cemap.pipeline.trials import run_trials


def run_study(study_file: Path, out: str, progress: Progress) -> Path:
    study = read_study(study_file)
    domain: Domain = domain_module(study.data.domain).Domain(study_file, study)
    with claimed(out) as run:
        tracker = Tracker(run, read_run(run)["id"])
        with Cluster(study.resources.gpu_share) as cluster:
            subjects = domain.prepare(Workplace(run, cluster, progress, tracker))
            searches = [job for subject in subjects for job in search_jobs(study, subject, run)]
            sources = {each.stage: each for job in searches for own in job.sources.values() for each in own}
            extract(list(sources.values()), cluster, progress)
            run_trials(searches, cluster, progress, "Search for mappers", "fits", tracker.log_mappers)
            surrogates = [job for subject in subjects for job in surrogate_jobs(study, subject, searches, run)]
            if surrogates:
                run_trials(surrogates, cluster, progress, "Fit surrogates", "models", tracker.log_surrogate)
        assemblies = [
            Assembly(
                subject,
                [job for job in searches if job.title == subject.title],
                [job for job in surrogates if job.subject is subject],
                study.bundle.min_belief,
                run,
            )
            for subject in subjects
        ]
        _assemble(assemblies, progress)
        for assembly in assemblies:
            tracker.log_audit(assembly.key, assembly.subject.title, assembly.audit, assembly.comparison)
            tracker.log_bundle(assembly.key, assembly.folder)
            if study.data.domain == "custom":
                warn_if_mostly_wrong(assembly.audit, assembly.subject.network.card.output)
        tracker.mark_superseded()
        _publish(study, assemblies, searches, run)
    return run


def _assemble(assemblies: Sequence[Assembly], progress: Progress) -> None:
    pending = [assembly for assembly in assemblies if not assembly.done]
    if not pending:
        progress.skipped("Bundle and audit")
        return
    with progress.step("Bundle and audit", len(pending), "bundles") as advance:
        for assembly in pending:
            assembly.run()
            advance(1)


def _publish(study: Study, assemblies: Sequence[Assembly], searches: Sequence[SearchJob], run: Path) -> None:
    """Writes what people read: the results, the samples and the report."""
    bundles = [
        asdict(each.subject.title)
        | {"audit": each.audit, "model": each.subject.network.factory, "section": dict(each.subject.section)}
        | {"comparison": each.comparison}
        for each in assemblies
    ]
    manifests = [job.stage.manifest for job in searches]
    key = key_of(RECIPES["report"], study, [each.key for each in assemblies], manifests, bundles)
    before = read_run(run)
    if before.get("key") == key and all((run / name).exists() for name in OUTPUTS):
        return
    (run / "report.html").unlink(missing_ok=True)  # written last, so that an interrupted attempt is made again
    # A bundle that has left the study would pass for one of its results. Its stages stay, so it can come back.
    for name in {each["name"] for each in before.get("bundles", [])} - {each.folder.name for each in assemblies}:
        remove_files(run / "bundles" / Path(name).name)
        gallery_path(run, name).unlink(missing_ok=True)
        with suppress(OSError):
            (run / "bundles" / Path(name).name).rmdir()
    pq.write_table(combined_results([job.stage for job in searches]), run / RESULTS)
    write_samples(list(dict.fromkeys(each.subject.splits["test"] for each in assemblies)), run, study.seed)
    for assembly in assemblies:
        write_gallery(run, assembly.subject)
    write_run(run, {"id": before["id"], "key": key, "study": asdict(study), "bundles": bundles})
    write_report(run)
