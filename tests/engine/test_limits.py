"""Files that cannot be converted get a message, stay untouched, and stop nothing else."""

import json

from commands import PROGRAM, run
from running import conversion_of
from tf2migrate.findings import Kind
from trees import read_tree, write_tree

HOSTILE = {
    "binary.py": (b"\x7fELF\0\0" + PROGRAM.encode(), "binary"),
    "conflict.py": (f"<<<<<<< HEAD\n{PROGRAM}=======\n>>>>>>> other\n", "merge conflict"),
    "encoding.py": (f"# coding: klingon\n{PROGRAM}", "unknown encoding"),
    "undeclared.py": (PROGRAM.encode("latin-1"), "Save it as UTF-8"),
    "deep.py": (f"{PROGRAM}y = y{' + y' * 20_000}\n", "nests more than 150 levels"),
    "brackets.py": (f"{PROGRAM}y = {'(' * 5000}y{')' * 5000}\n", "too many nested"),
    "cut.ipynb": ('{"cells": [{"cell_type": "code", "source": ["import tens', "valid notebook"),
    "nested.ipynb": ("[" * 100_000, "valid notebook"),
}


def test_hostile_files_are_named_and_left_while_the_rest_converts(tmp_path):
    write_tree(tmp_path, {name: content for name, (content, _) in HOSTILE.items()})
    write_tree(tmp_path, {"good.py": PROGRAM})
    (tmp_path / "loop.py").symlink_to("loop.py")
    (tmp_path / "itself").symlink_to(".")
    before = read_tree(tmp_path)
    with (tmp_path / "huge.py").open("wb") as file:
        file.truncate(100 * 2**20)
    report = json.loads(run("tf2migrate check . --format json", tmp_path, status=1).stdout)
    messages = {f["path"]: f["message"] for f in report["findings"] if f["kind"] == "manual"}
    causes = {name: cause for name, (_, cause) in HOSTILE.items()}
    causes |= {"loop.py": "symbolic links", "huge.py": "over the limit"}
    assert messages.keys() == causes.keys()
    assert not [name for name, cause in causes.items() if cause not in messages[name]]

    run("tf2migrate convert . --in-place", tmp_path, status=1)
    assert (tmp_path / "huge.py").stat().st_size == 100 * 2**20
    (tmp_path / "huge.py").unlink()
    after = read_tree(tmp_path)
    assert [name for name in before if after[name] != before[name]] == ["good.py"]


def test_a_write_that_the_system_cuts_short_changes_nothing(tmp_path):
    write_tree(tmp_path, {"a.py": PROGRAM, "b.py": PROGRAM + "# long\n" * 1000})
    before = read_tree(tmp_path)
    command = "ulimit -f 4; tf2migrate convert . --in-place"
    done = run(command, tmp_path, status=2, PYTHONDONTWRITEBYTECODE="1")
    assert "No file was changed" in done.stderr
    assert read_tree(tmp_path) == before


def test_a_list_that_doubles_is_refused():
    code, cause = "ys = [y]\n" + "ys = ys + ys\n" * 40, "100,000 items"
    (finding,) = [f for f in conversion_of(PROGRAM + code).findings if f.kind is Kind.MANUAL]
    assert finding.rule == "limit"
    assert cause in finding.message
