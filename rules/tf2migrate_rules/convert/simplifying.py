"""Shared by the rules that first rewrite a construct as simpler TF1, for the planner to take."""

import ast
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from tf2migrate.rule import Call, Editor, Instance, Lines, Program, Refusal, Site, Value, View

Edit = Callable[[Program, Call], None]
Maker = Callable[[View], Lines]


@dataclass
class Simplifications:
    edits: list[tuple[Call, Edit]] = field(default_factory=list)


def simplify(call: Call, edit: Edit) -> None:
    """Have `edit` rewrite the source of this call, once however often it is evaluated."""
    if call.is_dry_run or not call.written:
        raise call.refuse(
            f"{call.name} is not called by name here, or no script reaches it. Call it by name, "
            "from code that a script runs."
        )
    call.trace.facts.to_simplify.append(call)
    call.trace.state(Simplifications).edits.append((call, edit))


def give_up(call: Call, message: str) -> Refusal:
    """A refusal that simplifying what came before it must not hide."""
    call.trace.facts.final_refusals.append(refusal := call.refuse(message))
    return refusal


def apply_simplifications(program: Program) -> None:
    """The check that each such rule registers."""
    for refusal in program.trace.facts.final_refusals:
        raise refusal
    done: set[ast.AST] = set()
    for call, edit in program.trace.state(Simplifications).edits:
        if call.rule == program.rule.id and call.site.node not in done:
            done.add(call.site.node)
            edit(program, call)
            program.report(call.site.frame, call.site.node, program.rule.message)
            program.trace.facts.is_simplified = True


def evaluations(call: Call) -> list[Call]:
    """Every time that the same expression was evaluated."""
    return [other for other in call.trace.calls_at(call.site.node) if other.name == call.name]


def editor_at(program: Program, site: Site) -> Editor:
    """The editor of a file, which writes `tf.` with the file's own import."""
    editor = program.editor(site.frame)
    for statement in editor.source.tree.body:
        for alias in statement.names if isinstance(statement, ast.Import) else ():
            if alias.name == "tensorflow" or (alias.asname and alias.name.endswith(".compat.v1")):
                editor.aliases.setdefault("tensorflow", alias.asname or alias.name)
    return editor


def written(call: Call, name: str) -> ast.expr:
    if not (node := call.source_of(name)):
        raise call.refuse(f"The argument {name} of {call.name} must be written at the call.")
    return node


def call_node(call: Call) -> ast.Call:
    assert isinstance(call.site.node, ast.Call)
    return call.site.node


def text_of(editor: Editor, node: ast.expr, view: View) -> str:
    return editor.standalone(node, editor.render(node, view))


def keywords(editor: Editor, call: Call, names: list[str], view: View) -> list[str]:
    """Those of `names` that the call was given, as `name=source`."""
    given = [name for name in names if name in call.bound]
    return [f"{name}={text_of(editor, written(call, name), view)}" for name in given]


def surround(
    editor: Editor, statement: ast.stmt, before: Maker | None = None, after: Maker | None = None
) -> None:
    """Add lines around a statement, and around whatever else it was rewritten as."""
    own = editor.statements.get(statement) or (lambda view: editor.unchanged(statement, view))

    def lines(view: View) -> Lines:
        return [*(before(view) if before else ()), *own(view), *(after(view) if after else ())]

    editor.rewrite(statement, lines)


def target_of(call: Call) -> ast.Name | ast.Attribute | None:
    """The one name or attribute that the call's result is assigned to."""
    statement = call.site.action.statement
    if isinstance(statement, ast.Assign) and statement.value is call.site.node:
        target, *others = statement.targets
        if isinstance(target, ast.Name | ast.Attribute) and not others:
            return target
    return None


def is_read_from(use: Call, made: Call) -> bool:
    """Whether the receiver of `use` is the very name or attribute that `made` was assigned to."""
    receiver, target = use.source_of("self"), target_of(made)
    reads = [read for read in use.trace.reads if read.site.node is receiver]
    is_local = (
        isinstance(receiver, ast.Attribute) or use.site.frame.source is made.site.frame.source
    )
    origins = [origin.target for read in reads for origin in read.write.origins()]
    return bool(target and origins and is_local) and all(found is target for found in origins)


def companion(editor: Editor, path: ast.expr, suffix: str) -> str:
    """A name beside `path` for something that belongs to it: `self.fit` gives `self.fit_loss`."""
    name = f"{getattr(path, 'attr', None) or getattr(path, 'id', '')}_{suffix}"
    if isinstance(path, ast.Name):
        return editor.local(name)
    return f"{ast.unparse(path)}_{suffix}"


def name_for(call: Call, value: Value) -> str | None:
    """An expression that gives `value` where the call stands. Ask while it is being modelled."""
    return next((text for text, held in _visible(call) if held is value), None)


def _visible(call: Call) -> Iterator[tuple[str, Value]]:
    found: dict[str, Value | None] = {}
    scope = call.scope
    while True:
        for name in () if scope.is_class else (*scope.cells, *(scope.local_names or ())):
            write = scope.cells[name].current if name in scope.cells else None
            found.setdefault(name, write.value if write else None)
        if not scope.parent:
            break
        scope = scope.parent
    named = {name: held for name, held in found.items() if held and name.isidentifier()}
    yield from named.items()
    for name, held in named.items():
        for attribute, cell in held.cells.items() if isinstance(held, Instance) else ():
            if cell.current and not attribute.startswith("__"):
                yield f"{name}.{attribute}", cell.current.value
