"""slim's `create_train_op` and contrib's `optimize_loss`, which bundle a whole training step."""

import ast

from tf2migrate.rule import (
    NONE,
    Call,
    Const,
    Container,
    Example,
    External,
    Handle,
    Node,
    Rule,
    Trait,
    Value,
    options,
)
from tf2migrate_rules.convert.simplifying import apply_simplifications
from tf2migrate_rules.convert.written_out import Original, write_out

rule = Rule(
    "train-ops",
    "This helper is gone. Its steps are written out: updates, gradients, clipping, the optimizer.",
    """
    As in TF1, the step also moves batch norm's averages and the global step, and its value is the
    loss before the update.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            w = tf.Variable(3.0)
            optimizer = tf.train.GradientDescentOptimizer(0.1)
            train = tf.contrib.slim.learning.create_train_op(tf.square(w), optimizer)
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                sess.run(train)
                print(sess.run(w))
            """,
            """
            import tensorflow as tf
            from tf2_support import store

            w = store.variable(3.0)
            optimizer = tf.keras.optimizers.SGD(0.1)
            global_step = store.get_or_create_global_step()


            @tf.function(autograph=False)
            def train_step():
                with tf.GradientTape() as tape:
                    total_loss = tf.square(w)
                update_ops = store.run_updates()
                var_list = store.trainable_variables()
                grads_and_vars = list(zip(tape.gradient(total_loss, var_list), var_list))
                optimizer.apply_gradients(grads_and_vars)
                global_step.assign_add(1)
                tf.debugging.check_numerics(total_loss, "The loss is inf or nan")


            train_step()
            print(w.numpy())
            """,
        )
    ],
)
_CREATE, _OPTIMIZE = "tf.contrib.training.create_train_op", "tf.contrib.layers.optimize_loss"
_SLIM_CREATE = "tf.contrib.slim.learning.create_train_op"
_SHARED = "total_loss, optimizer, global_step, update_ops, variables_to_train"
_BY_NAME = {
    "SGD": "GradientDescentOptimizer({})",
    "Momentum": "MomentumOptimizer({}, momentum=0.9)",
    **{name: f"{name}Optimizer({{}})" for name in ("Adagrad", "Adam", "Ftrl", "RMSProp")},
}


@rule.call(_CREATE, parameters=f"{_SHARED}, *, check_numerics")
@rule.call(
    _SLIM_CREATE,
    parameters=f"{_SHARED}, clip_gradient_norm, *, check_numerics, gradient_multipliers",
)
@rule.call(
    _OPTIMIZE,
    parameters="loss, global_step, learning_rate, optimizer, *, clip_gradients, "
    "learning_rate_decay_fn, update_ops, variables, name, summaries, increment_global_step, "
    "colocate_gradients_with_ops",
)
def train_op(call: Call) -> Value:
    for given in options(call["gradient_multipliers"] or NONE):
        if given != NONE and not (isinstance(given, Container) and not call.items(given).every()):
            raise call.refuse("Multiply between `compute_gradients` and `apply_gradients` instead.")
    write_out(call, _optimize_loss if call.name == _OPTIMIZE else _create_train_op)
    return call.tensor()


rule.check(apply_simplifications)


def _finish(site: Original, lines: list[str], optimizer: str, pairs: str, step: str) -> str:
    """Add the update to `lines`, and return the header of a block that follows it."""
    tf, applied = site.tf, site.fresh("applied")
    updates = site.text("update_ops") or f"{tf}.get_collection({tf}.GraphKeys.UPDATE_OPS)"
    moved = site.fresh("update_ops")
    counted = f", global_step={step}" if step else ""
    lines += [f"{moved} = {updates}", f"{applied} = {optimizer}.apply_gradients({pairs}{counted})"]
    return f"with {tf}.control_dependencies([{applied}, *{moved}]):"


def _create_train_op(site: Original) -> None:
    call, editor, tf = site.call, site.editor, site.tf
    lines: list[str] = []
    loss, optimizer = site.named("total_loss", lines), site.named("optimizer", lines)
    step = site.text("global_step")
    if "global_step" not in call.bound:
        step = site.fresh("global_step")
        lines.append(f"{step} = {tf}.train.get_or_create_global_step()")
    pairs = site.fresh("grads_and_vars")
    given = ", ".join(filter(None, (loss, site.text("variables_to_train"))))
    lines.append(f"{pairs} = {optimizer}.compute_gradients({given})")
    if call.constant("clip_gradient_norm", 0) != 0:
        clip = editor.code("support.clip_each_gradient")
        lines.append(f"{pairs} = {clip}({pairs}, {site.text('clip_gradient_norm')})")
    header = _finish(site, lines, optimizer, pairs, step)
    value = f"{tf}.identity({loss})"
    if call.constant("check_numerics", True) is not False:
        value = f"{tf}.debugging.check_numerics({loss}, {editor.string('The loss is inf or nan')})"
    site.replace_inside(lines, header, value, "train_op")


def _is_name(value: Value) -> bool:
    return getattr(value, "is_flag", False) or getattr(value, "value", None) in _BY_NAME


def _optimizer_for(site: Original, rate: str) -> str:
    call, given = site.call, site.call["optimizer"]
    if isinstance(call.source_of("optimizer"), ast.Constant) and isinstance(given, Const):
        if given.value in _BY_NAME:
            return f"{site.tf}.train.{_BY_NAME[given.value].format(rate)}"
    elif isinstance(given, Handle):
        return site.text("optimizer")
    elif isinstance(given, External) or hasattr(given, "closure"):
        text = site.text("optimizer")
        return f"({text})({rate})" if text.startswith("lambda") else f"{text}({rate})"
    elif given and all(map(_is_name, options(given))):
        makers = (
            f"{site.editor.string(name)}: lambda: {site.tf}.train.{made.format(rate)}"
            for name, made in _BY_NAME.items()
        )
        return f"{{{', '.join(makers)}}}[{site.text('optimizer')}]()"
    raise call.refuse(
        "Which optimizer this is, is only known when the program runs. Pass the optimizer itself."
    )


def _optimize_loss(site: Original) -> None:
    call, editor, tf = site.call, site.editor, site.tf
    lines: list[str] = []
    loss, step = site.named("loss", lines), site.named("global_step", lines)
    if not step:
        step = site.fresh("global_step")
        lines.append(f"{step} = {tf}.train.get_global_step()")
    wanted: list[object] = ["loss", "learning_rate", "global_gradient_norm"]
    if summaries := call["summaries"]:
        wanted = [getattr(item, "value", None) for item in call.items(summaries).every()]
    counts = call.constant("increment_global_step", True)
    clip = call["clip_gradients"]
    if {"gradients", "gradient_norm", None} & {*wanted} or not isinstance(counts, bool):
        raise call.refuse("Leave out the summaries of single gradients, and use constant options.")
    if hasattr(clip, "closure"):
        raise call.refuse("Clip between `compute_gradients` and `apply_gradients` instead.")
    inner: list[str] = []

    def summarize(kind: str, tag: str, value: str) -> None:
        inner.extend([f"{tf}.summary.scalar({editor.string(tag)}, {value})"] * (kind in wanted))

    rate, optimizer = site.text("learning_rate"), site.fresh("optimizer")
    if rate and not isinstance(call["learning_rate"], Node):
        start = f"initializer={tf}.constant_initializer({rate})"
        rate = site.fresh("learning_rate")
        name = editor.string("learning_rate")
        inner.append(f"{rate} = {tf}.get_variable({name}, [], trainable=False, {start})")
    if rate and (decay := site.named("learning_rate_decay_fn", lines)):
        decayed = site.fresh("decayed_rate")
        inner.append(f"{decayed} = {decay}({rate}, {step})")
        summarize("learning_rate", "learning_rate", rate := decayed)
    pairs = site.fresh("grads_and_vars")
    given = ", ".join(filter(None, (loss, site.text("variables"))))
    inner.append(f"{optimizer} = {_optimizer_for(site, rate)}")
    inner.append(f"{pairs} = {optimizer}.compute_gradients({given})")
    norm = f"{tf}.linalg.global_norm([pair[0] for pair in {pairs}])"
    summarize("global_gradient_norm", "global_norm/gradient_norm", norm)
    if clip:
        clipper = editor.code("support.clip_all_gradients")
        inner.append(f"{pairs} = {clipper}({pairs}, {site.text('clip_gradients')})")
        summarize("global_gradient_norm", "global_norm/clipped_gradient_norm", norm)
    summarize("loss", "loss", loss)
    header = _finish(site, inner, optimizer, pairs, step if counts else "")
    scope = f"{site.text('name') or None}, {editor.string('OptimizeLoss')}"
    lines += [f"with {tf}.variable_scope({scope}):", *site.indented(inner)]
    site.replace_inside(lines, header, f"{tf}.identity({loss})", "train_op")


@rule.call("tf2_support.clip_all_gradients", reference="support.clip_all_gradients")
@rule.call("tf2_support.clip_each_gradient", reference="support.clip_each_gradient")
@rule.support({"tf.contrib.slim.learning.clip_gradient_norms": "clip_each_gradient"})
def clip(call: Call) -> Value:
    pairs = call.items(call.arguments[0].value)

    def clipped(pair: Value) -> Value:
        gradient = call.tensor(Trait.MAYBE_NONE | Trait.STRUCTURED)
        return call.tuple_of((gradient, call.items(pair).every()[-1]))

    return call.list_of(map(clipped, pairs.known), pairs.rest and clipped(pairs.rest))
