import json

from tf2migrate.api.stand_ins import stand_ins
from trees import write_tree


def test_python3_needs_no_stand_in(tmp_path):
    write_tree(tmp_path, {"main.py": "print(1)", "unused.py": "print 1"})
    assert stand_ins(tmp_path, "main.py", port=True) == ({}, [])


def test_only_the_code_of_a_python2_notebook_is_replaced(tmp_path):
    cells = ["%matplotlib inline\nimport model", "print open('data.txt').read()"]
    notebook = json.dumps({"cells": [{"cell_type": "code", "source": cell} for cell in cells]})
    write_tree(tmp_path, {"sub/a.ipynb": notebook, "sub/model.py": "print 1", "sub/data.txt": "x"})
    files, warnings = stand_ins(tmp_path, "sub/a.ipynb", port=True)
    assert set(files) == {"sub/a.ipynb.py", "sub/model.py"}
    assert files["sub/model.py"] == b"print(1)"
    assert "Python 2" in warnings[1]
