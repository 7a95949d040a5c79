"""The examples in the manual, run as a reader would."""

import re
import shutil
import sys

import pytest
from markdown_it import MarkdownIt

from commands import CHECKOUT, run
from repositories import commit, start_branch
from tf2migrate.source.configuration import load_configuration
from trees import write_tree


def examples(page, *languages):
    blocks = MarkdownIt().parse((CHECKOUT / "docs" / page).read_text())
    found = [block for block in blocks if block.type == "fence" and block.info in languages]
    assert found
    return found


@pytest.mark.parametrize("page", ["cli.md", "code-review.md", "library.md"])
def test_examples_run(page, tmp_path):
    shutil.copytree(CHECKOUT / "samples/regression", start_branch(tmp_path, {}) / "old")
    commit(tmp_path, {})
    for block in examples(page, "console", "python"):
        if block.info == "python":
            run([sys.executable, "-c", block.content], tmp_path)
        else:
            for command, status in re.findall(
                r"^\$ (.*?)(?:  # exits (\d))?$", block.content, re.M
            ):
                run(command, tmp_path, int(status or 0))


def test_the_example_configuration_loads(tmp_path):
    (block,) = examples("configuration.md", "toml")
    write_tree(
        tmp_path, {"pyproject.toml": block.content, "evaluate.py": "", "scripts/train.py": ""}
    )
    assert load_configuration(tmp_path).entry("scripts/train.py").args == ("--epochs", "1")


def test_the_readme_shows_what_its_commands_do(tmp_path):
    shutil.copytree(CHECKOUT / "samples/regression", tmp_path / "old")
    diff, commands = examples("../README.md", "diff", "sh")
    check, migrate = commands.content.splitlines()
    run(check, tmp_path, 1)
    assert "train.py: equivalent" in run(migrate, tmp_path).stdout
    sides = {"-": tmp_path / "old/train.py", "+": tmp_path / "new/train.py"}
    for line in diff.content.splitlines():
        assert line[1:] in sides[line[0]].read_text().splitlines()
