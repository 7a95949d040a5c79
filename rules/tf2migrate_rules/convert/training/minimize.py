"""`minimize`, `compute_gradients` and `apply_gradients`."""

import ast
from collections.abc import Callable

from tf2migrate.rule import (
    NONE,
    Call,
    Container,
    Example,
    Handle,
    Node,
    Program,
    Role,
    Rule,
    Trait,
    Value,
    either,
    nodes_in,
    options,
)
from tf2migrate_rules.convert.simplifying import (
    apply_simplifications,
    call_node,
    evaluations,
    simplify,
)
from tf2migrate_rules.convert.training.gradient_nodes import gradient
from tf2migrate_rules.convert.training.optimizer_state import (
    has_listed_slots,
    has_slices,
    is_also_own_method,
    is_tracked_by_update,
    step_rate,
)
from tf2migrate_rules.convert.variables.store_use import some_variable

rule = Rule(
    "minimize",
    "`minimize` becomes a forward pass under a GradientTape, then `apply_gradients`.",
    """
    Without a `var_list`, the variables are those that the tape saw, which are the trainable ones
    that the loss depends on. A loss that is not a scalar is summed, as in TF1. The global step
    advances only if it was passed.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            x = tf.placeholder(tf.float32, [])
            w = tf.Variable(0.0)
            loss = tf.square(w - x)
            train = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                sess.run(train, {x: 3})
                print(sess.run(w))
            """,
            """
            import tensorflow as tf

            x = tf.TensorSpec([], tf.float32)
            w = tf.Variable(0.0)
            optimizer = tf.keras.optimizers.SGD(0.1)


            @tf.function(input_signature=[x], autograph=False)
            def train_step(x):
                with tf.GradientTape() as tape:
                    loss = tf.square(w - x)
                var_list = tape.watched_variables()
                optimizer.apply_gradients(zip(tape.gradient(loss, var_list), var_list))


            train_step(3)
            print(w.numpy())
            """,
        )
    ],
)

_OPTIONS = "gate_gradients, aggregation_method, colocate_gradients_with_ops"


def _variables(call: Call) -> tuple[list[str], str]:
    """The statements that name the variables as a flat list, and that name."""
    # One text serves every caller of a function that hands its `var_list` on.
    any_given = either(each["var_list"] or NONE for each in (call, *evaluations(call)))
    given = None if any_given == NONE else any_given
    everything = "{tape}.watched_variables()"
    if not call.tape or call.name.endswith("compute_gradients"):
        everything = "support.store.trainable_variables()"
        if call.planned and (not given or NONE in options(given)):
            call.trace.facts.uses_store = True
            later = (other for other in call.trace.calls if other.site.time > call.site.time)
            call.keeps_state = bool(call.site.action.repeated) or any(
                map(_may_make_variables, later)
            )
    if not given:
        name = "{trainable}" if "var_list" in call.bound else "{var_list}"
        return [f"{name} = {everything}"], name
    lists = [o for o in options(given) if isinstance(o, Container) and o.kind == "list"]
    nested = any(isinstance(i, Container) for one in lists for i in call.items(one).every())
    listed = (
        "{var_list}"
        if len(lists) == len(options(given)) and not nested
        else "tf.nest.flatten({var_list})"
    )
    if NONE in options(given):
        listed = f"{everything} if {{var_list}} is None else {listed}"
    if listed == "{var_list}" and isinstance(call.source_of("var_list"), ast.Name | ast.Attribute):
        return [], listed
    return [f"{{trainable}} = {listed}"], "{trainable}"


def _may_make_variables(call: Call) -> bool:
    """A listing makes none, nor does what has no gradient, such as a summary."""
    made = () if call.suggested_name == "variables" else nodes_in(call.result)
    made = [node for node in made if not node.has(Trait.NO_GRADIENT)]
    return any(node.role is Role.VARIABLE or node.has(Trait.VARYING) for node in made)


def _pairs(call: Call, variables: str) -> str:
    weights = ", {grad_loss}" if call["grad_loss"] else ""
    take = "{tape}.gradient" if call.tape else "tf.gradients"
    listed = variables if call.tape else f"list({variables})"
    return f"zip({take}({{loss}}, {listed}{weights}), {variables})"


def _gradient(call: Call, source: Value) -> Node:
    return gradient(call, "loss", "var_list", source, call["grad_loss"])


def _prepare(call: Call) -> None:
    call.splits_function = call.needs_own_statement = True
    call.whole_arguments = ("loss",)


def _update(
    call: Call, gradients: Value | None, pairs: Callable[[], tuple[list[str], str]]
) -> Node:
    optimizer = call.receiver
    assert isinstance(optimizer, Handle)
    rate = optimizer.call["learning_rate"]
    node = call.node(Role.OP, Trait.EFFECT, [gradients, call["global_step"], rate])
    node.trains, node.rate, node.is_sparse = True, rate, has_slices(gradients)
    optimizer.info["uses"].append(node)
    call.suggested_name, call.suggested_action = "train_op", "apply_gradients"

    def spell() -> None:
        if is_also_own_method(call):
            if step_rate(optimizer) or is_tracked_by_update(optimizer):
                raise call.refuse(
                    "This line updates with a stock optimizer or with the program's own, which "
                    "TF2 spells differently here. Write one call for each."
                )
            call.keeps_state |= has_listed_slots(optimizer, node)
            return
        before, text = pairs()
        call.keeps_state |= has_listed_slots(optimizer, node)
        updater = "{self}"
        if any(is_tracked_by_update(each.receiver) for each in (call, *evaluations(call))):
            call.keeps_state, updater = True, "support.track_optimizer({self})"
        rate = step_rate(optimizer)
        call.extra_inputs = {"step_rate": rate} if rate else {}
        lines = [
            *before,
            f"{updater}.apply_gradients({text}{', learning_rate={step_rate}' if rate else ''})",
        ]
        step = either(each["global_step"] or NONE for each in (call, *evaluations(call)))
        if step != NONE:
            unsure = NONE in options(step) or any(n.has(Trait.MAYBE_NONE) for n in nodes_in(step))
            if unsure:
                lines.insert(0, "{counter} = {global_step}")
                lines.append("None if {counter} is None else {counter}.assign_add(1)")
            else:
                lines.append("{global_step}.assign_add(1)")
        call.replace(lines[-1], before=lines[:-1])

    call.later(spell)
    return node


@rule.call(
    "Optimizer.minimize", parameters=f"loss, global_step, var_list, {_OPTIONS}, name, grad_loss"
)
def minimize(call: Call) -> Value:
    _prepare(call)

    def pairs() -> tuple[list[str], str]:
        before, variables = _variables(call)
        return before, _pairs(call, variables)

    node = _update(call, _gradient(call, call["var_list"] or some_variable(call)), pairs)
    node.watches = not call["var_list"]
    return node


@rule.call("Optimizer.apply_gradients", parameters="grads_and_vars, global_step, name")
def apply_gradients(call: Call) -> Value:
    _prepare(call)
    return _update(call, call["grads_and_vars"], lambda: ([], "{grads_and_vars}"))


def _name_arguments(program: Program, call: Call) -> None:
    """For `compute_gradients(*args, **kwargs)`, as optimizers that wrap another one write it."""
    editor, node = program.editor(call.site.frame), call_node(call)
    if any(each["grad_loss"] for each in evaluations(call)):
        raise call.refuse("The loss and `grad_loss` are not written at this call. Spell them out.")
    picker, loss, variables = map(editor.fresh, ("loss_and_variables", "loss", "var_list"))
    given = ", ".join(map(ast.unparse, (*node.args, *node.keywords)))
    lines = [
        f"def {picker}(loss, var_list=None, *options, **named_options):",
        f"{editor.indent}return loss, var_list",
        f"{loss}, {variables} = {picker}({given})",
    ]
    editor.insert(call.site.action.statement, lambda: lines, before=True)
    editor.replace(node, f"{ast.unparse(node.func)}({loss}, {variables})")


rule.check(apply_simplifications)


@rule.call("Optimizer.compute_gradients", parameters=f"loss, var_list, {_OPTIONS}, grad_loss")
def compute_gradients(call: Call) -> Value:
    _prepare(call)
    call.suggested_name = "grads_and_vars"
    if call.written and call["loss"] and not call.source_of("loss"):
        call.rule = rule.id
        simplify(call, _name_arguments)
    given = call["var_list"]
    items = call.items(given if given and not isinstance(given, Node) else call.list_of())
    rest = items.rest if items.every() else given or some_variable(call)

    def pair(variable: Value, traits: Trait = Trait.NONE) -> Value:
        node = _gradient(call, variable)
        node.traits |= traits
        return call.tuple_of((node, variable))

    def spell() -> None:
        before, variables = _variables(call)
        call.replace(f"list({_pairs(call, variables)})", before=before)

    call.later(spell)
    return call.list_of(map(pair, items.known), rest and pair(rest, Trait.ANY_ITEM))
