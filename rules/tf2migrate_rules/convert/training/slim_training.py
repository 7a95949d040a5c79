"""`slim.learning.train` is written out as a session around the support file's loop."""

import ast
from functools import partial

from tf2migrate.rule import NONE, Call, Example, Function, Rule, Value, indented, options
from tf2migrate_rules.convert.data.queue_threads import start_runners_first
from tf2migrate_rules.convert.graph.collecting import collected
from tf2migrate_rules.convert.simplifying import apply_simplifications, give_up
from tf2migrate_rules.convert.variables.store_use import uses_store
from tf2migrate_rules.convert.written_out import Original, write_out

rule = Rule(
    "slim-training",
    "slim's training loop is gone. The support file's loop resumes, logs and saves around a step.",
    """
    Checkpoints keep their folder, names and timing. Summaries come from a training step when they
    are due: TF1 computed them in a thread, which used up a batch at no fixed moment.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            slim = tf.contrib.slim
            w = tf.Variable(3.0)
            step = tf.train.get_or_create_global_step()
            descend = tf.train.GradientDescentOptimizer(0.1).minimize(tf.square(w), step)
            slim.learning.train(descend, "logs", number_of_steps=3, log_every_n_steps=0)
            print(tf.train.load_variable("logs", "Variable"))
            """,
            """
            import tensorflow as tf
            from tf2_support import GradientDescentOptimizer, run_training, store

            w = store.variable(3.0)
            step = store.get_or_create_global_step()
            optimizer = GradientDescentOptimizer(0.1)


            @tf.function(autograph=False)
            def descend_step():
                with tf.GradientTape() as tape:
                    objective = tf.square(w)
                var_list = tape.watched_variables()
                optimizer.apply_gradients(zip(tape.gradient(objective, var_list), var_list))
                step.assign_add(1)


            global_step = store.get_or_create_global_step()
            run_training(
                lambda: descend_step(),
                "logs",
                global_step,
                number_of_steps=3,
                log_every_n_steps=0,
            )
            print(tf.train.load_variable("logs", "Variable"))
            """,
        )
    ],
)
rule.check(apply_simplifications)
rule.alias({"tf.contrib.slim.python.slim.learning": "tf.contrib.slim.learning"})

_KEPT = (
    "number_of_steps log_every_n_steps init_fn saver save_summaries_secs save_interval_secs"
).split()


@rule.call(
    "tf.contrib.slim.learning.train",
    parameters=f"train_op, logdir, *, {', '.join(_KEPT)}, graph, master, is_chief, global_step, "
    "summary_op, startup_delay_steps, sync_optimizer, session_config",
)
def train(call: Call) -> Value:
    is_local = call.constant("master", "") == "" and call.constant("is_chief", True) is True
    if not is_local or call["sync_optimizer"]:
        raise give_up(
            call,
            "This may train on a cluster. Leave out `master`, `is_chief` and `sync_optimizer`, or "
            "build the model under the `scope()` of a `tf.distribute` strategy.",
        )
    starts = options(call["init_fn"] or NONE)
    if not all(isinstance(start, Function) or start == NONE for start in starts):
        raise give_up(call, "Give `init_fn` a plain function that takes the session.")
    # A training op that is still to be written out may bring summaries of its own.
    if not any(other.rule == "train-ops" for other in call.trace.facts.to_simplify):
        graph, call.default_graph = call.default_graph, call["graph"] or call.default_graph
        has_summaries = "summary_op" not in call.bound and bool(collected(call, "summaries"))
        call.default_graph = graph
        write_out(call, lambda site: _write_loop(site, has_summaries))
    call.inputs()
    return call.opaque()


def _write_loop(site: Original, has_summaries: bool) -> None:
    call, editor, tf = site.call, site.editor, site.tf
    session = editor.fresh("sess")
    before: list[str] = []
    train_op, step = site.named("train_op", before), site.named("global_step", before)
    summary, graph = site.named("summary_op", before), site.named("graph", before)
    lines: list[str] = []
    if not step:
        step = editor.fresh("global_step")
        lines.append(f"{step} = {tf}.train.get_or_create_global_step()")
    if has_summaries and call["logdir"]:
        summary = editor.fresh("summary_op")
        lines.append(f"{summary} = {tf}.summary.merge_all()")
    given = [f"lambda: {session}.run({train_op})", site.text("logdir") or "None", step]
    if summary and (has_summaries or call["summary_op"]):
        given.append(f"step_with_summary=lambda: {session}.run([{train_op}, {summary}])")
    given += [f"{name}={text}" for name in _KEPT if (text := site.text(name))]
    is_used = not isinstance(site.statement, ast.Expr) or site.statement.value is not call.site.node
    result = editor.fresh("last_loss") if is_used else ""
    head = f"{result} = " * is_used + editor.code("support.run_training(")
    body = [
        f"{session}.run({tf}.global_variables_initializer())",
        f"{session}.run({tf}.local_variables_initializer())",
        f"{session}.run({tf}.tables_initializer())",
        *editor.bracketed(head, given, used=len(editor.margin(site.statement)) + 16),
    ]
    config = f"config={text}" if (text := site.text("session_config")) else ""
    lines += [f"with {tf}.Session({config}) as {session}:", *indented(body, editor.indent)]
    if graph:
        lines = [f"with {graph}.as_default():", *indented(lines, editor.indent)]
    if is_used:
        site.precede([*before, *lines])
        editor.replace(call.site.node, result)
    else:
        editor.rewrite(site.statement, lambda _: [*before, *lines])


@rule.call("tf2_support.run_training", reference="support.run_training")
def run_training(call: Call) -> Value:
    uses_store(call)
    call.trace.facts.saves = True
    call.trace.facts.writes_summaries = True
    call.trace.facts.restores.append((call.site, call.default_graph))
    call.splits_function = True
    call.acts()
    start_runners_first(call)
    session = call.state.session or NONE
    starts = [start for start in options(call["init_fn"] or NONE) if start != NONE]
    call.fork([lambda: None, *(partial(call.invoke, start, session) for start in starts)])
    for name in ("step", "step_with_summary"):
        if step := call[name]:
            call.invoke(step)
    return call.opaque(array=True)
