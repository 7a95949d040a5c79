"""`check` and `convert` end to end, on the real engine."""

import json
import os
import pty
import shutil
import subprocess
import sys

import nbclient
import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

import tf2migrate
from commands import PRINTED, PROGRAM, run
from repositories import git
from running import output_of
from tf2migrate import Status, cli
from trees import read_tree, write_tree

BROKEN = "import tensorflow as tf\nx = = tf.Session()\n"


@pytest.fixture
def old(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_tree(
        tmp_path / "old", {"main.py": PROGRAM, "requirements.txt": "tensorflow==1.4\n"}
    )


@pytest.mark.parametrize(("name", "path"), [("TRAIN.PY", "."), ("train", "train")])
def test_a_script_need_not_end_in_py(tmp_path, name, path):
    old = write_tree(tmp_path / "old", {name: "#!/usr/bin/env python\n" + PROGRAM})
    (program,) = tf2migrate.convert(old / path, out=tmp_path / "new").programs
    assert program.status is Status.CONVERTED
    assert output_of(read_tree(tmp_path / "new"), name).strip() == PRINTED


def test_the_three_ways_of_converting_agree_and_settle(old, tmp_path, capsysbinary):
    patched, in_place = (shutil.copytree(old, tmp_path / name) for name in ("patched", "in_place"))
    assert cli.run(["convert", "old", "--diff"]) == 0
    git(patched, "apply", input=capsysbinary.readouterr().out)
    assert cli.run(["convert", "in_place", "--in-place"]) == 0
    assert b"kept in %s/.tf2migrate-originals/1." % bytes(in_place) in capsysbinary.readouterr().out
    assert cli.run(["convert", "old", "--out", "new"]) == 0
    converted = read_tree(tmp_path / "new")
    del converted[".tf2migrate-out.json"]
    shutil.rmtree(in_place / ".tf2migrate-originals")
    assert converted == read_tree(patched) == read_tree(in_place) != read_tree(old)
    assert converted["requirements.txt"] == b"tensorflow>=2.20\nnumpy<2.6\n"
    assert tf2migrate.convert(in_place).changes == ()
    assert cli.run(["check", "in_place"]) == 0


def test_an_unreadable_program_is_left_and_named_last(old, capsys):
    write_tree(old, {"broken.py": BROKEN})
    assert cli.run(["convert", "old", "--out", "new", "--entry", "main.py"]) == 0
    assert cli.run(["convert", "old", "--in-place"]) == 1
    assert capsys.readouterr().out.splitlines()[-1].startswith("broken.py:2:")
    assert (old / "broken.py").read_text() == BROKEN
    assert "Session" not in (old / "main.py").read_text()


def test_json_names_files_from_the_working_folder(old, capsys):
    assert cli.run(["check", "old", "old/main.py", "--format", "json"]) == 1
    report = json.loads(capsys.readouterr().out)
    assert {row["path"] for row in report["findings"]} == {"old/main.py", "old/requirements.txt"}
    assert [(row["entry"], row["status"]) for row in report["programs"]] == [
        ("old/main.py", "converted")
    ]


def test_check_loads_no_tensorflow(old):
    script = (
        "import sys, tf2migrate; tf2migrate.convert('.'); assert 'tensorflow' not in sys.modules"
    )
    run([sys.executable, "-c", script], old)


def test_a_comment_silences_a_finding_but_not_its_rewrite(old):
    first, *others = tf2migrate.check("old/main.py").findings
    lines = PROGRAM.splitlines()
    lines[first.span.line - 1] += f"  # tf2migrate: ignore[{first.rule}]"
    write_tree(old, {"main.py": "\n".join(lines)})
    conversion = tf2migrate.convert("old/main.py")
    kept = [
        (f.span.line, f.rule)
        for f in others
        if (f.span.line, f.rule) != (first.span.line, first.rule)
    ]
    assert [(f.span.line, f.rule) for f in conversion.findings] == kept
    assert conversion.programs[0].status is Status.CONVERTED


def test_configuration_excludes_selects_and_disables(old):
    def configured(setting):
        write_tree(old, {"pyproject.toml": f"[tool.tf2migrate]\n{setting}"})
        return {finding.span.path for finding in tf2migrate.check(old).findings}

    write_tree(old, {"vendor/broken.py": BROKEN})
    assert configured('exclude = ["vendor"]') == {"old/main.py", "old/requirements.txt"}
    assert configured('select = ["requirements-*"]') == {"old/requirements.txt"}
    assert configured('entries = ["main.py"]\ndisable = ["requirements-pin"]') == {"old/main.py"}
    with pytest.raises(tf2migrate.Tf2MigrateError, match="'typo', which does not exist"):
        configured('disable = ["typo"]')


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_code_frames_in_colour_unless_told_otherwise(old, no_color):
    reader, terminal = pty.openpty()
    environment = os.environ | {"NO_COLOR": no_color, "TERM": "xterm"}
    command = [sys.executable, "-m", "tf2migrate", "check", "main.py"]
    with subprocess.Popen(command, cwd=old, stdout=terminal, env=environment):
        os.close(terminal)
        with os.fdopen(reader, "rb") as screen:
            shown = b""
            while b"says more" not in shown:
                shown += screen.readline()
    assert b"^^^" in shown
    assert (b"\x1b[" in shown) == (not no_color)


def test_source_that_cannot_be_converted_comes_back_as_it_was():
    result = tf2migrate.convert_source(BROKEN)
    assert (result.status, result.text, result.support) == (Status.REFUSED, BROKEN, None)
    assert result.findings[0].span.line == 2


def test_an_unknown_rule_suggests_a_close_one():
    with pytest.raises(tf2migrate.Tf2MigrateError, match="Did you mean requirements-pin"):
        tf2migrate.explain("requirement-pin")


def test_a_converted_notebook_runs_in_a_jupyter_kernel(tmp_path):
    imports, graph, *session = filter(None, PROGRAM.splitlines())
    sources = [
        f"%config Completer.use_jedi = False\n{imports}",
        graph,
        "\n".join(["%%time", *session]),
    ]
    cells = [new_markdown_cell("# Logarithms"), *map(new_code_cell, sources)]
    nbformat.write(new_notebook(cells=cells), tmp_path / "book.ipynb")
    findings = tf2migrate.convert(tmp_path, in_place=True).findings
    assert any(finding.message.startswith("In cell 4, line ") for finding in findings)
    notebook = nbformat.read(tmp_path / "book.ipynb", as_version=4)
    assert [cell.id for cell in notebook.cells] == [cell.id for cell in cells]
    nbclient.execute(notebook, cwd=str(tmp_path))
    printed = "".join(output.get("text", "") for output in notebook.cells[-1].outputs)
    assert PRINTED in printed
    assert "Wall time" in printed


def test_show_plan_alone_writes_nothing(old, capsys):
    before = read_tree(old.parent)
    assert cli.run(["convert", "old", "--show-plan"]) == 0
    assert "style parameters\nb1 " in capsys.readouterr().out
    assert read_tree(old.parent) == before
