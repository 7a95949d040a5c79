"""Repairs plain Python whose meaning changes once sessions are gone and tensors have values."""

from __future__ import annotations

import ast
from functools import partial
from itertools import takewhile

from tf2migrate.analysis.graph import Node, nodes_in
from tf2migrate.analysis.syntax import is_path
from tf2migrate.analysis.trace import Site
from tf2migrate.analysis.values import Handle, options
from tf2migrate.emit.draft import Draft
from tf2migrate.emit.editor import Editor
from tf2migrate.emit.library_edits import LibraryEdits
from tf2migrate.emit.lines import Lines
from tf2migrate.emit.text import View
from tf2migrate.plan.dropped import dead_methods, is_removed
from tf2migrate.plan.plan import Plan, Style
from tf2migrate.plan.tree import is_target, last_name
from tf2migrate.plan.unseen import only_takes_item, unseen_reads

_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"}
_OPERATORS |= {ast.FloorDiv: "//", ast.Mod: "%", ast.MatMult: "@"}
_EAGER = ast.Call, ast.Attribute, ast.keyword, ast.withitem, ast.List, ast.Subscript, ast.Starred
_OF_SESSIONS = "Session", "variables_initializer", "_variables"


class Leftovers:
    def __init__(self, plan: Plan, draft: Draft) -> None:
        self.plan, self.draft, self.index, self.trace = plan, draft, draft.index, draft.trace
        self._moved = {part for block in plan.blocks for part in block.parts}

    def before_spellings(self, library_edits: LibraryEdits) -> None:
        for site in dead_methods(self.index):
            if not self.index.is_gone(site.node):
                self.draft.editor(site.frame).replace(site.node, "None")
        for action in self.trace.facts.removed_statements:
            self.draft.editor(action.frame).remove(action.statement)
        for name, _ in unseen_reads(self.plan, self.index, lambda _, slot: slot.holds_names):
            if self.plan.style is Style.NAMES and only_takes_item(name, self.index):
                continue
            reason = f"`{name.id}` is a tensor, which TF2 only computes during a run."
            library_edits.leave_unreached(name, reason)
        # An op that needs no code, such as an initializer, must still be something to an `if`.
        for inspection in self.trace.inspections:
            for node in options(inspection.value) if inspection.how == "truth" else ():
                if isinstance(node, Node) and node.call and node.call.spelling.removed:
                    for call in self.index.calls_at[node.expression]:
                        call.leftover = "object()"

    def after_spellings(self) -> None:
        self._keep_builtins()
        self._describe_inspected_values()
        self._enter_nothing()
        for action in self.trace.facts.augmented_variables:
            statement, editor = action.statement, self.draft.editor(action.frame)
            if isinstance(statement, ast.AugAssign) and type(statement.op) in _OPERATORS:
                editor.rewrite(statement, partial(_expand, statement, editor))

    def last(self) -> None:
        self._keep_with_targets()
        self._mark_obsolete()
        for part, site in self.plan.acting_parts.items():
            self._keep_effect(part, site)
        for block in self.plan.blocks:
            editor = self.draft.editors[block.source.path]
            around = editor.ancestry(block.parts[0])
            editor.acting_headers.update(s for s in around if isinstance(s, ast.stmt) and _acts(s))
            statement = editor.parents[block.parts[0]]
            if block.expression and not block.is_built and isinstance(statement, ast.Expr):
                editor.remove(statement)

    def _keep_effect(self, part: ast.expr, site: Site) -> None:
        editor, statement = self.draft.editor(site.frame), site.action.statement
        around = takewhile(lambda node: node is not statement, self.index.ancestry(part))
        if isinstance(statement, ast.While) or not all(isinstance(n, _EAGER) for n in around):
            raise site.refuse(
                "TF2 has no use for this, but it has an effect. Give it a statement of its own."
            )
        text = partial(editor.value, part, editor.setup)
        editor.insert(statement, lambda: editor.to_lines(text(), statement), before=True)

    def _mark_obsolete(self) -> None:
        """A comment above a paragraph that only opened a session or initialized goes with it."""
        idle = {site.node for site in self.plan.sites if site.initializes == []}
        for call in self.trace.calls:
            editor, statement = self.draft.editor(call.site.frame), call.site.action.statement
            is_made = call.spelling.removed and call.name.endswith(_OF_SESSIONS)
            if call.spelling.removed or call.site.node in idle:
                editor.idled.add(statement)
            if is_made and isinstance(statement, ast.With):
                editor.obsolete.add(statement)
            elif call.site.node in idle or (is_made and statement in editor.statements):
                next_line = (statement.end_lineno or 0) + 1
                below = (other for other in editor.siblings(statement) if other.lineno == next_line)
                if all(getattr(other, "value", None) in idle for other in below):
                    editor.obsolete.add(statement)

    def _keep_builtins(self) -> None:
        """A step runs late, when a global such as `sum` may have hidden the built-in it calls."""
        frames = {
            f.node for block in self.plan.blocks for run in block.executions for f in run.frames
        }
        for node, frame in self.trace.builtins_used.items():
            cell, editor = frame.scope.module().cells.get(node.id), self.draft.editor(frame)
            if (
                cell
                and cell.history
                and node not in editor.expressions
                and not self.index.is_gone(node)
            ):
                if frame.node in frames or not self._moved.isdisjoint(self.index.ancestry(node)):
                    editor.replace(node, editor.code(f"import:builtins:{node.id}"))

    def _describe_inspected_values(self) -> None:
        """Printing a variable would show its value, which TF1 did not. A name is no tensor."""
        named, later = self.trace.facts.per_step, self.trace.facts.called_back
        found = {}
        for look in self.trace.inspections:
            site, nodes = look.site, nodes_in(look.value)
            if any(start < site.time < end for start, end in later):
                continue  # There, tensors had values in TF1 too.
            if look.how == "text" and not named.issuperset(nodes):
                found[site.node] = site.frame, "support.described({})"
            elif (
                look.how.endswith("type")
                and not named.isdisjoint(nodes)
                and self.plan.style is not Style.PARAMETERS
            ):
                subject = (
                    site.node.args[0]
                    if isinstance(site.node, ast.Call) and site.node.args
                    else None
                )
                if subject and self._moved.isdisjoint(self.index.ancestry(site.node)):
                    found[subject] = site.frame, "support.as_traced({})"
        for node, (frame, template) in found.items():
            editor = self.draft.editor(frame)
            editor.wrap_in_setup(node, editor.code(template))

    def _enter_nothing(self) -> None:
        """What is left of a session is no context manager."""
        entered = {site.node: site for site, given in self.trace.facts.entered if is_removed(given)}
        for node, site in entered.items():
            item, editor = self.index.parent(node), self.draft.editor(site.frame)
            made_here = any(call.written for call in self.index.calls_at.get(node, []))
            if made_here or self.index.is_gone(node) or not isinstance(item, ast.withitem):
                continue
            if is_path(node) and not item.optional_vars:
                editor.drop_item(item)
            else:
                editor.wrap(node, editor.code("import:contextlib:nullcontext({})"))

    def _keep_with_targets(self) -> None:
        """`with tf.Session() as sess` leaves a name behind if code still passes it around."""
        looks = (look for look in self.trace.inspections if look.how == "truth")
        tested = {option for look in looks for option in options(look.value)}
        named: set[ast.withitem] = set()
        for write in self.trace.writes:
            if not isinstance(write.value, Handle) or not is_removed(write.value):
                continue
            made, editor = write.value.call.site.node, self.draft.editor(write.action.frame)
            statement = write.action.statement
            item = self.index.parent(write.target or statement)
            text = "object()" if write.value in tested else "None"
            is_read = any(
                not self.index.is_gone(read.site.node) for read in self.index.readers[write]
            )
            if (
                isinstance(item, ast.withitem)
                and item in editor.dropped_items
                and item.optional_vars
            ):
                if is_read and item not in named:
                    line = f"{ast.unparse(item.optional_vars)} = {text}"
                    editor.insert(statement, [line].copy, before=True)
                    named.add(item)
            elif made in editor.expressions:
                editor.replace(made, text)
        self._remove_unread_leftovers()

    def _remove_unread_leftovers(self) -> None:
        """Like `sess = None` or `init = None`, where nothing is left that reads them."""
        index = self.index
        slots = (slot for block in self.plan.blocks for slot in block.parameters)
        passed = {slot.key.rpartition(".")[2] for slot in slots}
        for node, calls in list(index.calls_at.items()):
            statement = index.parent(node)
            if (
                not isinstance(statement, ast.Assign)
                or not calls
                or not all(c.spelling.removed for c in calls)
            ):
                continue
            if not all(
                isinstance(target, ast.Name | ast.Attribute) for target in statement.targets
            ):
                continue
            actions = index.actions_of.get(statement, ())
            writes = [
                w
                for a in actions
                for w in index.writes(a.start, a.end)
                if w.target in statement.targets
            ]
            if not writes or any(
                not index.is_gone(r.site.node) for w in writes for r in index.readers[w]
            ):
                continue
            names = {write.cell.name for write in writes}
            if names.isdisjoint(passed) and not self._is_mentioned_unseen(names):
                self.draft.editor_of(statement).remove(statement)

    def _is_mentioned_unseen(self, names: set[str]) -> bool:
        index = self.index
        return any(
            (last_name(node) or getattr(node, "name", None)) in names
            and not is_target(node)
            and not index.is_gone(node)
            and (isinstance(node, ast.alias) or not index.has_run(editor.statement_of(node)))
            for editor in self.draft.editors.values()
            for node in editor.parents
            if isinstance(node, ast.Name | ast.Attribute | ast.alias)
        )


def _acts(statement: ast.stmt) -> bool:
    """Whether its header sets a name or calls something, and so must stay when it is emptied."""
    names = any(item.optional_vars for item in getattr(statement, "items", ()))
    test = ast.walk(statement.test) if isinstance(statement, ast.If | ast.While) else ()
    return names or isinstance(statement, ast.For) or any(isinstance(n, ast.Call) for n in test)


def _expand(statement: ast.AugAssign, editor: Editor, view: View) -> Lines:
    """`variable += 1` made a tensor in TF1, and is an error in TF2."""
    name, value = editor.render(statement.target, view), editor.render(statement.value, view)
    simple = isinstance(statement.value, ast.Name | ast.Constant | ast.Call | ast.Attribute)
    text = f"{name} = {name} {_OPERATORS[type(statement.op)]} {value if simple else f'({value})'}"
    return editor.to_lines(text + editor.tail(statement), statement)
