"""`group`, `no_op` and `control_dependencies`: in TF2, statements simply run in order."""

import ast
from dataclasses import dataclass, field

from tf2migrate.rule import Call, Example, Node, Role, Rule, Trait, Value
from tf2migrate_rules.convert.simplifying import apply_simplifications, evaluations
from tf2migrate_rules.convert.written_out import Original, write_out

rule = Rule(
    "ordering",
    "TF2 runs statements in order, so ops need no grouping and no control dependencies.",
    """
    A step runs the forward pass first, then the updates that were fetched, each after the ops that
    it depended on.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            a, b = tf.Variable(1), tf.Variable(0)
            with tf.control_dependencies([a.assign_add(1)]):
                copy = tf.group(b.assign(a + 0))
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                sess.run(copy)
                print(sess.run(b))
            """,
            """
            import tensorflow as tf

            a, b = tf.Variable(1), tf.Variable(0)


            @tf.function(autograph=False)
            def copy_step():
                with tf.control_dependencies([a.assign_add(1)]):
                    b.assign(a + 0)


            copy_step()
            print(b.numpy())
            """,
        )
    ],
)


@dataclass
class _Groups:
    in_branches: set[ast.AST] = field(default_factory=set)


@rule.call("tf.no_op", reference="tf.no_op", parameters="name")
@rule.call("tf.group", reference="tf.group", parameters="*inputs, name")
def group(call: Call) -> Value:
    is_branch = call.name == "tf.no_op" and call.state.in_branch
    if call.builds_graph and not call.written and not is_branch:
        raise call.refuse(f"{call.name} is passed around here. Call it inside a lambda.")
    # A branch of `tf.cond` must return the same kind of thing as the other.
    kept = call.trace.state(_Groups).in_branches
    if call.state.in_branch and call.site.node not in kept:
        kept.add(call.site.node)
        for earlier in evaluations(call):
            earlier.keep()
    if call.builds_graph and call.site.node not in kept:
        if call.name == "tf.no_op" or _only_initializes(call):
            call.remove()
        else:
            call.replace("[{positional}]")
    return call.node(Role.OP, Trait.GROUPING)


def _only_initializes(group: Call) -> bool:
    """Whether each member is a call such as `global_variables_initializer()`, written in place."""
    is_written_out = len(getattr(group.site.node, "args", ())) == len(group.arguments)
    return is_written_out and all(
        isinstance(member := given.value, Node)
        and member.expression is given.node
        and member.has(Trait.INITIALIZER)
        and not member.listed
        for given in group.arguments
    )


@rule.call("tf.control_dependencies", reference="tf.control_dependencies")
def control_dependencies(call: Call) -> Value:
    given = call["control_inputs"]
    needs = call.consume(given)

    def enter() -> None:
        call.state.control = (*call.state.control, *needs) if given else ()

    def spell() -> None:
        call.keep()
        if call.trace.facts.by_names:
            call.replace("support.after({control_inputs})")
        elif not any(call.contains(node.site) for node in needs):
            call.remove()

    if call.builds_graph:
        call.splits_function = not given and bool(call.state.control)
        call.later(spell)
    return call.handle("ControlDependencies", enter=enter)


@rule.call(
    "tf.python.ops.control_flow_ops.with_dependencies",
    parameters="dependencies, output_tensor, name",
)
def with_dependencies(call: Call) -> Value:
    write_out(call, _write_dependencies)
    return call.tensor()


def _write_dependencies(site: Original) -> None:
    lines: list[str] = []
    needs, value = site.named("dependencies", lines), site.named("output_tensor", lines)
    name = f", name={site.text('name')}" if site.text("name") else ""
    header = f"with {site.tf}.control_dependencies({needs}):"
    site.replace_inside(lines, header, f"{site.tf}.identity({value}{name})", "waited")


rule.check(apply_simplifications)
