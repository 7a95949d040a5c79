"""A `%%writefile` cell converts as the file that it writes would."""

import json

import pytest

import tf2migrate
from commands import PROGRAM
from tf2migrate import Status
from trees import read_tree, write_tree

MODEL = "import tensorflow as tf\ndef model(x):\n    return tf.log(x)\n"
USES_MODEL = "from model import model\n" + PROGRAM.replace("tf.log", "model")


def notebook(*sources):
    cells = [{"cell_type": "code", "source": text.splitlines(True)} for text in sources]
    return json.dumps({"cells": cells}, indent=1)


def cells_of(path):
    return ["".join(cell["source"]) for cell in json.loads(path.read_bytes())["cells"]]


@pytest.mark.parametrize("header", ["%%writefile train.py\n", "%%python\n"])
def test_a_script_in_a_cell_is_converted(tmp_path, header):
    write_tree(tmp_path, {"a.ipynb": notebook(header + PROGRAM, "!python train.py")})
    done = tf2migrate.convert(tmp_path / "a.ipynb", in_place=True)
    assert [(p.entry, p.status) for p in done.programs] == [("a.ipynb", Status.CONVERTED)]
    assert {finding.span.path for finding in done.findings} == {"a.ipynb"}
    converted = tf2migrate.convert_source(PROGRAM).text
    assert cells_of(tmp_path / "a.ipynb") == [header + converted, "!python train.py"]
    assert not (tmp_path / "train.py").exists()


@pytest.mark.parametrize("was_run", [False, True])
def test_a_module_that_the_notebook_imports_is_converted_with_it(tmp_path, was_run):
    files = {"old/a.ipynb": notebook("%%writefile model.py\n" + MODEL, USES_MODEL)}
    files |= {"plain/model.py": MODEL, "plain/a.py": USES_MODEL}
    write_tree(tmp_path, files | ({"old/model.py": MODEL} if was_run else {}))
    for folder in ("old", "plain"):
        tf2migrate.convert(tmp_path / folder, in_place=True)
    model, main = ((tmp_path / "plain" / name).read_text() for name in ("model.py", "a.py"))
    assert cells_of(tmp_path / "old/a.ipynb") == ["%%writefile model.py\n" + model, main]
    assert read_tree(tmp_path).get("old/model.py") == (model.encode() if was_run else None)


@pytest.mark.parametrize(
    ("other", "files", "words"),
    [
        ("%%writefile -a train.py\nprint(1)", {}, "More than one cell"),
        ("pass", {"train.py": "print(1)"}, "not what this cell writes"),
        ("import tensorflow as tf\ntf.contrib.nothing.here()", {}, "In cell 2"),
    ],
)
def test_a_notebook_is_converted_whole_or_left_whole(tmp_path, other, files, words):
    write_tree(tmp_path, files | {"a.ipynb": notebook("%%writefile train.py\n" + PROGRAM, other)})
    done = tf2migrate.convert(tmp_path)
    assert [(p.entry, p.status) for p in done.programs] == [("a.ipynb", Status.REFUSED)]
    assert words in done.programs[0].findings[0].message
    assert done.changes == ()
