"""A study of buildings: render the scenes, then train a main network for each complexity and class."""

from dataclasses import asdict
from pathlib import Path

from cemap.domains.buildings.datasets import StudyData, plan_datasets
from cemap.domains.buildings.plan import BuildingsStudy, Plan, make_plan
from cemap.domains.buildings.render import render
from cemap.domains.buildings.train import NetworkJob, network_job
from cemap.networks.survey import template_layers
from cemap.ray_runtime.trials import run_trials
from cemap.storage import Location
from cemap.study.domain import RunContext
from cemap.study.outline import TRAINING_PASSES, Outline, PlannedStage, Sketch, measure_cnn, rendering
from cemap.study.subjects import HELD_OUT, SavedNetwork, Subject

Study = BuildingsStudy


class Domain:
    def __init__(self, path: Path, study: BuildingsStudy) -> None:
        self.plan = make_plan(path, study)

    def prepare(self, place: RunContext) -> list[Subject]:
        plan, data = self.plan, plan_datasets(self.plan, place.run)
        render(data.all, data.camera, place.cluster, place.progress)
        jobs = [network_job(plan.study, target, data, place.run) for target in plan.targets]

        def track(job: NetworkJob) -> None:
            place.tracker.log_network(job.stage, job.title, asdict(job.template) | asdict(job.training))

        run_trials(jobs, place.cluster, place.progress, "Train main networks", "epochs", track)
        return subjects_of(plan, data, place.run)

    def outline(self) -> Outline:
        plan, data = self.plan, plan_datasets(self.plan, Location.of("."))
        steps = [rendering(sum(len(each.scenes) for each in data.all), *vars(data.camera).values())]
        sketches = []
        for target in plan.targets:
            network, counts = measure_cnn(target.network, data.camera.image_size), plan.examples[target.complexity]
            passes = target.training.epochs * (TRAINING_PASSES * counts.network_train + counts.network_validation)
            steps.append(
                PlannedStage("Train main networks", 1, "networks", passes * network.seconds, network.weight_bytes, 1)
            )
            extras = [data.extras.get((target.complexity, name)) for name in target.compared]
            examples = {part: getattr(counts, split) for part, split in HELD_OUT.items()}
            sizes = len(plan.citable), len(target.compared), sum(len(each.scenes) for each in extras if each)
            sketches.append(Sketch(network, examples, *sizes))
        return Outline(steps, sketches)


def subjects_of(plan: Plan, data: StudyData, run: Location) -> list[Subject]:
    jobs = [network_job(plan.study, target, data, run) for target in plan.targets]
    return [
        Subject(
            title=target.title,
            network=SavedNetwork(job.stage),
            layers=template_layers(job.template),
            ontology=plan.ontology,
            splits={part: data.splits[target.complexity, split].stage for part, split in HELD_OUT.items()},
            citable=tuple(plan.citable),
            seed=job.seed,
            origin={"domain": "buildings", "complexity": target.complexity},
            compared=target.compared,
            extras={name: each.stage for (level, name), each in data.extras.items() if level == target.complexity},
            edits=edits.stage if (edits := data.edits.get(target.complexity)) else None,
        )
        for target, job in zip(plan.targets, jobs, strict=True)
    ]
