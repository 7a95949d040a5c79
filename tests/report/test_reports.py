import base64

import pytest
from click import unstyle

from repositories import git
from tf2migrate import (
    Change,
    Conversion,
    FileEdit,
    Finding,
    Kind,
    Program,
    Span,
    Status,
    unified_diff,
)
from tf2migrate.report import formats, text
from tf2migrate.report.sarif import sarif
from tf2migrate.report.saved_files import SavedFiles
from trees import read_tree, write_tree

PATH = "a b,é.py"
BEFORE = "import tf\n\t学 = tf.log(x)\n".encode()
LOG = Finding(Span(PATH, 2, 6, 2, 12), "rename", Kind.REWRITE, "Use `tf.math.log`.")
CHANGE = Change((FileEdit(PATH, BEFORE, BEFORE.replace(b"log", b"math.log")),), (LOG,))
CONVERSION = Conversion((Program(PATH, (PATH,), Status.CONVERTED, (LOG,)),), (CHANGE,), (LOG,))
EDITS = [
    CHANGE.edits[0],
    FileEdit("new/tf2_support.py", None, b"a = 1\n"),
    FileEdit("crlf.py", b"a\r\nb\r\nc\r\n", b"z\r\na\r\nc\r\nd\r\n"),
    FileEdit("latin.py", b"'\xe9'\nb", b"'\xe9'\nc"),
    FileEdit('odd"\n\\.py', b"a\rb\r", b"a\rc\r"),
]


@pytest.fixture
def files(tmp_path):
    return SavedFiles(write_tree(tmp_path, {PATH: BEFORE}))


def alone(*findings):
    return Conversion((), (), findings)


def test_git_applies_the_patch_to_files_in_any_form(tmp_path):
    write_tree(tmp_path, {edit.path: edit.before for edit in EDITS if edit.before})
    git(tmp_path, "apply", input=unified_diff([Change(tuple(EDITS), ())]))
    assert read_tree(tmp_path) == {edit.path: edit.after for edit in EDITS}


def test_a_sarif_fix_yields_the_converted_files(files):
    log = sarif(Conversion((), (Change(tuple(EDITS), (LOG,)),), (LOG,)), files, [], "1.0")
    (result,) = log["runs"][0]["results"]
    assert (
        result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "a%20b%2C%C3%A9.py"
    )
    for edit, change in zip(EDITS, result["fixes"][0]["artifactChanges"], strict=True):
        lines = (edit.before or b"").splitlines(keepends=True)
        for replacement in reversed(change["replacements"]):
            region, content = replacement["deletedRegion"], replacement["insertedContent"]
            if "binary" in content:
                assert region == {"byteOffset": 0, "byteLength": len(edit.before)}
                lines = [base64.b64decode(content["binary"])]
            else:
                lines[region["startLine"] - 1 : region["endLine"] - 1] = [content["text"].encode()]
        assert b"".join(lines) == edit.after


def test_fingerprints_survive_moves_and_tell_repeats_apart(tmp_path):
    def fingerprints(code, *lines):
        findings = [Finding(Span("a.py", n, 1, n, 2), "r", Kind.FAULT, "M.") for n in lines]
        rows = formats.code_quality(
            alone(*findings), SavedFiles(write_tree(tmp_path, {"a.py": code}))
        )
        return [row["fingerprint"] for row in rows]

    first = fingerprints("f(x)\nf(x)\n", 1, 2)
    assert len(set(first)) == 2
    assert fingerprints("if a:\n    f(x)\n\n    f(x)\n", 2, 4) == first


def test_code_quality_has_the_documented_fields(files):
    (row,) = formats.code_quality(CONVERSION, files)
    assert len(row.pop("fingerprint")) == 32
    assert row == {
        "description": LOG.message,
        "check_name": "rename",
        "severity": "minor",
        "location": {"path": PATH, "lines": {"begin": 2, "end": 2}},
    }


def test_rdjson_counts_bytes_and_suggests_whole_lines(files):
    (diagnostic,) = formats.rdjson(CONVERSION, files)["diagnostics"]
    start, end = (diagnostic["location"]["range"][side]["column"] for side in ("start", "end"))
    assert BEFORE.splitlines()[1][start - 1 : end - 1] == b"tf.log"
    lines = {"start": {"line": 2}, "end": {"line": 2}}
    assert diagnostic["suggestions"] == [{"range": lines, "text": "\t学 = tf.math.log(x)"}]


def test_rdjson_offers_no_part_of_a_change_to_several_files(files):
    conversion = Conversion((), (Change(tuple(EDITS), (LOG,)),), (LOG,))
    assert "suggestions" not in formats.rdjson(conversion, files)["diagnostics"][0]


def test_text_cannot_leave_its_annotation_or_drive_a_terminal():
    finding = Finding(Span("a::b,\n.py", 1, 1, 2, 3), "r", Kind.FAULT, "5%\n::error::\x1b[2J")
    assert formats.github_annotations(alone(finding)) == (
        "::error file=a%3A%3Ab%2C%0A.py,line=1,endLine=2,title=tf2migrate r"
        "::5%25%0A::error::\x1b[2J\n"
    )
    assert unstyle(text.finding_line(finding)) == r"a::b,\n.py:1:1: fault: 5% ::error::\x1b[2J [r]"


def test_the_code_frame_points_at_the_cause_and_shows_the_fix(files):
    assert [unstyle(line) for line in text.check_text(CONVERSION, files)] == [
        f"{PATH}:2:6: rewrite: Use `tf.math.log`. [rename]",
        "    2 |     学 = tf.log(x)",
        "      |          ^^^^^^",
        "  fix +     学 = tf.math.log(x)",
        "",
        f"converts  {PATH}",
        "1 finding: 1 rewrite. `tf2migrate explain RULE` says more.",
    ]


def test_blockers_are_grouped_by_their_edit_and_the_most_blocking_come_first():
    def blocker(path, line, message, rule="r"):
        return Finding(Span(path, line, 1, line, 2), rule, Kind.MANUAL, message)

    shared, single = blocker("lib.py", 3, "Shared. Do A."), blocker("a.py", 1, "Single. Do B.")
    pair = blocker("z.py", 3, "First. Do C."), blocker("z.py", 9, "Second. Do C.")
    unreached = blocker("z.py", 5, "Unreached. Do C.", "unreached-code")
    programs = (
        Program("a.py", ("a.py", "lib.py"), Status.REFUSED, (shared, single)),
        Program("z.py", ("z.py", "lib.py"), Status.BRIDGED, (shared, *pair, unreached)),
    )
    conversion = Conversion(programs, (), (shared, single, *pair, unreached))
    expected = [
        "z.py:5:1: manual: Unreached. Do C. [unreached-code]",
        "Blocking 2 programs, in 1 place:",
        "lib.py:3:1: manual: Shared. Do A. [r]",
        "Blocking 1 program, in 2 places:",
        "z.py:3:1: manual: First. Do C. [r]",
        "z.py:9:1: manual: Second. [r]",
        "Blocking 1 program, in 1 place:",
        "a.py:1:1: manual: Single. Do B. [r]",
    ]
    summary = [unstyle(line).strip() for line in text.blockers_text(conversion)]
    assert summary == ["Left for a person:", *expected]
    assert [unstyle(line) for line in text.check_text(conversion) if line][:8] == expected


def test_what_the_bridge_lacks_is_no_blocker():
    gap = Finding(Span("a.py", 3, 1, 3, 2), "bridge-gap", Kind.MANUAL, "Why.")
    conversion = Conversion((Program("a.py", ("a.py",), Status.BRIDGED, (gap,)),), (), (gap,))
    assert unstyle(next(text.conversion_text(conversion))) == "bridged    a.py, but for a.py:3:1"
    assert [unstyle(line).strip() for line in text.blockers_text(conversion)] == [
        "Missing from the bridge:",
        "a.py:3:1: manual: Why. [bridge-gap]",
    ]
