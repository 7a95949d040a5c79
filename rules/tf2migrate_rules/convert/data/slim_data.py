"""slim's `Dataset`, its decoders and its provider become a source for a tf.data pipeline."""

import ast
from dataclasses import dataclass, field

from tf2migrate.rule import (
    Call,
    Container,
    Example,
    Program,
    Rule,
    Trait,
    Value,
    ancestors,
    nodes_in,
)
from tf2migrate_rules.convert.data.layouts import DENSE, dataset, element
from tf2migrate_rules.convert.data.queue_runners import is_batched_as_dataset
from tf2migrate_rules.convert.ops import renames
from tf2migrate_rules.convert.simplifying import (
    apply_simplifications,
    call_node,
    give_up,
    simplify,
    text_of,
    written,
)

rule = Rule(
    "slim-data",
    "slim's data providers are gone. The same records and items come from tf.data.",
    """
    With one reader and `shuffle=False`, the order is TF1's. Otherwise TF1's order depended on its
    threads, and records are shuffled in a buffer of the same size.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            slim = tf.contrib.slim
            with tf.python_io.TFRecordWriter("rows") as writer:
                row = tf.train.Example()
                row.features.feature["n"].int64_list.value.append(7)
                writer.write(row.SerializeToString())
            decoder = slim.tfexample_decoder.TFExampleDecoder(
                {"n": tf.FixedLenFeature([], tf.int64)}, {"n": slim.tfexample_decoder.Tensor("n")}
            )
            rows = slim.dataset.Dataset("rows", tf.TFRecordReader, decoder, 1, {})
            provider = slim.dataset_data_provider.DatasetDataProvider(rows)
            (n,) = provider.get(["n"])
            with tf.train.MonitoredTrainingSession() as sess:
                print(sess.run(n))
            """,
            """
            import tensorflow as tf
            from tf2_support import (
                DatasetIterator,
                ExampleDecoder,
                RecordProvider,
                TFRecordReader,
                TensorItem,
                TrainingMonitor,
                record_set,
                to_numpy,
            )

            with tf.io.TFRecordWriter("rows") as writer:
                row = tf.train.Example()
                row.features.feature["n"].int64_list.value.append(7)
                writer.write(row.SerializeToString())
            decoder = ExampleDecoder(
                {"n": tf.io.FixedLenFeature([], tf.int64)}, {"n": TensorItem("n")}
            )
            rows = record_set("rows", TFRecordReader, decoder, 1, {})
            provider = RecordProvider(rows)
            iterator = DatasetIterator(provider.examples(["n"]))


            @tf.function(autograph=False)
            def n_step():
                (n,) = iterator.get_next()
                return [n, {}]


            with TrainingMonitor() as sess:
                print(sess.step(lambda: to_numpy(n_step())))
            """,
        )
    ],
)
rule.check(apply_simplifications)

_SLIM = "tf.contrib.slim"
_DECODING = f"{_SLIM}.tfexample_decoder"
rule.alias({f"{_SLIM}.python.slim.data": _SLIM})


@dataclass
class _Providers:
    asked: list[Value | None] = field(default_factory=list)


@rule.support(
    {
        f"{_DECODING}.Tensor": "TensorItem",
        f"{_DECODING}.Image": "ImageItem",
        f"{_DECODING}.BoundingBox": "BoxItem",
    }
)
def item(call: Call) -> Value:
    return call.handle("Item")


@rule.support({f"{_DECODING}.TFExampleDecoder": "ExampleDecoder"})
def decoder(call: Call) -> Value:
    return call.handle("ExampleDecoder")


@renames.rule.call("tf.FixedLenFeature", reference="tf.io.FixedLenFeature")
def feature(call: Call) -> Value:
    """slim's data sets give defaults as constant tensors. An array serves in any graph."""
    needs = ancestors(nodes_in(call["default_value"]))
    is_constant = {need.symbol for need in needs} <= {"tf.constant", "tf.zeros", "tf.ones"}
    if not needs or not is_constant or not call.builds_graph:
        return renames.any_symbol(call)
    call.change("default_value", "tf.get_static_value({})")
    return call.opaque()


def _layout(call: Call) -> tuple[str, ...]:
    wanted = call.items(given) if isinstance(given := call["items"], Container) else None
    if not wanted or wanted.rest:
        raise give_up(call, "The analysis cannot count these items. Write them as a list here.")
    return (DENSE,) * len(wanted.known)


@rule.call("ExampleDecoder.decode", parameters="serialized_example, items")
def decode(call: Call) -> Value:
    return call.list_of(call.tensor(inputs=[call["serialized_example"]]) for _ in _layout(call))


@rule.support({f"{_SLIM}.dataset.Dataset": "record_set"})
def record_set(call: Call) -> Value:
    return call.opaque()


@rule.call(
    f"{_SLIM}.dataset_data_provider.DatasetDataProvider",
    reference="support.RecordProvider",
    parameters="dataset, num_readers, *, shuffle, num_epochs, common_queue_capacity, "
    "common_queue_min, record_key, seed, scope",
)
def provider(call: Call) -> Value:
    call.drop("common_queue_min", "scope")
    return call.handle("Provider")


@rule.call("Provider.num_samples", "Provider.list_items", "ExampleDecoder.list_items")
def description(call: Call) -> Value:
    return call.opaque()


@rule.call("Provider.get", parameters="items")
def get(call: Call) -> Value:
    """One example, as a reader gives it: the rule for queues then writes what batches it."""
    asked = call.trace.state(_Providers).asked
    if call.receiver in asked:
        raise give_up(call, "These items belong to an earlier `get`. Ask for all in one `get`.")
    asked.append(call.receiver)
    drawn = call.tensor(Trait.EFFECT, ())
    drawn.read_by = call
    simplify(call, _write_source)
    return element(call, _layout(call), lambda traits: call.tensor(traits, [drawn]))


def _write_source(program: Program, call: Call) -> None:
    editor, node = program.editor(call.site.frame), call_node(call)
    editor.replace(node.func, lambda v: text_of(editor, written(call, "self"), v) + ".examples")
    if not is_batched_as_dataset(program, call):
        target = getattr(editor.parents[node], "targets", [None])[0]
        drawn = "{}.make_one_shot_iterator().get_next()"
        editor.wrap(node, drawn if isinstance(target, ast.Tuple | ast.List) else f"list({drawn})")


@rule.call("Provider.examples", parameters="items")
def examples(call: Call) -> Value:
    return dataset(call, _layout(call))
