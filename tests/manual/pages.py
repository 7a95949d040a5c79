"""The examples in the manual's pages, and the folders that a reader would run them in."""

import re
import shutil
from typing import NamedTuple

from markdown_it import MarkdownIt

from commands import CHECKOUT
from repositories import commit, start_branch

PAGES = {
    path.relative_to(CHECKOUT).as_posix(): MarkdownIt().enable("table").parse(path.read_text())
    for path in sorted([*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/**/*.md")])
}
_SOURCES = "benchmarks docs migrate rules samples tests tools".split()


class Block(NamedTuple):
    page: str
    line: int
    language: str
    text: str


class Command(NamedTuple):
    text: str
    status: int
    shown: list[str]  # The output under it.


BLOCKS = [
    Block(page, token.map[0] + 1, token.info, token.content)
    for page, tokens in PAGES.items()
    for token in tokens
    if token.type in ("fence", "code_block")
]
SHELL = [block for block in BLOCKS if block.language in ("console", "sh")]
# test_listings.py has those that need the sample plug-in, and the stages of the walk-through.
PYTHON = [b for b in BLOCKS if b.language == "python" and "housenet" not in b.text]
PYTHON = [block for block in PYTHON if block.page != "docs/architecture.md"]


def inline(kind):
    """Each page's code spans, or its links."""
    for page, tokens in PAGES.items():
        for child in (child for token in tokens for child in token.children or ()):
            if child.type == kind:
                yield page, child.attrs.get("href", child.content)


def block_of(page, language, holding=""):
    (text,) = (
        block.text
        for block in BLOCKS
        if (block.page, block.language) == (page, language) and holding in block.text
    )
    return text


def commands_in(block):
    """A `console` block has `$ ` before each command. `# exits N` gives a status other than 0."""
    found = []
    for line in block.text.replace("\\\n", "").splitlines():
        if block.language == "console" and not line.startswith("$ "):
            found[-1].shown.append(line)
        elif text := re.sub(r"(^|\s+)# .*", "", line.removeprefix("$ ")):
            status = re.search(r"# exits (\d)", line)
            found.append(Command(text, int(status[1]) if status else 0, []))
    return found


def assert_shows(lines, output):
    """The lines are in the output, in order, up to spacing and numbers. `...` is anything."""
    pieces = [re.escape("".join(piece.split())) for piece in "\n".join(lines).split("...")]
    pattern = ".*".join(re.sub(r"\d+(\\\.\d+)?", r"[\\d.e-]+", piece) for piece in pieces)
    assert re.search(pattern, "".join(output.split())), "\n".join([*lines, "is not in", output])


def users_repository(folder):
    """A branch that adds `old`, a copy of the sample."""
    shutil.copytree(CHECKOUT / "samples/regression", start_branch(folder, {}) / "old")
    commit(folder, {})
    return folder


def clone(folder):
    """A copy of the project, since some commands write to it."""
    for name in _SOURCES:
        shutil.copytree(
            CHECKOUT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in ("Makefile", "README.md", "pyproject.toml"):
        shutil.copy(CHECKOUT / name, folder)
    return folder
