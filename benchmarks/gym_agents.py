"""Runs the default gym study on each Stable-Baselines3 agent in a folder, and prints a table of the audits.

    python benchmarks/gym_agents.py FOLDER [--out runs/agents]

Agents are named like dqn_CartPole-v1.pth or ppo_Acrobot-v1.zip. A .pkl of the same name is the agent's VecNormalize.
LunarLander needs `pip install "gymnasium[box2d]"`. Words are counted between spaces, over the held-out samples.
"""

import argparse
import json
import statistics
import time
from pathlib import Path

import cemap
from cemap.progress import Progress
from cemap.study.folder import read_run
from cemap.study.run import run_study

CONTROLS = ("literal", "output_only", "untrained")
HEADINGS = (
    "Agent",
    "Reward",
    "Rules",
    "Conditions",
    "Words",
    "Fidelity",
    "Lost",
    "justified",
    "correct",
    "chance",
    *CONTROLS,
    "Seconds",
)
RENAMED = {"LunarLander-v2": "LunarLander-v3"}  # Gymnasium has withdrawn the first


def measure(agent: Path, out: Path) -> list[str]:
    normalization, environment = agent.with_suffix(".pkl"), agent.stem.partition("_")[2]
    lines = [
        "[data]",
        'domain = "gym"',
        f"environment = {json.dumps(RENAMED.get(environment, environment))}",
        "[agent]",
        f"weights = {json.dumps(str(agent))}",
        f"normalization = {json.dumps(str(normalization) if normalization.exists() else '')}",
    ]
    (study := out / f"{agent.stem}.toml").write_text("\n".join(lines) + "\n")
    start = time.perf_counter()
    (bundle,) = read_run(run_study(study, str(out / agent.stem), Progress()))["bundles"]
    audit, section = bundle["audit"], bundle["section"]
    seconds, (chosen,) = time.perf_counter() - start, (row for row in section["simplicity"] if row["chosen"])
    explainer = cemap.load(out / agent.stem / "bundles" / bundle["name"])
    explanations = explainer.explain_batch(sorted((out / agent.stem / "samples").iterdir()))
    words = statistics.median(len(each.text.split()) for each in explanations)
    shares = [section["fidelity"], chosen["lost"], audit["justified"], audit["correct"], audit["chance"]]
    shares += [audit["controls"][name] for name in CONTROLS]
    counts = [f"{section['mean_reward']:.0f}", str(len(section["rules"])), chosen["conditions"], f"{words:g}"]
    return [agent.stem, *counts, *(f"{share:.3f}" for share in shares), f"{seconds:.0f}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--out", type=Path, default=Path("runs/agents"))
    arguments = parser.parse_args()
    if not (
        agents := sorted(path for path in arguments.folder.resolve().glob("*_*") if path.suffix in (".pth", ".zip"))
    ):
        parser.error(f"{arguments.folder} holds no agent")
    arguments.out.mkdir(parents=True, exist_ok=True)
    print(f"| {' | '.join(HEADINGS)} |\n{'|---' * len(HEADINGS)}|")
    for path in agents:
        print(f"| {' | '.join(measure(path, arguments.out))} |", flush=True)
