"""An optimizer, a variable or a layer that is made inside the step instead of before it."""

import ast
from collections.abc import Iterator

from tf2migrate.rule import (
    GAP,
    Action,
    EagerProgram,
    Example,
    Frame,
    Kind,
    Lines,
    Optimizer,
    Role,
    Rule,
    Site,
    nodes_in,
)
from tf2migrate_rules.repair import places

rule = Rule(
    "repair-made-in-step",
    "This must be made once, before the steps.",
    """
    `tf.function` refuses to make variables each time that it traces, and an optimizer that is made
    for each step forgets its moments. The repair moves the line before the loop, to the end of
    `__init__`, or above the function.
    """,
    Kind.FAULT,
    [
        Example(
            """
            import tensorflow as tf

            w = tf.Variable(2.0)
            for _ in range(2):
                optimizer = tf.keras.optimizers.Adam(0.1)
                optimizer.apply_gradients([(2.0 * w, w)])
                print(float(w))
            """,
            """
            import tensorflow as tf

            w = tf.Variable(2.0)
            optimizer = tf.keras.optimizers.Adam(0.1)
            for _ in range(2):
                optimizer.apply_gradients([(2.0 * w, w)])
                print(float(w))
            """,
        )
    ],
)

_TRACED = "inside `tf.function`, which raises an error because it may make variables only once."
_FORGETS = (
    "This optimizer is made anew for each step, so it forgets its moments and its step count "
    "every time."
)


def _is_traced(program: EagerProgram, site: Site) -> bool:
    compiled = program.trace.compiled_frame(site.frame)
    if not compiled or places.is_conditional(site.action, compiled):
        return False
    inner = [frame for frame in site.frame.stack() if compiled in frame.stack()]
    editor = program.editor(site.frame)
    return not any(
        frame in program.trace.indirect or getattr(frame.node, "name", "build") == "build"
        for frame in inner
    ) and not any(isinstance(outer, ast.IfExp | ast.BoolOp) for outer in editor.ancestry(site.node))


def _step_loop(program: EagerProgram, optimizer: Optimizer) -> Action | None:
    """The loop in each turn of which `optimizer` is made for a single step on older variables."""
    uses = [use for use in program.trace.applications() if use.optimizer is optimizer]
    loops = places.loops_around(optimizer.site.action)
    keywords = {argument.keyword for argument in optimizer.info["arguments"]}
    is_stateless = optimizer.name.endswith("SGD") and "momentum" not in keywords
    if len(uses) != 1 or not loops or is_stateless or not uses[0].variables:
        return None
    if places.loops_around(uses[0].site.action)[:1] != loops[:1]:
        return None
    is_older = all(v.site.time < loops[0].start for v in uses[0].variables)
    is_older |= any(
        use.optimizer is not optimizer
        and use.optimizer.site.node is optimizer.site.node
        and use.variables == uses[0].variables
        and places.loops_around(use.site.action)[:1] == loops[:1]
        for use in program.trace.applications()
    )
    frame = optimizer.site.frame
    return (
        loops[0] if is_older and not places.is_conditional(optimizer.site.action, frame) else None
    )


def _faults(program: EagerProgram) -> Iterator[tuple[Site, str, bool]]:
    applied = {use.optimizer for use in program.trace.applications()}
    for optimizer in program.trace.optimizers:
        if optimizer in applied and _is_traced(program, optimizer.site):
            yield optimizer.site, f"This optimizer is made {_TRACED}", True
        elif _step_loop(program, optimizer):
            yield optimizer.site, _FORGETS, False
    for node in program.trace.nodes:
        if node.role is Role.VARIABLE and not node.eager.is_guessed:
            if _is_traced(program, node.site):
                yield node.site, f"This makes variables {_TRACED}", True


@rule.eager_check(order=30)
def make_once(program: EagerProgram) -> None:
    for site, problem, is_fatal in _faults(program):
        if _hoist(program, site):
            program.report(site.frame, site.node, f"{problem} `convert` makes it once, earlier.")
            return
        advice = "Make it once, before the first step, and pass it in or keep it on `self`."
        if is_fatal:
            program.refuse(site, problem, advice)
        else:
            program.report(site.frame, site.node, f"{problem} {advice}")


def _hoist(program: EagerProgram, site: Site) -> bool:
    frame, statement, editor = site.frame, site.action.statement, program.editor(site.frame)
    if not isinstance(statement, ast.Assign) or statement.value is not site.node:
        return False
    if len(statement.targets) > 1 or not _is_state(program, site):
        return False
    target, reads = statement.targets[0], places.reads_in(program, site.node, site.action)
    if any(nodes_in(read.value) for read in reads):
        return False
    stores = [
        node
        for node in ast.walk(frame.node)
        if isinstance(getattr(node, "ctx", None), ast.Store)
        if ast.unparse(node) == ast.unparse(target)
    ]
    if stores != [target] or not _serves_one_model(program, site):
        return False
    lines = places.lines_of(editor, statement)
    loops = [loop for loop in places.loops_around(site.action) if loop.frame is frame]
    if loops and not program.trace.compiled_frame(frame):
        if not places.is_settled(reads, loops[0].start):
            return False
        editor.insert(loops[0].statement, lambda: lines, before=True)
    elif not (_into_constructor(program, site, lines) or _above_function(program, site, lines)):
        return False
    editor.remove(statement)
    return True


def _is_state(program: EagerProgram, site: Site) -> bool:
    """An accumulator that starts afresh in each call would mean something else outside it."""
    made = [n for n in program.trace.nodes if n.site.node is site.node and n.role is Role.VARIABLE]
    trained = {source for gradient in program.trace.gradients for source in gradient.sources}
    return all(node in trained for node in made)


def _serves_one_model(program: EagerProgram, site: Site) -> bool:
    served = {
        frozenset(use.variables)
        for use in program.trace.applications()
        if use.optimizer.site.node is site.node
        and use.optimizer.site.frame.receiver is site.frame.receiver
    }
    return len({frozenset(v.site.node for v in variables) for variables in served}) <= 1


def _constructor(program: EagerProgram, frame: Frame) -> Frame | None:
    cls = program.editor(frame).parents.get(frame.node)
    return next(
        (
            other
            for other in program.trace.frames
            if frame.receiver and other.receiver is frame.receiver
            if getattr(other.node, "name", "") == "__init__"
            and other.node in getattr(cls, "body", ())
        ),
        None,
    )


def _into_constructor(program: EagerProgram, site: Site, lines: Lines) -> bool:
    frame, editor, statement = site.frame, program.editor(site.frame), site.action.statement
    constructor = _constructor(program, frame)
    assert isinstance(statement, ast.Assign)
    if not constructor or not places.means_the_same(site.node, frame, constructor):
        return False
    assert isinstance(constructor.node, ast.FunctionDef)
    if any(isinstance(node, ast.Return) for node in ast.walk(constructor.node)):
        return False
    if not places.is_settled(places.reads_in(program, site.node, site.action), constructor.end):
        return False
    target = statement.targets[0]
    if isinstance(target, ast.Name):
        trees = (source.tree for source in program.trace.sources.values())
        taken = {getattr(node, "attr", "") for tree in trees for node in ast.walk(tree)}
        name = target.id
        while name in taken:
            name = f"step_{name}"
        lines = [f"self.{name}{lines[0].removeprefix(target.id)}", *lines[1:]]
        _rename(program, frame, target, f"self.{name}")
    elif ast.unparse(getattr(target, "value", target)) != "self":
        return False
    editor.insert(constructor.node.body[-1], lambda: lines)
    return True


def _above_function(program: EagerProgram, site: Site, lines: Lines) -> bool:
    frame, editor = site.frame, program.editor(site.frame)
    function, statement = frame.node, site.action.statement
    assert isinstance(statement, ast.Assign)
    target, module = statement.targets[0], frame.scope.module().frame
    if function not in editor.source.tree.body or not isinstance(target, ast.Name):
        return False
    assert isinstance(function, ast.FunctionDef)
    defined = next(a for a in program.trace.actions if a.statement is function)
    reads = places.reads_in(program, site.node, site.action)
    if not places.means_the_same(site.node, frame, module) or not places.is_settled(
        reads, defined.start
    ):
        return False
    own = set(ast.walk(function))
    if any(getattr(n, "id", "") == target.id and n not in own for n in ast.walk(module.node)):
        name = editor.fresh(f"{function.name}_{target.id}")
        lines = [name + lines[0].removeprefix(target.id), *lines[1:]]
        _rename(program, frame, target, name)
    above = editor.source.tree.body[editor.source.tree.body.index(function) - 1]
    is_apart = not isinstance(above, ast.Assign)
    editor.insert(above, lambda: [GAP] * is_apart + lines)
    return True


def _rename(program: EagerProgram, frame: Frame, target: ast.Name, new: str) -> None:
    for node in ast.walk(frame.node):
        if isinstance(node, ast.Name) and node.id == target.id and node is not target:
            program.editor(frame).replace(node, new)
