"""Batch norm and dropout in a training step that never passes `training=True`."""

from tf2migrate.rule import (
    EagerProgram,
    Example,
    Flow,
    Kind,
    LayerCall,
    Mode,
    Rule,
    Trait,
    ancestors,
)

rule = Rule(
    "never-in-training-mode",
    "This model is trained, but its batch norm and dropout only ever run as in inference.",
    """
    `fit` passes `training=True`; a loop of your own must pass it itself. A call that says
    `training=False`, and a model that the step does not train, are taken as intended.
    """,
    Kind.FAULT,
    [
        Example(
            """
            import tensorflow as tf

            norm, optimizer = tf.keras.layers.BatchNormalization(), tf.keras.optimizers.SGD(0.1)
            with tf.GradientTape() as tape:
                loss = tf.reduce_sum(norm(tf.constant([[1.0], [3.0]])))
            weights = norm.trainable_variables
            optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights))
            print(float(norm.moving_mean[0]))
            """
        )
    ],
)


def _is_trained(call: LayerCall, flow: Flow) -> bool:
    if flow.tape not in call.output.eager.tapes or call.output not in flow.reached:
        return False
    if call.weights:
        return not flow.sources.isdisjoint(call.weights)
    return call.output in flow.between(s for s in flow.sources if s.eager.arguments is not None)


def _effect(call: LayerCall) -> str:
    made = call.layer.info["site"].span
    place = f"line {made.line}" if made.path == call.site.span.path else f"{made.path}:{made.line}"
    name = call.layer.info["name"].rpartition(".")[2]
    if name.endswith("Normalization"):
        return f"`{name}` ({place}) never updates its mean and variance, nor uses the batch's"
    return f"`{name}` ({place}) is switched off"


@rule.eager_check()
def report(program: EagerProgram) -> None:
    trace = program.trace
    exempt = {call.layer for call in trace.layer_calls if call.mode is Mode.TRAINING}
    calls = [c for c in trace.layer_calls if c.mode is Mode.UNSAID and c.layer not in exempt]
    if trace.freezes_layers:  # Frozen batch norm is meant to keep its statistics.
        calls = [call for call in calls if "Normalization" not in call.layer.info["name"]]
    if not calls:
        return
    applied = ancestors(node for node in trace.nodes if node.has(Trait.EFFECT))
    flows = [flow for flow in program.flows() if applied.intersection(flow.gradient.results)]
    by_place: dict[object, list[LayerCall]] = {}
    for call in calls:
        if any(_is_trained(call, flow) for flow in flows):
            by_place.setdefault(call.site.node, []).append(call)
    for found in by_place.values():
        found.sort(key=lambda call: call.layer.info["site"].time)
        effects = {call.layer.info["name"]: _effect(call) for call in reversed(found)}
        program.report(
            found[0].site.frame,
            found[0].site.node,
            "This call is in a training step but lacks `training=True`, so "
            f"{', and '.join(sorted(effects.values()))}. Pass `training=True`, or "
            "`training=False` if that is intended.",
        )
