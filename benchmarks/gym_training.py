"""Trains small agents with Stable-Baselines3: two for gym_agents.py, or the one that `cemap init gym` writes.

python benchmarks/gym_training.py FOLDER
python benchmarks/gym_training.py cemap/templates --example
"""

import argparse
import io
import json
import zipfile
from pathlib import Path

import torch
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize


def acrobots(folder: Path) -> None:
    env = VecNormalize(make_vec_env("Acrobot-v1", 16, seed=0))
    ppo = PPO("MlpPolicy", env, n_steps=256, batch_size=256, n_epochs=4, gae_lambda=0.94, learning_rate=1e-3, seed=0)
    ppo.learn(120_000).save(folder / "ppo_Acrobot-v1.zip")
    env.save(folder / "ppo_Acrobot-v1.pkl")
    dqn = DQN(
        "MlpPolicy",
        "Acrobot-v1",
        learning_rate=6.3e-4,
        batch_size=128,
        buffer_size=50_000,
        learning_starts=0,
        target_update_interval=250,
        exploration_fraction=0.12,
        exploration_final_eps=0.1,
        policy_kwargs={"net_arch": [256, 256]},
        seed=0,
    )
    dqn.learn(50_000).save(folder / "dqn_Acrobot-v1.zip")


def example(folder: Path) -> None:
    """Keeps only what cemap reads of a model's .zip. The rest is pickled, and holds the paths of whoever trained it."""
    env = make_vec_env("CartPole-v1", 8, seed=0)
    ppo = PPO("MlpPolicy", env, n_steps=32, batch_size=256, gae_lambda=0.8, gamma=0.98, learning_rate=1e-3, seed=0)
    torch.save(ppo.learn(40_000).policy.state_dict(), weights := io.BytesIO())
    with zipfile.ZipFile(folder / "example-agent.zip", "w") as archive:
        archive.writestr(zipfile.ZipInfo("data"), json.dumps({"policy_kwargs": ppo.policy_kwargs}))
        archive.writestr(zipfile.ZipInfo("policy.pth"), weights.getvalue())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--example", action="store_true")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    (example if arguments.example else acrobots)(arguments.folder)
