"""Python work inside `tf.function`, which runs only while the function is traced."""

import ast

from tf2migrate.rule import (
    Const,
    EagerProgram,
    Event,
    Example,
    Frame,
    Kind,
    Lines,
    Node,
    Rule,
    Site,
    View,
    Write,
    options,
)
from tf2migrate_rules.repair import places
from tf2migrate_rules.repair.step_extraction import extract_step

rule = Rule(
    "repair-frozen-by-tracing",
    "Python code inside `tf.function` runs only once, while the function is traced.",
    """
    A counter becomes a variable and `print` of a tensor becomes `tf.print`. Where the function
    reads data, draws numpy numbers, needs a tensor's value or fills a list in a loop over a tensor,
    it loses its decorator; if it holds the training loop, the step inside the loop becomes a
    `tf.function` instead.
    """,
    Kind.FAULT,
    [
        Example(
            """
            import tensorflow as tf

            w = tf.Variable(2.0)


            @tf.function
            def shrink():
                print(w.assign(w / 2))


            for _ in range(2):
                shrink()
            """,
            """
            import tensorflow as tf

            w = tf.Variable(2.0)


            @tf.function
            def shrink():
                tf.print(w.assign(w / 2))


            for _ in range(2):
                shrink()
            """,
        )
    ],
)

_ONCE = "`tf.function` runs Python code only once, to record a graph, and then replays the graph."
_PROBLEMS = {
    "value": "This needs a tensor's value, but inside `tf.function` a tensor has none yet, so it "
    "raises an error.",
    "draw": f"{_ONCE} So every call reuses the numbers that were drawn here the first time.",
    "read": f"{_ONCE} So every call reuses the item that was read here the first time.",
    "print": f"{_ONCE} So this prints once, and shows a placeholder instead of the value.",
    "append": "Inside `tf.function`, a loop over a tensor or a dataset becomes one graph loop, "
    "whose Python body runs once. So this list gets a single item, which cannot leave the loop.",
    "count": f"{_ONCE} So this counter stops after the first call.",
}


def _compiled_around(program: EagerProgram, frame: Frame) -> Frame | None:
    compiled = program.trace.compiled_frame(frame)
    inner = [f for f in frame.stack() if compiled and compiled in f.stack()]
    is_apart = any(
        f in program.trace.indirect or getattr(f.node, "name", "") in ("build", "__init__")
        for f in inner
    )
    return None if is_apart else compiled


def _is_replayed(compiled: Frame) -> bool:
    return bool(compiled.caller and places.loops_around(compiled.caller.action))


def _is_frozen(event: Event, compiled: Frame) -> bool:
    if event.kind == "value":
        assert compiled.caller
        is_symbolic = any(tensor.site.time > compiled.caller.time for tensor in event.tensors)
        return is_symbolic and not places.is_conditional(event.site.action, compiled)
    if event.kind == "append":
        return True
    if event.kind == "print" and (not event.tensors or "tf.print" in ast.unparse(compiled.node)):
        return False
    return _is_replayed(compiled) and "Variable" not in ast.unparse(event.site.action.statement)


def _counters(program: EagerProgram) -> list[Write]:
    """Increments of a Python number that outlives the call."""
    found = []
    for write in program.trace.writes:
        statement, frame = write.action.statement, write.action.frame
        if not isinstance(write.value, Const) or not isinstance(write.value.value, int | float):
            continue
        if _increment(statement) is None or "trac" in write.cell.name.lower():
            continue
        compiled = _compiled_around(program, frame)
        if compiled and compiled.caller and _is_replayed(compiled):
            if write.cell.history[0][0] < compiled.caller.time:
                found.append(write)
    return found


def _increment(statement: ast.stmt) -> ast.expr | None:
    if isinstance(statement, ast.AugAssign) and isinstance(statement.op, ast.Add):
        return statement.value
    if isinstance(statement, ast.Assign) and isinstance(value := statement.value, ast.BinOp):
        if isinstance(value.op, ast.Add) and ast.unparse(value.left) == ast.unparse(
            statement.targets[0]
        ):
            return value.right
    return None


@rule.eager_check(order=80)
def thaw(program: EagerProgram) -> None:
    frozen: dict[Frame, list[tuple[Site, str]]] = {}
    for event in program.trace.events:
        compiled = _compiled_around(program, event.site.frame)
        if compiled and _is_frozen(event, compiled):
            if event.kind == "print" and _print_in_graph(program, event):
                _report(program, event.site, "print", "`convert` uses `tf.print`.")
                return
            frozen.setdefault(compiled, []).append((event.site, event.kind))
    for write in _counters(program):
        action = write.action
        site = Site(action.statement, action.frame, action, write.time)
        if _count_in_variable(program, write):
            _report(program, site, "count", "`convert` keeps it in a `tf.Variable`.")
            return
        compiled = _compiled_around(program, action.frame)
        assert compiled
        frozen.setdefault(compiled, []).append((site, "count"))
    for compiled, faults in frozen.items():
        if _run_eagerly(program, compiled):
            advice = "`convert` takes `tf.function` off this function"
            advice += ", and puts it on the step." if extract_step(program, compiled) else "."
            for site, kind in faults:
                _report(program, site, kind, advice)
            return
        for site, kind in faults:
            advice = "Do this outside the `tf.function`, and pass the result in or out."
            if kind == "value":
                program.refuse(site, _PROBLEMS[kind], advice)
            elif kind == "append":
                program.refuse(site, _PROBLEMS[kind], "Collect the items in a `tf.TensorArray`.")
            else:
                _report(program, site, kind, advice)


def _report(program: EagerProgram, site: Site, kind: str, advice: str) -> None:
    program.report(site.frame, site.node, f"{_PROBLEMS[kind]} {advice}")


def _print_in_graph(program: EagerProgram, event: Event) -> bool:
    call, editor = event.site.node, program.editor(event.site.frame)
    if not isinstance(call, ast.Call) or any(k.arg not in ("sep", "end") for k in call.keywords):
        return False
    texts = sum(isinstance(given, ast.Constant) for given in call.args)
    if texts + len(event.tensors) != len(call.args):
        return False
    editor.replace(call.func, editor.code("tf.print"))
    return True


def _count_in_variable(program: EagerProgram, write: Write) -> bool:
    """Only where every use casts it anyway, since a variable does not mix with Python floats."""
    step, target = write.action.statement, write.target
    first, *later = write.cell.writes_between(0, places.FOREVER)
    start, amount = first.action.statement, _increment(step)
    if not isinstance(start, ast.Assign) or start.targets != [first.target] or not target:
        return False
    if not all(isinstance(n, ast.Constant) and type(n.value) is int for n in (start.value, amount)):
        return False
    if any(other.action.statement is not step for other in later):
        return False
    reads = {r.site.node: r for r in program.trace.reads if r.write.cell is write.cell}
    mentions = [
        (program.editors[path], node)
        for path, source in program.trace.sources.items()
        for node in ast.walk(source.tree)
        if write.cell.name
        == getattr(node, "attr" if isinstance(target, ast.Attribute) else "id", "")
        if not places.contains(step, node) and node is not first.target
    ]
    outside = []
    for editor, node in mentions:
        if node not in reads or any(isinstance(o, Node) for o in options(reads[node].value)):
            return False
        if not program.trace.compiled_frame(reads[node].site.frame):
            outside.append((editor, node))
        elif not ast.unparse(getattr(editor.parents[node], "func", node)).endswith("tf.cast"):
            return False
    for editor, node in outside:
        editor.wrap(node, "int({})")
    editor = program.editor(first.action.frame)
    editor.wrap(start.value, editor.code("tf.Variable({}, trainable=False)"))
    editor = program.editor(write.action.frame)
    assert amount
    line = f"{ast.unparse(target)}.assign_add({ast.unparse(amount)}){editor.tail(step)}"
    editor.rewrite(step, lambda _: [line])
    return True


def _run_eagerly(program: EagerProgram, compiled: Frame) -> bool:
    assert compiled.function
    site = program.trace.compilers[compiled.function]
    editor, node, function = program.editor(site.frame), site.node, compiled.node
    texts = [source.text for source in program.trace.sources.values()]
    if "input_signature" in ast.unparse(node) or any("concrete_function" in t for t in texts):
        return False
    if not isinstance(function, ast.FunctionDef) or node not in function.decorator_list:
        if not (inner := places.argument(node, 0, "func")):
            return False
        editor.replace(node, places.text_of(editor, inner))
        return True
    top = function.decorator_list[0].lineno
    span = editor.source.span(node)

    def without_decorator(view: View) -> Lines:
        lines = editor.unchanged(function, view)
        return lines[: span.line - top] + lines[span.end_line - top + 1 :]

    editor.rewrite(function, without_decorator)
    return True
