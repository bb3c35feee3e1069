"""Trains small agents with Stable-Baselines3, to try with gym_agents.py or to ship with `cemap init gym`.

    python benchmarks/gym_training.py FOLDER acrobot-dqn acrobot-ppo lander-ppo
    python benchmarks/gym_training.py cemap/templates example outpost

The lander needs `pip install 'gymnasium[box2d]'`.
"""

import argparse
import io
import json
import zipfile
from pathlib import Path

import gymnasium
import numpy as np
import torch
from gymnasium.spaces import Box
from gymnasium.wrappers import TransformObservation, TransformReward
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize


def acrobot_dqn(folder: Path) -> None:
    settings = {"learning_rate": 1e-3, "batch_size": 128, "target_update_interval": 250, "exploration_fraction": 0.2}
    env = make_vec_env("Acrobot-v1", 4, seed=0)
    dqn = DQN("MlpPolicy", env, train_freq=1, policy_kwargs={"net_arch": [128, 128]}, seed=0, **settings)
    dqn.learn(50_000).save(folder / "dqn_Acrobot-v1.zip")


def acrobot_ppo(folder: Path) -> None:
    _normalised_ppo(folder, "Acrobot-v1", 80_000, gae_lambda=0.94)


def lander_ppo(folder: Path) -> None:
    network = {"net_arch": [96, 64, 32], "activation_fn": torch.nn.ReLU}
    _normalised_ppo(folder, "LunarLander-v3", 300_000, gamma=0.999, gae_lambda=0.98, policy_kwargs=network)


def _normalised_ppo(folder: Path, name: str, steps: int, **settings) -> None:
    env = VecNormalize(make_vec_env(name, 16, seed=0))
    ppo = PPO("MlpPolicy", env, n_steps=256, batch_size=256, n_epochs=6, learning_rate=1e-3, seed=0, **settings)
    ppo.learn(steps).save(folder / f"ppo_{name}.zip")
    env.save(folder / f"ppo_{name}.pkl")


def example(folder: Path) -> None:
    env = make_vec_env("CartPole-v1", 8, seed=0)
    ppo = PPO("MlpPolicy", env, n_steps=32, batch_size=256, gae_lambda=0.8, gamma=0.98, learning_rate=1e-3, seed=0)
    _save_bare(ppo.learn(40_000), folder / "example-agent.zip")


def outpost(folder: Path) -> None:
    """With the normalisation that outpost.toml gives."""
    mean, std = np.float32([8, 1.5, 4, 3]), np.float32([4, 1, 3, 2])

    def make():
        game = TransformReward(gymnasium.make("cemap.outpost:Outpost-v0"), lambda reward: reward / 10)
        return TransformObservation(game, lambda state: (state - mean) / std, Box(-9, 9, (4,)))

    settings = {"n_steps": 64, "batch_size": 512, "ent_coef": 0.02, "learning_rate": 2e-3}
    ppo = PPO("MlpPolicy", make_vec_env(make, 32, seed=0), policy_kwargs={"net_arch": [32, 32]}, seed=0, **settings)
    _save_bare(ppo.learn(300_000), folder / "outpost-agent.zip")


def _save_bare(ppo: PPO, path: Path) -> None:
    """Keeps only what cemap reads of a model's .zip. The rest is pickled, and holds the paths of whoever trained it."""
    torch.save(ppo.policy.state_dict(), weights := io.BytesIO())
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(zipfile.ZipInfo("data"), json.dumps({"policy_kwargs": ppo.policy_kwargs}))
        archive.writestr(zipfile.ZipInfo("policy.pth"), weights.getvalue())


AGENTS = {each.__name__.replace("_", "-"): each for each in (acrobot_dqn, acrobot_ppo, lander_ppo, example, outpost)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("agents", nargs="+", choices=AGENTS)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    for agent in arguments.agents:
        AGENTS[agent](arguments.folder)
