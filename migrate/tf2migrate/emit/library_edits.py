"""Brings every use of TensorFlow in a program to its TF2 form, and reports each as a finding."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import pairwise

from tf2migrate.analysis.call import Call
from tf2migrate.analysis.session_code import is_graph_method
from tf2migrate.analysis.syntax import FunctionNode, is_path
from tf2migrate.analysis.trace import Refusal
from tf2migrate.analysis.values import External
from tf2migrate.emit.draft import Draft
from tf2migrate.emit.editor import Editor, is_text
from tf2migrate.emit.lines import FIXED
from tf2migrate.emit.spelling import agreed_spelling, apply_spelling
from tf2migrate.emit.switched_off import left_to_frameworks, switched_off
from tf2migrate.emit.symbols import FileSymbols, Mention, Spellings, in_full, module_scope
from tf2migrate.findings import UNREACHED_CODE, Finding, Kind
from tf2migrate.plan.tree import is_target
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
        self.index = index = draft.index
        self.files = {editor: self._symbols(editor) for editor in draft.editors.values()}
        self._left_behind: set[ast.stmt] = set()
        for statement, name in (n for file in self.files.values() for n in file.dropped_names()):
            for action in index.actions_of.get(statement, ()):
                cell = action.frame.scope.cells.get(name)
                write = cell.at(action.end) if cell and action.frame.function else None
                for read in index.readers[write] if write else ():
                    if isinstance(index.parent(read.site.node), ast.Attribute):
                        index.spelt_out.add(read.site.node)

    def _symbols(self, editor: Editor) -> FileSymbols:
        scope = module_scope(self.draft.trace.modules, editor.source.path)
        return FileSymbols(editor, scope, self.spellings)

    @cached_property
    def _reached_by(self) -> dict[ast.stmt, tuple[str, str]]:
        found = dict.fromkeys(left_to_frameworks(self.index), _LEFT_TO_FRAMEWORK)
        return found | dict.fromkeys(switched_off(self.index), _SWITCHED_OFF)

    @cached_property
    def _modules_read(self) -> dict[str, dict[ast.AST, str]]:
        found: dict[str, dict[ast.AST, str]] = defaultdict(dict)
        for read in self.draft.trace.reads:
            if type(read.value) is External:
                found[read.site.frame.source.path][read.site.node] = read.value.name
        return found

    def _report(self, editor: Editor, node: ast.AST, name: str, rule: str | None = None) -> None:
        found, message = self.spellings.rule_of(name)
        span = editor.source.span(node)
        self.draft.findings.append(Finding(span, rule or found, Kind.REWRITE, message))

    def _spell(self, node: ast.AST, calls: list[Call]) -> None:
        if spelling := agreed_spelling(calls, self.spellings.reference):
            call, editor = next(call for call in calls if call.written), self.draft.editor_of(node)
            apply_spelling(editor, call, spelling)
            self._report(editor, node, call.name, call.rule)

    def apply(self) -> None:
        draft = self.draft
        for site, name in draft.trace.facts.computed_symbols:
            if self.spellings.governs(name) and self.spellings.reference(name) != name:
                raise site.refuse(
                    f"{name} is looked up by a string, and TF2 lacks it. Name it directly."
                )
        for node, calls in draft.index.calls_at.items():
            self._spell(node, calls)
        for node, call in {run.site.node: run.call for run in draft.trace.runs}.items():
            self._report(draft.editor(call.site.frame), node, call.name, call.rule)
        for editor, symbols in self.files.items():
            for statement in symbols.rewrite_imports():
                self._report(editor, statement, "import")
            for mention in [*symbols.mentions(), *self._through_values(editor, symbols)]:
                try:
                    self._rewrite(editor, symbols, mention)
                except Refusal as refusal:
                    self._give_up(editor, mention.node, refusal)
            if draft.trace.runs or draft.trace.facts.steps_by_rule:
                self._unreached_methods(editor)

    def _through_values(self, editor: Editor, symbols: FileSymbols) -> Iterator[Mention]:
        """The symbols that are reached from a module in an attribute or a parameter."""
        for node, module in self._modules_read[editor.source.path].items():
            is_start = isinstance(editor.parent(node), ast.Attribute) and not symbols.dotted(node)
            if is_start and isinstance(node, ast.expr) and self.spellings.is_module(module):
                found = symbols.mention_from(node, in_full(module))
                yield from (m for m in found if self.spellings.reference(m.name) != m.name)

    def _is_reached(self, node: ast.AST) -> bool:
        index, statement = self.index, self.index.statement_of(node)
        lambdas = (n for n in index.ancestry(node, statement) if isinstance(n, ast.Lambda))
        return index.has_run(statement) and all(map(index.frames_of.get, lambdas))

    def _give_up(self, editor: Editor, node: ast.AST, refusal: Refusal) -> None:
        """What cannot be converted blocks the program, unless the program never gets there."""
        statement = editor.statement_of(node)
        if self.index.has_run(statement):
            raise refusal
        self._check_unreachable(editor, statement)
        while isinstance(outer := editor.parents[statement], ast.stmt):
            if isinstance(outer, FunctionNode) or self.index.has_run(outer):
                break
            statement = outer
        self._leave(editor, statement, refusal)

    def _check_unreachable(self, editor: Editor, statement: ast.stmt) -> None:
        """A call on something that the analysis lost sight of may reach code all the same."""
        for function in editor.ancestry(statement):
            if not isinstance(function, ast.FunctionDef) or self.index.frames_of.get(function):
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
        block = [s for s in editor.siblings(statement) if not (self.index.has_run(s) or is_text(s))]
        if block[0] in self._left_behind:
            return
        self._left_behind.add(block[0])
        finding = refusal.finding
        who, why = self._reached_by.get(statement, _UNREACHED)
        message = f"{finding.message} {who} reaches it, and it now raises NotImplementedError."
        rule = finding.rule if statement in self._reached_by else UNREACHED_CODE
        self.draft.findings.append(Finding(finding.span, rule, Kind.MANUAL, message))
        for own in block:
            head = [f"raise NotImplementedError({editor.string(why)})"] if own is block[0] else []
            lines = editor.original(own, editor.tail(own))
            editor.rewrite(own, head + [f"# {line.lstrip(FIXED)}".rstrip() for line in lines])
            self.index.discard(own)

    def _rewrite(self, editor: Editor, symbols: FileSymbols, mention: Mention) -> None:
        node, name, calls_at = mention.node, mention.name, self.index.calls_at
        parent = editor.parents[node]
        call = parent if isinstance(parent, ast.Call) and parent.func is node else None
        use = call if call and self.spellings.handler(name) else node
        if self.index.is_gone(node) or node in editor.expressions:
            return
        if not call and _is_annotation(editor, node) and not symbols.is_as_written(mention):
            kept = self.spellings.reference(name) or ""
            is_class = kept.startswith("tf.") and kept.rpartition(".")[2][0].isupper()
            editor.replace(node, lambda _: editor.code(kept) if is_class else "object")
            self._report(editor, node, name)
            return
        calls = [call for call in calls_at.get(use, []) if call.written]
        if not calls and (use is not node or self.spellings.attribute(name)):
            self._spell(use, calls := [self.dry_run(editor, use, name)])
            calls_at[use] += calls
        is_replaced = any(c.spelling.removed or c.spelling.expression is not None for c in calls)
        if is_replaced or node in editor.expressions or symbols.is_as_written(mention):
            return
        if isinstance(node, ast.Name) and symbols.moved_import(mention.written):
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
        bindings = [n for n in editor.source.nodes(ast.Name) if n.id == name and is_target(n)]
        if name == reference or bindings != statement.targets:
            return False
        editor.support[name] = name
        editor.code(reference)
        editor.remove(statement)
        return True

    def _unreached_methods(self, editor: Editor) -> None:
        """Methods of sessions and tensors can only be told by their names where nothing ran."""
        for node, uses_graph in editor.source.cached(_telling_attributes).items():
            if self.index.is_gone(node) or self._is_reached(node):
                continue
            owner = ast.unparse(node.value).lower()
            if node.attr == "value" and "shape" in owner:
                editor.replace(node, partial(editor.render, node.value))
            elif uses_graph:
                shown = node.attr if "sess" in node.attr else f"{node.attr}()"
                reason = f"`.{shown}` uses the graph, and no call shows on what."
                self.leave_unreached(node, reason)

    def leave_unreached(self, node: ast.AST, reason: str) -> None:
        editor = self.draft.editor_of(node)
        self._give_up(editor, node, Refusal(editor.source.span(node), reason, "sessions"))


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
