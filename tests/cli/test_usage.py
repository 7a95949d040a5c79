"""The command line and the package, short of converting anything."""

import shlex
import sys

import click
import pytest

import tf2migrate
from commands import run
from tf2migrate import cli
from trees import write_tree


def test_importing_loads_nothing_heavy_and_every_public_name_resolves(tmp_path):
    script = """
import sys, tf2migrate
assert [name for name in sys.modules if name.startswith("tf2migrate.")] == []
from tf2migrate import *
import tf2migrate.cli
assert not {"tensorflow", "numpy", "libcst", "jinja2", "rich", "fissix"} & set(sys.modules)
"""
    run([sys.executable, "-c", script], tmp_path)
    assert set(tf2migrate.__all__) <= set(dir(tf2migrate))
    assert not hasattr(tf2migrate, "misspelt")


@pytest.mark.parametrize("name", ["", *cli.commands.commands])
def test_help_has_examples_that_parse(name, capsys):
    assert cli.run([*name.split(), "--help"]) == 0
    examples = capsys.readouterr().out.split("Examples:")[1].strip().splitlines()
    for example in examples:
        _, command, *arguments = shlex.split(example.partition(" > ")[0])
        cli.commands.commands[command].make_context(command, arguments, click.Context(cli.commands))
    assert examples


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "Commands:"),
        ("check", "Missing argument"),
        ("check missing", "No such file"),
        ("check old/data.csv", "neither a Python file"),
        ("check old --entry ../outside.py", "not a file inside"),
        ("check unconfigurable", "has no key `typo`"),
        ("check interrupted", "was interrupted"),
        ("convert old", "exactly one of"),
        ("convert old --diff --in-place", "exactly one of"),
        ("convert old --out old", "holds the input"),
        ("convert old --out outside.py", "is a file"),
        ("migrate old --out new --steps 0", "at least 1"),
        ("verify old missing --entry main.py", "no such file"),
        ("verify old old --entry main.py --report old", "is a folder"),
        ("verify old old --entry missing.ipynb", "missing.ipynb:1: The file cannot be read"),
        ("suggest old --base main", "git cannot read a branch"),
        ("suggest old --base main --format rdjson --post", "needs --format"),
    ],
)
def test_wrong_usage_is_status_2_with_the_cause(arguments, cause, tmp_path, monkeypatch, capsys):
    files = [
        "old/main.py",
        "old/data.csv",
        "outside.py",
        "interrupted/.tf2migrate-undo/journal.json",
    ]
    write_tree(tmp_path, dict.fromkeys(files, ""))
    write_tree(tmp_path, {"unconfigurable/pyproject.toml": "tool.tf2migrate.typo = 1"})
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path))
    assert cli.run(arguments.split()) == 2
    printed = capsys.readouterr()
    assert printed.out == ""
    assert cause in printed.err
    assert not (tmp_path / "new").exists()


def test_a_bug_is_status_2_and_shows_its_traceback_only_on_request(monkeypatch, capsys):
    monkeypatch.setattr(tf2migrate, "check", lambda *paths, **options: 1 / 0, raising=False)
    monkeypatch.delenv("TF2MIGRATE_TRACEBACK", raising=False)
    assert cli.run(["check", "."]) == 2
    assert "ZeroDivisionError" in capsys.readouterr().err
    monkeypatch.setenv("TF2MIGRATE_TRACEBACK", "1")
    with pytest.raises(ZeroDivisionError):
        cli.run(["check", "."])
