"""Brings every use of TensorFlow in a program to its TF2 form, and reports each as a finding."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise

from tf2migrate.analysis.call import Call
from tf2migrate.analysis.session_code import is_graph_method
from tf2migrate.analysis.syntax import FunctionNode, is_path
from tf2migrate.analysis.trace import Refusal
from tf2migrate.analysis.values import External
from tf2migrate.emit.draft import Draft
from tf2migrate.emit.editor import Editor
from tf2migrate.emit.lines import Lines
from tf2migrate.emit.spelling import agreed_spelling, apply_spelling
from tf2migrate.emit.switched_off import left_to_frameworks, switched_off
from tf2migrate.emit.symbols import FileSymbols, Mention, Spellings, module_scope
from tf2migrate.emit.text import View
from tf2migrate.findings import UNREACHED_CODE, Finding, Kind
from tf2migrate.source import SourceFile

DryRun = Callable[[Editor, ast.expr, str], Call]
_REGISTERING = ("automain", "main", "command", "route", "task", "register", "get", "post")
# Who comes to disabled code, and the error that it raises.
_SWITCHED_OFF = (
    "Another value of a flag or setting",
    "tf2migrate: this code was switched off, and was left in its TF1 form.",
)
_LEFT_TO_FRAMEWORK = (
    "A test runner or another framework",
    "tf2migrate: only a framework calls this code, and it was left in its TF1 form.",
)
_UNREACHED = "No entry", "tf2migrate: no entry reaches this code, so it was left in its TF1 form."


class LibraryEdits:
    def __init__(self, draft: Draft, spellings: Spellings, dry_run: DryRun) -> None:
        self.draft, self.spellings, self.dry_run = draft, spellings, dry_run
        self.files = {editor: self._symbols(editor) for editor in draft.editors.values()}
        self.left_behind: dict[ast.stmt, Refusal] = {}
        for statement, name in (n for file in self.files.values() for n in file.dropped_names()):
            for action in draft.index.actions_of.get(statement, ()):
                cell = action.frame.scope.cells.get(name)
                write = cell.at(action.end) if cell and action.frame.function else None
                for read in draft.index.readers[write] if write else ():
                    if isinstance(draft.index.parent(read.site.node), ast.Attribute):
                        draft.index.spelt_out.add(read.site.node)

    def _symbols(self, editor: Editor) -> FileSymbols:
        scope = module_scope(self.draft.trace.modules, editor.source.path)
        return FileSymbols(editor, scope, self.spellings)

    @cached_property
    def _reached_by(self) -> dict[ast.stmt, tuple[str, str]]:
        index = self.draft.index
        found = dict.fromkeys(left_to_frameworks(index), _LEFT_TO_FRAMEWORK)
        return found | dict.fromkeys(switched_off(index), _SWITCHED_OFF)

    @cached_property
    def _modules_read(self) -> dict[str, dict[ast.AST, str]]:
        found: dict[str, dict[ast.AST, str]] = defaultdict(dict)
        for read in self.draft.trace.reads:
            if type(read.value) is External:
                found[read.site.frame.source.path][read.site.node] = read.value.name
        return found

    def _report(self, editor: Editor, node: ast.AST, name: str, rule: str | None = None) -> None:
        found, message = self.spellings.rule_of(name)
        self.draft.findings.append(
            Finding(editor.source.span(node), rule or found, Kind.REWRITE, message)
        )

    def apply(self) -> None:
        draft = self.draft
        for site, name in draft.trace.facts.computed_symbols:
            if self.spellings.governs(name) and self.spellings.reference(name) != name:
                raise site.refuse(
                    f"{name} is looked up by a string, and TF2 lacks it. Name it directly."
                )
        for node, calls in draft.index.calls_at.items():
            if spelling := agreed_spelling(calls, self.spellings.reference):
                call = next(call for call in calls if call.written)
                editor = draft.editor(call.site.frame)
                apply_spelling(editor, call, spelling)
                self._report(editor, node, call.name, call.rule)
        for node, call in {run.site.node: run.call for run in draft.trace.runs}.items():
            self._report(draft.editor(call.site.frame), node, call.name, call.rule)
        for editor, symbols in self.files.items():
            for statement in symbols.rewrite_imports():
                self._report(editor, statement, "import")
            for mention in [*symbols.mentions(), *self._through_values(editor, symbols)]:
                self._guarded(editor, mention.node, lambda: self._rewrite(editor, symbols, mention))  # noqa: B023
            if draft.trace.runs or draft.trace.facts.steps_by_rule:
                self._unreached_methods(editor)

    def _through_values(self, editor: Editor, symbols: FileSymbols) -> Iterator[Mention]:
        """The symbols that are reached from a module in an attribute or a parameter."""
        for node, module in self._modules_read[editor.source.path].items():
            is_start = isinstance(editor.parents.get(node), ast.Attribute) and not symbols.dotted(
                node
            )
            if is_start and isinstance(node, ast.expr) and self.spellings.is_module(module):
                found = symbols.mention_from(node, re.sub(r"^tf\b", "tensorflow", module))
                yield from (m for m in found if self.spellings.reference(m.name) != m.name)

    def _is_reached(self, editor: Editor, node: ast.AST) -> bool:
        for outer in editor.ancestry(node):
            if isinstance(outer, ast.Lambda) and not self.draft.index.frames_of.get(outer):
                return False
            if isinstance(outer, ast.stmt):
                return bool(self.draft.index.actions_of.get(outer))
        return True

    def _guarded(self, editor: Editor, node: ast.AST, edit: Callable[[], None]) -> None:
        """What cannot be converted blocks the program, unless the program never gets there."""
        try:
            edit()
        except Refusal as refusal:
            statement = editor.statement_of(node)
            if self.draft.index.actions_of.get(statement):
                raise
            self._check_unreachable(editor, statement)
            while (outer := editor.parents[statement]) and not isinstance(outer, FunctionNode):
                if not isinstance(outer, ast.stmt) or self.draft.index.actions_of.get(outer):
                    break
                statement = outer
            self._leave(editor, statement, refusal)

    def _check_unreachable(self, editor: Editor, statement: ast.stmt) -> None:
        """A call on something that the analysis lost sight of may reach code all the same."""
        for function in editor.ancestry(statement):
            if not isinstance(function, ast.FunctionDef) or self.draft.index.frames_of.get(
                function
            ):
                continue
            is_method = isinstance(editor.parents[function], ast.ClassDef)
            if not is_method and any(map(_registers, function.decorator_list)):
                raise Refusal(
                    editor.source.span(function),
                    f"Its decorator may call `{function.name}`, which uses the graph, with "
                    "arguments that are only known when the program runs. Call it from plain "
                    "code too.",
                    "dynamic-code",
                )
            called_as = function.name if is_method and function.name != "__init__" else "__call__"
            for site, name in self.draft.trace.facts.untracked_calls:
                if name == called_as:
                    raise site.refuse(
                        f"What this calls is only known when the program runs, and it may be "
                        f"`{function.name}`, which uses the graph. Name the class or function, or "
                        "choose it from a dict that spells out the candidates.",
                        "dynamic-code",
                    )

    def _leave(self, editor: Editor, statement: ast.stmt, refusal: Refusal) -> None:
        """Keep the unreached rest of a block as a comment, behind an error that explains it."""
        block = [s for s in editor.siblings(statement) if not self.draft.index.actions_of.get(s)]
        block = [s for s in block if not _is_docstring(s)]
        if block[0] in self.left_behind:
            return
        self.left_behind[block[0]] = refusal
        finding = refusal.finding
        who, why = self._reached_by.get(statement, _UNREACHED)
        message = f"{finding.message} {who} reaches it, and it now raises NotImplementedError."
        rule = finding.rule if statement in self._reached_by else UNREACHED_CODE
        self.draft.findings.append(Finding(finding.span, rule, Kind.MANUAL, message))
        error = editor.string(why)

        def commented(own: ast.stmt, view: View) -> Lines:
            start, end = editor.extent(own)
            lines = editor.to_lines(editor.source.text[start:end] + editor.tail(own), own)
            head = [f"raise NotImplementedError({error})"] if own is block[0] else []
            return head + [f"# {line.lstrip(chr(0xFDD1))}".rstrip() for line in lines]

        for own in block:
            self.draft.index.discard(own)
            editor.rewrite(own, lambda view, own=own: commented(own, view))  # type: ignore[misc]

    def _rewrite(self, editor: Editor, symbols: FileSymbols, mention: Mention) -> None:
        node, name, draft = mention.node, mention.name, self.draft
        parent = editor.parents[node]
        is_called = isinstance(parent, ast.Call) and parent.func is node
        use = parent if is_called and self.spellings.handler(name) else node
        if draft.index.is_gone(node) or node in editor.expressions:
            return
        if not is_called and _is_annotation(editor, node) and not symbols.is_as_written(mention):
            kept = self.spellings.reference(name) or ""
            is_class = kept.startswith("tf.") and kept.rpartition(".")[2][0].isupper()
            editor.replace(node, lambda _: editor.code(kept) if is_class else "object")
            self._report(editor, node, name)
            return
        if not any(call.written for call in draft.index.calls_at.get(use, [])):
            if (use is not node or self.spellings.attribute(name)) and isinstance(use, ast.expr):
                call = self.dry_run(editor, use, name)
                if spelling := agreed_spelling([call], self.spellings.reference):
                    apply_spelling(editor, call, spelling)
                    self._report(editor, use, name, call.rule)
                draft.index.calls_at[use].append(call)
        spellings = [call.spelling for call in draft.index.calls_at.get(use, []) if call.written]
        if (
            any(s.removed or s.expression is not None for s in spellings)
            or node in editor.expressions
        ):
            return
        if (
            symbols.is_as_written(mention)
            or symbols.moved_import(mention.written)
            and isinstance(node, ast.Name)
        ):
            return
        if (reference := self.spellings.reference(name)) is None:
            rule, advice = self.spellings.rule_of(name)
            handled = self.spellings.handler(name) and rule != "no-rewrite"
            indirect = (
                f"{name} is passed around here, but only its calls can be rewritten. Wrap it in a "
                "lambda that calls it."
            )
            raise Refusal(editor.source.span(node), indirect if handled else advice, rule)
        if not self._import_instead(editor, node, reference):
            editor.replace(node, lambda _: editor.code(reference))
        self._report(editor, node, name)

    @staticmethod
    def _import_instead(editor: Editor, node: ast.expr, reference: str) -> bool:
        """`flags = tf.app.flags` becomes the import of `flags`."""
        statement, name = editor.parents[node], reference.removeprefix("support.")
        if not isinstance(statement, ast.Assign) or statement not in editor.source.tree.body:
            return False
        bindings = [
            other
            for other in editor.parents
            if isinstance(other, ast.Name) and other.id == name and isinstance(other.ctx, ast.Store)
        ]
        if name == reference or bindings != statement.targets:
            return False
        editor.support[name] = name
        editor.code(reference)
        editor.remove(statement)
        return True

    def _unreached_methods(self, editor: Editor) -> None:
        """Methods of sessions and tensors can only be told by their names where nothing ran."""
        for node, uses_graph in editor.source.cached(_telling_attributes).items():
            if self.draft.index.is_gone(node) or self._is_reached(editor, node):
                continue
            owner = ast.unparse(node.value).lower()
            if node.attr == "value" and "shape" in owner:
                editor.replace(node, lambda view, inner=node.value: editor.render(inner, view))  # type: ignore[misc]
            elif uses_graph:
                shown = node.attr if "sess" in node.attr else f"{node.attr}()"
                reason = f"`.{shown}` uses the graph, and no call shows on what."
                self.leave_unreached(node, reason)

    def leave_unreached(self, node: ast.AST, reason: str) -> None:
        editor = next(editor for editor in self.files if node in editor.parents)
        refusal = Refusal(editor.source.span(node), reason, "sessions")
        self._guarded(editor, node, lambda: _raise(refusal))


def _telling_attributes(source: SourceFile) -> dict[ast.Attribute, bool]:
    """Those that use the graph, and with False, those that may read a dimension."""
    nodes = source.nodes(ast.Attribute)
    using = {n for n in nodes if is_graph_method(n) or _is_fed_run(n, source.parents[n])}
    return {node: node in using for node in nodes if node in using or node.attr == "value"}


def _is_fed_run(method: ast.Attribute, call: ast.AST) -> bool:
    if method.attr != "run" or not isinstance(call, ast.Call) or call.func is not method:
        return False
    feed = call.args[1] if len(call.args) == 2 else None
    has_named_keys = isinstance(feed, ast.Dict) and all(map(is_path, filter(None, feed.keys)))
    return has_named_keys or any(keyword.arg == "feed_dict" for keyword in call.keywords)


def _is_annotation(editor: Editor, node: ast.AST) -> bool:
    return any(
        inner in (getattr(outer, "annotation", None), getattr(outer, "returns", None))
        for inner, outer in pairwise(editor.ancestry(node))
    )


def _registers(decorator: ast.expr) -> bool:
    """Whether it hands the function to a framework, like `@app.route(...)` or `@ex.automain`."""
    name = ast.unparse(getattr(decorator, "func", decorator))
    return "." in name and name.rpartition(".")[2] in _REGISTERING


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _raise(refusal: Refusal) -> None:
    raise refusal
