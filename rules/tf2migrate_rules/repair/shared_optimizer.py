"""One Keras 3 optimizer on two sets of variables."""

import ast

from tf2migrate.rule import EagerProgram, Example, Kind, Optimizer, Rule, Use, is_path
from tf2migrate_rules.repair import places

rule = Rule(
    "repair-shared-optimizer",
    "A Keras 3 optimizer only accepts the variables of its first update.",
    """
    The repair builds it on all of them first. They then share its step count, as they did in
    earlier versions of Keras.
    """,
    Kind.FAULT,
    [
        Example(
            """
            import tensorflow as tf

            a, b = [tf.Variable(2.0)], [tf.Variable(3.0)]
            optimizer = tf.keras.optimizers.SGD(0.1)
            optimizer.apply_gradients(zip([tf.ones([])], a))
            optimizer.apply_gradients(zip([tf.ones([])], b))
            print(float(a[0]), float(b[0]))
            """,
            """
            import tensorflow as tf

            a, b = [tf.Variable(2.0)], [tf.Variable(3.0)]
            optimizer = tf.keras.optimizers.SGD(0.1)
            if not optimizer.built:
                optimizer.build([*a, *b])
            optimizer.apply_gradients(zip([tf.ones([])], a))
            optimizer.apply_gradients(zip([tf.ones([])], b))
            print(float(a[0]), float(b[0]))
            """,
        )
    ],
)

_PROBLEM = (
    "This optimizer was first used on other variables, and a Keras 3 optimizer raises an error "
    "for any variable that its first update did not include."
)


def _sets(program: EagerProgram, optimizer: Optimizer) -> list[Use]:
    """The first update, and each later one on wholly other variables that surely follows it."""
    found: list[Use] = []
    for use in program.trace.applications():
        if (
            use.optimizer is not optimizer
            or not use.variables
            or use.guards != use.site.action.guards
        ):
            continue
        if any(variable.eager.is_guessed or variable.eager.is_opaque for variable in use.variables):
            return []
        known = {variable for other in found for variable in other.variables}
        taken = dict(found[0].guards) if found else {}
        is_rival = any(taken.get(fork, branch) != branch for fork, branch in use.guards)
        if known.isdisjoint(use.variables) and not is_rival:
            found.append(use)
    return found


@rule.eager_check(order=75)
def build_on_all(program: EagerProgram) -> None:
    for optimizer in program.trace.optimizers:
        if optimizer.is_built or len(uses := _sets(program, optimizer)) < 2:
            continue
        site = uses[1].site
        if _insert_build(program, uses):
            program.report(site.frame, site.node, f"{_PROBLEM} `convert` builds it on all of them.")
            return
        advice = "Give each set its own optimizer, or call `optimizer.build` on all of them first."
        program.refuse(site, _PROBLEM, advice)


def _variables_of(program: EagerProgram, use: Use, first: Use) -> ast.expr | None:
    """The expression for an update's variables, if it means the same before the first update."""
    pairs = places.argument(use.site.node, 0, "grads_and_vars")
    is_zip = isinstance(pairs, ast.Call) and ast.unparse(pairs.func) == "zip"
    listed = places.argument(pairs, 1) if pairs and is_zip else None
    if not listed or not places.means_the_same(listed, use.site.frame, first.site.frame):
        return None
    reads = places.reads_in(program, listed, use.site.action)
    if any(read.write.time > first.site.time and read.write.cell.name != "self" for read in reads):
        return None
    # A layer has no weights until it has been called.
    used = {
        n for node in program.trace.nodes if node.site.time < first.site.time for n in node.inputs
    }
    exist = all(
        v in used or v.symbol.endswith("Variable") and v.site.time < first.site.time
        for v in use.variables
    )
    return listed if exist else None


def _insert_build(program: EagerProgram, uses: list[Use]) -> bool:
    site, editor = uses[0].site, program.editor(uses[0].site.frame)
    lists = [_variables_of(program, use, uses[0]) for use in uses]
    owner = getattr(getattr(site.node, "func", None), "value", None)
    if not owner or not is_path(owner) or len({use.site.node for use in uses}) < len(uses):
        return False
    if None in lists:
        return False
    name = ast.unparse(owner)
    items = [
        ast.unparse(listed)[1:-1] if isinstance(listed, ast.List) else f"*{ast.unparse(listed)}"
        for listed in lists
        if listed
    ]
    lines = [f"if not {name}.built:", f"{editor.indent}{name}.build([{', '.join(items)}])"]
    editor.insert(site.action.statement, lambda: lines, before=True)
    return True
