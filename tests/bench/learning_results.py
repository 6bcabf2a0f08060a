"""Trains every shipped experiment and scores it against its mark. None may give a warning.

A score is the mean of 100 greedy episodes of the last weights, on other seeds than training's, and
a result is the median over the seeds. Those on classic control have 20, of which none may collapse.
Finished runs are remembered under build/, for as long as the library and the config stay the
same, so an interrupted sweep goes on where it was.
"""

import json
import re
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gymnasium
from comparing import remembered, table_arguments
from measuring import ROOT, write_row

CLASSIC_RANDOM_PLAY = {"cartpole": 22, "acrobot": -500, "mountaincar": -200, "pendulum": -1230}


@dataclass
class Row:
    config: str  # a file in experiments/, or "ENV AGENT" for a config of the three required keys
    mark: float | None
    published: str = ""
    settings: str = ""
    measure: str = "mean_return"
    episodes: int = 100
    seeds: int = 5

    @property
    def name(self) -> str:
        name = f"{self.config}, defaults" if " " in self.config else f"`{self.config}`"
        return name + (f" with `{self.settings}`" if self.settings else "")

    @property
    def collapse(self) -> float | None:
        """For classic control: a tenth of the way from the mark down to random play."""
        chance = CLASSIC_RANDOM_PLAY.get(self.config.split("_")[0])
        if chance is None or self.mark is None or self.settings:
            return None
        return self.mark - (self.mark - chance) / 10


NO_MEMORY = "network.memory=none network.memory_units=null"
ROWS = [
    Row("cartpole_a3c", 475, "500"),
    Row("cartpole_a3c", 475, settings="actors.sync=lockstep"),
    Row("cartpole_a3c", 475, settings="actors.sync=pipelined"),
    Row("cartpole_a3c", 475, settings="actors.send=gradients"),
    Row("cartpole_a2c", 475, "500"),
    Row("cartpole_fast", 475),
    Row("cartpole_resident", 475),
    Row("acrobot_a3c", -100, "-83"),
    Row("acrobot_a3c_swa", -100),
    Row("pendulum_a3c", -250, "-163"),
    Row("cartpole_impala", 475),
    Row("cartpole_impala", 475, settings="actors.min_lag=8"),
    Row("cartpole_ppo", 495, "500"),
    Row("cartpole_ppo", 475, settings="actors.sync=pipelined"),
    Row("cartpole_ppo", 475, settings="actors.sync=async"),
    Row("acrobot_ppo", -85, "-74"),
    Row("mountaincar_ppo", -120, "-110"),
    Row("pendulum_ppo", -190, "-172"),
    Row("CartPole-v1 a3c", 475),
    Row("CartPole-v1 impala", 475),
    Row("CartPole-v1 ppo", 475),
    Row("Acrobot-v1 impala", -100),
    Row("Acrobot-v1 ppo", -100),
    Row("Pendulum-v1 ppo", -250),
    Row("cartpole_one_step_q", 450),
    Row("cartpole_one_step_sarsa", 450),
    Row("cartpole_n_step_q", 450),
    Row("cartpole_pqn", 475, "495"),
    Row("acrobot_pqn", -100, "-96"),
    Row("cartpole_dqn", 475, "500"),
    Row("cartpole_rainbow", 475),
    Row("pendulum_ddpg", -170, "-152"),
    Row("pendulum_td3", -170, "-152"),
    Row("pendulum_sac", -170, "-157"),
    Row("pendulum_d4pg", -170),
    Row("cartpole_bc", 475),
    Row("corridor_ppo", 0.99, measure="env/success"),
    Row("corridor_ppo", None, settings=NO_MEMORY, measure="env/success"),
    Row("corridor_ppo", 0.99, settings="network.memory=gru", measure="env/success"),
    Row("corridor_ppo", 0.99, settings="network.memory=min_gru", measure="env/success"),
    Row("corridor_dqn", 0.99, measure="env/success"),
    Row("coins_ppo", 0.95, measure="env/success"),
    Row("coins_ppo", None, settings="env.layout=flat", measure="env/success"),
    Row("reach_her", 0.95, measure="env/success"),
    Row("reach_her", None, settings="agent.her=false", measure="env/success"),
    Row("pickorder_ppo", 0.9, measure="env/accuracy"),
    Row("paddle_small_impala", 0.9, measure="env/win"),
    Row("bricks_small_impala", None),
    Row("paddle_impala", 0.9, measure="env/win"),
    Row("taxi_ppo", 5),
    Row("frozenlake_ppo", 0.5, episodes=1000),
    Row("blackjack_ppo", -0.1, episodes=20_000),
    Row("minigrid_ppo", 0.8),
    Row("pointmaze_her", 0.9, measure="env/success"),
    Row("halfcheetah_tqc", 7500, episodes=20, seeds=3),
]
# Other scripts in this folder measure these.
ELSEWHERE = {
    "games_pathnet",
    "navigation_a3c",
    "navigation_general",
    "paddle_small_binary",
    "paddle_small_xnor",
}
ELSEWHERE |= {"bricks_resident", "hopper_ppo", "lunarlander_ppo", "pong_a3c", "pong_fast"}
ELSEWHERE |= {"pong_sticky", "questions_a3c", "questions_navigator"}
ELSEWHERE |= {"connect_four_ppo", "kuhn_ppo", "leduc_ppo", "speaker_listener_ppo", "spread_mappo"}
ELSEWHERE |= {"spread_builtin_mappo", "tictactoe_ppo", "halfcheetah_fast", "lunarlander_fast"}


def config_text(row: Row) -> str:
    if " " not in row.config:
        return (ROOT / "experiments" / f"{row.config}.json").read_text()
    env, agent = row.config.split()
    return json.dumps({"env": {"id": env}, "agent": {"type": agent}, "stop": {"steps": 495_000}})


def record_expert(troupe: Path, folder: str, seed: int) -> None:
    """As the comment in cartpole_bc.json says."""
    config = str(ROOT / "experiments/cartpole_a3c.json")
    for arguments in (
        ["train", config, "--out", "runs/expert", "--seed", str(seed)],
        ["record", "runs/expert", "--episodes", "50", "--out", "runs/cartpole.tfrecord"],
    ):
        subprocess.run([str(troupe), *arguments], capture_output=True, check=True, cwd=folder)


def run_once(troupe: Path, row: Row, seed: int) -> dict[str, Any]:
    def measure() -> dict[str, Any]:
        with tempfile.TemporaryDirectory() as folder:
            config, run = f"{folder}/config.json", f"{folder}/run"
            Path(config).write_text(config_text(row))
            changes = [word for setting in row.settings.split() for word in ("--set", setting)]
            train = [str(troupe), "train", config, "--out", run, "--seed", str(seed), *changes]
            if row.config == "cartpole_bc":
                record_expert(troupe, folder, seed)
            done = subprocess.run(train, capture_output=True, text=True, check=True, cwd=folder)
            evaluate = [str(troupe), "eval", run, "--json", "--episodes", str(row.episodes)]
            score = subprocess.check_output([*evaluate, "--seed", f"{seed}000"])
            figures = json.loads(Path(run, "summary.json").read_text()) | json.loads(score)
        return figures | {"warnings": re.findall("warning: .*|.* its best of .*", done.stderr)}

    return remembered(troupe, f"{config_text(row)} {row.settings} {seed}", measure)


def random_play(row: Row) -> float | None:
    """For Gymnasium's environments, in Gymnasium alone. It keeps to the masks."""
    names = re.findall(r'"gymnasium:(.*?)"', config_text(row))
    if not names or row.measure != "mean_return":
        return None
    env = gymnasium.make(("minigrid:" if names[0].startswith("MiniGrid") else "") + names[0])
    env.action_space.seed(0)
    total = 0.0
    for episode in range(row.episodes):
        info, terminated, truncated = env.reset(seed=episode)[1], False, False
        while not (terminated or truncated):
            action = env.action_space.sample(info.get("action_mask"))
            _, reward, terminated, truncated, info = env.step(action)
            total += float(reward)
    return total / row.episodes


def table_row(troupe: Path, row: Row) -> tuple[list[str], bool]:
    seeds = row.seeds if row.collapse is None else 20
    runs = [run_once(troupe, row, seed) for seed in range(1, seeds + 1)]
    scores = sorted(run[row.measure] for run in runs)
    median = statistics.median(scores)
    digits = 1 if abs(median) > 1 else 2
    chance = random_play(row)
    reached = row.mark is None or median >= row.mark
    collapsed = row.collapse is not None and scores[0] < row.collapse
    warnings = [each for run in runs for each in run["warnings"] if row.mark is not None]
    if not reached:
        warnings.append(f"the result is below {row.mark}")
    for warning in warnings:
        print(f"{row.name}: {warning}", file=sys.stderr)
    cells = [
        row.name,
        f"{max(run['steps'] for run in runs):,}",
        f"{statistics.median(run['seconds'] for run in runs):.1f}",
        f"**{median:.{digits}f}**"
        + ("" if row.measure == "mean_return" else f" {row.measure[4:]}"),
        f"{scores[0]:.{digits}f} to {scores[-1]:.{digits}f}" + " (collapsed)" * collapsed,
        row.published if chance is None else f"random play: {chance:.{digits}f}",
    ]
    return cells, not collapsed and not warnings


def main() -> int:
    arguments = table_arguments(__doc__)
    unlisted = {path.stem for path in ROOT.glob("experiments/*.json")} - {r.config for r in ROWS}
    if unlisted := unlisted - ELSEWHERE:
        sys.exit(f"these experiments have no row: {', '.join(sorted(unlisted))}")

    missed = 0
    for row in filter(lambda row: re.search(arguments.only, row.config), ROWS):
        cells, reached = table_row(arguments.troupe, row)
        print(*cells, sep=" | ", flush=True)
        missed += not reached
        if arguments.write:
            write_row(arguments.write, "results", cells, [each.name for each in ROWS])
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
