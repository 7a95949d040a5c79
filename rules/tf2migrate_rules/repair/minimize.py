"""`optimizer.minimize`, which Keras 3 does not have, and `tf.gradients` in eager code."""

import ast

from tf2migrate.rule import (
    EagerProgram,
    Example,
    Gradient,
    Kind,
    Rule,
    Tape,
    Unknown,
    Use,
    indented,
    is_path,
    nodes_in,
)
from tf2migrate_rules.repair import places

rule = Rule(
    "repair-graph-style-gradients",
    "`minimize` and eager `tf.gradients` cannot work in TF2: a GradientTape must record the loss.",
    """
    Keras 3 optimizers have no `minimize`, and `tf.gradients` only works inside `tf.function`. The
    repair records the forward pass on a tape, asks it for the gradients, and applies them.
    """,
    Kind.FAULT,
    [
        Example(
            """
            import tensorflow as tf

            w = tf.Variable(2.0)
            optimizer = tf.keras.optimizers.SGD(0.1)
            optimizer.minimize(lambda: tf.square(w), [w])
            print(float(w))
            """,
            """
            import tensorflow as tf

            w = tf.Variable(2.0)
            optimizer = tf.keras.optimizers.SGD(0.1)
            with tf.GradientTape() as tape:
                loss = tf.square(w)
            gradients = tape.gradient(loss, [w])
            optimizer.apply_gradients(zip(gradients, [w]))
            print(float(w))
            """,
        )
    ],
)

_BY_HAND = (
    "Compute the loss inside `with tf.GradientTape() as tape:`, then call "
    "`tape.gradient(loss, variables)` and pass the result to `optimizer.apply_gradients`."
)
_SIMPLE = (ast.Expr, ast.Assign, ast.Return, ast.AugAssign)


@rule.eager_check(order=20)
def use_tapes(program: EagerProgram) -> None:
    for use in program.trace.uses:
        if use.member not in ("minimize", "get_updates", "get_gradients"):
            continue
        problem = f"Keras 3 optimizers have no `{use.member}`, so this raises AttributeError."
        if use.member == "minimize" and _replace_minimize(program, use):
            advice = "`convert` records the loss on a GradientTape and applies its gradients."
            program.report(use.site.frame, use.site.node, f"{problem} {advice}")
            return
        program.refuse(use.site, problem, _BY_HAND)
    for gradient in program.trace.gradients:
        if gradient.tape or not program.trace.is_surely_eager(gradient.site.frame):
            continue
        problem = "This needs a graph, and here the code runs eagerly, so it raises an error."
        if _replace_gradients(program, gradient):
            advice = "`convert` records the computation on a GradientTape and asks that."
            program.report(gradient.site.frame, gradient.site.node, f"{problem} {advice}")
            return
        program.refuse(gradient.site, problem, _BY_HAND)


def _replace_minimize(program: EagerProgram, use: Use) -> bool:
    frame, call, statement = use.site.frame, use.site.node, use.site.action.statement
    editor = program.editor(frame)
    loss, variables = places.argument(call, 0, "loss"), places.argument(call, 1, "var_list")
    if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Attribute) or not loss:
        return False
    if not isinstance(statement, _SIMPLE) or statement.value is not call or len(call.args) > 2:
        return False
    if any(keyword.arg not in ("loss", "var_list", "tape", "name") for keyword in call.keywords):
        return False
    lines: list[str] = []

    def add(text: str) -> None:
        lines.extend(editor.to_lines(text, statement))

    def name_for(text: str) -> str:
        return places.unused_name(editor, frame, text)

    optimizer = places.text_of(editor, call.func.value)
    if not is_path(call.func.value):
        add(f"{(name := name_for('optimizer'))} = {optimizer}")
        optimizer = name
    given, value = places.argument(call, 2, "tape"), use.arguments["loss"]
    own = use.arguments.get("tape")
    has_tape = given and (isinstance(own, Unknown) or isinstance(own, Tape) and own.entries)
    is_tensor = bool(nodes_in(value)) or bool(has_tape)
    if isinstance(value, Unknown) and not has_tape:
        return False  # It may be a tensor or a function.
    target = places.text_of(editor, loss)
    if has_tape and given:
        tape = places.text_of(editor, given)
    else:
        tape, body = name_for("tape"), ["pass"]
        if not is_tensor or not is_path(loss):
            if isinstance(loss, ast.Lambda):
                target = places.text_of(editor, loss.body)
            elif not is_tensor:
                target += "()"
            body = editor.to_lines(f"{(name := name_for('loss'))} = {target}", statement)
            target = name
        lines += [editor.code(f"with tf.GradientTape() as {tape}:"), *indented(body, editor.indent)]
    listed = _listed(program, use, variables, tape)
    if not variables or listed != places.text_of(editor, variables) or not _is_cheap(variables):
        add(f"{(name := name_for('variables'))} = {listed}")
        listed = name
    add(f"{(gradients := name_for('gradients'))} = {tape}.gradient({target}, {listed})")
    update = f"{optimizer}.apply_gradients(zip({gradients}, {listed}))"
    if isinstance(statement, ast.Expr) or _is_never_read(program, statement):
        add(update + editor.tail(statement))
        editor.rewrite(statement, lambda _: lines)
    else:
        editor.replace(call, update)
        editor.insert(statement, lambda: lines, before=True)
    return True


def _is_cheap(variables: ast.expr) -> bool:
    return is_path(variables) or isinstance(variables, ast.List) and len(variables.elts) <= 3


def _listed(program: EagerProgram, use: Use, variables: ast.expr | None, tape: str) -> str:
    if not variables:
        return f"{tape}.watched_variables()"
    editor, value = program.editor(use.site.frame), use.arguments["var_list"]
    text = places.text_of(editor, variables)
    if isinstance(variables, ast.Lambda):
        return places.text_of(editor, variables.body)
    if hasattr(value, "closure"):
        return f"{text}()"
    is_flat = isinstance(value, Unknown) or getattr(value, "kind", "") in ("list", "tuple")
    return text if is_flat else editor.code("tf.nest.flatten(") + f"{text})"


def _is_never_read(program: EagerProgram, statement: ast.stmt) -> bool:
    if not isinstance(statement, ast.Assign) or len(statement.targets) > 1:
        return False
    target = statement.targets[0]
    name = getattr(target, "attr", None) or getattr(target, "id", None)
    return name is not None and not any(
        name in (getattr(node, "attr", None), getattr(node, "id", None)) and node is not target
        for source in program.trace.sources.values()
        for node in ast.walk(source.tree)
    )


def _replace_gradients(program: EagerProgram, gradient: Gradient) -> bool:
    site = gradient.site
    call, statement, editor = site.node, site.action.statement, program.editor(site.frame)
    target, sources = places.argument(call, 0, "ys"), places.argument(call, 1, "xs")
    if not isinstance(call, ast.Call) or not target or not sources or not gradient.targets:
        return False
    scopes = ast.Lambda | ast.ListComp | ast.GeneratorExp | ast.DictComp | ast.IfExp
    if not isinstance(statement, _SIMPLE) or len(call.args) + len(call.keywords) > 2:
        return False
    if any(isinstance(outer, scopes) for outer in editor.ancestry(call)) or not gradient.sources:
        return False
    tape, body, loss = places.unused_name(editor, site.frame, "tape"), ["pass"], ast.unparse(target)
    if not is_path(target):
        loss = places.unused_name(editor, site.frame, "target")
        body = editor.to_lines(f"{loss} = {places.text_of(editor, target)}", statement)
    header = editor.code(f"with tf.GradientTape() as {tape}:")
    editor.insert(statement, lambda: [header, *indented(body, editor.indent)], before=True)
    listed, parent = places.text_of(editor, sources), editor.parents[call]
    if gradient.has_one_source and isinstance(parent, ast.Subscript):
        editor.replace(parent, f"{tape}.gradient({loss}, {listed})")
    else:
        listed = f"[{listed}]" if gradient.has_one_source else listed
        editor.replace(call, f"{tape}.gradient({loss}, {listed})")
    return True
