"""Summaries and their writer."""

from tf2migrate.rule import Call, Const, Example, Rule, Trait, Unknown, Value
from tf2migrate_rules.convert.graph.collecting import collect, collected
from tf2migrate_rules.convert.ops.early_forms import bind_with_early_keywords

rule = Rule(
    "summaries",
    "TF2 summaries write at once. The support file's are values, with TF1's tags and steps.",
    """
    A summary is computed only in the steps that fetched it. The graph and run metadata are not
    written, since there is no one graph.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            x = tf.placeholder(tf.float32, [])
            tf.summary.scalar("square", x * x)
            merged = tf.summary.merge_all()
            with tf.Session() as sess:
                writer = tf.summary.FileWriter("logs", sess.graph)
                summary = sess.run(merged, {x: 3})
                writer.add_summary(summary, 1)
                print(tf.Summary.FromString(summary))
            """,
            """
            import tensorflow as tf
            from tf2_support import (
                FileWriter, Summary, keeps_state, merge_all_summaries, scalar_summary, trace_once
            )

            x = tf.TensorSpec([], tf.float32)


            @keeps_state
            def compute_merged(x):
                scalar_summary("square", x * x)
                return merge_all_summaries()


            trace_once(compute_merged, x)


            @tf.function(input_signature=[x], autograph=False)
            def merged_step(x):
                return compute_merged(x)


            writer = FileWriter("logs")
            summary = merged_step(3).numpy()
            writer.add_summary(summary, 1)
            print(Summary.FromString(summary))
            """,
        )
    ],
)

_KINDS = ("scalar", "histogram", "audio", "text")


@rule.support({"tf.summary.tensor_summary": "tensor_summary"})
@rule.support({f"tf.summary.{kind}": f"{kind}_summary" for kind in _KINDS})
def summary(call: Call) -> Value:
    result = call.tensor(Trait.VARYING | Trait.NO_GRADIENT)
    keys = call.items(call["collections"]).every() if call["collections"] else [Const("summaries")]
    for key in keys:
        collect(call, key.value if isinstance(key, Const) else key, result)
    call.suggested_action = "add_summaries"

    def decide() -> None:
        # Its tag comes from the name scopes around it, and is numbered in order.
        if result in call.trace.facts.per_step and call.trace.facts.writes_summaries:
            call.trace.facts.uses_store = True
            call.keeps_state = True

    call.later(decide)
    return result


@rule.call("tf.summary.image", reference="support.image_summary", parameters="*args, **kwargs")
def image(call: Call) -> Value:
    bind_with_early_keywords(call, {"max_images": "max_outputs"}, call.entry["params"])
    return summary(call)


@rule.support({"tf.summary.merge": "merge_summaries"})
def merge(call: Call) -> Value:
    return call.tensor(Trait.NO_GRADIENT)


@rule.support({"tf.summary.merge_all": "merge_all_summaries"})
def merge_all(call: Call) -> Value:
    members = collected(call, call.constant("key", "summaries"), scope=call.constant("scope"))
    return call.tensor(
        Trait.STEP_COLLECTION | (Trait.NONE if members else Trait.MAYBE_NONE), members
    )


@rule.call(
    "tf.summary.FileWriter",
    reference="support.FileWriter",
    parameters="logdir, graph, max_queue, flush_secs, graph_def, filename_suffix, session",
)
def writer(call: Call) -> Value:
    call.drop("graph", "graph_def", "session")
    call.name_arguments_from("max_queue")
    call.acts()
    return call.handle("FileWriter")


@rule.call(
    *(
        f"FileWriter.{name}"
        for name in ("add_summary", "add_event", "flush", "close", "reopen", "get_logdir")
    )
)
def write(call: Call) -> Value:
    if call.name.endswith("add_summary"):
        call.trace.facts.writes_summaries = True
    call.acts()
    return call.opaque()


@rule.call("FileWriter.add_graph", "FileWriter.add_run_metadata")
def write_graph(call: Call) -> None:
    call.remove()


def plain_python(call: Call) -> Value:
    return Unknown("a summary")


for _name in ("Summary", "HistogramProto", "Event", "train.summary_iterator"):
    rule.attribute(f"tf.{_name}", reference=f"support.{_name.rpartition('.')[2]}")(plain_python)
rule.alias({"tf.core.framework.summary_pb2.Summary": "tf.Summary"})
