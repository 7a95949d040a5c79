"""What some code may do with the support file's names, told from its syntax alone."""

import ast
import re
from collections.abc import Container, Iterable, Iterator, Mapping
from typing import NamedTuple

from tf2migrate.analysis.finder import is_support_module
from tf2migrate.emit.shaking.features import features_in
from tf2migrate.emit.support_parts import find_part
from tf2migrate.plan.tree import callee_name, first_name, last_name
from tf2migrate.source import SourceFile

# An attribute of these is never one of the support file's.
_LIBRARIES = frozenset({"tensorflow", "numpy", "keras", "os", "re", "math", "time", "json", "sys"})
# Each with the place of the argument that is the name.
_BY_NAME = {"getattr": 1, "setattr": 1, "hasattr": 1, "attrgetter": 0, "methodcaller": 0}
_CALLABLE_PARTS = ("__init__", "__new__", "__func__", "__wrapped__")
_WITH_TYPES = {ast.Call, ast.arg, ast.AnnAssign, ast.FunctionDef, ast.AsyncFunctionDef}
ANY_CLASS = "__class__"  # Called, it makes an object of a class that the code does not name.
# Asked for where code that is out of sight gets an object, and may call any of its public methods.
ANY_MEMBER = "*"
_FIELD = re.compile(r"\{\w*([.\[][^{}:!]*)")  # In a format string, as in "{0.output_size}".


class Use(NamedTuple):
    """A mention of a definition, a method or an attribute, and the arguments that it may get."""

    name: str
    positional: int = 0
    keywords: frozenset[str] = frozenset()
    is_open: bool = False  # It is passed around, so it may be called with any arguments.
    is_member: bool = False  # It is of a method or an attribute, not of a top-level name.
    is_import: bool = False  # The definition of this name must be in the file.


def asked_for(names: Iterable[str]) -> set[Use]:
    """The definitions behind spellings such as "store.variable". The text shows which methods.

    Programs import no private name. Asking for one switches on the statements that it marks.
    With "run_step.*", code that is out of sight calls it.
    """
    uses: set[Use] = set()
    for name in names:
        first, is_open = name.partition(".")[0], name.endswith(ANY_MEMBER)
        if is_open:
            uses.add(Use(ANY_MEMBER, is_open=True, is_member=True))
        if first != ANY_MEMBER:
            uses.add(Use(first, is_open=is_open, is_import=not first.startswith("_")))
    return uses


def uses_in(files: Iterable[SourceFile]) -> set[Use]:
    """Of a program's files. One may get a name from another, so all share their imports."""
    sources = list(files)
    nodes = [node for source in sources for node in source.parents]
    froms = [node for node in nodes if isinstance(node, ast.ImportFrom)]
    aliases = [(node, alias) for node in froms for alias in node.names]
    names: dict[str, set[str]] = {}
    for node, alias in aliases:
        if is_support_module((node.module or "").rpartition(".")[2]):
            names.setdefault(alias.asname or alias.name, set()).add(alias.name)
    for _, alias in aliases:
        if alias.asname and alias.name in names:
            names.setdefault(alias.asname, set()).update(names[alias.name])
    plain = (alias for node in nodes if isinstance(node, ast.Import) for alias in node.names)
    modules = {alias.asname or alias.name for alias in plain if alias.name in _LIBRARIES}
    modules -= {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    modules -= {node.arg for node in nodes if isinstance(node, ast.arg)}
    imported = filter(find_part, set[str]().union(*names.values()))  # Users add their own, too.
    return {
        *(Use(name, is_import=True) for name in imported),
        *(Use(feature) for source in sources for feature in features_in(source.text)),
        *mentions(nodes, names, names, modules, not_ours=_own_methods(nodes)),
    }


def _own_methods(nodes: list[ast.AST]) -> set[ast.AST]:
    """Each `self.name` for a method that the class around it defines."""
    found: set[ast.AST] = set()
    for node in (node for node in nodes if isinstance(node, ast.ClassDef)):
        own = {("self", each.name) for each in node.body if isinstance(each, ast.FunctionDef)}
        reads = (each for each in ast.walk(node) if isinstance(each, ast.Attribute))
        found.update(read for read in reads if (getattr(read.value, "id", ""), read.attr) in own)
    return found


def mentions(
    nodes: list[ast.AST],
    names: Mapping[str, Iterable[str]],
    exported: Mapping[str, Iterable[str]],
    modules: Container[str],
    settled: Container[ast.AST] = (),
    not_ours: Iterable[ast.AST] = (),
) -> Iterator[Use]:
    """`names` says what bare names stand for, and `exported` what a module's attributes may.

    The nodes in `settled` are passed over. Those in `not_ours` can be ours only through a
    subclass, which keeps all options anyway.
    """
    calls = {node.func: node for node in nodes if isinstance(node, ast.Call)}
    typed = (node for node in nodes if type(node) in _WITH_TYPES)
    types = {inner for node in typed for part in _types(node) for inner in ast.walk(part)}
    # Reading an attribute of a class or a function does not call it.
    attributes = (node for node in nodes if isinstance(node, ast.Attribute))
    only_named = types | {node.value for node in attributes if node.attr not in _CALLABLE_PARTS}
    only_named.update(not_ours, *map(_plain_operands, nodes))
    for node in (node for node in nodes if node not in settled):
        if isinstance(node, ast.Name):
            meant = [Use(name) for name in names.get(node.id, ())]
        elif isinstance(node, ast.Attribute) and first_name(node) not in modules:
            meant = _attribute(node.attr, exported)
        elif node in calls and callee_name(node) == "type":
            meant = [Use(ANY_CLASS)]
        else:
            continue
        for use in meant:
            if call := calls.get(node):
                keywords = frozenset(keyword.arg or "" for keyword in call.keywords)
                yield Use(use.name, len(call.args), keywords, unpacks(call), use.is_member)
            else:
                yield use._replace(is_open=node not in only_named and use.name != ANY_CLASS)
    for word in _quoted([node for node in nodes if node not in types]):
        yield from (use._replace(is_open=True) for use in _attribute(word, exported))


def _plain_operands(node: ast.AST) -> list[ast.expr]:
    """What is computed with or tested, as in `step % args.save`, and so is not passed around."""
    match node:
        case ast.BinOp(left, ast.Mod() | ast.Add() | ast.Sub() | ast.Mult() | ast.Div(), right):
            return [left, right]
        case ast.Compare(left, _, others):
            return [left, *others]
        case ast.If(one) | ast.IfExp(one) | ast.UnaryOp(_, one) | ast.FormattedValue(one):
            return [one]
    return []


def _attribute(word: str, exported: Mapping[str, Iterable[str]]) -> list[Use]:
    return [Use(word, is_member=word != ANY_CLASS), *map(Use, exported.get(word, ()))]


def unpacks(call: ast.Call) -> bool:
    has_star = any(isinstance(given, ast.Starred) for given in call.args)
    return has_star or not all(keyword.arg for keyword in call.keywords)


def _types(node: ast.AST) -> list[ast.expr]:
    """Where a class is named only to say or to test what something is."""
    if isinstance(node, ast.Call) and callee_name(node) in ("isinstance", "issubclass"):
        return node.args[1:]
    return list(filter(None, (getattr(node, "annotation", None), getattr(node, "returns", None))))


def _quoted(nodes: list[ast.AST]) -> Iterator[str]:
    """The words in strings that may name an attribute. Once such a name is computed, all may."""
    calls = (n for n in nodes if isinstance(n, ast.Call) and callee_name(n) in _BY_NAME)
    given = list[ast.AST](n for call in calls for n in call.args[_BY_NAME[callee_name(call)] :][:1])
    is_computed = not all(isinstance(name, ast.Constant) for name in given)
    words = {last_name(node) for node in nodes if type(node) in (ast.Name, ast.Attribute)}
    if is_computed or words & {"vars", "__dict__"}:
        given = nodes
    paths = [text for text in _strings(given) if " " not in text]
    yield from (word for path in paths for word in path.split(".") if word.isidentifier())
    code = [field for text in _strings(nodes) for field in _FIELD.findall(text)]
    if any(isinstance(node, ast.Name) and node.id in ("eval", "exec") for node in nodes):
        code += (found for text in _strings(nodes) for found in re.findall(r"\.\w+", text))
    yield from (word for text in code for word in re.findall(r"\.(\w+)", text))


def _strings(nodes: list[ast.AST]) -> list[str]:
    return [n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)]
