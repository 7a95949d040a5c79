"""`tf.losses`, and the sequence losses."""

from tf2migrate.rule import Call, Example, Rule, Trait, Unknown, Value
from tf2migrate_rules.convert.graph.collecting import collect, collected

rule = Rule(
    "losses",
    "Keras' losses weigh and reduce in other ways. The support file has this one as in TF1.",
    """
    TF1 divides a weighted loss by the number of non-zero weights, and collects each loss for
    `get_total_loss`.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            x = tf.placeholder(tf.float32, [None, 2])
            loss = tf.losses.mean_squared_error([[0.0, 0.0]], x, weights=[[2.0, 0.0]])
            with tf.Session() as sess:
                print(sess.run(loss, {x: [[3, 4]]}))
            """,
            """
            import tensorflow as tf
            from tf2_support import mean_squared_error

            x = tf.TensorSpec([None, 2], tf.float32)


            @tf.function(input_signature=[x], autograph=False)
            def loss_step(x):
                return mean_squared_error([[0.0, 0.0]], x, weights=[[2.0, 0.0]])


            print(loss_step([[3, 4]]).numpy())
            """,
        )
    ],
)

_NAMES = (
    "mean_squared_error absolute_difference huber_loss log_loss hinge_loss cosine_distance "
    "sigmoid_cross_entropy softmax_cross_entropy sparse_softmax_cross_entropy "
    "compute_weighted_loss add_loss"
)


@rule.support({f"tf.losses.{name}": name for name in _NAMES.split()})
def loss(call: Call) -> Value:
    result = call.tensor()
    if call["loss_collection"] or "loss_collection" not in call.bound:
        collect(call, call.constant("loss_collection", "losses"), result)
    return result


rule.alias({"tf.contrib.slim.losses": "tf.contrib.losses"})
rule.alias(
    {
        f"tf.contrib.losses.{name}": f"tf.losses.{name}"
        for name in ("add_loss", "get_losses", "get_total_loss", "get_regularization_losses")
    }
)


@rule.call(
    "tf.contrib.losses.softmax_cross_entropy",
    parameters="logits, onehot_labels, *, label_smoothing",
)
@rule.call("tf.contrib.losses.sparse_softmax_cross_entropy", parameters="logits, labels")
@rule.call(
    "tf.contrib.losses.sigmoid_cross_entropy",
    parameters="logits, multi_class_labels, *, label_smoothing",
)
@rule.call("tf.contrib.losses.log_loss", parameters="predictions, labels, *, epsilon")
@rule.call(
    "tf.contrib.losses.mean_squared_error",
    "tf.contrib.losses.absolute_difference",
    parameters="predictions, labels",
)
def contrib_loss(call: Call) -> Value:
    """Without weights these are `tf.losses`, with the first two arguments exchanged."""
    call.rename(f"support.{call.name.rpartition('.')[2]}")
    call.name_arguments_from(call.positional[0])
    return loss(call)


@rule.call(
    "tf.losses.cosine_distance", reference="support.cosine_distance", parameters="*args, **kwargs"
)
def cosine_distance(call: Call) -> Value:
    call.bind(call.entry["params"])
    call.change("dim", keyword="axis")
    return loss(call)


@rule.attribute("tf.losses.Reduction", reference="support.Reduction")
def reduction(call: Call) -> Value:
    return Unknown("a reduction")


@rule.support(
    {
        f"tf.losses.{name}": name
        for name in (
            "get_losses",
            "get_total_loss",
            "get_regularization_loss",
            "get_regularization_losses",
        )
    }
)
def total(call: Call) -> Value:
    keys = [] if "regularization" in call.name else [call.constant("loss_collection", "losses")]
    if not call.name.endswith("get_losses"):
        keys.append("regularization_losses")
    listed = Trait.STRUCTURED if call.name.endswith("losses") else Trait.NONE
    return call.tensor(Trait.VARYING | Trait.STEP_COLLECTION | listed, collected(call, *keys))


@rule.support(
    {
        "tf.contrib.seq2seq.sequence_loss": "sequence_loss",
        "tf.contrib.legacy_seq2seq.sequence_loss": "legacy_sequence_loss",
        "tf.contrib.legacy_seq2seq.sequence_loss_by_example": "sequence_loss_by_example",
    }
)
def sequence_loss(call: Call) -> Value:
    result = call.tensor()
    if (function := call["softmax_loss_function"]) and not call.is_dry_run:
        return call.tensor(inputs=[result, call.invoke(function, labels=result, logits=result)])
    return result
