"""Symbols that only moved, or whose arguments did. The data is in data/symbols.json."""

import math

from tf2migrate.rule import (
    Call,
    Const,
    Container,
    Example,
    Function,
    Role,
    Rule,
    Trait,
    Value,
    nodes_in,
    options,
)
from tf2migrate_rules.convert.graph.seeds import keep_op_seed
from tf2migrate_rules.convert.ops.early_forms import (
    EARLY_KEYWORDS,
    EARLY_NAMES,
    bind_with_early_keywords,
    name_early_arguments,
)
from tf2migrate_rules.convert.ops.moved_arguments import move_arguments

rule = Rule(
    "renamed-symbol",
    "TF2 has this under another name, or with other arguments.",
    """
    The table behind this rule is generated from the signatures of TF 1.15 and TF2. Positional
    arguments get keywords only from the first place where the order differs. Forms from before
    TF 1.0 convert too: `tf.mul`, `tf.pack` and the like, `tf.concat` and `tf.split` with the axis
    first, and cross-entropies with the logits first.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            x = tf.placeholder(tf.float32, [None, 2])
            y = tf.reduce_sum(tf.log(x), reduction_indices=1, keep_dims=True)
            with tf.Session() as sess:
                print(sess.run(y, {x: [[1, 2]]}))
            """,
            """
            import tensorflow as tf

            x = tf.TensorSpec([None, 2], tf.float32)


            @tf.function(input_signature=[x], autograph=False)
            def y_step(x):
                return tf.reduce_sum(tf.math.log(x), axis=1, keepdims=True)


            print(y_step([[1, 2]]).numpy())
            """,
        )
    ],
)
rule.alias({"tf.python.framework.ops.name_scope": "tf.name_scope"})
rule.alias(EARLY_NAMES)

_TRAITS = {"random": Trait.RANDOM, "no_gradient": Trait.NO_GRADIENT, "stateful": Trait.EFFECT}
_GATHERS = ("gather", "embedding_lookup", "boolean_mask", "nce_loss", "sampled_softmax", "segment")
_PYTHON_CLASSES = ("Feature", "List", "Example", "File", "Writer", "Options", "Error", "DType")


def _check_padding(call: Call) -> None:
    """TF1 filled a constant up with the last item of a list that was too short."""
    value, shape = call["value"], call["shape"]
    if not isinstance(value, Container) or not isinstance(shape, Container):
        return
    items, sizes = call.items(value), call.items(shape)
    numbers = [size.value for size in sizes.every() if isinstance(size, Const)]
    is_known = not items.rest and not sizes.rest and len(numbers) == len(sizes.known)
    is_flat = all(isinstance(item, Const) for item in items.known)
    if is_known and is_flat and 1 < len(items.known) < math.prod(numbers):
        raise call.refuse("TF2 does not repeat the last item to fill `shape`. Write all the items.")


def _has_one_item(call: Call, listed: Container) -> bool:
    items = call.items(listed)
    return len(items.known) == 1 and not items.rest


@rule.call("tf.*")
def any_symbol(call: Call) -> Value:
    entry = call.entry
    if not name_early_arguments(call):
        move_arguments(call)
    if call.name == "tf.constant":
        _check_padding(call)
    for name in entry.get("single", ()):
        lists = [o for o in options(call[name] or Const(0)) if isinstance(o, Container)]
        if any(nodes_in(one) and not _has_one_item(call, one) for one in lists):
            raise call.refuse("TF2 splits a list of shards in another way. Use one variable.")
    returns = entry.get("returns", "unknown")
    has_tensors = any(nodes_in(argument.value) for argument in call.arguments)
    is_python = entry["type"] == "class" and call.name.endswith(_PYTHON_CLASSES)
    if returns == "python" or (is_python and not has_tensors):
        if has_tensors:
            for argument in call.arguments:
                call.inspect(argument.value, "shape")
        else:
            call.acts()
        return call.opaque()
    takes_function = any(isinstance(argument.value, Function) for argument in call.arguments)
    unmodelled = returns == "unknown" and not call.name.endswith(("SparseTensor", "add", "mask"))
    if call.builds_graph and (takes_function or unmodelled):
        raise call.refuse(
            f"{call.name} has no rewrite yet. Write what it computes with other TensorFlow ops."
        )
    traits = Trait.NONE if returns in ("tensor", "op") else Trait.STRUCTURED
    for key, trait in _TRAITS.items():
        traits |= trait if entry.get(key) else Trait.NONE
    if traits & Trait.RANDOM and call["seed"] and call.builds_graph:
        keep_op_seed(call)
    traits |= Trait.GATHERS if any(word in call.name for word in _GATHERS) else Trait.NONE
    return call.node(Role.OP if returns == "op" else Role.TENSOR, traits)


def with_early_keywords(call: Call) -> Value:
    bind_with_early_keywords(call, EARLY_KEYWORDS[call.name], call.entry["params"])
    return any_symbol(call)


for _name in EARLY_KEYWORDS:
    rule.call(_name, reference=_name, parameters="*args, **kwargs")(with_early_keywords)

_SIGMOID = "tf.nn.sigmoid_cross_entropy_with_logits"


@rule.call(_SIGMOID, reference=_SIGMOID, parameters="*args, **kwargs")
def sigmoid_cross_entropy(call: Call) -> Value:
    """Its labels were once `targets`, and many programs try both words."""
    if "targets" not in call.bound:
        return any_symbol(call.bind(call.entry["params"]))
    call.bind("logits, targets, name").change("targets", keyword="labels")
    call.name_arguments_from("logits")
    return call.tensor()
