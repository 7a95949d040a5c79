"""However a file was saved, it reads as the same code and keeps its form when edited."""

import ast
import codecs
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tf2migrate.source import Project, SourceError, SourceFile

CODE = "# coding: {}\nname = 'é'\nif name:\n    old = 1\nlast = 2\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("encoding", "mark"),
    [("utf-8", b""), ("utf-8", codecs.BOM_UTF8), ("latin-1", b""), ("gbk", b"")],
)
@pytest.mark.parametrize("ends_in_newline", [True, False])
def test_form_is_kept(newline, encoding, mark, ends_in_newline):
    def saved(text):
        text = text if ends_in_newline else text.rstrip("\n")
        return mark + text.replace("\n", newline).encode(encoding)

    text = CODE.format(encoding)
    source = SourceFile("a.py", saved(text))
    assert source.text == text
    edited = text.replace("old = 1", "new = 'à'\n    more = 3")
    assert source.encode(edited) == saved(edited)


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("iso-latin-1", "latin-1"),
        ("iso-latin-1-dos", "latin-1"),
        ("utf-8-with-signature", "utf-8-sig"),
        ("utf-8-with-signature-unix", "utf-8"),
        ("UTF_8", "utf-8"),
    ],
)
def test_coding_lines_are_read_as_python_reads_them(name, codec):
    raw = CODE.format(name).encode(codec)
    source = SourceFile("a.py", raw)
    assert ast.dump(source.tree) == ast.dump(ast.parse(raw))
    assert source.encode(source.text.replace("old", "new")) == raw.replace(b"old", b"new")


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.sampled_from([b"\n", b"\r\n", b"\r"]), min_size=2, max_size=8), st.data())
def test_untouched_lines_keep_their_own_newline(endings, data):
    lines = [b"v%d = 0" % index + ending for index, ending in enumerate(endings)]
    changed = data.draw(st.integers(0, len(lines) - 1))
    source = SourceFile("a.py", b"".join(lines))
    after = source.encode(source.text.replace(f"v{changed} = 0", "w = 1")).splitlines(keepends=True)
    assert after.pop(changed).rstrip() == b"w = 1"
    assert after == lines[:changed] + lines[changed + 1 :]


def test_code_that_the_encoding_cannot_hold_is_refused():
    source = SourceFile("a.py", b"# coding: latin-1\nx = 1\n")
    with pytest.raises(SourceError, match="cannot store"):
        source.encode(source.text + "y = '学'\n")
    with pytest.raises(SourceError, match="Save it as UTF-8"):
        source.encode("import a\nimport b\n" + source.text + "y = 'é'\n")


def test_columns_count_characters():
    source = SourceFile("a.py", "größe = 'é\u2028'; f(größe)\n".encode())
    span = source.span(source.tree.body[1])
    assert source.lines[0][span.column - 1 : span.end_column - 1] == "f(größe)"


@pytest.mark.parametrize(
    ("text", "indent", "quote"),
    [
        ("def f():\n\treturn 'a'\n", "\t", "'"),
        ('"""Doc."""\nclass A:\n  def f(self):\n    return r\'a\'\n', "  ", "'"),
        ('if a: b = "c"\n', "    ", '"'),
        ("", "    ", '"'),
    ],
)
def test_style_is_read_from_the_file(text, indent, quote):
    source = SourceFile("a.py", text.encode())
    assert (source.indent, source.quote) == (indent, quote)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('print "a", 1\nprint("b", 2)\n', 'print("a", 1)\nprint("b", 2)\n'),
        ("print >>log, 'a',\n", "print('a', end=' ', file=log)\n"),
        ("try: f()\nexcept E, e: raise E, 'x'\n", "try: f()\nexcept E as e: raise E('x')\n"),
        (
            "x = 0777 <> 10L\nfor i in xrange(3): pass\n",
            "x = 0o777 != 10\nfor i in range(3): pass\n",
        ),
        ("x = ur'\\d', ur'\\u00e9\\d'\n", "x = r'\\d', u'\\u00e9\\\\d'\n"),
        ("print unicode(a), a.unicode\n", "print(str(a), a.unicode)\n"),
        ("def f(unicode): print unicode\n", "def f(unicode): print(unicode)\n"),
        (
            "async = f(async=1)\nprint(d.keys(), end='')\n",
            "async_ = f(async_=1)\nprint(d.keys(), end='')\n",
        ),
        ("if a:\n        b = '''\n\t'''\n\tc\n", "if a:\n        b = '''\n\t'''\n        c\n"),
        (
            "print len(a) / 2, a[:n / 2], range((n + 1) / k), x / 2\n",
            "print(len(a) // 2, a[:n // 2], list(range((n + 1) // k)), x / 2)\n",
        ),
        (
            "from __future__ import division\nprint 1 / 2\n",
            "from __future__ import division\nprint(1 / 2)\n",
        ),
    ],
)
def test_python2_is_ported(old, new):
    source = SourceFile("a.py", old.replace("\n", "\r\n").encode())
    assert source.was_python2
    assert source.text == new
    assert ast.dump(source.tree) == ast.dump(ast.parse(new))
    assert source.encode(source.text) == new.replace("\n", "\r\n").encode()


@pytest.mark.parametrize(
    ("text", "is_classic"),
    [
        ("print a / b\n", True),
        ("print 1 / 2\n", False),
        ("from __future__ import division\nprint a / b\n", False),
        ("print(a / b)\n", False),
    ],
)
def test_divisions_that_could_not_be_settled_are_flagged(text, is_classic):
    assert SourceFile("a.py", text.encode()).classic_division is is_classic


def test_lines_added_by_porting_do_not_shift_positions_in_the_file():
    source = SourceFile("a.py", b"import os\nprint reduce(f, a)\nlast = 1\n")
    span = source.span(source.tree.body[-1])
    assert (span.line, source.span_in_file(span).line) == (4, 3)


@pytest.mark.parametrize(
    ("raw", "line", "cause"),
    [
        (b"PK\3\4\0\0", 1, "binary"),
        ("x = 1".encode("utf-16"), 1, "Save it as UTF-8"),
        (b"# coding: klingon\n", 1, "unknown encoding"),
        (b"# coding: hex\n", 1, "not a text encoding"),
        (b"x = 1\ny = '\xe9'\n", 2, "can't decode byte 0xe9"),
        (b"x = 1\n<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n", 2, "merge conflict"),
        (b"print 'a'\nx = = 1\n", 2, "neither Python 3 nor Python 2"),
        (b"x = f'{a}'\nif (y := 1):\n  z = (\n", 3, "never closed"),
        (b"\nx = " + b"+".join([b"a"] * 400), 2, "levels deep"),
        (b"x = " + b"+".join([b"a"] * 20_000), 1, "levels deep"),
        (b"x = " + b"-" * 20_000 + b"1", 1, "levels deep"),
        (b"x = " + b"f(" * 2000 + b")" * 2000, 1, "nest"),
        (b"print " + b"+".join([b"a"] * 3000), 1, "levels deep"),
        (b"x = 1\n" * 400_000, 1, "over the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_a_line_and_a_cause(tmp_path, raw, line, cause):
    (tmp_path / "a.py").write_bytes(raw)
    with pytest.raises(SourceError, match=cause) as caught:
        Project.open(tmp_path).load("a.py")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.span.path, error.span.line) == ("a.py", line)


def test_text_in_memory_ignores_its_coding_line():
    text = CODE.format("latin-1")
    assert Project.from_texts({"a.py": text}).load("a.py").text == text
