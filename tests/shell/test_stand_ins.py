import json
import sys

from commands import run
from tf2migrate.api.stand_ins import runnable
from trees import read_tree, write_tree


def test_python3_is_verified_where_it_is(tmp_path):
    write_tree(tmp_path, {"main.py": "print(1)", "unused.py": "print 1"})
    with runnable(tmp_path, "main.py", port=True) as program:
        assert program == (tmp_path, ())


def test_a_python2_notebook_runs_as_a_script_with_its_modules_and_data(tmp_path):
    cells = ["%matplotlib inline\nimport model", "print open('../../data/x.txt').read()"]
    notebook = json.dumps({"cells": [{"cell_type": "code", "source": cell} for cell in cells]})
    files = {"old/sub/a.ipynb": notebook, "old/sub/model.py": "print 'model'", "data/x.txt": "x"}
    before = read_tree(write_tree(tmp_path, files))
    with runnable(tmp_path / "old", "sub/a.ipynb", port=True) as program:
        assert run([sys.executable, "a.ipynb.py"], program.path / "sub").stdout == "model\nx\n"
        assert "Python 2" in program.warnings[1]
    assert read_tree(tmp_path) == before
