"""What the manual shows must exist. test_installed.py runs the tutorials."""

import json
import re
import shlex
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


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/navigation.md",
        "docs/pathnet.md",
        "docs/questions.md",
        "docs/recorded-data.md",
    ],
)
def test_the_first_commands_of_a_page_work(troupe, page):
    """As written, but that training is cut short and nothing is served."""
    (troupe.folder / "experiments").symlink_to(ROOT / "experiments")
    pattern = r"^ *(?:echo '(.*)' \| )?(?:build/bin/)?troupe (?!watch)(.*)"
    commands = re.findall(pattern, (ROOT / page).read_text(), re.M)
    assert len(commands) >= 4
    for stdin, line in commands:
        words = shlex.split(line, comments=True)
        shorter = ["--set", "stop.steps=6000"] if words[0] == "train" else []
        troupe(*words, *shorter, stdin=stdin)
