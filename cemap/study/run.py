"""A whole study, stage by stage. Finished stages are skipped."""

from pathlib import Path

from cemap.fitting.problem import warn_if_mostly_wrong
from cemap.progress import Progress
from cemap.ray_runtime.cluster import Cluster
from cemap.ray_runtime.trials import run_trials
from cemap.storage import Location
from cemap.study.domain import Domain, RunContext
from cemap.study.folder import MANIFEST, claimed, read_run
from cemap.study.settings import domain_module, read_study
from cemap.study.stages.assemble import Assembly, assemble
from cemap.study.stages.extract import extract
from cemap.study.stages.publish import publish
from cemap.study.stages.search import search_jobs
from cemap.study.stages.surrogates import surrogate_jobs
from cemap.study.tracking.experiments import require_trackable
from cemap.study.tracking.tracker import Tracker


def run_study(study_file: Path, out: str, progress: Progress) -> Location:
    study = read_study(study_file)
    domain: Domain = domain_module(study.data.domain).Domain(study_file, study)
    require_trackable(Location.of(out), study.tracking.experiment)
    with claimed(out) as run:
        tracker = Tracker(run, read_run(run)["id"], study.tracking.experiment)
        with Cluster(study.resources.gpu_share, study.resources.cpus, run / MANIFEST) as cluster:
            subjects = domain.prepare(RunContext(run, cluster, progress, tracker))
            searches = [job for subject in subjects for job in search_jobs(study, subject, run)]
            # Activations take most of a run's disk, so they may be deleted once their mappers exist.
            needed = [job for job in searches if not job.stage.done]
            sources = {each.stage: each for job in needed for splits in job.sources.values() for each in splits}
            extract(list(sources.values()), cluster, progress)
            run_trials(searches, cluster, progress, "Search for mappers", "fits", tracker.log_mappers)
            surrogates = [job for subject in subjects for job in surrogate_jobs(study, subject, searches, run)]
            if surrogates:
                run_trials(surrogates, cluster, progress, "Fit surrogates", "models", tracker.log_surrogate)
            assemblies = [
                Assembly(
                    subject,
                    [job for job in searches if job.title == subject.title and job.purpose != "comparison"],
                    [job for job in surrogates if job.subject is subject],
                    study.bundle.min_belief,
                    run,
                )
                for subject in subjects
            ]
            assemble(assemblies, cluster, progress)
        publish(study, assemblies, searches, run)
        for assembly in assemblies:
            manifest = assembly.manifest
            tracker.log_audit(assembly.key, assembly.subject.title, manifest.audit, manifest.comparison)
            tracker.log_bundle(assembly.key, assembly.folder)
            if study.data.domain == "custom":
                warn_if_mostly_wrong(manifest.audit, assembly.subject.network.card.output)
        tracker.finish()
    return run
