"""Writing never loses anything: not on a full disk, not when killed, not through a link."""

import errno
import itertools
import os
import signal
import subprocess
import sys

import pytest

from repositories import git, start_branch
from tf2migrate import Change, FileEdit, Tf2MigrateError
from tf2migrate.source import Project
from tf2migrate.source.in_place import roll_back, was_interrupted, write_in_place
from tf2migrate.source.neighbours import files_needed
from tf2migrate.source.out_folder import OutFolder
from trees import read_tree, write_tree

OLD = {"a.py": b"old a", "pkg/b.py": b"old b"}
NEW = {"a.py": b"new a", "support.py": b"support", "pkg/b.py": b"new b"}
CHANGES = [Change(tuple(FileEdit(path, OLD.get(path), NEW[path]) for path in NEW), ())]


@pytest.fixture
def root(tmp_path):
    return write_tree(tmp_path / "root", OLD)


def output(folder):
    return {path: item for path, item in read_tree(folder).items() if "tf2migrate" not in path}


def test_in_place_keeps_modes_and_links(root):
    (root / "a.py").rename(root / "real.py")
    (root / "a.py").symlink_to("real.py")
    (root / "real.py").chmod(0o751)
    write_in_place(root, CHANGES)
    assert output(root) == NEW | {"a.py": "real.py", "real.py": b"new a"}
    assert (root / "real.py").stat().st_mode & 0o777 == 0o751


@pytest.mark.parametrize("cause", ["read-only", "has changed", "leads out"])
def test_in_place_writes_nothing_if_one_file_cannot_be_written(root, tmp_path, cause):
    if cause == "read-only":
        (root / "pkg/b.py").chmod(0o444)
    elif cause == "has changed":
        (root / "pkg/b.py").write_text("edited")
    else:
        (root / "pkg").rename(tmp_path / "outside")
        (root / "pkg").symlink_to("../outside")
    before = read_tree(tmp_path)
    with pytest.raises(Tf2MigrateError, match=f"pkg/b.py .*{cause}"):
        write_in_place(root, CHANGES)
    assert read_tree(tmp_path) == before


@pytest.mark.parametrize(
    ("call", "number"), [*(("fsync", n) for n in range(6)), *(("replace", n) for n in range(4))]
)
def test_a_full_disk_at_any_point_changes_nothing(root, monkeypatch, call, number):
    real, calls = getattr(os, call), itertools.count()

    def fail_once(*arguments):
        if next(calls) == number:
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(*arguments)

    monkeypatch.setattr(os, call, fail_once)
    with pytest.raises(Tf2MigrateError, match="No space left"):
        write_in_place(root, CHANGES)
    assert read_tree(root) == OLD


def kill_during(statement, root, renames, how=signal.SIGKILL, call="replace"):
    """Run `statement` in a process that kills itself after that many renames."""
    script = f"""
import itertools, os
from pathlib import Path
from tf2migrate import Change, FileEdit
from tf2migrate.source.in_place import write_in_place
from tf2migrate.source.out_folder import OutFolder
real, calls, root, changes = os.{call}, itertools.count(1), Path({str(root)!r}), {CHANGES!r}
def counted(*arguments, **options):
    real(*arguments, **options)
    if next(calls) == {renames}:
        os.kill(os.getpid(), {how})
os.{call} = counted
{statement}
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -how


@pytest.mark.parametrize("renames", [1, 2, 3, 4])
def test_a_kill_leaves_whole_files_and_a_way_back(root, renames):
    kill_during("write_in_place(root, changes)", root, renames)
    assert all(content in (OLD.get(p), NEW[p]) for p, content in output(root).items())
    assert was_interrupted(root)
    roll_back(root)
    assert read_tree(root) == OLD


@pytest.mark.parametrize("renames", [1, 3])
def test_sigterm_in_place_leaves_the_old_files_and_nothing_else(root, renames):
    kill_during("write_in_place(root, changes)", root, renames, signal.SIGTERM)
    assert read_tree(root) == OLD


def test_sigterm_leaves_no_output_folder_or_a_whole_one(root, tmp_path):
    write = "OutFolder(root.parent / 'far/new').write(root, changes)"
    kill_during(write, root, 1, signal.SIGTERM, "chmod")  # While it copies.
    assert os.listdir(tmp_path) == ["root"]
    kill_during(write, root, 2, signal.SIGTERM)  # While it renames.
    assert read_tree(tmp_path / "far/new").keys() == {*NEW, ".tf2migrate-out.json"}
    assert output(tmp_path / "far/new") == NEW


@pytest.mark.parametrize("state", ["untracked", "ignored", "modified", "staged", "committed"])
def test_in_place_keeps_just_what_git_could_not_give_back(tmp_path, state):
    committed = {"committed": OLD["a.py"], "modified": b"older", "staged": b"older"}
    files = {"sub/a.py": committed[state]} if state in committed else {}
    files |= {"sub/pkg/b.py": OLD["pkg/b.py"], ".gitignore": "a.py" * (state == "ignored")}
    root = write_tree(start_branch(tmp_path, files) / "sub", OLD)
    if state == "staged":
        git(root, "add", "a.py")
    kept = write_in_place(root, CHANGES)
    assert (kept and read_tree(kept)) == (None if state == "committed" else {"a.py": b"old a"})
    assert "originals" not in git(root, "status", "--short")


@pytest.mark.parametrize("has_git", [True, False])
def test_originals_are_never_overwritten_nor_taken_for_source(root, tmp_path, monkeypatch, has_git):
    if not has_git:
        monkeypatch.setenv("PATH", "")
    first = write_in_place(root, CHANGES)
    second = write_in_place(root, [Change((FileEdit("a.py", b"new a", b"newer a"),), ())])
    assert (read_tree(first), read_tree(second)) == (OLD, {"a.py": b"new a"})
    assert set(Project.open(root).paths) == set(NEW)
    OutFolder(tmp_path / "new").write(root, [])
    assert read_tree(tmp_path / "new").keys() == {*NEW, ".tf2migrate-out.json"}


@pytest.mark.parametrize("has_range_copy", [True, False])
def test_out_keeps_holes_and_shares_no_writes(root, tmp_path, monkeypatch, has_range_copy):
    if not has_range_copy:
        monkeypatch.delattr(os, "copy_file_range", raising=False)
    with (root / "data").open("wb") as file:
        for offset in (0, 2**24 + 5):
            file.seek(offset)
            file.write(b"rows")
        file.truncate(2**25)
    content, copy = (root / "data").read_bytes(), tmp_path / "new/data"
    OutFolder(copy.parent).write(root, [])
    assert copy.read_bytes() == content
    assert copy.stat().st_blocks <= (root / "data").stat().st_blocks
    with copy.open("r+b") as file:
        file.write(b"mine")
    assert (root / "data").read_bytes() == content
    with pytest.raises(Tf2MigrateError, match="data is in the way"):
        OutFolder(copy.parent).write(root, [])


def test_the_way_back_spares_a_file_edited_since(root):
    kill_during("write_in_place(root, changes)", root, 2)
    (root / "a.py").write_text("my work")
    with pytest.raises(Tf2MigrateError, match="a.py has been edited since"):
        roll_back(root)
    assert {b"my work", b"old a"} <= set(read_tree(root).values())


def test_out_gets_the_whole_tree_without_tool_folders(root, tmp_path):
    write_tree(root, {"data/x.bin": b"\0", ".git/HEAD": "", "env/pyvenv.cfg": ""})
    (root / "empty").mkdir()
    (root / "a.py").chmod(0o755)
    before = read_tree(root)
    OutFolder(tmp_path / "new/deep").write(root, CHANGES)
    assert output(tmp_path / "new/deep") == NEW | {"data/x.bin": b"\0"}
    assert (tmp_path / "new/deep/empty").is_dir()
    assert os.access(tmp_path / "new/deep/a.py", os.X_OK)
    assert read_tree(root) == before


def test_out_can_be_rewritten_and_may_lie_inside_the_input(root):
    out = OutFolder(root / "new")
    out.write(root, CHANGES)
    out.add("report.html", b"report")
    write_tree(root, {"new/notes.txt": "mine"})
    out.write(root, [])
    assert output(root / "new") == OLD | {"notes.txt": b"mine"}


def test_out_can_be_repeated_after_a_kill(root, tmp_path):
    OutFolder(tmp_path / "new").write(root, [])
    kill_during("OutFolder(root.parent / 'new').write(root, changes)", root, 2)
    OutFolder(tmp_path / "new").write(root, [])
    assert output(tmp_path / "new") == OLD


@pytest.mark.parametrize("obstacle", ["foreign", "edited", "file link", "folder link"])
def test_out_never_overwrites_what_it_did_not_write(root, tmp_path, obstacle):
    out = tmp_path / "new"
    write_tree(tmp_path, {"elsewhere/b.py": "theirs", "new/keep": ""})
    if obstacle == "edited":
        OutFolder(out).write(root, [])
    if obstacle == "file link":
        (out / "a.py").symlink_to("../elsewhere/b.py")
    elif obstacle == "folder link":
        (out / "pkg").symlink_to("../elsewhere")
    else:
        write_tree(out, {"pkg/b.py": "mine"})
    before = read_tree(tmp_path)
    with pytest.raises(Tf2MigrateError, match="is in the way"):
        OutFolder(out).write(root, CHANGES)
    assert read_tree(tmp_path) == before


@pytest.mark.parametrize("out", [".", ".."])
def test_out_may_not_hold_the_input(root, out):
    with pytest.raises(Tf2MigrateError, match="holds the input"):
        OutFolder(root / out).write(root, CHANGES)


def test_links_in_the_copy_still_work_and_carry_no_edit_outside(root, tmp_path):
    (root / "pkg").rename(tmp_path / "shared")
    write_tree(tmp_path, {"data/x": "x"})
    links = {"pkg": "../shared", "data": "../data", "alias.py": root / "a.py", "loop": "loop"}
    for name, target in links.items():
        (root / name).symlink_to(target)
    OutFolder(tmp_path / "far/new").write(root, CHANGES)
    kept = {"data": str(tmp_path.resolve() / "data"), "alias.py": "a.py", "loop": "loop"}
    assert output(tmp_path / "far/new") == NEW | kept
    assert read_tree(tmp_path / "shared") == {"b.py": b"old b"}


def test_a_single_file_brings_its_modules_and_the_data_that_it_names(tmp_path):
    main = "import os, lib.m; open('words.txt'); open('./data/%d.csv' % 1); '.'; '..'; '/'; ''\n"
    needed = {
        "main.py": main,
        "lib/__init__.py": "",
        "lib/m.py": "from . import n",
        "lib/n.py": "",
        "words.txt": "",
        "data/1.csv": "",
    }
    root = write_tree(tmp_path / "home", needed | {"diary.txt": "", "lib/other.py": ""})
    only = files_needed(Project.open(root / "main.py"), ["main.py"])
    OutFolder(tmp_path / "new").write(root, [], only)
    assert output(tmp_path / "new").keys() == needed.keys()
