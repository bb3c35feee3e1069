"""Stand-ins that do a stage's work in this process."""

import pickle

import torch


def write_parts(stages, writer, cluster, advance, *, accelerated):
    write = writer(1)
    for each in stages:
        for number, part in each.parts.items():
            write(*pickle.loads(pickle.dumps((each.stage.part(number), part.description))))
        each.stage.finish(each.record)


def run_trials(jobs, cluster, progress, title, unit, on_done):
    for job in jobs:
        if not job.stage.done:
            job.stage.start()
            job.run(torch.device("cpu"), lambda: None)
        on_done(job)
