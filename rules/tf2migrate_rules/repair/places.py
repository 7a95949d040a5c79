"""Questions about where code runs, and whether it would mean the same somewhere else."""

import ast
from collections.abc import Iterable, Iterator

from tf2migrate.rule import (
    Action,
    EagerProgram,
    Editor,
    Frame,
    Lines,
    Node,
    Read,
    Site,
    Tape,
    View,
)

FOREVER = float("inf")
_SETUP = ("__init__", "build", "__post_init__")


def text_of(editor: Editor, node: ast.expr) -> str:
    return editor.standalone(node, editor.value(node, View()))


def lines_of(editor: Editor, statement: ast.stmt) -> Lines:
    return editor.unchanged(statement, View())


def argument(call: ast.AST, index: int, *keywords: str) -> ast.expr | None:
    """The source of an argument, where it is written out."""
    if not isinstance(call, ast.Call):
        return None
    for keyword in call.keywords:
        if keyword.arg in keywords:
            return keyword.value
    given = call.args[: index + 1]
    is_plain = len(given) > index and not any(isinstance(a, ast.Starred) for a in given)
    return given[index] if is_plain else None


def contains(outer: ast.AST, inner: ast.AST) -> bool:
    return any(node is inner for node in ast.walk(outer))


def during(action: Action, site: Site) -> bool:
    return action.start < site.time < action.end


def loops_around(action: Action) -> list[Action]:
    """Innermost first, through all callers."""
    outer = list(action.chain())[1:]
    return [a for a in outer if isinstance(a.statement, ast.For | ast.While)]


def is_conditional(action: Action, since: Frame) -> bool:
    """Whether a test may keep `action` from running in a call of `since`."""
    for outer in action.chain():
        if since not in outer.frame.stack():
            break
        if outer is not action and isinstance(outer.statement, ast.If | ast.Try):
            return True
        line = outer.statement.lineno
        earlier = (s for s in getattr(outer.frame.node, "body", ()) if s.lineno < line)
        is_function = isinstance(outer.frame.node, ast.FunctionDef)
        if is_function and any(isinstance(n, ast.Return) for s in earlier for n in ast.walk(s)):
            return True
    return False


def in_setup(frame: Frame) -> bool:
    return any(getattr(outer.node, "name", "") in _SETUP for outer in frame.stack())


def beside(action: Action, other: Action) -> Action | None:
    """The statement that leads to `action` and stands in the same block as `other`."""
    same = (a for a in action.chain() if a.parent is other.parent and a.frame is other.frame)
    found = next(same, None)
    if not found:
        return None
    in_order = (found.start < other.start) == (found.statement.lineno < other.statement.lineno)
    return found if in_order else None


def entry_before(tape: Tape, site: Site) -> Action:
    return next((e for e in reversed(tape.entries) if e.start < site.time), tape.entries[0])


def tape_name(tape: Tape, entry: Action) -> str | None:
    assert isinstance(entry.statement, ast.With)
    items = entry.statement.items
    for item in items:
        if item.context_expr is tape.site.node or len(items) == 1:
            held = item.optional_vars or item.context_expr
            return None if isinstance(held, ast.Call) else ast.unparse(held)
    return None


def is_empty(entry: Action) -> bool:
    """Whether this is a tape that an earlier repair opened, for a later one to fill."""
    return [type(statement) for statement in getattr(entry.statement, "body", ())] == [ast.Pass]


def fill_tape(editor: Editor, entry: Action, lines: Lines) -> None:
    """Put `lines` first in the block of a tape."""
    first = entry.statement.body[0]  # type: ignore[attr-defined]
    if is_empty(entry):
        editor.rewrite(first, lambda _: lines)
    else:
        editor.insert(first, lambda: lines, before=True)


def reads_in(program: EagerProgram, expression: ast.AST, action: Action) -> list[Read]:
    """The names and attributes that one evaluation of `expression` looked up."""
    inside = set(ast.walk(expression))
    return [
        read
        for read in program.trace.reads
        if during(action, read.site)
        and read.site.node in inside
        and isinstance(read.site.node, ast.Name | ast.Attribute)
    ]


def local_names(frame: Frame) -> frozenset[str]:
    return frame.scope.local_names or frozenset()


def means_the_same(expression: ast.AST, here: Frame, there: Frame) -> bool:
    """Whether the names in `expression` stand for the same things in both frames."""
    if here is there:
        return True
    names = {node.id for node in ast.walk(expression) if isinstance(node, ast.Name)}
    if here.receiver is not None and here.receiver is there.receiver:
        names.discard("self")
    are_top_level = all(f.scope.parent in (None, f.scope.module()) for f in (here, there))
    shadowed = local_names(here) | local_names(there)
    return here.source is there.source and are_top_level and not names & shadowed


def is_settled(reads: Iterable[Read], since: float) -> bool:
    """Whether nothing that was read is written after `since`."""
    cells = (read.write.cell for read in reads if read.write.cell.name != "self")
    return not any(cell.writes_between(since, FOREVER) for cell in cells)


def made_during(program: EagerProgram, action: Action) -> Iterator[Node]:
    return (node for node in program.trace.nodes if during(action, node.site))


def is_repeatable(program: EagerProgram, action: Action) -> bool:
    """Whether running a statement again would compute the same function of the variables."""
    return not any(during(action, event.site) for event in program.trace.events) and not any(
        (node.eager.arguments is not None and not node.eager.is_guessed)
        or "random" in node.symbol
        or node.symbol.startswith("assign")
        for node in made_during(program, action)
    )


def unused_name(editor: Editor, frame: Frame, name: str) -> str:
    """A name that the function does not mention, or in a module, that the file does not."""
    nodes = list(ast.walk(frame.node))
    taken = {getattr(node, "id", None) or getattr(node, "arg", None) for node in nodes}
    taken |= {getattr(node, "name", None) for node in nodes}
    return editor.fresh(name) if name in taken else name


def append_argument(editor: Editor, call: ast.Call, text: str) -> None:
    given = [*call.args, *call.keywords]
    last = max(given, key=editor.extent) if given else None
    start, end = editor.extent(call)
    if last and editor.extent(last)[1] < end and not isinstance(last, ast.GeneratorExp):
        split = editor.extent(last)[1]
        # The argument's own brackets may follow it.
        if editor.text[split:end].count(")") == 1:
            editor.replace(call, f"{editor.text[start:split]}, {text}{editor.text[split:end]}")
            return
    texts = [ast.unparse(node) for node in given]
    editor.replace(call, f"{text_of(editor, call.func)}({', '.join([*texts, text])})")


def append_parameter(editor: Editor, function: ast.FunctionDef, text: str) -> None:
    given = [*function.args.args, *function.args.defaults]
    if given:
        editor.wrap(max(given, key=lambda node: editor.extent(node)[1]), f"{{}}, {text}")
        return

    def with_parameter(view: View) -> Lines:
        first, *others = editor.unchanged(function, view)
        return [first.replace("(", f"({text}", 1), *others]

    editor.rewrite(function, with_parameter)
