"""A loop that runs a list of assigns one by one, as target networks are often copied."""

import ast
from itertools import combinations

from tf2migrate.rule import (
    Call,
    Container,
    Example,
    Node,
    Program,
    Role,
    Rule,
    Trait,
    ancestors,
    is_path,
    nodes_in,
)
from tf2migrate_rules.convert.simplifying import apply_simplifications, simplify

rule = Rule(
    "op-loops",
    "A loop that runs each op of a list becomes one step.",
    """
    A step runs its updates in the order in which they were built, so this holds where the list is
    in that order and its ops share no computed tensor.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            a, b = tf.Variable(1.0), tf.Variable(5.0)
            copies = [target.assign(source * 2) for target, source in [(a, b), (b, a)]]
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                for copy in copies:
                    sess.run(copy)
                print(sess.run([a, b]))
            """,
            """
            import tensorflow as tf

            a, b = tf.Variable(1.0), tf.Variable(5.0)


            @tf.function(autograph=False)
            def copies_step():
                copies = [target.assign(source * 2) for target, source in [(a, b), (b, a)]]


            copies_step()
            print([t.numpy() for t in [a, b]])
            """,
        )
    ],
)
rule.check(apply_simplifications)


def merge_loop_around(run: Call) -> None:
    """Turn `for op in ops: sess.run(op)` into one run, where that computes the same."""
    action = run.site.action
    loop = action.parent.statement if action.parent else None
    if not isinstance(loop, ast.For) or loop.body != [action.statement] or loop.orelse:
        return
    is_whole = isinstance(action.statement, ast.Expr) and action.statement.value is run.site.node
    if not is_whole or len(run.arguments) != 1 or not is_path(loop.iter):
        return
    if run.is_dry_run or run.source_text("fetches") != ast.unparse(loop.target):
        return
    listed = next((r.value for r in reversed(run.trace.reads) if r.site.node is loop.iter), None)
    if isinstance(listed, Container) and listed.kind == "list" and _in_sequence(nodes_in(listed)):
        run.rule = rule.id
        simplify(run, lambda program, _: _merge(program, run, loop))


def _in_sequence(ops: list[Node]) -> bool:
    if len({op.expression for op in ops}) != 1 or not all(op.has(Trait.EFFECT) for op in ops):
        return False
    for first, second in combinations(ops, 2):
        earlier = [node for node in ancestors([second]) if node.site.time < first.site.time]
        if first.site.time > second.site.time or any(map(_is_computed, earlier)):
            return False
    return True


def _is_computed(node: Node) -> bool:
    changing = Trait.RANDOM | Trait.VARYING | Trait.EFFECT
    return node.role is not Role.VARIABLE and bool(node.inputs or node.has(changing))


def _merge(program: Program, run: Call, loop: ast.For) -> None:
    text = f"{run.source_text('self')}.run({ast.unparse(loop.iter)})"
    program.editor(run.site.frame).rewrite(loop, lambda _: [text])
