"""Python 2 that parses as Python 3, and fails only when it runs."""

import ast
import re
from collections.abc import Iterator

from tf2migrate.rule import Editor, Example, Program, Rule
from tf2migrate_rules.convert.libraries.library_uses import Uses, files_of
from tf2migrate_rules.convert.libraries.moved_libraries import NUMPY
from tf2migrate_rules.convert.python2.evidence import MODULES

rule = Rule(
    "python2-names",
    "Python 3 has no such name. It is replaced by its successor.",
    """
    Built-ins such as `xrange`, the `iter*` and `has_key` methods of dicts, and renamed modules such
    as `cPickle`. A name that the file defines, or tries under `except NameError`, is left alone.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf
            import cPickle
            import sys

            reload(sys)
            sys.setdefaultencoding("utf8")
            sizes = cPickle.loads(cPickle.dumps({"a": iter([2]).next()}))
            for name, size in sizes.iteritems():
                print(sizes.has_key(name), reduce(max, xrange(size)))
            """,
            """
            import tensorflow as tf
            import pickle as cPickle
            import sys
            import functools
            import importlib

            importlib.reload(sys)
            sizes = cPickle.loads(cPickle.dumps({"a": next(iter([2]))}))
            for name, size in sizes.items():
                print((name in sizes), functools.reduce(max, range(size)))
            """,
        )
    ],
)

_BUILT_INS = {
    "xrange": "range",
    "unicode": "str",
    "basestring": "str",
    "unichr": "chr",
    "long": "int",
    "raw_input": "input",
    "reduce": "import:functools:reduce",
    "reload": "import:importlib:reload",
}
_METHODS = {
    f"{prefix}{name}": name for prefix in ("iter", "view") for name in ("items", "keys", "values")
}
_ITERATORS = ("iter", "walk", "cycle", "reader", "open", "izip")
_ANY_OLD_NAME = re.compile(rf"\b({'|'.join([*_BUILT_INS, *_METHODS, *MODULES])}|has_key)\b")
rule.rename({"itertools.izip": "zip", "itertools.imap": "map", "itertools.ifilter": "filter"})
rule.rename({"itertools.izip_longest": "import:itertools:zip_longest"})
for _module, _names in (("request", "urlopen urlretrieve"), ("parse", "quote unquote urlencode")):
    rule.rename({f"urllib.{name}": f"import:urllib.{_module}:{name}" for name in _names.split()})
for _module, _names in (("request", "urlopen Request"), ("error", "HTTPError URLError")):
    rule.rename({f"urllib2.{name}": f"import:urllib.{_module}:{name}" for name in _names.split()})
rule.manual(["urllib2"], "Python 3 has it in `urllib.request` or `urllib.error`.")


def _bound_names(editor: Editor) -> Iterator[str]:
    nodes = editor.source.nodes
    yield from (name.id for name in nodes(ast.Name) if type(name.ctx) is ast.Store)
    yield from (parameter.arg for parameter in nodes(ast.arg))
    yield from (function.name for function in nodes(ast.FunctionDef))
    yield from (cls.name for cls in nodes(ast.ClassDef))
    yield from (alias.asname or alias.name for alias in nodes(ast.alias))


def _allows_for_failure(editor: Editor, node: ast.AST) -> bool:
    """Whether the code already tells the two Pythons apart."""
    for outer in editor.ancestry(node):
        if isinstance(outer, ast.Try) and outer.handlers:
            caught = " ".join(ast.unparse(h.type) for h in outer.handlers if h.type)
            if isinstance(node, ast.stmt) or "NameError" in caught or "AttributeError" in caught:
                return True
        if isinstance(outer, ast.If | ast.IfExp):
            if any(word in ast.unparse(outer.test) for word in ("version_info", "PY2", "PY3")):
                return True
    return False


@rule.check
def replace_names(program: Program) -> None:
    files = [
        (frame, editor)
        for frame, editor in files_of(program)
        if "numpy" in frame.scope.star_imports or _ANY_OLD_NAME.search(editor.source.text)
    ]
    everywhere = files_of(program) if files else ()
    defined = {name for _, editor in everywhere for name in _bound_names(editor)}
    for frame, editor in files:
        names = dict(_BUILT_INS)
        if "numpy" in frame.scope.star_imports:
            names |= {old: new for old, new in NUMPY.items() if new.startswith("np.")}
        for name in (*_bound_names(editor), *frame.scope.cells):
            names.pop(name, None)
        for node in editor.parents:
            if _is_old(node, names, defined) and not _allows_for_failure(editor, node):
                _replace(editor, node, names)
                program.report(frame, node, rule.message)


def _is_iterator(origin: object) -> bool:
    if isinstance(origin, ast.FunctionDef):
        return any(isinstance(node, ast.Yield) for node in ast.walk(origin))
    if isinstance(origin, ast.Call):
        return ast.unparse(origin.func).rpartition(".")[2] in _ITERATORS
    return isinstance(origin, ast.GeneratorExp)


@rule.check
def replace_calls(program: Program) -> None:
    uses = Uses(program)
    for use in uses.named("next"):
        if use.call and use.receiver is not use.node and not use.args:
            origins = uses.origins(use.receiver)
            if origins and all(map(_is_iterator, origins)):
                use.replace("next({self})")
    for use in uses.named("file"):
        is_free = isinstance(use.node, ast.Name) and "file" not in _bound_names(use.editor)
        if is_free and "file" not in use.frame.scope.cells:
            use.rename("open")
    for use in uses.functions("sys", "setdefaultencoding"):
        statement = use.editor.parents[use.parent]
        if isinstance(statement, ast.Expr) and not _allows_for_failure(use.editor, statement):
            use.editor.remove(statement)
            use.report()


def _is_old(node: ast.AST, names: dict[str, str], defined: set[str]) -> bool:
    match node:
        case ast.Name(name):
            return name in names
        case ast.Call(ast.Attribute(attr=name), arguments) if name not in defined:
            return len(arguments) == 1 if name == "has_key" else name in _METHODS and not arguments
        case ast.Import(aliases):
            return any(alias.name in MODULES for alias in aliases)
        case ast.ImportFrom(module, _, 0):
            return module in MODULES
    return False


def _replace(editor: Editor, node: ast.AST, names: dict[str, str]) -> None:
    match node:
        case ast.Name(name):
            editor.replace(node, lambda _: editor.code(names[name]))
        case ast.Call(ast.Attribute(owner, "has_key"), [key]):
            is_simple = isinstance(key, ast.Name | ast.Constant | ast.Call | ast.Subscript)
            form = "({} in {})" if is_simple else "(({}) in {})"
            editor.replace(
                node, lambda view: form.format(editor.render(key, view), editor.render(owner, view))
            )
        case ast.Call(ast.Attribute(owner, name) as method):
            is_simple = isinstance(owner, ast.Name | ast.Attribute | ast.Call | ast.Subscript)
            form = "{}.{}" if is_simple else "({}).{}"
            editor.replace(
                method, lambda view: form.format(editor.render(owner, view), _METHODS[name])
            )
        case ast.Import(aliases):
            text = ", ".join(
                f"{MODULES[a.name]} as {a.asname or a.name}"
                if a.name in MODULES
                else ast.unparse(a)
                for a in aliases
            ).replace("pickle as pickle", "pickle")
            editor.rewrite(node, lambda _: [f"import {text}{editor.tail(node)}"])
        case ast.ImportFrom(str(module), aliases):
            line = f"from {MODULES[module]} import {', '.join(map(ast.unparse, aliases))}"
            editor.rewrite(node, lambda _: [line + editor.tail(node)])
