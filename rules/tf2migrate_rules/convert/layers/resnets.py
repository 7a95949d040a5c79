"""The residual networks of `slim.nets`."""

from tf2migrate.rule import (
    Call,
    Const,
    Entry,
    Example,
    External,
    Rule,
    Trait,
    Value,
    ancestors,
    nodes_in,
)
from tf2migrate_rules.convert.layers.open_scopes import Defaults, in_each_open_scope, scope_with
from tf2migrate_rules.convert.variables.store_use import uses_store

rule = Rule(
    "resnets",
    "slim is gone. The support file has its ResNets, which load its checkpoints.",
    """
    Both versions convert, at the four published depths or from `resnet_v1_block`s and
    `resnet_v2_block`s, with their end points and `output_stride`. For units of your own, or another
    network of `slim.nets`, copy its file into the project.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf
            from tensorflow.contrib.slim.nets import resnet_v1

            blocks = [resnet_v1.resnet_v1_block("block", base_depth=1, num_units=1, stride=2)]
            net, ends = resnet_v1.resnet_v1(tf.zeros([1, 8, 8, 3]), blocks)
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                print(sess.run(net))
            """,
            """
            import tensorflow as tf
            from tf2_support import keeps_state, resnet_v1 as tf2_resnet_v1, resnet_v1_block, trace_once

            blocks = [resnet_v1_block("block", base_depth=1, num_units=1, stride=2)]


            @keeps_state
            def compute_net():
                net, ends = tf2_resnet_v1(tf.zeros([1, 8, 8, 3]), blocks)
                return net


            trace_once(compute_net)


            @tf.function(autograph=False)
            def net_step():
                return compute_net()


            print(net_step().numpy())
            """,  # noqa: E501
        )
    ],
)

_NETS = "tf.contrib.slim.nets"
_UTILS, _LAYERS = f"{_NETS}.resnet_utils", "tf.contrib.layers"
_CONVOLUTION, _NORM, _POOL = (
    External(f"{_LAYERS}.{name}") for name in ("conv2d", "batch_norm", "max_pool2d")
)
_VERSIONS = ("resnet_v1", "resnet_v2")
rule.alias({f"{_NETS}.{one}.resnet_arg_scope": f"{_UTILS}.resnet_arg_scope" for one in _VERSIONS})
rule.alias({f"{_NETS}.{one}.resnet_utils": _UTILS for one in _VERSIONS})


@rule.support({f"{_UTILS}.resnet_arg_scope": "resnet_arg_scope"})
@in_each_open_scope
def defaults(call: Call) -> Value:
    if call.inputs():
        raise call.refuse("These defaults must be numbers. Give a tensor to an `arg_scope` inside.")
    norm: dict[str, Value] = {"updates_collections": Const("update_ops")}
    norm |= {name: call.opaque() for name in ("decay", "epsilon", "scale")}
    convolution = {
        "weights_regularizer": call.opaque(),
        "weights_initializer": call.opaque(),
        "activation_fn": External("tf.nn.relu"),
        "normalizer_fn": _NORM,
        "normalizer_params": call.dict_of(Entry(Const(name), v) for name, v in norm.items()),
    }
    return scope_with(
        call, {_CONVOLUTION: convolution, _NORM: norm, _POOL: {"padding": Const("SAME")}}
    )


@rule.support({f"{_NETS}.{one}.{one}_block": f"{one}_block" for one in _VERSIONS})
def block(call: Call) -> Value:
    return call.opaque()


@rule.support({f"{_UTILS}.{name}": name for name in ("conv2d_same", "subsample")})
def padded_layer(call: Call) -> Value:
    uses_store(call)
    if call.is_dry_run:
        return call.tensor()
    layer = _POOL if call.name.endswith("subsample") else _CONVOLUTION
    return call.tensor(inputs=[call.invoke(layer, call.tensor(), call.opaque())])


@in_each_open_scope
def network(call: Call) -> Value:
    """One layer of each kind stands for all, and finds the defaults of the open scopes."""
    uses_store(call)
    start, key = call.tensor(), call.opaque()
    if call.is_dry_run:
        return start
    is_training = call["is_training"] or Const("is_training" not in call.bound)
    own: Defaults = {
        _CONVOLUTION: {"outputs_collections": key},
        _NORM: {"is_training": is_training},
    }
    with call.state.changed(contexts=[*call.state.contexts, scope_with(call, own)]):
        net = call.invoke(_POOL, start, key)
        net = call.invoke(_NORM, net) if "resnet_v2" in call.name else net
        net = call.invoke(_CONVOLUTION, net, key, key)
    if any(node.has(Trait.EFFECT) for node in ancestors(nodes_in(net)) - ancestors([start])):
        raise call.refuse(
            "Here batch norm updates its averages at once, and TF1 left out the layers that a run "
            "did not need. Leave `updates_collections` at its default."
        )
    ends = call.invoke(External(f"{_LAYERS}.utils.convert_collection_to_dict"), key)
    return call.tuple_of((call.tensor(inputs=[net]), ends))


_OPTIONS = "num_classes, is_training, global_pool, output_stride"
for _one in _VERSIONS:
    rule.call(
        f"{_NETS}.{_one}.{_one}",
        reference=f"support.{_one}",
        parameters=f"inputs, blocks, {_OPTIONS}, include_root_block, reuse, scope",
    )(network)
    for _name in (f"{_one}_{layers}" for layers in (50, 101, 152, 200)):
        rule.call(
            f"{_NETS}.{_one}.{_name}",
            reference=f"support.{_name}",
            parameters=f"inputs, {_OPTIONS}, reuse, scope",
        )(network)
