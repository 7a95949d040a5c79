"""Reviews of a real branch, through the action, GitLab CI, pre-commit and outside validators."""

import json
import shutil
import sys

import pytest
import yaml
from markdown_it import MarkdownIt

from commands import CHECKOUT, PRINTED, PROGRAM, run
from forge import TOKEN, running_forge
from manual.pages import block_of
from repositories import apply_suggestion, commit, git, start_branch
from trees import write_tree

PATH = "my mödels/log it.py"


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


def test_the_actions_script_annotates_and_posts(repository, forge, tmp_path):
    script = yaml.safe_load((CHECKOUT / "action.yml").read_text())["runs"]["steps"][-1]["run"]
    (tmp_path / "tf2migrate").symlink_to(sys.prefix)
    event = write_tree(tmp_path, {"event.json": '{"pull_request": {"number": 7}}'}) / "event.json"
    variables = {"RUNNER_TEMP": str(tmp_path), "TARGET": "my mödels", "BASE": "main"}
    variables["GITHUB_EVENT_PATH"] = str(event)
    assert f"file={PATH}," in run(script, repository, 1, COMMAND="check", **variables).stdout
    printed = [run(script, repository, COMMAND="suggest", **variables).stdout for _ in range(2)]
    assert printed == ["Posted 1 new of 1 comment.\n", "Posted 0 new of 1 comment.\n"]
    assert [row["path"] for row in forge.inline] == [PATH]


def test_the_gitlab_job_reports_and_posts(repository, forge):
    script = "\n".join(yaml.safe_load(documented(".gitlab-ci.yml"))["tf2migrate"]["script"])
    done = run(script, repository, CI_MERGE_REQUEST_DIFF_BASE_SHA="main")
    assert TOKEN not in done.stdout + done.stderr
    report = json.loads((repository / "gl-code-quality-report.json").read_text())
    assert {row["location"]["path"] for row in report} == {PATH, "untouched.py"}
    assert [row["position"]["new_path"] for row in forge.inline] == [PATH]


def test_uncommitted_edits_are_not_posted_about(repository, forge):
    write_tree(repository, {PATH: "# Moved down.\n" + PROGRAM})
    done = run("tf2migrate suggest . --base main --post --request 7", repository, 2)
    assert "not committed" in done.stderr
    assert forge.requests == []


def test_pre_commit_runs_the_hook(repository, tmp_path):
    manifest = (CHECKOUT / ".pre-commit-hooks.yaml").read_text()
    start_branch(tmp_path / "tf2migrate", {".pre-commit-hooks.yaml": manifest})
    config = yaml.safe_load(documented(".pre-commit-config.yaml"))
    # The installed command, rather than a second download of TensorFlow.
    config["repos"][0]["hooks"][0] |= {"language": "system", "args": ["my mödels"]}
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
    write_tree(repository, {".tf2migrate/action.yml": (CHECKOUT / "action.yml").read_text()})
    write_tree(repository, {".github/workflows/review.yml": workflow})
    run("actionlint", repository)
    write_tree(repository, {".github/workflows/review.yml": workflow.replace("command:", "typo:")})
    assert '"typo" is not defined' in run("actionlint", repository, 1).stdout


@needs("sarif-multitool")
def test_sarif_passes_githubs_rules(repository):
    run("tf2migrate check . --format sarif > log.sarif", repository, 1)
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
