"""The manual's examples that are not commands, and its links."""

import re
import shutil

import pytest

import tf2migrate
from commands import CHECKOUT, run
from fuzz import trials
from manual.pages import (
    BLOCKS,
    PAGES,
    PYTHON,
    SHELL,
    assert_shows,
    block_of,
    inline,
    users_repository,
)
from running import conversion_of, convert
from tf2migrate.plan.plan import Style
from tf2migrate.source.configuration import load_configuration
from trees import write_tree

# Page, language and some words of each block that a test of its own checks.
CHECKED = [
    ("README.md", "diff", "train_step"),
    ("docs/architecture.md", "python", "tf.placeholder"),
    ("docs/architecture.md", "python", "build_training"),
    ("docs/architecture.md", "text", "style parameters"),
    ("docs/architecture.md", "python", "def train_step"),
    ("docs/configuration.md", "toml", "[tool.tf2migrate]"),
    ("docs/verification.md", "text", "main.py: different"),
    ("docs/writing-rules.md", "python", "def leaky"),
    ("docs/writing-rules.md", "toml", "entry-points"),
    # In tests/rules/test_plugin.py:
    ("docs/writing-rules.md", "python", "assert_examples_convert"),
    # In tests/review/test_integrations.py:
    ("docs/code-review.md", "yaml", "# .github/workflows/"),
    ("docs/code-review.md", "yaml", "# .gitlab-ci.yml"),
    ("docs/code-review.md", "yaml", "# .pre-commit-config.yaml"),
]


def test_no_example_is_left_unchecked():
    checked = {block_of(*row) for row in CHECKED}
    unchecked = [
        f"{block.page}:{block.line}"
        for block in BLOCKS
        if block not in SHELL + PYTHON and block.text not in checked
    ]
    assert unchecked == [], "Make these `console` or `python` blocks, or test and list them here."


def test_the_readme_shows_what_convert_writes(tmp_path):
    (change,) = tf2migrate.convert(users_repository(tmp_path) / "old").changes
    sides = {"-": change.edits[0].before, "+": change.edits[0].after}
    for line in block_of("README.md", "diff").splitlines():
        assert line[1:] in sides[line[0]].decode().splitlines()


def test_the_walk_through_shows_each_stage():
    source, lowered, plan, polished = (block_of(*row) for row in CHECKED[1:5])
    program = f"import tensorflow as tf\n{source}"
    assert conversion_of(program).programs[0].plan == plan
    assert convert(program)["main.py"].endswith(polished)
    with trials.polished_up_to(Style.NAMES):
        assert convert(program)["main.py"].endswith(lowered)


def test_the_configuration_loads(tmp_path):
    settings = block_of("docs/configuration.md", "toml")
    write_tree(tmp_path, {"pyproject.toml": settings, "evaluate.py": "", "scripts/train.py": ""})
    assert load_configuration(tmp_path).entry("scripts/train.py").args == ("--epochs", "1")


def test_a_wrong_schedule_gets_the_verdict_shown(tmp_path):
    pair = shutil.copytree(CHECKOUT / "tests/verification/pairs/classifier", tmp_path / "pair")
    port = pair / "tf2/main.py"
    port.write_text(port.read_text().replace("0.02, 3, 0.5", "0.02, 4, 0.5"))
    printed = run("tf2migrate verify tf1 tf2 --entry main.py --steps 5", pair, 1).stdout
    assert_shows(block_of("docs/verification.md", "text", "different").splitlines(), printed)


def test_the_plugin_is_quoted_from_the_sample():
    sample = CHECKOUT / "samples/plugin"
    rule = block_of("docs/writing-rules.md", "python", "def leaky")
    exec(rule, {})
    assert rule[rule.index("@rule.call") :] in (sample / "housenet_rules.py").read_text()
    assert block_of("docs/writing-rules.md", "toml") in (sample / "pyproject.toml").read_text()


@pytest.mark.parametrize(
    ("page", "link"), sorted({row for row in inline("link_open") if "://" not in row[1]})
)
def test_a_link_leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = ((CHECKOUT / page).parent / path).resolve() if path else CHECKOUT / page
    assert target.exists()
    if anchor:
        tokens = PAGES[target.relative_to(CHECKOUT).as_posix()]
        titles = [tokens[i + 1].content for i, t in enumerate(tokens) if t.type == "heading_open"]
        assert anchor in {re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles}
