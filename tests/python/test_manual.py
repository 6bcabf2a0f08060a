"""What the manual shows must exist. test_installed.py runs the tutorials."""

import json
import re
import shlex
import shutil
import subprocess
import sys

import pytest
from conftest import ROOT

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]


def test_the_config_reference_is_current():
    script = [sys.executable, ROOT / "scripts/config_reference.py", ROOT / "build/bin/troupe"]
    written = (ROOT / "docs/reference.md").read_text()
    assert subprocess.check_output(script, text=True) == written, "run make reference"


def test_every_link_leads_somewhere():
    for page in PAGES:
        for target in re.findall(r'(?:\]\(|src=")(?!http)([^)"]+)[)"]', page.read_text()):
            name, _, anchor = target.partition("#")
            path = page.parent / name if name else page
            assert path.exists(), f"{page.name}: {target}"
            if anchor:
                titles = re.findall(r"^#+ (.*)", path.read_text(), re.M)
                anchors = [re.sub(r"[^\w -]", "", x.lower()).replace(" ", "-") for x in titles]
                assert anchor in anchors, f"{page.name}: {target}"


def test_every_command_and_flag_exists(troupe):
    shown = {}
    for page in PAGES:
        text = re.sub(r"\\\n|\n +(?=\[-)", " ", page.read_text())
        for command, rest in re.findall(r"(?<![\w-])troupe ([a-z]+)([^\n`&]*)", text):
            shown.setdefault(command, set()).update(re.findall(r"--[a-z-]+", rest))
    assert len(shown) > 12
    for command, flags in shown.items():
        assert flags <= set(re.findall(r"--[a-z-]+", troupe(command, "--help").stdout)), command


def test_the_keys_for_users_of_stable_baselines3_exist(troupe):
    page, reference = (
        (ROOT / f"docs/{x}.md").read_text() for x in ("stable-baselines3", "reference")
    )
    for key in re.findall(r"`((?:actors|agent|env|network|optimizer|stop)\.\w+)`", page):
        assert f"| `{key}` |" in reference
    config = json.loads(re.search(r"```json\n(.*?)```", page, re.S)[1])
    (troupe.folder / "config.json").write_text(json.dumps(config))
    troupe("check", "config.json", "--set", "env.id=gymnasium:CartPole-v1")


def test_a_missing_experiment_is_traced_to_the_shipped_one(troupe):
    error = troupe("check", "experiments/cartpole_ppo.json", status=2).stderr
    shutil.copytree(error.split("copy it from ")[1].strip(), troupe.folder / "experiments")
    troupe("check", "experiments/cartpole_ppo.json")


def json_blocks(page):
    blocks = re.findall(r"^```jsonc?\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    plain = (re.sub(r"//.*", "", block) for block in blocks)
    return [json.loads(text if text.startswith("{") else f"{{{text}}}") for text in plain]


BASE = {"env": {"id": "CartPole-v1"}, "agent": {"type": "ppo"}, "stop": {"steps": 2e6}}
PADDLE = {"env": {"id": "PaddleDuelSmall-v0", "frame_stack": 2}}
ROOMS = {"env": {"id": "Navigation-v0"}}


@pytest.mark.parametrize(
    ("page", "block", "section", "setting"),
    [
        ("README.md", 0, None, {}),
        ("docs/agents.md", 0, None, {}),
        ("docs/agents.md", 1, None, {}),
        ("docs/binary-layers.md", 0, "network", PADDLE),
        ("docs/config.md", 0, None, {}),
        ("docs/config.md", 1, None, {}),
        ("docs/config.md", 2, None, {}),
        ("docs/config.md", 4, None, PADDLE),
        ("docs/config.md", 5, None, {}),
        ("docs/config.md", 6, None, ROOMS),
        ("docs/environments.md", 0, None, {}),
        ("docs/games.md", 0, None, {}),
        ("docs/games.md", 2, None, {}),
        ("docs/navigation.md", 0, "network", ROOMS),
        ("docs/networks.md", 0, None, {}),
    ],
)
def test_a_config_that_a_page_shows_is_accepted(troupe, page, block, section, setting):
    """A part of a config is put into `section`, and completed by `setting`."""
    shutil.copy(ROOT / "experiments/cartpole_ppo.json", troupe.folder)
    shown = json_blocks(page)[block]
    config = BASE | setting | ({section: shown} if section else shown)
    (troupe.folder / "config.json").write_text(json.dumps(config))
    troupe("check", "config.json")


def block_of(page, pattern):
    return re.search(pattern, (ROOT / page).read_text(), re.M | re.S)[1]


def test_the_policies_that_the_page_shows_train(troupe):
    tag = BASE | {"env": {"id": "pettingzoo:mpe/simple_tag-v4"}, "stop": {"steps": 100}}
    for name, section in [("prey", {}), ("hunt", json_blocks("docs/games.md")[1])]:
        (troupe.folder / "config.json").write_text(json.dumps(tag | section))
        troupe("train", "config.json", "--out", f"runs/{name}")
    assert "hunters" in (troupe.folder / "runs/hunt/config.json").read_text()


def test_the_sweep_that_the_page_shows_has_its_trials(troupe):
    (troupe.folder / "experiments").symlink_to(ROOT / "experiments")
    shown = json_blocks("docs/sweeps.md")[0] | {"seeds": 1, "episodes": 1}
    (troupe.folder / "sweep.json").write_text(json.dumps(shown))
    troupe("sweep", "sweep.json", "--out", "rates", "--set", "stop.steps=100")
    assert len(list((troupe.folder / "rates").rglob("summary.json"))) == 2 * 12


def test_the_cloning_that_the_page_shows_reads_other_names(troupe):
    troupe.train_built_in("cartpole_fast", "teacher")
    (troupe.folder / "expert").mkdir()
    troupe("record", "teacher", "--episodes", "2", "--out", "expert/steps.tfrecord.gz")
    (troupe.folder / "config.json").write_text(json.dumps(json_blocks("docs/recorded-data.md")[0]))
    assert '"obs"' in troupe("train", "config.json", status=2).stderr
    troupe("train", "config.json", "--set", "data.features=null")


def test_the_python_that_reads_a_run_and_its_export_works(troupe, monkeypatch):
    troupe("train", ROOT / "experiments/pendulum_ppo.json", "--out", "runs/pendulum")
    troupe("export", "runs/pendulum", "--onnx", "pendulum.onnx")
    monkeypatch.chdir(troupe.folder)
    names = {}
    for page in ("docs/export.md", "docs/run-folder.md"):
        exec(block_of(page, r"^```python\n(.*?)^```"), names)
    assert names["actions"].shape == (1, 1)
    assert names["weights"].size == 3 * 64


def run_commands(troupe, page):
    """As written, but that a long training is cut short. Gives their number."""
    pattern = r"^ *(?:echo '(.*)' \| )?(?:build/bin/)?troupe (?!watch|play|new)(.*)"
    commands = re.findall(pattern, (ROOT / page).read_text(), re.M)
    examples = [each for each in commands if not re.search(r"RUN|CONFIG|\[|>|homing", each[1])]
    for stdin, line in examples:
        words = shlex.split(line, comments=True)
        is_long = words[0] == "train" and not re.search("cartpole_[abp]|pendulum|swa", words[1])
        shorter = ["--set", "stop.steps=6000"] if is_long else []
        troupe(*words, *shorter, stdin=stdin)
    return len(examples)


@pytest.mark.parametrize(
    "pages",
    [
        "README.md docs/recorded-data.md docs/commands.md docs/watching.md",
        "docs/benchmarks/averaging.md docs/benchmarks/binary-layers.md",
        "docs/benchmarks/results.md docs/resident.md docs/run-folder.md",
        "docs/games.md",
        "docs/navigation.md",
        "docs/pathnet.md",
        "docs/questions.md",
    ],
)
def test_the_commands_of_pages_work_in_turn(troupe, pages):
    (troupe.folder / "experiments").symlink_to(ROOT / "experiments")
    (troupe.folder / "config.json").write_text(json.dumps(json_blocks("docs/games.md")[0]))
    for page in pages.split():
        assert run_commands(troupe, page) > 0
