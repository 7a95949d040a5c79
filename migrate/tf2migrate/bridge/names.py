"""Finds the names that files take from TensorFlow and Keras, and those that the bridge lacks."""

import ast
import builtins
import re
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass

from tf2migrate.bridge import bridge_file
from tf2migrate.bridge.holders import Holders
from tf2migrate.bridge.imports import LIBRARIES, imports_in
from tf2migrate.bridge.library_edits import UnanalysedFiles
from tf2migrate.emit.editor import Editor

# They import the installed TensorFlow for themselves, and expect it to be the first.
_BUILT_ON_TF1 = frozenset(
    "edward keras_contrib prettytensor tensorflow_estimator tensorflow_fold tensor2tensor tflearn "
    "texar zhusuan".split()
)
OF_EITHER_VERSION = _WHERE, _DROPOUT = "tf2.where", "tf2.nn.dropout"
_OF_DATASETS = frozenset(
    "make_initializable_iterator make_one_shot_iterator output_classes output_shapes "
    "output_types".split()
)
_IMPORTS_BY_NAME = re.compile(r"\b(import_module|__import__)\b")
_SIZE = re.compile(r"(\.shape|\.get_shape\(\))\[[^:\]]+\]$")
_SHARE_TO_KEEP = re.compile("keep", re.IGNORECASE)


@dataclass(frozen=True)
class Name:
    """`dotted` starts with the library's name in the bridge."""

    editor: Editor
    node: ast.AST
    dotted: str
    is_import: bool = False


class _Spellings:
    """Tells `FileSymbols` to follow every dotted name of the bridge's libraries to its end."""

    def __init__(
        self, roots: Mapping[str, str], imported: Mapping[str, str], own_modules: set[str]
    ) -> None:
        self.roots, self.own_modules = roots, own_modules
        self.passed_on = {n: d for n, d in imported.items() if d.partition(".")[0] in roots}

    def resolve(self, dotted: str) -> str:
        first, *rest = dotted.split(".")
        if first in self.roots:
            return ".".join([self.roots[first], *rest])
        for index, word in enumerate(rest if first in self.own_modules else ()):
            if word in self.passed_on and word not in self.own_modules:  # As in `ops.slim.conv2d`.
                return self.resolve(".".join([self.passed_on[word], *rest[index + 1 :]]))
        return dotted

    def governs(self, name: str) -> bool:
        return name.partition(".")[0] in self.roots.values()

    def is_module(self, name: str) -> bool:
        return bridge_file.is_module(name)

    def exports(self, star: str, word: str) -> bool:
        """Whether `import *` brought this name, be it in the bridge or not."""
        module = self.resolve(re.sub(r"^tf\b", "tensorflow", star))
        if word.startswith("_") or not self.governs(module):
            return False
        is_lost = word in bridge_file.lacking_members(module) and not hasattr(builtins, word)
        return is_lost or not bridge_file.lacking(f"{module}.{word}")

    def _no_rule(self, *names: str) -> None:
        return None

    attribute = reference = claims = _no_rule


def names_in(
    files: UnanalysedFiles, editor: Editor, roots: Mapping[str, str], own_modules: set[str]
) -> Iterator[Name]:
    spellings = _Spellings(roots, files.imported, own_modules)
    symbols = files.symbols(editor, spellings)  # type: ignore[arg-type]
    symbols.stars = [re.sub(r"^tensorflow\b", "tf", star) for star in symbols.stars]  # Its spelling
    mentions = list(symbols.mentions())
    for mention in mentions:
        yield Name(editor, mention.node, mention.name)
        match call := editor.parents[mention.node]:
            case ast.Call(ast.Name("getattr"), [_, ast.Constant(str(word))]):
                mentions += symbols.mention_from(call, f"{mention.written}.{word}")
    for statement in symbols.module_aliases:
        written = symbols.roots[ast.unparse(statement.targets[0])]
        yield Name(editor, statement.value, spellings.resolve(written), is_import=True)
    for imported in symbols.imports:
        for alias in imported.names:
            dotted = ".".join(filter(None, [getattr(imported, "module", None), alias.name]))
            if dotted.partition(".")[0] in roots:
                name = spellings.resolve(dotted.removesuffix(".*"))
                yield Name(editor, alias, name, is_import=alias.name != "*")


def wanted(names: list[Name]) -> set[str]:
    """A module that is imported needs only the members in use, if there are any."""
    used = {name.dotted for name in names if not name.is_import}
    owners = {n.rsplit(".", count)[0] for n in used for count in range(n.count(".") + 1)}
    imported = {name.dotted for name in names} - owners
    return used | {name for name in imported if name.removesuffix(".compat.v1").count(".")}


def gap_at(name: Name, is_for_tf2: bool) -> str | None:
    """Why this use would fail in the bridge, or could mean two things."""
    if reason := bridge_file.lacking(name.dotted):
        return reason
    call = name.editor.parents[name.node]
    if not isinstance(call, ast.Call) or call.func is not name.node:
        return None
    keywords = [keyword.arg for keyword in call.keywords if keyword.arg]
    reason = bridge_file.lacking_argument(name.dotted, len(call.args), keywords)
    return reason or (None if is_for_tf2 else _either_version(name.dotted, call))


def _either_version(dotted: str, call: ast.Call) -> str | None:
    picks = dotted == _WHERE and len(call.args) + len(call.keywords) > 2
    picks = picks and not any(isinstance(given, ast.Constant) for given in call.args)
    shares = [ast.unparse(given) for given in call.args[1:2] if not isinstance(given, ast.BinOp)]
    if not picks and not (dotted == _DROPOUT and any(map(_SHARE_TO_KEEP.search, shares))):
        return None
    name = dotted.removeprefix("tf2.")
    return (
        f"tf.{name} computes one thing on TF 1.15 and another on TF2, and this program could be "
        f"meant for either. Write tf.compat.v1.{name} or tf.compat.v2.{name}."
    )


def lost_members(files: UnanalysedFiles, names: list[Name]) -> Iterator[tuple[Name, str]]:
    """Uses of a member that a class or a module has lost, on what may hold one."""
    library = {name.node for name in names}
    passed = (n for n in names if not (n.is_import and bridge_file.is_module(n.dotted)))
    for kind in sorted({name.dotted for name in passed}):
        lost = bridge_file.lacking_members(kind)
        uses = [use for use in _attributes(files, lost) if use[1] not in library]
        if uses:
            nodes = [node for editor in files.scopes for node in editor.parents]
            holders = Holders(nodes, {name.node for name in names if name.dotted == kind}, library)
        for editor, node in uses:
            if holders.may_hold(node.value):
                dotted = f"{kind}.{node.attr}"
                yield Name(editor, node, dotted), bridge_file.lacking(dotted) or ""


def uses_members_of_tf1(files: UnanalysedFiles, used: set[str]) -> bool:
    """Whether a dataset or a size is asked for what it has only in TF1."""
    has_datasets = any(name.startswith("tf2.data.") for name in used)
    sizes = (ast.unparse(node.value) for _, node in _attributes(files, {"value"}))
    return any(map(_SIZE.search, sizes)) or (has_datasets and any(_attributes(files, _OF_DATASETS)))


def _attributes(files: UnanalysedFiles, words: Set[str]) -> list[tuple[Editor, ast.Attribute]]:
    """The reads of these, less those that the program defines itself."""
    nodes = [(editor, node) for editor in files.scopes for node in editor.parents] if words else []
    found = [(e, node) for e, node in nodes if type(node) is ast.Attribute and node.attr in words]
    own = {node.attr for _, node in found if type(node.ctx) is ast.Store}
    own |= {node.name for _, node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    return [(editor, node) for editor, node in found if node.attr not in own]


def libraries_of_tf1(editor: Editor, own_modules: set[str]) -> Iterator[tuple[ast.AST, str]]:
    """The imports that would get today's TensorFlow or Keras where they expect the old."""
    for node in editor.parents if _IMPORTS_BY_NAME.search(editor.source.text) else ():
        match node:
            case ast.Call(callee, [ast.Constant(str(module)), *_]):
                is_bridged = module.partition(".")[0] in {*LIBRARIES} - own_modules
                if is_bridged and _IMPORTS_BY_NAME.search(ast.unparse(callee)):
                    yield node, f"This imports {module} past the bridge. Use an import statement."
    for statement in imports_in(editor.source.tree):
        module = getattr(statement, "module", None) or statement.names[0].name
        library = module.partition(".")[0]
        if library in _BUILT_ON_TF1 - own_modules and not getattr(statement, "level", 0):
            advice = "Copy its source beside your scripts, so that it is bridged with them."
            yield statement, f"{library} runs only on TensorFlow 1. {advice}"
