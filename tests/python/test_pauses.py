"""Pauses, signals to a whole job, and a terminal that has been stopped."""

import contextlib
import os
import pty
import signal
import termios
import time
from pathlib import Path

import pytest

WAGE = "gymnasium:hazards:Wage"


def descendants(pid):
    tasks = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for task in tasks for child in task.read_text().split()]
    return [*children, *(inner for child in children for inner in descendants(child))]


def start_run(troupe, *settings, env=WAGE, **options):
    usual = "stop.steps=1e9", "metrics.every_steps=10", "env.max_restarts=0"
    config = troupe.config(env, *usual, *settings)
    process = troupe.start("train", *config, "--out", "run", **options)
    troupe.wait_until(troupe.log)
    return process


def test_time_in_which_nothing_ran_does_not_count(troupe):
    limits = "env.options.pause=0.05", "env.step_timeout_seconds=2", "stop.seconds=4"
    process = start_run(troupe, *limits)
    job = [process.pid, *descendants(process.pid)]
    for pid in job:
        os.kill(pid, signal.SIGSTOP)
    time.sleep(4.5)
    steps = troupe.log()[-1]["steps"]
    for pid in job:
        os.kill(pid, signal.SIGCONT)
    troupe.finish(process)
    assert troupe.summary()["restarts"] == 0 and troupe.summary()["steps"] > steps


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR2, signal.SIGXCPU])
def test_a_signal_to_every_process_is_a_clean_stop(troupe, number):
    process = start_run(troupe, "actors.count=2")
    for pid in descendants(process.pid):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)
    time.sleep(0.02)  # so that it sees them end first
    process.send_signal(number)
    assert "failed" not in troupe.finish(process, 128 + number).stderr
    assert int(troupe.checkpoint("last")["steps"]) == troupe.summary()["steps"]


@contextlib.contextmanager
def stopped_terminal():
    ours, theirs = pty.openpty()
    termios.tcflow(theirs, termios.TCOOFF)
    yield theirs
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize("by_signal", [False, True])
def test_a_stopped_terminal_holds_up_neither_training_nor_its_end(troupe, by_signal):
    with stopped_terminal() as terminal:
        limit = [] if by_signal else ["stop.seconds=2"]
        process = start_run(troupe, *limit, stdout=terminal, stderr=terminal)
        if by_signal:
            process.terminate()
        assert process.wait(60) == (143 if by_signal else 0)
    assert troupe.summary()["stop_reason"] == ("signal" if by_signal else "seconds")


def test_a_worker_that_waits_for_that_terminal_does_not_hang(troupe):
    with stopped_terminal() as terminal:
        termios.tcflow(terminal, termios.TCOON)
        limit = "env.step_timeout_seconds=1"
        process = start_run(troupe, limit, env="gymnasium:research:Untidy", stderr=terminal)
        termios.tcflow(terminal, termios.TCOOFF)
        time.sleep(2.5)
        process.terminate()
        assert process.wait(60) == 143
