"""The accuracy of questions_a3c by type of question, beside flat A3C and other variants."""

import statistics
import sys
from functools import partial
from pathlib import Path

from comparing import for_each_seed, score, spread, table, trained
from measuring import BIN, run, write_section

MARK = 0.7
UNSEEN = "env.options.rooms=unseen"
FLAT = "env.options.flat=true", "agent.validity_weight=0"
COLUMNS = {
    "all": ("env/accuracy", ".0%"),
    "existence": ("env/existence", ".0%"),
    "counting": ("env/counting", ".0%"),
    "containment": ("env/containment", ".0%"),
    "moves": ("env/moves", ".0f"),
    "invalid": ("env/invalid", ".0%"),
}


def trained_with(*settings: str) -> list[Path]:
    return for_each_seed(lambda seed: trained("questions_a3c", seed, *settings))


def navigator_file(seed: int) -> Path:
    folder = trained("questions_navigator", seed)
    path = folder / "navigator.policy"
    if not path.exists():
        run(BIN / "troupe", "export", folder, "--policy", path)
    return path


def scores_of(runs: list[Path], settings: list[str], seed: int) -> dict[str, float]:
    changes = (f"--set={each}".format(navigator=navigator_file(seed)) for each in settings)
    return score(runs[seed - 1], "--episodes", "3000", *changes)


def main() -> int:
    planners = trained_with()
    cases = {
        "`questions_a3c`": (planners, [UNSEEN]),
        "no validity loss": (trained_with("agent.validity_weight=0"), [UNSEEN]),
        "flat A3C": (trained_with(*FLAT), [UNSEEN]),
        "`questions_a3c`, in the rooms of its training": (planners, []),
        "with the learned navigator": (planners, [UNSEEN, "env.options.navigator={navigator}"]),
        "with 20% of detections missed": (planners, [UNSEEN, "env.options.detection_errors=0.2"]),
    }
    scores = {name: for_each_seed(partial(scores_of, *case)) for name, case in cases.items()}
    rows = [
        [name, *(spread((x[key] for x in seeds), form) for key, form in COLUMNS.values())]
        for name, seeds in scores.items()
    ]
    text = table(["agent", *COLUMNS], rows)
    if sys.argv[1:]:
        write_section(Path(sys.argv[1]), "questions", text)
    return int(statistics.median(x["env/accuracy"] for x in scores["`questions_a3c`"]) < MARK)


if __name__ == "__main__":
    sys.exit(main())
