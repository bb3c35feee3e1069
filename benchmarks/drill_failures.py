"""Disturbs a small study on this machine in every stage, and checks that it ends as an undisturbed one does.

    python benchmarks/drill_failures.py runs/drills [workers] [driver] [disk] [rivals]

Only processes that the drill started are killed. The disk is a small tmpfs, so that drill needs root.
"""

import argparse
import subprocess
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import psutil
from drilling import MOMENTS, PATIENCE, STUDY, Run, family, kill, start, undisturbed, wait_until

WORKERS = {"rendering": "ray::MapWorker", "extraction": "ray::MapWorker"}  # in the other stages, Tune's trials


def launch(run, log):
    return start(["cemap", "run", STUDY, "--out", run.out], log)


def workers(run, log):
    """Blender, and then every worker of each stage. One `cemap run` must get through it all."""
    driver = launch(run, log)
    wait_until(partial(family, driver, "blender.worker"), driver)
    kill(family(driver, "blender.worker"))
    for moment in list(MOMENTS)[:-1]:
        run.reach(moment, driver)
        kill(victims := family(driver, WORKERS.get(moment, "ray::ImplicitFunc")))
        assert victims, moment
        run.note_finished()
    assert driver.wait(PATIENCE) == 0


def driver(run, log):
    """What it had started must end by itself. Ray's agents first spend a minute trying to report the loss."""
    orphans = []
    for moment in MOMENTS:
        run.reach(moment, process := launch(run, log))
        orphans += family(process)
        process.kill()
        process.wait()
        run.note_finished()
    assert launch(run, log).wait(PATIENCE) == 0
    alive = [each for each in psutil.wait_procs(orphans, 120)[1] if each.status() != psutil.STATUS_ZOMBIE]
    kill(alive)
    assert not alive, alive


def disk(run, log):
    """Filled in each stage, and freed once the run has given up."""
    for moment in MOMENTS:
        run.reach(moment, process := launch(run, log))
        filler = Path(run.out).with_name("filler")
        subprocess.run(["dd", "if=/dev/zero", f"of={filler}", "bs=1M"], stderr=subprocess.DEVNULL)
        status = process.wait(PATIENCE)
        print(f"  In {moment}, status {status}: {log.read_text().splitlines()[-1][:150]}", flush=True)
        assert status == 2
        run.note_finished()
        filler.unlink()
    assert launch(run, log).wait(PATIENCE) == 0


def rivals(run, log):
    """Two start together, and a third comes in the middle."""
    both = [launch(run, log), launch(run, log)]
    while not (refused := [each for each in both if each.poll() is not None]):
        time.sleep(0.1)
    (winner,) = set(both) - set(refused)
    run.reach("rendering", winner)
    run.note_finished()
    assert [refused[0].returncode, launch(run, log).wait(PATIENCE), winner.wait(PATIENCE)] == [2, 2, 0]
    assert log.read_text().count("Another `cemap run` is using") == 2


def main():
    drills = {each.__name__: each for each in (workers, driver, disk, rivals)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda name: Path(name).absolute())
    parser.add_argument("drills", nargs="*", help=f"of {', '.join(drills)}; by default all")
    arguments = parser.parse_args()
    reference = undisturbed(arguments.folder)
    for name in arguments.drills or drills:
        with tempfile.TemporaryDirectory(dir=arguments.folder) as scratch, ExitStack() as stack:
            if name == "disk":
                subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "drill", scratch], check=True)
                stack.callback(subprocess.run, ["umount", "--lazy", scratch])
            stack.callback(lambda: kill(family(psutil.Process())))
            (log := arguments.folder / f"{name}.log").write_text("")
            drills[name](run := Run(Path(scratch, name)), log)
            run.judge(name, reference)


if __name__ == "__main__":
    main()
