import ast
import importlib
import inspect
import pkgutil
import re
import subprocess
import sys
import textwrap
import types

import pytest
import tensorflow as tf

from tf2migrate import support
from tf2migrate.emit.shaking.features import FEATURES
from tf2migrate.emit.shaking.folding import folded
from tf2migrate.emit.shaking.layout import laid_out
from tf2migrate.emit.shaking.pieces import pieces_of
from tf2migrate.emit.shaking.uses import Use, asked_for, uses_in
from tf2migrate.emit.support_file import CannotExtend, support_text
from tf2migrate.emit.support_parts import find_part, imports_of, load_parts
from tf2migrate.emit.support_signatures import support_parameters
from tf2migrate.source import SourceFile
from whole_parts import PIECES, render_support

FORBIDDEN = r"compat\.v1|tf\.Graph\b|tensorflow\.(python|core)|tf_keras|tf_slim|class \w*Session"


def load(text):
    module = sys.modules["tf2_support"] = types.ModuleType("tf2_support")
    try:
        exec(text, vars(module))
    finally:
        del sys.modules["tf2_support"]
    return module


def test_every_part_is_found_without_reading_the_others():
    assert all(find_part(name) is part for name, part in load_parts().items())


def test_every_name_renders_to_a_clean_file_that_imports(tmp_path):
    for index, name in enumerate(sorted(load_parts())):
        text = render_support([name])
        assert hasattr(load(text), name)
        (tmp_path / f"part_{index}_{name}.py").write_text(text)
    whole = render_support(load_parts())
    (tmp_path / "whole.py").write_text(whole)
    assert not re.search(FORBIDDEN, whole)
    assert not any("tf2migrate" in found.module for found in imports_of(ast.parse(whole)))
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--select=F,I", "--no-cache"]
    done = subprocess.run([*command, "--line-length=100", tmp_path], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[:3000]


def test_each_piece_is_one_statement_with_names_of_its_own():
    names = [(piece.owner, name) for piece in PIECES for name in piece.names]
    assert len(names) == len(set(names)) and all(piece.names for piece in PIECES)
    for part in load_parts().values():
        assert "".join(piece.text for piece in pieces_of(part)).endswith(part.lines[-1])
        assert all(found.module != "__future__" for found in part.imports)


def test_no_import_shadows_a_part_or_another_import():
    meanings = {}
    for part in load_parts().values():
        for found in part.imports:
            meaning = found.module.partition(".")[0], found.member
            assert meanings.setdefault(found.bound, meaning) == meaning
    assert not meanings.keys() & load_parts().keys()


def test_parameters_agree_with_python():
    for info in pkgutil.walk_packages(support.__path__, f"{support.__name__}."):
        module = importlib.import_module(info.name)
        for name in vars(module).keys() & load_parts().keys():
            if (parameters := support_parameters(name)) is not None:
                found = [text.strip("*") for text in parameters if text != "*"]
                real = inspect.signature(getattr(module, name)).parameters
                assert found == list(real), name


def test_parameters_of_methods():
    assert support_parameters("Saver.restore") == ["save_path"]
    assert support_parameters("store.unique_name") == ["name"]
    assert support_parameters("NadamOptimizer")[:2] == ["learning_rate", "beta1"]
    assert support_parameters("AdamOptimizer.apply_gradients")[-2:] == ["*", "learning_rate"]
    assert support_parameters("DatasetIterator.from_structure")[0] == "output_types"
    for name in ("absent", "Saver.absent", "Saver.last_checkpoints", "store", "Summary.Value"):
        assert support_parameters(name) is None


def test_only_what_is_used_is_written():
    text = render_support(["GradientDescentOptimizer"])
    assert "# A Keras weight" in text
    assert "class AdamOptimizer" not in text and "store" not in text
    with pytest.raises(ValueError, match="absent"):
        render_support(["absent"])


def uses(*files):
    return uses_in(SourceFile("a.py", f"from tf2_support import {text}".encode()) for text in files)


def parameters(text, name):
    node = ast.parse(text)
    for word in name.split("."):
        node = next(each for each in node.body if getattr(each, "name", None) == word)
    return [argument.arg for argument in ast.walk(node.args) if isinstance(argument, ast.arg)]


def private_attributes(text, context):
    nodes = (node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Attribute))
    own = (node for node in nodes if getattr(node.value, "id", "") in ("self", "store"))
    return {n.attr for n in own if re.match("_[a-z]", n.attr) and isinstance(n.ctx, context)}


def test_every_definition_is_whole_and_clean_with_its_fewest_options(tmp_path):
    stored = private_attributes("\n".join(p.text() for p in load_parts().values()), ast.Store)
    for index, name in enumerate(sorted(n for n in load_parts() if not n.startswith("_"))):
        members = (word for piece in pieces_of(load_parts()[name]) for word in piece.names)
        called = {Use(word, is_member=True) for word in members if not word.startswith("_")}
        text = support_text({Use(name, is_import=True), *called})
        assert hasattr(load(text), name)
        assert support_text(called, text) == text, name
        lacking = private_attributes(text, ast.Load) & stored - private_attributes(text, ast.Store)
        assert not {word for word in lacking if not re.search(rf"\n    (def )?{word}\b", text)}, (
            name
        )
        (tmp_path / f"part_{index}_{name}.py").write_text(text)
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--select=F,I,E501"]
    options = [
        "--ignore=F841",
        "--no-cache",
        "--line-length=100",
        "--output-format=concise",
        tmp_path,
    ]
    done = subprocess.run([*command, *options], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[:3000]


def test_markers_name_what_exists():
    known = {piece.label for piece in PIECES} | FEATURES.keys()
    known |= {f"{piece.label}({name})" for piece in PIECES for name in piece.optional}
    markers = (marker for piece in PIECES for marker in piece.markers)
    assert {condition for marker in markers for condition in marker.split(", ")} <= known


def test_methods_and_options_that_nothing_reaches_are_left_out():
    text = support_text(uses("LSTMCell, Saver\nLSTMCell(3, cell_clip=1.0)\nSaver().restore('a')"))
    assert parameters(text, "LSTMCell.__init__") == [
        "self",
        "num_units",
        "cell_clip",
        "forget_bias",
    ]
    assert "def restore" in text and "def save" not in text and "num_proj" not in text
    with pytest.raises(TypeError):  # No argument slips into the place of another.
        load(text).LSTMCell(3, True)


@pytest.mark.parametrize(
    ("program", "more", "definition"),
    [
        ("build", "with tf.device('/cpu:0'): pass", "def _on_open_device"),
        (
            "run_step\ntf.nn.sparse_softmax_cross_entropy",
            "tf.io.VarLenFeature",
            "class SparseValue",
        ),
        (
            "run_step\nadam.apply_gradients(zip(tape.gradient(loss, weights), weights))",
            "slopes = tape.gradient(loss, weights)",
            "class SlicesValue",
        ),
        ("slim_conv2d", "from tf2_support import arg_scope", "@add_arg_scope\ndef slim_conv2d"),
        ("Saver\nSaver().save('a')\nif step % args.save: pass", "f(x.save)", "latest_filename"),
        (
            "Saver\nSaver().save('a')\nclass A:\n  def save(self): f(self.save)",
            "class B:\n  def run(self): f(self.save)",
            "latest_filename",
        ),
        ("mean_squared_error", "mean_squared_error(a, b, reduction=c)", "Reduction.MEAN"),
        ("AdamOptimizer", "AdamOptimizer(name=c)", "super().__init__(name,"),
        ("store, trace_once, keeps_state", "store.reset(), graph.as_default()", "def reset"),
    ],
)
@pytest.mark.parametrize("edit", ["", "\n\nMINE = 1\n"])
def test_a_feature_comes_with_the_program_that_needs_it(program, more, definition, edit):
    small = support_text(uses(program)) + edit
    grown = support_text(uses(f"{program}\n{more}"), small)
    assert definition not in small and definition in grown and grown.endswith(edit)
    assert support_text(uses(program), grown) == grown
    assert definition in support_text(uses("div"), grown)
    assert hasattr(load(grown), re.match(r"\w+", program)[0])


def test_code_that_is_out_of_sight_may_fetch_anything():
    module = load(support_text(uses("to_numpy") | asked_for(["*"])))
    rows = tf.IndexedSlices(tf.ones([1]), tf.constant([2]), tf.constant([3]))
    fetched = module.to_numpy([rows, tf.sparse.from_dense([0, 5])])
    assert [each.values.tolist() for each in fetched] == [[1.0], [5]]


def test_a_class_that_is_mixed_into_a_librarys_keeps_the_methods_that_the_library_calls():
    assert "def train_step" in support_text(uses("compile_model"))


@pytest.mark.parametrize(
    "files",
    [
        ["LSTMCell\nLSTMCell(3, False, None, None, 2)"],
        ["LSTMCell as Cell\nCell(3, num_proj=2)"],
        ["LSTMCell\nLSTMCell(3, **options)"],
        ["LSTMCell\nLSTMCell(*arguments)"],
        ["LSTMCell\nmake = LSTMCell"],
        ["LSTMCell\nclass Mine(LSTMCell): pass"],
        ["LSTMCell\ntype(LSTMCell(3))(3, num_proj=2)"],
        ["LSTMCell\nLSTMCell(3).__class__(3, num_proj=2)"],
        ["LSTMCell\nprint(LSTMCell(3)._num_proj)"],
        ["LSTMCell\nfor name in ['_num_proj']: getattr(LSTMCell(3), name)"],
        ["LSTMCell\nprint('{0._num_proj:d}'.format(LSTMCell(3)))"],
        ["LSTMCell\ncode = '1 + LSTMCell(3)._num_proj'\neval(code)"],
        ["LSTMCell\nLSTMCell.__init__(cell, 3, num_proj=2)"],
        ["LSTMCell", "store\nimport cells\ncells.LSTMCell(3, num_proj=2)"],
        ["LSTMCell", "store\nfrom cells import LSTMCell as Cell\nCell(3, num_proj=2)"],
    ],
)
def test_an_option_stays_however_it_may_be_reached(files):
    assert load(support_text(uses(*files))).LSTMCell(3, num_proj=2).output_size == 2


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("if a:\n    f()\nelif x:\n    g()\nelse:\n    h()", "if x:\n    g()\nelse:\n    h()"),
        (
            "if x:\n    f()\nelif a is None:\n    g()\nelse:\n    h()",
            "if x:\n    f()\nelse:\n    g()",
        ),
        ("if x:\n    f()\nelif a:\n    g()\nreturn x", "if x:\n    f()\nreturn x"),
        ("if not a:\n    # Why.\n    return x\nreturn a.b", "# Why.\nreturn x"),
        ("return (a or x + 1) * 2", "return (x + 1) * 2"),
        ("return x or a", "return x or None"),
        ("return 1 if f() and a else 2", "return 1 if f() and None else 2"),
        ("a = a or x\nreturn f(a)", "a = x\nreturn f(a)"),
        ("b = a is not None\nreturn f(b)", "return f(False)"),
        ("def g():\n    return 1\n\nreturn g() if a else x", "return x"),
        ("b = f(x)\nif a:\n    g(b)\nreturn b", "return f(x)"),
        ("for item in a or ():\n    f(item)\nreturn x", "return x"),
        ("while x:\n    x = f(a)\n    a = 1", None),
        ("g = lambda: a\na = 1\nreturn g()", None),
        ("if x:\n    a = 1\nreturn a", None),
        ("return x * a", None),
    ],
)
def test_folding_an_option_that_is_none(body, expected):
    def function(text):
        return "def run(x, a=None):\n" + textwrap.indent(text, "    ") + "\n"

    text, needed = folded(function(body), {"a": "None"})
    assert needed == (set() if expected else {"a"})
    assert not expected or laid_out(text, function(body)) == function(expected)


FIRST = "div, store\nstore.variable(1.0)\nstore.get_variable('v', [1])"
LATER = "Saver, store\nstore.variable_scope('a')\nstore.variable(1.0, False)\nSaver().save('a')"


def test_an_untouched_file_grows_into_that_of_both_programs():
    both = support_text(uses(FIRST) | uses(LATER))
    assert support_text(uses(LATER), support_text(uses(FIRST))) == both
    assert support_text(uses(FIRST), both) == both


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_edited_file_keeps_its_edits_and_grows(newline):
    first = support_text(uses(FIRST)).replace("round down", "are floored, é")
    first = first.replace(
        "def _claim(self, name: str)", "def _claim(\n        self, name: str\n    )"
    )
    edited = (first + "\n\nMINE = 1  # no final newline").replace("\n", newline)
    assert support_text(uses(FIRST), edited) == edited
    text = support_text(uses(LATER), edited)
    assert "are floored, é" in text and text.count("\n") == text.count(newline)
    assert support_text(uses(LATER), text) == text
    module = load(text)
    with module.store.variable_scope("layer"):
        assert module.store.get_variable("w", [2]).name == "layer/w:0"
    assert not module.store.variable(1.0, False).trainable
    assert module.MINE == 1 and hasattr(module.Saver(), "save")


def test_everything_can_be_added_to_an_edited_file():
    edited = support_text(uses(FIRST)) + "\n\nMINE = 1\n"
    wanted = {Use(name, is_open=True, is_import=True) for name in load_parts()}
    assert load_parts().keys() | {"MINE"} <= vars(load(support_text(wanted, edited))).keys()


@pytest.mark.parametrize("new", ['"Weight")', '"Variable")  # Mine.'])
def test_an_edit_is_never_overwritten(new):
    edited = support_text(uses(FIRST)).replace('"Variable")', new)
    with pytest.raises(CannotExtend):
        support_text(uses(LATER), edited)
