"""No TF1 name passes through unnoticed, and no rule names something that does not exist."""

import ast
import pkgutil
import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

from tf2migrate.engine.catalog import Catalog, load_rules
from whole_parts import render_support

ROOT = Path(__file__).parents[2]
REFERENCE = SimpleNamespace(**runpy.run_path(str(ROOT / "tools/rule_reference.py")))
CATALOG = Catalog(load_rules(), True, ())
LIBRARY_RENAMES = {
    name: symbol.reference
    for name, symbol in CATALOG.symbols.items()
    if symbol.rule.id in ("moved-library-name", "python2-names") and "keras." not in name
    if symbol.reference
}


def test_each_public_symbol_is_unchanged_converted_or_manual():
    names = REFERENCE.public_names(CATALOG)
    assert len(names) > 2000
    assert [name for name in names if not REFERENCE.fate(CATALOG, name)] == []


@pytest.mark.parametrize(
    ("name", "fate"),
    [
        ("tf.tanh", "unchanged"),
        ("tf.log", "converted"),
        ("tf.contrib.slim.conv2d", "converted"),
        ("tf.contrib.tpu.rewrite", "manual"),
        ("tf.never_existed", None),
    ],
)
def test_fates_are_told_apart(name, fate):
    assert REFERENCE.fate(CATALOG, name) == fate


def test_each_support_name_in_a_rule_exists():
    texts = [symbol.reference or "" for symbol in CATALOG.symbols.values()]
    for path in ROOT.glob("rules/**/*.py"):
        nodes = ast.walk(ast.parse(path.read_text()))
        texts += [n.value for n in nodes if isinstance(getattr(n, "value", None), str)]
    pattern = re.compile(r"(?<![\w.])support\.((?:store\.)?\w*[^\W_])\b")
    names = {name for text in texts for name in pattern.findall(text)}
    assert len(names) > 100
    compile(render_support(names), "tf2_support.py", "exec")


def exists(dotted):
    try:
        pkgutil.resolve_name(dotted)
    except (ImportError, AttributeError):
        return False
    return True


def test_only_library_names_that_fail_are_renamed_and_to_ones_that_exist():
    installed = {old: new for old, new in LIBRARY_RENAMES.items() if exists(old.partition(".")[0])}
    assert [old for old in installed if exists(old)] == []
    successors = (
        re.sub(r"^np\.", "numpy.", new.strip("(-)").removeprefix("import:"))
        for new in installed.values()
    )
    assert [new for new in successors if not exists(new) and not exists(f"builtins.{new}")] == []


def test_the_reference_page_is_current():
    assert REFERENCE.PAGE.read_text() == REFERENCE.page(), "Run `python tools/rule_reference.py`."
