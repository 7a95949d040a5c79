import ast
import json

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from tf2migrate.source import SourceError, SourceFile


def notebook(*sources):
    output = new_output("stream", text="loss 0.5 é\n")
    cells = [new_markdown_cell("# Title"), *(new_code_cell(s, outputs=[output]) for s in sources)]
    return SourceFile("a.ipynb", nbformat.writes(new_notebook(cells=cells)).encode())


def code_cells(raw):
    content = nbformat.reads(raw.decode(), as_version=4)
    nbformat.validate(content)
    return [cell.source for cell in content.cells if cell.cell_type == "code"]


def test_only_the_edited_source_changes():
    source = notebook("a = 1\nb = 'é'", "c = 3\n")
    assert source.encode(source.text) == source.raw
    assert source.encode(source.text.replace("a = 1", "a = 22")) == source.raw.replace(
        b"a = 1", b"a = 22"
    )


@pytest.mark.parametrize(
    "cell",
    [
        "%matplotlib inline\nold = 1",
        "%%time\nold = 1",
        "%time old = f(1)",
        "%timeit -n 3 f(old)",
        'if old:\n    !echo "it\'s" (here',
        "files = !ls\nold = 1",
        "np.sum?\nold = 1",
        "!pip install a \\\n    b\nold = 1",
        "pip install a\nold = 1",
        "old = (5\n  % 2)\ns = '''\n!not magic\n'''",
        "    old = 1\n    other = 2",
    ],
)
def test_magics_survive_an_edit_of_their_cell(cell):
    source = notebook(cell)
    assert not source.was_python2
    assert "old" in {node.id for node in ast.walk(source.tree) if isinstance(node, ast.Name)}
    edited = code_cells(source.encode(source.text.replace("old", "new")))
    assert edited == [cell.replace("old", "new").replace("    new = 1\n    ", "new = 1\n")]


def test_an_edited_notebook_no_longer_asks_for_tensorflow1():
    setup = "%tensorflow_version {}\n!pip -q install '{}' tqdm==4.1\n!echo tensorflow==1.4"
    source = notebook(setup.format("1.x", "tensorflow-gpu==1.15.0"), "old = 1")
    edited = code_cells(source.encode(source.text.replace("old", "new")))
    assert edited == [setup.format("2.x", "tensorflow>=2.20"), "new = 1"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('!pip install "tensorflow>=1.15,<2"', '!pip install "tensorflow>=2.20"'),
        ("%pip install tensorflow-gpu  # GPU", '%pip install "tensorflow>=2.20"  # GPU'),
        ("pip install tensorflow==1.* > log", 'pip install "tensorflow>=2.20" > log'),
        (
            "!python -m pip install keras==2.2.4 \\\n  numpy==1.16.4 tqdm==4.1 -r six.txt",
            '!python -m pip install "keras>=2.2.4" \\\n  "numpy>=1.16.4,<2.6" tqdm==4.1 -r six.txt',
        ),
        (
            "%%bash\npip uninstall -y tensorflow && conda install -y tensorflow=1.14",
            '%%bash\npip uninstall -y tensorflow && conda install -y "tensorflow>=2.20"',
        ),
        ("note = 'pip install tensorflow==1.4'", "note = 'pip install tensorflow==1.4'"),
    ],
)
def test_install_commands_get_the_pins_that_requirements_get(before, after):
    source = notebook(before, "old = 1")
    assert code_cells(source.encode(source.text.replace("old", "new"))) == [after, "new = 1"]


@pytest.mark.parametrize(
    ("cell", "code"),
    [
        ("load_ext tensorboard", ""),
        ("tensorboard --logdir runs", ""),
        ("matplotlib inline\n", ""),
        ("ls -l", ""),
        ("pwd", ""),
        ("time a = f(1)", "a = f(1)"),
        ("run if a else b", "run if a else b"),
        ("ls = 1", "ls = 1"),
        (">>> if a:\n...     b\n...\n>>> c", "if a:\n    b\nc"),
        ("In [1]: if a:\n   ...:     b", "if a:\n    b"),
    ],
)
def test_cells_are_read_as_ipython_reads_them(cell, code):
    source = notebook(cell, "old = 1")
    statements = [ast.unparse(node) for node in source.tree.body[:-1]]
    assert "\n".join(text for text in statements if "ipython: " not in text) == code
    assert code_cells(source.encode(source.text.replace("old", "new"))) == [cell, "new = 1"]


def test_every_worksheet_of_an_old_notebook_is_read():
    sheets = [{"cells": [{"cell_type": "code", "input": [code]}]} for code in ("a = 1", "old = a")]
    source = SourceFile("a.ipynb", json.dumps({"worksheets": sheets}).encode())
    assert source.encode(source.text.replace("old", "new")) == source.raw.replace(b"old", b"new")
    assert ast.unparse(source.tree) == "a = 1\nold = a"


def test_cells_in_other_languages_are_left_out():
    source = notebook("%%bash\nfor f in *; do echo $f; done", "a = 1")
    assert len(source.tree.body) == 1
    assert code_cells(source.encode(source.text + "b = 2\n"))[1] == "a = 1\nb = 2"


def test_new_imports_go_into_the_first_cell_below_its_cell_magic():
    source = notebook("%%time\na = 1", "b = 2")
    assert code_cells(source.encode("import os\n" + source.text)) == [
        "%%time\nimport os\na = 1",
        "b = 2",
    ]


def test_a_timed_statement_that_grew_loses_only_its_timer():
    source = notebook("%time a = f(1)")
    assert code_cells(source.encode(source.text.replace("f(1)", "f(\n    1)"))) == [
        "a = f(\n    1)"
    ]


def test_a_boundary_moved_into_a_function_never_cuts_it():
    source = notebook("a = 1", "b = 2", "c = 3")
    first, a, second, b, third, c = source.lines
    moved = f"{first}def f():\n    {a}    {second}    {b}{third}{c}"
    assert code_cells(source.encode(moved)) == ["def f():\n    a = 1\n    b = 2", "", "c = 3"]


def test_a_boundary_dropped_with_its_statement_is_recovered():
    source = notebook("a = 1", "gone = 0\nb = 2", "c = 3")
    kept = source.lines[:2] + source.lines[4:]
    assert code_cells(source.encode("".join(kept))) == ["a = 1", "b = 2", "c = 3"]


def test_statements_keep_their_order_when_boundaries_swap():
    source = notebook("a = 1", "b = 2", "c = 3")
    swapped = source.lines[:2] + source.lines[4:] + source.lines[2:4]
    assert "\n".join(code_cells(source.encode("".join(swapped)))).split("\n")[-2:] == [
        "c = 3",
        "b = 2",
    ]


def test_positions_lead_to_the_cell_and_into_the_json():
    source = notebook("a = 1", 'b = 2\nc = "é"; target()')
    span = source.span(source.tree.body[-1])
    assert source.cell_position(span.line) == (3, 2)
    saved = source.span_in_file(span)
    line = source.raw.decode().split("\n")[saved.line - 1]
    assert line[saved.column - 1 : saved.end_column - 1] == "target()"


@pytest.mark.parametrize(
    "content",
    [
        {"cells": [{"cell_type": "code", "source": "print 'a'\r\nb = 1"}]},
        {"worksheets": [{"cells": [{"cell_type": "code", "input": ["print 'a'\n", "b = 1"]}]}]},
    ],
)
def test_compact_and_old_notebooks_in_python2(content):
    source = SourceFile("a.ipynb", json.dumps(content, separators=(",", ":")).encode())
    assert source.encode(source.text) == source.raw.replace(b"print 'a'", b"print('a')")


def test_a_notebook_for_another_kernel_has_no_code():
    metadata = {"kernelspec": {"language": "R"}}
    content = {"metadata": metadata, "cells": [{"cell_type": "code", "source": "a <- 1"}]}
    assert SourceFile("a.ipynb", json.dumps(content).encode()).text == ""


@pytest.mark.parametrize(
    "raw",
    [b"", b"[]", b'{"cells": [', b'{"cells": [1]}', b'{"cells": 5}', b"\xff", b"[" * 99_999]
    + [b'{"cells": [{"cell_type": "Code", "source": ""}]}'],
    ids=range(8),
)
def test_broken_notebooks_are_refused(raw):
    with pytest.raises(SourceError, match="not a valid notebook"):
        SourceFile("a.ipynb", raw)


@pytest.mark.parametrize("head", ["    \n", "    # left by a block that went\n"])
def test_a_cell_never_starts_with_an_indent_that_ipython_would_strip(head):
    loop = "for i in a:\n    b()\n"
    cells = [{"cell_type": "code", "source": f"    \n{loop}"}]
    source = SourceFile("a.ipynb", json.dumps({"cells": cells}).encode())
    saved = source.encode(source.text.replace(f"    \n{loop}", f"{head}{loop}c()\n"))
    assert json.loads(saved)["cells"][0]["source"] == f"{head.lstrip()}{loop}c()\n"
