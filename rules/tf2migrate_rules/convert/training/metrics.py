"""`tf.metrics`, whose totals last from step to step."""

import ast
from dataclasses import replace

from tf2migrate.rule import NONE, Call, Example, Handle, Role, Rule, Trait, Value
from tf2migrate_rules.convert.simplifying import apply_simplifications
from tf2migrate_rules.convert.variables.store_use import uses_store
from tf2migrate_rules.convert.written_out import Original, write_out

rule = Rule(
    "metrics",
    "tf.metrics is gone. A RunningMetric of the support file keeps the same totals.",
    """
    The metric is made in setup. Its value becomes `result()` and its update op `update(...)`, each
    run only where it was fetched. Initializing the local variables starts it again.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            guesses = tf.placeholder(tf.int32, [2])
            accuracy, update = tf.metrics.accuracy([1, 0], guesses)
            with tf.Session() as sess:
                for batches in ([[1, 0], [1, 1]], [[0, 1]]):
                    sess.run(tf.local_variables_initializer())
                    for batch in batches:
                        sess.run(update, {guesses: batch})
                    print(sess.run(accuracy))
            """,
            """
            import tensorflow as tf
            from tf2_support import RunningMetric, metric_accuracy, store

            guesses = tf.TensorSpec([2], tf.int32)
            running_accuracy = RunningMetric(metric_accuracy)


            @tf.function(autograph=False)
            def accuracy_step():
                return running_accuracy.result()


            @tf.function(input_signature=[guesses], autograph=False)
            def update_step(guesses):
                running_accuracy.update(labels=[1, 0], predictions=guesses)


            for batches in ([[1, 0], [1, 1]], [[0, 1]]):
                store.initialize_local()
                for batch in batches:
                    update_step(batch)
                print(accuracy_step().numpy())
            """,
        )
    ],
)

_PAIRED = (
    "accuracy precision recall mean_squared_error root_mean_squared_error mean_absolute_error "
    "true_positives true_negatives false_positives false_negatives"
).split()
_DATA = ("values", "labels", "predictions", "weights")
_SETTINGS = ("num_classes", "num_thresholds", "curve", "name")


def metric(call: Call) -> Value:
    write_out(call, _separate)
    return call.tuple_of((call.tensor(), call.tensor()))


# contrib's metrics are the same, with the predictions first.
for _prefix, _pair in (
    ("tf.metrics.", "labels, predictions"),
    ("tf.contrib.metrics.streaming_", "predictions, labels"),
):
    rule.call(*(_prefix + kind for kind in _PAIRED), parameters=f"{_pair}, weights, *, name")(
        metric
    )
    rule.call(f"{_prefix}mean_iou", parameters=f"{_pair}, num_classes, weights, *, name")(metric)
    rule.call(f"{_prefix}mean", parameters="values, weights, *, name")(metric)
    rule.call(f"{_prefix}auc", parameters=f"{_pair}, weights, num_thresholds, *, curve, name")(
        metric
    )
rule.alias({"tf.contrib.slim.metrics": "tf.contrib.metrics"})


rule.check(apply_simplifications)


def _separate(site: Original) -> None:
    editor, node = site.editor, site.call.site.node
    kind = site.call.name.rpartition(".")[2].removeprefix("streaming_")
    name = editor.fresh(f"running_{kind}", node)

    def keywords(names: tuple[str, ...]) -> list[str]:
        return [f"{each}={text}" for each in names if (text := site.text(each))]

    made = ", ".join([editor.code(f"support.metric_{kind}"), *keywords(_SETTINGS)])
    lines = [f"{name} = {editor.code('support.RunningMetric')}({made})"]
    parts = f"{name}.result()", f"{name}.update({', '.join(keywords(_DATA))})"
    parent = editor.parents[node]
    targets = (
        parent.targets[0] if isinstance(parent, ast.Assign) and not parent.targets[1:] else None
    )
    if isinstance(parent, ast.Subscript) and ast.unparse(parent.slice) in ("0", "1"):
        editor.replace(parent, parts[int(ast.unparse(parent.slice))])
    elif isinstance(targets, ast.Tuple) and len(targets.elts) == 2:
        value, update = map(ast.unparse, targets.elts)
        lines += [f"{value} = {parts[0]}"] * (value != "_")
        editor.replace(targets, update)
        editor.replace(node, parts[1])
    else:
        names = editor.fresh(f"{kind}_value", node), editor.fresh(f"{kind}_update", node)
        lines += [f"{each} = {part}" for each, part in zip(names, parts, strict=True)]
        editor.replace(node, f"({', '.join(names)})")
    site.precede(lines)


@rule.call("tf2_support.RunningMetric", reference="support.RunningMetric")
def running_metric(call: Call) -> Value:
    uses_store(call)
    call.does_setup = call.belongs_to_setup = True
    totals = call.node(Role.VARIABLE, Trait.UNTRAINABLE, inputs=())
    totals.is_local_state = True
    return call.handle("RunningMetric", totals=totals)


@rule.call("RunningMetric.result", "RunningMetric.update")
def read_or_update(call: Call) -> Value:
    assert isinstance(call.receiver, Handle)
    effect = Trait.EFFECT if call.name.endswith("update") else Trait.NONE
    return call.tensor(effect | Trait.NO_GRADIENT, [call.receiver.info["totals"], *call.inputs()])


@rule.call("tf.contrib.metrics.accuracy", parameters="predictions, labels")
def batch_accuracy(call: Call) -> Value:
    call.replace("tf.reduce_mean(tf.cast(tf.equal({predictions}, {labels}), tf.float32))")
    return call.tensor(Trait.NO_GRADIENT)


@rule.support({"tf.contrib.metrics.aggregate_metric_map": "aggregate_metric_map"})
def values_and_updates(call: Call) -> Value:
    entries = call.entries(call["names_to_tuples"] or NONE)

    def half(index: int) -> Value:
        return call.dict_of(
            [replace(entry, value=call.items(entry.value).every()[index]) for entry in entries]
        )

    return call.tuple_of((half(0), half(-1)))
