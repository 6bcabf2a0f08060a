"""Scene files, which h5py writes and reads independently."""

import json
import subprocess

import h5py
import numpy as np
import pytest
from conftest import ROOT
from PIL import Image
from safetensors.numpy import load_file

SMALL = "stop.steps=300", "network={}", 'actors={"count": 1, "envs_each": 4, "sync": "lockstep"}'


def ring(states=8):
    """In the published sizes. Only going forward does anything, and the last state is an island."""
    graph = np.full((states + 1, 4), -1)
    graph[:states, 0] = (np.arange(states) + 1) % states
    distances = np.full((states + 1, states + 1), -1.0)
    distances[:states, :states] = (np.arange(states) - np.arange(states)[:, None]) % states
    features = np.full((states + 1, 3, 2048), np.nan)
    features[:, 0] = np.eye(states + 1, 2048)
    views = np.arange(states + 1, dtype=np.float32) * 25
    return {
        "observation": np.broadcast_to(views[:, None, None, None], (states + 1, 300, 400, 3)),
        "resnet_feature": features,
        "location": np.zeros((states + 1, 2)),
        "rotation": np.zeros(states + 1),
        "graph": graph,
        "shortest_path_distance": distances,
    }


def write_scene(path, datasets, compression="gzip"):
    with h5py.File(path, "w") as file:
        for name, values in datasets.items():
            if values is not None:
                file.create_dataset(name, data=values, compression=compression)


def options(*scenes, **more):
    return "env.options=" + json.dumps({"scenes": scenes} | more)


def test_a_scene_in_the_published_layout_is_learned_scored_and_drawn(troupe):
    write_scene(troupe.folder / "pièce 1.h5", ring())
    scenes = options({"file": "pièce 1.h5", "targets": [3]})
    troupe.train_built_in("navigation_a3c", "run", scenes, *SMALL, "stop.steps=4000")
    score = troupe.score()
    assert [score[f"env/{x}"] for x in ("success", "within_2x", "spl", "collisions")] == [
        1,
        1,
        1,
        0,
    ]
    assert score["mean_length"] == score["env/shortest_path"] == pytest.approx(4, abs=0.8)
    assert score["mean_return"] == pytest.approx(1 - 0.01 * (score["mean_length"] - 1))

    troupe("render", "run", "--out", "walk.gif")
    with Image.open(troupe.folder / "walk.gif") as gif:
        assert gif.convert("L").getpixel((gif.width - 9, 99)) == pytest.approx(75, abs=4)


def test_the_metrics_of_random_walks_are_as_derived(troupe):
    """One step from the goal, a quarter of the actions arrive and the others collide."""
    write_scene(troupe.folder / "scene.h5", ring(2))
    scenes = options({"file": "scene.h5", "targets": [0]})
    still = "optimizer.learning_rate=0", "env.time_limit=3"
    troupe.train_built_in("navigation_a3c", "run", scenes, *SMALL, *still)
    score = json.loads(troupe("eval", "run", "--sample", "--episodes", "20000", "--json").stdout)
    first, second, third = (0.25 * 0.75**misses for misses in range(3))
    expected = {
        "success": first + second + third,
        "within_2x": first + second,
        "spl": first + second / 2 + third / 3,
        "collisions": second + 2 * third + 3 * 0.75**3,
    }
    assert {key: score[f"env/{key}"] for key in expected} == pytest.approx(expected, rel=0.04)


def test_a_resume_starts_new_episodes_in_a_scene_that_has_changed(troupe):
    write_scene(troupe.folder / "scene.h5", ring())
    troupe.train_built_in("navigation_a3c", "run", options({"file": "scene.h5"}), *SMALL)
    write_scene(troupe.folder / "scene.h5", ring(5))
    assert "its scene has changed" in troupe("resume", "run", "--set", "stop.steps=600").stderr


FAULTS = [
    ({"graph": None}, {}, "dataset graph is missing"),
    ({"graph": np.zeros((9, 3))}, {}, "dataset graph is [9, 3], but must be [states, 4]"),
    ({"graph": np.full((9, 4), 9)}, {}, "dataset graph must hold whole numbers from -1 to 8"),
    ({"graph": np.full((9, 4), b"x")}, {}, "dataset graph cannot be read"),
    ({"shortest_path_distance": None}, {}, "dataset shortest_path_distance is missing"),
    ({"shortest_path_distance": np.zeros((9, 8))}, {}, "shortest_path_distance is [9, 8]"),
    ({"resnet_feature": None}, {}, "dataset resnet_feature is missing"),
    ({"resnet_feature": np.zeros((8, 1, 5))}, {}, "dataset resnet_feature is [8, 1, 5]"),
    ({"resnet_feature": np.full((9, 5), np.inf)}, {}, "resnet_feature holds a value that is not"),
    ({"resnet_feature": np.zeros((9, 5))}, {}, "resnet_feature has [5] for a state"),
    ({"location": np.zeros(9)}, {}, "dataset location is [9], but must be [9, 2]"),
    ({"rotation": np.zeros(3)}, {}, "dataset rotation is [3]"),
    ({"observation": None}, {"input": "pixels"}, "dataset observation is missing"),
    ({"observation": np.full((9, 9, 9, 3), 0.5)}, {"input": "pixels"}, "255, but has 0.5"),
]


@pytest.mark.parametrize(("changes", "more", "message"), FAULTS, ids=[x[2] for x in FAULTS])
def test_a_missing_or_misshapen_dataset_is_named(troupe, changes, more, message):
    write_scene(troupe.folder / "good.h5", ring())
    write_scene(troupe.folder / "bad.h5", ring() | changes)
    scenes = options({"file": "good.h5"}, {"file": "bad.h5"}, **more)
    refusal = troupe(
        "check", *troupe.config("Navigation-v0", scenes, "env.python_path=null"), status=2
    ).stderr
    assert "scenes.1.file" in refusal and "bad.h5" in refusal and message in refusal
    assert len(refusal.splitlines()) == 1


def test_a_wrong_file_or_target_is_named(troupe):
    write_scene(troupe.folder / "scene.h5", ring())
    write_scene(troupe.folder / "lzf.h5", ring(), "lzf")
    for scene, message in [
        ({"file": "lzf.h5"}, "lacks its filter lzf"),
        ({"file": "none.h5"}, "no such file"),
        ({"file": "config.json"}, "cannot be opened as HDF5"),
        ({"file": "scene.h5", "targets": [8]}, "target 8 cannot be reached"),
        ({"file": "scene.h5", "targets": [9]}, "target 9 is not among its 9 states"),
    ]:
        config = troupe.config("Navigation-v0", options(scene), "env.python_path=null")
        assert message in troupe("check", *config, status=2).stderr


@pytest.fixture
def rooms(troupe):
    command = [ROOT / "build/bin/troupe-rooms", troupe.folder / "rooms", "--rooms", "2"]
    paths = subprocess.check_output(command, text=True).splitlines()
    assert subprocess.run(command, capture_output=True).returncode == 2, "it keeps what is there"
    return paths


def test_generated_rooms_have_the_layout_and_its_geometry(rooms):
    with h5py.File(rooms[1]) as file:
        scene = {name: file[name][:] for name in file}
    assert {k: x.ndim for k, x in scene.items()} == {k: x.ndim for k, x in ring().items()}
    graph, place, angle = scene["graph"], scene["location"], scene["rotation"]
    poses = {(*p, a): i for i, (p, a) in enumerate(zip(place, angle, strict=True))}
    ahead = 0.5 * np.round([np.sin(np.radians(angle)), np.cos(np.radians(angle))]).T
    for action, (move, turn) in enumerate([(1, 0), (0, 90), (0, -90), (-1, 0)]):
        reached = zip(place + move * ahead, (angle + turn) % 360, strict=True)
        assert list(graph[:, action]) == [poses.get((*p, a), -1) for p, a in reached]

    distances = np.full((len(graph), len(graph)), np.inf)
    for state, row in enumerate(graph):
        distances[state, row[row >= 0]], distances[state, state] = 1, 0
    for via in range(len(graph)):
        distances = np.minimum(distances, distances[:, via, None] + distances[via])
    np.testing.assert_array_equal(scene["shortest_path_distance"], distances)

    # Column 63 looks 51 degrees to the right, as column 11 does after a turn to the right.
    horizon = scene["observation"][:, 24].astype(int)
    right, left = (np.median(abs(horizon[:, 63] - horizon[graph[:, x], 11])) for x in (1, 2))
    assert right < left / 4


@pytest.mark.parametrize("kind", ["features", "pixels"])
def test_rooms_train_alike_from_their_files(troupe, rooms, kind):
    ways = options(rooms=2, input=kind), options(*({"file": x} for x in rooms), input=kind)
    runs = (troupe.train_built_in("navigation_a3c", str(i), x, *SMALL) for i, x in enumerate(ways))
    np.testing.assert_equal(*(load_file(x / "checkpoints/last.safetensors") for x in runs))


def test_hindsight_learns_goals_that_were_never_set(troupe):
    """In a ring that one can walk both ways, the shorter way depends on the goal."""
    scene = ring()
    scene["graph"][:8, 3] = (np.arange(8) - 1) % 8
    distances = scene["shortest_path_distance"]
    scene["shortest_path_distance"] = np.minimum(distances, distances.T)
    scene["resnet_feature"] = np.eye(9)
    write_scene(troupe.folder / "scene.h5", scene)
    # A lone target would end every walk that comes to it, so no way would lead through it.
    scenes = options({"file": "scene.h5", "targets": [3, 7]})
    agent = 'agent={"type": "dqn", "her": true, "gamma": 0.7, "final_epsilon": 1}'
    network = 'network={"hidden": [64, 64]}'
    troupe.train_built_in(
        "navigation_a3c", "run", scenes, *SMALL, agent, network, "stop.steps=20000"
    )
    score = troupe.score("--set", "env.options.goals=unseen")
    assert score["env/spl"] > 0.9


def test_more_targets_than_a_room_may_have_states_are_refused(troupe):
    config = troupe.config("Navigation-v0", options={"targets_each": 200}, python_path=None)
    assert "targets_each must be below 200" in troupe("check", *config, status=2).stderr
