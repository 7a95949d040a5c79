"""Code that reads and then assigns a variable, and that one run goes through twice."""

import ast
from collections import defaultdict
from collections.abc import Iterator

from tf2migrate.rule import (
    Example,
    Kind,
    Node,
    Program,
    Role,
    Rule,
    Trait,
    ancestors,
    differentiable_ancestors,
    in_order,
    nodes_in,
    options,
)

rule = Rule(
    "shared-reads",
    "Each pass through this line got the variable's value from before the run.",
    """
    A layer with spectral normalization reads its vector, and assigns it a better one. Where a run
    uses the layer twice, nothing in TF1 made the second read wait for the first assign, so both
    got the old value. TF2 runs statements in order, so `before_updates` keeps that value.

    If the loss also waits for the assign, TF1's backward pass saw the new value. That is reported.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            u = tf.Variable([[1.0, 2.0]], trainable=False)


            def layer(x):
                better = tf.matmul(tf.matmul(u, x), x)
                with tf.control_dependencies([u.assign(better)]):
                    return tf.reduce_sum(better)


            x = tf.placeholder(tf.float32, [2, 2])
            total = layer(x) + layer(x)
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                for _ in range(2):
                    print(sess.run(total, {x: [[1.0, 0.5], [0.0, 2.0]]}))
            """,
            """
            import tensorflow as tf
            from tf2_support import before_updates

            u = tf.Variable([[1.0, 2.0]], trainable=False)


            def layer(x):
                better = tf.matmul(tf.matmul(before_updates(u), x), x)
                with tf.control_dependencies([u.assign(better)]):
                    return tf.reduce_sum(better)


            x = tf.TensorSpec([2, 2], tf.float32)


            @tf.function(input_signature=[x], autograph=False)
            def total_step(x):
                return layer(x) + layer(x)


            for _ in range(2):
                print(total_step([[1.0, 0.5], [0.0, 2.0]]).numpy())
            """,
        )
    ],
)


_PRODUCTS = ("tf.matmul", "tf.multiply", "tf.tensordot", "tf.einsum", "Mult", "MatMult")
_OTHER_GRADIENT = (
    "The loss waits for an assign to a variable of this product. TF1 then took the product's "
    "gradient with the new value, and TF2 takes it with the value that was used. Silence this "
    "finding if the true gradient is what you want."
)


@rule.check
def keep_first_values(program: Program) -> None:
    trace = program.trace
    if not program.builds_graph or trace.facts.to_simplify:
        return
    may_reuse = any("reuse" in source.text for source in trace.sources.values())

    def identity(variable: Node) -> object:
        """Each `get_variable` gives a node of its own, even for one variable."""
        return variable.expression if may_reuse and variable.has(Trait.VARYING) else variable

    assigns = defaultdict(list)
    for variable, assign in _assigns(program):
        assigns[identity(variable)].append(assign)
    repeated = {key: nodes for key, nodes in assigns.items() if len(nodes) > 1}
    users: dict[ast.AST, list[tuple[Node, Node]]] = defaultdict(list)
    for node in trace.nodes if repeated else ():
        for given in node.inputs:
            if given.role is Role.VARIABLE and identity(given) in repeated:
                users[node.expression].append((node, given))
    for expression, uses in users.items():
        first, variable = uses[0]
        if _is_read_again(first, uses[-1][0], repeated[identity(variable)]):
            if not any(other.has(Trait.EFFECT) for other in ancestors(node for node, _ in uses)):
                _wrap_operands(program, expression, {variable for _, variable in uses})


@rule.check
def report_gradients_after_assigns(program: Program) -> None:
    """TF1 did not copy a variable that it read, so the backward pass saw what was assigned."""
    trace = program.trace
    assigns = (
        list(_assigns(program)) if program.builds_graph and not trace.facts.to_simplify else ()
    )
    gradients = [node for node in trace.nodes if node.has(Trait.GRADIENT)] if assigns else []
    targets = [target for gradient in gradients for target in gradient.targets]
    needed, passed = ancestors(targets), differentiable_ancestors(targets)
    assigned = {variable: assign for variable, assign in assigns if assign in needed}
    found = {
        node.expression: node.site
        for node in (in_order(passed) if assigned else ())
        if node.symbol in _PRODUCTS
        for variable in assigned.keys() & node.inputs
        if node.site.time < assigned[variable].site.time and _has_trained_factor(node, variable)
    }
    for expression, site in found.items():
        program.report(site.frame, expression, _OTHER_GRADIENT, Kind.MANUAL)


def _has_trained_factor(product: Node, variable: Node) -> bool:
    sources = differentiable_ancestors(node for node in product.inputs if node is not variable)
    return any(n.role is Role.VARIABLE and not n.has(Trait.UNTRAINABLE) for n in sources)


def _assigns(program: Program) -> Iterator[tuple[Node, Node]]:
    for call in program.trace.calls:
        if call.name.startswith(("tf.assign", "Tensor.assign")) and isinstance(call.result, Node):
            variables = nodes_in(call.receiver or call["ref"])
            yield from ((one, call.result) for one in variables if one.role is Role.VARIABLE)


def _is_read_again(first: Node, last: Node, assigns: list[Node]) -> bool:
    """Whether an assign that `first` leads to is built before `last`."""
    return first in ancestors(one for one in assigns if one.site.time < last.site.time)


def _wrap_operands(program: Program, expression: ast.AST, variables: set[Node]) -> None:
    operands = list(ast.iter_child_nodes(expression))
    for operand in operands:
        if isinstance(operand, ast.keyword | ast.List | ast.Tuple):
            operands += ast.iter_child_nodes(operand)
    reads = program.trace.reads_at(operands)
    sites = {r.site.node: r.site for r in reads if not variables.isdisjoint(options(r.value))}
    for node, site in sites.items():
        editor = program.editor(site.frame)
        editor.wrap(node, editor.code("support.before_updates({})"))
        program.report(site.frame, node, rule.message)
