"""A Keras program as its rules see it: what its names mean, and the edits so far."""

import ast
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TypeVar

from tf2migrate.rule import Editor, Kind, Rule, Sources
from tf2migrate_rules.convert.keras import table
from tf2migrate_rules.convert.keras.calls import CallEdit, Part, text_of
from tf2migrate_rules.convert.keras.flow import Flow, Instance
from tf2migrate_rules.convert.keras.table import Release
from tf2migrate_rules.convert.keras.things import Thing, made_by

N = TypeVar("N", bound=ast.AST)
Check = Callable[["KerasProgram"], None]


class KerasProgram:
    def __init__(self, sources: Sources) -> None:
        self.sources, self.flow = sources, Flow(sources.editors)
        self.release = Release.KERAS_3  # Until the rule keras-release has looked.
        self.is_from_2_11 = False  # Since then, its optimizers take the steps of Keras 3's.
        self.has_stray_names = False  # It is for Keras 3, but for a few names that are gone.
        self.settled: set[ast.AST] = set()  # Mentions of Keras that a rule has dealt with.
        self.gone: set[ast.AST] = set()  # Code that is not in the output.
        self._editors = {editor.source.tree: editor for editor in sources.editors.values()}
        self._edits: dict[ast.Call, CallEdit] = {}
        for editor in self._editors.values():
            self._note_modules(editor)

    def _note_modules(self, editor: Editor) -> None:
        tree = editor.source.tree
        for name in sorted(self.flow.bound[tree]):
            aliases = self.flow.imports[tree, name]
            if aliases and all(self.parent(alias) in tree.body for alias in aliases):
                match [*self.flow.cells[tree, name]]:
                    case ["keras" | "tensorflow" | "tensorflow.keras" as module]:
                        editor.aliases.setdefault(module, name)

    # Finding things.

    def parent(self, node: ast.AST) -> ast.AST:
        return self.flow.parents[node]

    def editor(self, node: ast.AST) -> Editor:
        return self._editors[[*self.flow.enclosing(node)][-1]]  # type: ignore[index]

    @cached_property
    def _by_type(self) -> dict[type, list[ast.AST]]:
        nodes: dict[type, list[ast.AST]] = {}
        for node in self.flow.scopes:
            nodes.setdefault(type(node), []).append(node)
        return nodes

    def all(self, kind: type[N]) -> Iterator[N]:
        found = self._by_type.get(kind, ())
        return (node for node in found if isinstance(node, kind) and node not in self.gone)

    @cached_property
    def words(self) -> set[str]:
        """The attributes and keywords that the program writes."""
        keywords = {keyword.arg or "" for keyword in self.all(ast.keyword)}
        return keywords | {node.attr for node in self.all(ast.Attribute)}

    @cached_property
    def strings(self) -> set[str]:
        return {node.value for node in self.all(ast.Constant) if isinstance(node.value, str)}

    @cached_property
    def reads_tables(self) -> bool:
        """Whether its arrays may hold objects or texts where numbers are meant."""
        names = (name for node in self.all(ast.Name) for name in self.dotted(node))
        kinds = (ast.unparse(k.value) for k in self.all(ast.keyword) if k.arg == "dtype")
        return any(name.partition(".")[0] in ("pandas", "csv") for name in names) or any(
            re.search("object|str", kind) for kind in kinds
        )

    def dotted(self, node: ast.AST) -> list[str]:
        """The imported names that an expression may be."""
        return sorted(value for value in self.flow.of(node) if isinstance(value, str))

    def symbol(self, node: ast.AST) -> str:
        """The one Keras symbol that a name stands for, or ""."""
        if not isinstance(node, ast.Name | ast.Attribute) or self.flow.may_be(node, *Thing):
            return ""
        parts = [table.split(dotted) for dotted in self.dotted(node)]
        symbols = {part and (table.symbol_of(part[1]) or part[1]) for part in parts}
        return (len(symbols) == 1 and symbols.pop()) or ""

    def is_imported(self, node: ast.AST) -> bool:
        """Whether a dotted name starts at an import, rather than at a variable."""
        while isinstance(node, ast.Attribute):
            node = node.value
        if not isinstance(node, ast.Name):
            return False
        scope, _ = cell = self.flow.cell_of(node, node.id)
        is_module = any(table.is_module(p[1]) for p in map(table.split, self.dotted(node)) if p)
        is_unbound = scope is not None and node.id not in self.flow.bound[scope]
        return bool(self.flow.imports[cell]) or is_unbound or is_module

    @cached_property
    def mentions(self) -> dict[ast.expr, list[tuple[str, str]]]:
        """Each longest dotted name that is one thing in Keras: its ways to Keras, and names."""
        found: dict[ast.expr, list[tuple[str, str]]] = {}
        for name in self.all(ast.Name):
            if isinstance(name.ctx, ast.Load) and self.dotted(name) and self.is_imported(name):
                node: ast.expr = name
                while isinstance(outer := self.parent(node), ast.Attribute) and self._goes_on(node):
                    node = outer
                if parts := [part for part in map(table.split, self.dotted(node)) if part]:
                    found[node] = parts
        return found

    def _goes_on(self, node: ast.expr) -> bool:
        parts = [table.split(dotted) for dotted in self.dotted(node)]
        is_dunder = getattr(self.parent(node), "attr", "").startswith("__")
        return not is_dunder and any(not part or table.is_module(part[1]) for part in parts)

    def uses(self, pattern: str) -> Iterator[tuple[ast.expr, str]]:
        """The mentions of the symbols that match, called or not."""
        for node in self.mentions:
            if node not in self.gone and re.fullmatch(pattern, symbol := self.symbol(node)):
                yield node, symbol

    @cached_property
    def _called(self) -> list[tuple[ast.Call, str]]:
        return [(call, symbol) for call in self.all(ast.Call) if (symbol := self.symbol(call.func))]

    def calls(self, pattern: str) -> Iterator[tuple[CallEdit, str]]:
        """The calls of the symbols that match, with their arguments named as in the release."""
        for call, symbol in self._called:
            if call not in self.gone and re.fullmatch(pattern, symbol):
                yield self.edit(call).bind(table.old_parameters(symbol, self.release)), symbol

    def members(self, names: str, *owners: Thing) -> Iterator[ast.Attribute]:
        """Where Keras' own attributes of these names are used on what may be one of `owners`."""
        wanted = names.split()
        for node in self.all(ast.Attribute):
            if node.attr in wanted and self.flow.may_be(node.value, *owners):
                if not self._is_own_member(node):
                    yield node

    def _is_own_member(self, node: ast.Attribute) -> bool:
        """Whether the object may be of one of the program's classes that define it."""
        owners = {self.flow.scopes[f] for f in self.flow.of(node) if isinstance(f, ast.FunctionDef)}
        classes = (owner for owner in owners if isinstance(owner, ast.ClassDef))
        return any(Instance(owner) in self.flow.of(node.value) for owner in classes)

    def methods(self, names: str, *owners: Thing) -> Iterator[tuple[CallEdit, ast.Attribute]]:
        for member in self.members(names, *owners):
            if call := self.call_of(member):
                yield call, member

    def model_methods(self, names: str) -> Iterator[tuple[CallEdit, ast.Attribute]]:
        """Calls of methods that only Keras has, also where the model could not be followed."""
        defined = {function.name for function in self.all(ast.FunctionDef)}
        known = set(self.members(names, Thing.MODEL))
        for member in self.all(ast.Attribute):
            is_lost = member.attr in names.split() and member.attr not in defined
            if member in known or (is_lost and not self.dotted(member.value)):
                if call := self.call_of(member):
                    yield call, member

    def compiles(self) -> Iterator[tuple[CallEdit, ast.Attribute]]:
        for call, member in self.model_methods("compile"):
            is_known = self.flow.may_be(member.value, Thing.MODEL)
            if is_known or "optimizer" in call or "loss" in call:
                yield call.bind(["optimizer", "loss", "metrics", "loss_weights"]), member

    def call_of(self, callee: ast.AST) -> CallEdit | None:
        call = self.parent(callee)
        return self.edit(call) if isinstance(call, ast.Call) and call.func is callee else None

    def classes(self, *things: Thing) -> Iterator[ast.ClassDef]:
        return (c for c in self.all(ast.ClassDef) if self.flow.instance_of(c).intersection(things))

    @cached_property
    def is_in_graph(self) -> bool:
        """Whether Keras only lends layers to a TF1 graph, which the analysis then converts."""
        made = (made_by(dotted) for node in self.mentions for dotted in self.dotted(node))
        makers = [node for node, _ in self.uses(r"models\.Model|backend\.placeholder")]
        count = sum(thing in (Thing.MODEL, Thing.TENSOR) for thing in made)
        count -= sum(isinstance(self.parent(node), ast.ClassDef) for node in makers)
        is_handed_over = any(self.uses(r"backend\.set_session"))
        has_runs = not is_handed_over or not {"run", "eval"}.isdisjoint(self.words)
        is_trained = "compile" in self.words and any(self.compiles())
        builds = re.compile(r"tensorflow.*\.(placeholder|get_variable)")
        has_inputs = any(
            builds.fullmatch(d) for c in self.all(ast.Call) for d in self.dotted(c.func)
        )
        return self.sources.builds_graph and (has_runs or has_inputs) and not (count or is_trained)

    # Editing.

    def edit(self, call: ast.Call) -> CallEdit:
        if call not in self._edits:
            self._edits[call] = CallEdit(self.editor(call), call)
        return self._edits[call]

    def spelling(self, node: ast.AST, name: str) -> str:
        """A template for a name in today's Keras, in the way that the file has to it."""
        editor, in_keras = self.editor(node), table.exists_today("keras", name)
        if "keras" in editor.aliases and in_keras:
            return f"{editor.aliases['keras']}.{name}"
        if table.exists_today("tensorflow.keras", name):
            if "tensorflow.keras" in editor.aliases:
                return f"{editor.aliases['tensorflow.keras']}.{name}"
            if not in_keras or "tensorflow" in editor.aliases:
                return f"tf.keras.{name}"
        return f"import:keras:{name}"

    def replace(self, node: ast.AST, template: str, *parts: Part) -> None:
        """What is inside `node` and not among the parts leaves the output."""
        text = text_of(self.editor(node), template, *parts)
        self.editor(node).replace(node, lambda _: text())
        self.settled.add(node)
        if isinstance(node, ast.Call):
            self.settled.add(node.func)

    def restate(self, statement: ast.stmt, template: str, *parts: Part) -> None:
        editor = self.editor(statement)
        text = text_of(editor, template, *parts)
        editor.rewrite(
            statement, lambda _: editor.to_lines(text() + editor.tail(statement), statement)
        )

    def forget_arguments(self) -> None:
        """What positional arguments are called depends on the release."""
        self._edits.clear()

    def redirect(self, call: CallEdit, template: str) -> None:
        call.call(template)
        self.settled.add(call.node.func)

    def remove(self, statement: ast.stmt) -> None:
        editor = self.editor(statement)
        is_alone = editor.siblings(statement) == [statement]
        editor.rewrite(statement, lambda _: ["pass"] * is_alone)
        if isinstance(outer := self.parent(statement), ast.If | ast.For | ast.With):
            editor.acting_headers.add(outer)
        self.gone.update(ast.walk(statement))

    def report(self, node: ast.AST, message: str | None = None) -> None:
        self.sources.report(self.editor(node), node, message)

    def refuse(self, node: ast.AST, message: str) -> None:
        self.settled.update(ast.walk(node))
        self.sources.report(self.editor(node), node, message, Kind.MANUAL)


def keras_check(rule: Rule, order: int = 50, always: bool = False) -> Callable[[Check], Check]:
    """Run a function on each program that is written for Keras 2, lower orders first."""

    def register(check: Check) -> Check:
        @rule.source_check("keras", order)
        def run(sources: Sources) -> None:
            program = sources.shared(KerasProgram)
            if always or not (program.release is Release.KERAS_3 or program.is_in_graph):
                check(program)

        return check

    return register
