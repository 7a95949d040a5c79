"""An update written `w = w - rate * g`, which replaces the variable by a tensor."""

import ast

from tf2migrate.rule import EagerProgram, Example, Kind, Node, Rule, ancestors, is_path
from tf2migrate_rules.repair import places
from tf2migrate_rules.repair.unwatched_input import unwatched

rule = Rule(
    "repair-variable-rebound",
    "`=` replaces the variable by a plain tensor; `assign` changes its value.",
    """
    The next tape does not watch the tensor, so its gradient is None. A tensor that the program
    watches itself, as in an inner loop of meta-learning, is left alone.
    """,
    Kind.FAULT,
    [
        Example(
            """
            import tensorflow as tf

            w = tf.Variable(2.0)
            for _ in range(2):
                with tf.GradientTape() as tape:
                    loss = w * w
                w = w - 0.1 * tape.gradient(loss, w)
                print(float(w))
            """,
            """
            import tensorflow as tf

            w = tf.Variable(2.0)
            for _ in range(2):
                with tf.GradientTape() as tape:
                    loss = w * w
                w.assign_sub(0.1 * tape.gradient(loss, w))
                print(float(w))
            """,
        )
    ],
)

_METHODS = {ast.Sub: "assign_sub", ast.Add: "assign_add"}


def _loses_gradient(program: EagerProgram, variable: Node, tensor: Node) -> bool:
    return any(
        tensor in unwatched(flow)
        or (
            variable in flow.sources
            and flow.is_unrecorded(tensor)
            and tensor in ancestors(flow.gradient.targets)
        )
        for flow in program.flows()
        if flow.gradient.site.time > tensor.site.time
        and flow.tape
        and tensor not in flow.tape.watched
    )


@rule.eager_check(order=10)
def assign_instead(program: EagerProgram) -> None:
    done = set()
    target: ast.expr
    for action, variable, tensor in program.trace.rebindings:
        statement, editor = action.statement, program.editor(action.frame)
        if statement in done or tensor.eager.tapes or not places.during(action, tensor.site):
            continue
        if isinstance(statement, ast.AugAssign) and type(statement.op) in _METHODS:
            target, method, value = statement.target, _METHODS[type(statement.op)], statement.value
        elif isinstance(statement, ast.Assign) and _loses_gradient(program, variable, tensor):
            target, method, value = statement.targets[0], "assign", statement.value
            if len(statement.targets) > 1 or not is_path(target):
                continue
            if isinstance(value, ast.BinOp) and type(value.op) in _METHODS:
                if ast.unparse(value.left) == ast.unparse(target):
                    method, value = _METHODS[type(value.op)], value.right
        else:
            continue
        done.add(statement)
        name = places.text_of(editor, target)
        text = f"{name}.{method}({places.text_of(editor, value)}){editor.tail(statement)}"
        lines = editor.to_lines(text, statement)
        editor.rewrite(statement, lambda _, lines=lines: lines)  # type: ignore[misc]
        effect = (
            "raises an error on a variable"
            if isinstance(statement, ast.AugAssign)
            else "replaces the variable by a plain tensor, whose gradient in the next step is None"
        )
        program.report(
            action.frame,
            statement,
            f"This update of `{name}` {effect}. `convert` changes the value with `{method}`.",
        )
