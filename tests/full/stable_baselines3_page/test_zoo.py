"""The page covers the settings that the RL Zoo ships."""

import re
from importlib.metadata import distribution

import yaml
from translation import PAGE, quoted

ALGORITHMS = ["a2c", "ddpg", "dqn", "ppo", "ppo_lstm", "sac", "td3", "tqc"]


def entries():
    for algorithm in ALGORITHMS:
        file = distribution("rl-zoo3").locate_file(f"rl_zoo3/hyperparams/{algorithm}.yml")
        for task, settings in yaml.safe_load(file.read_text()).items():
            yield algorithm, task, settings


def names_in(settings):
    """Its keys, and those of the dictionaries in it, which are often given as Python's text."""
    names = set(settings)
    for key, value in settings.items():
        if key.endswith("_kwargs") or key == "normalize":
            names |= set(re.findall(r"(\w+)'?\s*[=:]", str(value)))
    return names


def has_no_translation(algorithm, settings):
    """As the page's last section says."""
    names = names_in(settings)
    return (
        bool(names & {"exploration_initial_eps", "n_lstm_layers", "clip_obs", "clip_reward"})
        or (algorithm == "sac" and bool(names & {"noise_type", "target_update_interval"}))
        or (algorithm == "dqn" and "tau" in names)
        or (algorithm != "tqc" and "n_critics" in names)
    )


def test_every_entry_has_a_translation_or_a_substitute():
    tables = PAGE[PAGE.index("## Settings") : PAGE.index("## Example")]
    rows = [line for line in tables.splitlines() if line.startswith("|")]
    covered = set(re.findall(r"\w+", " ".join(quoted("".join(rows)))))
    zoo = list(entries())
    assert f"has {len(zoo)} entries" in PAGE
    for algorithm, task, settings in zoo:
        assert names_in(settings) <= covered, (algorithm, task)
        assert not has_no_translation(algorithm, settings), (algorithm, task)
