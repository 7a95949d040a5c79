"""Trees with several programs: shared modules, and workers."""

import os
import signal
import sys
import textwrap
from multiprocessing import get_context
from subprocess import PIPE, Popen

import pytest

from commands import PROGRAM, run
from running import conversion_of, convert, output_of
from tf2migrate.engine import attempt
from tf2migrate.findings import Finding, Kind, Span, Status
from trees import read_tree, write_tree

NET = "import tensorflow as tf\nx = tf.placeholder(tf.float32, [])\ny = x + 1\nz = x * 3\n"
USER = "import tensorflow as tf\nimport net\nprint(tf.Session().run(net.{}, {{net.x: 2}}))\n"
MANY = {f"part{n // 2}/run{n}.py": PROGRAM for n in range(5)} | {
    "net.py": NET,
    "a.py": USER.format("y"),
    "b.py": USER.format("z if tf.__version__.strip() else net.y"),
    "refused.py": f"{PROGRAM}tf.contrib.nothing.like_it(y)\n",
}
needs_cores = pytest.mark.skipif(
    not hasattr(os, "sched_getaffinity") or len(os.sched_getaffinity(0)) < 2,
    reason="needs two cores on Linux",
)


@pytest.fixture
def never_together(monkeypatch):
    """Refuse every joint analysis, and note those that were tried."""
    tried, original = set(), attempt.Converter.convert

    def alone_only(converter, entries, terms):
        if len(entries) == 1:
            return original(converter, entries, terms)
        tried.add(tuple(entries))
        span = Span(entries[0], 1, 1, 1, 1)
        return attempt.Outcome(refusal=Finding(span, "sessions", Kind.MANUAL, "They clash."))

    monkeypatch.setattr(attempt.Converter, "convert", alone_only)
    return tried


def test_programs_that_clash_each_get_a_form_of_their_module(never_together):
    converted = convert({path: MANY[path] for path in ("net.py", "a.py", "b.py")})
    assert never_together == {("a.py", "b.py")}
    assert [output_of(converted, entry) for entry in ("a.py", "b.py")] == ["3.0\n", "6.0\n"]
    assert convert(converted) == converted


def test_a_module_that_stays_as_it_is_ties_no_programs_together(never_together):
    files = {path: f"import tools\n{MANY[path]}" for path in ("net.py", "a.py", "b.py")}
    conversion_of(files | {"tools.py": "", "c.py": f"import tools\n{PROGRAM}"})
    assert never_together == {("a.py", "b.py")}


@pytest.mark.parametrize(
    ("line", "is_program"),
    [("from kit.plain import f", False), ("from kit import y", True), ("import kit.plain", True)],
)
def test_passing_through_a_package_is_no_use_of_its_tensorflow(line, is_program):
    files = {"kit/__init__.py": PROGRAM, "kit/plain.py": "f = 1\n", "script.py": f"{line}\n"}
    (program,) = conversion_of(files).programs
    assert program.entry == ("script.py" if is_program else "kit/__init__.py")


@needs_cores
def test_all_cores_and_any_hash_seed_give_the_bytes_of_one_core(tmp_path):
    write_tree(tmp_path / "old", MANY | {"requirements.txt": "tensorflow==1.15\n"})
    command, core = "tf2migrate convert old --out", min(os.sched_getaffinity(0))
    one = run(f"taskset -c {core} {command} one", tmp_path, status=1, PYTHONHASHSEED="1")
    every = run(f"{command} all", tmp_path, status=1, PYTHONHASHSEED="2")
    assert "7 converted, 1 refused" in one.stdout
    assert one.stdout == every.stdout
    assert read_tree(tmp_path / "one") == read_tree(tmp_path / "all")


@needs_cores
def test_workers_end_when_the_command_is_killed():
    script = (
        "import time\n"
        "from tf2migrate.engine.workers import workers\n"
        "def work(*_): print(flush=True); time.sleep(120)\n"
        "with workers(None, 4) as each: list(each(work, range(4)))"
    )
    with Popen([sys.executable, "-c", script], stdout=PIPE) as process:
        assert process.stdout.readline()
        process.send_signal(signal.SIGKILL)
        process.communicate(timeout=60)  # The pipe closes when the last worker has gone.
    assert process.returncode == -signal.SIGKILL


@needs_cores
def test_a_daemon_process_converts_without_workers():
    with get_context("fork").Pool(1) as pool:
        conversion = pool.apply(conversion_of, [MANY])
    assert sum(program.status is Status.CONVERTED for program in conversion.programs) == 7


def test_helpers_count_as_part_of_a_block_in_each_entry_of_a_joint_analysis():
    model = textwrap.dedent("""
        import tensorflow as tf

        def linear(x, name):
            w = tf.get_variable(name, initializer=2.0)
            return x * w, w

        class Model:
            def __init__(self):
                self.x = tf.placeholder(tf.float32, [])
                layers = [self.x, None, None]
                for i in range(1, 3):
                    layers[i], _ = linear(layers[i - 1], f"w{i}")
                _, self.hidden, self.out = layers
                self.sess = tf.Session()
                self.sess.run(tf.global_variables_initializer())
    """)
    start = "from model import Model\nm = Model()\n"
    files = {
        "model.py": model,
        "first.py": f"{start}print(m.sess.run(m.out, {{m.x: 1}}))\n",
        "second.py": f"{start}print(m.sess.run(m.out, {{m.hidden: 5}}))\n",
    }
    converted = convert(files)
    assert converted.keys() == {*files, "tf2_support.py"}
    assert [output_of(converted, e).strip() for e in ("first.py", "second.py")] == ["4.0", "10.0"]
