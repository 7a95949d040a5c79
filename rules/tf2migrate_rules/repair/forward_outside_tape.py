"""The forward pass, or a part of the loss, runs while the tape is not recording."""

import ast
from itertools import takewhile

from tf2migrate.rule import (
    Action,
    EagerProgram,
    Example,
    Flow,
    Kind,
    Node,
    Rule,
    Site,
    View,
    ancestors,
    cut_of,
    indented,
    names_of,
)
from tf2migrate_rules.repair import places

rule = Rule(
    "repair-forward-outside-tape",
    "This runs outside the GradientTape, so no gradient passes through it.",
    """
    A tape can only differentiate what ran inside its `with` block. The repair widens the block.
    Where the forward pass is in a caller, the tape is opened there and handed down.
    """,
    Kind.FAULT,
    [
        Example(
            """
            import tensorflow as tf

            w = tf.Variable(2.0)
            guess = w * 3.0
            with tf.GradientTape() as tape:
                loss = tf.square(guess)
            print(float(tape.gradient(loss, w)))
            """,
            """
            import tensorflow as tf

            w = tf.Variable(2.0)
            with tf.GradientTape() as tape:
                guess = w * 3.0
                loss = tf.square(guess)
            print(float(tape.gradient(loss, w)))
            """,
        )
    ],
)

_SIMPLE = (ast.Expr, ast.Assign, ast.AugAssign, ast.Return)
_REQUESTS = (".gradient", "jacobian")
_DEFERRING = (ast.Lambda, ast.IfExp, ast.BoolOp, ast.ListComp, ast.DictComp, ast.GeneratorExp)


def is_made_once(node: Node, entry: Action) -> bool:
    """Whether many steps share one value of `node`."""
    outside_loop = any(loop.start > node.site.time for loop in places.loops_around(entry))
    return outside_loop or (places.in_setup(node.site.frame) and node.site.time < entry.start)


def site_of(flow: Flow, node: Node) -> Site:
    """The call that should have been under the tape, rather than the helper that it leads to."""
    frames = set(flow.gradient.site.frame.stack())
    return next((site for site in node.site.callers() if site.frame in frames), node.site)


def describe(flow: Flow, node: Node) -> str:
    return (
        "This runs outside the `with tf.GradientTape()` block, and a tape can only differentiate "
        f"what ran inside it. So no gradient reaches {names_of(flow.sources_of(node))} from here "
        f"({flow.path(node)})."
    )


@rule.eager_check(order=50)
def widen_tapes(program: EagerProgram) -> None:
    for flow in program.flows():
        nodes, tape = flow.unrecorded(), flow.tape
        if not tape or not nodes or flow.cuts("op", "numpy", "assign"):
            continue
        first, last = tape.entries[0], places.entry_before(tape, flow.gradient.site)
        early = [n for n in nodes if n.site.time < last.start and not is_made_once(n, first)]
        late = [node for node in nodes if node.site.time > last.start]
        is_mended = (
            any(
                _widen(program, flow, entry, late + early) for entry in dict.fromkeys([last, first])
            )
            or (bool(late) and _name_argument(program, late[0], flow.gradient.site.action))
            or (bool(early) and _open_earlier(program, flow, early[0]))
        )
        if is_mended:
            node = (early or late)[0]
            message = f"{describe(flow, node)} `convert` moves it inside the block."
            site = site_of(flow, node)
            program.report(site.frame, site.node, message)
            return


def _widen(program: EagerProgram, flow: Flow, entry: Action, nodes: list[Node]) -> bool:
    block, editor = entry.statement, program.editor(entry.frame)
    assert isinstance(block, ast.With) and flow.tape
    siblings = editor.siblings(block)
    found = (places.beside(node.site.action, entry) for node in nodes)
    others = [e for e in flow.tape.entries if e is not entry]
    taken = [
        action
        for action in found
        if action and action is not entry and action.statement in siblings
        if not places.during(action, flow.gradient.site)
        if not any(action.start <= other.start < action.end for other in others)
    ]
    managers = [item.context_expr for item in block.items]
    if not taken or any(isinstance(m, ast.Call) and "Tape" not in ast.unparse(m) for m in managers):
        return False
    ends = sorted([entry, *taken], key=lambda action: action.start)
    start, end = ends[0].start, ends[-1].end
    if any(start < other.start < end for other in others):
        return False
    if not _changes_nothing_else(program, flow, start, end, entry):
        return False
    items = (
        places.text_of(editor, item.context_expr)
        + (f" as {ast.unparse(item.optional_vars)}" if item.optional_vars else "")
        for item in block.items
    )
    colon = editor.source.lines[block.body[0].lineno - 2].rstrip().rpartition(":")[2]
    header = f"with {', '.join(items)}:{colon if colon.lstrip().startswith('#') else ''}"
    body = [] if places.is_empty(entry) else editor.block(block.body, View())
    editor.rewrite(block, lambda _: body)
    editor.wrapped[ends[0].statement] = [(ends[-1].statement, header)]
    return True


def _changes_nothing_else(
    program: EagerProgram, flow: Flow, start: int, end: int, entry: Action
) -> bool:
    """Recording more must not take in an update, nor a target that is meant as a constant."""

    def is_added(time: int) -> bool:
        return start < time < end and not entry.start < time < entry.end

    if any(is_added(use.site.time) for use in program.trace.applications()):
        return False
    reached = ancestors(
        flow.gradient.targets,
        lambda n: bool(cut_of(n)) or (flow.is_unrecorded(n) and not is_added(n.site.time)),
    )
    gained = (reached & flow.between(flow.sources)) - flow.lost
    return not any(
        flow.is_unrecorded(n) and is_added(n.site.time) and not cut_of(n) for n in gained
    )


def _name_argument(program: EagerProgram, node: Node, action: Action) -> bool:
    """Give a statement of its own to an argument that computes `node`."""
    sites = [site for site in node.site.callers() if site.action is action]
    statement, editor = action.statement, program.editor(action.frame)
    if not sites or not isinstance(statement, _SIMPLE):
        return False
    path = list(takewhile(lambda outer: outer is not statement, editor.ancestry(sites[-1].node)))
    calls = [outer for outer in path[1:] if isinstance(outer, ast.Call)]
    asking = [call for call in calls if ast.unparse(call.func).endswith(_REQUESTS)]
    if not calls or any(isinstance(outer, _DEFERRING) for outer in path[1:]):
        return False
    call = (asking or calls[-1:])[0]
    given = next((a for a in (*call.args, *(k.value for k in call.keywords)) if a in path), None)
    if not given or isinstance(given, ast.Starred) or "gradient(" in ast.unparse(given):
        return False
    others = (other for other in ast.walk(statement) if isinstance(other, ast.Call))
    if any(editor.extent(other)[1] <= editor.extent(given)[0] for other in others):
        return False  # It would overtake them.
    name = places.unused_name(editor, action.frame, "loss" if asking else "outputs")
    lines = editor.to_lines(f"{name} = {places.text_of(editor, given)}", statement)
    editor.insert(statement, lambda: lines, before=True)
    editor.replace(given, name)
    return True


def _open_earlier(program: EagerProgram, flow: Flow, node: Node) -> bool:
    """Open the tape one block or one call further out, and only resume it here."""
    tape = flow.tape
    assert tape
    entry = tape.entries[0]
    block, outer, name = entry.statement, entry.parent, places.tape_name(tape, entry)
    assert isinstance(block, ast.With)
    if (
        not outer
        or not name
        or not name.isidentifier()
        or not tape.watches_variables
        or node.site.time > entry.start
    ):
        return False
    if len(block.items) > 1 or block.items[0].context_expr is not tape.site.node:
        return False
    if isinstance(outer.statement, ast.For | ast.While) or places.beside(node.site.action, entry):
        return False
    editor, outer_editor = program.editor(entry.frame), program.editor(outer.frame)
    outer_name = name
    if outer.frame is not entry.frame:
        if not _can_take_tape(program, entry, outer):
            return False
        if _name_argument(program, node, outer):
            return True
        outer_name = places.unused_name(outer_editor, outer.frame, name)
        _hand_down(program, entry, name, outer_name)
    elif editor.is_elif(outer.statement):
        return False
    made = outer_editor.code(f"tf.GradientTape({'persistent=True' * tape.persistent})")
    lines = [f"with {made} as {outer_name}:", f"{outer_editor.indent}pass"]
    outer_editor.insert(outer.statement, lambda: lines, before=True)
    resumed = [f"with {name}:", *indented(editor.block(block.body, View()), editor.indent)]
    editor.rewrite(block, lambda _: [] if places.is_empty(entry) else resumed)
    return True


def _can_take_tape(program: EagerProgram, entry: Action, outer: Action) -> bool:
    """Whether the function has one caller, so that it can gain a parameter."""
    frame = entry.frame
    function, call = frame.node, frame.caller.node if frame.caller else None
    if not isinstance(function, ast.FunctionDef) or not isinstance(call, ast.Call):
        return False
    mentions = sum(
        function.name in (getattr(node, "id", None), getattr(node, "attr", None))
        for source in program.trace.sources.values()
        for node in ast.walk(source.tree)
    )
    given = function.args
    return (
        mentions == 1
        and any(part is call for part in ast.iter_child_nodes(outer.statement))
        and isinstance(outer.statement, ast.Expr | ast.Assign | ast.AugAssign | ast.Return)
        and function.name in (getattr(call.func, "id", None), getattr(call.func, "attr", None))
        and not (function.decorator_list or given.vararg or given.kwarg or given.kwonlyargs)
        and not given.posonlyargs
    )


def _hand_down(program: EagerProgram, entry: Action, name: str, outer_name: str) -> None:
    function, caller = entry.frame.node, entry.frame.caller
    assert isinstance(function, ast.FunctionDef) and caller and isinstance(caller.node, ast.Call)
    call, given = caller.node, function.args
    is_named = bool(given.defaults or call.keywords)
    places.append_parameter(
        program.editor(entry.frame), function, f"*, {name}" if given.defaults else name
    )
    places.append_argument(
        program.editor(caller.frame), call, f"{name}={outer_name}" if is_named else outer_name
    )
