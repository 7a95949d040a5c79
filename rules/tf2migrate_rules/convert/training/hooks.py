"""Hooks of a monitored session. One that wanted a tensor now asks for its value by name."""

import ast
from dataclasses import dataclass, field

from tf2migrate.rule import (
    NONE,
    Call,
    Const,
    Container,
    Example,
    Handle,
    Instance,
    Program,
    Rule,
    Unknown,
    Value,
    options,
)
from tf2migrate_rules.convert.data.layouts import entries_of
from tf2migrate_rules.convert.simplifying import (
    apply_simplifications,
    editor_at,
    give_up,
    simplify,
    written,
)
from tf2migrate_rules.convert.variables.store_use import uses_store

rule = Rule(
    "hooks",
    "A hook now names the value that it wants, and the step computes it.",
    """
    Your own hooks keep their methods. `before_run` returns a name where it returned
    `SessionRunArgs`, and `after_run` gets the value as before.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf


            class Report(tf.train.SessionRunHook):
                def before_run(self, run_context):
                    return tf.train.SessionRunArgs(loss)

                def after_run(self, run_context, run_values):
                    print(run_values.results)


            w = tf.Variable(3.0)
            loss = tf.reduce_sum(tf.square(w - 1.0))
            with tf.train.MonitoredTrainingSession(hooks=[Report()]) as sess:
                sess.run(w)
            """,
            """
            import tensorflow as tf
            from tf2_support import TrainingHook, TrainingMonitor, to_numpy


            class Report(TrainingHook):
                def before_run(self, run_context):
                    return "loss"

                def after_run(self, run_context, run_values):
                    print(run_values.results)


            w = tf.Variable(3.0)


            @tf.function(autograph=False)
            def loss_step():
                loss = tf.reduce_sum(tf.square(w - 1.0))
                return [w, {'loss': loss}]


            with TrainingMonitor(hooks=[Report()]) as sess:
                sess.step(lambda: to_numpy(loss_step()))
            """,
        )
    ],
)
rule.check(apply_simplifications)
_NAMES = "SessionRunHook SessionRunArgs StopAtStepHook NanTensorHook LoggingTensorHook"
rule.alias({f"tf.estimator.{n}": f"tf.train.{n}" for n in f"{_NAMES} CheckpointSaverHook".split()})
rule.rename(
    {
        "tf.train.SessionRunHook": "support.TrainingHook",
        "tf.train.NanLossDuringTrainingError": "support.NanLossDuringTrainingError",
    }
)

_WANTING = {"NanTensorHook": "loss_tensor", "LoggingTensorHook": "tensors"}


@dataclass
class _Requests:
    keys: list[tuple[ast.expr, str]] = field(default_factory=list)  # Of what hooks ask runs for.


def _request(call: Call, parameter: str) -> Handle:
    source = written(call, parameter)
    asked = call.trace.state(_Requests).keys
    if not (key := next((key for node, key in asked if node is source), None)):
        key = getattr(source, "attr", None) or getattr(source, "id", None) or "values"
        taken = {"summaries", *(key for _, key in asked)}
        key = f"{key}_{len(asked)}" if key in taken else key
        asked.append((source, key))

    def write(program: Program, _: Call) -> None:
        editor, name = editor_at(program, call.site), call.name.rpartition(".")[2]
        if name in _WANTING:
            editor.replace(getattr(call.site.node, "func", source), editor.code(f"support.{name}"))
        editor.replace(source if name in _WANTING else call.site.node, editor.string(key))

    simplify(call, write)
    return call.handle("Hook", wants=(key, call[parameter] or NONE))


@rule.call("tf.train.SessionRunArgs", parameters="fetches")
def run_args(call: Call) -> Value:
    return _request(call, "fetches")


@rule.call("tf.train.NanTensorHook", parameters="loss_tensor, fail_on_nan_loss")
@rule.call(
    "tf.train.LoggingTensorHook", parameters="tensors, every_n_iter, every_n_secs, *, formatter"
)
def wanting(call: Call) -> Value:
    given = call["tensors"]
    held = [entry.value for entry in entries_of(given)] or call.items(given or NONE).every()
    names = [item.value for item in held if isinstance(item, Const)]
    if names and len(names) == len(held) and call.trace.facts.steps_by_rule:
        call.rename("support.NamedTensorLogger")
        return call.handle("Hook", names=names)
    if "tensors" in call.bound and getattr(call["tensors"], "kind", "") != "dict":
        raise give_up(call, "TF2 tensors have no names to log. Give this hook a dict of tensors.")
    return _request(call, _WANTING[call.name.rpartition(".")[2]])


@rule.support({f"tf.train.{name}": name for name in ("StopAtStepHook", "CheckpointSaverHook")})
@rule.support({f"tf2_support.{name}": name for name in _WANTING})
def plain_hook(call: Call) -> Value:
    uses_store(call)
    if call.name.endswith("SaverHook"):
        call.trace.facts.saves = True
    call.acts()
    return call.handle("Hook")


def tell_hooks(call: Call, hooks: Value | None, method: str, *values: Value) -> list[Value]:
    """Call a method of the user's own hooks. Gives its results, and the built-in hooks."""
    results: list[Value] = []
    for listed in options(hooks or NONE):
        items = call.items(listed).every() if listed != NONE else ()
        for hook in (option for item in items for option in options(item)):
            if isinstance(hook, Instance):
                bound = call.get_attribute(hook, method)
                if not isinstance(bound, Unknown):
                    results += options(call.invoke(bound, *values))
            elif isinstance(hook, Handle) and isinstance(listed, Container):
                results.append(hook)
            elif call.builds_graph:
                raise give_up(call, "The analysis cannot see what these hooks are. List them here.")
    return results


@rule.call("HookContext.request_stop", parameters="")
def request_stop(call: Call) -> None:
    call.acts()


@rule.attribute("HookContext.stop_requested")
def stop_requested(call: Call) -> Value:
    return call.opaque()


@rule.attribute("HookContext.session")
def session(call: Call) -> Value:
    call.remove()
    return call.handle("Session", graph=call.state.graph)


@rule.attribute("HookContext.original_args")
def original_args(call: Call) -> None:
    raise give_up(call, "A hook cannot see what a step computes. Decide this in the training loop.")
