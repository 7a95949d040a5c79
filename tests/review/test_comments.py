"""Where review comments land in a real repository, for changes of each shape."""

import shlex

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from forge import GITHUB_REVIEW, GITLAB_DISCUSSION
from repositories import apply_suggestion, commit, git, start_branch
from tf2migrate import (
    Change,
    Conversion,
    FileEdit,
    Finding,
    Kind,
    Program,
    Span,
    Status,
    Tf2MigrateError,
)
from tf2migrate.review import markdown
from tf2migrate.review.branch import Branch
from tf2migrate.review.comments import review_branch
from tf2migrate.review.forges import github_review, gitlab_discussion

PATH = "my mödels/[a].py"
BASE = "".join(f"line{number} = {number}\n" for number in range(1, 41))
BRANCH = "# new\n" + BASE.replace("line10 =", "old10 =").replace("line30 =", "old30 =")


def finding(line, path=PATH, kind=Kind.REWRITE):
    return Finding(Span(path, line, 1, line, 6), "a-rule", kind, "Use `new`, @team.")


@pytest.fixture(scope="module")
def branch(tmp_path_factory):
    root = start_branch(tmp_path_factory.mktemp("repository"), {"first name.py": BASE})
    git(root, "switch", "--quiet", "main")
    commit(root, {"later.py": "on_main_only = 1\n"})
    git(root, "switch", "--quiet", "work")
    (root / "first name.py").unlink()
    commit(root, {PATH: BRANCH, "requirements.txt": "tensorflow==1.4\n"})
    for setting in (
        "diff.context=0",
        "diff.noprefix=true",
        "color.ui=always",
        "diff.renames=false",
    ):
        git(root, "config", *setting.split("="))
    return Branch(root / "my mödels", "main")


def comments_on(branch, after, *findings, extra=()):
    change = Change((FileEdit(PATH, BRANCH.encode(), after.encode()), *extra), findings)
    program = Program(PATH, (PATH,), Status.CONVERTED, findings)
    return review_branch(Conversion((program,), (change,), findings), branch, ".", "").comments


@pytest.mark.parametrize(
    ("old", "new", "lines"),
    [
        ("old10 = 10\n", "new = '```'\n", (11, 11)),
        ("old10 = 10\n", "", (11, 11)),
        ("old10 = 10\n", "import a\nold10 = 10\n", (11, 11)),
        ("line9 = 9\nold10 = 10\nline11 = 11\n", "new = 1\n", (10, 12)),
    ],
)
def test_a_change_within_a_hunk_is_a_suggestion_that_applies(branch, tmp_path, old, new, lines):
    after = BRANCH.replace(old, new)
    comments = comments_on(branch, after, finding(11))
    request = github_review(branch.head, comments)
    jsonschema.validate(request, GITHUB_REVIEW)
    assert (comments[0].start_line, comments[0].line) == lines
    commit(start_branch(tmp_path, {}), {PATH: BRANCH})
    apply_suggestion(tmp_path, request["comments"][0])
    assert (tmp_path / PATH).read_text() == after


def test_gitlab_is_told_where_an_unchanged_line_was_before_a_rename(branch):
    (comment,) = comments_on(branch, BRANCH.replace("old10 = 10\nline11", "new"), finding(11))
    thread = gitlab_discussion(comment, "b", "s", "h")
    jsonschema.validate(thread, GITLAB_DISCUSSION)
    expected = {"old_path": "first name.py", "new_path": PATH, "old_line": 11, "new_line": 12}
    assert expected.items() <= thread["position"].items()
    assert "```suggestion:-1+0\nnew = 11\n```" in thread["body"]


@pytest.mark.parametrize(
    ("after", "extra"),
    [
        (BRANCH.replace("old", "new"), ()),
        (BRANCH.replace("old10", "new").replace("line20", "new"), ()),
        (BRANCH.replace("old10", "new"), (FileEdit("tf2_support.py", None, b"a = 1\n"),)),
    ],
    ids=["two hunks", "beyond the diff", "two files"],
)
def test_a_larger_change_is_one_comment_with_its_patch_and_command(branch, after, extra):
    (comment,) = comments_on(branch, after, finding(11), finding(31), extra=extra)
    assert (comment.line, comment.suggestion) == (11, None)
    command, patch = (t.content for t in MarkdownIt().parse(comment.text) if t.type == "fence")
    assert shlex.split(command) == ["tf2migrate", "convert", ".", "--in-place", f"--entry={PATH}"]
    git(branch.top, "apply", "--check", input=patch.encode())


def test_a_patch_too_long_for_a_comment_is_left_to_the_command(branch):
    (comment,) = comments_on(branch, BRANCH + "x = 1\n" * 20_000, finding(11))
    assert "too long" in comment.text
    assert len(comment.text) < 1000


def test_what_the_branch_did_not_touch_is_not_reviewed(branch):
    assert (
        comments_on(branch, BRANCH.replace("line11", "new"), finding(12), finding(1, "later.py"))
        == ()
    )


def test_a_new_pin_alone_is_never_one_click(branch):
    pin = finding(1, "requirements.txt")
    change = Change((FileEdit("requirements.txt", b"tensorflow==1.4\n", b"tensorflow\n"),), (pin,))
    fault = finding(31, kind=Kind.FAULT)
    review = review_branch(Conversion((), (change,), (fault, pin)), branch, ".", "")
    assert [(c.path, c.suggestion) for c in review.comments] == [
        (PATH, None),
        (pin.span.path, None),
    ]
    assert review.conversion.changes == ()


@pytest.mark.parametrize("base", ["no-such-branch", "--output=file"])
def test_an_unknown_base_is_explained(branch, base):
    with pytest.raises(Tf2MigrateError, match="no common ancestor"):
        Branch(branch.top, base)


PIECES = ["`", "```", "\n", " ", "\\", "@team", "#1", "<img src=x>", "[a](b)", "*a*", "&#64;", "~~"]
awkward = st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(awkward)
def test_users_text_stays_text(text):
    parser = MarkdownIt().enable("strikethrough")
    (fence,) = parser.parse(markdown.fenced(text + "\n", "python"))
    assert fence.content == text + "\n"
    _, inline, _ = parser.parse(f"In {markdown.code('a' + text)}: {markdown.prose(text)}")
    assert {token.type for token in inline.children} <= {"text", "code_inline"}
    visible = "".join(token.content for token in inline.children if token.type == "text")
    assert "@team" not in visible
    assert "#1" not in visible
