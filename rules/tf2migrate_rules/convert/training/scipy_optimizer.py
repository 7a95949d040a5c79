"""`tf.contrib.opt.ScipyOptimizerInterface`."""

import ast

from tf2migrate.rule import (
    NONE,
    Argument,
    Call,
    Example,
    Lines,
    Program,
    Rule,
    Unknown,
    Value,
    View,
)
from tf2migrate_rules.convert.simplifying import (
    apply_simplifications,
    call_node,
    companion,
    editor_at,
    give_up,
    is_read_from,
    keywords,
    simplify,
    surround,
    target_of,
    text_of,
    written,
)

rule = Rule(
    "scipy-optimizer",
    "SciPy now calls a step that returns the loss and its gradients from a GradientTape.",
    examples=[
        Example(
            """
            import tensorflow as tf

            w = tf.Variable(5.0)
            loss = tf.square(w - 2.0)
            fit = tf.contrib.opt.ScipyOptimizerInterface(loss)
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                fit.minimize(sess)
                print(sess.run(w))
            """,
            """
            import tensorflow as tf
            from tf2_support import ScipyOptimizerInterface, store, to_numpy

            w = store.variable(5.0)
            fit_variables = store.trainable_variables()


            @tf.function(autograph=False)
            def fit_loss_step():
                with tf.GradientTape() as tape:
                    loss = tf.square(w - 2.0)
                    fit_loss = loss
                fit_gradients = tape.gradient(fit_loss, fit_variables)
                return [fit_loss, fit_gradients]


            fit = ScipyOptimizerInterface(fit_variables)
            def loss_and_gradients():
                return to_numpy(fit_loss_step())

            fit.minimize(loss_and_gradients)
            print(w.numpy())
            """,
        )
    ],
)
rule.check(apply_simplifications)

_CONSTRAINTS = ("equalities", "inequalities", "var_to_bounds")


@rule.call(
    "tf.contrib.opt.ScipyOptimizerInterface",
    parameters=f"loss, var_list, {', '.join(_CONSTRAINTS)}, **optimizer_kwargs",
)
def interface(call: Call) -> Value:
    if any(call[name] for name in _CONSTRAINTS) or not target_of(call):
        raise give_up(
            call,
            "Only an optimizer without constraints, assigned to a name, can be rewritten. Call "
            "scipy.optimize.minimize with a function that returns the loss and its gradient.",
        )
    simplify(call, _write_interface)
    return call.handle("ScipyInterface")


def _write_interface(program: Program, call: Call) -> None:
    editor, target = editor_at(program, call.site), target_of(call)
    assert target
    loss, variables, gradients = (
        companion(editor, target, part) for part in ("loss", "variables", "gradients")
    )

    def objective(view: View) -> Lines:
        listed = editor.code("tf.trainable_variables()")
        if call["var_list"]:
            listed = f"list({text_of(editor, written(call, 'var_list'), view)})"
        given = editor.to_lines(text_of(editor, written(call, "loss"), view), target)
        return [
            f"{variables} = {listed}",
            f"{loss} = {given[0]}",
            *given[1:],
            f"{gradients} = {editor.code('tf.gradients')}({loss}, {variables})",
        ]

    def construction(view: View) -> str:
        ours = {call.source_of(name) for name in ("loss", "var_list", *_CONSTRAINTS)}
        others = [
            (f"{given.arg}=" if given.arg else "**") + editor.render(given.value, view)
            for given in call_node(call).keywords
            if given.value not in ours
        ]
        return (
            editor.code("support.ScipyOptimizerInterface(") + ", ".join([variables, *others]) + ")"
        )

    editor.replace(call.site.node, construction)
    surround(editor, call.site.action.statement, before=objective)


@rule.call(
    "ScipyInterface.minimize",
    parameters="session, feed_dict, fetches, step_callback, loss_callback",
)
def minimize(call: Call) -> None:
    made = call.owner.call
    if not is_read_from(call, made) or not isinstance(call.site.action.statement, ast.Expr):
        raise give_up(call, "Call `minimize` on the name that the optimizer was first assigned to.")
    simplify(call, _write_minimize)


def _write_minimize(program: Program, call: Call) -> None:
    editor, receiver = editor_at(program, call.site), written(call, "self")
    function = editor.fresh("loss_and_gradients")

    def definition(view: View) -> Lines:
        fetches = [companion(editor, receiver, part) for part in ("loss", "gradients")]
        if call["fetches"]:
            given = written(call, "fetches")
            items = [editor.render(item, view) for item in getattr(given, "elts", [])]
            fetches += items or [f"*{text_of(editor, given, view)}"]
        session = editor.code("tf.get_default_session()")
        if call["session"]:
            session = text_of(editor, written(call, "session"), view)
        arguments = [f"[{', '.join(fetches)}]", *keywords(editor, call, ["feed_dict"], view)]
        run = f"{editor.indent}return {session}.run({', '.join(arguments)})"
        return [f"def {function}():", *run.split("\n"), ""]

    def text(view: View) -> str:
        given = [function, *keywords(editor, call, ["step_callback", "loss_callback"], view)]
        return f"{editor.render(receiver, view)}.minimize({', '.join(given)})"

    editor.replace(call.site.node, text)
    surround(editor, call.site.action.statement, before=definition)


@rule.call("tf2_support.ScipyOptimizerInterface", reference="support.ScipyOptimizerInterface")
def converted_interface(call: Call) -> Value:
    call.does_setup = call.splits_function = True
    return call.handle("ScipyOptimizer")


@rule.call("ScipyOptimizer.minimize", parameters="function, step_callback, loss_callback")
def run_scipy(call: Call) -> None:
    def evaluation() -> None:
        call.invoke(call["function"] or NONE)
        for callback in filter(None, (call["loss_callback"], call["step_callback"])):
            call.forward(callback, [Argument(Unknown("passed by SciPy", array=True), "*")])

    call.acts()
    call.repeat(evaluation)
