"""Training from Python, and what a run gives."""

import functools
import json
import os
import pty
import threading
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import tasks
import troupe
from conftest import command, config, run_script, start_script


def assert_same_weights(first, second):
    ours, theirs = first.weights(), second.weights()
    assert ours.keys() == theirs.keys() and ours
    assert all(np.array_equal(ours[name], theirs[name]) for name in ours)


def test_python_and_the_command_agree():
    Path("pole.json").write_text(json.dumps(config()))
    command("train", "pole.json", "--out", "theirs", "--set", "agent.gamma=0.9")
    run = troupe.train("pole.json", settings={"agent": {"gamma": np.float64(0.9)}})
    assert run.folder.parent == Path.cwd() / "runs" and run.folder.name.startswith("pole-")
    assert_same_weights(run, troupe.load("theirs"))
    assert run.summary == json.loads((run.folder / "summary.json").read_text())
    assert run.config["agent"]["gamma"] == 0.9
    printed = command("eval", "theirs", "--json", "--episodes", 7, "--sample", "--seed", 3).stdout
    assert run.evaluate(7, sample=True, seed=3) == json.loads(printed)
    run.export(onnx="ours.onnx", policy="ours.policy", weights="best")
    command("export", "theirs", "--onnx", "a.onnx", "--policy", "a.policy", "--weights", "best")
    for ending in "onnx", "policy":
        assert Path(f"ours.{ending}").read_bytes() == Path(f"a.{ending}").read_bytes()
    assert run._repr_svg_().startswith("<svg")


def test_a_resume_is_exact_and_weights_can_start_another_run():
    whole, halves = troupe.train(config(2000)), troupe.train(config(1000))
    assert halves.resume(steps=2000).summary["steps"] == 2000
    assert_same_weights(whole, halves)
    assert [line["steps"] for line in halves.metrics()] == list(range(200, 2001, 200))
    frozen = troupe.train(config(20), start_from=whole, settings={"optimizer.learning_rate": 1e-30})
    assert np.array_equal(
        frozen.weights()["policy/head/weights"], whole.weights()["policy/head/weights"]
    )


def local_class():
    bonus = 3

    class Local(tasks.Echo):
        def __init__(self):
            super().__init__(bonus)

    return Local


@pytest.mark.parametrize("in_process", [False, True])
@pytest.mark.parametrize(
    ("env", "best"),
    [(tasks.Echo, 5), (local_class(), 15), (functools.partial(tasks.Echo, pay=2), 10)],
    ids=["importable", "local", "partial"],
)
def test_any_class_or_function_is_learned(env, best, in_process):
    run = troupe.train(config(env={}), env, in_process=in_process)
    assert run.evaluate(5, in_process=in_process)["returns"] == [best] * 5


def test_so_is_a_vector_environment_and_an_id_that_only_this_process_has_registered():
    gymnasium.register("Local-v0", local_class(), max_episode_steps=2)
    for env in "gymnasium:Local-v0", lambda: gymnasium.make_vec("Local-v0", 4):
        assert troupe.train(config(env={}), env).evaluate(5)["returns"] == [6] * 5


def test_an_id_may_be_registered_on_one_of_gymnasiums_classes():
    car = "gymnasium.envs.classic_control:MountainCarEnv"
    gymnasium.register("ShortCar-v0", car, max_episode_steps=7)
    assert troupe.train(config(100), "gymnasium:ShortCar-v0").summary["mean_length"] == 7


def test_a_partial_is_not_mistaken_for_the_class_that_it_wraps():
    source = """
import functools
class Mine(tasks.Echo): pass
troupe.train(config(20, {}), functools.partial(Mine, pay=2), 'run')
try:
    troupe.load('run').resume(steps=40)
except troupe.ConfigError as error:
    print(int('env=' in str(error)))
"""
    assert run_script(source) == 1


def test_a_scripts_class_trains_in_a_spawned_process():
    source = """
import multiprocessing
class Mine(tasks.Echo): pass
def job():
    return troupe.train(config(100, {}), Mine).summary['mean_length']
if __name__ == '__main__':
    with multiprocessing.get_context('spawn').Pool(1) as pool:
        print(pool.apply(job))
"""
    assert run_script(source) == 5


def test_one_instance_cannot_play_several_environments():
    instance = tasks.Echo()
    with pytest.raises(troupe.Error, match="the same environment every time") as caught:
        troupe.train(config(env={}), lambda: instance)
    assert "restart" not in str(caught.value)


def test_nested_settings_change_only_their_own_keys():
    env = {"id": "gymnasium:FrozenLake-v1", "options": {"map_name": "8x8"}}
    rate = {"schedule": "linear", "from": 0.1, "to": 0.2}
    settings = {"env": {"options": {"is_slippery": False}}, "optimizer": {"learning_rate": rate}}
    stored = troupe.train(config(20, env), settings=settings).config
    assert stored["env"]["options"] == {"map_name": "8x8", "is_slippery": False}
    assert stored["optimizer"]["learning_rate"]["to"] == 0.2


def test_the_command_can_use_an_importable_class():
    run = troupe.train(config(env={"options": {"pay": 2}}), tasks.Echo)
    assert json.loads(command("eval", run.folder, "--json").stdout)["mean_return"] == 10


def test_a_scripts_own_class_is_not_stored_and_its_run_opens_without_it():
    define = "class Mine(tasks.Echo): pass\n"
    run_script(define + "troupe.train(config(env={}), Mine, 'run'); print(0)")
    assert run_script(define + "print(troupe.load('run').evaluate(3)['mean_return'])") == 5
    assert not [
        x for x in Path("run").rglob("*") if x.is_file() and b"cloudpickle" in x.read_bytes()
    ]

    run = troupe.load("run")
    assert run.policy().act(np.eye(3))[0].tolist() == [0, 1, 2]
    with pytest.raises(troupe.ConfigError, match=r"troupe.load\(RUN, env="):
        run.evaluate()
    assert troupe.load("run", env=tasks.Echo).evaluate(3)["mean_return"] == 5


def test_in_process_is_on_the_callers_thread_and_raises_the_environments_own_exception():
    threads, before = set(), os.getcwd()

    class Watched(tasks.Failing):
        def step(self, action):
            threads.add((os.getpid(), threading.get_ident()))
            return super().step(action)

    with pytest.raises(ZeroDivisionError, match="the lever is off") as caught:
        troupe.train(config(env={"options": {"how": "raise"}}), Watched, "run", in_process=True)
    assert threads == {(os.getpid(), threading.get_ident())} and os.getcwd() == before
    assert caught.traceback[-1].name == "step"
    assert troupe.load("run").summary["steps"] == 120


def test_in_process_a_step_may_pause_for_longer_than_the_limit():
    class Paused(tasks.Echo):
        def step(self, action):
            threading.Event().wait(0.3 if self.total == 2 else 0)
            return super().step(action)

    run = troupe.train(config(100, {"step_timeout_seconds": 0.1}), Paused, in_process=True)
    assert run.summary["restarts"] == 0 and run.config["env"]["step_timeout_seconds"] == 0.1


def test_callbacks_get_every_line_on_the_callers_thread():
    lines, scores, threads = [], [], set()

    def keep(into):
        return lambda line: (into.append(line), threads.add(threading.get_ident()))

    evaluated = config(evaluation={"every_steps": 1000, "episodes": 2})
    run = troupe.train(evaluated, on_metrics=keep(lines), on_evaluation=keep(scores))
    assert [line["steps"] for line in lines] == list(range(200, 2001, 200))
    assert lines == run.metrics() and scores == run.evaluations() and scores[-1]["steps"] == 2000
    assert threads == {threading.get_ident()}


@pytest.mark.parametrize("error", [troupe.Stop, LookupError])
def test_a_callback_stops_the_run_which_is_saved(error):
    calls = []

    def stop(line):
        calls.append(line)
        raise error

    if error is troupe.Stop:
        troupe.train(config(10**12), out="run", on_metrics=stop)
    else:
        with pytest.raises(LookupError):
            troupe.train(config(10**12), out="run", on_metrics=stop)
    run = troupe.load("run")
    steps = run.summary["steps"]
    assert len(calls) == 1 and steps >= 200
    assert run.resume(steps=steps + 20).summary["steps"] == steps + 20


def test_training_waits_for_a_slow_callback():
    run = troupe.train(config(), on_metrics=lambda line: threading.Event().wait(0.1))
    # The tenth line is made only once the callback has had at least the first four.
    assert run.metrics()[-1]["seconds"] > 0.4


def test_errors_are_exceptions_with_the_commands_messages():
    Path("wrong.json").write_text(json.dumps(config(agent={"type": "ppo", "gama": 1})))
    with pytest.raises(troupe.ConfigError) as caught:
        troupe.train("wrong.json")
    assert f"error: {caught.value}" in command("train", "wrong.json", status=2).stderr

    lock = threading.Lock()
    for call, kind, message in [
        (lambda: troupe.load("."), troupe.ConfigError, "run"),
        (lambda: troupe.train(config(), tasks.Echo()), TypeError, "pass the class"),
        (
            lambda: troupe.train(config(env={"options": {"x": lock}})),
            ValueError,
            "functools.partial",
        ),
        (lambda: troupe.train(config(), lambda: lock), troupe.ConfigError, "in_process=True"),
    ]:
        with pytest.raises(kind, match=message):
            call()
    assert not Path("runs").exists()


def test_a_terminal_shows_a_bar_and_a_log_does_not():
    source = "troupe.train(config())"
    assert "steps" not in start_script(source).communicate()[1]
    ours, theirs = pty.openpty()
    start_script(source, stderr=theirs).communicate()
    os.close(theirs)
    assert f"100% [{'#' * 20}] 2,000 steps" in os.read(ours, 1 << 16).decode()
    os.close(ours)


def test_a_run_is_saved_if_its_environment_raises_before_any_progress_is_heard_of(monkeypatch):
    handle = troupe._call.Call._handle

    def handle_late(call, kind, content):
        if kind != "progress" or call._is_stopping:
            handle(call, kind, content)

    monkeypatch.setattr(troupe._call.Call, "_handle", handle_late)
    with pytest.raises(ZeroDivisionError):
        troupe.train(
            config(env={"options": {"how": "raise"}}), tasks.Failing, "run", in_process=True
        )
    assert troupe.load("run").summary["steps"] == 120
