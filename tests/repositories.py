"""Real git repositories, for tests of review."""

import subprocess

from trees import write_tree


def git(folder, *arguments, **options):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    command = ["git", *identity, "-c", "commit.gpgsign=false", *arguments]
    done = subprocess.run(command, cwd=folder, check=True, capture_output=True, **options)
    return done.stdout.decode().strip()


def commit(folder, files):
    write_tree(folder, files)
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--allow-empty", "--message", "Change")
    return git(folder, "rev-parse", "HEAD")


def start_branch(folder, files):
    """A repository with `files` on main, and a branch checked out."""
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "--quiet", "--initial-branch", "main")
    commit(folder, files)
    git(folder, "switch", "--quiet", "--create", "work")
    return folder


def apply_suggestion(root, row):
    """Do what GitHub's button does with a comment's suggestion."""
    from markdown_it import MarkdownIt

    (fence,) = (token for token in MarkdownIt().parse(row["body"]) if token.info == "suggestion")
    lines = (root / row["path"]).read_bytes().splitlines(keepends=True)
    lines[row.get("start_line", row["line"]) - 1 : row["line"]] = [fence.content.encode()]
    (root / row["path"]).write_bytes(b"".join(lines))
