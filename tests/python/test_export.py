"""ONNX Runtime and the inference library must each answer as `troupe predict` does."""

import ctypes
import json
import shutil
import subprocess

import numpy as np
import onnx
import onnxruntime
import pytest
from conftest import ROOT
from shapes import ACTIONS, CHOICES, OBSERVATIONS, draw_mask

EPISODES, STEPS = 3, 8
LIBRARY = ROOT / "build/lib/libtroupe_policy.so"
LSTM, STACK = "network.memory=lstm", "env.frame_stack=3"
LAYERS = [
    {"type": "conv", "filters": 4, "stride": 2, "padding": 1, "activation": "elu"},
    {"type": "residual"},
    {"type": "max_pool", "size": 3, "stride": 2, "padding": 1},
    {"type": "op", "op": "multiply", "variables": [{"shape": [1], "fill": 2}]},
    {"type": "dense", "units": 8, "activation": "sigmoid"},
    {"type": "op", "op": "softplus"},
]
BINARY = [
    {"type": "binary_conv", "filters": 5, "stride": 2, "activation": "tanh"},
    {"type": "layer_norm"},
    {"type": "binary_conv", "filters": 7, "stride": 2, "padding": 1, "binary_input": True},
    {"type": "binary_dense", "units": 33},
    {"type": "layer_norm"},
    {"type": "binary_dense", "units": 9, "binary_input": True},
]
NOTHING = np.array([])
OUTPUTS = ["value", "probabilities", "q_values", "mean", "deviation"]


def agent(kind, **options):
    if kind in ("dqn", "ddpg", "td3", "d4pg", "sac", "tqc"):
        options |= {"warmup_steps": 40, "batch_size": 16, "buffer_size": 500}
    return "agent=" + json.dumps({"type": kind} | options)


def network(layers, **options):
    return "network=" + json.dumps({"type": "layers", "layers": layers} | options)


CASES = [
    *((each, "box", False, []) for each in OBSERVATIONS),
    *(("vector", each, False, []) for each in ACTIONS if each != "box"),
    *(("vector", each, True, []) for each in CHOICES),
    *((each, "box", False, [STACK]) for each in ("vector", "discrete", "planes", "nested")),
    *(("image", "box", False, [f"network.type={x}"]) for x in ("mlp", "nature", "impala")),
    *(("image", "box", False, [network(x)]) for x in (LAYERS, BINARY)),
    ("nested", "discrete", True, [agent("pathnet")]),
    ("vector", "box", False, [LSTM, agent("ppo", rollout_steps=8, minibatch_size=16)]),
    ("nested", "multi_discrete", True, [LSTM, STACK, "normalize.observations=true"]),
    *((each, "box", False, [STACK, "normalize.images=true"]) for each in ("planes", "nested")),
    ("vector", "box", False, [LSTM, "network.shared=true", agent("impala", rollout_steps=5)]),
    *(("vector", "discrete", True, [agent(x)]) for x in ("one_step_q", "one_step_sarsa", "dqn")),
    ("vector", "discrete", False, [LSTM, "network.activation=tanh", agent("n_step_q")]),
    ("vector", "discrete", True, [agent("dqn", dueling=True, noisy=True, distributional=True)]),
    *(("matrix", "box", False, [agent(x)]) for x in ("ddpg", "td3", "d4pg", "sac", "tqc")),
    ("vector", "discrete", True, [agent("pqn"), "network.memory=gru", "network.activation=gelu"]),
    ("vector", "box", False, [agent("sac", noise="pink"), "network.memory=min_gru"]),
    ("entities", "box", False, [STACK]),
    ("vector", "box", False, [network([{"type": "dense"}, {"type": "op", "op": "sort"}])]),
]


def leaves(value, name="observation"):
    if isinstance(value, dict | tuple):
        parts = value.items() if isinstance(value, dict) else enumerate(value)
        return {k: v for key, part in parts for k, v in leaves(part, f"{name}.{key}").items()}
    return {name: np.asarray(value)}


def predict(troupe, episodes, *flags):
    """Each episode is a list of (observation, mask). Gives each key as [episodes, steps, ...]."""
    requests = [
        {"observation": observation, "action_mask": mask, "reset": step == 0}
        for episode in episodes
        for step, (observation, mask) in enumerate(episode)
    ]
    text = "".join(json.dumps(x, default=lambda array: array.tolist()) + "\n" for x in requests)
    printed = troupe("predict", "run", "--probabilities", *flags, stdin=text).stdout
    answers = [json.loads(x) for x in printed.splitlines()]
    keys = [key for key, value in answers[0].items() if value is not None]
    columns = {key: np.array([answer[key] for answer in answers]) for key in keys}
    return {key: x.reshape(len(episodes), -1, *x.shape[1:]) for key, x in columns.items()}


def require_portable(model):
    """Sentis reads up to opset 15. TensorRT takes narrow integers only to cast them to floats."""
    assert model.opset_import[0].version == 13
    graph, kinds = model.graph, onnx.TensorProto
    narrow = {kinds.UINT8, kinds.INT8, kinds.UINT16, kinds.INT16}
    assert not [x.name for x in graph.value_info if x.type.tensor_type.elem_type in narrow]
    given = {x.name for x in graph.input if x.type.tensor_type.elem_type in narrow | {kinds.BOOL}}
    for node in graph.node:
        if given & set(node.input):
            assert (node.op_type, node.attribute[0].i) == ("Cast", kinds.FLOAT)


def run_onnx(path, episodes, **sampling):
    """Plays the episodes side by side, as one batch."""
    onnx.checker.check_model(path, full_check=True)
    require_portable(onnx.shape_inference.infer_shapes(onnx.load(path)))
    session = onnxruntime.InferenceSession(path)
    inputs = {each.name: each for each in session.get_inputs()}
    names = [each.name for each in session.get_outputs()]
    state = np.zeros((len(episodes), inputs["state_in"].shape[1])) if "state_in" in inputs else None
    results = []
    for steps in zip(*episodes, strict=True):
        rows = [leaves(observation) | {"action_mask": mask} for observation, mask in steps]
        feed = {key: np.stack([row[key] for row in rows]) for key in rows[0]} | {"state_in": state}
        feed |= {key: x[:, len(results)] for key, x in sampling.items()}
        types = {k: x.type[7:-1].replace("float", "float32") for k, x in inputs.items()}
        outputs = session.run(None, {key: feed[key].astype(types[key]) for key in inputs})
        results.append(dict(zip(names, outputs, strict=True)))
        state = results[-1].get("state_out")
    return {name: np.stack([result[name] for result in results], axis=1) for name in names}


def run_library(path, episodes, temperature=0, seed=0):
    library, policy = ctypes.CDLL(LIBRARY), ctypes.c_void_p()

    def call(name, *arguments):
        function = getattr(library, f"troupe_policy_{name}")
        function.restype = ctypes.c_char_p
        if fault := function(*arguments):
            raise ValueError(fault.decode())

    def memory(array):
        address = ctypes.c_void_p(array.ctypes.data if array.size else None)
        return address, ctypes.c_size_t(array.size)

    call("load", bytes(path), ctypes.byref(policy))
    call("set_temperature", policy, ctypes.c_float(temperature))
    library.troupe_policy_seed(policy, ctypes.c_uint64(seed))
    sizes = {x: library.troupe_policy_output_size(policy, i) for i, x in enumerate(OUTPUTS)}
    sizes["action"] = library.troupe_policy_action_size(policy)
    rows = len(episodes), len(episodes[0])
    found = {name: np.zeros((*rows, size), np.float32) for name, size in sizes.items() if size}
    for at in np.ndindex(rows):
        observation, mask = episodes[at[0]][at[1]]
        if at[1] == 0:
            library.troupe_policy_reset(policy)
        flat = np.concatenate([x.ravel() for x in leaves(observation).values()], dtype="f4")
        allowed = NOTHING if mask is None else mask.astype(np.uint8)
        call("act", policy, *memory(flat), *memory(allowed), *memory(found["action"][at]))
        # The value is asked for only at some steps, which must not disturb a memory of its own.
        for name in found.keys() - {"action"} - ({"value"} if at[1] % 2 else set()):
            call("output", policy, OUTPUTS.index(name), *memory(found[name][at]))
    library.troupe_policy_free(policy)
    return found


def require_same(found, expected):
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        tolerances = (
            {"rtol": 1e-4, "atol": 1e-5} if name == "action" else {"rtol": 1e-3, "atol": 1e-4}
        )
        np.testing.assert_allclose(found[name].reshape(values.shape), values, **tolerances)


def require_agreement(troupe, episodes):
    troupe("export", "run", "--onnx", "policy.onnx", "--policy", "policy.bin")
    expected = predict(troupe, episodes)
    assert len(np.unique(expected["action"])) > 1, "a constant policy would show too little"
    assert "probabilities" in expected or {"mean", "deviation"} <= expected.keys()
    answers = run_onnx(troupe.folder / "policy.onnx", episodes)
    answers.pop("state_out", None)
    assert answers["action"].dtype.kind == expected["action"].dtype.kind
    assert all(answers[name].shape == values.shape for name, values in expected.items())
    require_same(answers, expected)

    sampled = predict(troupe, episodes, "--temperature", "2", "--seed", "5")
    assert not np.array_equal(sampled["action"], expected["action"])
    for wanted, temperature in (expected, 0), (sampled, 2):
        if "value" in wanted:
            wanted["value"][:, 1::2] = 0
        require_same(run_library(troupe.folder / "policy.bin", episodes, temperature, 5), wanted)


def test_predict_does_without_what_only_the_critic_sees(troupe):
    options = {"observation": "nested", "action": "box"}
    troupe.train("gymnasium:shapes:Noise", options=options, critic_only=["pair"])
    whole = OBSERVATIONS["nested"].sample()
    with_all = predict(troupe, [[(whole, None)]])
    without = predict(troupe, [[({"camera": whole["camera"]}, None)]])
    assert with_all.keys() - without.keys() == {"value"}
    np.testing.assert_allclose(without["action"], with_all["action"], rtol=1e-5)
    request = json.dumps({"observation": {"pair": [0, [0, 0]]}})
    assert "lacks camera" in troupe("predict", "run", stdin=request, status=2).stdout


@pytest.mark.parametrize(("observation", "action", "masks", "settings"), CASES, ids=str)
def test_both_exports_answer_as_predict(troupe, observation, action, masks, settings):
    options = {"observation": observation, "action": action, "masks": masks}
    # So slow a rate leaves the choices close, and so makes them depend on the whole network.
    troupe.train(
        "gymnasium:shapes:Noise", "optimizer.learning_rate=1e-6", *settings, options=options
    )
    space, random = OBSERVATIONS[observation], np.random.default_rng(1)
    space.seed(1)
    episodes = [
        [(space.sample(), draw_mask(action, random) if masks else None) for _ in range(STEPS)]
        for _ in range(EPISODES)
    ]
    troupe.environment["TROUPE_PYTHON"] = "no Python is needed"
    require_agreement(troupe, episodes)


def pole_episodes():
    states = np.random.default_rng(2).normal(0, 0.3, (EPISODES, STEPS, 4))
    return [[(state, None) for state in episode] for episode in states]


@pytest.mark.parametrize("memory", ["none", "lstm"])
def test_an_overflow_in_the_network_is_an_error_and_no_choice(troupe, memory):
    settings = (
        "normalize.observations=false",
        "stop.steps=2000",
        "network.activation=relu",
        f"network.memory={memory}",
    )
    large_weights = 'optimizer={"type": "adam", "learning_rate": 0.01}', "actors.sync=lockstep"
    troupe.train_built_in("cartpole_a3c", "run", *settings, *large_weights)
    troupe("export", "run", "--policy", "policy.bin")
    corners = 3.4e38 * (np.indices([2] * 4).reshape(4, -1).T * 2 - 1)
    with pytest.raises(ValueError, match="result is not finite"):
        run_library(troupe.folder / "policy.bin", [[(x, None) for x in corners]])


def test_a_stored_convolutional_policy_of_version_1_answers_as_onnx_runtime_did():
    stored = ROOT / "tests/fixtures/policy_v1"
    frames = (np.arange(4)[:, None] * 11 + np.arange(3 * 12 * 14) ** 2 * 37) % 256
    episodes = [[(x, None) for x in frames]]
    (actions,) = run_library(stored / "convolutional", episodes)["action"]
    expected = json.loads((stored / "convolutional.json").read_text())
    np.testing.assert_allclose(actions, expected, rtol=1e-5, atol=1e-6)


def test_a_stored_policy_of_version_2_answers_as_onnx_runtime_did():
    stored = ROOT / "tests/fixtures/policy_v2"
    expected = json.loads((stored / "answers.json").read_text())
    steps = zip(expected.pop("observation"), np.array(expected.pop("action_mask")), strict=True)
    expected = {name: np.array([values]) for name, values in expected.items()}
    expected["value"][:, 1::2] = 0
    require_same(run_library(stored / "policy", [list(steps)]), expected)


def test_a_policy_of_version_1_cannot_sample():
    with pytest.raises(ValueError, match="its file is of version 1"):
        run_library(ROOT / "tests/fixtures/policy_v1/policy", [], temperature=1)


def sampling_model(troupe, action, kind, noise):
    """Gives its answers to the noise, which is [episodes, steps, parts], and the temperatures."""
    masks = action in CHOICES
    options = {"observation": "vector", "action": action, "masks": masks}
    troupe.train("gymnasium:shapes:Noise", agent(kind), options=options)
    troupe("export", "run", "--onnx", "policy.onnx", "--sample")
    space, random = OBSERVATIONS["vector"], np.random.default_rng(1)
    space.seed(1)
    episodes = [
        [(space.sample(), draw_mask(action, random) if masks else None) for _ in row]
        for row in noise
    ]
    temperature = random.uniform(0.2, 3, noise.shape[:2])
    return run_onnx(troupe.folder / "policy.onnx", episodes, noise=noise, temperature=temperature)


def test_a_sampling_model_takes_the_choice_on_which_its_noise_falls(troupe):
    space = ACTIONS["multi_discrete"]
    noise = np.random.default_rng(2).random((50, 4, len(space.nvec)))
    noise[0], noise[1] = 0, 1  # which must not choose what the mask forbids
    answers = sampling_model(troupe, "multi_discrete", "a3c", noise)
    parts = np.split(answers["probabilities"], np.cumsum(space.nvec)[:-1], axis=-1)
    for place, probabilities in enumerate(parts):
        chosen = (answers["action"] - space.start)[..., place, None]
        own, up_to = (
            np.take_along_axis(x, chosen, -1)[..., 0]
            for x in (probabilities, probabilities.cumsum(-1))
        )
        assert (own > 0).all()
        assert (up_to - own - 1e-6 <= noise[..., place]).all() and (
            noise[..., place] <= up_to + 1e-6
        ).all()


@pytest.mark.parametrize("kind", ["a3c", "td3", "sac"])
def test_noise_of_one_either_way_moves_an_action_by_twice_its_deviation(troupe, kind):
    space = ACTIONS["box"]
    noise = np.ones((20, 1, *space.shape)).reshape(20, 1, -1)
    above = sampling_model(troupe, "box", kind, noise)
    shutil.rmtree(troupe.run)
    below = sampling_model(troupe, "box", kind, -noise)
    inside = (above["action"] < space.high) & (below["action"] > space.low)
    assert inside.sum() >= 5
    distances = above["action"] - below["action"]
    rounding = 2 * np.spacing(np.abs([space.low, space.high]).max())  # of the two actions
    np.testing.assert_allclose(
        distances[inside], 2 * above["deviation"][inside], rtol=1e-3, atol=rounding
    )


def test_a_cloned_policy(troupe):
    troupe.train_built_in("cartpole_fast", "teacher")
    troupe("record", "teacher", "--episodes", "2", "--out", "steps.tfrecord")
    troupe.train_built_in("cartpole_bc", "run", "data.files=steps.tfrecord", 'stop={"epochs": 9}')
    require_agreement(troupe, pole_episodes())


def test_binary_layers_are_exported_as_bits(troupe):
    def sizes(units):
        layers = [{"type": "dense", "units": 256}, {"type": "binary_dense", "units": units}]
        troupe.train_built_in("cartpole_fast", str(units), network(layers, shared=True))
        troupe("export", str(units), "--onnx", "policy.onnx", "--policy", "policy.bin")
        return np.array([(troupe.folder / x).stat().st_size for x in ("policy.onnx", "policy.bin")])

    # A unit also has a bias, and three weights in the heads.
    each_unit = (sizes(300) - sizes(100)) / 200 - 4 * 4
    assert all(each_unit * 25 < 4 * 256)


def train_with_op(troupe, plugin, op, variables):
    layers = [{"type": "dense"}, {"type": "op", "op": op, "variables": variables}]
    troupe.train_built_in(
        "cartpole_fast",
        "run",
        f"plugins={ROOT}/build/test-plugins/lib{plugin}.so",
        network(layers),
        'stop={"steps": 5000}',
    )


def test_a_plug_in_op_is_exported_in_its_portable_form(troupe):
    train_with_op(troupe, "my_op", "my_op", [{"shape": [-1], "fill": 0.25}])
    require_agreement(troupe, pole_episodes())


@pytest.mark.parametrize("op", ["opaque", "misstated"])
def test_an_op_without_a_true_one_is_refused_by_name(troupe, op):
    train_with_op(troupe, "opaque_op", op, [])
    for flag in ("--onnx", "--policy"):
        assert f"op {op} cannot be exported" in troupe("export", "run", flag, "x", status=2).stderr
    assert not (troupe.folder / "x").exists()


def test_a_file_of_another_kind_is_kept(troupe):
    config = troupe.train_built_in("cartpole_fast", "run") / "config.json"
    before = config.read_bytes()
    for flag in ("--onnx", "--policy"):
        assert "another kind of file" in troupe("export", "run", flag, config, status=2).stderr
        for _ in range(2):
            troupe("export", "run", flag, f"new/folder/{flag}")
    assert config.read_bytes() == before


def test_the_library_needs_only_the_c_and_cpp_runtimes():
    headers = subprocess.check_output(["objdump", "-p", LIBRARY], text=True)
    needed = {x.split()[1].split(".")[0] for x in headers.splitlines() if "NEEDED" in x}
    assert {"libc"} <= needed <= {"libc", "libm", "libgcc_s", "libstdc++", "ld-linux-x86-64"}
