"""Games through the command: PettingZoo, OpenSpiel, simulators and the built-in ones."""

import json
import socket
import struct

import numpy as np
import onnxruntime
import pytest
from conftest import ROOT
from judges import answers, exploitability, has_line, lost_lines
from mpe2 import simple_spread_v4
from safetensors.numpy import load_file


def train(troupe, env, steps, *settings, out="run", status=0):
    config = {
        "env": {"id": env},
        "agent": {"type": "ppo"},
        "actors": {"count": 2},
        "stop": {"steps": steps},
    }
    if ":games:" in env:
        config["env"]["python_path"] = str(ROOT / "tests/python/envs")
    (troupe.folder / "config.json").write_text(json.dumps(config))
    changes = (word for each in settings for word in ("--set", each))
    return troupe("train", "config.json", "--out", out, *changes, status=status)


def returns_in(score):
    return {name: player["mean_return"] for name, player in score["players"].items()}


def weights(troupe, run):
    tensors = load_file(troupe.folder / run / "checkpoints/last.safetensors")
    return {name: tensor.tobytes() for name, tensor in tensors.items()}


def test_players_never_get_each_others_data(troupe):
    train(troupe, "pettingzoo:games:Echo", 4000, "actors.envs_each=1")
    assert returns_in(troupe.score()) == {f"agent_{number}": 1 for number in range(12)}


def test_players_come_and_go_with_spaces_and_policies_of_their_own(troupe):
    own = "policies.late.network.hidden=[5]", 'env.critic_only=["state"]', 'env.metrics=["steps"]'
    train(troupe, "pettingzoo:games:Relay", 3000, "agent.rollout_steps=8", *own)
    score = troupe.score()
    assert returns_in(score) == {"early": 2, "late": 4}
    assert score["mean_length"] == score["env/steps"] == 5
    asked = [{"player": "early", "observation": [0]}, {"player": "late", "observation": [1, 1]}]
    early, late = (answer["action"] for answer in answers(troupe, "run", asked))
    assert early in (3, 4) and len(late) == 2 and all(10 <= x <= 11 for x in late)
    assert "name a player" in troupe("export", "run", "--onnx", "model", status=2).stderr
    troupe("export", "run", "--onnx", "model", "--player", "late")
    (only,) = onnxruntime.InferenceSession(troupe.folder / "model").get_inputs()
    assert only.shape[1:] == [2]


@pytest.mark.parametrize(
    ("env", "settings", "expected"),
    [
        ("pettingzoo:games:Turns", (), {"a": 2, "b": 7, "c": 7}),
        ("gymnasium:games:turns", ("env.time_limit=4",), {"a": 2, "b": 4, "c": 4}),
    ],
)
def test_turns_in_any_order_with_masks_in_the_info(troupe, env, settings, expected):
    train(troupe, env, 2000, "agent.rollout_steps=8", *settings)
    assert returns_in(troupe.score()) == expected


@pytest.mark.parametrize(
    ("env", "setting", "status", "message"),
    [
        (
            "pettingzoo:games:Turns",
            "env.options.stuck=true",
            1,
            "c is to act, but its action_mask allows no",
        ),
        ("pettingzoo:games:Relay", "policies.all.players=*", 2, "cannot share a policy: early has"),
        ("pettingzoo:classic/tictactoo-v3", "seed=1", 2, "tictactoe"),
        ("openspiel:poker", "seed=1", 2, "OpenSpiel has no game poker"),
        (
            "TicTacToe-v0",
            'actors.sync=async policies={"first":{},"second":{"agent":{"type":"dqn"}}}',
            2,
            "differ in using replay",
        ),
        ("CartPole-v1", "self_play={}", 2, "needs an environment with several players"),
    ],
)
def test_bad_input_is_refused_by_name(troupe, env, setting, status, message):
    assert message in train(troupe, env, 2000, *setting.split(), status=status).stderr


@pytest.mark.parametrize(
    "env",
    [
        "pettingzoo:classic/tictactoe-v3",
        "pettingzoo:mpe/simple_spread-v4",
        "openspiel:leduc_poker",
        "openspiel:goofspiel",
        "openspiel:blackjack",
    ],
)
def test_third_party_games_pass_the_check(troupe, env):
    checked = troupe("check", *troupe.config(env))
    assert "is valid" in checked.stdout and "warning" not in checked.stderr


def test_an_untrained_policy_is_as_exploitable_as_uniform_play(troupe):
    train(troupe, "openspiel:kuhn_poker", 1, "optimizer.learning_rate=1e-12")
    assert exploitability(troupe, "run", "kuhn_poker") == pytest.approx(11 / 24, abs=0.01)


def test_self_play_learns_and_its_run_can_be_met(troupe):
    train(troupe, "TicTacToe-v0", 300_000, "self_play={}", "evaluation.every_steps=100000")
    assert len(troupe.summary()["pool"]) == 7 and troupe.checkpoint("best")
    assert troupe.score("--opponent", "random", "--episodes", "1000")["opponent/score"] > 0.85
    train(troupe, "TicTacToe-v0", 1, out="novice")
    for run, setting in (("run", "self_play=null"), ("novice", "self_play={}")):
        changes = "--set", setting, "--set", "evaluation=null", "--set", "stop.steps=400000"
        assert "switched on or off" in troupe("resume", run, *changes, status=2).stderr
    assert troupe.score("--opponent", "novice", "--sample")["opponent/score"] > 0.8
    lost = [
        lost_lines(troupe, run, lambda seen, mask: {"observation": seen, "action_mask": mask})
        for run in ("run", "novice")
    ]
    assert lost[0] < lost[1] / 3
    shown = troupe("play", "run", stdin="9\n" + "\n".join("012345678") + "\n").stdout
    assert "that is not allowed" in shown and "X 1 2" in shown
    *rows, verdict = shown.splitlines()[-4:]
    board = " ".join(rows).split()
    won, lost = (has_line({cell for cell in range(9) if board[cell] == mark}) for mark in "XO")
    assert verdict == ("You win." if won else "You lose." if lost else "It is a draw.")


def test_a_person_sees_only_its_own_cards(troupe):
    train(troupe, "openspiel:kuhn_poker", 1)
    first_view = troupe("play", "run", "--seed", "1").stdout.split("\n")[2:4]
    assert first_view[0] in ("0", "1", "2") and first_view[1] == "0: Pass, 1: Bet"
    train(troupe, "pettingzoo:games:Echo", 1, "actors.envs_each=1", out="echo")
    assert (
        "agent_7.\n\nobservation: 7\nyour move"
        in troupe("play", "echo", "--player", "agent_7").stdout
    )


def test_a_frozen_policy_stays_as_it_was_and_needs_its_run_no_more(troupe):
    train(troupe, "TicTacToe-v0", 5000, "network.hidden=[7]", out="source")
    train(troupe, "TicTacToe-v0", 5000, "policies.second.frozen=source")
    asked = [{"player": "second", "observation": np.zeros((3, 3, 2), int).tolist()}]
    expected = answers(troupe, "source", asked, "--probabilities")
    sweep = {"config": "config.json", "seeds": [1], "grid": {"policies.second.frozen": ["source"]}}
    (troupe.folder / "sweep.json").write_text(json.dumps(sweep))
    troupe("sweep", "sweep.json", "--out", "swept")
    (trial,) = (troupe.folder / "swept").glob("*/*/checkpoints")
    assert answers(troupe, trial.parent, asked, "--probabilities") == expected
    (troupe.folder / "source").rename(troupe.folder / "gone")
    troupe("resume", "run", "--set", "stop.steps=10000")
    assert answers(troupe, "run", asked, "--probabilities") == expected


@pytest.mark.parametrize("setting", ["self_play.every_steps=500", "policies.own.players=second"])
def test_replay_resumes_exactly(troupe, setting):
    settings = (
        setting,
        "agent.type=dqn",
        "agent.warmup_steps=200",
        "actors.sync=lockstep",
        "agent.exploration_steps=1000",
    )
    train(troupe, "TicTacToe-v0", 3000, *settings, out="whole")
    train(troupe, "TicTacToe-v0", 1500, *settings)
    troupe("resume", "run", "--set", "stop.steps=3000")
    assert weights(troupe, "run") == weights(troupe, "whole")


def test_a_resume_keeps_what_every_policys_weights_mean(troupe):
    train(troupe, "TicTacToe-v0", 100, "agent.type=dqn", "policies.first={}", "policies.second={}")
    changes = "--set", "stop.steps=200", "--set", "policies.second.agent.dueling=true"
    assert "policies.second.agent.dueling" in troupe("resume", "run", *changes, status=2).stderr


def test_weights_from_another_run_follow_the_players(troupe):
    apart = 'policies={"player_0":{},"player_1":{},"player_2":{}}'
    train(troupe, "Spread-v0", 3000, apart, out="source")

    def start(policies, status):
        changes = "--set", f"policies={policies}", "--set", "optimizer.learning_rate=1e-30"
        return troupe(
            "train", "config.json", "--from", "source", "--out", "run", *changes, status=status
        )

    assert "main policy first" in start('{"player_2":{},"player_1":{},"player_0":{}}', 2).stderr
    for joined in ({}, {"frozen": "source"}):
        policies = json.dumps({"player_0": {}, "rest": {"players": "player_[12]"} | joined})
        assert "player_1 and player_2 had different policies" in start(policies, 2).stderr
    start('{"player_0":{},"x":{"players":"player_2"},"y":{"players":"player_1"}}', 0)
    before, after = (
        load_file(troupe.folder / run / "checkpoints/last.safetensors") for run in ("source", "run")
    )
    for old, new in (
        ("", ""),
        ("policies/player_2/", "policies/x/"),
        ("policies/player_1/", "policies/y/"),
    ):
        assert (before[old + "policy/dense0/weights"] == after[new + "policy/dense0/weights"]).all()


def test_copies_of_a_game_that_draws_by_itself_differ(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "envs/gymnasium")
    from troupe_gymnasium.openspiel_games import SpielGame, make_registered

    games = [SpielGame(make_registered("negotiation", {})) for _ in range(4)]
    for seed, game in enumerate(games):
        game.reset(seed)
    assert len({game.observe(0)[0].tobytes() for game in games}) == 4


def test_random_tic_tac_toe_has_the_known_odds(troupe):
    """The first player wins 58.49% of the games, and the second 28.81%."""
    train(troupe, "TicTacToe-v0", 1, "optimizer.learning_rate=1e-12")
    score = troupe.score("--sample", "--episodes", "20000")
    assert returns_in(score)["first"] == pytest.approx(0.5849 - 0.2881, abs=0.025)


def test_the_built_in_spread_scores_as_that_of_mpe2(troupe):
    train(troupe, "Spread-v0", 1, "optimizer.learning_rate=1e-12")
    env, random, total = simple_spread_v4.parallel_env(), np.random.default_rng(0), 0
    for episode in range(200):
        env.reset(seed=episode)
        while env.agents:
            total += env.step({agent: random.integers(5) for agent in env.agents})[1]["agent_0"]
    score = troupe.score("--sample", "--episodes", "5000")
    assert score["mean_return"] == pytest.approx(
        total / 200, abs=4 * score["std_return"] / 200**0.5
    )


def test_a_simulator_has_players(troupe):
    """One move each, as docs/protocol.md lays it out. A player is paid for saying what it sees."""
    own = {
        "observation": {"type": "discrete", "count": 2},
        "action": {"type": "discrete", "count": 2},
    }
    hello = json.dumps(
        {"protocol": 1, "envs": 1, "spec": {"players": {"x": own, "y": own}}}
    ).encode()
    run = troupe.start(
        "train", *troupe.config("external:127.0.0.1:0", "stop.steps=4000"), "--out", "run"
    )
    port = int(run.stderr.readline().rpartition(":")[2])
    with socket.create_connection(("127.0.0.1", port)) as link, link.makefile("rb") as commands:
        link.sendall(struct.pack("<II", len(hello), 2) + hello)
        mover = 0
        while message := commands.read(8 + 8 + 2 * 4 + 1):
            seed, *moves, command = struct.unpack("<8xQffB", message)
            rewards = [0, 0]
            if command == 2:
                seen, mover = (seed & 1, seed >> 1 & 1), 0
            else:
                rewards[mover] = (1 + mover) * (moves[mover] == seen[mover])
                mover += 1
            body = struct.pack("<dB2d2B2i", 0, mover == 2, *rewards, mover == 0, mover == 1, *seen)
            link.sendall(struct.pack("<II", len(body), 4) + body)
    troupe.finish(run)
    assert troupe.log()[-1]["players/x"] > 0.9 and troupe.log()[-1]["players/y"] > 1.8
