"""What holds for every conversion and every refusal."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from fuzz.programs import program
from running import Refused, as_files, assert_converts, conversion_of, convert, output_of
from tf2migrate.findings import Kind, Status

HEAD = """\
import tensorflow as tf
x = tf.placeholder(tf.float32, [None])
w = tf.Variable(1.0)
"""
RUN = """\
sess = tf.Session()
sess.run(tf.global_variables_initializer())
print(sess.run(out, {x: [1.0]}))
"""
GOOD = f"{HEAD}out = x * w\n{RUN}"
UNKNOWN_CALL = "tf.contrib.nothing.like_it(x)\n"


def refusal_of(code):
    conversion = conversion_of(HEAD + code + "\n" + RUN)
    assert [program.status for program in conversion.programs] == [Status.REFUSED]
    assert not conversion.changes
    (finding,) = [finding for finding in conversion.findings if finding.kind is Kind.MANUAL]
    assert finding.span.path == "main.py"
    return finding


@pytest.mark.parametrize(
    ("code", "line", "reason"),
    [
        ("out = x\nexec('out = out * w')", 5, "runs text as code"),
        ("out = eval('x * w')", 4, "runs text as code"),
        ("out = x\ntf.train.import_meta_graph('model.meta')", 5, "saved graph"),
        ("import elsewhere\nout = elsewhere.network(x)", 5, "elsewhere"),
        ("out = tf.contrib.nothing.like_it(x)", 4, "tf.contrib.nothing.like_it"),
        ("def f():\n global out\n out = x * w\n return x * 2\nout = x\nout += f()", 9, "replace"),
        (
            "def f():\n c[0] = 4.0\n return x * 2\nc = {0: x * w}\nc[0] += f()\nout = c[0]",
            8,
            "replace",
        ),
    ],
)
def test_a_refusal_names_the_line_and_the_reason(code, line, reason):
    finding = refusal_of(code)
    assert finding.span.line == line
    assert reason in finding.message


def test_other_programs_go_on_after_a_refusal():
    files = {"good.py": GOOD, "bad.py": GOOD + UNKNOWN_CALL, "torn.py": GOOD + "def (\n"}
    conversion = conversion_of(files)
    assert {program.entry: program.status for program in conversion.programs} == {
        "good.py": Status.CONVERTED,
        "bad.py": Status.REFUSED,
        "torn.py": Status.REFUSED,
    }
    edited = {edit.path for change in conversion.changes for edit in change.edits}
    assert edited - {"tf2_support.py"} == {"good.py"}


def test_a_module_stays_while_a_refused_program_needs_it():
    user = f"from net import *\n{RUN}"
    files = {"net.py": f"{HEAD}out = x * w\n", "good.py": user, "bad.py": user + UNKNOWN_CALL}
    conversion = conversion_of(files, ["good.py", "bad.py"])
    edits = {edit.path: edit.after.decode() for c in conversion.changes for edit in c.edits}
    assert not edits.keys() & {"net.py", "bad.py"}
    assert output_of(files | edits, "good.py") == "[1.]\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_untouched_lines_stay_byte_for_byte(newline):
    own = "import os ,sys  # größe \t\n\x0c\ndef  odd( a,b ) :\n\treturn a+\\\n  b ;\n"
    own += "some = ( 0XFF ,\n u'{x}' )\n"
    own = own.replace("\n", newline)
    converted = convert(own + GOOD.replace("\n", newline) + own + "# no newline")["main.py"]
    assert "Session" not in converted
    assert converted.endswith(own + "# no newline")
    assert all(converted.count(line) >= 2 for line in own.splitlines(keepends=True))
    assert converted.count("\n") == converted.count(newline)


def test_an_argument_that_only_tf2_has_is_left_alone():
    code = "import tensorflow as tf\ndef rows(x):\n"
    code += "    return tf.map_fn(abs, x, fn_output_signature=tf.float32)\n"
    assert convert(code)["main.py"] == code


def test_a_module_whose_package_a_flag_picks_is_converted():
    main = """\
import importlib, sys
name = "{}.run_{}".format(*(sys.argv[1:] or ["linear", "small"]))
module = importlib.import_module(name)
module.run()
"""
    module = """\
import tensorflow as tf
def run():
    x = tf.placeholder(tf.float32, [])
    print(tf.Session().run(x * 2, {x: 1.5}))
"""
    converted = convert({"main.py": main, "linear/run_small.py": module}, ["main.py"])
    assert output_of(converted).split() == ["3.0"]


def test_converting_twice_changes_nothing_more():
    converted = []
    for seed in range(12):
        try:
            converted.append(convert(program(seed), ["main.py"]))
        except Refused:
            continue
    assert len(converted) >= 5
    for files in converted:
        assert convert(files, ["main.py"]) == as_files(files)


def test_the_hash_seed_does_not_matter():
    script = (
        "from fuzz.programs import program; from running import conversion_of\n"
        "for seed in range(8): print(conversion_of(program(seed), ['main.py']))"
    )
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", script],
            cwd=Path(__file__).parents[1],
            env=os.environ | {"PYTHONHASHSEED": seed},
        )
        for seed in ("1", "2")
    )
    assert b"FileEdit" in first
    assert first == second


DOUBLING = "def f0(t): return t * w\n" + "".join(
    f"def f{level + 1}(t): return f{level}(t) + f{level}(t)\n" for level in range(40)
)


@pytest.mark.parametrize(
    "code",
    [DOUBLING + "out = f40(x)", "out = x" + " + w" * 20_000],
    ids=["calls that double", "long expression"],
)
def test_code_past_the_limits_is_refused(code):
    assert refusal_of(code).rule in ("limit", "unreadable")


def test_endless_recursion_is_refused():
    assert refusal_of("def f(t): return f(t * w)\nout = f(x)").message


def test_a_long_loop_is_not_unrolled():
    loop = "for _ in range(10**9):"
    assert loop in convert(f"{HEAD}out = x\n{loop}\n    out = out * w\n{RUN}")["main.py"]


def test_a_class_that_is_handed_its_session_converts_without_an_entry():
    model = """
    import tensorflow as tf
    class Model:
        def __init__(self, sess):
            self.sess = sess
        def fit(self):
            x = tf.placeholder(tf.float32)
            return self.sess.run(-x, {x: 2})
    """
    user = "import model\nprint(model.Model(None).fit())"
    assert output_of(convert({"model.py": model}) | {"main.py": user}) == "-2.0\n"


def test_a_set_of_fetched_numbers_is_no_reason_to_refuse_the_output():
    converted = convert(GOOD + "print(set(list(sess.run(out, {x: [1.0]}))))\n")
    assert convert(converted) == converted


def test_the_main_block_of_a_module_that_is_only_imported_converts():
    script = "import tensorflow as tf\nif __name__ == '__main__':\n    tf.app.run()\n"
    files = {"train.py": script, "main.py": f"import train\n{GOOD}"}
    assert "run_app()" in convert(files)["train.py"]


def test_a_rule_that_checks_the_whole_program_uses_the_imports_that_the_file_has():
    converted = assert_converts("""
        import numpy as np
        import tensorflow as tf
        w = tf.Variable([1.5])
        sess = tf.Session()
        sess.run(tf.global_variables_initializer())
        copies = [w.assign(w * 2) for _ in range(2)]
        for copy in copies:
            sess.run(copy)
        total = 0.0
        if np.random.rand() < 2:
            total = sess.run(w)
        print("%f" % total)
    """)
    assert converted["main.py"].count("import numpy") == 1
    assert "np.squeeze" in converted["main.py"]
