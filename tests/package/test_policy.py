"""A policy on NumPy arrays, against NumPy's own forward pass and against `troupe predict`."""

import copy
import json

import numpy as np
import pytest
import tasks
import troupe
from conftest import command, config

RANDOM = np.random.default_rng(1)
RAW = {"observations": False, "rewards": False}


def forward(weights, scope, x):
    """The default network: two layers with tanh, and a head."""
    for layer in "dense0", "dense1":
        x = np.tanh(x @ weights[f"{scope}/{layer}/weights"] + weights[f"{scope}/{layer}/bias"])
    return x @ weights[f"{scope}/head/weights"] + weights[f"{scope}/head/bias"]


def softmax(x):
    powers = np.exp(x - x.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


@pytest.fixture(scope="module")
def car(tmp_path_factory):
    out = tmp_path_factory.mktemp("car")
    return troupe.train(config(400, "MountainCar-v0", normalize=RAW), out=out)


@pytest.mark.parametrize("rows", [0, 1, 3, 256, 700])
def test_choices_probabilities_and_values_are_the_networks(car, rows):
    x, policy, weights = RANDOM.normal(size=(rows, 2)), car.policy(), car.weights()
    logits, mask = (
        forward(weights, "policy", x),
        RANDOM.permuted(np.tile([1, 1, 0], (rows, 1)), axis=1),
    )
    actions, state = policy.act(x)
    assert state is None and actions.dtype == np.int64
    assert np.array_equal(actions, logits.argmax(axis=1))
    np.testing.assert_allclose(
        policy.values(x), forward(weights, "value", x)[:, 0], rtol=1e-4, atol=1e-4
    )
    allowed = np.where(mask, logits, -np.inf)
    assert np.array_equal(policy.act(x, mask)[0], allowed.argmax(axis=1))
    for temperature in 1, 0.3:
        found = policy.probabilities(x, mask, temperature=temperature)
        np.testing.assert_allclose(found, softmax(allowed / temperature), rtol=1e-3, atol=1e-7)
        assert not found[mask == 0].any()


@pytest.mark.parametrize("how", [{"sample": True}, {"temperature": 1}, {"temperature": 4}])
def test_samples_follow_the_probabilities_and_the_seed(car, how):
    count, x = 20_000, [-0.5, 0.01]
    batch = np.tile(x, (count, 1))
    actions, _ = car.policy(seed=1).act(batch, **how)
    expected = softmax(forward(car.weights(), "policy", np.array(x)) / how.get("temperature", 1))
    error = np.sqrt(expected * (1 - expected) / count)
    assert (abs(np.bincount(actions, minlength=3) / count - expected) < 4.5 * error).all()
    assert np.array_equal(car.policy(seed=1).act(batch, **how)[0], actions)
    assert not np.array_equal(car.policy().act(batch, **how)[0], car.policy().act(batch, **how)[0])


def test_a_gaussian_is_in_the_environments_units():
    run = troupe.train(config(400, "Pendulum-v1", normalize=RAW, network={"initial_std": 0.05}))
    x, policy, weights = RANDOM.normal(size=(5000, 3)), run.policy(seed=1), run.weights()
    mean, deviation = policy.gaussian(x)
    # The torque is from -2 to 2.
    np.testing.assert_allclose(mean, 2 * forward(weights, "policy", x), atol=1e-4)
    np.testing.assert_allclose(deviation, 2 * np.exp(weights["policy/log_std"][0]), rtol=1e-5)
    assert np.array_equal(policy.act(x)[0], mean.clip(-2, 2))
    inside = abs(mean) < 2 - 15 * deviation
    distances = ((policy.act(x, temperature=3)[0] - mean) / deviation)[inside]
    assert abs(distances.std() / 3 - 1) < 4.5 / np.sqrt(2 * inside.sum()) < 0.2
    with pytest.raises(troupe.ConfigError, match="gaussian is for continuous actions"):
        policy.probabilities(x)


def test_q_values_are_returns():
    agent = {"type": "dqn", "gamma": 0, "n_step": 1, "warmup_steps": 200, "batch_size": 32}
    run = troupe.train(
        config(3000, {"options": {"pay": 50}}, agent=agent, optimizer={}), tasks.Echo
    )
    policy = run.policy()
    np.testing.assert_allclose(policy.q_values(np.eye(3)), 50 * np.eye(3), atol=5)
    expected = softmax(policy.q_values(np.eye(3)) / 20)
    np.testing.assert_allclose(policy.probabilities(np.eye(3), temperature=20), expected, rtol=1e-4)


def test_rows_keep_their_own_memory_and_frames_as_predict_does():
    settings = {"network.memory": "lstm", "env.frame_stack": 3, "optimizer.learning_rate": 1e-5}
    run, board = troupe.train(config(200, {}), tasks.Board, settings=settings), tasks.Board()
    board.reset(seed=1)
    steps, restart = [[board.show() for _ in range(3)] for _ in range(6)], (4, 1)

    policy, state, found = run.policy(), None, []
    for step, observations in enumerate(steps):
        if step == restart[0]:
            state[restart[1]] = 0
        figures = (
            policy.values(observations, state=state),
            policy.probabilities(observations, state=state),
        )
        actions, state = policy.act(observations, state=state)
        found.append((actions, *figures))

    requests = [
        {"observation": steps[step][row], "reset": step == 0 or (step, row) == restart}
        for row in range(3)
        for step in range(6)
    ]
    text = "".join(json.dumps(x, default=lambda array: array.tolist()) + "\n" for x in requests)
    printed = command("predict", run.folder, "--probabilities", stdin=text).stdout
    answers = [json.loads(line) for line in printed.splitlines()]
    for place, key in enumerate(["action", "value", "probabilities"]):
        ours = [found[step][place][row] for row in range(3) for step in range(6)]
        np.testing.assert_allclose(ours, [answer[key] for answer in answers], rtol=1e-4, atol=1e-6)

    # One observation alone, and a dict of arrays, are as good as a list.
    single, state = policy.act(steps[0][2])
    assert single.tolist() == found[0][0][2].tolist() and state.ndim == 1
    columns = {key: np.stack([x[key] for x in steps[0]]) for key in ("cells", "action_mask")}
    columns["side"] = tuple(np.stack([x["side"][i] for x in steps[0]]) for i in range(2))
    assert np.array_equal(policy.act(columns)[0], found[0][0])
    with pytest.warns(UserWarning, match="every action is allowed"):
        policy.act({key: columns[key] for key in ("cells", "side")})
    for change, message in [
        ({"side": (np.array([1, 0, 1]), columns["side"][1])}, "row 1: observation.side.0"),
        ({"side": (np.array([1, 1.5, 1]), columns["side"][1])}, "holds 1.5"),
        ({"cells": columns["cells"][:2]}, "differ in their rows"),
    ]:
        with pytest.raises(troupe.ConfigError, match=message):
            policy.act(columns | change)
    with pytest.raises(troupe.ConfigError, match="must be a dict or tuple"):
        policy.act(columns | {"side": np.ones((3, 2))})
    with pytest.raises(TypeError, match="cannot be copied"):
        copy.copy(policy)
    with pytest.raises(troupe.ConfigError, match="the state has the shape"):
        policy.act(columns, state=state)


@pytest.mark.parametrize(
    ("observations", "options", "message"),
    [
        (np.zeros((2, 3)), {}, r"has the shape \(2, 3\), and must have \(2,\)"),
        (([0, 0], {}), {}, "not an array of numbers"),
        ([[0, 0], [0, np.nan]], {}, "row 1: observation"),
        ([[0, 0]], {"mask": [[0, 0, 0]]}, "action_mask"),
        ([[0, 0]], {"mask": [1, 1]}, "the mask has the shape"),
        ([[0, 0]], {"temperature": -1}, "the temperature must be"),
    ],
)
def test_bad_input_is_refused_by_name(car, observations, options, message):
    with pytest.raises(troupe.ConfigError, match=message):
        car.policy().act(observations, **options)


def test_it_does_without_what_only_the_critic_sees():
    run = troupe.train(config(100, {"critic_only": ["side"]}), env=tasks.Board)
    policy, (whole, _) = run.policy(), tasks.Board().reset(seed=1)
    public = {key: whole[key] for key in ("cells", "action_mask")}
    np.testing.assert_allclose(policy.probabilities([public]), policy.probabilities([whole]))
    assert np.isfinite(policy.values(whole))
    with pytest.raises(troupe.ConfigError, match="only its critic sees"):
        policy.values(public)
    with pytest.raises(troupe.ConfigError, match="lacks cells"):
        policy.act({key: whole[key] for key in ("side", "action_mask")})
