"""The last step of a run writes what people read: the results, the samples and the report."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from cemap.bundle.replacing import remove_bundle
from cemap.networks.cnn import CnnTemplate
from cemap.stages import RECIPES, key_of
from cemap.storage import Location
from cemap.study.folder import MANIFEST, OUTPUTS, PUBLISHED, REPORT, read_run, write_run
from cemap.study.report.gallery import gallery_path, write_gallery
from cemap.study.report.page import render_report
from cemap.study.report.samples import write_samples
from cemap.study.results import RESULTS, combined_results
from cemap.study.settings import Study
from cemap.study.stages.assemble import Assembly
from cemap.study.stages.search import SearchJob


def publish(study: Study, assemblies: Sequence[Assembly], searches: Sequence[SearchJob], run: Location) -> None:
    bundles = list(map(_entry, assemblies))
    manifests = [job.stage.manifest for job in searches]
    key = key_of(RECIPES["report"], study, [each.key for each in assemblies], manifests, bundles)
    before = read_run(run)
    if before.get("key") == key and set(OUTPUTS) <= set(run.names()):
        return
    # The key is written last, so that an interrupted attempt is made again. The earlier report stays until then.
    write_run(run, before | {"key": None})
    content = {"id": before["id"], "key": None, "study": asdict(study), "bundles": bundles}
    (run / RESULTS).write_table(combined_results([job.stage for job in searches]))
    with run.edited(last=MANIFEST, only=[MANIFEST, *PUBLISHED]) as folder:
        # A bundle that has left the study would pass for one of its results. Its stages stay, so it can come back.
        for name in {each["name"] for each in before.get("bundles", [])} - {each["name"] for each in bundles}:
            remove_bundle(Location.of(folder / "bundles" / Path(name).name))
            gallery_path(folder, name).unlink(missing_ok=True)
        write_samples(list(dict.fromkeys(each.subject.splits["test"] for each in assemblies)), folder, study.seed)
        for assembly in assemblies:
            write_gallery(folder, assembly.subject)
        write_run(Location.of(folder), content)
        page = render_report(folder)
    (run / REPORT).write_bytes(page.encode())
    write_run(run, content | {"key": key})


def _entry(assembly: Assembly) -> dict[str, Any]:
    subject, manifest = assembly.subject, assembly.manifest
    template = manifest.network.template
    return asdict(subject.title) | {
        "audit": manifest.audit,
        "model": subject.network.factory,
        "preprocess": subject.network.preprocess and subject.network.preprocess[0],
        "section": dict(subject.section),
        "comparison": manifest.comparison,
        "network": asdict(template) if isinstance(template, CnnTemplate) else None,
    }
