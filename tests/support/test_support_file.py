import ast
import importlib
import inspect
import pkgutil
import re
import subprocess
import sys
import types

import pytest

from tf2migrate import support
from tf2migrate.emit.support_file import render_support, support_names, support_parameters
from tf2migrate.emit.support_parts import find_part, imports_of, load_parts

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
    for index, name in enumerate(sorted(support_names())):
        text = render_support([name])
        assert hasattr(load(text), name)
        (tmp_path / f"part_{index}_{name}.py").write_text(text)
    whole = render_support(support_names())
    (tmp_path / "whole.py").write_text(whole)
    assert not re.search(FORBIDDEN, whole)
    assert not any("tf2migrate" in found.module for found in imports_of(ast.parse(whole)))
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--select=F,I", "--no-cache"]
    done = subprocess.run([*command, "--line-length=100", tmp_path], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[:3000]


def test_no_import_shadows_a_part_or_another_import():
    meanings = {}
    for part in load_parts().values():
        for found in part.imports:
            meaning = found.module.partition(".")[0], found.member
            assert meanings.setdefault(found.bound, meaning) == meaning
    assert not meanings.keys() & support_names()


def test_parameters_agree_with_python():
    for info in pkgutil.iter_modules(support.__path__):
        module = importlib.import_module(f"{support.__name__}.{info.name}")
        for name in vars(module).keys() & support_names():
            if (parameters := support_parameters(name)) is not None:
                found = [text.strip("*").partition("=")[0] for text in parameters if text != "*"]
                real = inspect.signature(getattr(module, name)).parameters
                assert found == list(real), name


def test_parameters_of_methods():
    assert support_parameters("Saver.restore") == ["save_path"]
    assert support_parameters("store.unique_name") == ["name"]
    assert support_parameters("NadamOptimizer")[:2] == ["learning_rate=0.001", "beta1=0.9"]
    assert support_parameters("AdamOptimizer.apply_gradients")[-2:] == ["*", "learning_rate=None"]
    assert support_parameters("DatasetIterator.from_structure")[0] == "output_types"
    for name in ("absent", "Saver.absent", "Saver.last_checkpoints", "store", "Summary.Value"):
        assert support_parameters(name) is None


def test_only_what_is_used_is_written():
    text = render_support(["GradientDescentOptimizer"])
    assert "# A Keras weight" in text
    assert "class AdamOptimizer" not in text and "store" not in text
    with pytest.raises(ValueError, match="absent"):
        render_support(["absent"])


def test_the_store_loses_methods_only_when_all_uses_are_known():
    small = load(render_support(["store.variable"])).store
    assert small.variable(2.0, name="w").name == "w:0"
    assert not hasattr(small, "get_variable")
    for names in (["store"], ["store.current"], ["VariableStore", "store.variable"]):
        assert hasattr(load(render_support(names)).store, "get_variable")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_edited_file_is_kept_and_completed(newline):
    edited = render_support(["store.variable", "div"]).replace("round down", "are floored, é")
    edited = (edited + "\n\nMINE = 1  # no final newline").replace("\n", newline)
    assert render_support(["div", "store.variable"], edited) == edited
    names = ["store.get_variable", "store.variable_scope", "Saver", "div"]
    text = render_support(names, edited)
    remaining = iter(text.split(newline))
    assert all(line in remaining for line in edited.split(newline))
    assert text.count("def div(") == 1 and text.count("\n") == text.count(newline)
    assert render_support(names, text) == text
    module = load(text)
    with module.store.variable_scope("layer"):
        assert module.store.get_variable("w", [2]).name == "layer/w:0"
    assert module.Saver().last_checkpoints == []


def test_any_name_can_be_added_to_a_file_with_a_small_store():
    existing = render_support(["store.unique_name"])
    module = load(render_support(support_names(), existing))
    assert support_names() <= vars(module).keys()
    assert module.store.get_or_create_global_step().name == "global_step:0"
