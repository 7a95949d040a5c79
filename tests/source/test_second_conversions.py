"""An output folder gathers conversions: none takes away what another wrote."""

import json

import pytest

import tf2migrate
from tf2migrate import Program, Status
from tf2migrate.source.out_folder import OutFolder
from trees import read_tree, write_tree

PROGRAM = """\
import tensorflow as tf
w = tf.Variable(1.0)
train = tf.train.{}(0.5).minimize(w * w)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    sess.run(train)
    print(sess.run(w))
"""
A, B = PROGRAM.format("AdamOptimizer"), PROGRAM.format("AdagradOptimizer")


def code(folder):
    return {path: text for path, text in read_tree(folder).items() if path.endswith(".py")}


def definitions(text):
    return {line for line in text.splitlines() if line.startswith((b"class ", b"def "))}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_tree(tmp_path, {"old/a.py": A, "old/b.py": B, "one/a.py": A, "two/b.py": B})


@pytest.mark.parametrize(
    "runs",
    [
        [("one", []), ("two", [])],
        [("old", ["a.py"]), ("old", ["b.py"])],
        [("old/a.py", []), ("old/b.py", [])],
        [("old", []), ("old", ["b.py"]), ("old/a.py", [])],
    ],
    ids=["inputs", "entries", "files", "all, then each"],
)
@pytest.mark.parametrize(
    ("bridge", "shared"), [("none", "tf2_support.py"), ("all", "tf1_bridge.py")]
)
def test_runs_add_up_to_what_one_run_gives(tmp_path, runs, bridge, shared):
    tf2migrate.convert("old", out="together", bridge=bridge)
    for path, entries in runs * 2:
        assert not tf2migrate.convert(path, out="new", entries=entries, bridge=bridge).originals
    new, together = code(tmp_path / "new"), code(tmp_path / "together")
    assert definitions(new.pop(shared)) == definitions(together.pop(shared)) != set()
    assert new == together


def test_requirements_keep_what_the_first_entry_needs(tmp_path):
    write_tree(tmp_path, {"old/requirements.txt": "tensorflow==1.15\n"})
    tf2migrate.convert("old", out="new", entries=["a.py"], bridge="all")
    tf2migrate.convert("old", out="new", entries=["b.py"])
    assert "tf-slim" in (tmp_path / "new/requirements.txt").read_text()


def test_another_inputs_file_of_the_same_name_is_not_replaced(tmp_path):
    write_tree(tmp_path, {"two/a.py": B})
    tf2migrate.convert("one", out="new")
    before = read_tree(tmp_path / "new")
    with pytest.raises(tf2migrate.Tf2MigrateError, match="a.py is in the way: it came from .*one"):
        tf2migrate.convert("two", out="new")
    assert read_tree(tmp_path / "new") == before


def test_a_module_is_not_taken_from_the_program_that_it_was_converted_for(tmp_path):
    module = "import tensorflow as tf\ndef loss(w):\n    return tf.log(w)\n"
    a = "import lib\n" + A.replace("w * w", "lib.loss(w)")
    write_tree(tmp_path, {"old/lib.py": module, "old/a.py": a, "old/b.py": "import lib\n" + B})
    tf2migrate.convert("old/a.py", out="new")
    with pytest.raises(tf2migrate.Tf2MigrateError, match="lib.py is in the way: a.py needs it"):
        tf2migrate.convert("old/b.py", out="new", bridge="all")


def test_a_repeated_run_follows_its_own_input_only(tmp_path):
    tf2migrate.convert("two", out="new")
    tf2migrate.convert("one", out="new")
    (tmp_path / "one/a.py").rename(tmp_path / "one/c.py")
    tf2migrate.convert("one", out="new")
    assert code(tmp_path / "new").keys() == {"b.py", "c.py", "tf2_support.py"}


def test_a_folder_of_version_1_loses_nothing(tmp_path):
    tf2migrate.convert("old", out="new")
    manifest, first = tmp_path / "new/.tf2migrate-out.json", code(tmp_path / "new")
    files = {path: row["marks"] for path, row in json.loads(manifest.read_text())["files"].items()}
    manifest.write_text(json.dumps({"version": 1, "files": files}))
    write_tree(tmp_path, {"one/a.py": B})
    kept = tf2migrate.convert("one", out="new").originals
    assert code(kept) == {"a.py": first["a.py"]}
    assert first.items() - code(tmp_path / "new").items() == {("a.py", first["a.py"])}


def test_a_report_on_other_programs_is_kept_and_an_outdated_one_is_not(tmp_path):
    for entry, report in (("a.py", b"outdated"), ("a.py", b"on a"), ("b.py", b"on b")):
        out, program = OutFolder(tmp_path / "new"), Program(entry, (entry,), Status.CONVERTED, ())
        out.write(tmp_path / "old", [], None, [program], [entry])
        out.add("report.html", report)
    reports = {path: text for path, text in read_tree(out.path).items() if "report" in path}
    assert reports == {"report.html": b"on b", ".tf2migrate-originals/1/report.html": b"on a"}
