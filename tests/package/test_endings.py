"""Whatever happens to a run, the interpreter goes on and nothing is left behind."""

import contextlib
import gc
import os
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pytest
import tasks
import troupe
from conftest import config, start_script

FOR_EVER = 10**12


def children():
    return [
        pid
        for path in Path("/proc/self/task").glob("*/children")
        for pid in path.read_text().split()
    ]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize(
    "arguments",
    [
        f"config({FOR_EVER})",
        f"config({FOR_EVER}, {{}}), tasks.Echo, in_process=True",
        f"config({FOR_EVER}, {{'options': {{'how': 'hang'}}}}), tasks.Failing",
    ],
    ids=["built in", "in process", "stuck"],
)
def test_ctrl_c_saves_and_raises(arguments):
    script = start_script(
        f"""
try:
    troupe.train({arguments}, out='run', settings={{'metrics.every_steps': 120}},
                 on_metrics=lambda line: line['steps'] == 120 and print())
except KeyboardInterrupt:
    print('interrupted')
""",
        start_new_session=True,
    )
    script.stdout.readline()
    os.killpg(script.pid, signal.SIGINT)  # as a terminal does
    out, err = script.communicate(timeout=120)
    assert out == "interrupted\n" and "go on with troupe.load(" in err
    run = troupe.load("run")
    assert run.summary["stop_reason"] == "signal" and run.summary["steps"] >= 120
    assert run.weights()


def test_a_run_is_saved_when_the_interpreter_is_killed():
    script = start_script(f"troupe.train(config({FOR_EVER}), out='run', on_metrics=print)")
    script.stdout.readline()
    script.kill()
    script.communicate()
    wait_until(Path("run/summary.json").exists)
    assert troupe.load("run").summary["stop_reason"] == "signal"


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ("raise", "ZeroDivisionError: the lever"),
        ("crash", "signal 6"),
        ("hang", "has not answered"),
    ],
)
def test_a_failing_environment_is_an_exception(how, message, capsys):
    env = {"options": {"how": how}, "max_restarts": 0, "step_timeout_seconds": 1}
    with pytest.raises(troupe.Error, match=message):
        troupe.train(config(env=env), tasks.Failing)
    assert not children()
    assert ("hanging" in capsys.readouterr().err) == (how == "hang")


def test_so_is_a_crash_of_the_native_process():
    def crash(line):
        for pid in children():
            os.kill(int(pid), signal.SIGSEGV)

    with pytest.raises(troupe.Error, match="killed by signal 11"):
        troupe.train(config(FOR_EVER), on_metrics=crash)


def test_other_threads_run_meanwhile_and_may_train():
    has_begun, may_end = threading.Event(), threading.Event()

    def watch(line):
        has_begun.set()
        if may_end.is_set():
            raise troupe.Stop

    other = threading.Thread(target=troupe.train, args=[config(FOR_EVER), None, "other", watch])
    other.start()
    try:
        assert has_begun.wait(120) and troupe.train(config()).summary["steps"] == 2000
    finally:
        may_end.set()
        other.join()
    assert troupe.load("other").summary["stop_reason"] == "signal"


def test_a_hundred_runs_leak_nothing():
    def fail(line):
        raise LookupError

    def use(number):
        options = {"env": tasks.Echo, "in_process": number % 20 == 0} if number % 10 == 0 else {}
        with contextlib.suppress(LookupError):
            troupe.train(
                config(200), out=f"{number}", on_metrics=fail if number % 3 else None, **options
            )
        policy = troupe.load(f"{number}").policy()
        policy.act(np.zeros((256, 3 if options else 4)))

    def held():
        gc.collect()
        resident = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")
        return [len(os.listdir(f"/proc/self/{kind}")) for kind in ("task", "fd")], resident

    for number in range(20):
        use(number)
    counts, resident = held()
    for number in range(20, 120):
        use(number)
    assert held()[0] == counts and not children()
    # One policy's plans alone take over 100 kB.
    assert held()[1] - resident < 100 * 20_000
