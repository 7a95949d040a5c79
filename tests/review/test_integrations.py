"""Reviews of a real branch, through the action, GitLab CI, pre-commit and outside validators."""

import importlib.metadata
import json
import os
import shutil
import sys
from pathlib import Path

import pytest
import yaml
from markdown_it import MarkdownIt
from packaging.requirements import Requirement

from commands import CHECKOUT, PRINTED, PROGRAM, run
from forge import TOKEN, running_forge
from manual.pages import block_of
from repositories import apply_suggestion, commit, git, start_branch
from tf2migrate import Finding, Kind, Span
from tf2migrate.review.job_summary import findings_summary
from trees import write_tree

PATH = "my mödels/log it.py"
CHECK_REQUIREMENTS = "tools/check-requirements.txt"
UNIX_ONLY = ("fcntl", "resource", "termios")


def documented(name):
    """The example in the manual whose first line names that file."""
    return block_of("docs/code-review.md", "yaml", f"# {name}\n")


def needs(tool):
    return pytest.mark.skipif(not shutil.which(tool), reason=f"{tool} is not installed")


@pytest.fixture
def repository(tmp_path):
    root = start_branch(tmp_path / "repository", {"untouched.py": PROGRAM.replace("2.0", "3.0")})
    commit(root, {PATH: PROGRAM})
    return root


@pytest.fixture
def forge(repository, monkeypatch):
    with running_forge(git(repository, "rev-parse", "HEAD"), monkeypatch) as server:
        yield server


@pytest.mark.parametrize(("notes_before", "form"), [("größe =", "suggestion"), ("with tf", "sh")])
def test_what_a_review_proposes_leaves_a_working_program(tmp_path, notes_before, form):
    """The branch renames the file and edits its last line. Notes keep the rest out of the hunk."""
    padded = PROGRAM.replace(notes_before, "# A note.\n" * 20 + notes_before, 1)
    root = start_branch(tmp_path, {"before.py": padded.replace("2.0", "3.0")})
    (root / "before.py").unlink()
    commit(root, {PATH: padded})
    (row,) = json.loads(run("tf2migrate suggest . --base main", root).stdout)["comments"]
    assert row["path"] == PATH
    fences = {token.info: token.content for token in MarkdownIt().parse(row["body"])}
    if form == "suggestion":
        apply_suggestion(root, row)
    else:
        run(fences["sh"], root)
    assert run([sys.executable, PATH], root).stdout.strip() == PRINTED


def action_step(number):
    return yaml.safe_load((CHECKOUT / "action.yml").read_text())["runs"]["steps"][number]["run"]


@pytest.fixture
def action(repository, forge, tmp_path):
    """Runs the last step, and returns what it printed and the job's summary."""
    event = write_tree(tmp_path, {"event.json": '{"pull_request": {"number": 7}}'}) / "event.json"
    summary = tmp_path / "summary.md"
    variables = {"SCRIPTS": str(Path(sys.executable).parent), "TARGET": "my mödels", "BASE": "main"}
    variables |= {"GITHUB_EVENT_PATH": str(event), "GITHUB_STEP_SUMMARY": str(summary)}

    def last_step(command, status=0, read_only="false"):
        summary.write_text("")
        options = variables | {"COMMAND": command, "READ_ONLY": read_only}
        return run(action_step(-1), repository, status, **options).stdout, summary.read_text()

    return last_step


def test_the_action_annotates_and_lists_every_finding(action):
    printed, summary = action("check", 1)
    assert printed.count(f"file={PATH},") == summary.count(f"- `{PATH}:") > 1


def test_the_action_posts_once(action, forge):
    printed = [action("suggest")[0] for _ in range(2)]
    assert printed == ["Posted 1 new of 1 comment.\n", "Posted 0 new of 1 comment.\n"]
    assert [row["path"] for row in forge.inline] == [PATH]


def test_a_forks_review_goes_to_the_summary(action, forge):
    printed, summary = action("suggest", read_only="true")
    assert printed.startswith("::notice::")
    assert "tf.math.log(größe)" in summary
    assert forge.requests == []


def test_a_long_summary_stays_within_githubs_limit_and_stays_text():
    span = Span("a.py", 1, 1, 1, 1)
    findings = [Finding(span, "rule", Kind.REWRITE, "<b>é</b>" * 20)] * 5000
    summary = findings_summary([*findings, Finding(span, "last", Kind.FAULT, "Lost.")])
    assert 10**6 < len(summary.encode()) < 2**20
    assert f"lists {5001 - summary.count('- `a.py:1`')} more" in summary
    assert "`last`: Lost." in summary
    assert "<b>" not in MarkdownIt().render(summary[:2000])


@pytest.mark.parametrize(("system", "folder"), [("Linux", "bin"), ("Windows", "Scripts")])
def test_the_action_installs_where_each_system_keeps_its_scripts(tmp_path, system, folder):
    """A stand-in for Python makes the environment, and notes what it is asked to install."""
    make = f'mkdir -p "$4/{folder}"; cp "$0" "$4/{folder}/python"'
    script = f'#!/bin/sh\nif [ "$3" = venv ]; then {make}; else echo "$@"; fi\n'
    python = write_tree(tmp_path, {"python": script}) / "python"
    python.chmod(0o755)
    variables = {"PYTHON": str(python), "RUNNER_OS": system, "RUNNER_TEMP": "a b", "PACKAGES": ""}
    done = run(action_step(1), tmp_path, GITHUB_ACTION_PATH=".", GITHUB_OUTPUT="out", **variables)
    assert done.stdout == f"-I -m pip install --quiet --no-deps . -r ./{CHECK_REQUIREMENTS}\n"
    assert (tmp_path / "out").read_text() == f"scripts=a b/tf2migrate/{folder}\n"


def test_reviews_need_only_what_the_hook_and_the_action_install(repository, tmp_path):
    """They run with no other package in reach, and none of the modules that Windows lacks."""
    (hook,) = yaml.safe_load((CHECKOUT / ".pre-commit-hooks.yaml").read_text())
    assert hook["additional_dependencies"] == ["--no-deps", f"--requirement={CHECK_REQUIREMENTS}"]
    lines = (CHECKOUT / CHECK_REQUIREMENTS).read_text().splitlines()
    needs = [Requirement(line) for line in lines if not line.startswith("#")]
    site = write_tree(tmp_path / "site", {f"{m}.py": "raise ImportError" for m in UNIX_ONLY})
    for need in (need for need in needs if not need.marker or need.marker.evaluate()):
        installed = importlib.metadata.distribution(need.name)
        for name in {file.parts[0] for file in installed.files} - {"..", "__pycache__"}:
            (site / name).symlink_to(installed.locate_file(name))
    files = {"python2.py": PROGRAM + "print 'a'", "environment.yml": "dependencies:\n- tensorflow"}
    commit(repository, files | {"Pipfile": '[packages]\ntensorflow = "*"'})
    path = os.pathsep.join(map(str, [site, CHECKOUT / "migrate", CHECKOUT / "rules"]))
    for command, status in (("check . --format github", 1), ("suggest . --base main", 0)):
        words = [sys.executable, "-S", "-m", "tf2migrate", *command.split(), "--summary", "-"]
        printed = run(words, repository, status, PYTHONPATH=path).stdout
        assert all(name in printed for name in (PATH, "python2.py", "environment.yml", "Pipfile"))
        assert "**manual**" not in printed


def test_the_gitlab_job_reports_and_posts(repository, forge):
    script = "\n".join(yaml.safe_load(documented(".gitlab-ci.yml"))["tf2migrate"]["script"])
    done = run(script, repository, CI_MERGE_REQUEST_DIFF_BASE_SHA="main")
    assert TOKEN not in done.stdout + done.stderr
    report = json.loads((repository / "gl-code-quality-report.json").read_text())
    assert {row["location"]["path"] for row in report} == {PATH, "untouched.py"}
    assert [row["position"]["new_path"] for row in forge.inline] == [PATH]


def test_the_gitlab_job_installs_only_what_reviews_need(tmp_path):
    """A stand-in for pip reads the list that it is given."""
    source = start_branch(tmp_path / "tf2migrate", {CHECK_REQUIREMENTS: "click\n"})
    steps = yaml.safe_load(documented(".gitlab-ci.yml"))["tf2migrate"]["before_script"]
    script = "\n".join(['pip() { echo "$1 $2 $4 $(cat "$5")"; }', *steps])
    done = run(script, tmp_path, TF2MIGRATE_URL=source.as_uri(), TMPDIR=str(tmp_path))
    assert done.stdout == "install --no-deps -r click\n"


def test_uncommitted_edits_are_not_posted_about(repository, forge):
    write_tree(repository, {PATH: "# Moved down.\n" + PROGRAM})
    done = run("tf2migrate suggest . --base main --post --request 7", repository, 2)
    assert "not committed" in done.stderr
    assert forge.requests == []


def test_pre_commit_runs_the_hook(repository, tmp_path):
    manifest = (CHECKOUT / ".pre-commit-hooks.yaml").read_text()
    start_branch(tmp_path / "tf2migrate", {".pre-commit-hooks.yaml": manifest})
    config = yaml.safe_load(documented(".pre-commit-config.yaml"))
    installed = {"language": "system", "additional_dependencies": []}  # So nothing is downloaded.
    config["repos"][0]["hooks"][0] |= installed | {"args": ["my mödels"]}
    commit(repository, {".pre-commit-config.yaml": yaml.safe_dump(config)})
    home = {"PRE_COMMIT_HOME": str(tmp_path / "cache")}
    assert f"{PATH}:" in run("pre-commit run --all-files", repository, 1, **home).stdout
    run(
        "tf2migrate convert 'my mödels' --in-place && pre-commit run --all-files",
        repository,
        **home,
    )


@needs("actionlint")
def test_actionlint_accepts_the_workflow_and_the_action(repository):
    workflow = documented(".github/workflows/tf2migrate.yml")
    workflow = workflow.replace("your-team/tf2migrate@main", "./.tf2migrate")
    write_tree(repository, {".tf2migrate/action.yml": (CHECKOUT / "action.yml").read_text()})
    write_tree(repository, {".github/workflows/review.yml": workflow})
    run("actionlint", repository)
    write_tree(repository, {".github/workflows/review.yml": workflow.replace("command:", "typo:")})
    assert '"typo" is not defined' in run("actionlint", repository, 1).stdout


@needs("sarif-multitool")
def test_sarif_passes_githubs_rules(repository):
    run("tf2migrate check . --format sarif > log.sarif", repository, 1)
    assert "primaryLocationLineHash" not in (repository / "log.sarif").read_text()
    # Quoted twice, since the npm wrapper hands its arguments to another shell.
    command = """sarif-multitool validate log.sarif --rule-kind "'Sarif;Gh'" --level Error"""
    printed = run(command, repository, DOTNET_SYSTEM_GLOBALIZATION_INVARIANT="1").stdout
    assert "Analysis completed successfully" in printed
    assert ": error " not in printed  # It exits with 0 either way.


@needs("rdformat-validator")
def test_rdjson_passes_its_validator(repository):
    run("tf2migrate suggest . --base main --format rdjson > review.json", repository)
    assert json.loads((repository / "review.json").read_text())["diagnostics"]
    run("rdformat-validator review.json", repository)
