"""Loading agents, with Stable-Baselines3 itself as the oracle."""

import pickle
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize
from torch import nn

from cemap.bundle.tensors import describe_network, read_network, write_weights
from cemap.environments.agent import Trial, greedy, load_agent, try_out, warn_of_doubts
from cemap.environments.environment import Game, open_environment
from cemap.environments.normalization import read_normalization
from cemap.environments.rollouts import collect
from cemap.environments.settings import Agent, Gym, Normalization, Rollouts
from cemap.errors import CemapError

EXAMPLE = Path(__file__).parents[2] / "cemap" / "templates" / "example-agent.zip"
SPACES = {
    "Grid-v0": spaces.Box(-1, 1, (2, 3)),
    "Screen-v0": spaces.Box(0, 255, (5, 4, 3), np.uint8),
    "Planes-v0": spaces.Box(0, 255, (2, 4, 5), np.uint8),
    "Counts-v0": spaces.Box(0, 9, (5, 4, 3), np.uint8),
    "FromOne-v0": spaces.Dict({"where": spaces.Discrete(3, start=1)}),
    "Dials-v0": spaces.MultiDiscrete([3, 4]),
    "Mixed-v0": spaces.Dict({"where": spaces.Discrete(3), "speed": spaces.Box(-1, 1, (2,))}),
}


class Noise(gymnasium.Env):
    def __init__(self, name, start=0):
        self.observation_space, self.action_space = SPACES[name], spaces.Discrete(3, start=start)

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), 0.0, False, False, {}


class Masked(Noise):
    def action_masks(self):
        return [True, False, True]


class Rectified(ActorCriticPolicy):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options | {"activation_fn": nn.ReLU})


class Contrary(ActorCriticPolicy):
    def _predict(self, observation, deterministic=False):
        return 1 - super()._predict(observation, deterministic)


class Maskable(ActorCriticPolicy):
    __module__ = "sb3_contrib.common.maskable.policies"


for name in SPACES:
    gymnasium.register(name, Noise, kwargs={"name": name})
gymnasium.register("Signed-v0", Noise, kwargs={"name": "Grid-v0", "start": -1})
gymnasium.register("Masked-v0", Masked, kwargs={"name": "Grid-v0"})


def load(folder, environment="CartPole-v1", **settings):
    opened = open_environment(Gym(environment=environment), folder)
    return load_agent(Agent(**settings), opened, tuple(f"A{n}" for n in range(opened.actions)), folder)


def scores(model, observation):
    tensor, _ = model.policy.obs_to_tensor(observation)
    with torch.no_grad():
        if isinstance(model, DQN):
            return model.q_net(tensor)[0].numpy()
        return model.policy.get_distribution(tensor).distribution.probs[0].numpy()


def assert_same(network, model, environment, normalise=lambda observation: observation):
    for seed in range(10):
        state = Game(environment, gymnasium.make(environment), 1).reset(seed)
        expected = scores(model, normalise(gymnasium.make(environment).reset(seed=seed)[0]))
        np.testing.assert_allclose(network.run(state[None])[0][0], expected, atol=1e-5)


def make(algorithm, environment, policy="MlpPolicy", **options):
    extra = {"buffer_size": 10} if algorithm is DQN else {"n_steps": 64}
    model = algorithm(policy, environment, policy_kwargs=options, seed=0, device="cpu", **extra)
    with torch.no_grad():
        for parameter in model.policy.parameters():  # an untrained policy is so near uniform that anything would match
            parameter.add_(0.3 * torch.randn_like(parameter))
    return model


@pytest.mark.parametrize(
    ("algorithm", "environment", "options"),
    [
        (DQN, "MountainCar-v0", {"net_arch": [8] * 6}),
        (DQN, "FrozenLake-v1", {"activation_fn": nn.Tanh}),
        (DQN, "Dials-v0", {}),
        (PPO, "Acrobot-v1", {"activation_fn": nn.LeakyReLU, "net_arch": {"pi": [7], "vf": [5, 5]}}),
        (PPO, "Grid-v0", {"net_arch": []}),
        (PPO, "Mixed-v0", {"policy": "MultiInputPolicy"}),
        (A2C, "CartPole-v1", {}),
        (PPO, "Screen-v0", {}),
        (PPO, "Screen-v0", {"normalize_images": False}),
        (DQN, "Planes-v0", {}),
        (PPO, "Counts-v0", {}),
    ],
)
def test_a_saved_model_scores_actions_as_it_does_in_sb3(tmp_path, algorithm, environment, options):
    model = make(algorithm, environment, **options)
    model.save(tmp_path / "model.zip")
    agent = load(tmp_path, environment, weights="model.zip")
    assert agent.rival is None
    write_weights(tmp_path / "saved", agent.network.module)
    assert_same(read_network(tmp_path / "saved", describe_network(agent.network)), model, environment)


def test_a_bare_state_dict_has_its_activation_assumed_until_it_is_given(tmp_path):
    model = make(PPO, "CartPole-v1", activation_fn=nn.ReLU)
    torch.save(model.policy.state_dict(), tmp_path / "policy.pth")
    guessed = load(tmp_path, weights="policy.pth")
    assert guessed.activation == "tanh"
    assert_same(guessed.rival[1], model, "CartPole-v1")
    with pytest.warns(UserWarning, match="assumes tanh.*scores 480 with it, and 500 with relu"):
        warn_of_doubts(guessed, Trial(480, 20, 500), open_environment(Gym(), tmp_path))
    told = load(tmp_path, weights="policy.pth", activation="ReLU")
    assert told.rival is None
    assert_same(told.network, model, "CartPole-v1")


def test_a_policy_subclass_needs_its_activation_named(tmp_path):
    (model := make(PPO, "CartPole-v1", Rectified)).save(tmp_path / "model.zip")
    with pytest.raises(CemapError, match=r"constructor may set an activation.*set agent\.activation"):
        load(tmp_path, weights="model.zip")
    assert_same(load(tmp_path, weights="model.zip", activation="relu").network, model, "CartPole-v1")


@pytest.mark.parametrize(
    ("environment", "policy", "cause"),
    [
        ("CartPole-v1", Contrary, "its own _predict"),
        ("Masked-v0", Maskable, "is a MaskablePPO"),
        ("Signed-v0", "MlpPolicy", "actions of Signed-v0 do not count from 0"),
        ("FromOne-v0", "MultiInputPolicy", "states of FromOne-v0 do not count from 0"),
    ],
)
def test_an_agent_that_would_load_as_another_is_refused(tmp_path, environment, policy, cause):
    make(PPO, environment, policy).save(tmp_path / "model.zip")
    with pytest.raises(CemapError, match=cause):
        load(tmp_path, environment, weights="model.zip", activation="tanh")


def test_only_a_zip_can_show_that_masks_and_starts_played_no_part(tmp_path):
    (model := make(PPO, "Grid-v0")).save(tmp_path / "model.zip")
    torch.save(model.policy.state_dict(), tmp_path / "bare.pth")
    for environment, cause in (("Masked-v0", "has action masks"), ("Signed-v0", "do not count from 0")):
        assert_same(load(tmp_path, environment, weights="model.zip").network, model, environment)
        with pytest.raises(CemapError, match=cause):
            load(tmp_path, environment, weights="bare.pth")


def test_the_shared_layers_of_older_policies_come_first(tmp_path):
    model = make(PPO, "CartPole-v1", net_arch=[6, 6, 6])
    old = {
        key.replace("policy_net.0", "shared_net.0").replace("y_net.2", "y_net.0").replace("y_net.4", "y_net.2"): value
        for key, value in model.policy.state_dict().items()
    }
    torch.save(old, tmp_path / "old.pth")
    assert_same(load(tmp_path, weights="old.pth").network, model, "CartPole-v1")


@pytest.fixture(scope="module")
def normalised(tmp_path_factory):
    folder = tmp_path_factory.mktemp("normalised")
    env = VecNormalize(DummyVecEnv([lambda: gymnasium.make("CartPole-v1")]), clip_obs=0.4)
    model = make(PPO, env).learn(64)
    model.save(folder / "model.zip")
    env.save(folder / "statistics.pkl")
    return folder, model, env


def test_normalisation_is_applied_as_in_sb3(normalised):
    folder, model, env = normalised
    agent = load(folder, weights="model.zip", normalization="statistics.pkl")
    assert_same(agent.network, model, "CartPole-v1", env.normalize_obs)


@pytest.mark.parametrize("protocol", [3, 4, 5])
def test_statistics_are_read_from_any_pickle_protocol(normalised, tmp_path, protocol):
    (tmp_path / "obs_rms.pkl").write_bytes(pickle.dumps(normalised[2].obs_rms, protocol))
    assert read_normalization(tmp_path / "obs_rms.pkl").mean == tuple(normalised[2].obs_rms.mean)


def test_lost_normalisation_is_noticed(normalised, tmp_path):
    with pytest.raises(CemapError, match="trained under VecNormalize"):
        load(normalised[0], weights="model.zip")
    assert load(normalised[0], weights="model.zip", normalization="none").network.input.mean is None
    torch.save(normalised[1].policy.state_dict(), tmp_path / "policy.pth")
    normalised[2].save(tmp_path / "vecnormalize.pkl")
    with pytest.raises(CemapError, match=r"vecnormalize\.pkl lies beside the agent"):
        load(tmp_path, weights="policy.pth")


def test_no_pickled_code_is_run(tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    (tmp_path / "file.pkl").write_bytes(pickle.dumps(Touch()))
    torch.save({"q_net.q_net.0.weight": Touch()}, tmp_path / "file.pth")
    with pytest.raises(CemapError, match="does not hold the statistics"):
        read_normalization(tmp_path / "file.pkl")
    with pytest.raises(CemapError, match="runs no pickled code"):
        load(tmp_path, weights="file.pth")
    assert not (tmp_path / "ran").exists()


def test_a_users_module_and_environment(tmp_path):
    (tmp_path / "my_gym_code.py").write_text(
        "import gymnasium, torch\n"
        "def build(): return torch.nn.Embedding(16, 4)\n"
        "def lake(): return gymnasium.make('FrozenLake-v1', is_slippery=False)\n"
    )
    route = {0: 1, 4: 1, 8: 2, 9: 1, 13: 2, 14: 2}
    torch.save({"weight": torch.eye(4)[[route.get(cell, 0) for cell in range(16)]]}, tmp_path / "table.pt")
    agent = load(tmp_path, "my_gym_code:lake", factory="my_gym_code:build", weights="table.pt")
    assert try_out(agent, open_environment(Gym(environment="my_gym_code:lake"), tmp_path), 0, seed=0).agent == 1


@pytest.mark.parametrize(
    ("environment", "settings", "cause"),
    [
        ("MountainCar-v0", {}, "has 4 inputs and 2 actions, but MountainCar-v0 has 2 and 3"),
        ("Pendulum-v1", {}, "discrete"),
        ("CartPol-v1", {}, "Did you mean"),
        ("CartPole-v1", {"weights": "missing.zip"}, "Cannot read"),
        ("CartPole-v1", {"weights": __file__}, "not a state dict"),
        ("CartPole-v1", {"activation": "relu"}, "trained with Tanh"),
        ("CartPole-v1", {"normalization": Normalization((0.0,), (1.0,))}, "has 4 numbers"),
        ("CartPole-v1", {"weights": "", "factory": "torch.nn:Identity"}, "give 2 scores"),
    ],
)
def test_mistakes_are_named(tmp_path, environment, settings, cause):
    with pytest.raises(CemapError, match=cause):
        load(tmp_path, environment, **{"weights": str(EXAMPLE)} | settings)


def test_kept_states_are_those_of_a_plain_loop(tmp_path):
    policy, environment = greedy(load(tmp_path, weights=str(EXAMPLE)).network), open_environment(Gym(), tmp_path)
    episodes = collect(environment, policy, Rollouts(0.9, 7, max_steps=40), 80, seed=0)
    assert sum(len(each.states) for each in episodes) == 80
    assert len({each.seed for each in episodes}) == len(episodes)
    env, states = gymnasium.make("CartPole-v1"), []
    states.append(env.reset(seed=episodes[0].seed % 2**31)[0])
    for _ in range(39):
        states.append(env.step(policy(states[-1][None])[0])[0])
    np.testing.assert_array_equal(episodes[0].states, np.array(states)[episodes[0].steps])
    assert max(episodes[0].steps) > 7
    for episode in episodes:
        assert episode.actions == policy(np.stack(episode.states)).tolist()
    assert {each.reward for each in episodes if not each.explores} == {40}
    assert min(each.reward for each in episodes if each.explores) < 40
