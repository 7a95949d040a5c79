import os
import pickle

import pytest

from tf2migrate import Tf2MigrateError
from tf2migrate.source import Project, SourceError
from tf2migrate.source.configuration import Entry, load_configuration
from tf2migrate.source.silencing import silenced_rules
from trees import write_tree


def test_discovery_skips_what_is_not_the_users_code(tmp_path):
    skipped = ["gen_a.py", "build/b.py", "sub/local.py", "env/lib/c.py", "vendor/d.py", "out/e.py"]
    found = ["a.py", "book.ipynb", "local.py", "sub/gen_kept.py"]
    write_tree(tmp_path, dict.fromkeys([*skipped, *found, "env/pyvenv.cfg"], ""))
    ignores = {".gitignore": "gen_*\nbuild/\n!\n", "sub/.gitignore": "/local.py\n!gen_kept.py\n"}
    write_tree(tmp_path, {**ignores, "out/.tf2migrate-out.json": ""})
    (tmp_path / "loop").symlink_to(".")
    project = Project.open(tmp_path, exclude=["vendor"])
    assert project.paths == tuple(found)
    assert project.load("gen_a.py").path == "gen_a.py"


def test_the_repositorys_gitignore_applies_below_unless_it_ignores_the_folder_asked_for(tmp_path):
    files = {".git/HEAD": "", ".gitignore": "src/gen.py\nold/\n"}
    write_tree(tmp_path, files | dict.fromkeys(["src/gen.py", "src/a.py", "old/b.py"], ""))
    assert Project.open(tmp_path / "src").paths == ("a.py",)
    assert Project.open(tmp_path / "old").paths == ("b.py",)


def test_a_single_file_can_load_its_siblings_but_nothing_above(tmp_path):
    write_tree(tmp_path, {"p/main.py": "", "p/lib/model.py": "a = 1\n", "above.py": ""})
    project = Project.open(tmp_path / "p/main.py")
    assert project.paths == ("main.py",)
    assert project.text_of("lib/model.py") == "a = 1\n"
    assert [project.exists(path) for path in ("lib", "../above.py", "no.py")] == [
        True,
        False,
        False,
    ]


def test_a_file_in_use_is_the_same_object_after_the_cache_has_moved_on():
    project = Project.from_texts({f"m{i}.py": f"'{'a' * 900_000}'" for i in range(4)})
    first = project.load("m0.py")
    for path in project.paths:
        project.load(path)
    assert project.load("m0.py") is first
    assert pickle.loads(pickle.dumps(project)).load("m0.py").text == first.text


def test_links_that_loop_and_pipes_are_reported_not_opened(tmp_path):
    (tmp_path / "loop.py").symlink_to("loop.py")
    os.mkfifo(tmp_path / "pipe.py")
    project = Project.open(tmp_path)
    for path, cause in [("loop.py", "symbolic links"), ("pipe.py", "not a regular file")]:
        assert path in project.paths
        with pytest.raises(SourceError, match=cause):
            project.load(path)


def test_a_missing_path_is_an_error(tmp_path):
    with pytest.raises(Tf2MigrateError, match="No such file"):
        Project.open(tmp_path / "missing")


def test_configuration_is_found_above_and_seen_from_the_root(tmp_path):
    table = """
        [tool.tf2migrate]
        version = 1
        exclude = ["/src/vendor"]
        entries = ["other.py", {path = "src/train.py", args = ["-n", "1"], cwd = "src"}]
    """
    code = dict.fromkeys([".git/HEAD", "other.py", "src/train.py", "src/vendor/a.py"], "")
    write_tree(tmp_path, {"pyproject.toml": table, "src/pyproject.toml": "not toml", **code})
    configuration = load_configuration(tmp_path / "src")
    assert configuration.entries == (Entry("train.py", ("-n", "1"), "."),)
    project = Project.open(tmp_path / "src", configuration.exclude, configuration.folder)
    assert project.paths == ("train.py",)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("version = 2", "reads version 1"),
        ("exlude = []", "no key `exlude`"),
        ('exclude = "a"', "list of strings"),
        ('entries = ["missing.py"]', "missing.py, does not exist"),
        ("entries = [{args = []}]", "`path` must be a string"),
        ("entries = [1]", "must be a table"),
        ("= =", "line 2"),
    ],
)
def test_bad_configuration_names_the_file_and_the_cause(tmp_path, line, cause):
    write_tree(tmp_path, {"pyproject.toml": f"[tool.tf2migrate]\n{line}\n"})
    with pytest.raises(Tf2MigrateError, match=f"pyproject.toml.*{cause}"):
        load_configuration(tmp_path)


def test_a_comment_silences_its_own_statement_or_the_next():
    text = (
        "a(\n  1)  # tf2migrate: ignore[one, two]\n"
        "b = '# tf2migrate: ignore[in-a-string]'\n"
        "# tf2migrate: ignore[three] because of this\n"
        "if c:\n  d()\n"
    )
    assert silenced_rules(text) == {
        1: {"one", "two"},
        2: {"one", "two"},
        4: {"three"},
        5: {"three"},
    }
