"""Finds and edits uses of libraries other than TensorFlow, by name, in reached code or not."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from tf2migrate.rule import Editor, Frame, Program, View
from tf2migrate_rules.convert.libraries.provenance import Origin, Provenance
from tf2migrate_rules.convert.libraries.provenance_by_name import ProvenanceByName

_FIELD = re.compile(r"\{(self|arguments|\d)\}")
_WRAPPER = re.compile(r"(\w+)\(?\(?\{\}")
_ITEM_WRITE, _UPDATE = "[]=", "+="


def files_of(program: Program) -> Iterator[tuple[Frame, Editor]]:
    """Each file that the program runs, once."""
    for frame in {frame.source.path: frame for frame in program.trace.modules}.values():
        yield frame, program.editor(frame)


class _Index:
    """One pass over a program's files, shared by the rules and by every plan that is tried."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.mentions: dict[str, list[tuple[Frame, ast.expr]]] = defaultdict(list)
        self.imports: dict[Frame, dict[str, str]] = defaultdict(dict)
        self.shared: dict[str, str] = {}  # A star import may bring any file's imports.
        self.defined: set[str] = set()  # Methods and attributes of the program's own.
        self.libraries: set[str] = set()
        for frame, _ in files_of(program):
            for node, parent in frame.source.parents.items():
                self._note(frame, node, parent)
        self.real_names = dict(self._aliased_calls())

    def _note(self, frame: Frame, node: ast.AST, parent: ast.AST) -> None:
        if type(node) is ast.Attribute:
            self.mentions[node.attr].append((frame, node))
            if type(node.ctx) is ast.Store:
                self.defined.add(node.attr)
        elif type(node) is ast.Name:
            if type(parent) is ast.Call and parent.func is node:
                self.mentions[node.id].append((frame, node))
            elif type(node.ctx) is ast.Store and self._is_member(frame, parent):
                self.defined.add(node.id)
        elif type(node) is ast.Subscript and type(node.ctx) is ast.Store:
            self.mentions[_ITEM_WRITE].append((frame, node.value))
        elif type(node) is ast.AugAssign:
            self.mentions[_UPDATE].append((frame, node.target))
        elif type(node) is ast.FunctionDef or type(node) is ast.ClassDef:
            self.defined.add(node.name)
        elif type(node) is ast.alias:
            module = getattr(parent, "module", None)
            dotted = f"{module}.{node.name}" if module else node.name
            top = dotted.partition(".")[0]
            name = node.asname or node.name.partition(".")[0]
            self.imports[frame][name] = self.shared[name] = dotted if module or node.asname else top
            self.libraries.add(top)

    def _aliased_calls(self) -> Iterator[tuple[ast.expr, str]]:
        """Files the calls of `from library import name as alias` under the name."""
        for frame, imports in self.imports.items():
            for alias, dotted in imports.items():
                name = dotted.rpartition(".")[2]
                for owner, node in self.mentions.get(alias, [])[:] if name != alias else ():
                    if owner is frame and type(node) is ast.Name and node.id == alias:
                        self.mentions[name].append((frame, node))
                        self.mentions[alias].remove((frame, node))
                        yield node, name

    @staticmethod
    def _is_member(frame: Frame, statement: ast.AST) -> bool:
        return type(frame.source.parents.get(statement)) is ast.ClassDef

    @cached_property
    def provenance(self) -> Provenance:
        is_analysed = bool(self.program.trace.actions)
        return (Provenance if is_analysed else ProvenanceByName)(self.program)

    @cached_property
    def runs(self) -> set[ast.AST]:
        return {run.site.node for run in self.program.trace.runs}

    @cached_property
    def is_tf1(self) -> bool:
        # TF2's `tf.random.uniform` is traced as the same op's first name, which is gone.
        return self.program.has_old_libraries or any(
            (call.entry.get("gone") and not call.entry.get("same"))
            or call.name.startswith("tf.contrib")
            for call in self.program.trace.calls
        )


@dataclass
class Use:
    """An attribute, a name that is called, or an expression that is changed in place."""

    uses: "Uses"
    frame: Frame
    node: ast.expr

    @property
    def editor(self) -> Editor:
        return self.uses.program.editor(self.frame)

    @property
    def name(self) -> str:
        written = getattr(self.node, "attr", None) or getattr(self.node, "id", "")
        return str(self.uses.index.real_names.get(self.node, written))

    @property
    def parent(self) -> ast.AST:
        return self.editor.parents[self.node]

    @property
    def call(self) -> ast.Call | None:
        parent = self.parent
        return parent if isinstance(parent, ast.Call) and parent.func is self.node else None

    @property
    def receiver(self) -> ast.expr:
        return getattr(self.node, "value", self.node)

    @property
    def args(self) -> list[ast.expr]:
        return self.call.args if self.call else []

    @property
    def keywords(self) -> dict[str | None, ast.keyword]:
        return {keyword.arg: keyword for keyword in self.call.keywords} if self.call else {}

    def constant(self, keyword: str) -> object:
        given = self.keywords.get(keyword)
        return given.value.value if given and isinstance(given.value, ast.Constant) else None

    def report(self, node: ast.AST | None = None) -> None:
        program = self.uses.program
        program.report(self.frame, node or self.node, program.rule.message)

    def rename(self, new: str) -> None:
        editor, node, old = self.editor, self.node, self.name
        editor.replace(node, lambda view: editor.written(node, view).removesuffix(old) + new)
        self.report()

    def redirect(self, callee: str) -> None:
        """Call something else with the same arguments."""
        self.editor.replace(self.node, self.editor.code(callee))
        self.report()

    def replace(self, template: str) -> None:
        """Of the call, if any. `{self}` is the receiver, `{0}` an argument, `{arguments}` all."""
        editor, call = self.editor, self.call
        code = editor.code(template)
        given = sorted([*call.args, *call.keywords], key=editor.extent) if call else []

        def text(view: View) -> str:
            def field(match: re.Match[str]) -> str:
                if match[1] == "arguments":
                    return ", ".join(editor.render(part, view) for part in given)
                part = self.receiver if match[1] == "self" else self.args[int(match[1])]
                return editor.standalone(part, editor.render(part, view))

            return _FIELD.sub(field, code if given else code.replace(", {arguments}", ""))

        editor.replace(call or self.node, text)
        self.report()

    def wrap(self, node: ast.AST, template: str) -> None:
        """Unless it is wrapped so already, as it is in a program that was bridged."""
        wrapper, parent = _WRAPPER.search(template), self.editor.parents[node]
        calls = [] if getattr(parent, "func", None) is node else [parent]
        calls += [node] if "support." in template else []
        if wrapper and any(called_name(call).endswith(wrapper[1]) for call in calls):
            return
        self.editor.wrap(node, self.editor.code(template))
        self.report(node)

    def wrap_receiver(self, helper: str) -> None:
        """Unlike `wrap`, this drops the brackets in `(-x).name`."""
        editor, owner, start = self.editor, self.receiver, self.editor.code(f"support.{helper}(")
        if called_name(owner) != helper:
            editor.replace(
                self.node, lambda view: f"{start}{editor.render(owner, view)}).{self.name}"
            )
            self.report(owner)

    def rename_keyword(self, old: str, new: str) -> None:
        editor, node = self.editor, self.keywords[old]
        editor.replace(node, lambda view: new + editor.written(node, view).removeprefix(old))
        self.report(node)

    def change_keywords(self, add: list[str], drop: list[str]) -> None:
        editor, call = self.editor, self.call
        assert call
        given = sorted([*call.args, *call.keywords], key=editor.extent)
        kept = [part for part in given if getattr(part, "arg", None) not in drop]
        added = [editor.code(text) for text in add]

        def text(view: View) -> str:
            if drop or not given or isinstance(given[-1], ast.GeneratorExp):
                parts = [editor.render(part, view) for part in kept]
                return f"{editor.render(call.func, view)}({', '.join([*parts, *added])})"
            tail = editor.text[editor.extent(given[-1])[1] : editor.extent(call)[1]]
            comma = "" if "," in re.sub("#.*", "", tail) else ", "
            step = editor.indent if "\n" in tail else ""
            return f"{editor.written(call, view)[:-1]}{step}{comma}{', '.join(added)})"

        editor.replace(call, text)
        self.report()


class Uses:
    def __init__(self, program: Program) -> None:
        self.program, self.index = program, program.cached(_Index)

    @property
    def is_tf1(self) -> bool:
        """Whether the program was written for the libraries of TF1's days."""
        return bool(self.index.is_tf1)

    def imports(self, *libraries: str) -> bool:
        return not self.index.libraries.isdisjoint(libraries)

    def named(self, *names: str) -> Iterator[Use]:
        for name in names:
            yield from (Use(self, *found) for found in self.index.mentions.get(name, ()))

    def item_writes(self) -> Iterator[Use]:
        """The `x` of each `x[key] = value`."""
        return self.named(_ITEM_WRITE)

    def updates(self) -> Iterator[Use]:
        """The `x` of each `x += value`, and the like."""
        return self.named(_UPDATE)

    def dotted(self, frame: Frame, node: ast.AST) -> str:
        """The imported name that an expression spells; empty if it is not one."""
        if isinstance(node, ast.Attribute):
            return (owner := self.dotted(frame, node.value)) and f"{owner}.{node.attr}"
        if not isinstance(node, ast.Name):
            return ""
        own: str = self.index.imports[frame].get(node.id, "")
        return own or (self.index.shared.get(node.id, "") if _has_star(frame) else "")

    def functions(self, library: str, *names: str) -> Iterator[Use]:
        """Calls of a library's functions and classes."""
        for use in self.named(*names):
            if use.call and self.dotted(use.frame, use.node).startswith(f"{library}."):
                yield use

    def members(self, *names: str) -> Iterator[Use]:
        """Attributes and methods of objects, unless the program has its own of that name."""
        for use in self.named(*(name for name in names if name not in self.index.defined)):
            if isinstance(use.node, ast.Attribute) and not self.dotted(use.frame, use.node):
                yield use

    def methods(self, *names: str) -> Iterator[Use]:
        return (use for use in self.members(*names) if use.call)

    def origins(self, node: ast.expr) -> set[Origin]:
        found: set[Origin] = self.index.provenance.of(node)
        return found


def called_name(node: object) -> str:
    """The last name of what a call calls; empty for anything else."""
    callee = node.func if isinstance(node, ast.Call) else None
    return getattr(callee, "attr", "") or getattr(callee, "id", "")


def _has_star(frame: Frame) -> bool:
    return "import *" in frame.source.text
